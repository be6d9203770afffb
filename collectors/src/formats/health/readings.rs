//! An export's measurements, gathered by metric and device until all are known.

use std::collections::{BTreeMap, HashSet};

use hub::Clock;
use hub::metric::{self, Combine, Name, Sample};
use jiff::Timestamp;

use super::overlap::{self, Span};

/// Samples are handed on in runs of whole days of about this size, to bound memory.
const RUN: usize = 50_000;

/// What it means when several devices measure at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// Steps, distance, energy: they saw the same movement, which counts once.
    Movement,
    /// Meals, drinks: each entry adds, unless it is a copy.
    Entries,
    /// Weight, pulse: each counts towards the mean, unless it is a copy.
    Level,
    /// Time asleep by any of them counts once.
    Sleep,
}

/// Where devices overlap, the first of these is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    Watch,
    Phone,
    App,
    /// Another spelling of the same data, for the days that the better one lacks.
    Fallback,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Measure {
    pub name: String,
    /// The unit of the values that are added.
    pub unit: Option<String>,
    pub rule: Rule,
}

impl Measure {
    pub fn new(name: &str, unit: Option<&str>, rule: Rule) -> Self {
        Self { name: name.into(), unit: unit.map(str::to_owned), rule }
    }
}

/// One device's values of one metric in one unit.
struct Series {
    measure: Measure,
    device: (Trust, String),
    spans: Vec<Span>,
}

#[derive(Default)]
pub struct Readings {
    series: Vec<Series>,
    slots: BTreeMap<(Measure, Trust, String), usize>,
}

impl Readings {
    /// Where to [`Self::add`] this device's values.
    pub fn slot(&mut self, measure: Measure, trust: Trust, device: &str) -> usize {
        *self.slots.entry((measure.clone(), trust, device.to_owned())).or_insert_with(|| {
            self.series.push(Series {
                measure,
                device: (trust, device.to_owned()),
                spans: Vec::new(),
            });
            self.series.len() - 1
        })
    }

    /// False if the time or the value is beyond belief.
    pub fn add(&mut self, slot: usize, start: Timestamp, seconds: i64, value: f64) -> bool {
        let Series { measure, spans, .. } = &mut self.series[slot];
        let factor = measure.unit.as_deref().map_or(1.0, |unit| metric::convert(unit).1);
        let span = Span::new(start, seconds, value * factor);
        spans.extend(span);
        span.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.series.iter().all(|series| series.spans.is_empty())
    }

    /// The time of the latest value.
    pub fn last(&self) -> Option<Timestamp> {
        self.series
            .iter()
            .flat_map(|series| &series.spans)
            .map(|span| span.start)
            .max()
            .map(overlap::instant)
    }

    /// Drops what `padded` metrics say after the last value of any other.
    pub fn trim(&mut self, padded: &[&str], now: Timestamp) {
        let is_padded = |series: &Series| padded.contains(&series.measure.name.as_str());
        let real =
            self.series.iter().filter(|series| !is_padded(series)).flat_map(|series| &series.spans);
        let last = real.map(|span| span.start).max().map_or(now, overlap::instant);
        for series in self.series.iter_mut().filter(|series| is_padded(series)) {
            series.spans.retain(|span| overlap::instant(span.start) <= last);
        }
    }

    /// Calls `take` with each metric's samples, in which nothing counts twice.
    pub fn drain<E>(
        self,
        clock: &Clock,
        mut take: impl FnMut(Name, Vec<Sample>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut metrics: BTreeMap<_, Vec<Series>> = BTreeMap::new();
        for series in self.series.into_iter().filter(|series| !series.spans.is_empty()) {
            let Measure { name, unit, rule } = &series.measure;
            let stored = unit.as_deref().map(|unit| metric::convert(unit).0.to_owned());
            metrics.entry((name.clone(), stored, *rule)).or_default().push(series);
        }
        for ((name, _, rule), all) in metrics {
            // The unit of the latest value is the one that the owner thinks in.
            let latest =
                all.iter().max_by_key(|series| series.spans.iter().map(|span| span.start).max());
            let unit = latest.and_then(|series| series.measure.unit.clone());
            let factor = unit.as_deref().map_or(1.0, |unit| metric::convert(unit).1);
            let name = Name::known(
                &name,
                unit.as_deref(),
                if rule == Rule::Level { Combine::Mean } else { Combine::Sum },
            );
            let mut run: Vec<Sample> = Vec::new();
            for span in resolve(all, rule, unit.is_none()) {
                let sample = Sample::at(
                    clock.dated(overlap::instant(span.start)).wall_clock(),
                    span.value / factor,
                );
                // At noon, no clock change or journey can turn the date back into this run.
                if run.len() >= RUN && sample.time.hour() >= 12 && run[0].day < sample.day {
                    let today;
                    (run, today) = run.into_iter().partition(|held| held.day < sample.day);
                    take(name.clone(), std::mem::replace(&mut run, today))?;
                }
                run.push(sample);
            }
            take(name, run)?;
        }
        Ok(())
    }
}

/// One list, in order of time, from those of all devices.
fn resolve(all: Vec<Series>, rule: Rule, is_count: bool) -> Vec<Span> {
    let mut devices: BTreeMap<(Trust, String), Vec<Span>> = BTreeMap::new();
    for Series { device, spans, .. } in all {
        overlap::append(devices.entry(device).or_default(), spans);
    }
    if let Some(mut fallback) = devices
        .last_entry()
        .filter(|last| last.key().0 == Trust::Fallback)
        .map(|last| last.remove())
    {
        let days: HashSet<u32> =
            devices.values().flatten().map(|span| span.start / 86_400).collect();
        fallback.retain(|span| !days.contains(&(span.start / 86_400)));
        devices.insert((Trust::Fallback, String::new()), fallback);
    }
    let devices = devices.into_values().collect();
    match rule {
        Rule::Movement => overlap::once(devices, is_count),
        Rule::Entries | Rule::Level => overlap::without_copies(devices),
        Rule::Sleep => overlap::nights(devices),
    }
}
