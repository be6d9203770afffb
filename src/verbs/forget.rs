use anyhow::{Context as _, Result, ensure};
use hub::files::{self, Lock};
use hub::{Key, label, text};
use serde::Serialize;

use super::publish::Publish;
use super::render::Render;
use crate::config::Config;
use crate::follow::Followers;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;
use crate::{Context, prompt};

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
}

impl Forget {
    /// The signals, and the number of samples.
    fn matches(&self, context: &Context) -> Result<(Vec<Key>, usize)> {
        let (store, query) = (context.store()?, self.query.join(" "));
        let (all, samples) = match &self.source {
            Some(name) => store.held_only_by(&super::source_remove::known(context, name)?)?,
            None => {
                let is_positive =
                    |word: &str| !word.starts_with('-') && word.contains(char::is_alphanumeric);
                ensure!(
                    query.split_whitespace().any(is_positive),
                    Usage("name what to erase, and not only what to keep".into())
                );
                (
                    Followers::new(context)?
                        .current_index(store)?
                        .all_anywhere(&query, context.clock()?)?,
                    0,
                )
            }
        };
        let sealed = Vec::from_iter(
            store
                .labelled(
                    hub::notebook::SOURCE,
                    label::VAULT,
                    &(jiff::Timestamp::MIN..jiff::Timestamp::MAX),
                )?
                .iter()
                .map(|item| item.key),
        );
        Ok((all.into_iter().filter(|key| !sealed.contains(key)).collect(), samples))
    }
}

impl Verb for Forget {
    const NAME: &'static str = "forget";
    const CLASS: Class = Class::Consequential;
    type Output = Forgotten;

    fn describe(&self, context: &Context) -> Result<String> {
        let (keys, samples) = self.matches(context)?;
        let titles = keys
            .iter()
            .rev()
            .take(8)
            .map(|key| {
                Ok(format!("\n  {}", text::shorten(&context.store()?.signal(*key)?.title, 70)))
            })
            .collect::<Result<String>>()?;
        let samples =
            (samples > 0).then(|| format!(" and {}", text::count(samples, "measurement")));
        Ok(format!(
            "This erases {}{} for good{}{titles}",
            text::count(keys.len(), "signal"),
            samples.unwrap_or_default(),
            if titles.is_empty() { "." } else { ", such as:" }
        ))
    }

    fn run(self, context: &Context) -> Result<Forgotten> {
        let (store, (keys, samples)) = (context.store()?, self.matches(context)?);
        let source = self
            .source
            .as_ref()
            .map(|name| super::source_remove::known(context, name))
            .transpose()?;
        if !keys.is_empty() || source.is_some() {
            if !self.yes && context.chat.is_none() {
                prompt::tell(&self.describe(context)?);
                ensure!(prompt::confirm("Erase?"), "nothing was erased; add --yes to erase it");
            }
            let _no_sync = source
                .as_ref()
                .filter(|name| !name.contains('/'))
                .map(|name| Lock::wait(&context.home.lock(&format!("source-{name}"))))
                .transpose()?;
            let paths = keys
                .iter()
                .map(|key| store.document_path(store.signal(*key)?.document))
                .collect::<hub::Result<_>>()?;
            files::replace_durably(&context.home.unfinished_erasure(), &[])?;
            if let Some(name) = source.as_ref().filter(|name| {
                context.config().is_ok_and(|config| config.sources.contains_key(*name))
            }) {
                Config::edit(&context.home, |document| {
                    document["sources"].as_table_like_mut().map(|sources| sources.remove(name));
                    Ok(())
                })?;
                files::remove(&context.home.secret(name))?;
            }
            source
                .iter()
                .filter(|path| std::path::Path::new(path).parent() == Some(&context.home.files()))
                .try_for_each(|sent| files::remove(sent.as_ref()))?;
            context.mirror()?.erase(&paths)?;
            store.erase(&keys, source.as_deref(), context.clock()?.now)?;
        }
        finish(&Context::new(context.home.clone(), context.fixed_now))?;
        Ok(Forgotten { erased: keys.len(), samples })
    }
}

/// Removes every trace of what the store has erased. A run that is cut short is taken up by the next refresh.
pub fn finish(context: &Context) -> Result<()> {
    let (home, store) = (&context.home, context.store()?);
    if !home.unfinished_erasure().exists() {
        return Ok(());
    }
    Followers::new(context)?.start_over(store)?;
    files::remove(&home.scratch())?;
    home.chat().exists().then(|| chat::Ledger::open(&home.chat())?.forget_texts()).transpose()?;
    home.jobs().exists().then(|| jobs::History::open(&home.jobs())?.forget_texts()).transpose()?;
    let site = Render {}.run(context)?.files;
    store.scrub()?;
    if context.site_settings().is_ok() {
        Publish::forced().publish(context, &site, false).context(
            "it is erased here, but may still be on your site; the next `hub refresh` tries again",
        )?;
    }
    Ok(files::remove(&home.unfinished_erasure())?)
}

impl Outcome for Forgotten {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!(
            "Erased {} and {}.",
            text::count(self.erased, "signal"),
            text::count(self.samples, "measurement")
        ));
        screen.hint("Backups and exports that you made earlier, and your chat's history, still hold what they held.");
    }
}
