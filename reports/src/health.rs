//! Each metric's last twelve weeks, and the recent workouts.

use hub::briefing::{self, Reading};
use hub::metric::{Summary, Units};
use hub::store::Store;
use hub::workouts::{self, Exercises, Session};
use hub::{Clock, Result, text};
use jiff::ToSpan;
use serde_json::{Value, json};

use crate::briefing::metric_name;
use crate::{Report, chart};

const DAYS: i64 = 84;
const MOST_CHARTS: usize = 16;
const MOST_WORKOUTS: usize = 12;

pub fn health(
    store: &Store,
    clock: &Clock,
    units: &Units,
    exercises: &Exercises,
) -> Result<Report> {
    let first = clock.today().saturating_sub(DAYS.days());
    let metric = |reading: &Reading| -> Value {
        let display = |value: f64| reading.display(value, units);
        let summary = Summary::of(&reading.days, &reading.days, reading.combine);
        let trend = summary.trend.map(|trend| {
            format!(
                "{} in the last {} days, {} before",
                display(trend.latest),
                trend.days,
                display(trend.before)
            )
        });
        json!({
            "name": metric_name(&reading.name),
            "value": display(reading.value),
            "when": clock.name_day(reading.date),
            "summary": trend.or(summary.mean.map(|mean| format!("{} on average", display(mean)))),
            "chart": chart::large(reading, clock.today(), &display),
        })
    };
    let workout = |session: &Session| {
        let facts = text::listed(session.workout.facts(units), ", ");
        json!({
            "day": session.date.strftime("%a %-d %b").to_string(),
            "title": text::shorten(&session.title, 80),
            "facts": facts,
        })
    };
    let readings = briefing::readings(store, first, first, clock.today())?;
    let sessions = workouts::between(store, exercises, clock.start_of(first), clock.now)?;
    let values = json!({
        "metrics": Vec::from_iter(readings.iter().take(MOST_CHARTS).map(metric)),
        "more": readings.len().saturating_sub(MOST_CHARTS),
        "workouts": Vec::from_iter(sessions.iter().rev().take(MOST_WORKOUTS).map(workout)),
    });
    Ok(Report::built_in("health", "Body", values))
}
