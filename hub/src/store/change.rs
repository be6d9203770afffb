//! What collectors tell the store.

use std::collections::HashSet;

use serde::Serialize;

use super::Packed;
use crate::metric::{Name, Sample};
use crate::{Id, Key};

/// Somewhere that signals come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub kind: String,
    /// Whether it is expected to stay fresh. An import is an archive, which cannot go stale by age.
    pub standing: bool,
}

/// A signal, seen at a place in a source.
#[derive(Debug)]
pub struct Sighting {
    /// The signal's name in its source. `None` if it has none, as in an mbox.
    pub locator: Option<String>,
    pub labels: Vec<String>,
    pub signal: Packed,
}

#[derive(Debug)]
pub enum Change {
    Put(Box<Sighting>),
    Relabel {
        locator: String,
        labels: Vec<String>,
    },
    /// The signal at one place is now at another, and need not be read again.
    Move {
        from: String,
        to: String,
        labels: Vec<String>,
    },
    /// This place is gone upstream. Its signal is flagged, not erased.
    Remove {
        locator: String,
    },
    /// Ends a snapshot: every place that is not in this complete listing is gone.
    Retain(HashSet<String>),
    /// Replaces what the source has for a metric between the first and last day of these samples.
    ReplaceSamples(Name, Vec<Sample>),
    /// Adds to what the source has. Samples take the place of those at the same time.
    MergeSamples(Name, Vec<Sample>),
    AddSample(Name, Sample),
    /// The source is a health export that reaches to this instant. It is a newer edition of the
    /// earlier exports of its kind or, if `is_piece`, adds to them.
    Edition {
        as_of: jiff::Timestamp,
        is_piece: bool,
    },
    /// Flags all of the source's samples as gone.
    WithdrawSamples,
    /// The same signal, read again from its original by the current parsers.
    Derive(Key, Box<Packed>),
    AttachedText(Key, String),
    /// Where to resume. It commits together with the changes before it.
    Cursor(Option<String>),
    /// The form that the changes of this batch are the effect of.
    Receipt(super::Receipt),
    /// The change before this can be undone: the captured signal's identity, and its original before that, if it had one.
    Undoable(crate::Digest, Option<Vec<u8>>),
    /// The key of the edit that the change before this has undone.
    Undone(Key),
    Succeeded,
    Failed(String),
}

/// What a run of changes did. Signals and metric samples both count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub removed: usize,
    /// The last signal that was put.
    #[serde(skip)]
    pub last: Option<Id>,
}
