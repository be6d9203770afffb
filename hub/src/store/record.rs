//! The record of what the hub has done, each entry chained to the one before. It holds no private text.

use jiff::Timestamp;
use jiff::civil::Date;
use rusqlite::params;
use serde::Serialize;

use super::metrics::day_number;
use super::{Store, instant};
use crate::{Digest, Error, Result};

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub number: i64,
    pub at: Timestamp,
    /// capture, approval, job, publish, erasure, message or vault.
    pub kind: String,
    /// Fixed words, ids and counts.
    pub detail: String,
    pub hash: String,
}

impl Entry {
    fn hash_after(&self, previous: &str) -> String {
        Digest::of_parts(
            &[
                previous,
                &self.number.to_string(),
                &self.at.as_second().to_string(),
                &self.kind,
                &self.detail,
            ]
            .map(str::as_bytes),
        )
        .hex()
    }
}

impl Store {
    /// The last entry's number and hash are kept apart, so that cutting off the end shows.
    fn record_head(&self) -> Result<(i64, String)> {
        Ok(self
            .row("SELECT record_length, record_head FROM state", [], |row| {
                Ok((row.get(0)?, row.get(1)?))
            })?
            .unwrap_or_default())
    }

    /// For the transaction that does the thing.
    pub(super) fn enter(&self, at: Timestamp, kind: &str, detail: &str) -> Result<()> {
        let (length, head) = self.record_head()?;
        let entry = Entry {
            number: length + 1,
            at,
            kind: kind.into(),
            detail: detail.into(),
            hash: String::new(),
        };
        let hash = entry.hash_after(&head);
        self.run(
            "INSERT INTO record VALUES (?, ?, ?, ?, ?)",
            params![entry.number, at.as_second(), kind, detail, hash],
        )?;
        self.run("UPDATE state SET record_length = ?, record_head = ?", params![entry.number, hash])
            .map(drop)
    }

    pub fn record(&self, at: Timestamp, kind: &str, details: &[impl AsRef<str>]) -> Result<()> {
        self.write(|| details.iter().try_for_each(|detail| self.enter(at, kind, detail.as_ref())))
    }

    fn visit_record<T>(
        &self,
        clause: &str,
        params: impl rusqlite::Params,
        mut visit: impl FnMut(Entry) -> T,
    ) -> Result<Vec<T>> {
        self.rows(
            &format!("SELECT number, at, kind, detail, hash FROM record {clause}"),
            params,
            |row| {
                Ok(visit(Entry {
                    number: row.get(0)?,
                    at: instant(row.get(1)?)?,
                    kind: row.get(2)?,
                    detail: row.get(3)?,
                    hash: row.get(4)?,
                }))
            },
        )
    }

    /// Newest first.
    pub fn latest_record(&self, kind: Option<&str>, limit: u32) -> Result<Vec<Entry>> {
        self.visit_record(
            "WHERE kind = coalesce(?, kind) ORDER BY number DESC LIMIT ?",
            params![kind, limit],
            |entry| entry,
        )
    }

    /// How many entries there are, and what is wrong with them.
    pub fn check_record(&self) -> Result<(usize, Vec<String>)> {
        let _frozen = self.freeze()?;
        let (mut last, mut faults) = ((0, String::new()), Vec::new());
        let seen = self.visit_record("ORDER BY number", [], |entry| {
            if entry.number != last.0 + 1 {
                faults.push(format!("entry {} is missing", last.0 + 1));
            } else if entry.hash != entry.hash_after(&last.1) {
                faults.push(format!("entry {} was changed", entry.number));
            }
            last = (entry.number, entry.hash);
        })?;
        faults.extend((last != self.record_head()?).then(|| {
            format!(
                "it does not end at entry {}, as it was left",
                self.record_head().map_or(0, |head| head.0)
            )
        }));
        Ok((seen.len(), faults))
    }

    /// Enters what a verb declares to cost, unless that takes the day past `limit`.
    pub fn charge(&self, day: Date, verb: &str, dollars: f64, limit: f64) -> Result<()> {
        self.write(|| {
            let spent: f64 = self
                .value("SELECT total(dollars) FROM charges WHERE day = ?", [day_number(day)])?
                .unwrap_or(0.0);
            if spent + dollars > limit + 1e-9 {
                return Err(Error::Refused(format!(
                    "it costs ${dollars:.2}, and ${spent:.2} of today's ${limit:.2} are spent; \
                     `daily` under [limits] sets that"
                )));
            }
            self.run(
                "INSERT INTO charges VALUES (?, ?, ?)",
                params![day_number(day), verb, dollars],
            )
            .map(drop)
        })
    }
}
