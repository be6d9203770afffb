use anyhow::Result;
use serde::Serialize;

use crate::Context;
use crate::intake::{show_problems, summary, take_in};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use crate::screen::alarm;
use collectors::pipeline::Report;

/// Read what is new in your sources
#[derive(clap::Args, Default)]
pub struct Sync {
    /// The sources to read [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}
register!(Sync);

#[derive(Serialize)]
pub struct Synced {
    pub sources: Vec<SourceRun>,
}

#[derive(Serialize)]
pub struct SourceRun {
    name: String,
    #[serde(flatten)]
    report: Report,
    error: Option<String>,
}

impl Verb for Sync {
    const NAME: &'static str = "sync";
    const CLASS: Class = Class::Maintain;
    type Output = Synced;

    fn run(self, context: &Context) -> Result<Synced> {
        let store = context.store()?;
        let configured = &context.config()?.sources;
        if let Some(unknown) = self.names.iter().find(|name| !configured.contains_key(*name)) {
            anyhow::bail!("there is no source called {unknown}; `hub status` lists them");
        }
        let mut sources = Vec::new();
        for (name, settings) in
            configured.iter().filter(|(name, _)| self.names.is_empty() || self.names.contains(name))
        {
            let report = take_in(context, |store, feed| settings.collect(name, store, feed))?;
            let error = store.source(name)?.and_then(|state| state.error);
            sources.push(SourceRun { name: name.clone(), report, error });
        }
        Ok(Synced { sources })
    }
}

impl Outcome for Synced {
    fn show(&self, screen: &mut Screen<'_>) {
        let row = |run: &SourceRun| {
            [
                run.name.clone(),
                summary(&run.report.tally),
                if run.succeeded() { String::new() } else { alarm("failed") },
            ]
        };
        screen.table("", self.sources.iter().map(row), &[]);
        self.sources.iter().for_each(|run| show_problems(&run.report, screen));
        if self.sources.is_empty() {
            screen.hint("There are no standing sources. Add one with `hub source add maildir NAME --path FOLDER`.");
        }
    }

    fn succeeded(&self) -> bool {
        self.sources.iter().all(SourceRun::succeeded)
    }
}

impl SourceRun {
    fn succeeded(&self) -> bool {
        self.error.is_none() && self.report.failed.is_empty()
    }
}
