//! Full-text search on tantivy. The index holds words and keys; everything shown comes from the store.

mod check;
mod compile;
pub mod query;
mod schema;
mod search;
mod snippet;
mod vocabulary;
mod words;
mod writer;

use std::path::Path;

use hub::store::Position;
use hub::{Key, Seq};
pub use search::{Hit, Order, Request, Results};
use serde::{Deserialize, Serialize};
pub use snippet::Marked;
pub use writer::Writer;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the search index failed: {0}; `hub rebuild` makes it anew")]
    Tantivy(String),
    #[error(transparent)]
    Hub(#[from] hub::Error),
}

impl From<tantivy::TantivyError> for Error {
    fn from(error: tantivy::TantivyError) -> Self {
        Self::Tantivy(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Tantivy(error.to_string())
    }
}

/// Raise this when the schema or the splitting of words changes, and every index is made anew.
const LAYOUT: u32 = 1;

/// Saved inside each commit, so that the index and its position can never disagree.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Progress {
    position: Position,
    /// No signal with a larger key is in the index.
    largest_key: Key,
    layout: u32,
}

pub struct Index {
    inner: tantivy::Index,
    progress: Progress,
}

impl Index {
    /// `None` if there is no readable index of this store in `folder`.
    pub fn open(folder: &Path, store: &Position) -> Option<Self> {
        let inner = tantivy::Index::open_in_dir(folder).ok()?;
        let progress: Progress = serde_json::from_str(&inner.load_metas().ok()?.payload?).ok()?;
        (progress.layout == LAYOUT && progress.position.lineage == store.lineage)
            .then_some(Self { inner, progress })
    }

    /// The last change that the index reflects.
    pub fn followed(&self) -> Seq {
        self.progress.position.seq
    }

    fn searcher(&self) -> Result<tantivy::Searcher> {
        let reader = self
            .inner
            .reader_builder()
            .reload_policy(tantivy::ReloadPolicy::Manual)
            .doc_store_cache_num_blocks(0);
        Ok(reader.try_into()?.searcher())
    }
}
