//! Writing metric samples, and each day's one value.

use std::collections::HashSet;
use std::ops::RangeInclusive;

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
        samples.sort_by_key(|sample| (sample.day, sample.time));
        let (Some(first), Some(last)) = (samples.first(), samples.last()) else { return Ok(()) };
        let (metric, factor) = self.enter_metric(name, last.value)?;
        // Days outside the file's span stay, since many apps export only the latest weeks.
        let listed: HashSet<Date> = samples.iter().map(|sample| sample.day).collect();
        self.withdraw(source, &metric, first.day..=last.day, &listed)?;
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
        let (metric, factor) = self.enter_metric(name, sample.value)?;
        let held =
            self.readings(&metric, sample.day)?.into_iter().find(|(holder, _)| *holder == source);
        let mut readings = held.map(|(_, own)| own).unwrap_or_default();
        readings.push(reading(&sample, factor));
        self.tally.added += 1;
        self.write_day(&metric, sample.day, source, &readings)
    }

    /// Flags all of a source's samples as gone.
    pub fn withdraw_samples(&mut self, source: Key) -> Result<()> {
        self.store.metrics()?.iter().try_for_each(|metric| {
            self.withdraw(source, metric, Date::MIN..=Date::MAX, &HashSet::new())
        })
    }

    fn withdraw(
        &mut self,
        source: Key,
        metric: &Metric,
        span: RangeInclusive<Date>,
        kept: &HashSet<Date>,
    ) -> Result<()> {
        let days = self.store.metric_days(metric, *span.start()..*span.end())?;
        for day in days.into_iter().map(|day| day.date).filter(|day| !kept.contains(day)) {
            let sql = "UPDATE samples SET gone = 1 WHERE metric = ? AND day = ? AND source = ? AND NOT gone";
            let removed = self.store.run(sql, params![metric.key, day_number(day), source])?;
            if removed > 0 {
                self.tally.removed += removed;
                self.combine(metric, day, source)?;
            }
        }
        Ok(())
    }

    /// Gives a metric of bare numbers its first unit, if their size shows which unit they were in.
    fn adopt_unit(&mut self, name: &Name, example: f64) -> Result<()> {
        let bare = self.store.metric(&name.name)?.filter(|known| known.unit.is_none());
        let (Some(known), Some((unit, factor))) = (bare, name.unit.as_deref().map(metric::convert))
        else {
            return Ok(());
        };
        let days = self.store.metric_days(&known, Date::MIN..Date::MAX)?;
        let fits = |scale: &f64| {
            days.last().is_none_or(|last| {
                (0.75..1.33).contains(&(last.value * scale / (example * factor)))
            })
        };
        let Some(scale) = [factor, 1.0].into_iter().find(fits) else { return Ok(()) };
        self.store.run(
            "UPDATE samples SET value = value * ? WHERE metric = ?",
            params![scale, known.key],
        )?;
        self.store.run(
            "UPDATE metric_days SET value = round(value * ?, 6) WHERE metric = ?",
            params![scale, known.key],
        )?;
        self.store.run("UPDATE metrics SET unit = ? WHERE key = ?", params![unit, known.key])?;
        days.iter().try_for_each(|day| self.touch_month(day.date))
    }

    /// The metric that `name` means, and the factor from the given unit to its own.
    fn enter_metric(&mut self, name: &Name, example: f64) -> Result<(Metric, f64)> {
        self.adopt_unit(name, example)?;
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
        let sql = "SELECT source, time, value FROM samples WHERE metric = ? AND day = ? AND NOT gone ORDER BY source, position";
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
                "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, 0)",
                params![key, number, source, position, time, value],
            )?;
        }
        self.combine(metric, day, source)
    }

    /// Two sources saw the same day, so they never add up: the fuller count or the `latest` word stands.
    fn combine(&mut self, metric: &Metric, day: Date, latest: Key) -> Result<()> {
        let held = self.readings(metric, day)?;
        let sum = |readings: &[Reading]| readings.iter().map(|(_, value)| value).sum::<f64>();
        let value = match metric.combine {
            Combine::Sum => held.iter().map(|(_, readings)| sum(readings)).reduce(f64::max),
            Combine::Mean => held
                .iter()
                .max_by_key(|(source, _)| *source == latest)
                .map(|(_, readings)| sum(readings) / readings.len() as f64),
        };
        let row = params![metric.key, day_number(day), value];
        match value {
            Some(_) => self
                .store
                .run("INSERT OR REPLACE INTO metric_days VALUES (?, ?, round(?, 6))", row)?,
            None => {
                self.store.run("DELETE FROM metric_days WHERE metric = ? AND day = ?", &row[..2])?
            }
        };
        self.touch_month(day)
    }
}
