//! Reading metrics.

use std::ops::Range;

use jiff::civil::Date;
use rusqlite::{Params, params};

use super::{Store, damaged, from_word};
use crate::metric::{Combine, Day, Name, convert};
use crate::{Key, Result, text};

#[derive(Clone, Debug)]
pub struct Metric {
    pub key: Key,
    pub name: String,
    /// The unit of the stored values: kg, km, min, or whatever was given.
    pub unit: Option<String>,
    /// The unit that values last came in.
    pub given_unit: Option<String>,
    pub combine: Combine,
}

impl Metric {
    /// Today's steps are not all in yet, and would look like a bad day. Last night's sleep is.
    pub fn grows_all_day(&self) -> bool {
        self.combine == Combine::Sum && !["sleep", "lifted"].contains(&self.name.as_str())
    }
}

pub(super) fn day_number(day: Date) -> i32 {
    i32::from(day.year()) * 10_000 + i32::from(day.month()) * 100 + i32::from(day.day())
}

pub(super) fn numbered_day(day: i32) -> Result<Date> {
    Date::new((day / 10_000) as i16, (day / 100 % 100) as i8, (day % 100) as i8).map_err(damaged)
}

impl Store {
    fn select_metrics(&self, clause: &str, params: impl Params) -> Result<Vec<Metric>> {
        self.rows(
            &format!("SELECT key, name, unit, given_unit, combine FROM metrics {clause}"),
            params,
            |row| {
                Ok(Metric {
                    key: row.get(0)?,
                    name: row.get(1)?,
                    unit: row.get(2)?,
                    given_unit: row.get(3)?,
                    combine: from_word(row.get(4)?)?,
                })
            },
        )
    }

    pub fn metrics(&self) -> Result<Vec<Metric>> {
        self.select_metrics("ORDER BY name", [])
    }

    pub fn metric(&self, name: &str) -> Result<Option<Metric>> {
        Ok(self.select_metrics("WHERE name = ?", [name])?.pop())
    }

    /// The name under which values for `name` are kept. Numbers in different or unknown units
    /// never meet in one metric: a second unit gets a metric of its own, such as `water-in-ml`.
    pub fn metric_for(&self, name: Name) -> Result<Name> {
        match (self.metric(&name.name)?, name.unit.as_deref().map(|unit| convert(unit).0)) {
            (Some(known), Some(unit)) if known.unit.as_deref() != Some(unit) => {
                let apart =
                    format!("{}-in-{}", name.name, text::slug(&unit.replace('%', "percent"), 20));
                self.metric_for(Name { name: apart, ..name })
            }
            _ => Ok(name),
        }
    }

    /// How many days in `range` have a value, and the last of them.
    pub fn metric_extent(
        &self,
        metric: &Metric,
        range: &Range<Date>,
    ) -> Result<Option<(usize, Date)>> {
        let sql =
            "SELECT count(*), max(day) FROM metric_days WHERE metric = ? AND day >= ? AND day < ?
                   HAVING count(*) > 0";
        self.row(sql, params![metric.key, day_number(range.start), day_number(range.end)], |row| {
            Ok((row.get::<_, u32>(0)? as usize, numbered_day(row.get(1)?)?))
        })
    }

    /// The days in `range` that have a value, in order.
    pub fn metric_days(&self, metric: &Metric, range: Range<Date>) -> Result<Vec<Day>> {
        let sql = "SELECT day, value FROM metric_days WHERE metric = ? AND day >= ? AND day < ? \
                   ORDER BY day";
        self.rows(sql, params![metric.key, day_number(range.start), day_number(range.end)], |row| {
            Ok(Day { date: numbered_day(row.get(0)?)?, value: row.get(1)? })
        })
    }
}
