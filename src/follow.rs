//! Keeps mirror and index up with the store, across processes. Whoever holds the follow lock does
//! everyone's changes. Others hold the waiting lock, which asks the holder to commit early.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use hub::files::{self, Lock};
use hub::mirror::Mirror;
use hub::store::{Position, Store};
use index::Index;

use crate::Context;

const POLL: Duration = Duration::from_millis(10);
/// A long import shows in searches after the first interval, then ever less often, up to the last.
const COMMIT_INTERVALS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(16));

pub struct Followers {
    mirror: Mirror,
    index: PathBuf,
    lock: PathBuf,
    waiting: PathBuf,
}

impl Followers {
    pub fn new(context: &Context) -> Result<Self> {
        let home = &context.home;
        Ok(Self {
            mirror: context.mirror()?,
            index: home.index(),
            lock: home.lock("follow"),
            waiting: home.lock("follow-waiting"),
        })
    }

    /// Returns once mirror and index reflect everything that the store holds now.
    pub fn catch_up(&self, store: &Store) -> Result<()> {
        let target = store.position()?;
        let mut waiting = None;
        while !self.have_reached(&target, store)? {
            if let Some(_lock) = Lock::attempt(&self.lock)? {
                drop(waiting);
                return self.finish(self.writer(store)?, store);
            }
            if waiting.is_none() {
                waiting = Lock::attempt(&self.waiting)?;
            }
            thread::sleep(POLL);
        }
        Ok(())
    }

    /// The index for a search. It waits for no import, and heals what a crash left behind.
    pub fn readable_index(&self, store: &Store) -> Result<Index> {
        let position = store.position()?;
        match Index::open(&self.index, &position) {
            Some(index) if index.followed() == position.seq || self.are_busy()? => Ok(index),
            _ => self.current_index(store),
        }
    }

    /// The index once it holds all that the store does now.
    pub fn current_index(&self, store: &Store) -> Result<Index> {
        self.catch_up(store)?;
        Index::open(&self.index, &store.position()?).ok_or_else(|| {
            anyhow::anyhow!("the search index is being made anew; try again in a moment")
        })
    }

    pub fn are_busy(&self) -> Result<bool> {
        Ok(Lock::attempt(&self.lock)?.is_none())
    }

    /// Follows an import, one signal on `batches` for each of its commits, until that closes.
    pub fn keep_up(&self, store: &Store, batches: &Receiver<()>) -> Result<()> {
        let mut held = None;
        let (mut interval, mut last_commit) = (COMMIT_INTERVALS.0, Instant::now());
        loop {
            let event = batches.recv_timeout(POLL);
            if event == Err(RecvTimeoutError::Disconnected) {
                break;
            }
            if held.is_none() && event.is_ok() && !self.have_reached(&store.position()?, store)? {
                held = Lock::attempt(&self.lock)?
                    .map(|lock| anyhow::Ok((self.writer(store)?, lock)))
                    .transpose()?;
            }
            let Some((writer, _)) = &mut held else { continue };
            let is_due = last_commit.elapsed() > interval;
            self.step(writer, store, is_due)?;
            if is_due {
                (interval, last_commit) = (COMMIT_INTERVALS.1.min(2 * interval), Instant::now());
            }
        }
        match held {
            Some((writer, _lock)) => self.finish(writer, store),
            None => self.catch_up(store),
        }
    }

    /// Makes the index anew and goes over every file of the mirror.
    pub fn start_over(&self, store: &Store) -> Result<()> {
        let _lock = Lock::wait(&self.lock)?;
        files::remove(&self.index)?;
        self.mirror.forget_progress()?;
        self.finish(self.writer(store)?, store)
    }

    fn writer(&self, store: &Store) -> Result<index::Writer> {
        Ok(index::Writer::open(&self.index, &store.position()?)?)
    }

    fn have_reached(&self, target: &Position, store: &Store) -> Result<bool> {
        let indexed = Index::open(&self.index, target).map(|index| index.followed());
        // Read last: a follower that is ahead of this was made from a store that has been replaced.
        let latest = store.position()?;
        Ok([indexed, self.mirror.followed(&latest)]
            .iter()
            .all(|seq| seq.is_some_and(|seq| (target.seq..=latest.seq).contains(&seq))))
    }

    fn someone_waits(&self) -> Result<bool> {
        Ok(Lock::attempt(&self.waiting)?.is_none())
    }

    fn step(&self, writer: &mut index::Writer, store: &Store, commit: bool) -> Result<()> {
        let path = store.path();
        thread::scope(|scope| {
            let mirroring = scope.spawn(|| self.mirror.update(&Store::open(path)?));
            writer.add_changes(store)?;
            if commit || self.someone_waits()? {
                writer.add_changes(store)?;
                writer.commit()?;
            }
            Ok(mirroring.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    }

    fn finish(&self, mut writer: index::Writer, store: &Store) -> Result<()> {
        self.step(&mut writer, store, true)?;
        writer.finish(
            |writer| if self.someone_waits()? { self.step(writer, store, true) } else { Ok(()) },
        )
    }
}
