use anyhow::Result;
use hub::workouts::{self, Exercises};
use serde::Serialize;

use crate::Context;
use crate::config::{self, Config};
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;

/// Count one exercise as another, in every workout
///
/// It is a line under [exercises.merged] in config.toml. No workout is changed.
#[derive(clap::Args)]
pub struct ExerciseMerge {
    /// An exercise, as `hub workouts --all` lists it
    name: String,
    /// The exercise that it counts as, or a new name for it
    into: String,
}
register!(ExerciseMerge);

#[derive(Serialize)]
pub struct Merged {
    name: String,
    into: String,
}

impl Verb for ExerciseMerge {
    const NAME: &'static str = "exercise merge";
    const CLASS: Class = Class::Decide;
    type Output = Merged;

    fn run(self, context: &Context) -> Result<Merged> {
        let exercises = &context.config()?.exercises;
        let history = workouts::history(context.store()?, exercises)?;
        let known = |name: &str| {
            let key = Exercises::key(name);
            history
                .iter()
                .flat_map(|session| &session.workout.sets)
                .map(|set| &set.exercise)
                .find(|own| Exercises::key(own) == key)
                .cloned()
        };
        let name = known(&self.name).ok_or_else(|| {
            anyhow::anyhow!(
                "there is no exercise called {:?}; `hub workouts --all` lists them",
                self.name
            )
        })?;
        let into = hub::text::one_line(exercises.resolve(&self.into));
        if [String::new(), Exercises::key(&name)].contains(&Exercises::key(&into)) {
            return Err(Usage(format!("give another exercise for {name} to count as")).into());
        }
        let into = known(&into).unwrap_or(into);
        Config::edit(&context.home, |document| {
            config::table(document, &["exercises", "merged"])[&name] = toml_edit::value(&into);
            Ok(())
        })?;
        Ok(Merged { name, into })
    }
}

impl Outcome for Merged {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("{} now counts as {}.", self.name, self.into));
        screen.hint(&format!("`hub exercise split {:?}` undoes that.", self.name));
    }
}
