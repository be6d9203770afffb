use anyhow::Result;
use serde::Serialize;

use crate::Context;
use crate::daemon::Daemon;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Keep everything current, answer in chat, and say when something is wrong, until it is stopped
///
/// `hub service install` has the system run it, and `hub schedule` shows what it does when.
#[derive(clap::Args)]
pub struct Run {
    /// Run what is due, send what that gives, and end, as from cron
    #[arg(long)]
    once: bool,
}
register!(Run);

#[derive(Serialize)]
pub struct Started {
    /// With --once.
    ran: Vec<String>,
    #[serde(skip)]
    daemon: Option<Daemon>,
}

impl Verb for Run {
    const NAME: &'static str = "daemon";
    const CLASS: Class = Class::Local;
    type Output = Started;

    fn run(self, context: &Context) -> Result<Started> {
        let daemon = Daemon::new(context)?;
        Ok(if self.once {
            Started { ran: daemon.once()?, daemon: None }
        } else {
            Started { ran: Vec::new(), daemon: Some(daemon) }
        })
    }
}

impl Outcome for Started {
    fn show(&self, screen: &mut Screen<'_>) {
        match &self.daemon {
            Some(_) => {
                screen.line("Running. `hub schedule` shows what is next, and Ctrl-C stops it.")
            }
            None if self.ran.is_empty() => screen.line("Nothing was due."),
            None => {
                screen.line(format!("Ran {}. `hub jobs` shows how that went.", self.ran.join(", ")))
            }
        }
    }

    fn carry_on(self) -> Result<()> {
        self.daemon.map_or(Ok(()), Daemon::run)
    }
}
