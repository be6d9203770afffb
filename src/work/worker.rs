//! The process that does a long job.

use std::time::Duration;

use anyhow::{Context as _, Result};
use hub::files::{self, Lock};
use jobs::{Change, History, State, Step, Work};
use secrecy::ExposeSecret;
use serde_json::json;

use super::confine::sandbox;
use super::{branch, report};
use crate::home::Home;
use crate::{Context, talk, tools};

struct Worker {
    context: Context,
    history: History,
    work: Work,
}

impl Worker {
    fn update(&mut self, state: State, status: &str) -> Result<()> {
        (self.work.state, self.work.status) = (state, status.into());
        let changed = self
            .history
            .change_work(self.work.number, &[State::Running], |work| work.clone_from(&self.work))?;
        let (context, work) = (self.context.anew(), changed.context("it was cancelled")?);
        // Trouble with the chat is no reason to give the work up.
        let _ = report(&context, &work, state != State::Running);
        Ok(())
    }

    fn code(&mut self, mut change: Change) -> Result<()> {
        let (config, sandbox, branch) =
            (self.context.config()?, sandbox(&self.context, self.work.number)?, branch(&self.work));
        let (agent, test) = (
            config.agent.clone(),
            config.projects.get(&self.work.name).context("its project is gone")?.test.clone(),
        );
        let secret = agent
            .secret
            .as_ref()
            .map(|secret| secret.read(&self.context.home.agent_secret()))
            .transpose()?;
        let secret = secret.as_ref().map(ExposeSecret::expose_secret);
        // After an answer it goes on in the clone that it has.
        if !sandbox.folder.exists() {
            change.clone_into(&sandbox, &change.onto, &change.base)?;
        }
        self.update(State::Running, "The agent is at work")?;
        let subject = hub::text::shorten(self.work.task.lines().next().unwrap_or_default(), 72);
        match Change::work(
            &sandbox,
            &agent,
            &self.work.task,
            secret.map(|secret| (agent.variable.as_str(), secret)),
        ) {
            Ok(Step::Asks(question)) => return self.update(State::Waiting, &question),
            Ok(Step::Ended(said)) => self.work.output = said,
            Err(error) if change.fetch(&sandbox, &branch, &subject, secret).is_ok() => {
                anyhow::bail!(
                    "{}\nWhat it had done is on the branch {branch}",
                    error.to_string().trim_end()
                )
            }
            Err(error) => return Err(error.into()),
        }
        change.fetch(&sandbox, &branch, &subject, secret)?;
        self.update(State::Running, "The tests are running")?;
        self.work.output += &format!(
            "\n\n{}",
            change.test(&sandbox, &branch, &test, agent.deadline.unsigned_abs())?
        );
        let (is_green, size) = (change.is_green, change.diff("--shortstat")?);
        self.work.change = Some(change);
        match is_green {
            true => self.update(State::Ready, &format!("The tests pass;{size}")),
            false => self.update(
                State::Failed,
                &format!("The tests fail. The work is on the branch {branch}"),
            ),
        }
    }

    fn page(&mut self) -> Result<()> {
        self.update(State::Running, "The model is writing")?;
        let (context, earlier) =
            (&self.context, Some(self.work.output.as_str()).filter(|earlier| !earlier.is_empty()));
        let commands = tools::described(
            tools::offered()
                .into_iter()
                .filter(|entry| entry.class == crate::registry::Class::Read),
        );
        let brief = models::page::Brief {
            today: context.clock()?.today(),
            commands: &commands,
            request: &self.work.task,
            earlier,
        };
        let run = |line: &str| {
            tools::read(&talk::words(line), context)
                .unwrap_or_else(|error| json!({ "error": format!("{error:#}") }))
        };
        self.work.output = models::page::write(&context.models()?, &brief, run)?;
        self.update(State::Ready, "The draft is ready")
    }
}

/// What this program does when it is started with [`super::FLAG`].
pub fn serve(number: &str) -> Result<()> {
    let (number, given) = (number.parse()?, Context::from_environment()?);
    let (home, history) = (given.home.clone().unattended(), History::open(&given.home.jobs())?);
    let _alive = Lock::wait(&history.work(number)?.lock(&home.lock("")))?;
    let work = history
        .change_work(number, &[State::Starting], |work| work.state = State::Running)?
        .context("it was cancelled")?;
    let watched = home.clone();
    std::thread::spawn(move || watch(&watched, number));
    let mut worker = Worker { context: Context::new(home, given.fixed_now), history, work };
    let outcome = match worker.work.change.clone() {
        Some(change) => worker.code(change),
        None => worker.page(),
    };
    outcome.or_else(|error| {
        worker.update(State::Failed, &hub::text::capitalize(&format!("{error:#}")))
    })
}

/// Ends the job's process, and all that it runs, once the job is cancelled.
fn watch(home: &Home, number: i64) -> Result<()> {
    let history = History::open(&home.jobs())?;
    while !history.work(number).is_ok_and(|work| work.state == State::Cancelled) {
        std::thread::sleep(Duration::from_millis(250));
    }
    net::child::end_all();
    let _ = files::remove(&home.work(number));
    std::process::exit(0)
}
