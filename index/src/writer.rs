//! Follows the store's changes into the index. The caller makes sure that only one writer exists.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use hub::store::{Position, Store};
use hub::{Seq, files};
use tantivy::index::SegmentId;
use tantivy::indexer::{IndexWriterOptions, NoMergePolicy};
use tantivy::{Document, IndexSettings, IndexWriter, TantivyDocument, Term};

use crate::schema::{self, FIELDS};
use crate::{Error, Index, LAYOUT, Progress, Result, words};

const MEMORY_PER_THREAD: usize = 40 << 20;
/// How much text may wait for tantivy, whose own queue counts documents and not bytes.
const QUEUED_BYTES: usize = 4 << 20;
/// A merge maps all of its input, so this bounds the memory that it takes.
const LARGEST_MERGE: u32 = 100_000;

pub struct Writer {
    inner: IndexWriter<Queued>,
    progress: Progress,
    committed: Option<Seq>,
    added: u32,
    queued: Arc<AtomicUsize>,
}

impl Writer {
    /// Continues the index in `folder`, or starts it anew if it is missing or not this store's.
    pub fn open(folder: &Path, store: &Position) -> Result<Self> {
        let usable = Index::open(folder, store)
            .filter(|index| index.followed() <= store.seq && index.searcher().is_ok());
        let committed = usable.as_ref().map(Index::followed);
        let index = usable.map_or_else(|| create(folder, store), Ok)?;
        index.inner.tokenizers().register(schema::SPLITTER, words::Splitter);
        // Parsing, storing and mirroring need the other half of the cores.
        let threads =
            thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 3));
        let options = IndexWriterOptions::builder()
            .num_worker_threads(threads)
            .num_merge_threads(1)
            .memory_budget_per_thread(MEMORY_PER_THREAD);
        let inner = index.inner.writer_with_options(options.build())?;
        inner.set_merge_policy(Box::new(NoMergePolicy));
        Ok(Self { inner, progress: index.progress, committed, added: 0, queued: Arc::default() })
    }

    /// Adds what has changed in the store. Searches see it after the next commit.
    pub fn add_changes(&mut self, store: &Store) -> Result<()> {
        let target = store.position()?.seq;
        while self.progress.position.seq < target {
            let _frozen = store.freeze()?;
            let signals = store.signals_after(self.progress.position.seq, 500)?;
            for signal in &signals {
                if signal.key <= self.progress.largest_key {
                    self.inner.delete_term(Term::from_field_i64(FIELDS.key, signal.key));
                }
                self.progress.largest_key = self.progress.largest_key.max(signal.key);
                let (text, attached) =
                    (store.body(signal.key)?.text, store.attached_text(signal.key)?);
                let document =
                    schema::document(signal, &text, &attached, &store.places(signal.key)?);
                self.queue(document, text.len() + attached.len() + 512)?;
            }
            self.progress.position.seq = signals.last().map_or(target, |last| last.seq);
        }
        Ok(())
    }

    fn queue(&mut self, document: TantivyDocument, bytes: usize) -> Result<()> {
        // If tantivy's thread has failed, the queue never drains and adding reports why.
        let start = Instant::now();
        while self.queued.load(Ordering::Relaxed) > QUEUED_BYTES && start.elapsed().as_secs() < 5 {
            thread::sleep(Duration::from_millis(2));
        }
        self.queued.fetch_add(bytes, Ordering::Relaxed);
        self.inner.add_document(Queued { document, bytes, queued: Arc::clone(&self.queued) })?;
        self.added += 1;
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.committed != Some(self.progress.position.seq) {
            let mut commit = self.inner.prepare_commit()?;
            commit.set_payload(
                &serde_json::to_string(&self.progress)
                    .map_err(|error| Error::Tantivy(error.to_string()))?,
            );
            commit.commit()?;
            self.committed = Some(self.progress.position.seq);
        }
        Ok(())
    }

    /// Commits, then merges small segments, each of which costs every search a little.
    /// `meanwhile` is called while a merge runs, so that others' changes need not wait for it.
    pub fn finish<E: From<Error>>(
        mut self,
        mut meanwhile: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.commit()?;
        while let Some(segments) = self.next_merge()? {
            let merge = self.inner.merge(&segments);
            let merging = thread::spawn(move || merge.wait());
            while !merging.is_finished() {
                meanwhile(&mut self)?;
                thread::sleep(Duration::from_millis(1));
            }
            merging
                .join()
                .map_err(|_| Error::Tantivy("a merge stopped".into()))?
                .map_err(Error::from)?;
        }
        self.inner.garbage_collect_files().wait().map_err(Error::from)?;
        Ok(self.inner.wait_merging_threads().map_err(Error::from)?)
    }

    fn next_merge(&self) -> Result<Option<Vec<SegmentId>>> {
        let mut segments = self.inner.index().searchable_segment_metas()?;
        segments.sort_by_key(tantivy::SegmentMeta::num_docs);
        let sizes: Vec<u32> = segments.iter().map(tantivy::SegmentMeta::num_docs).collect();
        let count = merge_count(&sizes, self.added);
        Ok((count > 1).then(|| segments[..count].iter().map(tantivy::SegmentMeta::id).collect()))
    }
}

/// How many of the smallest segments to merge. Each segment ends up four times the size of all
/// smaller ones, and a run that added little does not pay for a large merge until many are due.
fn merge_count(ascending: &[u32], added: u32) -> usize {
    let crowded = ascending.iter().filter(|&&size| size < LARGEST_MERGE / 2).count() > 10;
    let budget =
        if crowded { LARGEST_MERGE } else { added.saturating_mul(10).clamp(2000, LARGEST_MERGE) };
    let (mut total, mut count) = (0, 0);
    for (at, &size) in ascending.iter().enumerate() {
        if total + size > budget {
            break;
        }
        if size <= 4 * total {
            count = at + 1;
        }
        total += size;
    }
    count
}

fn create(folder: &Path, store: &Position) -> Result<Index> {
    files::remove(folder)?;
    files::create_folder(folder)?;
    let settings =
        IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
    let inner = tantivy::Index::builder()
        .schema(FIELDS.schema.clone())
        .settings(settings)
        .create_in_dir(folder)?;
    Ok(Index {
        inner,
        progress: Progress {
            position: Position { seq: 0, ..store.clone() },
            largest_key: 0,
            layout: LAYOUT,
        },
    })
}

/// A document that counts towards [`QUEUED_BYTES`] until tantivy is done with it.
struct Queued {
    document: TantivyDocument,
    bytes: usize,
    queued: Arc<AtomicUsize>,
}

impl Drop for Queued {
    fn drop(&mut self) {
        self.queued.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Document for Queued {
    type Value<'a> = <TantivyDocument as Document>::Value<'a>;
    type FieldsValuesIter<'a> = <TantivyDocument as Document>::FieldsValuesIter<'a>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        self.document.iter_fields_and_values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merges_cost_in_proportion_to_what_was_added() {
        assert_eq!(merge_count(&[1, 1, 60_000], 1), 2);
        assert_eq!(merge_count(&[1, 100, 60_000], 1), 0);
        assert_eq!(merge_count(&[1, 20_000, 40_000], 1), 0);
        assert_eq!(merge_count(&[250, 20_000, 40_000], 60_250), 3);
        assert_eq!(merge_count(&[30_000; 20], 600_000), 3);
    }
}
