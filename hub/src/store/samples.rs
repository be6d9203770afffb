//! Writing metric samples, and each day's one value.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use jiff::civil::Date;
use rusqlite::params;

use super::metrics::{day_number, numbered_day};
use super::readings::{self, Reading};
use super::writer::Writer;
use super::{Metric, damaged, to_word};
use crate::metric::{self, Combine, Name, Sample};
use crate::{Key, Result};

/// Two values of a level are in one unit if their ratio is in here.
const SAME_SIZE: std::ops::Range<f64> = 0.75..1.33;

impl super::Store {
    /// Each that counts, with its time on the owner's clock and its source.
    pub fn visit_samples(
        &self,
        metric: &Metric,
        mut visit: impl FnMut(jiff::civil::DateTime, f64, &str) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT day, name, readings FROM samples JOIN sources ON key = source WHERE \
                   metric = ? AND NOT gone ORDER BY day";
        let visit_day = |row: &rusqlite::Row<'_>| {
            let (midnight, source) =
                (numbered_day(row.get(0)?)?.at(0, 0, 0, 0), row.get::<_, String>(1)?);
            let time = |reading: &Reading| {
                midnight.saturating_add(jiff::SignedDuration::from_secs(reading.time.into()))
            };
            readings::unpack(row.get_ref(2)?.as_blob().map_err(damaged)?)?
                .iter()
                .try_for_each(|reading| visit(time(reading), reading.value, &source))
        };
        self.rows(sql, [metric.key], visit_day).map(drop)
    }
}

impl Writer<'_> {
    pub fn replace_samples(
        &mut self,
        source: Key,
        name: &Name,
        samples: Vec<Sample>,
    ) -> Result<()> {
        let listed: HashSet<Date> = samples.iter().map(|sample| sample.day).collect();
        let metric = self.write_samples(source, name, samples, |_, new| new)?;
        // Days outside the file's span stay, since many apps export only the latest weeks.
        match (metric, listed.iter().min(), listed.iter().max()) {
            (Some(metric), Some(&first), Some(&last)) => {
                self.withdraw(source, &metric, first..=last, &listed)
            }
            _ => Ok(()),
        }
    }

    pub fn merge_samples(&mut self, source: Key, name: &Name, samples: Vec<Sample>) -> Result<()> {
        let merge = |own: &[Reading], mut new: Vec<Reading>| {
            let times: HashSet<i32> = new.iter().map(|reading| reading.time).collect();
            new.extend(own.iter().filter(|old| !times.contains(&old.time)));
            new
        };
        self.write_samples(source, name, samples, merge).map(drop)
    }

    pub fn add_sample(&mut self, source: Key, name: &Name, sample: Sample) -> Result<()> {
        self.write_samples(source, name, vec![sample], |own, new| [own, &new].concat()).map(drop)
    }

    /// For each day of `samples`, `join` makes the source's readings from its old and its new ones.
    fn write_samples(
        &mut self,
        source: Key,
        name: &Name,
        mut samples: Vec<Sample>,
        join: impl Fn(&[Reading], Vec<Reading>) -> Vec<Reading>,
    ) -> Result<Option<Metric>> {
        samples.sort_by_key(|sample| (sample.day, sample.time));
        let Some(last) = samples.last() else { return Ok(None) };
        let (metric, mut factor) = self.enter_metric(name, last.value)?;
        if name.unit.is_none()
            && metric.unit.as_deref().is_some_and(|unit| ["kg", "km", "min"].contains(&unit))
        {
            factor = self.factor_by_size(
                &metric,
                &samples[samples.partition_point(|sample| sample.day < last.day)..],
                factor,
            )?;
        }
        for samples in samples.chunk_by(|a, b| a.day == b.day) {
            let (day, given) = (samples[0].day, samples.len());
            let held = self.readings(&metric, day)?;
            let own = held.iter().find(|(holder, _)| *holder == source).map(|(_, own)| &own[..]);
            let new = samples.iter().map(|sample| Reading::of(sample, factor)).collect();
            let mut all = join(own.unwrap_or_default(), new);
            all.sort_by(Reading::order);
            // What another copy of a file gave is not new, though it is kept under this name too.
            let known = |readings: &[Reading]| readings::in_common(readings, &all);
            let elsewhere = || held.iter().map(|(_, other)| known(other)).max().unwrap_or(0);
            let same = own.map_or_else(elsewhere, known);
            let updated = own.map_or(0, |own| own.len().min(all.len()) - same);
            let added = all.len() - same - updated;
            self.tally.added += added;
            self.tally.updated += updated;
            self.tally.unchanged += given.saturating_sub(added + updated);
            if own != Some(&all) {
                self.write_day(&metric, day, source, false, &all)?;
                self.combine(&metric, day, source)?;
            }
        }
        Ok(Some(metric))
    }

    /// Flags all of a source's samples as gone.
    pub fn withdraw_samples(&mut self, source: Key) -> Result<()> {
        // A folder of notes is thousands of sources, none of which has any.
        if self.store.value::<i64>("SELECT 1 FROM samples WHERE source = ?", [source])?.is_none() {
            return Ok(());
        }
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
        let sql = "SELECT day, count FROM samples
                   WHERE metric = ? AND day BETWEEN ? AND ? AND source = ? AND NOT gone";
        let values =
            params![metric.key, day_number(*span.start()), day_number(*span.end()), source];
        let held = self
            .store
            .rows(sql, values, |row| Ok((numbered_day(row.get(0)?)?, row.get::<_, u32>(1)?)))?;
        for (day, count) in held.into_iter().filter(|(day, _)| !kept.contains(day)) {
            let sql = "UPDATE samples SET gone = 1 WHERE metric = ? AND day = ? AND source = ?";
            self.store.run(sql, params![metric.key, day_number(day), source])?;
            self.tally.removed += count as usize;
            self.combine(metric, day, source)?;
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
            days.last()
                .is_none_or(|last| SAME_SIZE.contains(&(last.value * scale / (example * factor))))
        };
        let Some(scale) = [factor, 1.0].into_iter().find(fits) else { return Ok(()) };
        let sql = "SELECT day, source, gone, readings FROM samples WHERE metric = ?";
        let rows = self.store.rows(sql, [known.key], |row| {
            Ok((
                numbered_day(row.get(0)?)?,
                row.get(1)?,
                row.get(2)?,
                readings::unpack(&row.get::<_, Vec<u8>>(3)?)?,
            ))
        })?;
        for (day, source, gone, mut readings) in rows {
            readings.iter_mut().for_each(|reading| reading.value *= scale);
            self.write_day(&known, day, source, gone, &readings)?;
        }
        self.store.run(
            "UPDATE metric_days SET value = round(value * ?, 6) WHERE metric = ?",
            params![scale, known.key],
        )?;
        self.store.run("UPDATE metrics SET unit = ? WHERE key = ?", params![unit, known.key])?;
        days.iter().try_for_each(|day| self.touch_month(day.date))
    }

    /// The factor for one day's bare numbers: the `usual` one, unless their size shows another unit.
    fn factor_by_size(&self, metric: &Metric, day: &[Sample], usual: f64) -> Result<f64> {
        let others = metric.unit.iter().flat_map(|unit| metric::factors_to(unit));
        let mut factors = [usual].into_iter().chain(others);
        let (date, total) = (day[0].day, day.iter().map(|sample| sample.value).sum::<f64>());
        let known = match metric.combine {
            // An amount varies too much to tell by, except from the same file read again.
            Combine::Sum => {
                self.store.metric_days(metric, date..date.tomorrow().unwrap_or(date))?
            }
            Combine::Mean => self.store.metric_days(metric, Date::MIN..Date::MAX)?,
        };
        let Some(nearest) = known.iter().min_by_key(|known| known.date.duration_until(date).abs())
        else {
            return Ok(usual);
        };
        let fits = |factor: &f64| match metric.combine {
            Combine::Sum => (total * factor - nearest.value).abs() < 1e-5,
            Combine::Mean => {
                SAME_SIZE.contains(&(total * factor / day.len() as f64 / nearest.value))
            }
        };
        Ok(factors.find(fits).unwrap_or(usual))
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
                to_word(name.combine.unwrap_or_else(|| Combine::of(&name.name, stored_unit)))
            ],
        )?;
        let metric =
            self.store.metric(&name.name)?.ok_or_else(|| damaged("a metric could not be added"))?;
        let factor = metric.given_unit.as_deref().map_or(1.0, |unit| metric::convert(unit).1);
        Ok((metric, factor))
    }

    /// A day's readings, by source.
    fn readings(&self, metric: &Metric, day: Date) -> Result<Vec<(Key, Vec<Reading>)>> {
        let sql = "SELECT source, readings FROM samples WHERE metric = ? AND day = ? AND NOT gone";
        self.store.rows(sql, params![metric.key, day_number(day)], |row| {
            Ok((row.get(0)?, readings::unpack(row.get_ref(1)?.as_blob().map_err(damaged)?)?))
        })
    }

    fn write_day(
        &self,
        metric: &Metric,
        day: Date,
        source: Key,
        gone: bool,
        readings: &[Reading],
    ) -> Result<()> {
        let (count, packed) = (readings.len() as i64, readings::pack(readings)?);
        let sql = "INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?)";
        self.store
            .run(sql, params![metric.key, day_number(day), source, gone, count, packed])
            .map(drop)
    }

    fn combine(&mut self, metric: &Metric, day: Date, latest: Key) -> Result<()> {
        let value = self.store.day_value(metric, day, latest)?;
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
