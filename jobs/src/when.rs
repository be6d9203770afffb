//! When a job is due: a pure function of its schedule, its last run and the clock.

use std::str::FromStr;

use hub::Clock;
use jiff::civil::Time;
use jiff::{SignedDuration, Span, Timestamp};

const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const SPELLINGS: &str =
    "write it like \"every 10m\", \"07:30\", \"mon,thu 18:00\" or \"30 7 * * 1-5\"";

#[derive(Clone, Debug)]
pub enum When {
    Off,
    Every(SignedDuration),
    /// At each time on the wall clock that one of these has.
    At(Vec<cron::Schedule>),
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let words: Vec<&str> =
            lower.split_whitespace().filter(|word| !["every", "at", "on"].contains(word)).collect();
        let when = match words[..] {
            _ if text.len() > 200 => None,
            ["off"] => Some(Self::Off),
            ["@hourly" | "hourly" | "hour"] => crontab(["0", "*", "*", "*", "*"]),
            ["@daily" | "@midnight" | "daily" | "day"] => crontab(["0", "0", "*", "*", "*"]),
            ["@weekly" | "weekly"] => crontab(["0", "0", "*", "*", "0"]),
            ["@monthly" | "monthly"] => crontab(["0", "0", "1", "*", "*"]),
            [minute, hour, day, month, weekday] => crontab([minute, hour, day, month, weekday]),
            [ref days @ .., time] if time.contains(':') => time_of_day(&days.join(","), time),
            _ => interval(&words.join(" ")),
        };
        let never = |when: &Self| {
            !matches!(when, Self::Off)
                && when
                    .after(
                        Timestamp::UNIX_EPOCH,
                        &Clock::new(Timestamp::UNIX_EPOCH, jiff::tz::TimeZone::UTC),
                    )
                    .is_none()
        };
        match when {
            Some(when) if never(&when) => Err(format!("{text:?} never comes")),
            when => when.ok_or_else(|| format!("{text:?} is no schedule; {SPELLINGS}")),
        }
    }
}

fn interval(text: &str) -> Option<When> {
    let length = text.parse::<Span>().ok()?.to_duration(jiff::civil::date(2001, 1, 1)).ok()?;
    (1..=366 * 86_400).contains(&length.as_secs()).then_some(When::Every(length))
}

fn time_of_day(days: &str, time: &str) -> Option<When> {
    let time: Time = format!("{time:0>5}").parse().ok()?;
    let days = days.split(',').filter(|day| !day.is_empty()).map(|day| match day {
        "daily" | "day" => "*",
        "weekday" | "weekdays" => "1-5",
        "weekend" | "weekends" => "0,6",
        range if range.contains('-') => range,
        name => name.get(..3).unwrap_or(name),
    });
    let days =
        Some(Vec::from_iter(days).join(",")).filter(|days| !days.is_empty()).unwrap_or("*".into());
    crontab([&time.minute().to_string(), &time.hour().to_string(), "*", "*", &days])
}

/// The library counts Sunday as 1, and wants both day fields to match where crontab wants either.
fn crontab([minute, hour, day, month, weekday]: [&str; 5]) -> Option<When> {
    let number = |name: &str| {
        name.parse()
            .ok()
            .filter(|number| *number <= 7)
            .or(WEEKDAYS.iter().position(|day| *day == name))
    };
    let mut names = Vec::new();
    for part in weekday.split(',') {
        let (range, step) = part.split_once('/').map_or(Some((part, 1)), |(range, step)| {
            Some((range, step.parse().ok().filter(|step| *step > 0)?))
        })?;
        let (first, last) =
            if range == "*" { ("0", "6") } else { range.split_once('-').unwrap_or((range, range)) };
        let (first, last): (usize, usize) = (number(first)?, number(last)?);
        names.extend(
            (first..=if last < first { last + 7 } else { last })
                .step_by(step)
                .map(|number| WEEKDAYS[number % 7]),
        );
    }
    let names = names.join(",");
    let days = if day.starts_with('*') || weekday.starts_with('*') {
        vec![(day, &*names)]
    } else {
        vec![(day, "*"), ("*", &*names)]
    };
    let schedule =
        |(day, weekday)| format!("0 {minute} {hour} {day} {month} {weekday}").parse().ok();
    days.into_iter().map(schedule).collect::<Option<_>>().map(When::At)
}

impl When {
    /// Its first time after `last`. A time that a clock change skips comes an hour later, and one that it repeats, once.
    pub fn after(&self, last: Timestamp, clock: &Clock) -> Option<Timestamp> {
        let schedules = match self {
            Self::Off => return None,
            Self::Every(length) => return last.checked_add(*length).ok(),
            Self::At(schedules) => schedules,
        };
        // The library walks the wall clock as if it were UTC, where nothing is skipped or repeated.
        let wall =
            clock.dated(last).wall_clock().checked_sub(SignedDuration::from_hours(2)).ok()?;
        let start = hub::calendar::to_chrono(wall)?;
        let resolve =
            |time| Some(clock.dated_wall_clock(hub::calendar::from_chrono(time)?).instant);
        // Around a clock change, the wall clock's order is not that of time.
        let first = |schedule: &cron::Schedule| {
            schedule.after(&start).filter_map(resolve).filter(|at| *at > last).take(3).min()
        };
        schedules.iter().filter_map(first).min()
    }

    /// However many times were slept through, it is due once. `known` is when the job was first seen.
    pub fn next(
        &self,
        last: Option<Timestamp>,
        known: Timestamp,
        clock: &Clock,
    ) -> Option<Timestamp> {
        match (self, last) {
            (Self::Every(_), None) => Some(known.min(clock.now)),
            // A run in the future means that the clock was wrong, and must not stop the job until then.
            (Self::Every(_), Some(last)) if last > clock.now => Some(clock.now),
            (_, Some(last)) if last.duration_since(clock.now).as_hours() >= 24 => Some(clock.now),
            _ => self.after(last.unwrap_or(known.min(clock.now)), clock),
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use proptest::prelude::*;

    use super::*;

    /// The runs of a daemon that looks at each of `ticks`.
    fn runs(
        when: &str,
        zone: &str,
        ticks: impl Iterator<Item = Timestamp>,
    ) -> Vec<jiff::civil::DateTime> {
        let (when, zone, mut ticks) =
            (when.parse::<When>().unwrap(), TimeZone::get(zone).unwrap(), ticks.peekable());
        let (known, mut runs) = (*ticks.peek().unwrap(), Vec::new());
        for now in ticks {
            let next = when.next(runs.last().copied(), known, &Clock::new(now, zone.clone()));
            runs.extend(next.is_some_and(|next| next <= now).then_some(now));
        }
        runs.into_iter().map(|run| zone.to_datetime(run)).collect()
    }

    fn ticks(start: &str, minutes: i64, count: i64) -> impl Iterator<Item = Timestamp> {
        let start: Timestamp = start.parse().unwrap();
        (0..count).map(move |tick| start + SignedDuration::from_mins(minutes * tick))
    }

    #[test]
    fn schedules_mean_what_they_do_in_a_crontab() {
        for (when, expected) in [
            ("0 9 * * 1-5", "3 4 5 6 7 10"),
            ("0 9 * * 0", "2 9"),
            ("0 9 * * 5-7", "1 2 7 8 9"),
            ("0 9 4 * sun", "2 4 9"),
            ("0 9 */3 * *", "1 4 7 10"),
            ("Weekends at 9:00", "1 2 8 9"),
            ("every Monday, thursday 09:00", "3 6 10"),
            ("every 4 days", "1 5 9"),
            ("off", ""),
        ] {
            let days = runs(when, "UTC", ticks("2025-03-01T00:00:00Z", 60, 240))
                .into_iter()
                .map(|run| run.day().to_string());
            assert_eq!(Vec::from_iter(days).join(" "), expected, "{when}");
        }
        assert!(
            [
                "0 0 30 2 *",
                "61 * * * *",
                "0 0 * * 8",
                "every 0m",
                "25:00",
                "soon",
                "",
                "* * * * * *"
            ]
            .iter()
            .all(|when| when.parse::<When>().is_err())
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_daily_job_runs_once_a_day_across_each_clock_change(hour in 0..4, half in 0..2, change in 0..6_usize) {
            let (zone, start) = [
                ("Europe/Berlin", "2025-03-28T11:00:00Z"), ("Europe/Berlin", "2025-10-24T11:00:00Z"),
                ("America/New_York", "2025-03-07T17:00:00Z"), ("America/New_York", "2025-10-31T17:00:00Z"),
                ("America/Santiago", "2025-09-05T16:00:00Z"), ("Australia/Lord_Howe", "2025-04-04T01:00:00Z"),
            ][change];
            let runs = runs(&format!("{hour}:{:02}", 30 * half), zone, ticks(start, 30, 4 * 48));
            prop_assert_eq!(runs.len(), 4);
            prop_assert!(runs.windows(2).all(|pair| pair[0].date() != pair[1].date()) && runs.iter().all(|run| (0..=1).contains(&(i32::from(run.hour()) - hour))));
        }

        #[test]
        fn sleep_is_caught_up_by_one_run(days in 8..400_i64, when in prop::sample::select(vec!["07:00", "every 1h", "0 */2 * * *", "mon 08:00"])) {
            let (start, woken) = (ticks("2025-01-01T00:10:00Z", 1, 1), ticks("2025-01-01T00:10:00Z", 1, 20).map(|tick| tick + SignedDuration::from_hours(24 * days)));
            prop_assert_eq!(runs(when, "Europe/Berlin", start.chain(woken)).iter().filter(|run| run.date() > jiff::civil::date(2025, 1, 1)).count(), 1);
        }

        #[test]
        fn no_text_makes_it_panic(text in "[-0-9*/,: a-z@é]{0,24}|([-0-9*/,]{1,4} ){5}") {
            prop_assert!(text.parse::<When>().map_or_else(|reason| reason.contains('"'), |_| !text.trim().is_empty()));
        }
    }
}
