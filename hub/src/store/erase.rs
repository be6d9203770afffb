//! Erasing for good.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::writer::Writer;
use super::{Packed, Store, Tally, from_word};
use crate::{Digest, Id, Key, Kind, Result, notebook, text};

/// A place whose mail is erased keeps this in its stead, so that a sync does not fetch it again.
pub(super) const ERASED: Key = 0;

/// What is to be erased.
#[derive(Serialize, Deserialize)]
pub enum Unwanted {
    /// These never come back.
    Signals(Vec<Key>),
    /// With all that only they hold. They may be added again.
    Sources(Vec<String>),
    Metric(String),
}

/// What stays of an erased signal, to know it by. A note's path, a task's line and a careless
/// calendar's UID are used again for other things, which must not be shut out.
fn tombstone(kind: Kind, identity: &Digest, title: &str, original: &Digest) -> Digest {
    match kind {
        Kind::Note => *original,
        Kind::Event | Kind::Task => Digest::of_parts(&[&identity.0, title.as_bytes()]),
        _ => *identity,
    }
}

impl Store {
    pub(super) fn is_forgotten(&self, signal: &Packed, identity: &Digest) -> Result<bool> {
        let mark = tombstone(signal.details.kind(), identity, &signal.title, &signal.sha256);
        Ok(self.value::<i64>("SELECT 1 FROM forgotten WHERE mark = ?", [mark.0])?.is_some())
    }

    /// The signals that would go, and the number of samples.
    pub fn extent(&self, unwanted: &Unwanted) -> Result<(Vec<Key>, usize)> {
        let samples = |clause: &str, value: &str| {
            let sql = format!("SELECT total(count) FROM samples WHERE {clause}");
            Result::<_>::Ok(self.value::<f64>(&sql, [value])?.unwrap_or(0.0) as usize)
        };
        match unwanted {
            Unwanted::Signals(keys) => Ok((self.with_their_tasks(keys)?, 0)),
            Unwanted::Metric(name) => Ok((
                Vec::new(),
                samples("metric = (SELECT key FROM metrics WHERE name = ?)", name)?,
            )),
            Unwanted::Sources(names) => {
                let own =
                    "(SELECT key FROM sources WHERE name IN (SELECT value FROM json_each(?1)))";
                let sql = format!(
                    "SELECT DISTINCT signal FROM places AS one WHERE source IN {own} AND signal != 0
                     AND NOT EXISTS (SELECT 1 FROM places WHERE signal = one.signal AND +source NOT IN {own})"
                );
                let names = serde_json::json!(names).to_string();
                Ok((
                    self.rows(&sql, [&names], |row| Ok(row.get(0)?))?,
                    samples(&format!("source IN {own}"), &names)?,
                ))
            }
        }
    }

    /// A note's checkboxes are tasks of their own, whose locators start as the note's does.
    fn with_their_tasks(&self, signals: &[Key]) -> Result<Vec<Key>> {
        let sql = "WITH note AS (
                SELECT source, substr(locator, 1, length(locator) - 4) AS start FROM places
                WHERE signal = ? AND (locator = 'note' OR locator LIKE '%' || char(10) || 'note')
            )
            SELECT signal FROM note CROSS JOIN places USING (source)
            WHERE locator BETWEEN start AND start || char(1114111) AND signal != 0";
        let mut all = BTreeSet::from_iter(signals.iter().copied());
        for key in signals {
            all.extend(self.rows(sql, [key], |row| Ok(row.get::<_, Key>(0)?))?);
        }
        Ok(all.into_iter().collect())
    }

    /// The names of the sources that hold any of these.
    pub fn holders(&self, signals: &[Key]) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for key in signals {
            names.extend(self.places(*key)?.0.into_iter().map(|place| place.source));
        }
        Ok(names)
    }

    /// The ids under which a mirror file or a briefing may have shown these: of their whole threads, too.
    pub fn ids_around(&self, signals: &[Key]) -> Result<HashSet<String>> {
        let (mut documents, mut ids) = (HashSet::new(), HashSet::new());
        for key in signals {
            let sql = "SELECT id, document, kind = 'mail' FROM signals WHERE key = ?";
            let found =
                self.row(sql, [key], |row| Ok((row.get(0)?, row.get::<_, Key>(1)?, row.get(2)?)))?;
            let Some((id, document, is_mail)) = found else { continue };
            ids.insert(Id(id).to_string());
            if documents.insert(document) {
                // A list of tasks has an id of its own.
                let path = self.document_path(document)?;
                ids.extend(path.trim_end_matches(".md").rsplit('-').next().map(str::to_owned));
                if is_mail {
                    let sql = "SELECT id FROM signals WHERE document = ?";
                    ids.extend(self.rows(sql, [document], |row| Ok(Id(row.get(0)?).to_string()))?);
                }
            }
        }
        Ok(ids)
    }

    /// Mirror and index then take the store for another, and start anew.
    pub fn erase(&self, unwanted: &Unwanted, now: Timestamp) -> Result<()> {
        self.sql.pragma_update(None, "secure_delete", "ON")?;
        self.write(|| {
            let (signals, samples) = self.extent(unwanted)?;
            let (mut tally, holders) = (Tally::default(), self.holders(&signals)?);
            let mut writer = Writer::new(self, &mut tally, now)?;
            self.erase_from_briefings(&signals, samples > 0)?;
            self.sql.execute_batch(
                "CREATE TEMP TABLE erased (former INTEGER PRIMARY KEY, thread, dated)",
            )?;
            for &key in &signals {
                if matches!(unwanted, Unwanted::Signals(_)) {
                    self.shut_out(key)?;
                }
                writer.touched.insert(self.erase_signal(key)?);
            }
            let mut what = text::count(signals.len(), "signal");
            match unwanted {
                Unwanted::Signals(_) => {
                    // The path of an import that has nothing left is a trace too.
                    for name in holders.iter().filter(|name| *name != notebook::SOURCE) {
                        self.is_empty_import(name)?
                            .then(|| writer.erase_source(name))
                            .transpose()?;
                    }
                }
                Unwanted::Sources(names) => {
                    names.iter().try_for_each(|name| writer.erase_source(name))?;
                    what += " and their source";
                }
                Unwanted::Metric(name) => {
                    writer.erase_metric(name)?;
                    what = text::count(samples, "measurement");
                }
            }
            writer.finish()?;
            self.sql.execute_batch(include_str!("after-erasing.sql"))?;
            self.enter(now, "erasure", &what)
        })
    }

    fn is_empty_import(&self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM sources WHERE name = ? AND NOT standing
            AND NOT EXISTS (SELECT 1 FROM places WHERE source = key)
            AND NOT EXISTS (SELECT 1 FROM samples WHERE source = key)";
        Ok(self.value::<i64>(sql, [name])?.is_some())
    }

    fn shut_out(&self, key: Key) -> Result<()> {
        let mark = self.row(
            "SELECT kind, identity, title, sha256 FROM signals WHERE key = ?",
            [key],
            |row| {
                Ok(tombstone(
                    from_word(row.get(0)?)?,
                    &Digest(row.get(1)?),
                    &row.get::<_, String>(2)?,
                    &Digest(row.get(3)?),
                ))
            },
        )?;
        self.run("INSERT OR IGNORE INTO forgotten VALUES (?)", [mark.map(|mark| mark.0)])?;
        let sql = "UPDATE places SET signal = ?2, labels = '' WHERE signal = ?1 AND source IN (SELECT key FROM sources WHERE standing)
            AND (SELECT kind FROM signals WHERE key = ?1) = 'mail'";
        self.run(sql, [key, ERASED]).map(drop)
    }

    /// Gives its document.
    fn erase_signal(&self, key: Key) -> Result<Key> {
        self.run(
            "INSERT INTO temp.erased SELECT key, document, date FROM signals WHERE key = ?",
            [key],
        )?;
        for table in ["contents", "attachment_texts", "places", "watched", "bookings"] {
            self.run(&format!("DELETE FROM {table} WHERE signal = ?"), [key])?;
        }
        let document = self.value("DELETE FROM signals WHERE key = ? RETURNING document", [key])?;
        document.ok_or_else(|| super::damaged(format!("signal {key} is missing")))
    }

    /// Writes the file anew and empties its log, so that no page holds what was ever deleted.
    pub fn scrub(&self) -> Result<()> {
        let _turn = self.take_turn()?;
        self.sql.execute_batch("VACUUM")?;
        match self.value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", [])? {
            Some(true) => Err(crate::Error::Refused(
                "another process is reading the store, so its log still holds erased bytes; the \
                 next `hub refresh` finishes"
                    .into(),
            )),
            _ => Ok(()),
        }
    }
}

impl Writer<'_> {
    fn erase_source(&mut self, name: &str) -> Result<()> {
        let Some(source) = self.store.value("SELECT key FROM sources WHERE name = ?", [name])?
        else {
            return Ok(());
        };
        self.withdraw_samples(source)?;
        self.store.run("DELETE FROM samples WHERE source = ?", [source])?;
        let sql = "DELETE FROM places WHERE source = ? RETURNING signal";
        for signal in self.store.rows(sql, [source], |row| Ok(row.get(0)?))? {
            self.places_changed(signal)?;
        }
        self.store.run("DELETE FROM cursors WHERE source = ?", [source])?;
        self.store.run("DELETE FROM sources WHERE key = ?", [source]).map(drop)
    }

    fn erase_metric(&mut self, name: &str) -> Result<()> {
        let Some(metric) = self.store.metric(name)? else { return Ok(()) };
        for day in self.store.metric_days(&metric, Date::MIN..Date::MAX)? {
            self.touch_month(day.date)?;
        }
        self.store.run("DELETE FROM metric_days WHERE metric = ?", [metric.key])?;
        self.store.run("DELETE FROM samples WHERE metric = ?", [metric.key]).map(drop)
    }
}
