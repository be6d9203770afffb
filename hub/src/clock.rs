use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use crate::Dated;

/// The present moment and the owner's time zone.
#[derive(Clone, Debug)]
pub struct Clock {
    pub now: Timestamp,
    pub zone: TimeZone,
}

impl Clock {
    pub fn today(&self) -> Date {
        self.local(self.now).date()
    }

    pub fn local(&self, instant: Timestamp) -> DateTime {
        self.zone.to_datetime(instant)
    }

    /// The instant of a wall-clock time, clamped to the instants that exist.
    pub fn instant(&self, time: DateTime) -> Timestamp {
        let edge = if time.year() < 0 { Timestamp::MIN } else { Timestamp::MAX };
        self.zone.to_timestamp(time).unwrap_or(edge)
    }

    pub fn start_of(&self, day: Date) -> Timestamp {
        self.instant(day.into())
    }

    pub fn dated(&self, instant: Timestamp) -> Dated {
        Dated { instant, offset: self.zone.to_offset(instant) }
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
