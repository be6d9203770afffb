//! Brings each collection up to date: by its sync token if it has one, and otherwise by ETags.

use std::collections::{BTreeMap, HashSet};

use hub::{Error, Result};
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::discovery::{self, Collection};
use crate::formats::Item;
use crate::sources::Run;

/// How many resources are asked for at once.
const BATCH: usize = 200;

/// By each collection's path.
pub type Cursor = BTreeMap<String, Known>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Known {
    name: String,
    mark: Option<String>,
    token: Option<String>,
    /// Of the resources that have been fetched, by their paths.
    pub etags: BTreeMap<String, Option<String>>,
}

/// A place's locator is its collection's path, its resource's path and its item, one a line.
fn prefix(parts: &[&str]) -> String {
    parts.iter().flat_map(|part| [part, "\n"]).collect()
}

pub fn sync(client: &Client, run: &mut Run<'_>) -> Result<()> {
    let (saved, mut cursor): (Cursor, _) = (run.cursor()?, Cursor::new());
    for collection in discovery::collections(client)? {
        // Its name is its items' label, so a renamed one is read again.
        let known =
            saved.get(&collection.path).filter(|known| known.name == collection.name).cloned();
        let mut known =
            known.unwrap_or_else(|| Known { name: collection.name.clone(), ..Known::default() });
        match update(client, &collection, &mut known, run) {
            Err(Error::Refused(reason)) => run.feed.fail(&collection.name, reason),
            other => other?,
        }
        cursor.insert(collection.path, known);
    }
    if cursor != saved {
        let is_gone = |locator: &String| {
            locator.lines().next().is_none_or(|collection| !cursor.contains_key(collection))
        };
        run.remove(run.held("")?.into_iter().filter(is_gone))?;
        run.save(&cursor);
    }
    Ok(())
}

fn update(
    client: &Client,
    collection: &Collection,
    known: &mut Known,
    run: &mut Run<'_>,
) -> Result<()> {
    if collection.mark.is_some() && collection.mark == known.mark {
        return Ok(());
    }
    let listing = match client.changes(&collection.url, known.token.as_deref())? {
        // A refused token costs a listing. The ETags still spare fetching everything again.
        None if known.token.is_some() => client.changes(&collection.url, None)?,
        listing => listing,
    };
    let listing = listing.map_or_else(|| client.list(&collection.url), Ok)?;

    let (failures, place) =
        (run.feed.failures(), |resource: &str| prefix(&[&collection.path, resource]));
    let is_new = |(path, (_, etag)): &(&String, &(_, Option<String>))| {
        etag.is_none() || known.etags.get(*path) != Some(etag)
    };
    let wanted: Vec<_> = listing.changed.iter().filter(is_new).collect();
    run.feed.expect(wanted.len() as u64);
    for batch in wanted.chunks(BATCH) {
        // One resource that spoils the reply must not cost the others, which are then fetched singly.
        let mut fetched = client
            .fetch_all(&collection.url, batch.iter().map(|(_, (url, _))| url))
            .unwrap_or_default();
        for &(path, (url, etag)) in batch {
            run.feed.advance(1);
            let body = fetched
                .remove(path)
                .map_or_else(|| client.fetch(url), |text| Ok(Ok(Some(text.into_bytes()))))?;
            match body
                .and_then(|bytes| bytes.map(|bytes| (client.protocol.split)(&bytes)).transpose())
            {
                Ok(Some(items)) => {
                    put(items, place(path), &collection.name, run)?;
                    known.etags.insert(path.clone(), etag.clone());
                }
                // It was deleted a moment ago, which the next listing will say.
                Ok(None) => {}
                Err(reason) => run.feed.fail(path, reason),
            }
        }
    }

    let held = if listing.deleted.is_none() {
        run.held(&prefix(&[&collection.path]))?
    } else {
        Vec::new()
    };
    let mut deleted =
        listing.deleted.clone().unwrap_or_else(|| known.etags.keys().cloned().collect());
    deleted.extend(held.iter().filter_map(|locator| locator.lines().nth(1)).map(str::to_owned));
    for path in deleted.iter().filter(|path| !listing.changed.contains_key(*path)) {
        run.remove(run.held(&place(path))?)?;
        known.etags.remove(path);
    }
    // With the old token, the next run is told again of what this one missed.
    if run.feed.failures() == failures {
        (known.token, known.mark) = (listing.token, collection.mark.clone());
    }
    Ok(())
}

/// Replaces what one resource gave: a series with its changed occurrences, or a card.
fn put(items: Vec<Item>, place: String, label: &str, run: &mut Run<'_>) -> Result<()> {
    let mut gone: HashSet<_> = run.held(&place)?.into_iter().collect();
    for item in items {
        let (locator, labels) = (format!("{place}{}", item.locator), vec![label.to_owned()]);
        gone.remove(&locator);
        run.feed
            .push(&run.source, item.text.len(), |parsed| parsed.put_item(locator, labels, item))?;
    }
    run.remove(gone)
}
