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

impl Verb for SourceRemove {
    const NAME: &'static str = "source remove";
    const CLASS: Class = Class::Local;
    type Output = Removed;

    fn run(self, context: &Context) -> Result<Removed> {
        let store = context.store()?;
        let is_configured = context.config()?.sources.contains_key(&self.name);
        let path =
            std::fs::canonicalize(&self.name).or_else(|_| std::path::absolute(&self.name))?;
        let known = match store.source(&self.name)? {
            None if !is_configured => store.source(&path.to_string_lossy())?,
            known => known,
        };
        let known = known.filter(|state| state.name != collectors::capture::SOURCE);
        if known.is_none() && !is_configured {
            anyhow::bail!("there is no source called {}; `hub status` lists them", self.name);
        }
        Config::edit(&context.home, |config| {
            config
                .get_mut("sources")
                .and_then(|sources| sources.as_table_like_mut()?.remove(&self.name));
            Ok(())
        })?;
        if is_configured {
            hub::files::remove(&context.home.secret(&self.name))?;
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
