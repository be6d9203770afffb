//! Following and steering long jobs.

use anyhow::{Context as _, Result};
use hub::text;
use jobs::{State, Work};
use serde::Serialize;

use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};
use crate::{Context, prompt, work};

/// List the long jobs that `hub code` and `hub page` have started
#[derive(clap::Args)]
pub struct JobList {
    /// The most to show
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: u32,
}
register!(JobList);

/// Show a job, with its draft or with what its agent and its tests said
#[derive(clap::Args)]
pub struct JobShow {
    /// Its number
    job: i64,
    /// Wait until it has ended, or asks you something
    #[arg(long)]
    follow: bool,
}
register!(JobShow);

/// Stop a job, or throw its result away
#[derive(clap::Args)]
pub struct JobCancel {
    /// Its number
    job: i64,
}
register!(JobCancel);

/// Answer a job's question, so that it goes on
#[derive(clap::Args)]
pub struct JobAnswer {
    /// Its number
    job: i64,
    /// Your answer
    #[arg(required = true)]
    answer: Vec<String>,
}
register!(JobAnswer);

#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    work: Work,
    #[serde(skip)]
    is_whole: bool,
}

impl Shown {
    pub fn brief(work: Work) -> Self {
        Self { work, is_whole: false }
    }
}

impl Outcome for Shown {
    fn show(&self, screen: &mut Screen<'_>) {
        let Work { number, state, output, change, .. } = &self.work;
        screen.line(text::clean(&work::headline(&self.work)));
        if self.is_whole && !output.is_empty() {
            screen.line(format!("\n{}", output.trim()));
        }
        match state {
            State::Starting | State::Running => {
                screen.hint(&format!("`hub job show {number} --follow` follows it."))
            }
            State::Waiting => {
                screen.hint(&format!("`hub job answer {number} YOUR ANSWER` lets it go on."))
            }
            State::Ready => screen.hint(&format!(
                "Next: `hub {} {number}`.",
                if change.is_some() { "merge" } else { "approve" }
            )),
            _ => {}
        }
    }

    fn chat(&self, _: &hub::Clock) -> Option<chat::Message> {
        if !self.is_whole {
            return Some(chat::Message::plain(&format!(
                "Job {} is {}.",
                self.work.number,
                serde_json::json!(self.work.state).as_str()?
            )));
        }
        let (mut message, Work { output, change, .. }) = (work::message(&self.work), &self.work);
        message.markdown += &format!(
            "\n\n{}",
            if change.is_some() { chat::escape(output) } else { output.clone() }
        );
        message.buttons.iter_mut().for_each(|row| row.retain(|button| button.label != "Show"));
        Some(message)
    }
}

impl Verb for JobShow {
    const NAME: &'static str = "job show";
    const CLASS: Class = Class::Read;
    type Output = Shown;

    fn class(&self, _: &Context) -> Class {
        if self.follow { Class::Local } else { Self::CLASS }
    }

    fn run(self, context: &Context) -> Result<Shown> {
        let (history, mut said) = (work::history(context)?, String::new());
        loop {
            let work = history.work(self.job)?;
            if !self.follow || !matches!(work.state, State::Starting | State::Running) {
                return Ok(Shown { work, is_whole: true });
            } else if std::mem::replace(&mut said, work.status.clone()) != work.status {
                prompt::tell(&work.status);
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
            work::reconcile(context, &history)?;
        }
    }
}

impl Verb for JobCancel {
    const NAME: &'static str = "job cancel";
    const CLASS: Class = Class::Decide;
    type Output = Shown;

    fn run(self, context: &Context) -> Result<Shown> {
        let open = [State::Starting, State::Running, State::Waiting, State::Ready];
        let work = work::history(context)?.change_work(self.job, &open, |work| {
            (work.state, work.status) = (State::Cancelled, "Cancelled".into())
        })?;
        let work = work.context("it has ended already")?;
        work::report(context, &work, true)?;
        Ok(Shown::brief(work))
    }
}

impl Verb for JobAnswer {
    const NAME: &'static str = "job answer";
    /// It instructs the agent, and starts it again.
    const CLASS: Class = Class::Consequential;
    type Output = Shown;

    fn cost(&self, context: &Context) -> f64 {
        context.config().map_or(0.0, |config| config.agent.cost)
    }

    fn describe(&self, context: &Context) -> Result<String> {
        let work = work::history(context)?.work(self.job)?;
        anyhow::ensure!(
            work.state == State::Waiting,
            "job {} is not waiting for an answer",
            self.job
        );
        Ok(format!("It asked: {}", work.status))
    }

    fn run(self, context: &Context) -> Result<Shown> {
        let answer = |work: &mut Work| {
            work.task += &format!(
                "\n\nYou asked: {}\nThe owner answers: {}",
                work.status,
                self.answer.join(" ")
            );
            (work.state, work.status) = (State::Starting, "Starting".into());
        };
        let work = work::history(context)?
            .change_work(self.job, &[State::Waiting], answer)?
            .context("it is not waiting for an answer")?;
        work::detach(context, &work)?;
        Ok(Shown::brief(work))
    }
}

#[derive(Serialize)]
pub struct Listed {
    jobs: Vec<Work>,
}

impl Verb for JobList {
    const NAME: &'static str = "job list";
    const CLASS: Class = Class::Read;
    type Output = Listed;

    fn run(self, context: &Context) -> Result<Listed> {
        Ok(Listed { jobs: work::history(context)?.latest_work(self.limit)? })
    }
}

impl Outcome for Listed {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let row = |work: &Work| {
            [
                work.number.to_string(),
                dim(clock.name_instant(work.started)),
                format!("{} {}", work.kind(), work.name),
                text::shorten(&text::one_line(&work.status), 80),
            ]
        };
        screen.table("", self.jobs.iter().map(row), &[0]);
        if self.jobs.is_empty() {
            screen.line("There are none. `hub jobs` has the daemon's own.");
        }
    }
}
