//! The seven days from today, and how the seven before them went.

use hub::briefing::{Briefing, Reading};
use hub::store::Store;
use hub::{Clock, Result, tasks, text, weather};
use jiff::ToSpan;
use serde_json::{Value, json};

use crate::Report;
use crate::briefing::{event, metric_name};

pub fn week(store: &Store, briefing: &Briefing, clock: &Clock) -> Result<Report> {
    let (today, end) = (briefing.date, briefing.date.saturating_add(7.days()));
    let open =
        tasks::open(store, clock, |due, _| due.is_some_and(|due| (today..end).contains(&due)))?;
    let forecast = weather::places(store, today..end)?.into_iter().next();
    let days = today.series(1.day()).take(7).map(|day| {
        let events = briefing.agenda.iter().chain(&briefing.upcoming).filter(|one| one.touches(day, clock));
        let is_shown = |task: &&tasks::OpenTask| clock.days_until(day) > tasks::DAYS_AHEAD || briefing.tasks.iter().any(|kept| kept.id == task.id);
        let tasks = open.iter().filter(|task| task.due == Some(day)).filter(is_shown).map(|task| &task.title);
        let items = briefing.needs_you.iter().filter(|item| item.due == Some(day) && item.kind == hub::Kind::Mail).map(|item| &item.title);
        let sky = forecast.iter().flat_map(|place| &place.days).find(|one| one.date == day);
        json!({
            "name": text::capitalize(&clock.name_day(day)),
            "date": day.strftime("%-d %b").to_string(),
            "weather": sky.map(|sky| sky.describe(&briefing.units)),
            "events": Vec::from_iter(events.take(40).map(|one| event(one, day, clock))),
            "due": Vec::from_iter(tasks.chain(items).take(20).map(|title| text::shorten(title, 140))),
        })
    });
    let compared = |reading: &Reading| -> Option<Value> {
        let mean = |days: std::ops::RangeInclusive<i64>| {
            let values: Vec<f64> = reading
                .days
                .iter()
                .filter(|day| days.contains(&clock.days_until(day.date)))
                .map(|day| day.value)
                .collect();
            let mean =
                (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
            mean.map(|mean| reading.display(mean, &briefing.units))
        };
        Some(
            json!({ "name": metric_name(&reading.name), "mean": mean(-7..=-1)?, "before": mean(-14..=-8) }),
        )
    };
    let values = json!({
        "days": Vec::from_iter(days),
        "looking_back": Vec::from_iter(briefing.health.iter().filter_map(compared).take(6)),
        "weather_credit": forecast.is_some().then_some([weather::CREDIT, weather::CREDIT_URL]),
    });
    Ok(Report::built_in("week", "Daily", values))
}
