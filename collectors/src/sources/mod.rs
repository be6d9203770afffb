//! Standing sources: places that are read again at every sync.

pub mod maildir;
pub(crate) mod mbox_file;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use hub::Result;
use hub::store::{Change, Source, SourceState, Store};
use serde::{Deserialize, Serialize};

use crate::pipeline::Feed;

/// A source's entry in the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Settings {
    Maildir { path: PathBuf },
}

impl Settings {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Maildir { .. } => "maildir",
        }
    }

    /// Where it is, for people.
    pub fn location(&self) -> String {
        match self {
            Self::Maildir { path } => path.display().to_string(),
        }
    }

    /// Whether it can be read, without reading it.
    pub fn test(&self) -> Result<(), String> {
        match self {
            Self::Maildir { path } => maildir::folders(path).map(drop),
        }
    }

    /// Feeds what changed since the last run, then whether the run succeeded.
    pub fn collect(&self, name: &str, store: &Store, feed: &mut Feed) -> Result<()> {
        let source =
            Arc::new(Source { name: name.into(), kind: self.kind().into(), standing: true });
        match self {
            Self::Maildir { path } => maildir::collect(path, &source, store, feed),
        }
    }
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

/// The kind of a source that is no longer read.
pub const RETIRED: &str = "removed";
