//! Event series, and their occurrences in a span of time.

mod expand;
mod rule;
mod zone;

pub use expand::Instance;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
pub use rule::Rule;
pub use rule::{from_chrono, to_chrono};
use serde::{Deserialize, Serialize};
pub use zone::{Observance, Zone};

use crate::Clock;

/// A time as a calendar gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Time {
    /// A whole day, the same one in every zone.
    Day(Date),
    At(DateTime, Zone),
}

impl Time {
    pub fn wall_clock(&self) -> DateTime {
        match self {
            Self::Day(day) => (*day).into(),
            Self::At(time, _) => *time,
        }
    }

    /// The same kind of time, in the same zone, at another reading of the clock.
    pub fn with_wall_clock(&self, time: DateTime) -> Self {
        match self {
            Self::Day(_) => Self::Day(time.date()),
            Self::At(_, zone) => Self::At(time, zone.clone()),
        }
    }

    /// Days and floating times are read in the owner's zone.
    pub fn instant(&self, clock: &Clock) -> Timestamp {
        match self {
            Self::Day(day) => clock.start_of(*day),
            Self::At(time, zone) => zone.instant(*time, clock),
        }
    }

    /// The day on which this falls for the owner.
    pub fn day(&self, clock: &Clock) -> Date {
        match self {
            Self::Day(day) => *day,
            Self::At(..) => clock.local(self.instant(clock)).date(),
        }
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Day(day) => write!(out, "{day}"),
            Self::At(time, Zone::Floating) => write!(out, "{}", time.strftime("%Y-%m-%d %H:%M")),
            Self::At(time, Zone::Named(name) | Zone::Custom { name, .. }) => {
                write!(out, "{} {name}", time.strftime("%Y-%m-%d %H:%M"))
            }
        }
    }
}

/// Everything in a calendar that shares one UID.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub uid: String,
    /// SEQUENCE, then the time of the last change: the larger is the newer copy.
    pub revision: (i64, i64),
    pub entries: Vec<Entry>,
}

/// One VEVENT: the series itself, or a change to one of its occurrences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub title: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub location: String,
    pub start: Time,
    pub length: Length,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
    /// Shown as free: it clashes with nothing and takes no time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub transparent: bool,
    /// The addresses of those who said no.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declined_by: Vec<String>,
    /// The addresses of those who were invited and have not answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered_by: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// RDATEs, some with a length of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra: Vec<(Time, Option<Length>)>,
    /// EXDATEs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Time>,
    /// RECURRENCE-ID: the occurrence that this entry replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Time>,
    /// RANGE=THISANDFUTURE: later occurrences change in the same way.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub and_later: bool,
}

impl Entry {
    pub fn once(title: String, start: Time, length: Length) -> Self {
        Self {
            title,
            location: String::new(),
            start,
            length,
            cancelled: false,
            transparent: false,
            declined_by: Vec::new(),
            unanswered_by: Vec::new(),
            rules: Vec::new(),
            extra: Vec::new(),
            skipped: Vec::new(),
            replaces: None,
            and_later: false,
        }
    }
}

/// Days follow the wall clock and seconds are exact, as in RFC 5545 section 3.3.6.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Length {
    pub days: i64,
    pub seconds: i64,
}
