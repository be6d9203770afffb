use std::path::PathBuf;

use anyhow::{Result, ensure};
use hub::{Key, Kind, label, notebook, text};
use jiff::Timestamp;
use serde::Serialize;

use super::source_remove::known;
use crate::erasure::{self, Erasure};
use crate::follow::Followers;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;
use crate::{Context, prompt, talk};

/// Erase what a query matches, or a whole source, from store, index, mirror and site, for good
///
/// It takes Spam, Trash and struck notes too. No sync or import brings back what a query has erased.
/// Your backups and the source itself are not touched.
#[derive(clap::Args)]
pub struct Forget {
    /// As for `hub search`
    #[arg(
        required_unless_present = "source",
        conflicts_with = "source",
        allow_hyphen_values = true
    )]
    query: Vec<String>,
    /// Remove this source or import, with its measurements and all that only it holds
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}
register!(Forget);

#[derive(Serialize)]
pub struct Forgotten {
    erased: usize,
    samples: usize,
    /// What `hub restore --replace` set aside. Nothing in these is erased.
    untouched: Vec<PathBuf>,
}

/// The files sent to the bot that these came from, or that a note among them keeps.
fn sent_files(context: &Context, signals: &[Key], source: Option<&String>) -> Result<Vec<PathBuf>> {
    let (store, folder) = (context.store()?, context.home.files());
    let Ok(folder) = folder.canonicalize() else { return Ok(Vec::new()) };
    let sources =
        source.map_or_else(|| store.holders(signals), |name| Ok([name.clone()].into()))?;
    let mut named = Vec::from_iter(sources.iter().map(PathBuf::from));
    for &key in signals.iter().filter(|_| sources.contains(notebook::SOURCE)) {
        if store.signal(key)?.details.kind() == Kind::Note {
            let note = store.body(key)?.text;
            named.extend(
                note.lines()
                    .filter_map(|line| Some(folder.join(line.strip_prefix(talk::KEPT_AS)?))),
            );
        }
    }
    let files = named.iter().filter_map(|path| path.canonicalize().ok());
    Ok(files.filter(|path| path.parent() == Some(&folder)).collect())
}

impl Forget {
    /// With the number of samples.
    fn plan(&self, context: &Context) -> Result<(Erasure, usize)> {
        let (store, query) = (context.store()?, self.query.join(" "));
        let lineage = store.position()?.lineage;
        let source = self.source.as_ref().map(|name| known(context, name)).transpose()?;
        let (mut signals, samples) = match &source {
            Some(name) => store.held_only_by(name)?,
            None => {
                ensure!(
                    index::query::parse(&query).is_narrow(),
                    Usage("name what to erase, and not only what to keep".into())
                );
                let index = Followers::new(context)?.current_index(store)?;
                (index.all_anywhere(&query, context.clock()?)?, 0)
            }
        };
        let sealed =
            store.labelled(notebook::SOURCE, label::VAULT, &(Timestamp::MIN..Timestamp::MAX))?;
        signals.retain(|key| sealed.iter().all(|item| item.key != *key));
        let files = sent_files(context, &signals, source.as_ref())?;
        Ok((Erasure { lineage, signals, source, files }, samples))
    }
}

fn describe(context: &Context, erasure: &Erasure, samples: usize) -> Result<String> {
    let mut titles = String::new();
    for key in erasure.signals.iter().rev().take(8) {
        titles += &format!("\n  {}", text::shorten(&context.store()?.signal(*key)?.title, 70));
    }
    let besides = [(samples, "measurement"), (erasure.files.len(), "sent file")];
    let besides = besides
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(" and {}", text::count(*count, what)));
    Ok(format!(
        "This erases {}{} for good{}{titles}",
        text::count(erasure.signals.len(), "signal"),
        String::from_iter(besides),
        if titles.is_empty() { "." } else { ", such as:" }
    ))
}

impl Verb for Forget {
    const NAME: &'static str = "forget";
    const CLASS: Class = Class::Consequential;
    type Output = Forgotten;

    fn describe(&self, context: &Context) -> Result<String> {
        self.plan(context).and_then(|(erasure, samples)| describe(context, &erasure, samples))
    }

    fn run(self, context: &Context) -> Result<Forgotten> {
        // One that was cut short goes first.
        erasure::finish_here(context)?;
        let (erasure, samples) = self.plan(context)?;
        let (erased, is_any) =
            (erasure.signals.len(), !erasure.signals.is_empty() || erasure.source.is_some());
        if is_any && !self.yes && context.chat.is_none() {
            prompt::tell(&describe(context, &erasure, samples)?);
            ensure!(prompt::confirm("Erase?"), "nothing was erased; add --yes to erase it");
        }
        is_any.then(|| erasure.carry_out(context)).transpose()?;
        erasure::finish(context)?;
        Ok(Forgotten { erased, samples, untouched: context.home.replaced() })
    }
}

impl Outcome for Forgotten {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!(
            "Erased {} and {}.",
            text::count(self.erased, "signal"),
            text::count(self.samples, "measurement")
        ));
        screen.hint(
            "Backups and exports that you made earlier, and your chat's history, still hold what \
             they held.",
        );
        for folder in &self.untouched {
            screen.problem(
                "warning",
                &format!(
                    "{} still holds the home from before a restore; delete it",
                    folder.display()
                ),
            );
        }
    }
}
