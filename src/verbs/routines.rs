use anyhow::{Context as _, Result, ensure};
use hub::routines::{self, Routine, Standing, State};
use hub::{label, text};
use serde::Serialize;

use super::note::capture_note;
use crate::Context;
use crate::config::{self, Config};
use crate::day::Day;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::{Screen, alarm, dim};

/// Set a routine, or a milestone with a day
#[derive(clap::Args)]
pub struct RoutineAdd {
    /// One word for it, such as run
    name: String,
    /// Such as three times a week, daily or twice a month. For a milestone: by 30 june
    #[arg(required = true)]
    goal: Vec<String>,
    /// Count each day with a workout of this activity, or of `any`
    #[arg(long, value_name = "ACTIVITY")]
    workout: Option<String>,
    /// Count each day on which this metric has a value
    #[arg(long)]
    metric: Option<String>,
    /// With --metric: only from this value up, in kg, km or minutes
    #[arg(long, value_name = "VALUE", requires = "metric")]
    at_least: Option<f64>,
    /// With --metric: only up to this value
    #[arg(long, value_name = "VALUE", requires = "metric")]
    at_most: Option<f64>,
    /// The first day that counts [default: today]
    #[arg(long, value_name = "DAY")]
    since: Option<Day>,
}
register!(RoutineAdd);

/// Drop a routine or a milestone. Its check-ins stay
#[derive(clap::Args)]
pub struct RoutineRemove {
    /// Its name
    name: String,
}
register!(RoutineRemove);

/// Check in: say that you did a routine, or reached a milestone
#[derive(clap::Args)]
pub struct Did {
    /// Its name
    name: String,
    /// The day [default: today]
    #[arg(long, value_name = "DAY")]
    day: Option<Day>,
}
register!(Did);

/// Show how your routines and milestones stand
#[derive(clap::Args)]
pub struct Routines {}
register!(Routines);

#[derive(Serialize)]
pub struct Standings {
    pub routines: Vec<Standing>,
    /// The goal that `routine add` has replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    replaced: Option<String>,
}

impl Standings {
    fn change(&self) -> Option<String> {
        self.replaced.as_ref().map(|goal| format!("Its goal was: {goal}"))
    }
}

/// Of one, after it was changed.
fn of_one(context: &Context, name: &str) -> Result<Standings> {
    let mut all = Routines {}.run(&context.anew())?;
    all.routines.retain(|standing| standing.name == name);
    Ok(all)
}

fn known<'a>(context: &'a Context, name: &str) -> Result<&'a String> {
    let all = &context.config()?.routines;
    let found = all.keys().find(|known| text::slug(known, 60) == text::slug(name, 60));
    found.with_context(|| {
        format!(
            "there is no routine called {name}; `hub routines` lists them, and `hub routine add` \
             sets one"
        )
    })
}

impl Verb for RoutineAdd {
    const NAME: &'static str = "routine add";
    const CLASS: Class = Class::Decide;
    type Output = Standings;

    fn run(self, context: &Context) -> Result<Standings> {
        crate::intake::catch_up(context)?;
        let (clock, name, goal) =
            (context.clock()?, text::slug(&self.name, 60), self.goal.join(" "));
        let goal = match goal.strip_prefix("by ") {
            Some(day) => Routine {
                by: Some(crate::period::parse(day, clock.today())?.end.yesterday()?),
                ..Routine::default()
            },
            None => Routine::often(&goal).ok_or_else(|| {
                Usage(format!("{goal:?} is no goal; try three times a week, daily or by 30 june"))
            })?,
        };
        // Setting it again changes its goal, and keeps its history and what checks it in.
        let (old, replaced) = (
            context.config()?.routines.get(&name),
            of_one(context, &name)?.routines.pop().map(|old| old.goal),
        );
        let since = self
            .since
            .map(|day| day.date(clock))
            .or(old.and_then(|old| old.since))
            .or(Some(clock.today()));
        let metric = self
            .metric
            .and_then(|metric| hub::metric::Name::parse(&metric))
            .map(|metric| metric.name);
        let (metric, at_least, at_most, workout) =
            match old.filter(|_| metric.is_none() && self.workout.is_none()) {
                Some(old) => (old.metric.clone(), old.at_least, old.at_most, old.workout.clone()),
                None => (metric, self.at_least, self.at_most, self.workout),
            };
        let routine = Routine { since, metric, at_least, at_most, workout, ..goal };
        ensure!(
            !name.is_empty() && routine.mistake().is_none(),
            Usage(routine.mistake().unwrap_or("name it with letters or digits").into())
        );
        Config::edit(&context.home, |document| {
            config::put(document, &["routines"], &name, &routine)
        })?;
        Ok(Standings { replaced, ..of_one(context, &name)? })
    }
}

impl Verb for RoutineRemove {
    const NAME: &'static str = "routine remove";
    const CLASS: Class = Class::Decide;
    type Output = Standings;

    fn run(self, context: &Context) -> Result<Standings> {
        let name = known(context, &self.name)?;
        Config::edit(&context.home, |document| config::remove(document, &["routines"], name))?;
        Routines {}.run(&context.anew())
    }
}

impl Verb for Did {
    const NAME: &'static str = "did";
    const CLASS: Class = Class::Capture;
    type Output = Standings;

    fn run(self, context: &Context) -> Result<Standings> {
        let (name, clock) = (known(context, &self.name)?, context.clock()?);
        ensure!(
            self.day.is_none_or(|day| day.date(clock) <= clock.today()),
            Usage("that day is still to come".into())
        );
        capture_note(context, name, label::CHECK_IN, self.day)?;
        of_one(context, name)
    }
}

impl Verb for Routines {
    const NAME: &'static str = "routines";
    const CLASS: Class = Class::Read;
    type Output = Standings;

    fn run(self, context: &Context) -> Result<Standings> {
        Ok(Standings {
            replaced: None,
            routines: routines::standings(
                context.store()?,
                &context.config()?.routines,
                context.clock()?,
            )?,
        })
    }
}

impl Outcome for Standings {
    fn show(&self, screen: &mut Screen<'_>) {
        let row = |one: &Standing| {
            let says = match one.state {
                State::Red => alarm(&one.says),
                State::AtRisk => format!("{}, at risk", one.says),
                _ => one.says.clone(),
            };
            let streak =
                if one.streak > 1 { format!("{} in a row", one.streak) } else { String::new() };
            [
                one.name.clone(),
                dim(&one.goal),
                says,
                streak,
                dim(String::from_iter(
                    one.history.iter().map(|is_met| if *is_met { '●' } else { '○' }),
                )),
            ]
        };
        screen.table("", self.routines.iter().map(row), &[]);
        self.change().into_iter().for_each(|change| screen.line(change));
        if self.routines.is_empty() {
            screen.line("There are none. `hub routine add run three times a week` sets one.");
        }
    }

    fn chat(&self, _: &hub::Clock) -> Option<chat::Message> {
        let line = |one: &Standing| {
            format!(
                "{}: {}{}",
                one.name,
                one.says,
                if one.streak > 1 { format!(" ({} in a row)", one.streak) } else { String::new() }
            )
        };
        let open = self.routines.iter().filter(|one| one.state != State::Done);
        let buttons = open
            .map(|one| vec![chat::Button::new(format!("Did {}", one.name), &["did", &one.name])])
            .collect();
        (!self.routines.is_empty()).then(|| chat::Message {
            buttons,
            ..chat::Message::plain(&text::listed(
                self.routines.iter().map(line).chain(self.change()),
                "\n",
            ))
        })
    }
}
