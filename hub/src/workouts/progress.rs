//! What a history of workouts comes to: weeks, records, and what has rested longest.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use super::{Exercises, Session, Set};
use crate::week_of;

/// What was not trained in this many days before the latest log has been given up.
const HABIT_DAYS: i64 = 60;

#[derive(Clone, Debug, Serialize)]
pub struct Week {
    /// Its Monday.
    pub start: Date,
    pub workouts: usize,
    pub minutes: f64,
    pub km: f64,
    pub volume: f64,
}

pub fn weeks(sessions: &[Session]) -> Vec<Week> {
    let mut weeks: BTreeMap<Date, Week> = BTreeMap::new();
    for session in sessions {
        let start = week_of(session.date);
        let week = weeks.entry(start).or_insert(Week {
            start,
            workouts: 0,
            minutes: 0.0,
            km: 0.0,
            volume: 0.0,
        });
        week.workouts += 1;
        week.minutes += session.workout.minutes.unwrap_or(0.0);
        week.km += session.workout.km.unwrap_or(0.0);
        week.volume += session.volume.unwrap_or(0.0);
    }
    weeks.into_values().collect()
}

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub exercise: String,
    pub group: Option<String>,
    pub workouts: usize,
    pub last: Date,
    pub volume: f64,
    /// The heaviest set, or else the one with the most repetitions, distance or time.
    pub best: Set,
    /// When it was first reached.
    pub date: Date,
    /// The best estimate by Epley's formula, in kg, from sets of up to twelve.
    pub one_rep_max: Option<f64>,
}

fn working_sets(session: &Session) -> impl Iterator<Item = &Set> {
    // A weight with no repetition is a lift that was missed.
    let was_done = |set: &&Set| set.reps.or(set.km).or(set.seconds).is_some();
    session.workout.sets.iter().filter(|set| !set.warm_up).filter(was_done)
}

/// Its weight is the machine's help, of which less is better.
fn is_assisted(set: &Set) -> bool {
    set.exercise.contains("ssist") && set.kg.is_some_and(|kg| kg > 0.0)
}

fn beats(set: &Set, best: &Set) -> bool {
    // To the gram, so that pounds from two apps tie.
    let rank = |set: &Set| {
        [set.kg.map(|kg| if is_assisted(set) { -kg } else { kg }), set.reps, set.km, set.seconds]
            .map(|amount| (amount.unwrap_or(0.0) * 1000.0).round())
    };
    rank(set) > rank(best)
}

/// One for each exercise, the most often trained first.
pub fn records(sessions: &[Session], exercises: &Exercises) -> Vec<Record> {
    let mut records: BTreeMap<&str, (Record, Option<crate::Id>)> = BTreeMap::new();
    for session in sessions {
        for set in working_sets(session) {
            let first = || Record {
                exercise: set.exercise.clone(),
                group: exercises.group(&set.exercise).map(str::to_owned),
                workouts: 0,
                last: session.date,
                volume: 0.0,
                best: set.clone(),
                date: session.date,
                one_rep_max: None,
            };
            let (record, counted) = records.entry(&set.exercise).or_insert_with(|| (first(), None));
            record.workouts += usize::from(counted.replace(session.id) != Some(session.id));
            record.last = session.date;
            record.volume += set.volume();
            if beats(set, &record.best) {
                (record.best, record.date) = (set.clone(), session.date);
            }
            if let (Some(kg), Some(reps @ ..=12.0)) =
                (set.kg.filter(|_| !is_assisted(set)), set.reps)
            {
                let estimate = if reps > 1.0 { kg * (1.0 + reps / 30.0) } else { kg };
                record.one_rep_max = Some(record.one_rep_max.unwrap_or(0.0).max(estimate));
            }
        }
    }
    let mut records: Vec<Record> = records.into_values().map(|(record, _)| record).collect();
    records.sort_by_key(|record| std::cmp::Reverse((record.workouts, record.last)));
    records
}

/// The longest workout of an activity that covers distance.
#[derive(Clone, Debug, Serialize)]
pub struct Best {
    pub activity: String,
    pub km: f64,
    pub date: Date,
}

pub fn bests(sessions: &[Session]) -> Vec<Best> {
    let mut bests: BTreeMap<&str, Best> = BTreeMap::new();
    for Session { workout, date, .. } in sessions {
        let held = bests.get(workout.activity.as_str()).map_or(0.0, |best| best.km);
        if let Some(km) = workout.km.filter(|km| *km > held) {
            bests.insert(
                &workout.activity,
                Best { activity: workout.activity.clone(), km, date: *date },
            );
        }
    }
    bests.into_values().collect()
}

/// A muscle group, when it was last trained, and the best set of each exercise then.
#[derive(Clone, Debug, Serialize)]
pub struct Next {
    pub group: String,
    pub last: Date,
    pub sets: Vec<Set>,
}

/// The groups that the owner trains, the longest rested first. An exercise in none is its own.
pub fn next(sessions: &[Session], exercises: &Exercises) -> Vec<Next> {
    let mut logged =
        sessions.iter().rev().filter(|session| !session.workout.sets.is_empty()).peekable();
    let since =
        logged.peek().map_or(Date::MIN, |latest| latest.date.saturating_sub(HABIT_DAYS.days()));
    let mut groups: BTreeMap<&str, Next> = BTreeMap::new();
    for session in logged.take_while(|session| session.date >= since) {
        for set in working_sets(session) {
            let group = exercises.group(&set.exercise).unwrap_or(&set.exercise);
            let next = groups.entry(group).or_insert_with(|| Next {
                group: group.into(),
                last: session.date,
                sets: Vec::new(),
            });
            match next.sets.iter_mut().find(|best| best.exercise == set.exercise) {
                _ if next.last != session.date => {}
                Some(best) if beats(set, best) => *best = set.clone(),
                Some(_) => {}
                None => next.sets.push(set.clone()),
            }
        }
    }
    let mut groups: Vec<Next> = groups.into_values().collect();
    groups.sort_by_key(|next| (next.last, std::cmp::Reverse(next.sets.len())));
    groups
}
