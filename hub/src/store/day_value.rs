//! A day's one value, from all the sources that saw the day.

use std::collections::HashSet;

use jiff::civil::Date;
use rusqlite::params;

use super::metrics::day_number;
use super::readings::{self, Reading};
use super::{Metric, Store, damaged};
use crate::metric::Combine;
use crate::{Key, Result};

/// What one source says, or several files of one app together.
struct Account {
    /// The kind of a health export.
    export: Option<String>,
    is_piece: bool,
    is_latest: bool,
    readings: Vec<Reading>,
}

impl Account {
    /// True if `older` is an earlier edition or another piece of this, and so has no say of its own.
    fn absorb(&mut self, older: &Self) -> bool {
        let times: HashSet<i32> = self.readings.iter().map(|reading| reading.time).collect();
        let is_days_total =
            |account: &Self| matches!(account.readings[..], [Reading { time: 0, .. }]);
        // Exports that share no moment are those of two phones.
        let is_same = self.export.is_some()
            && self.export == older.export
            && if self.is_piece {
                is_days_total(self) == is_days_total(older)
            } else {
                older.readings.iter().any(|reading| times.contains(&reading.time))
            };
        if is_same && self.is_piece {
            self.readings
                .extend(older.readings.iter().filter(|reading| !times.contains(&reading.time)));
        }
        self.is_latest |= is_same && older.is_latest;
        is_same
    }

    fn total(&self) -> f64 {
        self.readings.iter().map(|reading| reading.value).sum()
    }
}

impl Store {
    /// Different sources never add up: the fuller count stands or, for a level, the `latest` word.
    pub(super) fn day_value(&self, metric: &Metric, day: Date, latest: Key) -> Result<Option<f64>> {
        let sql = "SELECT iif(as_of IS NULL, NULL, kind), is_piece, source = ?3, readings
                   FROM samples JOIN sources ON key = source WHERE metric = ?1 AND day = ?2 AND NOT gone
                   ORDER BY as_of DESC, source = ?3 DESC";
        let all = self.rows(sql, params![metric.key, day_number(day), latest], |row| {
            let readings = readings::unpack(row.get_ref(3)?.as_blob().map_err(damaged)?)?;
            Ok(Account {
                export: row.get(0)?,
                is_piece: row.get(1)?,
                is_latest: row.get(2)?,
                readings,
            })
        })?;
        let mut accounts: Vec<Account> = Vec::new();
        for account in all {
            if !accounts.iter_mut().any(|newer| newer.absorb(&account)) {
                accounts.push(account);
            }
        }
        Ok(match metric.combine {
            Combine::Sum => accounts.iter().map(Account::total).reduce(f64::max),
            Combine::Mean => accounts
                .iter()
                .max_by_key(|account| account.is_latest)
                .map(|account| account.total() / account.readings.len() as f64),
        })
    }
}
