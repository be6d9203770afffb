//! The owner's calendar for a span of days.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use crate::calendar::Time;
use crate::store::Store;
use crate::{Clock, Details, Error, Id, Kind, Result};

/// The most occurrences in one answer: a busy calendar's whole lifetime.
const MOST_OCCURRENCES: usize = 500_000;

#[derive(Clone, Debug, Serialize)]
pub struct Occurrence {
    pub id: Id,
    pub uid: String,
    pub title: String,
    pub location: String,
    pub start: Edge,
    /// Excluded: a one-day event ends on the next day.
    pub end: Edge,
    pub all_day: bool,
    /// Whether it overlaps another timed occurrence.
    pub conflict: bool,
    #[serde(skip)]
    pub span: Range<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Edge {
    Day(Date),
    At(Timestamp),
}

impl Occurrence {
    /// Whether any of it falls on `day`.
    pub fn touches(&self, day: Date, clock: &Clock) -> bool {
        let midnight = clock.start_of(day);
        clock.local(self.span.start).date() <= day
            && (self.span.end > midnight || self.span.start >= midnight)
    }

    /// Its hours as they read on `day`: "09:00–09:30", "until 06:00", "all day".
    pub fn hours(&self, day: Date, clock: &Clock) -> String {
        let (start, end) = (clock.local(self.span.start), clock.local(self.span.end));
        let [from, to] = [start, end].map(|time| time.strftime("%H:%M").to_string());
        let same_night = self.span.start.duration_until(self.span.end).as_hours() < 12;
        match (start.date() == day, end.date() == day) {
            _ if self.all_day => "all day".into(),
            (true, _) if start == end => from,
            (true, false) if !same_night => format!("from {from}"),
            (true, _) => format!("{from}–{to}"),
            (false, true) => format!("until {to}"),
            (false, false) => "all day".into(),
        }
    }
}

/// The occurrences that overlap `days`, in order, without those the owner declined.
pub fn occurrences(
    store: &Store,
    days: Range<Date>,
    clock: &Clock,
    owner: &[String],
) -> Result<Vec<Occurrence>> {
    let range = clock.start_of(days.start)..clock.start_of(days.end);
    let mut found = Vec::new();
    for signal in store.current(Kind::Event, range.start.as_second())? {
        let Details::Event(series) = &signal.details else { continue };
        for instance in series.instances(&range, clock) {
            if instance.entry.declined_by.iter().any(|address| owner.contains(address)) {
                continue;
            }
            let all_day = matches!(instance.start, Time::Day(_));
            let edge = |at: Timestamp| {
                if all_day { Edge::Day(clock.local(at).date()) } else { Edge::At(at) }
            };
            found.push(Occurrence {
                id: signal.id,
                uid: series.uid.clone(),
                title: instance.entry.title.clone(),
                location: instance.entry.location.clone(),
                start: edge(instance.span.start),
                end: edge(instance.span.end),
                all_day,
                conflict: false,
                span: instance.span,
            });
        }
        if found.len() > MOST_OCCURRENCES {
            return Err(Error::Refused(format!(
                "these days hold more than {MOST_OCCURRENCES} occurrences; ask for fewer days"
            )));
        }
    }
    found.sort_by(|a, b| {
        (a.span.start, !a.all_day, a.span.end, &a.uid).cmp(&(
            b.span.start,
            !b.all_day,
            b.span.end,
            &b.uid,
        ))
    });
    mark_conflicts(&mut found);
    Ok(found)
}

fn mark_conflicts(sorted: &mut [Occurrence]) {
    // A conference of several days is a background to meetings, not a clash with them.
    let is_meeting = |o: &Occurrence| {
        !o.all_day && (1..12 * 3600).contains(&o.span.start.duration_until(o.span.end).as_secs())
    };
    let mut ends_last: Option<&mut Occurrence> = None;
    for next in sorted.iter_mut().filter(|o| is_meeting(o)) {
        if let Some(earlier) = &mut ends_last
            && earlier.span.end > next.span.start
        {
            earlier.conflict = true;
            next.conflict = true;
        }
        if ends_last.as_ref().is_none_or(|earlier| earlier.span.end < next.span.end) {
            ends_last = Some(next);
        }
    }
}
