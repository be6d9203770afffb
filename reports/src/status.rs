//! Whether the hub can be trusted today: its sources, the owner's URLs, and what models cost.

use hub::store::{SourceState, Spending, Stale, Store};
use hub::{Clock, Details, Kind, Result, text, uptime};
use jiff::ToSpan;
use serde_json::{Value, json};

use crate::Report;

/// `costs` are the last 30 days', and `budget` today's in words.
pub fn status(
    store: &Store,
    clock: &Clock,
    sources: &[SourceState],
    stale: &[Stale],
    costs: &[Spending],
    budget: &str,
) -> Result<Report> {
    let source = |source: &SourceState| {
        json!({
            "name": text::shorten(source.name.rsplit('/').next().unwrap_or_default(), 60),
            "kind": source.kind,
            "when": source.last_success.map_or("never read".into(), |last| format!("read {}", clock.name_instant(last))),
            "stale": stale.iter().any(|stale| stale.source == source.name),
            "error": source.error.as_ref().map(|error| text::shorten(error, 200)),
        })
    };
    let mut checks: Vec<Value> = Vec::new();
    for signal in store.all_of(Kind::Uptime)? {
        let Details::Uptime(check) = &signal.details else { continue };
        let week = |prefix: &str| -> Result<Option<f64>> {
            let Some(metric) = store.metric(&format!("{prefix}{}", text::slug(&check.name, 60)))?
            else {
                return Ok(None);
            };
            let days = store.metric_days(
                &metric,
                clock.today().saturating_sub(6.days())..clock.today().saturating_add(1.day()),
            )?;
            Ok((!days.is_empty())
                .then(|| days.iter().map(|day| day.value).sum::<f64>() / days.len() as f64))
        };
        let facts = [
            week(uptime::AVAILABILITY)?.map(|share| format!("{}% up", text::number(share))),
            week(uptime::LATENCY)?.map(|time| format!("{time:.0} ms")),
        ];
        let last = check.changes.last();
        checks.push(json!({
            "name": check.name,
            "fault": last.and_then(|turn| turn.fault.as_ref()),
            "since": last.map(|turn| clock.name_instant(turn.at)),
            "week": text::listed(facts.into_iter().flatten(), ", "),
        }));
    }
    let cost = |calls: &Spending| {
        let tokens = text::count((calls.input_tokens + calls.output_tokens) as usize, "token");
        json!({
            "name": format!("{}, {}", calls.job, calls.model),
            "used": format!("{tokens}, {}", calls.cost()),
        })
    };
    let values = json!({
        "sources": Vec::from_iter(sources.iter().filter(|one| one.standing || one.error.is_some()).map(source)),
        "imports": sources.iter().filter(|one| !one.standing).count(),
        "checks": checks,
        "costs": Vec::from_iter(costs.iter().map(cost)),
        "budget": budget,
    });
    Ok(Report::built_in("status", "Hub", values))
}
