use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Rule;
use crate::Clock;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Zone {
    /// Wherever the owner is.
    Floating,
    /// An IANA name.
    Named(String),
    /// A VTIMEZONE whose name says nothing.
    Custom { name: String, observances: Vec<Observance> },
}

/// A STANDARD or DAYLIGHT block. Offsets are in seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observance {
    pub start: DateTime,
    pub offset_from: i32,
    pub offset_to: i32,
    pub rule: Option<Rule>,
    pub extra: Vec<DateTime>,
}

impl Zone {
    pub fn utc() -> Self {
        Self::Named("UTC".into())
    }

    /// A time that a clock change skips or repeats takes the offset before the change.
    pub fn instant(&self, time: DateTime, clock: &Clock) -> Timestamp {
        let known = match self {
            Self::Floating => None,
            Self::Named(name) => TimeZone::get(name).and_then(|zone| zone.to_timestamp(time)).ok(),
            Self::Custom { observances, .. } => {
                offset_at(observances, time).and_then(|offset| offset.to_timestamp(time).ok())
            }
        };
        known.unwrap_or_else(|| clock.instant(time))
    }
}

fn offset_at(observances: &[Observance], time: DateTime) -> Option<Offset> {
    let begun = observances.iter().filter_map(|o| Some((o.last_onset(time)?, o.offset_to))).max();
    let before_all = || observances.iter().min_by_key(|o| o.start).map(|o| o.offset_from);
    Offset::from_seconds(begun.map(|(_, offset)| offset).or_else(before_all)?).ok()
}

impl Observance {
    fn last_onset(&self, time: DateTime) -> Option<DateTime> {
        let gap = SignedDuration::from_secs((self.offset_to - self.offset_from).max(0).into());
        let time = time.saturating_sub(gap);
        let mut onsets = vec![self.start];
        onsets.extend(&self.extra);
        if let Some(rule) = &self.rule {
            // UNTIL is in UTC and onsets are not, so allow a day. Onsets are months apart.
            let ended = rule
                .until
                .as_ref()
                .map(|until| until.wall_clock().saturating_add(SignedDuration::from_hours(24)));
            let last = ended.map_or(time, |ended| ended.min(time));
            let first = last.saturating_sub(SignedDuration::from_hours(24 * 400));
            onsets.extend(rule.wall_clock_times(self.start, first, last));
        }
        onsets.into_iter().filter(|onset| *onset <= time).max()
    }
}
