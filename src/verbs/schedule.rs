//! What the daemon will do, and what it has done.

use anyhow::{Result, ensure};
use hub::text;
use jiff::Timestamp;
use jobs::{History, Run, Tally};
use serde::Serialize;

use crate::Context;
use crate::daemon::{self, plan};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm, dim};

/// Show the daemon's jobs, with the last and the next run of each
#[derive(clap::Args)]
pub struct Schedule {}
register!(Schedule);

#[derive(Serialize)]
pub struct Scheduled {
    running: bool,
    jobs: Vec<Planned>,
}

#[derive(Serialize)]
struct Planned {
    name: String,
    run: Vec<String>,
    when: String,
    last: Option<Timestamp>,
    next: Option<Timestamp>,
    /// Of its last run, or of how it is written.
    error: Option<String>,
}

fn history(context: &Context) -> Result<History> {
    context.require_home()?;
    Ok(History::open(&context.home.jobs())?)
}

impl Verb for Schedule {
    const NAME: &'static str = "schedule";
    const CLASS: Class = Class::Read;
    type Output = Scheduled;

    fn run(self, context: &Context) -> Result<Scheduled> {
        let (history, config, clock) = (history(context)?, context.config()?, context.clock()?);
        let planned = |job: plan::Job| {
            let (last, next) =
                (history.last_ended(&job.name)?, job.next(&history, &config.daemon, clock));
            let error = next
                .as_ref()
                .err()
                .map(ToString::to_string)
                .or(last.as_ref().and_then(|run| run.error.clone()));
            Ok(Planned {
                last: last.map(|run| run.started),
                next: next.ok().flatten(),
                error,
                name: job.name,
                run: job.words,
                when: job.when,
            })
        };
        Ok(Scheduled {
            running: daemon::is_running(&context.home)?,
            jobs: plan::jobs(config).into_iter().map(planned).collect::<Result<_>>()?,
        })
    }
}

impl Outcome for Scheduled {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let next = |at: Timestamp| match clock.local(at) {
            _ if at <= clock.now => "due".to_owned(),
            local if local.date() == clock.today() => local.strftime("next %H:%M").to_string(),
            local => format!("next {} {}", clock.name_day(local.date()), local.strftime("%H:%M")),
        };
        let row = |job: &Planned| {
            let last = job
                .last
                .map_or("never run".into(), |last| format!("last {}", clock.name_instant(last)));
            [
                job.name.clone(),
                dim(&job.when),
                last,
                job.next.map(next).unwrap_or_default(),
                job.error.as_ref().map(alarm).unwrap_or_default(),
            ]
        };
        screen.table("", self.jobs.iter().map(row), &[]);
        if !self.running {
            screen.hint(
                "The daemon is not running. `hub service install` starts it, now and at each boot.",
            );
        }
    }
}

/// Show how each job has fared and its latest failures, or one job's runs with their logs
#[derive(clap::Args)]
pub struct Jobs {
    /// A job's name, such as pages or sync mail
    name: Vec<String>,
    /// The most runs to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    limit: u32,
}
register!(Jobs);

#[derive(Serialize)]
pub struct Fared {
    jobs: Vec<Tally>,
    /// The job's, or else the failed ones of all. Newest first.
    runs: Vec<Run>,
    problems: Vec<String>,
    #[serde(skip)]
    is_of_one: bool,
}

impl Verb for Jobs {
    const NAME: &'static str = "jobs";
    const CLASS: Class = Class::Read;
    type Output = Fared;

    fn run(self, context: &Context) -> Result<Fared> {
        let (history, name) =
            (history(context)?, Some(self.name.join(" ")).filter(|name| !name.is_empty()));
        let mut jobs = history.tallies()?;
        jobs.retain(|tally| name.as_ref().is_none_or(|name| *name == tally.job));
        ensure!(
            name.is_none() || !jobs.is_empty(),
            "no job called {} has run; `hub jobs` lists those that have",
            name.unwrap_or_default()
        );
        Ok(Fared {
            jobs,
            runs: history.runs(name.as_deref(), self.limit)?,
            problems: history.problems()?,
            is_of_one: name.is_some(),
        })
    }
}

impl Outcome for Fared {
    fn show(&self, screen: &mut Screen<'_>) {
        let row = |Tally { job, runs, failed }: &Tally| {
            [
                job.clone(),
                text::count(*runs as usize, "run"),
                format!("{}% ok", 100 * (runs - failed) / runs.max(&1)),
            ]
        };
        screen.table("", self.jobs.iter().map(row), &[1, 2]);
        if !self.runs.is_empty() {
            screen.heading(if self.is_of_one { "Latest runs" } else { "Latest failures" });
        }
        for run in &self.runs {
            let took = run.seconds.map_or("running".into(), |seconds| format!("{seconds:.1} s"));
            screen.line(format!(
                "  {}  {}  {}  {}",
                screen.clock.name_instant(run.started),
                run.job,
                dim(took),
                run.error.as_ref().map(alarm).unwrap_or_default()
            ));
            run.log.lines().filter(|_| self.is_of_one).for_each(|line| screen.detail(dim(line)));
        }
        self.problems.iter().for_each(|problem| screen.problem("problem", problem));
        if self.jobs.is_empty() {
            screen.hint("No job has run yet. `hub schedule` shows what will.");
        }
    }
}
