use std::process::Command;

use anyhow::{Context as _, Result, anyhow};
use hub::text;
use net::child;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// `[tools.NAME]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnTool {
    /// The program, and the arguments that always come first.
    pub command: Vec<String>,
    pub class: Class,
    pub deadline: jiff::SignedDuration,
    #[serde(default)]
    pub about: String,
    /// In dollars, for each run.
    #[serde(default)]
    pub cost: f64,
    /// The variables that it gets besides the usual few.
    #[serde(default)]
    env: Vec<String>,
    /// The arguments with which it checks itself.
    pub self_test: Option<Vec<String>>,
}

impl OwnTool {
    pub fn run(&self, arguments: &[String]) -> Result<Value> {
        let (program, fixed) = self.command.split_first().context("its `command` is empty")?;
        let mut command = Command::new(program);
        child::seal(
            &mut command,
            child::USUAL.into_iter().chain(self.env.iter().map(String::as_str)),
        );
        let printed = child::run(
            command.args(fixed).args(arguments).args(["--format", "json"]).current_dir("/"),
            &[],
            self.deadline.unsigned_abs(),
            4 << 20,
        )
        .map_err(|failure| {
            let said = serde_json::from_slice::<Value>(&failure.printed)
                .ok()
                .and_then(|json| json["error"].as_str().map(str::to_owned))
                .unwrap_or(failure.complaint.clone());
            anyhow!("{program} {failure} {}", child::hide(said, &self.env, None))
        })?;
        let printed = serde_json::from_slice(&printed).ok().filter(Value::is_object);
        Ok(self
            .masked(printed.with_context(|| format!("{program} did not print one JSON object"))?))
    }

    fn masked(&self, value: Value) -> Value {
        match value {
            Value::String(words) => child::hide(words, &self.env, None).into(),
            Value::Array(items) => items.into_iter().map(|item| self.masked(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(name, value)| (child::hide(name, &self.env, None), self.masked(value)))
                .collect(),
            other => other,
        }
    }
}

/// Run a program of yours from [tools]. `hub NAME` is short for this
#[derive(clap::Args)]
pub struct Tool {
    /// Its name
    name: String,
    /// They go to it as they are, through no shell
    #[arg(last = true)]
    arguments: Vec<String>,
}
register!(Tool);

#[derive(Serialize)]
pub struct Printed(Value);

impl Tool {
    fn settings<'a>(&self, context: &'a Context) -> Result<&'a OwnTool> {
        context
            .config()?
            .tools
            .get(&self.name)
            .with_context(|| format!("there is no [tools.{}] in config.toml", self.name))
    }
}

impl Verb for Tool {
    const NAME: &'static str = "tool";
    /// Each tool has its own, which is what the gate asks for.
    const CLASS: Class = Class::Capture;
    const IS_SLOW: bool = true;
    /// Whether this one only reads is up to `class`.
    const IS_QUERY: bool = true;
    const KEEPS_RECEIPT: bool = false;
    type Output = Printed;

    fn class(&self, context: &Context) -> Class {
        self.settings(context).map_or(Class::Local, |tool| tool.class)
    }

    fn cost(&self, context: &Context) -> f64 {
        self.settings(context).map_or(0.0, |tool| tool.cost)
    }

    fn describe(&self, context: &Context) -> Result<String> {
        Ok(self.settings(context)?.about.clone())
    }

    fn run(self, context: &Context) -> Result<Printed> {
        self.settings(context)?.run(&self.arguments).map(Printed)
    }
}

fn flat(value: &Value) -> String {
    match value {
        Value::String(words) => text::one_line(words),
        Value::Object(fields) => text::listed(
            fields.iter().map(|(name, value)| format!("{} {}", text::one_line(name), flat(value))),
            ", ",
        ),
        other => other.to_string(),
    }
}

impl Outcome for Printed {
    fn show(&self, screen: &mut Screen<'_>) {
        for (name, value) in self.0.as_object().into_iter().flatten() {
            screen.line(format!(
                "{}: {}",
                text::one_line(name),
                if value.is_array() { String::new() } else { flat(value) }
            ));
            value.as_array().into_iter().flatten().for_each(|item| screen.detail(flat(item)));
        }
    }

    fn succeeded(&self) -> bool {
        self.0["ok"] != false
    }
}
