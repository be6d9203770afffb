//! Starts a long job in a process that outlives its starter, and is that process.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use chat::{Button, Ledger, Message, escape};
use hub::files::{self, Lock};
use jobs::{Change, History, Sandbox, State, Step, Work};
use secrecy::ExposeSecret;
use serde_json::json;

use crate::home::Home;
use crate::{Context, errand, talk, tools};

/// As the first argument, makes this program do the job whose number follows.
pub const FLAG: &str = "--work";

/// With the dead jobs failed, so that whoever looks sees the truth.
pub fn history(context: &Context) -> Result<History> {
    context.require_home()?;
    let history = History::open(&context.home.jobs())?;
    reconcile(context, &history)?;
    Ok(history)
}

pub fn reconcile(context: &Context, history: &History) -> Result<()> {
    history
        .reconcile(&context.home.lock(""))?
        .iter()
        .try_for_each(|work| report(context, work, true))
}

pub fn branch(work: &Work) -> String {
    format!("hub/job-{}-{}", work.number, work.started.as_second())
}

pub fn headline(work: &Work) -> String {
    format!("Job {}, {} {}: {}", work.number, work.kind(), work.name, work.status)
}

pub fn message(work: &Work) -> Message {
    let (number, mut markdown) = (work.number.to_string(), escape(&headline(work)));
    let button = match (work.state, &work.change) {
        (State::Ready, Some(_)) => Some(Button::new("Merge", &["merge", &number])),
        (State::Ready, None) => Some(Button::new("Publish", &["approve", &number])),
        _ => work.is_active().then(|| Button::new("Cancel", &["job", "cancel", &number])),
    };
    if work.state == State::Waiting {
        markdown +=
            &escape(&format!("\n\n/job_answer {number} YOUR ANSWER")).replacen("\\/", "\n\n\\/", 1);
    }
    let more = (!work.output.is_empty()).then(|| Button::new("Show", &["job", "show", &number]));
    Message { markdown, buttons: vec![more.into_iter().chain(button).collect()] }
}

/// Edits the job's status line in chat. With `is_turn`, the record gets its new state too.
pub fn report(context: &Context, work: &Work, is_turn: bool) -> Result<()> {
    if is_turn {
        context.record(
            "job",
            &format!(
                "{} {} {}",
                work.kind(),
                work.number,
                json!(work.state).as_str().unwrap_or_default()
            ),
        )?;
    }
    if !work.is_active() {
        let _ = files::remove(&context.home.work(work.number));
    }
    // An edit makes no phone ring, so a question starts a new line.
    let (name, now) = (
        format!(
            "work {} {}",
            work.number,
            work.task.len() + usize::from(work.state == State::Waiting)
        ),
        context.clock()?.now,
    );
    Ok(Ledger::open(&context.home.chat())?.post(
        &context.config()?.services(),
        &name,
        &message(work),
        now,
        None,
    )?)
}

pub fn detach(context: &Context, work: &Work) -> Result<()> {
    report(context, work, true)?;
    let mut command = Command::new(errand::program()?);
    command
        .args([FLAG, &work.number.to_string()])
        .env("HUB_HOME", context.home.folder())
        .env_remove("NOTIFY_SOCKET");
    command
        .envs(context.fixed_now.map(|now| ("HUB_NOW", now.to_string())))
        .current_dir("/")
        .process_group(0);
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

pub fn expanded(path: &Path) -> PathBuf {
    let whole = path
        .strip_prefix("~")
        .ok()
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)))
        .unwrap_or(path.into());
    whole.canonicalize().unwrap_or(whole)
}

/// The file that a program's name, or its whole path, stands for.
fn installed(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders)
        .map(|folder| folder.join(program))
        .find(|path| path.is_absolute() && path.is_file())
}

/// What an agent must neither see nor change.
pub fn private_places(context: &Context) -> Result<Vec<PathBuf>> {
    let own = [
        context.home.folder().into(),
        context.home.config(),
        context.mirror()?.folder,
        context.vault()?.keys,
    ];
    Ok(own.iter().map(|path| expanded(path)).collect())
}

pub fn sandbox(context: &Context, number: i64) -> Result<Sandbox> {
    let (agent, hidden) = (&context.config()?.agent, private_places(context)?);
    let mut readable = Vec::from_iter(agent.read.iter().map(|path| expanded(path)));
    if let Some(path) = readable
        .iter()
        .find(|path| hidden.iter().any(|own| own.starts_with(path) || path.starts_with(own)))
    {
        anyhow::bail!(
            "`read` under [agent] has {}, which would show hub's own data; name something narrower",
            path.display()
        );
    }
    // The agent's own program, wherever it is installed, by the name that it is called by.
    let found = installed(&agent.words()[0]);
    readable.extend(found.filter(|path| {
        !path.starts_with("/usr")
            && !path.starts_with("/bin")
            && !readable.iter().any(|folder| path.starts_with(folder))
    }));
    Ok(Sandbox { folder: context.home.work(number), readable, hidden })
}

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
        let (context, work) = (
            Context::new(self.context.home.clone(), self.context.fixed_now),
            changed.context("it was cancelled")?,
        );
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
            .map(|secret| secret.read(&self.context.home.secret("~agent")))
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

/// What this program does when it is started with [`FLAG`].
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

/// Fails for a repository through which an agent could change the hub itself.
pub fn require_foreign(context: &Context, repository: &Path) -> Result<()> {
    let (repository, mut own) = (expanded(repository), private_places(context)?);
    own.extend(
        [errand::program()?, context.home.pages(), context.home.templates()]
            .map(|path| expanded(&path)),
    );
    let tools = context.config()?.tools.values().flat_map(|tool| &tool.command);
    own.extend(tools.filter_map(|word| installed(word)).map(|path| expanded(&path)));
    let is_source = std::fs::read_to_string(repository.join("Cargo.toml")).is_ok_and(|manifest| {
        manifest.contains(concat!("name = \"", env!("CARGO_PKG_NAME"), "\""))
    });
    let overlaps =
        own.iter().any(|path| path.starts_with(&repository) || repository.starts_with(path));
    ensure!(
        !is_source && !overlaps,
        "that repository holds hub itself, its configuration, its data or one of its tools, which no agent may change"
    );
    Ok(())
}
