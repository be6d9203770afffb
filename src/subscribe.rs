//! Makes a source of each feed that an OPML file lists.

use std::collections::BTreeSet;

use anyhow::Result;
use collectors::formats::opml::Subscription;
use collectors::pipeline::{Failure, Report};
use collectors::sources::{Given, Settings};
use hub::text;

use crate::Context;
use crate::config::{self, Config};

/// Returns the names of the new sources, and counts them in `report`. None is fetched yet.
pub fn feeds(
    context: &Context,
    feeds: Vec<Subscription>,
    report: &mut Report,
) -> Result<Vec<String>> {
    let mut added = Vec::new();
    if feeds.is_empty() {
        return Ok(added);
    }
    let known = &context.config()?.sources;
    let mut names: BTreeSet<String> =
        known.keys().cloned().chain([collectors::capture::SOURCE.into()]).collect();
    let mut urls: BTreeSet<String> = known
        .values()
        .filter(|source| source.kind.name == "feed")
        .map(|source| source.collector().location())
        .collect();
    Config::edit(&context.home, |document| {
        for Subscription { title, url } in feeds {
            let settings =
                match Settings::new("feed", &mut Given::new(|_| None).with("url", Some(&url))) {
                    Ok(settings) => settings,
                    Err(reason) => {
                        report.failed.push(Failure { path: title, reason });
                        continue;
                    }
                };
            if !urls.insert(url) {
                report.tally.unchanged += 1;
                continue;
            }
            let slug = Some(text::slug(&title, 40))
                .filter(|slug| !slug.is_empty())
                .unwrap_or("feed".into());
            let numbered = (2..).map(|nth| format!("{slug}-{nth}"));
            let name = [slug.clone()]
                .into_iter()
                .chain(numbered)
                .find(|name| names.insert(name.clone()))
                .unwrap_or_default();
            config::put(document, &["sources"], &name, &settings)?;
            report.tally.added += 1;
            added.push(name);
        }
        Ok(())
    })?;
    Ok(added)
}
