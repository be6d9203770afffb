use std::sync::Arc;
use std::thread;

use anyhow::Result;
use collectors::pipeline::Report;
use collectors::sources::{Run, Settings};
use hub::files::Lock;
use hub::store::Source;
use serde::Serialize;

use crate::Context;
use crate::intake::{show_problems, summary, take_in};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm};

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
    #[serde(skip)]
    attachments: Report,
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
        let chosen = context.sources(&self.names)?;
        // Side by side, so that one account's years of history keep no other's new mail waiting.
        let (home, now) = (&context.home, context.fixed_now);
        let sources = match chosen[..] {
            [(name, settings)] => vec![sync(context, name, settings)?],
            _ => thread::scope(|scope| {
                let running: Vec<_> = chosen
                    .iter()
                    .map(|&(name, settings)| {
                        scope.spawn(move || sync(&Context::new(home.clone(), now), name, settings))
                    })
                    .collect();
                running.into_iter().map(hub::join).collect::<Result<_>>()
            })?,
        };
        Ok(Synced {
            sources,
            attachments: Report {
                warnings: super::extract::in_passing(context)?,
                ..Report::default()
            },
        })
    }
}

fn sync(context: &Context, name: &str, settings: &Settings) -> Result<SourceRun> {
    // Two runs of one source would each take the other's new mail for their own.
    let _alone = Lock::wait(&context.home.lock(&format!("source-{name}")))?;
    let (collector, access, now) =
        (settings.collector(), &context.access(name), context.clock()?.now);
    let source =
        Arc::new(Source { name: name.into(), kind: collector.kind().into(), standing: true });
    let report = take_in(context, |store, feed| {
        Run { source, access, store, feed, now }.complete(collector)
    })?;
    let error = context.store()?.source(name)?.and_then(|state| state.error);
    Ok(SourceRun { name: name.into(), report, error })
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
        show_problems(&self.attachments, screen);
        if self.sources.is_empty() {
            screen.hint(super::source_list::NO_SOURCES);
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
