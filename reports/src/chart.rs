//! The geometry of a metric's small chart.

use hub::metric::Day;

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
