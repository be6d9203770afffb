//! Writing metric samples, and each day's one value.

use jiff::civil::{Date, Time};
use rusqlite::params;

use super::metrics::day_number;
use super::writer::Writer;
use super::{Metric, damaged, to_word};
use crate::metric::{self, Combine, Name, Sample};
use crate::{Key, Result};

/// A sample as stored: seconds since midnight, and its value in the metric's unit.
type Reading = (i64, f64);

fn reading(sample: &Sample, factor: f64) -> Reading {
    (Time::midnight().duration_until(sample.time).as_secs(), sample.value * factor)
}

impl Writer<'_> {
    pub fn replace_samples(
        &mut self,
        source: Key,
        name: &Name,
        mut samples: Vec<Sample>,
    ) -> Result<()> {
        let (metric, factor) = self.enter_metric(name)?;
        samples.sort_by_key(|sample| (sample.day, sample.time));
        for samples in samples.chunk_by(|a, b| a.day == b.day) {
            let day = samples[0].day;
            let new: Vec<Reading> = samples.iter().map(|sample| reading(sample, factor)).collect();
            let held = self.readings(&metric, day)?;
            let own =
                held.iter().find(|(holder, _)| *holder == source).map(|(_, own)| own.as_slice());
            if own == Some(&new) {
                self.tally.unchanged += new.len();
                continue;
            }
            // A second copy of a file adds nothing, though its samples are kept under its own name.
            let before = own
                .or(held.iter().map(|(_, other)| other.as_slice()).find(|other| *other == new))
                .unwrap_or_default();
            let same = new.iter().zip(before).filter(|(new, old)| new == old).count();
            self.tally.unchanged += same;
            self.tally.updated += new.len().min(before.len()) - same;
            self.tally.added += new.len().saturating_sub(before.len());
            self.write_day(&metric, day, source, &new)?;
        }
        Ok(())
    }

    pub fn add_sample(&mut self, source: Key, name: &Name, sample: Sample) -> Result<()> {
        let (metric, factor) = self.enter_metric(name)?;
        let held =
            self.readings(&metric, sample.day)?.into_iter().find(|(holder, _)| *holder == source);
        let mut readings = held.map(|(_, own)| own).unwrap_or_default();
        readings.push(reading(&sample, factor));
        self.tally.added += 1;
        self.write_day(&metric, sample.day, source, &readings)
    }

    /// The metric that `name` means, and the factor from the given unit to its own.
    fn enter_metric(&self, name: &Name) -> Result<(Metric, f64)> {
        let name = self.store.metric_for(name.clone())?;
        let stored_unit = name.unit.as_deref().map(|unit| metric::convert(unit).0);
        self.store.run(
            "INSERT INTO metrics (name, unit, given_unit, combine) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET given_unit = coalesce(?3, given_unit)",
            params![
                name.name,
                stored_unit,
                name.unit,
                to_word(Combine::of(&name.name, stored_unit))
            ],
        )?;
        let metric =
            self.store.metric(&name.name)?.ok_or_else(|| damaged("a metric could not be added"))?;
        let factor = metric.given_unit.as_deref().map_or(1.0, |unit| metric::convert(unit).1);
        Ok((metric, factor))
    }

    /// A day's readings, by source.
    fn readings(&self, metric: &Metric, day: Date) -> Result<Vec<(Key, Vec<Reading>)>> {
        let sql = "SELECT source, time, value FROM samples WHERE metric = ? AND day = ? ORDER BY source, position";
        let rows: Vec<(Key, Reading)> =
            self.store.rows(sql, params![metric.key, day_number(day)], |row| {
                Ok((row.get(0)?, (row.get(1)?, row.get(2)?)))
            })?;
        Ok(rows
            .chunk_by(|a, b| a.0 == b.0)
            .map(|rows| (rows[0].0, rows.iter().map(|row| row.1).collect()))
            .collect())
    }

    fn write_day(
        &mut self,
        metric: &Metric,
        day: Date,
        source: Key,
        readings: &[Reading],
    ) -> Result<()> {
        let (key, number) = (metric.key, day_number(day));
        self.store.run(
            "DELETE FROM samples WHERE metric = ? AND day = ? AND source = ?",
            params![key, number, source],
        )?;
        for (position, (time, value)) in (0..).zip(readings) {
            self.store.run(
                "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?)",
                params![key, number, source, position, time, value],
            )?;
        }
        // Two sources saw the same day, so they never add up: the fuller count or the later word stands.
        let value = match metric.combine {
            Combine::Sum => {
                let sql = "SELECT sum(value) AS total FROM samples WHERE metric = ? AND day = ? GROUP BY source ORDER BY total DESC";
                self.store.value(sql, params![key, number])?.unwrap_or_default()
            }
            Combine::Mean => {
                readings.iter().map(|(_, value)| value).sum::<f64>() / readings.len() as f64
            }
        };
        self.store.run(
            "INSERT OR REPLACE INTO metric_days VALUES (?, ?, round(?, 6))",
            params![key, number, value],
        )?;
        self.touch_month(day)
    }
}
