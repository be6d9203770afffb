//! Where each signal was seen, and whether it is still there.

use std::collections::HashSet;

use rusqlite::params;

use super::Store;
use super::writer::Writer;
use crate::{Key, Result, label};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub source: String,
    pub locator: String,
    pub labels: Vec<String>,
    pub gone: bool,
}

/// All the places of one signal.
#[derive(Clone, Debug)]
pub struct Places(pub Vec<Place>);

impl Places {
    /// The places that still hold the signal or, if none does, those that did.
    fn latest(&self) -> impl Iterator<Item = &Place> {
        let removed = self.0.iter().all(|place| place.gone);
        self.0.iter().filter(move |place| removed || !place.gone)
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.latest().flat_map(|place| place.labels.iter().map(String::as_str))
    }

    pub fn has(&self, label: &str) -> bool {
        self.labels().any(|held| held == label)
    }

    /// Whether every copy is in Spam or Trash.
    pub fn discarded(&self) -> bool {
        !self.0.is_empty()
            && self
                .latest()
                .all(|place| place.labels.iter().any(|l| l == label::SPAM || l == label::TRASH))
    }
}

pub(super) struct PlaceRow {
    pub signal: Key,
    pub version: Option<i64>,
    pub labels: String,
    pub gone: bool,
}

const OF_SOURCE: &str =
    "FROM places WHERE source = (SELECT key FROM sources WHERE name = ?) AND NOT gone";

pub(super) fn join_labels(labels: &[String]) -> String {
    labels.join("\n")
}

impl Store {
    pub fn places(&self, signal: Key) -> Result<Places> {
        let sql = "SELECT name, locator, labels, gone FROM places JOIN sources ON key = source \
                   WHERE signal = ?";
        let places = self.rows(sql, [signal], |row| {
            let labels: String = row.get(2)?;
            let labels = labels.lines().map(str::to_owned).collect();
            Ok(Place { source: row.get(0)?, locator: row.get(1)?, labels, gone: row.get(3)? })
        })?;
        Ok(Places(places))
    }

    /// The labels, one a line, of a place that a source still has.
    pub fn place_labels(&self, source: &str, locator: &str) -> Result<Option<String>> {
        self.value(&format!("SELECT labels {OF_SOURCE} AND locator = ?"), [source, locator])
    }

    /// The original of the signal at a place that a source still has.
    pub fn original_at(&self, source: &str, locator: &str) -> Result<Option<Vec<u8>>> {
        let sql = format!("SELECT signal {OF_SOURCE} AND locator = ?");
        let signal = self.value(&sql, [source, locator])?;
        signal.map(|signal| Ok(self.original(signal)?.bytes)).transpose()
    }

    /// The locators of the places that a source still has under `prefix`.
    pub fn locators(&self, source: &str, prefix: &str) -> Result<Vec<String>> {
        let mut locators = Vec::new();
        self.visit_places(source, prefix, |locator, _| locators.push(locator.to_owned()))?;
        Ok(locators)
    }

    pub fn count_places(&self, source: &str) -> Result<usize> {
        Ok(self.value::<u32>(&format!("SELECT count(*) {OF_SOURCE}"), [source])?.unwrap_or(0)
            as usize)
    }

    /// Calls `visit` with the locator and labels of each place that a source still has under `prefix`.
    pub fn visit_places(
        &self,
        source: &str,
        prefix: &str,
        mut visit: impl FnMut(&str, &str),
    ) -> Result<()> {
        let sql = format!("SELECT locator, labels {OF_SOURCE} AND locator >= ? AND locator < ?");
        self.rows(&sql, [source, prefix, &format!("{prefix}{}", char::MAX)], |row| {
            let text = |column: usize| row.get_ref(column)?.as_str().map_err(super::damaged);
            visit(text(0)?, text(1)?);
            Ok(())
        })?;
        Ok(())
    }

    pub(super) fn place(&self, source: Key, locator: &str) -> Result<Option<PlaceRow>> {
        let sql =
            "SELECT signal, version, labels, gone FROM places WHERE source = ? AND locator = ?";
        self.row(sql, params![source, locator], |row| {
            Ok(PlaceRow {
                signal: row.get(0)?,
                version: row.get(1)?,
                labels: row.get(2)?,
                gone: row.get(3)?,
            })
        })
    }

    pub(super) fn set_place(
        &self,
        source: Key,
        locator: &str,
        signal: Key,
        version: Option<i64>,
        labels: &str,
    ) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?, 0)";
        self.run(sql, params![source, locator, signal, version, labels]).map(drop)
    }
}

impl Writer<'_> {
    pub fn relabel(&mut self, source: Key, locator: &str, labels: &[String]) -> Result<()> {
        let sql = "UPDATE places SET labels = ?1 WHERE source = ?2 AND locator = ?3 AND labels != \
                   ?1 AND signal != 0 RETURNING signal";
        if let Some(signal) =
            self.store.value(sql, params![join_labels(labels), source, locator])?
        {
            self.places_changed(signal)?;
            self.tally.updated += 1;
        }
        Ok(())
    }

    pub fn relocate(&mut self, source: Key, from: &str, to: &str, labels: &[String]) -> Result<()> {
        let sql = "UPDATE OR REPLACE places SET locator = ?, labels = ? WHERE source = ? AND \
                   locator = ? RETURNING signal";
        if let Some(signal) =
            self.store.value(sql, params![to, join_labels(labels), source, from])?
        {
            self.places_changed(signal)?;
            self.tally.updated += 1;
        }
        Ok(())
    }

    pub fn remove(&mut self, source: Key, locator: &str) -> Result<()> {
        let sql = "UPDATE places SET gone = 1 WHERE source = ? AND locator = ? AND NOT gone \
                   RETURNING signal";
        if let Some(signal) = self.store.value(sql, params![source, locator])?
            && self.places_changed(signal)?
        {
            self.tally.removed += 1;
        }
        Ok(())
    }

    pub fn retain(&mut self, source: Key, listing: &HashSet<String>) -> Result<()> {
        let sql = "SELECT locator FROM places WHERE source = ? AND NOT gone";
        let held = self.store.rows(sql, [source], |row| Ok(row.get::<_, String>(0)?))?;
        held.iter()
            .filter(|locator| !listing.contains(*locator))
            .try_for_each(|locator| self.remove(source, locator))
    }

    /// Tells the followers about a signal's places. True if it thereby vanished or came back.
    pub fn places_changed(&mut self, signal: Key) -> Result<bool> {
        let seq = self.next_seq();
        self.store.run("UPDATE signals SET seq = ? WHERE key = ?", [seq, signal])?;
        // What its own server has deleted is not kept alive by an old export.
        let flipped: Option<Key> = self.store.value(
            "UPDATE signals SET removed = NOT removed
             WHERE key = ?1 AND removed = (
                SELECT coalesce(max(standing AND NOT gone)
                    OR (max(NOT gone) AND NOT max(sources.kind IN ('caldav', 'carddav'))), 0)
                FROM places JOIN sources ON sources.key = source WHERE signal = ?1
             )
             RETURNING document",
            [signal],
        )?;
        self.touched.extend(flipped);
        Ok(flipped.is_some())
    }
}
