//! The geometry of a metric's charts. Templates draw them as SVG.

use hub::briefing::Reading;
use hub::metric::{Combine, Day};
use jiff::civil::Date;
use serde::Serialize;

const WIDTH: f64 = 120.0;
const HEIGHT: f64 = 28.0;
const MARGIN: f64 = 4.0;

/// One point for each day, placed by its date, so that a gap in the data shows as one.
pub fn points(days: &[Day]) -> Vec<(f64, f64)> {
    let (Some(first), Some(last)) = (days.first(), days.last()) else { return Vec::new() };
    let values = || days.iter().map(|day| day.value);
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    let hours = |day: &Day| first.date.duration_until(day.date).as_hours() as f64;
    let place = |share: f64, size: f64| {
        ((MARGIN + if share.is_finite() { share } else { 0.5 } * (size - 2.0 * MARGIN)) * 10.0)
            .round()
            / 10.0
    };
    days.iter()
        .map(|day| {
            (
                place(hours(day) / hours(last), WIDTH),
                place((high - day.value) / (high - low), HEIGHT),
            )
        })
        .collect()
}

/// In a box of 340 by 120, with labels to the right of and below the plot.
#[derive(Serialize)]
pub struct Large {
    /// An SVG path: a bar for each day's amount, or a line through levels.
    path: String,
    is_bars: bool,
    bar_width: f64,
    /// Each with its height.
    levels: Vec<(f64, String)>,
    /// The first day and the last.
    days: [String; 2],
}

pub fn large(reading: &Reading, today: Date, display: &dyn Fn(f64) -> String) -> Large {
    const PLOT: (f64, f64) = (272.0, 90.0);
    const TOP: f64 = 8.0;
    let is_bars = reading.combine == Combine::Sum;
    let values = || reading.days.iter().map(|day| day.value);
    // An amount is drawn from zero, and a level in its own range.
    let low = values().fold(if is_bars { 0.0 } else { f64::MAX }, f64::min);
    let high = values().fold(low, f64::max);
    let first = reading
        .days
        .first()
        .map_or(today, |day| day.date)
        .min(today.saturating_sub(jiff::Span::new().days(13)));
    let place = |day: Date| first.duration_until(day).as_hours() as f64 / 24.0;
    let step = PLOT.0 / (place(today) + 1.0);
    let y =
        |value: f64| TOP + PLOT.1 * if high > low { (high - value) / (high - low) } else { 0.5 };
    let stroke = |(number, day): (usize, &Day)| {
        let (x, y) = ((place(day.date) + 0.5) * step, y(day.value));
        match number {
            _ if is_bars => format!("M{x:.1} {}V{y:.1}", TOP + PLOT.1),
            0 => format!("M{x:.1} {y:.1}h0"),
            _ => format!("L{x:.1} {y:.1}"),
        }
    };
    // There is no room for a long unit, which the heading has anyway.
    let label = |level: f64| {
        Some(display(level))
            .filter(|whole| whole.len() <= 11)
            .unwrap_or_else(|| display(level).split(' ').take(1).collect())
    };
    let mut levels = vec![high, (high + low) / 2.0, low];
    levels.dedup();
    Large {
        path: reading.days.iter().enumerate().map(stroke).collect(),
        is_bars,
        bar_width: (step * 7.0).round() / 10.0,
        levels: levels.into_iter().map(|level| (y(level).round(), label(level))).collect(),
        days: [first, today].map(|day| day.strftime("%-d %b").to_string()),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn points_span_the_chart_and_a_flat_line_is_centred() {
        let day = |day, value| Day { date: date(2025, 3, day), value };
        assert_eq!(
            points(&[day(1, 5.0), day(2, 7.0), day(5, 9.0)]),
            [(4.0, 24.0), (32.0, 14.0), (116.0, 4.0)]
        );
        assert_eq!(points(&[day(1, 5.0), day(2, 5.0)]), [(4.0, 14.0), (116.0, 14.0)]);
    }
}
