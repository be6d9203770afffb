use anyhow::Result;
use hub::store::SourceState;
use serde::Serialize;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm, dim};

/// List the sources that `hub sync` reads
#[derive(clap::Args)]
pub struct SourceList {}
register!(SourceList);

#[derive(Serialize)]
pub struct Listed {
    pub sources: Vec<Standing>,
}

#[derive(Serialize)]
pub struct Standing {
    #[serde(flatten)]
    pub state: SourceState,
    location: String,
}

impl Verb for SourceList {
    const NAME: &'static str = "source list";
    const CLASS: Class = Class::Read;
    type Output = Listed;

    fn run(self, context: &Context) -> Result<Listed> {
        let store = context.store()?;
        let mut sources = Vec::new();
        for (name, settings) in context.sources(&[])? {
            let collector = settings.collector();
            let unread = || SourceState {
                name: name.into(),
                kind: settings.kind.name.into(),
                standing: true,
                last_success: None,
                error: None,
            };
            let state = store.source(name)?.filter(|state| state.standing).unwrap_or_else(unread);
            sources.push(Standing { state, location: collector.location() });
        }
        Ok(Listed { sources })
    }
}

/// "synced 06:50", and whether the last attempt failed.
pub fn freshness(source: &SourceState, clock: &hub::Clock) -> String {
    let when = source.last_success.map(|last| {
        format!("{} {}", if source.standing { "synced" } else { "as of" }, clock.name_instant(last))
    });
    dim(when.unwrap_or("never read".into()))
        + &source.error.as_ref().map(|_| alarm("  failed")).unwrap_or_default()
}

pub const NO_SOURCES: &str =
    "There are no standing sources. `hub source add --help` shows how to add one.";

impl Outcome for Listed {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let row = |Standing { state, location }: &Standing| {
            [state.name.clone(), state.kind.clone(), location.clone(), freshness(state, clock)]
        };
        screen.table("", self.sources.iter().map(row), &[]);
        if self.sources.is_empty() {
            screen.hint(NO_SOURCES);
        }
    }
}
