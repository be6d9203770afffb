use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use collectors::pipeline::Report;
use collectors::sources::{Run, Settings};
use hub::files::Lock;
use hub::store::Source;
use serde::Serialize;

use crate::Context;
use crate::intake::take_in;
use crate::progress::{show_problems, summary};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm};

/// Read what is new in your sources
#[derive(clap::Args, Default)]
pub struct Sync {
    /// The sources to read [default: all]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
}
register!(Sync);

/// Hundreds of feeds must not use up threads and file handles.
const AT_ONCE: usize = 12;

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
        let lineage = &context.store()?.position()?.lineage;
        let chosen = context.sources(&self.names)?;
        let sources = match chosen[..] {
            [(name, settings)] => vec![sync(context, name, settings, lineage)?],
            _ => side_by_side(context, &chosen, lineage)?,
        };
        hub::attention::retire(context.store()?, context.clock()?, &context.attention()?)?;
        Ok(Synced {
            sources,
            attachments: Report {
                warnings: super::extract::in_passing(context)?,
                ..Report::default()
            },
        })
    }
}

/// So that one account's years of history keep no other's new mail waiting.
fn side_by_side(
    context: &Context,
    chosen: &[(&str, &Settings)],
    lineage: &str,
) -> Result<Vec<SourceRun>> {
    let (home, now, next) = (&context.home, context.fixed_now, AtomicUsize::new(0));
    let work = || {
        let (context, mut runs) = (Context::new(home.clone(), now), Vec::new());
        while let Some((name, settings)) = chosen.get(next.fetch_add(1, Ordering::Relaxed)) {
            runs.push(sync(&context, name, settings, lineage)?);
        }
        anyhow::Ok(runs)
    };
    let runs = thread::scope(|scope| {
        let workers: Vec<_> = (0..chosen.len().min(AT_ONCE)).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(hub::join).collect::<Result<Vec<_>>>()
    })?;
    let mut runs: Vec<SourceRun> = runs.into_iter().flatten().collect();
    runs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(runs)
}

fn sync(context: &Context, name: &str, settings: &Settings, lineage: &str) -> Result<SourceRun> {
    // Two runs of one source would each take the other's new mail for their own.
    let _alone = Lock::wait(&context.home.source_lock(name))?;
    if context.store()?.position()?.lineage != lineage
        && !context.anew().config()?.sources.contains_key(name)
    {
        // It was forgotten while this waited.
        return Ok(SourceRun { name: name.into(), report: Report::default(), error: None });
    }
    let (access, clock, excluded) =
        (&context.access(name), context.clock()?, &context.own_folders()?);
    let source =
        Arc::new(Source { name: name.into(), kind: settings.kind.name.into(), standing: true });
    let report = take_in(context, |store, feed| {
        Run { source, access, store, feed, clock, excluded }.complete(settings.collector())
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
