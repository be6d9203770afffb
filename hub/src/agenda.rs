//! The owner's calendar for a span of days.

use std::collections::HashMap;
use std::ops::Range;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use crate::calendar::{Instance, Time};
use crate::people::Contact;
use crate::store::Store;
use crate::{Clock, Details, Error, Id, Key, Kind, Result, Signal};

/// Free time is listed for this many days.
const MOST_FREE_DAYS: usize = 366;
/// The most occurrences in one answer: a busy calendar's whole lifetime.
pub(crate) const MOST_OCCURRENCES: usize = 500_000;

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
    /// False if its calendar shows it as free.
    pub busy: bool,
    /// It is known from a mail, and is in no calendar.
    pub unconfirmed: bool,
    #[serde(skip)]
    pub span: Range<Timestamp>,
    #[serde(skip)]
    pub signal: Key,
    /// Those who have not answered its invitation. Empty for a series, which few people answer.
    #[serde(skip)]
    pub unanswered_by: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Edge {
    Day(Date),
    At(Timestamp),
}

impl Occurrence {
    fn new(
        signal: &Signal,
        title: String,
        all_day: bool,
        span: Range<Timestamp>,
        clock: &Clock,
    ) -> Self {
        let edge =
            |at: Timestamp| if all_day { Edge::Day(clock.local(at).date()) } else { Edge::At(at) };
        Self {
            id: signal.id,
            uid: signal.id.to_string(),
            title,
            location: String::new(),
            start: edge(span.start),
            end: edge(span.end),
            all_day,
            conflict: false,
            busy: false,
            unconfirmed: false,
            span,
            signal: signal.key,
            unanswered_by: Vec::new(),
        }
    }

    /// Where it sorts. Copies of one event have the same.
    fn place(&self) -> (Timestamp, bool, Timestamp, &str) {
        (self.span.start, !self.all_day, self.span.end, &self.title)
    }

    /// A conference of several days is a background to meetings, not a clash with them.
    fn is_meeting(&self) -> bool {
        let seconds = self.span.start.duration_until(self.span.end).as_secs();
        self.busy && !self.all_day && (1..12 * 3600).contains(&seconds)
    }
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

/// The occurrences and birthdays that overlap `days`, in order, without those the owner declined.
/// `owner` gives the owner's addresses, and is only called if somebody has declined something.
pub fn occurrences(
    store: &Store,
    days: Range<Date>,
    clock: &Clock,
    owner: impl Fn() -> Result<Vec<String>>,
) -> Result<Vec<Occurrence>> {
    let range = clock.start_of(days.start)..clock.start_of(days.end);
    let (mut found, mut addresses) = (birthdays(store, &days, &range, clock)?, None);
    for signal in with_loose_changes(store.current(Kind::Event, &range)?, clock) {
        let Details::Event(series) = &signal.details else { continue };
        for Instance { entry, start, span } in series.instances(&range, clock) {
            if !entry.declined_by.is_empty() && addresses.is_none() {
                addresses = Some(owner()?);
            }
            if addresses.iter().flatten().any(|address| entry.declined_by.contains(address)) {
                continue;
            }
            found.push(Occurrence {
                uid: series.uid.clone(),
                location: entry.location.clone(),
                busy: !entry.transparent,
                unanswered_by: if entry.rules.is_empty() && entry.replaces.is_none() {
                    entry.unanswered_by.clone()
                } else {
                    Vec::new()
                },
                ..Occurrence::new(
                    &signal,
                    entry.title.clone(),
                    matches!(start, Time::Day(_)),
                    span,
                    clock,
                )
            });
        }
        check_size(&found)?;
    }
    for (mail, booking) in crate::bookings::within(store, &range, clock)? {
        let (Some(span), all_day) =
            (booking.span(clock), matches!(booking.start, Some(Time::Day(_))))
        else {
            continue;
        };
        let words = |title: &str| {
            Vec::from_iter(crate::text::words(title).into_iter().filter(|word| word.len() > 2))
        };
        let is_same = |event: &Occurrence| {
            // "Flight home" is this flight, and "Book a flight" is not.
            let (own, booked) = (words(&event.title), words(&booking.title));
            let is_alike = event.span.start == span.start
                && (own.first() == booked.first()
                    || booked.iter().skip(1).any(|word| own.contains(word)));
            !event.unconfirmed && (event.uid == booking.reference || is_alike)
        };
        if !found.iter().any(is_same) {
            let occurrence = Occurrence::new(
                &mail,
                format!("{} (unconfirmed)", booking.title),
                all_day,
                span,
                clock,
            );
            // The same whichever mail spoke of it last.
            let name =
                if booking.reference.is_empty() { &booking.title } else { &booking.reference };
            found.push(Occurrence {
                uid: crate::Digest::of(name.to_lowercase().as_bytes()).hex(),
                location: booking.location,
                busy: !all_day,
                unconfirmed: true,
                ..occurrence
            });
        }
    }
    found.sort_by(|a, b| (a.place(), &a.uid).cmp(&(b.place(), &b.uid)));
    let mut found = without_copies(store, found)?;
    mark_conflicts(&mut found);
    Ok(found)
}

/// Joins each change that came without its series to that series, if it is among `signals`.
fn with_loose_changes(signals: Vec<Signal>, clock: &Clock) -> Vec<Signal> {
    let (loose, mut whole): (Vec<_>, Vec<_>) = signals.into_iter().partition(
        |signal| matches!(&signal.details, Details::Event(series) if series.is_only_changes()),
    );
    let mut places = HashMap::new();
    for (at, signal) in whole.iter().enumerate().filter(|_| !loose.is_empty()) {
        if let Details::Event(series) = &signal.details {
            places.entry(series.uid.clone()).or_insert(at);
        }
    }
    for signal in loose {
        let Details::Event(changes) = &signal.details else { continue };
        match places.get(&changes.uid).map(|&at| &mut whole[at].details) {
            Some(Details::Event(series)) => series.take_changes(changes.clone(), clock),
            _ => whole.push(signal),
        }
    }
    whole
}

fn check_size(found: &[Occurrence]) -> Result<()> {
    if found.len() > MOST_OCCURRENCES {
        return Err(Error::Refused(format!(
            "these days hold more than {MOST_OCCURRENCES} occurrences; ask for fewer days"
        )));
    }
    Ok(())
}

fn birthdays(
    store: &Store,
    days: &Range<Date>,
    range: &Range<Timestamp>,
    clock: &Clock,
) -> Result<Vec<Occurrence>> {
    let mut found = Vec::new();
    for signal in store.current(Kind::Person, range)? {
        let Details::Person(Contact { birthday: Some(birthday), .. }) = &signal.details else {
            continue;
        };
        let years = days.start.year()..=days.end.year();
        for day in years.filter_map(|year| birthday.in_year(year)).filter(|day| days.contains(day))
        {
            let title = match birthday.age(day) {
                Some(age) => format!("Birthday: {} ({age})", signal.title),
                None => format!("Birthday: {}", signal.title),
            };
            let span = clock.start_of(day)..clock.start_of(day.tomorrow().unwrap_or(day));
            found.push(Occurrence::new(&signal, title, true, span, clock));
        }
        check_size(&found)?;
    }
    Ok(found)
}

/// Shared and published calendars give their copy of an event a UID of its own. Alike events of
/// one calendar are the owner's doing, and stay.
fn without_copies(store: &Store, sorted: Vec<Occurrence>) -> Result<Vec<Occurrence>> {
    let mut kept: Vec<Occurrence> = Vec::with_capacity(sorted.len());
    let mut first_alike = 0;
    for next in sorted {
        if kept.last().is_none_or(|last| last.place() != next.place()) {
            first_alike = kept.len();
        } else if kept[first_alike].signal != next.signal {
            let (first, other) =
                (store.places(kept[first_alike].signal)?, store.places(next.signal)?);
            if !first.0.iter().any(|one| {
                other
                    .0
                    .iter()
                    .any(|another| (&one.source, &one.labels) == (&another.source, &another.labels))
            }) {
                continue;
            }
        }
        kept.push(next);
    }
    Ok(kept)
}

fn mark_conflicts(sorted: &mut [Occurrence]) {
    let mut ends_last: Option<&mut Occurrence> = None;
    for next in sorted.iter_mut().filter(|next| next.is_meeting()) {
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

/// Meetings that overlap each other, and the time that they cover together.
#[derive(Clone, Debug, Serialize)]
pub struct Conflict {
    pub start: Timestamp,
    pub end: Timestamp,
    pub ids: Vec<Id>,
    pub titles: Vec<String>,
}

pub fn conflicts(sorted: &[Occurrence]) -> Vec<Conflict> {
    let mut conflicts: Vec<Conflict> = Vec::new();
    for Occurrence { id, title, span, .. } in sorted.iter().filter(|next| next.conflict) {
        match conflicts.last_mut().filter(|last| last.end > span.start) {
            Some(last) => {
                last.end = last.end.max(span.end);
                last.ids.push(*id);
                last.titles.push(title.clone());
            }
            None => conflicts.push(Conflict {
                start: span.start,
                end: span.end,
                ids: vec![*id],
                titles: vec![title.clone()],
            }),
        }
    }
    conflicts
}

/// The gaps of half an hour or more that are still to come within each day's `hours`.
pub fn free_time(
    sorted: &[Occurrence],
    days: Range<Date>,
    hours: [jiff::civil::Time; 2],
    clock: &Clock,
) -> Vec<Range<Timestamp>> {
    let takes_time = |next: &&Occurrence| next.busy && !next.all_day && !next.span.is_empty();
    let mut busy = sorted.iter().filter(takes_time).map(|next| &next.span).peekable();
    let (mut free, mut from) = (Vec::new(), clock.now);
    let coming = days.start.max(clock.today()).series(1.day()).take_while(|day| *day < days.end);
    for day in coming.take(MOST_FREE_DAYS) {
        let [opens, closes] = hours.map(|time| clock.instant(day.to_datetime(time)));
        from = from.max(opens);
        while let Some(next) = busy.next_if(|next| next.start < closes) {
            free.push(from..next.start);
            from = from.max(next.end);
        }
        free.push(from..closes);
    }
    free.retain(|gap| gap.start.duration_until(gap.end).as_mins() >= 30);
    free
}
