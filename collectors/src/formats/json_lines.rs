//! What a command source prints: one signal or sample a line. docs/sources.md gives the fields.

use hub::calendar::{Entry, Length, Series, Time};
use hub::metric::{Name, Sample};
use hub::tasks::Task;
use hub::{Article, Body, Clock, Content, Dated, Details, Digest, Draft, Format, Link, text};
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;

use super::{feed, iso_time};
use crate::mask;

pub enum Line {
    Signal(Box<Draft>),
    Sample(Name, Sample),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    id: Value,
    kind: Option<String>,
    title: Option<String>,
    text: Option<String>,
    url: Option<String>,
    #[serde(alias = "time")]
    date: Option<String>,
    start: Option<String>,
    end: Option<String>,
    location: Option<String>,
    due: Option<String>,
    done: Option<bool>,
    completed: Option<String>,
    priority: Option<u8>,
    project: Option<String>,
    tags: Option<Vec<String>>,
    metric: Option<String>,
    value: Option<f64>,
    unit: Option<String>,
}

fn time(field: &Option<String>) -> Result<Option<Time>, String> {
    let read = |text: &String| {
        iso_time(text.trim())
            .ok_or_else(|| format!("{text:?} is no time; write 2025-03-14 or 2025-03-14T09:00:00Z"))
    };
    field.as_ref().map(read).transpose()
}

/// `source` keeps apart the ids of two programs.
pub fn parse(line: &str, source: &str, clock: &Clock) -> Result<Line, String> {
    let fields: Fields =
        super::json(line.as_bytes(), "JSON object with the fields of a signal or sample")?;
    let dated = match time(&fields.date)?.or(time(&fields.start)?) {
        None => clock.dated(clock.now),
        Some(time @ Time::At(_, hub::calendar::Zone::Named(_))) => clock.dated(time.instant(clock)),
        Some(time) => clock.dated_wall_clock(time.wall_clock()),
    };
    if let Some(metric) = &fields.metric {
        let mut name = Name::parse(metric).ok_or("its metric needs a name of letters or digits")?;
        let unit = fields.unit.map(|unit| {
            text::shorten(&text::one_line(&unit), 20).to_lowercase().replace(['|', '<', '['], "")
        });
        name.unit = unit.filter(|unit| !unit.is_empty()).or(name.unit);
        let value = fields
            .value
            .filter(|value| value.abs() < 1e15)
            .ok_or("its sample needs a number as `value`")?;
        return Ok(Line::Sample(name, Sample::at(dated.wall_clock(), value)));
    }
    let id = match &fields.id {
        Value::Null => {
            format!("{:?}", [&fields.title, &fields.date, &fields.start, &fields.url, &fields.text])
        }
        Value::String(id) => id.clone(),
        other => other.to_string(),
    };
    // A signal keeps its kind, and with it its place in the mirror.
    let kind = fields.kind.as_deref().unwrap_or("note");
    let identity = Digest::of_parts(&["line", source, kind, &id].map(str::as_bytes));
    let draft = Draft::editable(identity, Format::JsonLine, line.into(), content(fields)?);
    Ok(Line::Signal(Box::new(Draft { found: Some(dated), ..draft })))
}

pub fn read(original: &[u8]) -> Result<Content, String> {
    content(super::json(original, "stored line")?)
}

fn content(fields: Fields) -> Result<Content, String> {
    let line = |field: &Option<String>| {
        field.as_deref().map(text::one_line).filter(|line| !line.is_empty())
    };
    let mut title = line(&fields.title)
        .or(line(&fields.text))
        .ok_or("it needs a `title`, a `text` or a `metric`")?;
    let links = line(&fields.url)
        .filter(|url| feed::is_web(url))
        .map(|url| Link { label: "Link".into(), url });
    let words = text::listed(
        [fields.text.as_deref(), fields.location.as_deref()].into_iter().flatten(),
        "\n\n",
    );
    let mut body = Body { text: text::clean(&words), links: links.into_iter().collect() };
    mask::secrets(&mut title, &mut body);
    let (title, url) = (
        text::shorten(&title, 200),
        body.links.first().map(|link| link.url.clone()).filter(|url| feed::is_web(url)),
    );
    let (date, start) = (time(&fields.date)?, time(&fields.start)?);
    let utc = Clock::new(jiff::Timestamp::UNIX_EPOCH, TimeZone::UTC);
    let details = match fields.kind.as_deref().unwrap_or("note") {
        "note" => Details::Text,
        "feed" => Details::Feed(Article { url, ..Article::default() }),
        "task" => Details::Task(Task {
            done: fields.done.unwrap_or(fields.completed.is_some()),
            completed: time(&fields.completed)?,
            due: time(&fields.due)?,
            priority: fields.priority.filter(|priority| *priority > 0),
            project: line(&fields.project),
            tags: fields
                .tags
                .iter()
                .flatten()
                .map(|tag| format!("#{}", text::one_line(tag)))
                .collect(),
            url,
            cancelled: false,
        }),
        "event" => {
            let start = start.clone().or(date.clone()).ok_or("its event needs a `start`")?;
            let seconds = time(&fields.end)?.map_or(0, |end| {
                start.instant(&utc).duration_until(end.instant(&utc)).as_secs().max(0)
            });
            let length = match start {
                Time::Day(_) => Length { days: (seconds / 86_400).max(1), seconds: 0 },
                Time::At(..) => Length { days: 0, seconds },
            };
            let entry = Entry {
                location: line(&fields.location).unwrap_or_default(),
                ..Entry::once(title.clone(), start, length)
            };
            let uid = fields.id.as_str().map_or_else(|| fields.id.to_string(), text::one_line);
            Details::Event(Series { uid, revision: (0, 0), entries: vec![entry] })
        }
        other => return Err(format!("its kind {other:?} is none of note, task, event and feed")),
    };
    // A time without a zone is dated when it is first stored, where the owner is then.
    let instant =
        date.or(start).filter(|time| matches!(time, Time::At(_, hub::calendar::Zone::Named(_))));
    Ok(Content { title, date: instant.map(|time| Dated::utc(time.instant(&utc))), details, body })
}
