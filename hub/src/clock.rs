use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use crate::Dated;

/// The present moment, and the time zones that the owner lives in.
#[derive(Clone, Debug)]
pub struct Clock {
    pub now: Timestamp,
    pub home: TimeZone,
    /// Oldest first. Where two overlap, the later one counts.
    pub trips: Arc<[Trip]>,
}

/// A stay in another zone than the home one.
#[derive(Clone, Debug)]
pub struct Trip {
    pub zone: TimeZone,
    pub from: Timestamp,
    pub until: Option<Timestamp>,
}

impl Clock {
    pub fn new(now: Timestamp, home: TimeZone) -> Self {
        Self { now, home, trips: Arc::default() }
    }

    pub fn trip_at(&self, instant: Timestamp) -> Option<&Trip> {
        self.trips
            .iter()
            .rfind(|trip| trip.from <= instant && trip.until.is_none_or(|until| instant < until))
    }

    pub fn zone_at(&self, instant: Timestamp) -> &TimeZone {
        self.trip_at(instant).map_or(&self.home, |trip| &trip.zone)
    }

    /// The zone that the owner is in now.
    pub fn zone(&self) -> &TimeZone {
        self.zone_at(self.now)
    }

    pub fn today(&self) -> Date {
        self.local(self.now).date()
    }

    /// An instant as it is shown: in the present zone or, after a trip's end, in the one after it.
    pub fn local(&self, instant: Timestamp) -> DateTime {
        self.zone_at(instant.max(self.now)).to_datetime(instant)
    }

    /// The reverse of [`Self::local`], clamped to the instants that exist.
    pub fn instant(&self, time: DateTime) -> Timestamp {
        let here = in_zone(self.zone(), time);
        match self.trip_at(self.now).and_then(|trip| trip.until) {
            Some(back) if here >= back => in_zone(self.zone_at(back), time).max(back),
            _ => here,
        }
    }

    pub fn start_of(&self, day: Date) -> Timestamp {
        self.instant(day.into())
    }

    /// An instant as it is stored: in the zone that the owner was in then, so that travel
    /// never shifts history.
    pub fn dated(&self, instant: Timestamp) -> Dated {
        Dated { instant, offset: self.zone_at(instant).to_offset(instant) }
    }

    /// A time that a device noted without its zone, where the owner was then.
    pub fn dated_wall_clock(&self, time: DateTime) -> Dated {
        let zone = self.zone_at(in_zone(&self.home, time));
        let instant = in_zone(zone, time);
        Dated { instant, offset: zone.to_offset(instant) }
    }

    /// Calendar days from today to `day`: negative in the past.
    pub fn days_until(&self, day: Date) -> i64 {
        self.today().duration_until(day).as_hours() / 24
    }

    /// `day` as people say it: "yesterday", "Friday", "3 Mar".
    pub fn name_day(&self, day: Date) -> String {
        match self.days_until(day) {
            0 => "today".into(),
            1 => "tomorrow".into(),
            -1 => "yesterday".into(),
            2..=6 => day.strftime("%A").to_string(),
            days @ -13..=-2 => format!("{} days ago", -days),
            _ if day.year() == self.today().year() => day.strftime("%-d %b").to_string(),
            _ => day.strftime("%-d %b %Y").to_string(),
        }
    }

    /// An instant as people say it: "06:50" today, "yesterday 18:05", otherwise its day.
    pub fn name_instant(&self, instant: Timestamp) -> String {
        let local = self.local(instant);
        match self.days_until(local.date()) {
            0 => local.strftime("%H:%M").to_string(),
            -1 => local.strftime("yesterday %H:%M").to_string(),
            _ => self.name_day(local.date()),
        }
    }
}

fn in_zone(zone: &TimeZone, time: DateTime) -> Timestamp {
    let edge = if time.year() < 0 { Timestamp::MIN } else { Timestamp::MAX };
    zone.to_timestamp(time).unwrap_or(edge)
}

/// The Monday of `day`'s week.
pub fn week_of(day: Date) -> Date {
    day.saturating_sub(jiff::Span::new().days(day.weekday().to_monday_zero_offset()))
}
