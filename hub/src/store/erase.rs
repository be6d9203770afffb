//! Erasing for good.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use rusqlite::params;

use super::writer::Writer;
use super::{Packed, Store, Tally, from_word};
use crate::{Digest, Id, Key, Kind, Result, notebook, text};

/// A place whose mail is erased keeps this in its stead, so that a sync does not fetch it again.
pub(super) const ERASED: Key = 0;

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

    /// The signals that no other source holds, and how many samples it has.
    pub fn held_only_by(&self, source: &str) -> Result<(Vec<Key>, usize)> {
        let own = "(SELECT key FROM sources WHERE name = ?1)";
        let sql = format!(
            "SELECT DISTINCT signal FROM places AS one WHERE source = {own} AND signal != 0
             AND NOT EXISTS (SELECT 1 FROM places WHERE signal = one.signal AND source != {own})"
        );
        let samples: Option<f64> = self
            .value(&format!("SELECT total(count) FROM samples WHERE source = {own}"), [source])?;
        Ok((self.rows(&sql, [source], |row| Ok(row.get(0)?))?, samples.unwrap_or(0.0) as usize))
    }

    /// The names of the sources that hold any of these.
    pub fn holders(&self, signals: &[Key]) -> Result<BTreeSet<String>> {
        let sql = "SELECT name FROM places JOIN sources ON key = source WHERE signal = ?";
        let mut names = BTreeSet::new();
        for key in signals {
            names.extend(self.rows(sql, [key], |row| Ok(row.get::<_, String>(0)?))?);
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

    /// The `signals` never come back. A `source` goes with all that only it holds, and may be added again.
    /// Mirror and index then take the store for another, and start anew.
    pub fn erase(&self, signals: &[Key], source: Option<&str>, now: Timestamp) -> Result<()> {
        self.sql.pragma_update(None, "secure_delete", "ON")?;
        self.write(|| {
            let (signals, samples) =
                source.map_or(Ok((signals.to_vec(), 0)), |name| self.held_only_by(name))?;
            let (mut tally, holders) = (Tally::default(), self.holders(&signals)?);
            let mut writer = Writer::new(self, &mut tally, now)?;
            self.erase_from_briefings(&signals, samples > 0)?;
            self.sql.execute_batch(
                "CREATE TEMP TABLE erased (former INTEGER PRIMARY KEY, thread INTEGER, dated \
                 INTEGER)",
            )?;
            for &key in &signals {
                source.is_none().then(|| self.shut_out(key)).transpose()?;
                writer.touched.insert(self.erase_signal(key)?);
            }
            for name in source.into_iter().chain(holders.iter().map(String::as_str)) {
                // The path of an import that has nothing left is a trace too.
                let sql = "SELECT key FROM sources WHERE name = ?1 AND (?2 OR NOT standing AND name != ?3
                    AND NOT EXISTS (SELECT 1 FROM places WHERE source = key) AND NOT EXISTS (SELECT 1 FROM samples WHERE source = key))";
                if let Some(key) =
                    self.value(sql, params![name, source == Some(name), notebook::SOURCE])?
                {
                    writer.erase_source(key)?;
                }
            }
            writer.finish()?;
            self.sql.execute_batch(include_str!("after-erasing.sql"))?;
            let what = text::count(signals.len(), "signal");
            self.enter(
                now,
                "erasure",
                &if source.is_some() { what + " and their source" } else { what },
            )
        })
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
    fn erase_source(&mut self, source: Key) -> Result<()> {
        self.withdraw_samples(source)?;
        let shared: Vec<Key> = self.store.rows(
            "DELETE FROM places WHERE source = ? RETURNING signal",
            [source],
            |row| Ok(row.get(0)?),
        )?;
        shared.into_iter().try_for_each(|signal| self.places_changed(signal).map(drop))?;
        for sql in [
            "DELETE FROM samples WHERE source = ?",
            "DELETE FROM cursors WHERE source = ?",
            "DELETE FROM sources WHERE key = ?",
        ] {
            self.store.run(sql, [source])?;
        }
        self.store
            .run("DELETE FROM metrics WHERE key NOT IN (SELECT metric FROM samples)", [])
            .map(drop)
    }
}
