use anyhow::Result;
use hub::metric::{Unit, Units};
use hub::workouts::{self, Best, Next, Record, Session, Week};
use hub::{Clock, text};
use serde::Serialize;

use crate::Context;
use crate::period::Between;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Show your workouts, weekly volume, personal records and what to train next
#[derive(clap::Args)]
pub struct Workouts {
    /// Part of an exercise's or activity's name, such as bench or running [default: all]
    words: Vec<String>,
    /// List every workout, week and exercise
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    between: Between,
}
register!(Workouts);

#[derive(Serialize)]
pub struct Training {
    /// Newest first.
    workouts: Vec<Session>,
    weeks: Vec<Week>,
    records: Vec<Record>,
    longest: Vec<Best>,
    next: Vec<Next>,
    #[serde(skip)]
    units: Units,
    #[serde(skip)]
    most_shown: usize,
    #[serde(skip)]
    shows_sets: bool,
}

impl Verb for Workouts {
    const NAME: &'static str = "workouts";
    const CLASS: Class = Class::Read;
    type Output = Training;

    fn run(self, context: &Context) -> Result<Training> {
        let (store, exercises, days) =
            (context.store()?, &context.config()?.exercises, self.between.range(context.clock()?)?);
        let mut sessions = workouts::history(store, exercises)?;
        sessions.retain(|session| days.contains(&session.date));
        let next =
            if self.words.is_empty() { workouts::next(&sessions, exercises) } else { Vec::new() };
        if !self.words.is_empty() {
            workouts::narrow(&mut sessions, exercises.resolve(&self.words.join(" ")));
        }
        // Without a choice, pounds and miles are for those whose apps write them.
        let given = |name: &str| {
            anyhow::Ok(store.metric(name)?.and_then(|metric| Unit::spelled(&metric.given_unit?)))
        };
        let chosen = context.units()?;
        // Nobody lifts in stones.
        let weight = chosen.weight.filter(|unit| *unit != Unit::St).or(given("lifted")?);
        Ok(Training {
            weeks: workouts::weeks(&sessions),
            records: workouts::records(&sessions, exercises),
            longest: workouts::bests(&sessions),
            next,
            workouts: sessions.into_iter().rev().collect(),
            units: Units { weight, distance: chosen.distance.or(given("distance")?), ..chosen },
            most_shown: if self.all { usize::MAX } else { 8 },
            shows_sets: !self.words.is_empty(),
        })
    }
}

impl Training {
    fn amount(&self, value: f64, unit: &str) -> String {
        if value > 0.0 {
            self.units.display(if unit == "min" { value.round() } else { value }, Some(unit), None)
        } else {
            String::new()
        }
    }

    fn session(&self, session: &Session) -> [String; 7] {
        let [time, distance, volume, pulse] = session.workout.facts(&self.units);
        let working = session.workout.sets.iter().filter(|set| self.shows_sets && !set.warm_up);
        let last = text::listed(
            [pulse, text::listed(working.map(|set| set.describe(&self.units)), ", ")],
            "  ",
        );
        [
            dim(session.id),
            session.date.strftime("%a %Y-%m-%d").to_string(),
            text::shorten(&session.title, 32),
            time,
            distance,
            volume,
            last,
        ]
    }

    fn next(&self, next: &Next, clock: &Clock) -> [String; 3] {
        let sets = next
            .sets
            .iter()
            .take(3)
            .map(|set| format!("{} {}", set.exercise, set.describe(&self.units)));
        [text::capitalize(&next.group), clock.name_day(next.last), dim(text::listed(sets, ", "))]
    }
}

impl Outcome for Training {
    fn show(&self, screen: &mut Screen<'_>) {
        let (clock, most) = (screen.clock, self.most_shown);
        if self.workouts.is_empty() {
            return screen.line(
                "No workout was found. `hub import` takes Apple Health, Fitbit, Strong, Hevy, GPX \
                 and FIT.",
            );
        }
        screen.heading(&text::count(self.workouts.len(), "workout"));
        screen.table(
            "  ",
            self.workouts.iter().take(most).map(|session| self.session(session)),
            &[3, 4, 5],
        );
        screen.heading("Weeks");
        let week = |week: &Week| {
            [
                week.start.to_string(),
                text::count(week.workouts, "workout"),
                self.amount(week.minutes, "min"),
                self.amount(week.km, "km"),
                self.amount(week.volume, "kg"),
            ]
        };
        screen.table("  ", self.weeks.iter().rev().take(most).map(week), &[2, 3, 4]);
        let lifts = self.records.iter().take(most).map(|record| {
            let estimate = record
                .one_rep_max
                .map(|kg| dim(format!("about {} for one", self.amount(kg, "kg"))));
            [
                record.exercise.clone(),
                record.best.describe(&self.units),
                record.date.to_string(),
                estimate.unwrap_or_default(),
            ]
        });
        let distances = self.longest.iter().map(|best| {
            [
                format!("Longest {}", best.activity),
                self.amount(best.km, "km"),
                best.date.to_string(),
                String::new(),
            ]
        });
        if !self.records.is_empty() || !self.longest.is_empty() {
            screen.heading("Personal records");
            screen.table("  ", lifts.chain(distances), &[1]);
        }
        if !self.next.is_empty() {
            screen.heading("Train next, longest rested first");
            screen.table("  ", self.next.iter().take(most).map(|next| self.next(next, clock)), &[]);
        }
        if self.workouts.len().max(self.records.len()) > most {
            screen.hint("`--all` lists the rest, and `hub workouts NAME` shows one exercise.");
        }
    }
}
