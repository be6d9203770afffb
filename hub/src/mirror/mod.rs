//! The Markdown mirror: one readable file for each document in the store.

mod check;
mod file;
pub mod markdown;
mod pages;
mod thread;

use std::path::PathBuf;

pub use check::Findings;
use jiff::civil::Date;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::store::{Document, Holds, Position, Store};
use crate::{Result, Seq, files};

/// Fewer documents than this are not worth another thread and connection.
const SHARE: usize = 128;

#[derive(Clone, Debug)]
pub struct Mirror {
    pub folder: PathBuf,
    /// Leaves out what ended before this day.
    pub since: Option<Date>,
    /// Where the mirror notes its progress. It is outside `folder`, whose bytes depend on the store alone.
    pub state: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct State {
    position: Position,
    folder: PathBuf,
    since: Option<Date>,
    layout: u32,
}

/// Raise this when the files' content changes, and every mirror is written again.
const LAYOUT: u32 = 1;

impl Mirror {
    /// The last change that the files reflect, or `None` if they have to be made anew.
    pub fn followed(&self, store: &Position) -> Option<Seq> {
        let state: State = serde_json::from_slice(&std::fs::read(&self.state).ok()?).ok()?;
        let same = (&state.folder, state.since, state.layout) == (&self.folder, self.since, LAYOUT);
        (same && state.position.leads_to(store) && self.folder.is_dir())
            .then_some(state.position.seq)
    }

    /// Makes the next update go over every file.
    pub fn forget_progress(&self) -> Result<()> {
        files::remove(&self.state)
    }

    /// Writes what changed since the last update. Only one process may do so at a time.
    pub fn update(&self, store: &Store) -> Result<()> {
        let target = store.position()?;
        let followed = self.followed(&target);
        if followed == Some(target.seq) {
            return Ok(());
        }
        if followed.is_none() {
            self.forget_progress()?;
            files::create_folder(&self.folder)?;
            self.strays(store)?.iter().try_for_each(|path| file::remove(path))?;
        }
        let mut seq = followed.unwrap_or(0);
        while seq < target.seq {
            let documents = store.documents_after(seq, 16_384)?;
            seq = documents.last().map_or(target.seq, |last| last.seq);
            // Removals go first: a merged thread may take over the path that an empty document frees.
            let (empty, full): (Vec<_>, Vec<_>) =
                documents.into_iter().partition(|document| document.holds == Holds::Nothing);
            empty
                .iter()
                .try_for_each(|document| file::remove(&self.folder.join(&document.path)))?;
            in_parallel(store, &full, |store, document| {
                let path = self.folder.join(&document.path);
                match self.page(store, document)? {
                    Some(page) => file::write(&path, &page)?,
                    None => file::remove(&path)?,
                }
                Ok(None::<()>)
            })?;
        }
        let state = State {
            position: target,
            folder: self.folder.clone(),
            since: self.since,
            layout: LAYOUT,
        };
        files::replace(
            &self.state,
            &serde_json::to_vec(&state)
                .map_err(|error| crate::Error::Refused(error.to_string()))?,
        )
    }

    /// The file's whole text, or `None` if the document has no file.
    fn page(&self, store: &Store, document: &Document) -> Result<Option<String>> {
        Ok(pages::render(store, document, self.since)?.map(|page| file::seal(&page)))
    }
}

/// Runs `work` on every document, on all cores, and gathers what it returns.
fn in_parallel<T: Send>(
    store: &Store,
    documents: &[Document],
    work: impl Fn(&Store, &Document) -> Result<Option<T>> + Sync,
) -> Result<Vec<T>> {
    let run = |store: &Store, share: &[Document]| -> Result<Vec<T>> {
        let _frozen = store.freeze()?;
        share.iter().filter_map(|document| work(store, document).transpose()).collect()
    };
    if documents.len() <= SHARE {
        return run(store, documents);
    }
    let path = store.path();
    let shares: Result<Vec<_>> = documents
        .par_chunks(documents.len().div_ceil(2 * rayon::current_num_threads()).max(SHARE))
        .map(|share| run(&Store::open(path)?, share))
        .collect();
    Ok(shares?.into_iter().flatten().collect())
}
