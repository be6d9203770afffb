use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::Context;
use crate::config::Config;
use crate::intake::take_in;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Stop reading a source, or retire an imported file
///
/// Its saved secret is deleted, and nothing else. Its mail stays searchable; its events and tasks leave the agenda and the
/// briefing, and are found with `in:anywhere`; its measurements no longer count.
#[derive(clap::Args)]
pub struct SourceRemove {
    /// A source's name, or the path of an imported file or folder
    name: String,
}
register!(SourceRemove);

#[derive(Serialize)]
pub struct Removed {
    name: String,
}

/// The store's names for a source, for an import that is given by any path to it, or for all imports from a folder.
pub fn known(context: &Context, given: &str) -> Result<Vec<String>> {
    let mut names =
        Vec::from_iter(context.store()?.sources()?.into_iter().map(|source| source.name));
    names.retain(|name| name != collectors::capture::SOURCE);
    if context.config()?.sources.contains_key(given) || names.iter().any(|name| name == given) {
        return Ok(vec![given.into()]);
    }
    let path = std::fs::canonicalize(given).or_else(|_| std::path::absolute(given))?;
    names.retain(|name| Path::new(name).starts_with(&path));
    anyhow::ensure!(
        !names.is_empty(),
        "there is no source called {given}; `hub status` lists them"
    );
    Ok(names)
}

impl Verb for SourceRemove {
    const NAME: &'static str = "source remove";
    const CLASS: Class = Class::Local;
    type Output = Removed;

    fn run(self, context: &Context) -> Result<Removed> {
        let names = known(context, &self.name)?;
        if context.config()?.sources.contains_key(&self.name) {
            Config::remove_source(&context.home, &self.name)?;
        }
        take_in(context, |store, feed| {
            for name in &names {
                store
                    .source(name)?
                    .into_iter()
                    .for_each(|state| collectors::sources::retire(state, feed));
            }
            Ok(())
        })?;
        Ok(Removed { name: self.name })
    }
}

impl Outcome for Removed {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("Removed the source {}. Its data stays.", self.name));
    }
}
