//! The text of each kind of mirror file. Threads have a file of their own.

use std::collections::BTreeMap;
use std::fmt::Write;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::markdown::{escape, front_matter, push_text};
use super::thread;
use crate::calendar::{Series, Time};
use crate::store::{Document, Holds, Store};
use crate::{Body, Details, Result, Signal, text};

/// `None` if the document holds nothing, or nothing from `since` on.
pub fn render(store: &Store, document: &Document, since: Option<Date>) -> Result<Option<String>> {
    let members = store.members(document.key)?;
    let since = since.unwrap_or(Date::MIN);
    let in_scope = |signal: &Signal| match &signal.details {
        Details::Event(series) => Timestamp::from_second(series.over_by())
            .map_or(true, |end| crate::Dated::utc(end).wall_clock().date() >= since),
        Details::Person(_) | Details::Uptime(_) => true,
        _ => signal.date.is_none_or(|date| date.wall_clock().date() >= since),
    };
    Ok(match (&document.holds, members.first()) {
        (Holds::Metrics(month), _) if month.last_of_month() >= since => metrics(store, *month)?,
        (Holds::Tasks(source), Some(_)) => Some(tasks(store, source, members)?),
        (Holds::Signals, Some(first)) if members.iter().any(in_scope) => {
            Some(match &first.details {
                Details::Mail(_) => thread::render(store, &members)?,
                Details::Event(series) => event(first, series, &store.body(first.key)?.text),
                Details::Note => note(first, &store.body(first.key)?.text),
                _ => plain(first, &store.body(first.key)?),
            })
        }
        _ => None,
    })
}

/// The front matter of a file that holds one signal, then `more`.
fn opening(signal: &Signal, more: &[(&str, serde_json::Value)]) -> String {
    let own = [
        ("id", json!(signal.id)),
        ("kind", json!(signal.kind())),
        ("title", json!(signal.title)),
        ("date", json!(signal.instant())),
        ("removed", json!(signal.removed.then_some(true))),
    ];
    front_matter(&[&own, more].concat())
}

fn event(signal: &Signal, series: &Series, description: &str) -> String {
    let mut page = opening(signal, &[("uid", json!(series.uid))]);
    let _ = writeln!(page, "# {}\n", escape(&signal.title));
    let list =
        |times: Vec<&Time>| times.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    for entry in &series.entries {
        let mut line = |name: &str, value: String| {
            if !value.is_empty() {
                let _ = writeln!(page, "- **{name}:** {}", escape(&value));
            }
        };
        let state = if entry.cancelled { " (cancelled)" } else { "" };
        match &entry.replaces {
            Some(old) if *old == entry.start => {
                line("Changed", format!("{old}{state}, {}", entry.title))
            }
            Some(old) => line("Moved", format!("{old} to {}{state}, {}", entry.start, entry.title)),
            None => {
                line("When", format!("{}{state}", entry.start));
                let minutes = (entry.length.seconds > 0).then(|| {
                    crate::metric::display(entry.length.seconds as f64 / 60.0, Some("min"))
                });
                let days =
                    (entry.length.days > 0).then(|| text::count(entry.length.days as usize, "day"));
                line("Lasts", days.into_iter().chain(minutes).collect::<Vec<_>>().join(" "));
                for rule in &entry.rules {
                    let until = rule.until.as_ref().map(|until| format!(" until {until}"));
                    line("Repeats", format!("{}{}", rule.pattern, until.unwrap_or_default()));
                }
                line("Also on", list(entry.extra.iter().map(|(time, _)| time).collect()));
                line("Not on", list(entry.skipped.iter().collect()));
            }
        }
    }
    page.push('\n');
    push_text(description, "", &mut page);
    page
}

/// A person, a workout, an article: its title and its text, in which nothing is markup.
fn plain(signal: &Signal, body: &Body) -> String {
    let mut page = opening(signal, &[]);
    let _ = writeln!(page, "# {}\n", escape(&signal.title));
    push_text(&body.text, "", &mut page);
    page.push_str(if body.links.is_empty() { "" } else { "\n" });
    for link in &body.links {
        let _ = writeln!(page, "- {}: {}", escape(&link.label), escape(&link.url));
    }
    page
}

/// A note is the owner's own Markdown, so it stays as it is.
fn note(signal: &Signal, whole: &str) -> String {
    let (properties, rest) = text::split_front_matter(whole);
    let mut page = opening(signal, &[]);
    if !properties.is_empty() {
        let _ = writeln!(page, "~~~~yaml\n{properties}~~~~\n");
    }
    page + rest.trim_matches('\n') + "\n"
}

fn tasks(store: &Store, source: &str, mut members: Vec<Signal>) -> Result<String> {
    let order = |signal: &Signal| match &signal.details {
        Details::Task(task) => (
            signal.removed,
            task.done,
            task.due.as_ref().map_or(Date::MAX, |due| due.wall_clock().date()),
        ),
        _ => (true, true, Date::MAX),
    };
    members.sort_by_cached_key(|signal| (order(signal), signal.title.clone(), signal.id));
    let name = source.rsplit(['/', '\\']).next().unwrap_or(source);
    let mut page = front_matter(&[("kind", json!("tasks")), ("title", json!(name))]);
    let _ = writeln!(page, "# {}", escape(name));
    let mut section = "";
    for signal in &members {
        let Details::Task(task) = &signal.details else { continue };
        let (heading, bullet) = match (signal.removed, task.done) {
            (true, _) => ("No longer listed", "-"),
            (_, true) => ("Done", "- [x]"),
            _ => ("Open", "- [ ]"),
        };
        if std::mem::replace(&mut section, heading) != heading {
            let _ = writeln!(page, "\n## {heading}\n");
        }
        let _ = write!(page, "{bullet} {}", escape(&signal.title));
        let tags = task.tags.iter().filter(|tag| !signal.title.contains(*tag)).cloned();
        let facts = task
            .project
            .iter()
            .cloned()
            .chain(tags)
            .chain(task.priority.map(|priority| format!("priority {priority}")))
            .chain(task.due.as_ref().map(|due| format!("due {due}")))
            .chain(task.completed.as_ref().map(|time| format!("done {time}")));
        facts.for_each(|fact| page += &format!(" · {}", escape(&fact)));
        let _ = writeln!(page, " ^{}", signal.id);
        push_text(&store.body(signal.key)?.text, "  ", &mut page);
    }
    Ok(page)
}

fn metrics(store: &Store, month: Date) -> Result<Option<String>> {
    let mut columns = Vec::new();
    let mut rows: BTreeMap<Date, BTreeMap<usize, f64>> = BTreeMap::new();
    for metric in store.metrics()? {
        let days = store.metric_days(&metric, month..month.saturating_add(1.month()))?;
        for day in &days {
            rows.entry(day.date).or_default().insert(columns.len(), day.value);
        }
        if !days.is_empty() {
            columns.push(
                metric.unit.map_or_else(
                    || metric.name.clone(),
                    |unit| format!("{} ({unit})", metric.name),
                ),
            );
        }
    }
    let title = month.strftime("Metrics, %B %Y").to_string();
    let mut page = front_matter(&[
        ("kind", json!("metrics")),
        ("title", json!(title)),
        ("date", json!(month)),
    ]);
    let _ = writeln!(
        page,
        "# {title}\n\n| day | {} |\n|---|{}",
        columns.join(" | "),
        "--:|".repeat(columns.len())
    );
    for (day, values) in rows {
        let cells: Vec<_> = (0..columns.len())
            .map(|column| values.get(&column).map(f64::to_string).unwrap_or_default())
            .collect();
        let _ = writeln!(page, "| {day} | {} |", cells.join(" | "));
    }
    Ok((!columns.is_empty()).then_some(page))
}
