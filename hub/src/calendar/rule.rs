//! Recurrence rules. `rrule` expands wall-clock times as if they were UTC, and zones are
//! applied afterwards, because it loses occurrences where clocks change at midnight.

use chrono::{Datelike, TimeZone, Timelike};
use jiff::civil::DateTime;
use jiff::{SignedDuration, Span};
use rrule::{Frequency, RRule, RRuleSet, Tz, Unvalidated};
use serde::{Deserialize, Serialize};

use super::Time;

/// The most occurrences that a rule may give on one day: one every five minutes.
const MOST_PER_DAY: usize = 288;
/// The largest COUNT.
const MOST_COUNTED: usize = 100_000;
/// So far past what an agenda takes that it refuses, before memory runs out.
const MOST_EXPANDED: usize = crate::agenda::MOST_OCCURRENCES + 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// The RRULE without UNTIL and COUNT.
    pub pattern: String,
    /// The last time at which an occurrence may start.
    pub until: Option<Time>,
}

impl Rule {
    /// Checks a rule, and turns its COUNT into an end so that expanding can begin anywhere.
    pub fn new(
        pattern: String,
        start: &Time,
        until: Option<Time>,
        count: Option<usize>,
    ) -> Result<Self, String> {
        let mut rule = Self { pattern, until };
        let first = start.wall_clock();
        let parsed = rule.parse(first)?;
        if count.is_some_and(|count| count > MOST_COUNTED) {
            return Err(format!("it repeats more than {MOST_COUNTED} times"));
        }
        if count.is_none_or(|count| count > MOST_PER_DAY) && most_per_day(&parsed) > MOST_PER_DAY {
            return Err(format!("it repeats more than {MOST_PER_DAY} times a day"));
        }
        if let Some(count) = count.filter(|&count| count > 0) {
            // The start always counts as the first occurrence (RFC 5545 section 3.3.10).
            let last = times(parsed, first)
                .filter(|time| *time != first)
                .take(count - 1)
                .last()
                .unwrap_or(first);
            if rule.until.as_ref().is_none_or(|until| last < until.wall_clock()) {
                rule.until = Some(start.with_wall_clock(last));
            }
        }
        Ok(rule)
    }

    /// The pattern's times from `first` to `last`, both included. The caller applies `until`.
    pub(super) fn wall_clock_times(
        &self,
        start: DateTime,
        first: DateTime,
        last: DateTime,
    ) -> Vec<DateTime> {
        let Ok(rule) = self.parse(start) else { return Vec::new() };
        let begin = skip_periods(&rule, start, first).unwrap_or(start);
        times(rule, begin)
            .skip_while(|time| *time < first)
            .take_while(|time| *time <= last)
            .take(MOST_EXPANDED)
            .collect()
    }

    fn parse(&self, start: DateTime) -> Result<RRule, String> {
        let rule: RRule<Unvalidated> = self.pattern.parse().map_err(|error| format!("{error}"))?;
        rule.validate(in_rule(start).ok_or("its start is out of range")?)
            .map_err(|error| error.to_string())
    }
}

fn most_per_day(rule: &RRule) -> usize {
    let choices = |values: &[u8], all: usize| if values.is_empty() { all } else { values.len() };
    let slots = choices(rule.get_by_hour(), 24)
        * choices(rule.get_by_minute(), 60)
        * choices(rule.get_by_second(), 60);
    match rule.get_freq() {
        Frequency::Secondly | Frequency::Minutely => {
            slots / usize::from(rule.get_interval().max(1))
        }
        _ => slots,
    }
}

fn times(rule: RRule, begin: DateTime) -> impl Iterator<Item = DateTime> {
    let set = in_rule(begin).map(|begin| RRuleSet::new(begin).rrule(rule).limit().into_iter());
    set.into_iter().flatten().map_while(from_chrono)
}

/// A later start with the same occurrences from `first` on, so that ten years of history cost
/// nothing. Validation has already copied the original start's day and time into the rule.
fn skip_periods(rule: &RRule, start: DateTime, first: DateTime) -> Option<DateTime> {
    let whole = |elapsed: i64, unit: i64| {
        let period = unit * i64::from(rule.get_interval());
        Some((elapsed.checked_div(period)? - 1) * period).filter(|&skipped| skipped > 0)
    };
    let months =
        i64::from(first.year() - start.year()) * 12 + i64::from(first.month() - start.month());
    let by_months = |base: DateTime, unit: i64| {
        base.start_of_day().checked_add(Span::new().try_months(whole(months, unit)?).ok()?).ok()
    };
    let seconds = match rule.get_freq() {
        Frequency::Yearly => return by_months(start.first_of_year(), 12),
        Frequency::Monthly => return by_months(start.first_of_month(), 1),
        Frequency::Weekly => 7 * 86_400,
        Frequency::Daily => 86_400,
        Frequency::Hourly => 3_600,
        Frequency::Minutely => 60,
        Frequency::Secondly => 1,
    };
    let skipped = whole(start.duration_until(first).as_secs(), seconds)?;
    start.checked_add(SignedDuration::from_secs(skipped)).ok()
}

fn in_rule(time: DateTime) -> Option<chrono::DateTime<Tz>> {
    to_chrono(time).map(|time| time.with_timezone(&Tz::UTC))
}

/// For the libraries that count in chrono's types, with UTC standing for the wall clock.
pub fn to_chrono(time: DateTime) -> Option<chrono::DateTime<chrono::Utc>> {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()]
            .map(|part| part as u32);
    chrono::Utc.with_ymd_and_hms(time.year().into(), month, day, hour, minute, second).single()
}

pub fn from_chrono(time: chrono::DateTime<impl chrono::TimeZone>) -> Option<DateTime> {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()]
            .map(|part| part as i8);
    DateTime::new(time.year().try_into().ok()?, month, day, hour, minute, second, 0).ok()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::Zone;
    use super::*;

    const PATTERNS: [&str; 11] = [
        "FREQ=HOURLY;BYDAY=MO",
        "FREQ=DAILY",
        "FREQ=WEEKLY",
        "FREQ=WEEKLY;BYDAY=SU,TU;WKST=SU",
        "FREQ=WEEKLY;BYDAY=MO,FR;BYSETPOS=1",
        "FREQ=MONTHLY",
        "FREQ=MONTHLY;BYDAY=-1FR",
        "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-2",
        "FREQ=YEARLY",
        "FREQ=YEARLY;BYWEEKNO=1;BYDAY=MO",
        "FREQ=YEARLY;BYMONTH=3;BYDAY=2SU",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn skipping_ahead_changes_no_occurrence(
            pattern in 0..PATTERNS.len(), interval in 1..5, start in 0..1500i64, wait in 0..2500i64,
        ) {
            let days = |count: i64| SignedDuration::from_hours(24 * count);
            let start = date(2016, 1, 31).at(9, 30, 0, 0) + days(start);
            let (first, last) = (start + days(wait), start + days(wait + 400));
            let rule = Rule { pattern: format!("{};INTERVAL={interval}", PATTERNS[pattern]), until: None };
            let slow: Vec<_> = times(rule.parse(start).unwrap(), start)
                .skip_while(|time| *time < first).take_while(|time| *time <= last).collect();
            prop_assert_eq!(rule.wall_clock_times(start, first, last), slow);
        }
    }

    #[test]
    fn a_count_becomes_an_end_and_floods_are_refused() {
        let start = Time::At(date(2025, 3, 3).at(9, 0, 0, 0), Zone::utc());
        let rule = Rule::new("FREQ=WEEKLY".into(), &start, None, Some(3)).unwrap();
        assert_eq!(rule.until.unwrap().wall_clock(), date(2025, 3, 17).at(9, 0, 0, 0));
        assert!(
            Rule::new("FREQ=SECONDLY".into(), &start, None, None)
                .unwrap_err()
                .contains("times a day")
        );
        assert!(Rule::new("FREQ=MINUTELY;INTERVAL=15".into(), &start, None, None).is_ok());
    }
}
