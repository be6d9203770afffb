use anyhow::{Context as _, Result, ensure};
use jobs::{Change, State, Work};

use super::job::Shown;
use crate::registry::{Class, Verb, register};
use crate::{Context, home, prompt, work};

/// Have your coding agent work on a project, in a sandbox and a clone of its own, and then run its tests
#[derive(clap::Args)]
pub struct Code {
    /// A project from `hub project add`
    project: String,
    /// What to do
    #[arg(required = true)]
    task: Vec<String>,
}
register!(Code);

/// Show a job's change, and fast-forward your branch to it if its tests passed
#[derive(clap::Args)]
pub struct Merge {
    /// The job's number
    job: i64,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}
register!(Merge);

impl Code {
    fn plan(&self, context: &Context) -> Result<Work> {
        let project = context.config()?.projects.get(&self.project).with_context(|| {
            format!("there is no project called {}; `hub project add` adds one", self.project)
        })?;
        let change = Change::start(&home::expanded(&project.path))?;
        work::confine::require_foreign(context, &change.repository)?;
        let work = Work::new(self.project.clone(), self.task.join(" "), context.clock()?.now);
        Ok(Work { change: Some(change), ..work })
    }
}

impl Verb for Code {
    const NAME: &'static str = "code";
    const CLASS: Class = Class::Consequential;
    type Output = Shown;

    fn cost(&self, context: &Context) -> f64 {
        context.config().map_or(0.0, |config| config.agent.cost)
    }

    fn describe(&self, context: &Context) -> Result<String> {
        work::history(context)?.require_free(&self.plan(context)?)?;
        work::confine::sandbox(context, 0)?.prepare()?;
        Ok(format!(
            "{} works on a clone of {}, with the network. Nothing is merged.",
            context.config()?.agent.words()[0],
            self.project
        ))
    }

    fn run(self, context: &Context) -> Result<Shown> {
        let work = work::history(context)?.add_work(self.plan(context)?)?;
        work::detach(context, &work).map(|()| Shown::brief(work))
    }
}

impl Merge {
    fn change(&self, context: &Context) -> Result<Change> {
        let work = work::history(context)?.work(self.job)?;
        let change = work.change.context("that job is a page; `hub approve` takes it")?;
        ensure!(work.state == State::Ready, "job {} is not merged: {}", self.job, work.status);
        work::confine::require_foreign(context, &change.repository)?;
        Ok(change)
    }
}

impl Verb for Merge {
    const NAME: &'static str = "merge";
    const CLASS: Class = Class::Consequential;
    type Output = Shown;

    fn describe(&self, context: &Context) -> Result<String> {
        let change = self.change(context)?;
        let (commit, sizes) = (change.mergeable()?, change.diff("--stat=60,40,12")?);
        Ok(format!(
            "The tests pass. This moves {} to {}:\n{sizes}\n\n{}",
            change.onto,
            &commit[..12],
            hub::text::shorten(&change.diff("--unified=1")?, 1200)
        ))
    }

    fn run(self, context: &Context) -> Result<Shown> {
        let change = self.change(context)?;
        if !self.yes && context.chat.is_none() {
            prompt::tell(&change.diff("--patch-with-stat")?);
            ensure!(
                prompt::confirm(&format!("Merge this into {}?", change.onto)),
                "nothing was merged; `hub merge {} --yes` merges it",
                self.job
            );
        }
        change.merge()?;
        let work = work::history(context)?.change_work(self.job, &[State::Ready], |work| {
            (work.state, work.status) = (State::Applied, format!("Merged into {}", change.onto))
        })?;
        let work = work.context("it was merged, and cancelled meanwhile")?;
        work::report(context, &work, true).map(|()| Shown::brief(work))
    }
}
