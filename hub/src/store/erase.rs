//! Erasing for good.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rusqlite::params;

use super::writer::Writer;
use super::{Store, Tally};
use crate::{Digest, Key, Result};

/// A place whose mail is erased keeps this in its stead, so that a sync does not fetch it again.
pub(super) const ERASED: Key = 0;
/// With more signals than this, the archived briefings go whole.
const MOST_LOOKED_FOR: usize = 2000;

impl Store {
    pub(super) fn is_forgotten(&self, identity: &Digest) -> Result<bool> {
        Ok(self.value::<i64>("SELECT 1 FROM forgotten WHERE identity = ?", [identity.0])?.is_some())
    }

    /// The signals that no other source holds, and how many samples it has.
    pub fn held_only_by(&self, source: &str) -> Result<(Vec<Key>, usize)> {
        let own = "(SELECT key FROM sources WHERE name = ?1)";
        let sql = format!(
            "SELECT DISTINCT signal FROM places AS one WHERE source = {own} AND signal != 0 AND NOT EXISTS (SELECT 1 FROM places WHERE signal = one.signal AND source != {own})"
        );
        let samples: Option<f64> = self
            .value(&format!("SELECT total(count) FROM samples WHERE source = {own}"), [source])?;
        Ok((self.rows(&sql, [source], |row| Ok(row.get(0)?))?, samples.unwrap_or(0.0) as usize))
    }

    /// With a `source`, that goes too, and may be added again. Without one, the signals never come back.
    /// Mirror and index then take the store for another, and start anew.
    pub fn erase(&self, signals: &[Key], source: Option<&str>, now: Timestamp) -> Result<()> {
        self.sql.pragma_update(None, "secure_delete", "ON")?;
        self.write(|| {
            let mut tally = Tally::default();
            let mut writer = Writer::new(self, &mut tally, now)?;
            self.erase_from_briefings(signals)?;
            for &key in signals {
                writer.touched.insert(self.signal(key)?.document);
                self.erase_signal(key, source.is_none())?;
            }
            if let Some(source) = source.map(|name| self.value("SELECT key FROM sources WHERE name = ?", [name])).transpose()?.flatten() {
                writer.erase_source(source)?;
            }
            writer.finish()?;
            self.sql.execute_batch(
                "DELETE FROM documents WHERE key NOT IN (SELECT document FROM signals) AND coalesce(name, '') NOT LIKE 'metrics:%';
                 DELETE FROM opinions;
                 UPDATE state SET lineage = lower(hex(randomblob(8)))",
            )?;
            self.mend_thread_links()?;
            self.enter(now, "erasure", &format!("{}{}", crate::text::count(signals.len(), "signal"), if source.is_some() { " and their source" } else { "" }))
        })
    }

    fn erase_signal(&self, key: Key, is_for_good: bool) -> Result<()> {
        if is_for_good {
            self.run(
                "INSERT OR IGNORE INTO forgotten SELECT identity FROM signals WHERE key = ?",
                [key],
            )?;
            let sql = "UPDATE places SET signal = ?2, labels = '' WHERE signal = ?1 AND source IN (SELECT key FROM sources WHERE standing)
                AND (SELECT kind FROM signals WHERE key = ?1) = 'mail'";
            self.run(sql, [key, ERASED])?;
        }
        // A link that it was the first to use passes to another mail of its thread.
        self.run(
            "INSERT OR REPLACE INTO temp.heirs SELECT key, document FROM signals WHERE key = ?",
            [key],
        )?;
        for table in
            ["contents", "attachment_texts", "places", "watched", "decisions", "edits", "bookings"]
        {
            self.run(&format!("DELETE FROM {table} WHERE signal = ?"), [key])?;
        }
        self.run("DELETE FROM signals WHERE key = ?", [key]).map(drop)
    }

    fn mend_thread_links(&self) -> Result<()> {
        Ok(self.sql.execute_batch(
            "UPDATE thread_links SET signal = coalesce((SELECT min(key) FROM signals WHERE document = (SELECT document FROM temp.heirs WHERE erased = signal)), 0)
                WHERE signal IN (SELECT erased FROM temp.heirs);
             DELETE FROM thread_links WHERE signal = 0;
             DROP TABLE temp.heirs",
        )?)
    }

    fn erase_from_briefings(&self, signals: &[Key]) -> Result<()> {
        self.sql.execute_batch(
            "CREATE TEMP TABLE heirs (erased INTEGER PRIMARY KEY, document INTEGER)",
        )?;
        if signals.len() > MOST_LOOKED_FOR {
            return self.run("DELETE FROM past_briefings", []).map(drop);
        }
        let mut marks = BTreeSet::new();
        for &key in signals {
            let signal = self.signal(key)?;
            marks.extend([
                signal.id.to_string(),
                crate::mail::topic(&signal.title).replace('\\', "").chars().take(30).collect(),
            ]);
        }
        marks.retain(|mark| !mark.is_empty());
        for (day, markdown) in self.rows("SELECT day, markdown FROM past_briefings", [], |row| {
            Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?))
        })? {
            let is_clean = |line: &&str| {
                line.starts_with('#') || {
                    let line = line.replace('\\', "");
                    !marks.iter().any(|mark| line.contains(mark))
                }
            };
            self.run(
                "UPDATE past_briefings SET markdown = ? WHERE day = ?",
                params![String::from_iter(markdown.split_inclusive('\n').filter(is_clean)), day],
            )?;
        }
        Ok(())
    }

    /// Writes the file anew and empties its log, so that no page holds what was ever deleted.
    pub fn scrub(&self) -> Result<()> {
        let _turn = self.take_turn()?;
        self.sql.execute_batch("VACUUM")?;
        match self.value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", [])? {
            Some(true) => Err(crate::Error::Refused("another process is reading the store, so its log still holds erased bytes; the next `hub refresh` finishes".into())),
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
