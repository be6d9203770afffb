//! What a metric's days come to: weeks, a trend and a sparkline.

use std::ops::RangeInclusive;

use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use super::{Combine, Day};
use crate::week_of;

/// A trend compares this many days with as many before them.
const TREND_DAYS: i64 = 28;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub weeks: Vec<Week>,
    pub mean: Option<f64>,
    pub lowest: Option<Day>,
    pub highest: Option<Day>,
    pub trend: Option<Trend>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Week {
    /// Its Monday.
    pub start: Date,
    /// How many of its days have a value.
    pub days: usize,
    pub mean: f64,
    /// For amounts only.
    pub total: Option<f64>,
}

/// The mean of the latest `days` days, and of as many before them.
#[derive(Clone, Debug, Serialize)]
pub struct Trend {
    pub days: i64,
    pub latest: f64,
    pub before: f64,
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

fn total(days: &[Day]) -> f64 {
    rounded(days.iter().map(|day| day.value).sum())
}

/// A day without a value is no zero, so it does not count.
fn mean(days: &[Day]) -> Option<f64> {
    (!days.is_empty()).then(|| rounded(total(days) / days.len() as f64))
}

impl Summary {
    /// `whole` are those of `days` that can no longer grow.
    pub fn of(days: &[Day], whole: &[Day], combine: Combine) -> Self {
        let week = |days: &[Day]| Week {
            start: week_of(days[0].date),
            days: days.len(),
            mean: mean(days).unwrap_or_default(),
            total: (combine == Combine::Sum).then(|| total(days)),
        };
        let by_value = |a: &Day, b: &Day| a.value.total_cmp(&b.value);
        Self {
            weeks: days.chunk_by(|a, b| week_of(a.date) == week_of(b.date)).map(week).collect(),
            mean: mean(whole),
            lowest: whole.iter().copied().min_by(by_value),
            highest: days.iter().copied().max_by(by_value),
            trend: trend(whole),
        }
    }
}

/// Over whole weeks where there are enough, so that weekends weigh the same on both sides.
fn trend(days: &[Day]) -> Option<Trend> {
    let (first, last) = (days.first()?.date, days.last()?.date);
    let half = ((first.duration_until(last).as_hours() / 24 + 1) / 2).min(TREND_DAYS);
    let length = if half < 7 { half } else { half - half % 7 };
    let after =
        |back: i64| days.partition_point(|day| day.date <= last.saturating_sub(back.days()));
    let (start, middle) = (after(2 * length), after(length));
    Some(Trend {
        days: length,
        latest: mean(&days[middle..])?,
        before: mean(&days[start..middle])?,
    })
    .filter(|_| length >= 3)
}

/// The days in `span` as at most `width` bars. Where there is no value there is a gap.
pub fn sparkline(days: &[Day], span: RangeInclusive<Date>, width: usize) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let number = |day: Date| (span.start().duration_until(day).as_hours() / 24).max(0) as usize;
    let per_bar = (number(*span.end()) + 1).div_ceil(width);
    let mut means = vec![None; number(*span.end()) / per_bar + 1];
    let shown: Vec<Day> = days.iter().copied().filter(|day| span.contains(&day.date)).collect();
    for days in shown.chunk_by(|a, b| number(a.date) / per_bar == number(b.date) / per_bar) {
        means[number(days[0].date) / per_bar] = mean(days);
    }
    let values = || means.iter().flatten().copied();
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    let height = |value: f64| if high > low { (value - low) / (high - low) } else { 0.5 };
    let bar = |value: f64| BARS[(height(value) * 7.0).round() as usize];
    means.iter().map(|value| value.map_or(' ', bar)).collect()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_missing_day_is_a_gap_and_no_zero() {
        let days = [(3, 10.0), (4, 20.0), (9, 30.0), (10, 50.0), (16, 80.0)]
            .map(|(day, value)| Day { date: date(2025, 3, day), value });
        let summary = Summary::of(&days, &days, Combine::Sum);
        let weeks: Vec<_> =
            summary.weeks.iter().map(|week| (week.start.day(), week.mean, week.total)).collect();
        assert_eq!(weeks, [(3, 20.0, Some(60.0)), (10, 65.0, Some(130.0))]);
        assert_eq!(
            summary.trend.map(|trend| (trend.days, trend.before, trend.latest)),
            Some((7, 20.0, 65.0))
        );
        assert_eq!(sparkline(&days, days[0].date..=days[4].date, 30), "▁▂    ▃▅     █");
        assert_eq!(sparkline(&days, days[0].date..=days[4].date, 2), "▁█");
    }
}
