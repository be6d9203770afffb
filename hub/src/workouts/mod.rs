//! Workouts: each one once, however many apps recorded it.

mod exercises;
mod progress;

pub use exercises::Exercises;
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
pub use progress::{Best, Next, Record, Week, bests, next, records, weeks};
use serde::{Deserialize, Serialize};

use crate::metric::{self, Unit, Units};
use crate::store::Store;
use crate::{Body, Content, Details, Id, Kind, Result, text};

/// The activity of a workout that is logged set by set.
pub const STRENGTH: &str = "strength training";
/// The activity of a workout that names none.
pub const UNNAMED: &str = "workout";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Workout {
    /// In lower case: "running".
    pub activity: String,
    pub minutes: Option<f64>,
    pub km: Option<f64>,
    pub kcal: Option<f64>,
    /// The mean, in beats a minute.
    pub heart_rate: Option<f64>,
    pub ascent_meters: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sets: Vec<Set>,
}

/// How much a recorded route holds. The points themselves are in the original.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub tracks: usize,
    pub track_points: usize,
    pub waypoints: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Set {
    pub exercise: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub warm_up: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kg: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reps: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub km: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
}

impl Set {
    /// Weight times repetitions, in kg. A warm-up has none.
    pub fn volume(&self) -> f64 {
        if self.warm_up { 0.0 } else { self.kg.unwrap_or(0.0).max(0.0) * self.reps.unwrap_or(0.0) }
    }

    /// "82.5 kg × 5", "12 reps", "45 s".
    pub fn describe(&self, units: &Units) -> String {
        let weight = self.kg.map(|kg| {
            let unit = units.weight.unwrap_or(Unit::Kg);
            metric::display(unit.of(kg), Some(unit.name()))
        });
        let lift = match (weight, self.reps.map(text::number)) {
            (Some(weight), Some(reps)) => Some(format!("{weight} × {reps}")),
            (weight, reps) => weight.or(reps.map(|reps| format!("{reps} reps"))),
        };
        let distance = self.km.map(|km| units.display(km, Some("km"), None));
        let time = self.seconds.map(|seconds| match seconds {
            120.0.. => metric::display((seconds / 60.0).round(), Some("min")),
            _ => metric::display(seconds, Some("s")),
        });
        text::listed(
            [lift, distance, time, self.warm_up.then(|| "(warm-up)".into())].into_iter().flatten(),
            " ",
        )
    }
}

/// One name for an activity that apps name differently.
pub fn activity(name: &str) -> String {
    const NAMES: [(&str, &str); 7] = [
        ("running", "run|treadmill|treadmill run|treadmill running"),
        ("cycling", "ride|cycle|bike|biking|racebike|touring bicycle"),
        ("walking", "walk"),
        ("hiking", "hike"),
        ("swimming", "swim"),
        (
            STRENGTH,
            "traditional strength training|functional strength training|weights|weight training",
        ),
        (UNNAMED, "|generic|other|sport|training|fitness equipment"),
    ];
    let place = ["indoor", "outdoor", "pool", "open", "water", "lap", "street", "trail", "road"];
    let words = text::slug(name, 60);
    let name = text::listed(
        words.split('-').filter(|word| !place.contains(word) || words.starts_with("water")),
        " ",
    );
    let name = if name.contains(char::is_alphabetic) { name } else { String::new() };
    NAMES
        .iter()
        .find(|(_, others)| others.split('|').any(|other| other == name))
        .map_or(name, |(own, _)| (*own).into())
}

impl Workout {
    pub fn volume(&self) -> Option<f64> {
        Some(self.sets.iter().map(Set::volume).sum()).filter(|volume| *volume > 0.0)
    }

    /// Its time, distance, volume and heart rate, each empty if it has none.
    pub fn facts(&self, units: &Units) -> [String; 4] {
        [
            self.minutes.map(|minutes| metric::display(minutes.round(), Some("min"))),
            self.km.map(|km| units.display(km, Some("km"), None)),
            self.volume().map(|kg| units.display(kg, Some("kg"), None) + " lifted"),
            self.heart_rate.map(|rate| format!("{rate:.0} bpm")),
        ]
        .map(Option::unwrap_or_default)
    }

    /// As a signal. Without a `title` it is called after its activity. It is dated when it is stored.
    pub fn content(mut self, title: &str, notes: &str) -> Content {
        for amount in [
            &mut self.minutes,
            &mut self.km,
            &mut self.kcal,
            &mut self.heart_rate,
            &mut self.ascent_meters,
        ] {
            *amount = amount
                .filter(|amount| amount.is_finite())
                .map(|amount| (amount * 1000.0).round() / 1000.0)
                .filter(|amount| *amount > 0.0);
        }
        let (units, name) = (Units::default(), text::capitalize(&self.activity));
        let more = [
            self.kcal.map(|kcal| format!("{kcal:.0} kcal")),
            self.ascent_meters.map(|meters| format!("{meters:.0} m up")),
        ];
        let facts =
            [name.clone()].into_iter().chain(self.facts(&units)).chain(more.into_iter().flatten());
        let exercise = |sets: &[Set]| {
            format!(
                "- {}: {}",
                sets[0].exercise,
                text::listed(sets.iter().map(|set| set.describe(&units)), ", ")
            )
        };
        let exercises = self.sets.chunk_by(|a, b| a.exercise == b.exercise).map(exercise);
        let text = text::listed(
            [text::listed(facts, ", "), text::listed(exercises, "\n"), text::clean(notes.trim())],
            "\n\n",
        );
        let title =
            Some(text::shorten(&text::one_line(title), 200)).filter(|title| !title.is_empty());
        Content {
            title: title.unwrap_or(name),
            date: None,
            details: Details::Workout(self),
            body: Body::from(text),
        }
    }
}

/// A workout in the owner's history.
#[derive(Clone, Debug, Serialize)]
pub struct Session {
    pub id: Id,
    pub title: String,
    /// The owner's day, fixed when it was stored.
    pub date: Date,
    pub start: Timestamp,
    pub volume: Option<f64>,
    #[serde(flatten)]
    pub workout: Workout,
}

impl Session {
    fn end(&self) -> Timestamp {
        let minutes = self.workout.minutes.unwrap_or(0.0).clamp(1.0, 24.0 * 60.0);
        self.start
            .saturating_add(SignedDuration::from_secs((minutes * 60.0) as i64))
            .unwrap_or(self.start)
    }

    /// Whether the two cover mostly the same time. Two logs of sets never are, nor a log and a run.
    fn is_same_as(&self, later: &Self) -> bool {
        let length = |session: &Self| session.start.duration_until(session.end());
        let shared = later.start.duration_until(self.end().min(later.end()));
        let (one, other) = (&self.workout, &later.workout);
        let may_agree = one.activity == other.activity
            || [one, other].iter().any(|workout| workout.activity == UNNAMED);
        2 * shared > length(self).min(length(later))
            && may_agree
            && (one.sets.is_empty() || other.sets.is_empty() || one.sets == other.sets)
    }

    /// The fuller record stands, and takes from the other what it lacks.
    fn absorb(&mut self, mut other: Self) {
        let fullness = |Self { workout, .. }: &Self| {
            (!workout.sets.is_empty(), workout.activity != UNNAMED, workout.kcal.is_some())
        };
        if fullness(&other) > fullness(self) {
            std::mem::swap(self, &mut other);
        }
        let (own, other) = (&mut self.workout, other.workout);
        own.minutes = own.minutes.or(other.minutes);
        own.km = own.km.or(other.km);
        own.kcal = own.kcal.or(other.kcal);
        own.heart_rate = own.heart_rate.or(other.heart_rate);
        own.ascent_meters = own.ascent_meters.or(other.ascent_meters);
        own.route = own.route.or(other.route);
    }
}

/// Every workout, oldest first, with its exercises under their merged names.
pub fn history(store: &Store, exercises: &Exercises) -> Result<Vec<Session>> {
    between(store, exercises, Timestamp::MIN, Timestamp::MAX)
}

pub fn between(
    store: &Store,
    exercises: &Exercises,
    from: Timestamp,
    to: Timestamp,
) -> Result<Vec<Session>> {
    let (mut sessions, mut namer) = (Vec::<Session>::new(), exercises.namer());
    for signal in
        store.dated_between(Kind::Workout, from, to)?.into_iter().filter(|signal| !signal.removed)
    {
        let (Details::Workout(mut workout), Some(date)) = (signal.details, signal.date) else {
            continue;
        };
        workout.sets.iter_mut().for_each(|set| namer(&mut set.exercise));
        let session = Session {
            id: signal.id,
            title: signal.title,
            date: date.wall_clock().date(),
            start: date.instant,
            volume: workout.volume(),
            workout,
        };
        match sessions.iter_mut().rev().take(4).find(|earlier| earlier.is_same_as(&session)) {
            Some(earlier) => earlier.absorb(session),
            None => sessions.push(session),
        }
    }
    Ok(sessions)
}

/// Keeps the workouts and sets that `words` name. An exercise's whole name means that one alone.
pub fn narrow(sessions: &mut Vec<Session>, words: &str) {
    let wanted = Exercises::key(words);
    let names: std::collections::BTreeSet<&String> = sessions
        .iter()
        .flat_map(|session| &session.workout.sets)
        .map(|set| &set.exercise)
        .collect();
    let has_words = |name: &str| wanted.split('-').all(|word| Exercises::key(name).contains(word));
    let is_exact = names.iter().any(|name| Exercises::key(name) == wanted);
    let matching: Vec<String> = names
        .into_iter()
        .filter(|name| if is_exact { Exercises::key(name) == wanted } else { has_words(name) })
        .cloned()
        .collect();
    sessions.retain_mut(|session| {
        let is_wanted = |set: &Set| matching.contains(&set.exercise);
        if !session.workout.sets.iter().any(is_wanted) {
            return has_words(&session.workout.activity)
                || (matching.is_empty() && has_words(&session.title));
        }
        session.workout.sets.retain(is_wanted);
        session.volume = session.workout.volume();
        true
    });
}
