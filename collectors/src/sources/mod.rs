//! Standing sources, which are read again at every sync. A line here puts one in the registry.

pub(crate) mod command;
mod dav;
mod drop_folder;
mod feed;
mod git;
mod ics;
mod imap;
mod jmap;
pub(crate) mod maildir;
mod notes;
pub(crate) mod todoist;
pub(crate) mod uptime;
pub(crate) mod weather;

pub mod providers;
mod registry;
mod subscription;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use hub::store::{Change, Source, SourceState, Store};
use hub::{Clock, Error, Result};
use jiff::Timestamp;
pub use registry::{Given, Kind, Settings, kinds};
use registry::{Setup, register};
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::pipeline::Feed;
use net::secret::Secret;

/// The kind of a source that is no longer read.
pub const RETIRED: &str = "removed";

/// What each kind of source can do. [`Error::Refused`] means that the source failed, and not the hub.
pub trait Collector: Send + Sync {
    /// Where it is, for people.
    fn location(&self) -> String;

    fn secret(&self) -> Option<&Secret> {
        None
    }

    /// An address of the owner's that the source knows them by.
    fn owner(&self) -> Option<&str> {
        None
    }

    /// Gets the secret by a dialogue of its own, if it has one. `tell` speaks to the owner.
    fn sign_in(&self, _tell: &dyn Fn(&str)) -> Result<Option<SecretString>> {
        Ok(None)
    }

    /// Checks that it can be read, and says what is there.
    fn test(&self, access: &Access) -> Result<String>;

    /// Feeds what changed since the last run.
    fn collect(&self, run: &mut Run<'_>) -> Result<()>;

    /// Lists everything that the source holds, and compares that with the store. `None` for a
    /// source that has no listing apart from its content.
    fn audit(&self, _name: &str, access: &Access, _store: &Store) -> Result<Option<Audit>> {
        self.test(access).map(|_| None)
    }
}

/// How a source gets its secret.
#[derive(Default)]
pub struct Access {
    /// Where it is kept if it is kept in a file.
    pub file: PathBuf,
    /// One that has been typed and not saved yet.
    pub given: Option<SecretString>,
}

impl Access {
    fn read(&self, secret: &Secret) -> Result<SecretString> {
        self.given.clone().map_or_else(|| secret.read(&self.file), Ok)
    }
}

/// One sync of one source.
pub struct Run<'a> {
    pub source: Arc<Source>,
    pub access: &'a Access,
    pub store: &'a Store,
    pub feed: &'a mut Feed,
    pub clock: &'a Clock,
    /// Folders that are never read: the hub's own home and mirror.
    pub excluded: &'a [PathBuf],
}

#[derive(Debug, Default)]
pub struct Audit {
    pub listed: usize,
    /// What the source has and the store lacks, each with the reason.
    pub missing: Vec<(String, String)>,
}

const NOT_FETCHED: &str = "it has not been fetched yet";

impl Run<'_> {
    /// Collects, and records whether that succeeded.
    pub fn complete(mut self, collector: &dyn Collector) -> Result<()> {
        let failed_before = self.feed.failures();
        let outcome = match collector.collect(&mut self) {
            Ok(()) if self.feed.failures() == failed_before => Change::Succeeded,
            Ok(()) => Change::Failed(format!(
                "{} could not be read",
                hub::text::count(self.feed.failures() - failed_before, "item")
            )),
            Err(Error::Refused(reason)) => {
                self.feed.fail(&self.source.name, &reason);
                Change::Failed(reason)
            }
            Err(error) => return Err(error),
        };
        self.change(outcome);
        Ok(())
    }

    /// Queues a change that commits with whatever came before it.
    fn change(&mut self, change: Change) {
        self.feed.change(&self.source, change);
    }

    /// Queues one of many changes, which may start a new batch.
    fn queue(&mut self, change: Change) -> Result<()> {
        self.feed.push(&self.source, 0, |parsed| parsed.change(change))
    }

    fn save(&mut self, cursor: &impl Serialize) {
        self.change(Change::Cursor(serde_json::to_string(cursor).ok()));
    }

    fn cursor<T: DeserializeOwned + Default>(&self) -> Result<T> {
        Ok(saved_cursor(self.store, &self.source.name)?.unwrap_or_default())
    }

    /// The locators of the places that the source has under `prefix`.
    fn held(&self, prefix: &str) -> Result<Vec<String>> {
        self.store.locators(&self.source.name, prefix)
    }

    fn remove(&mut self, locators: impl IntoIterator<Item = String>) -> Result<()> {
        locators.into_iter().try_for_each(|locator| self.queue(Change::Remove { locator }))
    }

    fn put_mail(
        &mut self,
        locator: String,
        labels: Vec<String>,
        raw: Vec<u8>,
        received: Option<Timestamp>,
    ) -> Result<()> {
        self.feed.push(&self.source, raw.len(), move |parsed| {
            parsed.put(Some(locator), labels, crate::formats::mail::draft(raw, received).0)
        })
    }
}

/// A cursor that cannot be read is no cursor, which costs a listing and nothing else.
pub(crate) fn saved_cursor<T: DeserializeOwned>(store: &Store, name: &str) -> Result<Option<T>> {
    Ok(store.cursor(name)?.and_then(|cursor| serde_json::from_str(&cursor).ok()))
}

/// Flags everything that a source held as gone from it, and ends its alarms.
pub fn retire(state: SourceState, feed: &mut Feed) {
    let source = Arc::new(Source { name: state.name, kind: RETIRED.into(), standing: false });
    for change in [
        Change::Retain(HashSet::new()),
        Change::WithdrawSamples,
        Change::Cursor(None),
        Change::Succeeded,
    ] {
        feed.change(&source, change);
    }
}
