//! Runs a verb in a process of its own, so that its hang, panic or appetite is not the daemon's.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use chat::Message;
use hub::Digest;
use hub::files::Lock;
use hub::store::Receipt;
use jiff::Timestamp;
use net::child;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::home::Home;
use crate::registry::{Caller, NeedsTap};
use crate::{Context, cli};

/// As the first argument, makes this program read an errand from stdin.
pub const FLAG: &str = "--errand";
const LATE: &str = "it did not finish in time";

#[derive(Serialize, Deserialize)]
pub struct Errand {
    pub caller: Caller,
    pub words: Vec<String>,
    pub deadline: Duration,
    /// The clock's time, if it is not the system's.
    pub at: Option<Timestamp>,
    /// No two with this name run at once.
    pub alone: Option<String>,
    /// Of all with this name, one has an effect.
    pub once: Option<String>,
    pub chat: Option<chat::Service>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Done {
    pub error: Option<String>,
    /// As a terminal would show it.
    pub log: String,
    pub message: Message,
    /// If it needs the owner's tap, what its card says.
    pub card: Option<String>,
}

impl Done {
    pub fn failed(reason: &str) -> Self {
        Self {
            error: Some(reason.into()),
            message: Message::plain(&hub::text::capitalize(reason)),
            ..Self::default()
        }
    }

    /// Whether a job's error is its process's, and not that of something that it worked on.
    pub fn is_of_process(error: &str) -> bool {
        error.starts_with("it ")
    }

    pub fn is_late(error: Option<&str>) -> bool {
        error == Some(LATE)
    }
}

/// After an upgrade, Linux marks the running program as deleted. Its successor is at the same path.
pub fn program() -> Result<std::path::PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map_or(path.clone(), Into::into))
}

impl Errand {
    pub fn new(
        caller: Caller,
        words: &[String],
        deadline: Duration,
        at: Option<Timestamp>,
    ) -> Self {
        Self { caller, words: words.to_vec(), deadline, at, alone: None, once: None, chat: None }
    }

    pub fn send(&self, home: &Home) -> Done {
        let send = || -> Result<Done> {
            let mut command = Command::new(program()?);
            command
                .arg(FLAG)
                .env("HUB_HOME", home.folder())
                .env_remove("HUB_NOW")
                .env_remove("NOTIFY_SOCKET")
                .process_group(0);
            // It keeps its own deadline, which also holds if the daemon dies.
            match child::run(
                &mut command,
                &serde_json::to_vec(self)?,
                self.deadline + Duration::from_secs(5),
                8 << 20,
            ) {
                Ok(printed) => Ok(serde_json::from_slice(&printed)?),
                Err(failure) if failure.timed_out => Ok(Done::failed(LATE)),
                Err(failure) => Ok(Done::failed(&format!("it {failure} {}", failure.complaint))),
            }
        };
        send().unwrap_or_else(|error| Done::failed(&format!("{error:#}")))
    }

    /// In this process.
    pub fn run(&self, home: &Home) -> Done {
        self.attempt(home).unwrap_or_else(|error| Done {
            card: error.downcast_ref::<NeedsTap>().map(|needed| needed.about.clone()),
            ..Done::failed(&format!("{error:#}"))
        })
    }

    fn attempt(&self, home: &Home) -> Result<Done> {
        // A run that a dead daemon left behind is waited for, within the deadline.
        let lock = |name| Lock::wait(&home.lock(&format!("job-{name}")));
        let _alone =
            self.alone.as_ref().map(|name| lock(Digest::of(name.as_bytes()).hex())).transpose()?;
        let mut context = Context::new(home.clone(), self.at);
        context.chat = self.chat;
        // One that a dead daemon left behind may still be at work on the same.
        let _in_turn = self.once.as_ref().map(|_| Lock::wait(&home.lock("once"))).transpose()?;
        if let Some(name) = &self.once {
            if context.store()?.is_applied(name)? {
                return Ok(Done { message: Message::plain("Done."), ..Done::default() });
            }
            context.receipt = Some(Receipt {
                id: name.clone(),
                received: context.clock()?.now,
                digest: Digest::of(name.as_bytes()),
            });
        }
        let answer = cli::call(self.caller, &self.words, &context)?;
        if let Some(receipt) = context.receipt.take() {
            context.store()?.settle_submission(&receipt)?;
            crate::intake::catch_up(&context)?;
        }
        let (log, failure) = answer.text(context.clock()?);
        let error = (!answer.succeeded())
            .then(|| hub::text::one_line(&failure.unwrap_or("it failed".into())));
        Ok(Done { error, message: answer.message(context.clock()?), log, card: None })
    }
}

/// What this program does when it is started with [`FLAG`].
pub fn serve() -> Result<()> {
    let errand: Errand = serde_json::from_reader(std::io::stdin().lock())?;
    let end = |done: Done| -> ! {
        let mut stdout = std::io::stdout().lock();
        let _ = serde_json::to_writer(&mut stdout, &done).map(|()| stdout.flush());
        child::end_all();
        std::process::exit(0)
    };
    let (deadline, mut signals) =
        (errand.deadline, signal_hook::iterator::Signals::new([SIGTERM, SIGINT])?);
    std::thread::spawn(move || {
        signals.forever().next().map(|_| end(Done::failed("it was stopped")))
    });
    std::thread::spawn(move || {
        std::thread::sleep(deadline);
        end(Done::failed(LATE))
    });
    end(errand.run(&Home::from_environment()?.unattended()))
}
