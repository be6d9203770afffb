//! What the owner means to do regularly or by a day, and how that stands.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use jiff::{Span, ToSpan};
use serde::{Deserialize, Serialize};

use crate::store::Store;
use crate::{Clock, Result, label, notebook, text, week_of, workouts};

/// How many periods a routine's history shows.
const SHOWN: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    Day,
    #[default]
    Week,
    Month,
}

/// `[routines.NAME]`. With `by`, it is a milestone, which is reached once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Routine {
    /// On how many days of each period.
    pub times: Option<u8>,
    pub per: Option<Per>,
    pub by: Option<Date>,
    /// Nothing before this day counts, or is held against the owner.
    pub since: Option<Date>,
    /// A day counts by itself if this metric has a value within the bounds.
    pub metric: Option<String>,
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
    /// A day counts by itself if it has a workout of this activity, or of `any`.
    pub workout: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It takes today, or a milestone is upon the owner.
    Red,
    AtRisk,
    /// This period can no longer be made, so nagging would not help.
    Missed,
    OnTrack,
    Done,
}

#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    pub name: String,
    pub goal: String,
    pub state: State,
    pub says: String,
    /// In this period.
    pub done: usize,
    /// Periods in a row.
    pub streak: usize,
    /// Whether each earlier period was met, oldest first.
    pub history: Vec<bool>,
}

impl Per {
    fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }

    fn around(self, day: Date) -> std::ops::Range<Date> {
        let (start, length): (Date, Span) = match self {
            Self::Day => (day, 1.day()),
            Self::Week => (week_of(day), 7.days()),
            Self::Month => (day.first_of_month(), 1.month()),
        };
        start..start.saturating_add(length)
    }
}

impl Routine {
    /// "three times a week", "3x/week", "daily", "twice a month".
    pub fn often(words: &str) -> Option<Self> {
        let (lower, counts) =
            (words.to_lowercase(), "- once|one twice|two three four five six seven eight nine ten");
        let words = Vec::from_iter(lower.split([' ', '/']));
        let starts = |stem: &str| words.iter().any(|word| word.starts_with(stem));
        let per = [("month", Per::Month), ("week", Per::Week), ("da", Per::Day)]
            .into_iter()
            .find(|(stem, _)| starts(stem))?
            .1;
        let spelt = |word: &str| {
            counts
                .split(' ')
                .position(|names| names.split('|').any(|name| name == word))
                .map(|count| count as u8)
        };
        let is_plain = |word: &&str| {
            ["", "a", "an", "per", "each", "every", "time", "times", "x"].contains(word)
                || ["da", "week", "month"].iter().any(|stem| word.starts_with(stem))
        };
        let times = match Vec::from_iter(words.iter().copied().filter(|word| !is_plain(word)))[..] {
            [] if !lower.contains("weekday") && !lower.contains("weekend") => 1,
            [count] if !lower.contains("every") => {
                spelt(count).or(count.trim_end_matches('x').parse().ok())?
            }
            _ => return None,
        };
        Some(Self { times: Some(times), per: Some(per), ..Self::default() })
    }

    pub fn mistake(&self) -> Option<&'static str> {
        let most = match self.per.unwrap_or_default() {
            Per::Day => 1,
            Per::Week => 7,
            Per::Month => 28,
        };
        let flaws = [
            (
                self.by.is_some() == (self.times.is_some() || self.per.is_some()),
                "give it either `times` and `per`, or `by`",
            ),
            (
                !(1..=most).contains(&self.times.unwrap_or(1)),
                "it counts days, so a period must have that many",
            ),
            (
                self.metric.is_none() && self.at_least.or(self.at_most).is_some(),
                "a bound needs a `metric`",
            ),
        ];
        flaws.into_iter().find_map(|(has, flaw)| has.then_some(flaw))
    }

    /// The days that count without a check-in.
    fn earned(
        &self,
        store: &Store,
        days: std::ops::Range<Date>,
        clock: &Clock,
    ) -> Result<Vec<Date>> {
        let mut earned = Vec::new();
        if let Some(metric) =
            self.metric.as_ref().map(|name| store.metric(name)).transpose()?.flatten()
        {
            let holds = |value: f64| {
                self.at_least.is_none_or(|least| value >= least)
                    && self.at_most.is_none_or(|most| value <= most)
            };
            // A sum that is still growing has not stayed under its bound yet.
            let is_settled = |day: Date| {
                self.at_most.is_none() || !metric.grows_all_day() || day < clock.today()
            };
            earned.extend(
                store
                    .metric_days(&metric, days.clone())?
                    .iter()
                    .filter(|day| holds(day.value) && is_settled(day.date))
                    .map(|day| day.date),
            );
        }
        if let Some(wanted) = self.workout.as_deref().map(workouts::activity) {
            let sessions = workouts::between(
                store,
                &workouts::Exercises::default(),
                clock.start_of(days.start),
                clock.start_of(days.end),
            )?;
            earned.extend(
                sessions
                    .iter()
                    .filter(|session| wanted == "any" || session.workout.activity.contains(&wanted))
                    .map(|session| session.date),
            );
        }
        Ok(earned)
    }

    fn standing(&self, name: &str, days: &BTreeSet<Date>, clock: &Clock) -> Standing {
        let (today, name) = (clock.today(), name.to_owned());
        if let Some(by) = self.by {
            let (state, says) = match (days.first(), clock.days_until(by)) {
                (Some(day), _) => (State::Done, format!("reached {}", clock.name_day(*day))),
                (_, ..-3) => (State::Missed, "its day is over".into()),
                (_, left @ -3..=3) => (
                    State::Red,
                    format!("{} {}", if left < 0 { "was due" } else { "due" }, clock.name_day(by)),
                ),
                (_, left) => (
                    if left <= 14 { State::AtRisk } else { State::OnTrack },
                    format!("{left} days to go"),
                ),
            };
            return Standing {
                name,
                goal: by.strftime("by %-d %b %Y").to_string(),
                state,
                says,
                done: days.len().min(1),
                streak: 0,
                history: Vec::new(),
            };
        }
        let (per, times) = (self.per.unwrap_or_default(), usize::from(self.times.unwrap_or(1)));
        let (period, since) =
            (per.around(today), self.since.or(days.first().copied()).unwrap_or(today));
        let (done, left) = (
            days.range(period.clone()).count(),
            clock.days_until(period.end) as usize - usize::from(days.contains(&today)),
        );
        let state = match times.saturating_sub(done) {
            0 => State::Done,
            // A period that was half over at the start is a free one.
            _ if since > period.start => State::OnTrack,
            needed if needed > left => State::Missed,
            needed if needed == left && !days.contains(&today) => State::Red,
            needed if needed + 1 >= left => State::AtRisk,
            _ => State::OnTrack,
        };
        let earlier = std::iter::successors(Some(period), |later| {
            Some(per.around(later.start.yesterday().ok()?))
        })
        .skip(1);
        let earlier = earlier
            .take_while(|period| period.end > since)
            .map(|period| (period.start < since, days.range(period).count() >= times));
        let mut history = Vec::from_iter(
            earlier.filter(|&(is_part, is_met)| is_met || !is_part).map(|(_, is_met)| is_met),
        );
        let streak = history.iter().take_while(|is_met| **is_met).count()
            + usize::from(state == State::Done);
        history.truncate(SHOWN);
        history.reverse();
        let says = match (per, state) {
            (Per::Day, _) => (if done > 0 { "done today" } else { "not yet today" }).to_owned(),
            (_, State::Red) => format!("{done} of {times} this {}, and it takes today", per.name()),
            _ => format!("{done} of {times} this {}", per.name()),
        };
        let goal = if times == 1 {
            format!("every {}", per.name())
        } else {
            format!("{times} times a {}", per.name())
        };
        Standing {
            name,
            goal,
            state,
            says,
            done,
            streak: if state == State::Missed { 0 } else { streak },
            history,
        }
    }
}

/// The most pressing first.
pub fn standings(
    store: &Store,
    routines: &BTreeMap<String, Routine>,
    clock: &Clock,
) -> Result<Vec<Standing>> {
    let (tomorrow, mut standings) = (clock.today().saturating_add(1.day()), Vec::new());
    let check_ins = if routines.is_empty() {
        Vec::new()
    } else {
        notebook::entries(store, label::CHECK_IN, Date::MIN..tomorrow, clock)?
    };
    for (name, routine) in routines {
        let since = routine.since.unwrap_or(clock.today().saturating_sub(1.year()));
        let since = if routine.by.is_some() {
            since
        } else {
            routine.per.unwrap_or_default().around(since).start
        }
        .min(tomorrow);
        let own = check_ins.iter().filter(|(day, signal)| {
            *day >= since && text::slug(&signal.title, 60) == text::slug(name, 60)
        });
        let days = own
            .map(|(day, _)| *day)
            .chain(routine.earned(store, since..tomorrow, clock)?)
            .collect();
        standings.push(routine.standing(name, &days, clock));
    }
    standings.sort_by_key(|standing| standing.state);
    Ok(standings)
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn three_times_a_week_turns_red_only_when_it_takes_today() {
        let routine = Routine {
            since: Some(date(2025, 2, 26)),
            ..Routine::often("three times a week").unwrap()
        };
        let on = |today: i8, days: &[i8]| {
            let clock = Clock::new(
                format!("2025-03-{today}T12:00:00Z").parse().unwrap(),
                jiff::tz::TimeZone::UTC,
            );
            let standing = routine.standing(
                "run",
                &[3, 4, 5].iter().chain(days).map(|day| date(2025, 3, *day)).collect(),
                &clock,
            );
            (standing.state, standing.streak)
        };
        assert_eq!(
            [on(12, &[]), on(13, &[]), on(14, &[]), on(15, &[])],
            [(State::OnTrack, 1), (State::AtRisk, 1), (State::Red, 1), (State::Missed, 0)]
        );
        assert_eq!(
            [on(14, &[14]), on(16, &[10, 11, 16]), on(17, &[10])],
            [(State::AtRisk, 1), (State::Done, 2), (State::OnTrack, 0)]
        );
        let read = |words| {
            Routine::often(words).map(|routine| (routine.times.unwrap(), routine.per.unwrap()))
        };
        assert_eq!(
            ["3x/week", "Daily", "twice a month", "5 days a week"].map(read),
            [(3, Per::Week), (1, Per::Day), (2, Per::Month), (5, Per::Week)].map(Some)
        );
        assert_eq!(["every 2 weeks", "often", "weekdays"].map(read), [None; 3]);
    }
}
