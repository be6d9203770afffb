use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use collectors::{capture, sources};
use hub::store::SourceState;
use hub::{Kind, text};
use serde::Serialize;

use super::source_list::{SourceList, freshness};
use crate::Context;
use crate::host::Host;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Show what the hub holds, and how fresh each source is
#[derive(clap::Args)]
pub struct Status {}
register!(Status);

/// With more imports of one kind than this, the terminal shows their number.
const MOST_LISTED: usize = 6;

#[derive(Serialize)]
pub struct Holdings {
    home: PathBuf,
    mirror: PathBuf,
    signals: usize,
    by_kind: BTreeMap<Kind, usize>,
    metrics: Vec<String>,
    sources: Vec<SourceState>,
    host: Host,
    /// Whether the daemon is running.
    daemon: bool,
}

/// The standing sources, then the imports.
pub fn sources(context: &Context) -> Result<Vec<SourceState>> {
    let mut sources = context.store()?.sources()?;
    sources.retain(|source| {
        !source.standing && source.name != capture::SOURCE && source.kind != sources::RETIRED
    });
    sources.extend(SourceList {}.run(context)?.sources.into_iter().map(|source| source.state));
    sources.sort_by_key(|source| (!source.standing, source.kind.clone()));
    Ok(sources)
}

impl Verb for Status {
    const NAME: &'static str = "status";
    const CLASS: Class = Class::Read;
    type Output = Holdings;

    fn run(self, context: &Context) -> Result<Holdings> {
        let store = context.store()?;
        let by_kind = store.count_by_kind()?;
        Ok(Holdings {
            home: context.home.folder().to_owned(),
            mirror: context.mirror()?.folder,
            signals: by_kind.values().sum(),
            by_kind,
            metrics: store.metrics()?.into_iter().map(|metric| metric.name).collect(),
            sources: sources(context)?,
            host: Host::look(&context.home),
            daemon: crate::daemon::is_running(&context.home)?,
        })
    }
}

impl Outcome for Holdings {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.heading(&text::count(self.signals, "signal"));
        screen.table(
            "  ",
            self.by_kind
                .iter()
                .map(|(kind, &count)| [text::number(count as f64), kind.name().into()]),
            &[0],
        );
        if !self.metrics.is_empty() {
            screen.heading(&text::count(self.metrics.len(), "metric"));
            screen.line(format!("  {}", self.metrics.join(", ")));
        }
        let clock = screen.clock;
        let row = |name: String, source: &SourceState| {
            [source.kind.clone(), name, freshness(source, clock)]
        };
        let mut rows = Vec::new();
        for group in self.sources.chunk_by(|a, b| !a.standing && !b.standing && a.kind == b.kind) {
            match group.iter().max_by_key(|source| source.last_success) {
                Some(latest) if group.len() > MOST_LISTED => {
                    rows.push(row(text::count(group.len(), "import"), latest))
                }
                _ => rows
                    .extend(group.iter().map(|source| row(text::one_line(&source.name), source))),
            }
        }
        if !rows.is_empty() {
            screen.heading("Sources");
            screen.table("  ", rows, &[]);
        }
        screen.heading("Machine");
        screen.line(format!(
            "  {}; the daemon is {}running",
            self.host.describe(),
            if self.daemon { "" } else { "not " }
        ));
        screen.heading("Folders");
        screen.table(
            "  ",
            [("home", &self.home), ("mirror", &self.mirror)]
                .map(|(name, path)| [name.into(), path.display().to_string()]),
            &[],
        );
    }
}
