//! Starts a long job in a process that outlives its starter, and reports on it.

pub mod confine;
pub mod worker;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::Result;
use chat::{Button, Ledger, Message, escape};
use hub::files;
use jobs::{History, State, Work};
use serde_json::json;

use crate::{Context, errand};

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
