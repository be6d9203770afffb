//! Reads, parses and stores at the same time, in batches, with bounded memory:
//! one thread feeds jobs, all cores run them, and one thread commits what they return.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use hub::store::{Change, Packed, Sighting, Source, Store, Tally};
use hub::{Draft, Error, Result};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use crate::derive::DERIVATION;
use crate::formats::Item;

/// A batch is what a capture may have to wait for, and what a kill can undo.
const BATCH_JOBS: usize = 2000;
const BATCH_BYTES: usize = 4 << 20;
/// Batches start this small and double, so that the first results show at once.
const FIRST_BATCH_JOBS: usize = 250;
/// A slow source commits this often.
const BATCH_AGE: Duration = Duration::from_secs(1);

/// Something that did not go in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    pub path: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub tally: Tally,
    pub failed: Vec<Failure>,
    /// Oddities that cost nothing.
    pub warnings: Vec<Failure>,
}

/// Sent after each commit. `done` and `total` are in no particular unit.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    pub tally: &'a Tally,
    pub done: u64,
    pub total: u64,
}

/// What a job found.
#[derive(Debug, Default)]
pub struct Parsed {
    changes: Vec<Change>,
    failed: Vec<String>,
    /// With what each is about, if not the source.
    warnings: Vec<(Option<String>, String)>,
}

impl Parsed {
    pub fn change(&mut self, change: Change) {
        self.changes.push(change);
    }

    pub fn put(&mut self, locator: Option<String>, labels: Vec<String>, draft: Draft) {
        match Packed::new(draft, DERIVATION) {
            Ok(signal) => self.change(Change::Put(Box::new(Sighting { locator, labels, signal }))),
            Err(error) => self.fail(error.to_string()),
        }
    }

    /// Reads an item of a calendar or address book, and puts it at `locator`.
    pub fn put_item(&mut self, locator: String, labels: Vec<String>, item: Item) {
        match item.draft() {
            Ok((draft, oddities)) => {
                oddities.into_iter().for_each(|oddity| self.warn(oddity));
                self.put(Some(locator), labels, draft);
            }
            Err(reason) => self.fail(reason),
        }
    }

    pub fn fail(&mut self, reason: String) {
        self.failed.push(reason);
    }

    pub fn warn(&mut self, oddity: String) {
        self.warnings.push((None, oddity));
    }

    pub fn warn_about(&mut self, what: impl ToString, oddity: String) {
        self.warnings.push((Some(what.to_string()), oddity));
    }
}

type Job = Box<dyn FnOnce(&mut Parsed) + Send>;

struct Batch<T> {
    items: Vec<(Arc<Source>, T)>,
    done: u64,
    total: u64,
}

/// Takes jobs in order. Their changes are committed in the same order.
pub struct Feed {
    batch: Batch<Job>,
    bytes: usize,
    most_jobs: usize,
    flushed: Instant,
    sender: SyncSender<Batch<Job>>,
    report: Report,
}

impl Feed {
    /// Queues a job that holds about `bytes` of memory. Blocks while the store is behind.
    pub fn push(
        &mut self,
        source: &Arc<Source>,
        bytes: usize,
        job: impl FnOnce(&mut Parsed) + Send + 'static,
    ) -> Result<()> {
        if self.is_full() {
            self.flush()?;
        }
        self.batch.items.push((Arc::clone(source), Box::new(job)));
        self.bytes += bytes;
        Ok(())
    }

    pub fn put(
        &mut self,
        source: &Arc<Source>,
        locator: Option<String>,
        draft: Draft,
    ) -> Result<()> {
        self.push(source, draft.raw.len(), |parsed| parsed.put(locator, Vec::new(), draft))
    }

    /// Replaces what a source holds with the `items` of a complete listing.
    pub fn snapshot(&mut self, source: &Arc<Source>, items: Vec<Item>) -> Result<()> {
        // An item that has become unreadable is still listed, so its last good version stays.
        let listing = items.iter().map(|item| item.locator.clone()).collect();
        for item in items {
            self.push(source, item.text.len(), |parsed| {
                parsed.put_item(item.locator.clone(), Vec::new(), item)
            })?;
        }
        self.change(source, Change::Retain(listing));
        Ok(())
    }

    /// Queues a change that commits together with the job before it.
    pub fn change(&mut self, source: &Arc<Source>, change: Change) {
        self.batch.items.push((Arc::clone(source), Box::new(|parsed| parsed.change(change))));
    }

    /// Whether the next job starts a new batch: the moment to save a cursor.
    pub fn is_full(&self) -> bool {
        self.batch.items.len() >= self.most_jobs
            || self.bytes >= BATCH_BYTES
            || (!self.batch.items.is_empty() && self.flushed.elapsed() > BATCH_AGE)
    }

    pub fn expect(&mut self, work: u64) {
        self.batch.total += work;
    }

    pub fn advance(&mut self, work: u64) {
        self.batch.done += work;
    }

    /// Counts items that are known to be stored without reading them again.
    pub fn skip_unchanged(&mut self, count: usize) {
        self.report.tally.unchanged += count;
    }

    pub fn fail(&mut self, path: impl ToString, reason: impl ToString) {
        self.report.failed.push(Failure { path: path.to_string(), reason: reason.to_string() });
    }

    pub fn warn(&mut self, path: impl ToString, reason: String) {
        self.report.warnings.push(Failure { path: path.to_string(), reason });
    }

    pub fn failures(&self) -> usize {
        self.report.failed.len()
    }

    /// Commits what has been queued without waiting for more.
    pub fn flush(&mut self) -> Result<()> {
        let batch = Batch { items: std::mem::take(&mut self.batch.items), ..self.batch };
        (self.bytes, self.most_jobs) = (0, BATCH_JOBS.min(2 * self.most_jobs));
        self.sender
            .send(batch)
            .map_err(|_| Error::Refused("the store stopped taking data".into()))?;
        self.flushed = Instant::now();
        Ok(())
    }
}

/// Runs everything that `produce` feeds. `committed` is called after each batch, and may block
/// to hold the pipeline back.
pub fn run(
    store: &Store,
    now: Timestamp,
    committed: &(dyn Fn(Progress<'_>) + Sync),
    produce: impl FnOnce(&mut Feed) -> Result<()>,
) -> Result<Report> {
    let (sender, jobs) = sync_channel(0);
    let (parsed_sender, parsed) = sync_channel(0);
    let writer = Store::open(store.path())?;
    thread::scope(|scope| {
        scope.spawn(move || {
            jobs.into_iter().try_for_each(|batch| parsed_sender.send(parse(batch))).is_ok()
        });
        let writing = scope.spawn(move || write(&writer, now, &parsed, committed));
        let batch = Batch { items: Vec::new(), done: 0, total: 0 };
        let mut feed = Feed {
            batch,
            bytes: 0,
            most_jobs: FIRST_BATCH_JOBS,
            flushed: Instant::now(),
            sender,
            report: Report::default(),
        };
        let produced = produce(&mut feed);
        let produced =
            if feed.batch.items.is_empty() { produced } else { feed.flush().and(produced) };
        let fed = std::mem::take(&mut feed.report);
        drop(feed);
        // The writer's error is the cause of the feeder's, so it comes first.
        let mut report = hub::join(writing)?;
        report.tally.unchanged += fed.tally.unchanged;
        report.failed.extend(fed.failed);
        report.warnings.extend(fed.warnings);
        produced.map(|()| report)
    })
}

fn parse(batch: Batch<Job>) -> Batch<Parsed> {
    let run = |(source, job): (Arc<Source>, Job)| {
        let mut parsed = Parsed::default();
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job(&mut parsed))).is_err() {
            parsed.fail(
                "an item could not be read because of a fault in hub; please report it".into(),
            );
        }
        (source, parsed)
    };
    // A few jobs are done before a pool of threads has started.
    let items = if batch.items.len() < 8 {
        batch.items.into_iter().map(run).collect()
    } else {
        batch.items.into_par_iter().map(run).collect()
    };
    Batch { items, done: batch.done, total: batch.total }
}

fn write(
    store: &Store,
    now: Timestamp,
    batches: &Receiver<Batch<Parsed>>,
    committed: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<Report> {
    let mut report = Report::default();
    for batch in batches {
        let changes = batch.items.into_iter().map(|(source, parsed)| {
            let named = |reason| Failure { path: source.name.clone(), reason };
            report.failed.extend(parsed.failed.into_iter().map(named));
            let about = |(what, reason): (Option<String>, String)| Failure {
                path: what.unwrap_or_else(|| source.name.clone()),
                reason,
            };
            report.warnings.extend(parsed.warnings.into_iter().map(about));
            (source, parsed.changes)
        });
        store.apply(changes.collect(), now, &mut report.tally)?;
        committed(Progress { tally: &report.tally, done: batch.done, total: batch.total });
    }
    Ok(report)
}
