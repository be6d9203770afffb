//! iCalendar: event series and to-dos.

mod split;
mod times;

use std::collections::BTreeSet;

use calcard::icalendar::{
    ICalendarComponent as Component, ICalendarComponentType as ComponentType, ICalendarEntry,
    ICalendarParameterName as Parameter, ICalendarProperty as Property, ICalendarStatus as Status,
    ICalendarValue as Value,
};
use hub::calendar::{Entry, Length, Series, Time};
use hub::tasks::Task;
use hub::{Body, Content, Details, Digest, Draft, Format, text};
pub use split::{NO_CALENDAR, split};
use times::Times;

use super::Item;
use crate::mask;

pub struct Read {
    pub content: Content,
    pub oddities: Vec<String>,
}

/// An item holds the components that share a UID, as a calendar of their own with the zones they use.
pub(super) fn draft(item: Item) -> Result<(Draft, Vec<String>), String> {
    let Read { content, oddities } = read(&item.text)?;
    // A change that comes without its series, as in a mailed update, must not take the series' place.
    let changed = match &content.details {
        Details::Event(series) => series.entries.first().and_then(|first| first.replaces.as_ref()),
        _ => None,
    };
    let name =
        format!("{}{}", item.locator, changed.map(|time| format!(" {time}")).unwrap_or_default());
    let identity = Digest::of_parts(&[b"ics", name.as_bytes()]);
    let version = Some(split::version(&item.text));
    Ok((
        Draft { version, ..Draft::unchanging(identity, Format::Ics, item.text.into(), content) },
        oddities,
    ))
}

pub fn read(item: &str) -> Result<Read, String> {
    let calcard::Entry::ICalendar(calendar) = calcard::Parser::new(item).entry() else {
        return Err("an event is not valid iCalendar".into());
    };
    let mut parts: Vec<&Component> = calendar
        .components
        .iter()
        .filter(|part| part.component_type.is_scheduling_object())
        .collect();
    parts.sort_by_key(|part| {
        (part.is_recurrence_override(), std::cmp::Reverse(number(part, &Property::Sequence)))
    });
    let first = *parts.first().ok_or("an event is empty")?;
    let title = line(first, &Property::Summary);
    let name = |what: &str| {
        format!(
            "{:?}: {what}",
            if title.is_empty() { first.uid().unwrap_or_default() } else { &title }
        )
    };

    let mut times = Times::new(&calendar);
    let (details, start) = match first.component_type {
        ComponentType::VTodo => {
            (Details::Task(task(first, &mut times)), times.first(first, &Property::Created))
        }
        ComponentType::VEvent => {
            let series = series(&parts, &mut times)
                .map_err(|reason| name(&format!("left out, because {reason}")))?;
            let start = series.entries.first().map(|entry| entry.start.clone());
            (Details::Event(series), start)
        }
        _ => (Details::Text, times.first(first, &Property::Dtstart)),
    };
    let oddities = times.oddities.iter().map(|oddity| name(oddity)).collect();
    let mut content = Content {
        body: body(&parts, &title),
        title,
        date: start.as_ref().map(times::dated),
        details,
    };
    mask::secrets(&mut content.title, &mut content.body);
    if let Details::Event(series) = &mut content.details {
        let is_cancellation = item.contains(split::CANCELLATION);
        for entry in &mut series.entries {
            entry.cancelled |= is_cancellation;
            let mut location =
                Body { text: std::mem::take(&mut entry.location), links: Vec::new() };
            mask::secrets(&mut entry.title, &mut location);
            entry.location = location.text;
        }
    }
    Ok(Read { content, oddities })
}

fn words(part: &Component, property: &Property) -> String {
    let values = part.property(property).into_iter().flat_map(|entry| &entry.values);
    text::clean(values.filter_map(Value::as_text).collect::<Vec<_>>().join(", ").trim())
}

fn line(part: &Component, property: &Property) -> String {
    text::one_line(&words(part, property))
}

fn number(part: &Component, property: &Property) -> i64 {
    part.property(property).and_then(|entry| entry.values.first()?.as_integer()).unwrap_or(0)
}

/// Everything worth searching for, each piece once however many occurrences repeat it.
fn body(parts: &[&Component], title: &str) -> Body {
    let mut seen = BTreeSet::from([String::new(), title.to_owned()]);
    let mut body = Body::default();
    for part in parts {
        let people = part
            .properties(&Property::Organizer)
            .chain(part.properties(&Property::Attendee))
            .map(|person| {
                let name = person.parameter(&Parameter::Cn).and_then(|name| name.as_text());
                text::one_line(
                    &name
                        .into_iter()
                        .chain(person.calendar_address())
                        .collect::<Vec<_>>()
                        .join(" "),
                )
            });
        let people = people
            .filter(|person| !person.is_empty())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(", ");
        let pieces = [
            line(part, &Property::Summary),
            line(part, &Property::Location),
            words(part, &Property::Description),
            line(part, &Property::Url),
            people,
        ];
        for piece in pieces.into_iter().filter(|piece| seen.insert(piece.clone())) {
            body.text.push_str(if body.text.is_empty() { "" } else { "\n\n" });
            // Google Calendar writes descriptions as HTML, which must not cost a plain one its lines.
            if ["<br", "</p>", "</a>", "</b>"].iter().any(|tag| piece.contains(tag)) {
                super::mail::append_html(&piece.replace('\n', "<br>"), &mut body);
            } else {
                body.text.push_str(&piece);
            }
        }
    }
    Body { text: text::clean(&body.text), ..body }
}

fn duration(part: &Component) -> Option<Length> {
    part.property(&Property::Duration)?.values.iter().find_map(|value| match value {
        Value::Duration(duration) => Some(times::length(duration)),
        _ => None,
    })
}

fn task(part: &Component, times: &mut Times<'_>) -> Task {
    let completed = times.first(part, &Property::Completed);
    let categories = part
        .properties(&Property::Categories)
        .flat_map(|entry| &entry.values)
        .filter_map(Value::as_text);
    Task {
        done: part.status().map_or(
            completed.is_some() || number(part, &Property::PercentComplete) == 100,
            |status| matches!(status, Status::Completed | Status::Cancelled),
        ),
        cancelled: part.status() == Some(&Status::Cancelled),
        completed,
        due: times.first(part, &Property::Due).or_else(|| {
            let (start, length) = (times.first(part, &Property::Dtstart)?, duration(part)?);
            Some(start.with_wall_clock(start.wall_clock().saturating_add(length.duration())))
        }),
        priority: u8::try_from(number(part, &Property::Priority))
            .ok()
            .filter(|&priority| priority > 0),
        tags: categories.map(|category| format!("#{}", text::one_line(category))).collect(),
        ..Task::default()
    }
}

/// `parts` come with masters first, and the highest SEQUENCE first among equals.
fn series(parts: &[&Component], times: &mut Times<'_>) -> Result<Series, String> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut replaced = BTreeSet::new();
    let newest = number(parts[0], &Property::Sequence);
    for part in parts {
        let mut entry = entry(part, times)?;
        let is_outdated = match &entry.replaces {
            Some(occurrence) => !replaced.insert(times::dated(occurrence).instant),
            // Careless programs give different events one UID. Only a lower SEQUENCE marks an old copy.
            None => {
                number(part, &Property::Sequence) < newest
                    || entries
                        .iter()
                        .any(|other| other.start == entry.start && other.title == entry.title)
            }
        };
        if let Some(master) = entries
            .first()
            .filter(|_| entry.replaces.is_some() && !part.has_property(&Property::Summary))
        {
            entry.title.clone_from(&master.title);
        }
        entries.extend((!is_outdated).then_some(entry));
    }
    let sequence = parts.iter().map(|part| number(part, &Property::Sequence)).max().unwrap_or(0);
    let modified = parts
        .iter()
        .filter_map(|part| times.first(part, &Property::LastModified))
        .map(|time| times::dated(&time).instant.as_second())
        .max();
    Ok(Series {
        uid: text::one_line(parts[0].uid().unwrap_or_default()),
        revision: (sequence, modified.unwrap_or(0)),
        entries,
    })
}

fn entry(part: &Component, times: &mut Times<'_>) -> Result<Entry, String> {
    let replaces = times.first(part, &Property::RecurrenceId);
    let start = times
        .first(part, &Property::Dtstart)
        .or_else(|| replaces.clone())
        .ok_or("it has no valid DTSTART")?;
    let given = times
        .first(part, &Property::Dtend)
        .map(|end| times::between(&start, &end))
        .or_else(|| duration(part));
    // Outlook writes an all-day event from midnight to midnight in its author's zone.
    let is_all_day = line(part, &Property::Other("X-MICROSOFT-CDO-ALLDAYEVENT".into()))
        .eq_ignore_ascii_case("TRUE");
    let is_midnight = start.wall_clock() == start.wall_clock().start_of_day();
    let start =
        if is_all_day && is_midnight { Time::Day(start.wall_clock().date()) } else { start };
    let length = match (&start, given.unwrap_or_default()) {
        (Time::Day(_), given) => {
            Length { days: (given.days + (given.seconds + 3600) / 86_400).max(1), seconds: 0 }
        }
        (Time::At(..), given) => given,
    };
    let organizer = part.property(&Property::Organizer).and_then(address);
    let mut unanswered_by = attendees(part, "NEEDS-ACTION");
    unanswered_by.retain(|invited| organizer.as_ref().is_some_and(|host| host != invited));
    let is_master = replaces.is_none();
    Ok(Entry {
        title: line(part, &Property::Summary),
        location: line(part, &Property::Location),
        cancelled: part.status() == Some(&Status::Cancelled),
        transparent: line(part, &Property::Transp).eq_ignore_ascii_case("TRANSPARENT"),
        declined_by: attendees(part, "DECLINED"),
        unanswered_by,
        rules: if is_master { times::rules(part, &start)? } else { Vec::new() },
        extra: times.all(part, &Property::Rdate),
        skipped: times.all(part, &Property::Exdate).into_iter().map(|(time, _)| time).collect(),
        and_later: part
            .property(&Property::RecurrenceId)
            .is_some_and(|entry| entry.has_parameter(&Parameter::Range)),
        replaces,
        start,
        length,
    })
}

/// The addresses of those who gave this answer.
fn attendees(part: &Component, answer: &str) -> Vec<String> {
    let gave = |person: &&ICalendarEntry| {
        let given = person.parameter(&Parameter::Partstat).and_then(|given| given.as_text());
        given.is_some_and(|given| given.eq_ignore_ascii_case(answer))
    };
    part.properties(&Property::Attendee).filter(gave).filter_map(address).collect()
}

/// iCloud names people by an account's path, and gives the address apart.
fn address(person: &ICalendarEntry) -> Option<String> {
    let apart = person.parameter(&Parameter::Email).and_then(|address| address.as_text());
    apart.or(person.calendar_address()).map(str::to_lowercase)
}
