use anyhow::Result;
use serde::Serialize;

use crate::Context;
use crate::config::Config;
use crate::intake::take_in;
use crate::registry::Usage;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use collectors::sources::Settings;

/// Add a source that `hub sync` keeps reading
#[derive(clap::Args)]
pub struct SourceAdd {
    /// What it is
    kind: SourceKind,
    /// Your name for it: letters, digits, `-` and `_`
    #[arg(value_parser = name)]
    name: String,
    /// The folder, for a Maildir or a tree of them
    #[arg(long)]
    path: Option<std::path::PathBuf>,
}
register!(SourceAdd);

#[derive(Clone, Copy, clap::ValueEnum)]
enum SourceKind {
    Maildir,
}

fn name(text: &str) -> Result<String, &'static str> {
    if text == collectors::capture::SOURCE {
        return Err("that name belongs to your own notes and to-dos; choose another");
    }
    let is_plain =
        !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c));
    is_plain.then(|| text.to_owned()).ok_or("use letters, digits, `-` and `_`")
}

#[derive(Serialize)]
pub struct Added {
    name: String,
}

impl Verb for SourceAdd {
    const NAME: &'static str = "source add";
    const CLASS: Class = Class::Local;
    type Output = Added;

    fn run(self, context: &Context) -> Result<Added> {
        let settings = match self.kind {
            SourceKind::Maildir => {
                let path = self
                    .path
                    .ok_or_else(|| Usage("a Maildir needs its folder; add --path FOLDER".into()))?;
                Settings::Maildir { path: std::path::absolute(path)? }
            }
        };
        settings.test().map_err(anyhow::Error::msg)?;
        take_in(context, |_, _| Ok(()))?;
        if context.config()?.sources.get(&self.name).is_some_and(|known| *known != settings) {
            anyhow::bail!(
                "there is already a source called {0}; choose another name, or run `hub source remove {0}` first",
                self.name
            );
        }
        Config::edit(&context.home, |config| {
            let mut sources = toml_edit::Table::new();
            sources.set_implicit(true);
            config["sources"].or_insert(sources.into())[&self.name] =
                toml_edit::ser::to_document(&settings)?.into_table().into();
            Ok(())
        })?;
        Ok(Added { name: self.name })
    }
}

impl Outcome for Added {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("Added the source {}.", self.name));
        screen.hint("Next: `hub sync` reads it.");
    }
}
