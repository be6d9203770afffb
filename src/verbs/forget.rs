use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use hub::metric::Name;
use hub::store::Unwanted;
use hub::{Key, Kind, notebook, text};
use serde::Serialize;

use super::source_remove::known;
use crate::erasure::{self, Erasure};
use crate::follow::Followers;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;
use crate::{Context, prompt, talk};

/// Erase what a query matches, a whole source or a metric, from store, index, mirror and site, for good
///
/// It takes Spam, Trash and struck notes too. No sync or import brings back what a query has erased.
/// Your backups and the source itself are not touched.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct Forget {
    /// As for `hub search`
    #[arg(group = "what", allow_hyphen_values = true)]
    query: Vec<String>,
    /// Remove this source, or this imported file or folder, with its measurements and all that only it holds
    #[arg(group = "what", long, value_name = "NAME")]
    source: Option<String>,
    /// Remove every measurement of this metric
    #[arg(group = "what", long, value_name = "NAME")]
    metric: Option<String>,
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
    /// How many items of the vault match. They stay.
    sealed: usize,
}

/// The files sent to the bot that these came from, or that a note among them keeps.
fn sent_files(context: &Context, signals: &[Key], unwanted: &Unwanted) -> Result<Vec<PathBuf>> {
    let (store, folder) = (context.store()?, context.home.files());
    let Ok(folder) = folder.canonicalize() else { return Ok(Vec::new()) };
    let sources = match unwanted {
        Unwanted::Sources(names) => names.iter().cloned().collect(),
        _ => store.holders(signals)?,
    };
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

struct Plan {
    erasure: Erasure,
    signals: Vec<Key>,
    samples: usize,
    sealed: usize,
}

impl Forget {
    /// Without the vault's items, and how many those are.
    fn matches(&self, context: &Context) -> Result<(Vec<Key>, usize)> {
        let (store, query) = (context.store()?, self.query.join(" "));
        ensure!(
            index::query::parse(&query).is_narrow(),
            Usage("name what to erase, and not only what to keep".into())
        );
        let mut signals = Followers::new(context)?
            .current_index(store)?
            .all_anywhere(&query, context.clock()?)?;
        let vault = super::vault::items(context)?;
        let sealed =
            signals.extract_if(.., |key| vault.iter().any(|item| item.key == *key)).count();
        Ok((signals, sealed))
    }

    fn plan(&self, context: &Context) -> Result<Plan> {
        let store = context.store()?;
        let lineage = store.position()?.lineage;
        let (unwanted, sealed) = match (&self.source, &self.metric) {
            (Some(name), _) => (Unwanted::Sources(known(context, name)?), 0),
            (_, Some(name)) => {
                let metric =
                    Name::parse(name).and_then(|name| store.metric(&name.name).transpose());
                let metric = metric.with_context(|| {
                    format!("there is no metric called {name}; `hub metrics` lists them")
                })??;
                (Unwanted::Metric(metric.name), 0)
            }
            _ => self.matches(context).map(|(keys, sealed)| (Unwanted::Signals(keys), sealed))?,
        };
        let (signals, samples) = store.extent(&unwanted)?;
        let files = sent_files(context, &signals, &unwanted)?;
        Ok(Plan { erasure: Erasure { lineage, unwanted, files }, signals, samples, sealed })
    }
}

impl Plan {
    fn describe(&self, context: &Context) -> Result<String> {
        let counts = [
            (self.signals.len(), "signal"),
            (self.samples, "measurement"),
            (self.erasure.files.len(), "sent file"),
        ];
        let counts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| text::count(*count, what));
        let (what, mut titles) = (text::listed(counts, " and "), String::new());
        for key in self.signals.iter().rev().take(8) {
            titles += &format!("\n  {}", text::shorten(&context.store()?.signal(*key)?.title, 70));
        }
        Ok(match (what.is_empty(), titles.is_empty()) {
            (true, _) => {
                "Nothing matches. This erases only earlier versions of what has been edited.".into()
            }
            (_, true) => format!("This erases {what} for good."),
            _ => format!("This erases {what} for good, such as:{titles}"),
        })
    }
}

impl Verb for Forget {
    const NAME: &'static str = "forget";
    const CLASS: Class = Class::Consequential;
    type Output = Forgotten;

    fn describe(&self, context: &Context) -> Result<String> {
        self.plan(context)?.describe(context)
    }

    fn run(self, context: &Context) -> Result<Forgotten> {
        // One that was cut short goes first.
        erasure::finish_here(context)?;
        let plan = self.plan(context)?;
        if !self.yes && context.chat.is_none() {
            prompt::tell(&plan.describe(context)?);
            ensure!(prompt::confirm("Erase?"), "nothing was erased; add --yes to erase it");
        }
        // Also with no match: words that were edited out are still on disk.
        let Plan { erasure, signals, samples, sealed } = plan;
        erasure.carry_out(context)?;
        erasure::finish(context)?;
        Ok(Forgotten { erased: signals.len(), samples, untouched: context.home.replaced(), sealed })
    }
}

impl Outcome for Forgotten {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(match (self.erased, self.samples) {
            (0, 0) => {
                "Nothing matches. Only earlier versions of what was edited are erased.".into()
            }
            (erased, samples) => format!(
                "Erased {} and {}.",
                text::count(erased, "signal"),
                text::count(samples, "measurement")
            ),
        });
        if self.sealed > 0 {
            screen.problem(
                "warning",
                "what matches in the vault stays; run `hub vault remove`, and then this again",
            );
        }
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
