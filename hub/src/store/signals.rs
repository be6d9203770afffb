//! Reading signals.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::Offset;
use rusqlite::{Params, Row, params};

use super::packed::{decompress, unpack_body};
use super::{Store, damaged, from_word};
use crate::{Body, Dated, Digest, Error, Format, Id, Key, Kind, Result, Seq, Signal};

/// A signal's bytes as its source had them.
#[derive(Clone, Debug)]
pub struct Original {
    pub format: Format,
    pub bytes: Vec<u8>,
}

impl Store {
    pub(super) fn select(&self, clause: &str, params: impl Params) -> Result<Vec<Signal>> {
        let sql = [
            "SELECT key, id, seq, document, title, date, utc_offset, details, size, removed FROM \
             signals ",
            clause,
        ]
        .concat();
        self.rows(&sql, params, |row| {
            Ok(Signal {
                key: row.get(0)?,
                id: Id(row.get(1)?),
                seq: row.get(2)?,
                document: row.get(3)?,
                title: row.get(4)?,
                date: read_date(row, 5)?,
                details: serde_json::from_slice(row.get_ref(7)?.as_bytes().map_err(damaged)?)
                    .map_err(damaged)?,
                size: row.get(8)?,
                removed: row.get(9)?,
            })
        })
    }

    pub fn signal(&self, key: Key) -> Result<Signal> {
        self.select("WHERE key = ?", [key])?.pop().ok_or_else(|| missing(key))
    }

    /// The signal whose id is, or starts with, `id`.
    pub fn find(&self, id: &str) -> Result<Signal> {
        let unknown = || Error::UnknownId(id.to_owned());
        let range = Id::starting_with(id.trim()).ok_or_else(unknown)?;
        let mut found =
            self.select("WHERE id BETWEEN ? AND ? LIMIT 2", [range.start(), range.end()])?;
        if found.len() > 1 {
            return Err(Error::AmbiguousId(id.to_owned()));
        }
        found.pop().ok_or_else(unknown)
    }

    /// The signals of a document, such as the mails of a thread, oldest first.
    pub fn members(&self, document: Key) -> Result<Vec<Signal>> {
        self.select("WHERE document = ? ORDER BY date, id", [document])
    }

    /// Up to `limit` signals that changed after `seq`, oldest change first.
    pub fn signals_after(&self, seq: Seq, limit: u32) -> Result<Vec<Signal>> {
        self.select("WHERE seq > ? ORDER BY seq LIMIT ?", params![seq, limit])
    }

    /// Up to `limit` signals after `key` that parsers older than `derivation` read.
    pub fn derived_before(&self, derivation: u32, key: Key, limit: u32) -> Result<Vec<Signal>> {
        let oldest: Option<u32> = self.value("SELECT min(derivation) FROM signals", [])?.flatten();
        if oldest.is_none_or(|oldest| oldest >= derivation) {
            return Ok(Vec::new());
        }
        self.select(
            "WHERE key > ? AND +derivation < ? ORDER BY key LIMIT ?",
            params![key, derivation, limit],
        )
    }

    pub fn dated_between(&self, kind: Kind, from: Timestamp, to: Timestamp) -> Result<Vec<Signal>> {
        self.select(
            "WHERE kind = ? AND date BETWEEN ? AND ? ORDER BY date",
            params![kind.name(), from.as_second(), to.as_second()],
        )
    }

    /// Open tasks, people with a birthday, or event series that may reach into `span`. Never removed ones.
    pub fn current(&self, kind: Kind, span: &Range<Timestamp>) -> Result<Vec<Signal>> {
        self.select(
            "INDEXED BY signals_current
             WHERE kind = ? AND current_until >= ? AND current_from <= ? AND NOT removed",
            params![kind.name(), span.start.as_second(), span.end.as_second()],
        )
    }

    /// All signals of a kind that are not removed, oldest first.
    pub fn all_of(&self, kind: Kind) -> Result<Vec<Signal>> {
        // The inner query makes it read the table in the order in which it lies on disk.
        let mut all = self.select(
            "WHERE key IN (SELECT key FROM signals WHERE kind = ?) AND NOT removed",
            [kind.name()],
        )?;
        all.sort_by_key(Signal::instant);
        Ok(all)
    }

    pub fn newest_date(&self, kind: Kind, not_after: Timestamp) -> Result<Option<Timestamp>> {
        let sql = "SELECT max(date) FROM signals WHERE kind = ? AND date <= ?";
        let second: Option<i64> =
            self.value(sql, params![kind.name(), not_after.as_second()])?.flatten();
        second.map(super::instant).transpose()
    }

    /// What counts as one hit with this signal: its thread, or itself.
    pub fn thread_of(&self, key: Key) -> Result<Option<Key>> {
        self.value("SELECT iif(kind = 'mail', document, -key) FROM signals WHERE key = ?", [key])
    }

    pub fn identity(&self, key: Key) -> Result<Digest> {
        self.value("SELECT identity FROM signals WHERE key = ?", [key])?
            .map(Digest)
            .ok_or_else(|| missing(key))
    }

    pub fn body(&self, key: Key) -> Result<Body> {
        let body = self.row("SELECT body FROM contents WHERE signal = ?", [key], |row| {
            let original = || {
                self.row("SELECT original FROM contents WHERE signal = ?", [key], |row| {
                    decompress(row.get_ref(0)?.as_blob().map_err(damaged)?)
                })?
                .ok_or_else(|| missing(key))
            };
            unpack_body(row.get_ref(0)?.as_blob().map_err(damaged)?, original)
        })?;
        body.ok_or_else(|| missing(key))
    }

    pub fn original(&self, key: Key) -> Result<Original> {
        let sql =
            "SELECT format, original FROM signals JOIN contents ON signal = key WHERE key = ?";
        let original = self.row(sql, [key], |row| {
            Ok(Original {
                format: from_word(row.get(0)?)?,
                bytes: decompress(row.get_ref(1)?.as_blob().map_err(damaged)?)?,
            })
        })?;
        original.ok_or_else(|| missing(key))
    }

    pub fn count_by_kind(&self) -> Result<BTreeMap<Kind, usize>> {
        let counts = self.rows("SELECT kind, count(*) FROM signals GROUP BY kind", [], |row| {
            Ok((from_word(row.get(0)?)?, row.get::<_, u32>(1)? as usize))
        })?;
        Ok(counts.into_iter().collect())
    }

    /// Every signal's key with the number of its latest change, by key.
    pub fn versions(&self) -> Result<Vec<(Key, Seq)>> {
        let mut versions =
            self.rows("SELECT key, seq FROM signals", [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        versions.sort_unstable();
        Ok(versions)
    }
}

fn missing(key: Key) -> Error {
    damaged(format!("signal {key} is missing"))
}

/// The date in `column` with the offset in the column after it.
pub(super) fn read_date(row: &Row<'_>, column: usize) -> Result<Option<Dated>> {
    let Some(second) = row.get(column)? else { return Ok(None) };
    Ok(Some(Dated {
        instant: Timestamp::from_second(second).map_err(damaged)?,
        offset: Offset::from_seconds(row.get(column + 1)?).map_err(damaged)?,
    }))
}
