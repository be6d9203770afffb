//! What the owner has written down, and how each change to it is undone.

use std::ops::Range;

use jiff::Timestamp;
use rusqlite::params;

use super::Store;
use crate::{Digest, Key, Result, Signal};

/// How many changes can be undone. Each holds an old text, which should not stay for ever.
const MOST_EDITS: i64 = 100;

/// The state of a captured signal before a change.
#[derive(Debug)]
pub struct Edit {
    pub key: Key,
    pub signal: Key,
    /// Its original. `None` if the change made it.
    pub before: Option<Vec<u8>>,
    /// The key of the latest decision at the time, by which the two are put in order.
    pub after_decision: Key,
}

impl Store {
    /// Those of a source with exactly this label, or with none, that are not removed. Oldest first.
    pub fn labelled(
        &self,
        source: &str,
        label: &str,
        span: &Range<Timestamp>,
    ) -> Result<Vec<Signal>> {
        let clause = "WHERE key IN (SELECT signal FROM places WHERE source = (SELECT key FROM sources WHERE name = ?) AND labels = ? AND NOT gone)
            AND +date >= ? AND +date < ? ORDER BY date, key";
        self.select(clause, params![source, label, span.start.as_second(), span.end.as_second()])
    }

    /// Of one signal, or of any.
    pub fn last_edit(&self, signal: Option<Key>) -> Result<Option<Edit>> {
        let sql = "SELECT key, signal, before, after_decision FROM edits WHERE signal = \
                   coalesce(?, signal) ORDER BY key DESC LIMIT 1";
        self.row(sql, [signal], |row| {
            Ok(Edit {
                key: row.get(0)?,
                signal: row.get(1)?,
                before: row.get(2)?,
                after_decision: row.get(3)?,
            })
        })
    }

    pub(super) fn enter_edit(&self, signal: Key, before: Option<Vec<u8>>) -> Result<()> {
        self.run(
            "INSERT INTO edits VALUES (NULL, ?, ?, (SELECT coalesce(max(key), 0) FROM decisions))",
            params![signal, before],
        )?;
        self.run("DELETE FROM edits WHERE key <= last_insert_rowid() - ?", [MOST_EDITS]).map(drop)
    }

    pub(super) fn key_at(&self, source: Key, identity: &Digest) -> Result<Option<Key>> {
        Ok(self.place(source, &identity.locator())?.map(|place| place.signal))
    }
}
