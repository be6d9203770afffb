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
    /// A source's name, or an imported file's path, as `hub status` shows them
    name: String,
}
register!(SourceRemove);

#[derive(Serialize)]
pub struct Removed {
    name: String,
}

/// The store's name for a source, or for an import that is given by any path to it.
pub fn known(context: &Context, given: &str) -> Result<String> {
    let path = std::fs::canonicalize(given).or_else(|_| std::path::absolute(given))?;
    for name in [given, &path.to_string_lossy()]
        .into_iter()
        .filter(|name| *name != collectors::capture::SOURCE)
    {
        if context.config()?.sources.contains_key(name) || context.store()?.source(name)?.is_some()
        {
            return Ok(name.into());
        }
    }
    anyhow::bail!("there is no source called {given}; `hub status` lists them")
}

impl Verb for SourceRemove {
    const NAME: &'static str = "source remove";
    const CLASS: Class = Class::Local;
    type Output = Removed;

    fn run(self, context: &Context) -> Result<Removed> {
        let known = context.store()?.source(&known(context, &self.name)?)?;
        if context.config()?.sources.contains_key(&self.name) {
            Config::remove_source(&context.home, &self.name)?;
        }
        if let Some(state) = known {
            take_in(context, |_, feed| {
                collectors::sources::retire(state, feed);
                Ok(())
            })?;
        }
        Ok(Removed { name: self.name })
    }
}

impl Outcome for Removed {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("Removed the source {}. Its data stays.", self.name));
    }
}
