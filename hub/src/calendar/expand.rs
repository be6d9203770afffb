use std::collections::HashSet;
use std::ops::Range;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::{Entry, Length, Series, Time, Zone};
use crate::Clock;

/// More than any two zones differ by.
const SLACK: SignedDuration = SignedDuration::from_hours(48);

/// One occurrence of a series.
#[derive(Clone, Debug)]
pub struct Instance<'a> {
    pub entry: &'a Entry,
    pub start: Time,
    pub span: Range<Timestamp>,
}

impl Series {
    /// The occurrences that overlap `range`, without cancelled ones.
    pub fn instances(&self, range: &Range<Timestamp>, clock: &Clock) -> Vec<Instance<'_>> {
        let (changes, masters): (Vec<&Entry>, Vec<&Entry>) =
            self.entries.iter().partition(|entry| entry.replaces.is_some());
        let mut found: Vec<_> =
            changes.iter().map(|e| Instance::new(e, e.start.clone(), e.length, clock)).collect();
        // Cancelling a series cancels its moved occurrences too.
        if !masters.is_empty() && masters.iter().all(|master| master.cancelled) {
            return Vec::new();
        }
        for master in masters {
            found.extend(master.unchanged_instances(&changes, range, clock));
        }
        found.retain(|Instance { entry, span, .. }| {
            !entry.cancelled
                && span.start < range.end
                && (span.end > range.start || span.start >= range.start)
        });
        found
    }

    pub fn is_only_changes(&self) -> bool {
        self.entries.iter().all(|entry| entry.replaces.is_some())
    }

    /// Takes in changes that came apart from it, but for those that it has a newer word on.
    pub fn take_changes(&mut self, changes: Self, clock: &Clock) {
        for change in changes.entries {
            let instant = |entry: &Entry| entry.replaces.as_ref().map(|time| time.instant(clock));
            match self.entries.iter_mut().find(|own| instant(own) == instant(&change)) {
                Some(own) if changes.revision > self.revision => *own = change,
                None if changes.revision.0 >= self.revision.0 => self.entries.push(change),
                _ => {}
            }
        }
    }

    /// An instant, in seconds, before which no occurrence has begun in any zone.
    pub fn not_before(&self) -> i64 {
        let starts = self.entries.iter().flat_map(|entry| {
            entry
                .extra
                .iter()
                .map(|(time, _)| time)
                .chain([&entry.start])
                .chain(&entry.replaces)
                .map(Time::wall_clock)
        });
        let first = starts.min().and_then(|first| TimeZone::UTC.to_timestamp(first).ok());
        first.map_or(i64::MIN, |first| first.as_second() - SLACK.as_secs())
    }

    /// An instant, in seconds, after which no occurrence is still running in any zone.
    pub fn over_by(&self) -> i64 {
        let clock = Clock::new(Timestamp::UNIX_EPOCH, TimeZone::UTC);
        let end = |time: &Time, length: Length| {
            let start = clock.instant(time.wall_clock()).as_second();
            start.saturating_add((length.duration() + SLACK).as_secs())
        };
        let ends = self.entries.iter().flat_map(|entry| {
            let ruled = entry
                .rules
                .iter()
                .map(|rule| rule.until.as_ref().map_or(i64::MAX, |t| end(t, entry.length)));
            let extra =
                entry.extra.iter().map(|(time, length)| end(time, length.unwrap_or(entry.length)));
            ruled
                .chain(extra)
                .chain(entry.replaces.iter().map(|time| end(time, entry.length)))
                .chain([if entry.and_later { i64::MAX } else { end(&entry.start, entry.length) }])
        });
        ends.max().unwrap_or(i64::MIN)
    }
}

impl Entry {
    /// This master's occurrences near `range` that no entry in `changes` replaces.
    fn unchanged_instances<'a>(
        &'a self,
        changes: &[&'a Entry],
        range: &Range<Timestamp>,
        clock: &Clock,
    ) -> Vec<Instance<'a>> {
        let mut shifts: Vec<(Timestamp, SignedDuration, &Entry)> = changes
            .iter()
            .filter(|change| change.and_later)
            .filter_map(|change| {
                let from = change.replaces.as_ref()?.instant(clock);
                Some((from, from.duration_until(change.start.instant(clock)), *change))
            })
            .collect();
        shifts.sort_by_key(|(from, ..)| *from);
        let reach = shifts
            .iter()
            .map(|(_, by, change)| by.abs() + change.length.duration())
            .max()
            .unwrap_or_default()
            + SLACK;
        let first = clock.local(range.start).saturating_sub(reach + self.length.duration());
        let last = clock.local(range.end).saturating_add(reach);

        let replaced = changes.iter().filter_map(|change| change.replaces.as_ref());
        let near = |time: &&Time| {
            (first.saturating_sub(SLACK)..=last.saturating_add(SLACK)).contains(&time.wall_clock())
        };
        let mut taken: HashSet<Slot> =
            self.skipped.iter().chain(replaced).filter(near).map(|t| self.slot(t, clock)).collect();
        let mut starts: Vec<_> =
            self.extra.iter().filter(|(time, _)| near(&time)).cloned().collect();
        starts.extend(self.ruled_starts(first, last, clock).map(|start| (start, None)));
        starts.push((self.start.clone(), None));

        starts.retain(|(start, _)| {
            let whole_day_taken = taken.contains(&Slot::Day(start.wall_clock().date()));
            !whole_day_taken && taken.insert(self.slot(start, clock))
        });
        let place = |(start, length): (Time, Option<Length>)| match shifts
            .iter()
            .rfind(|(from, ..)| *from <= start.instant(clock))
        {
            Some(&(_, by, change)) => {
                let moved = start.with_wall_clock(start.wall_clock().saturating_add(by));
                Instance::new(change, moved, change.length, clock)
            }
            None => Instance::new(self, start, length.unwrap_or(self.length), clock),
        };
        starts.into_iter().map(place).collect()
    }

    fn ruled_starts(
        &self,
        first: DateTime,
        last: DateTime,
        clock: &Clock,
    ) -> impl Iterator<Item = Time> {
        self.rules.iter().flat_map(move |rule| {
            let last = rule
                .until
                .as_ref()
                .map_or(last, |until| last.min(until.wall_clock().saturating_add(SLACK)));
            let starts = rule.wall_clock_times(self.start.wall_clock(), first, last).into_iter();
            starts.map(|time| self.start.with_wall_clock(time)).filter(move |start| {
                match (&rule.until, start) {
                    (None, _) => true,
                    (Some(until @ Time::At(_, zone)), Time::At(..)) if *zone != Zone::Floating => {
                        start.instant(clock) <= until.instant(clock)
                    }
                    (Some(Time::Day(until)), _) => start.wall_clock().date() <= *until,
                    (Some(until), _) => start.wall_clock() <= until.wall_clock(),
                }
            })
        })
    }

    /// Which of this master's occurrences `time` means, however it is spelled.
    fn slot(&self, time: &Time, clock: &Clock) -> Slot {
        match (&self.start, time) {
            (Time::Day(_), _) | (_, Time::Day(_)) => Slot::Day(time.wall_clock().date()),
            (Time::At(_, zone), Time::At(time, Zone::Floating)) => {
                Slot::At(zone.instant(*time, clock))
            }
            _ => Slot::At(time.instant(clock)),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Slot {
    Day(Date),
    At(Timestamp),
}

impl Length {
    pub fn duration(self) -> SignedDuration {
        SignedDuration::from_secs(self.days * 86_400 + self.seconds)
    }
}

impl<'a> Instance<'a> {
    fn new(entry: &'a Entry, start: Time, length: Length, clock: &Clock) -> Self {
        let begins = start.instant(clock);
        let last_day = match length.days {
            0 => begins,
            days => {
                let later =
                    start.wall_clock().saturating_add(SignedDuration::from_hours(24 * days));
                start.with_wall_clock(later).instant(clock)
            }
        };
        let ends =
            last_day.checked_add(SignedDuration::from_secs(length.seconds)).unwrap_or(last_day);
        Self { entry, start, span: begins..ends }
    }
}
