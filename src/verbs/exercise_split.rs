use anyhow::Result;
use hub::workouts::Exercises;
use serde::Serialize;

use crate::Context;
use crate::config::{self, Config};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Undo a merge, so that an exercise counts as itself again
#[derive(clap::Args)]
pub struct ExerciseSplit {
    /// The exercise that was merged into another
    name: String,
}
register!(ExerciseSplit);

#[derive(Serialize)]
pub struct Split {
    name: String,
}

impl Verb for ExerciseSplit {
    const NAME: &'static str = "exercise split";
    const CLASS: Class = Class::Decide;
    type Output = Split;

    fn run(self, context: &Context) -> Result<Split> {
        let merged = &context.config()?.exercises.merged;
        let Some(name) =
            merged.keys().find(|name| Exercises::key(name) == Exercises::key(&self.name))
        else {
            let all = Some(hub::text::listed(merged.keys(), ", ")).filter(|all| !all.is_empty());
            anyhow::bail!(
                "{:?} is not merged into another; merged are: {}",
                self.name,
                all.as_deref().unwrap_or("none")
            );
        };
        Config::edit(&context.home, |document| {
            config::remove(document, &["exercises", "merged"], name)
        })?;
        Ok(Split { name: name.clone() })
    }
}

impl Outcome for Split {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("{} counts as itself again.", self.name));
    }
}
