//! Any program that prints signals or samples as JSON lines.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use hub::metric::{Name, Sample};
use hub::store::{Change, Source};
use hub::{Clock, Draft, Result};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use super::{Access, Collector, Given, Run, Setup, register};
use crate::formats::health::Faults;
use crate::formats::json_lines::{self, Line};
use crate::pipeline::Feed;
use net::child;
use net::fault;
use net::secret::Secret;

const DEADLINE_SECONDS: u32 = 60;
const LARGEST_OUTPUT: u64 = 64 << 20;
/// The line by which a program says that it really has nothing.
const NOTHING: &str = "{}";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Program {
    /// A line for `sh`.
    command: String,
    #[serde(default)]
    mode: Mode,
    /// Where it runs. Without one, in the user's home.
    folder: Option<PathBuf>,
    deadline: Option<u32>,
    /// The names of more variables to pass on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    env: Vec<String>,
    /// Given to it as `HUB_SECRET`.
    secret: Option<Secret>,
}
register!(Program);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// What it prints is added.
    #[default]
    Event,
    /// What it prints is all that there is.
    Snapshot,
}

impl Setup for Program {
    const KIND: &str = "command";
    const ABOUT: &str = "A program that prints signals or samples as JSON lines: --command";
    const OPTIONS: &[(&str, &str)] = &[
        ("command", "For a command: the shell line, which runs in the present folder"),
        (
            "mode",
            "For a command: `event` adds what it prints, and `snapshot` replaces [default: event]",
        ),
        ("deadline", "For a command: how many seconds it may take [default: 60]"),
        ("env", "For a command: the variables that it gets, separated by commas"),
    ];

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self {
            command: given.need("command", "Command")?,
            mode: given.parsed("mode")?.unwrap_or_default(),
            folder: std::env::current_dir().ok(),
            deadline: given.parsed("deadline")?,
            env: given
                .take("env")
                .iter()
                .flat_map(|names| names.split(','))
                .map(|name| name.trim().to_owned())
                .collect(),
            secret: given.secret.clone(),
        })
    }
}

impl Program {
    fn run(&self, options: &str, zone: Option<&str>, access: &Access) -> Result<Vec<u8>> {
        let secret = self.secret.as_ref().map(|secret| access.read(secret)).transpose()?;
        let secret = secret.as_ref().map(ExposeSecret::expose_secret);
        let mut command = Command::new("sh");
        child::seal(
            &mut command,
            child::USUAL.into_iter().chain(self.env.iter().map(String::as_str)),
        )
        .args([options, &self.command]);
        command
            .envs(secret.map(|secret| ("HUB_SECRET", secret)))
            .envs(zone.map(|zone| ("TZ", zone)));
        command.current_dir(
            self.folder
                .clone()
                .or_else(|| std::env::home_dir().filter(|home| home.is_dir()))
                .unwrap_or("/".into()),
        );
        let deadline = Duration::from_secs(self.deadline.unwrap_or(DEADLINE_SECONDS).into());
        child::run(&mut command, &[], deadline, LARGEST_OUTPUT).map_err(|failure| {
            let complaint = child::hide(failure.complaint.clone(), &self.env, secret);
            fault(hub::text::listed([format!("the command {failure}"), complaint], ": "))
        })
    }
}

impl Collector for Program {
    fn location(&self) -> String {
        hub::text::one_line(&self.command)
    }

    fn secret(&self) -> Option<&Secret> {
        self.secret.as_ref()
    }

    /// A program may print each thing only once, so it is not run without storing what it prints.
    fn test(&self, access: &Access) -> Result<String> {
        self.run("-nc", None, access)
            .map(|_| "a valid shell line, which the first sync runs".into())
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        let printed = self.run("-c", run.clock.zone().iana_name(), run.access)?;
        let (printed, is_snapshot) = (crate::decode::text(&printed), self.mode == Mode::Snapshot);
        if is_snapshot && printed.trim().is_empty() {
            return Err(fault(format!(
                "the command printed nothing; if there really is nothing, have it print {NOTHING}"
            )));
        }
        Output::read(&printed, &run.source.name, run.clock).feed(is_snapshot, &run.source, run.feed)
    }
}

/// What some JSON lines hold.
#[derive(Default)]
pub struct Output {
    /// By locator. Of two lines with one id, the later stands.
    signals: BTreeMap<String, Draft>,
    samples: BTreeMap<(String, Option<String>), Vec<Sample>>,
    faults: Faults,
}

impl Output {
    pub fn read(lines: &str, source: &str, clock: &Clock) -> Self {
        let mut output = Self::default();
        for (number, line) in (1..)
            .zip(lines.lines().map(str::trim))
            .filter(|(_, line)| !["", NOTHING].contains(line))
        {
            match json_lines::parse(line, source, clock) {
                Ok(Line::Signal(draft)) => {
                    drop(output.signals.insert(draft.identity.hex(), *draft))
                }
                Ok(Line::Sample(name, sample)) => {
                    output.samples.entry((name.name, name.unit)).or_default().push(sample)
                }
                Err(reason) => output.faults.add(|| format!("line {number}: {reason}")),
            }
        }
        output
    }

    pub fn feed(self, is_snapshot: bool, source: &Arc<Source>, feed: &mut Feed) -> Result<()> {
        let failures = feed.failures();
        self.faults.into_list().for_each(|fault| feed.fail(&source.name, fault));
        // A line that cannot be read may be any item, so nothing is taken for gone.
        let is_whole = is_snapshot && feed.failures() == failures;
        let listing = self.signals.keys().cloned().collect();
        self.signals
            .into_iter()
            .try_for_each(|(locator, draft)| feed.put(source, Some(locator), draft))?;
        let mut last = String::new();
        for ((name, unit), samples) in self.samples {
            // A metric's values in a second unit must not replace those in the first.
            let is_first = std::mem::replace(&mut last, name.clone()) != name;
            let change =
                if is_whole && is_first { Change::ReplaceSamples } else { Change::MergeSamples };
            feed.change(source, change(Name { name, unit, combine: None }, samples));
        }
        if is_whole {
            feed.change(source, Change::Retain(listing));
        }
        Ok(())
    }
}
