//! Standing sources, which are read again at every sync, and the files that are read like them.

pub mod imap;
pub mod jmap;
pub mod maildir;
pub(crate) mod mbox_file;
pub mod providers;
pub(crate) mod zip_file;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use hub::store::{Change, Source, SourceState, Store};
use hub::{Error, Result};
use jiff::Timestamp;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::net::secret::Secret;
use crate::pipeline::Feed;

/// The kind of a source that is no longer read.
pub const RETIRED: &str = "removed";

/// A source's entry in the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Settings {
    Maildir(maildir::Settings),
    Imap(imap::Settings),
    Jmap(jmap::Settings),
}

/// What each kind of source can do. [`Error::Refused`] means that the source failed, and not the hub.
pub trait Collector {
    fn kind(&self) -> &'static str;

    /// Where it is, for people.
    fn location(&self) -> String;

    fn secret(&self) -> Option<&Secret> {
        None
    }

    /// Checks that it can be read, and says what is there.
    fn test(&self, access: &Access) -> Result<String>;

    /// Feeds what changed since the last run.
    fn collect(&self, run: &mut Run<'_>) -> Result<()>;

    /// Lists everything that the source holds, and compares that with the store.
    fn audit(&self, name: &str, access: &Access, store: &Store) -> Result<Audit>;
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
    pub now: Timestamp,
}

#[derive(Debug, Default)]
pub struct Audit {
    pub listed: usize,
    /// What the source has and the store lacks, each with the reason.
    pub missing: Vec<(String, String)>,
}

const NOT_FETCHED: &str = "it has not been fetched yet";

impl Settings {
    pub fn collector(&self) -> &dyn Collector {
        match self {
            Self::Maildir(settings) => settings,
            Self::Imap(settings) => settings,
            Self::Jmap(settings) => settings,
        }
    }
}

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
fn saved_cursor<T: DeserializeOwned>(store: &Store, name: &str) -> Result<Option<T>> {
    Ok(store.source(name)?.and_then(|state| serde_json::from_str(&state.cursor?).ok()))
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
