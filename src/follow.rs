//! Keeps mirror and index up with the store, across processes. Whoever holds the follow lock does
//! everyone's changes. Others hold the waiting lock, which asks the holder to commit early.

use std::path::PathBuf;
use std::sync::Mutex;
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

/// A thread's file is written again for each round that adds to it, so rounds should not be too short.
const MIRROR_INTERVAL: Duration = Duration::from_secs(2);

pub struct Followers {
    mirror: Mirror,
    index: PathBuf,
    lock: PathBuf,
    waiting: PathBuf,
    mirroring: Mutex<()>,
}

impl Followers {
    pub fn new(context: &Context) -> Result<Self> {
        let home = &context.home;
        Ok(Self {
            mirror: context.mirror()?,
            index: home.index(),
            lock: home.lock("follow"),
            waiting: home.lock("follow-waiting"),
            mirroring: Mutex::new(()),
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
        let (mut interval, mut committed, mut mirrored) =
            (COMMIT_INTERVALS.0, Instant::now(), Instant::now());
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
            let is_awaited = self.someone_waits()?;
            if is_awaited || committed.elapsed() > interval {
                self.beside_mirror(store, || commit(writer, store))?;
                (interval, committed, mirrored) =
                    (COMMIT_INTERVALS.1.min(2 * interval), Instant::now(), Instant::now());
            } else if mirrored.elapsed() > MIRROR_INTERVAL {
                self.beside_mirror(store, || Ok(writer.add_changes(store)?))?;
                mirrored = Instant::now();
            } else {
                writer.add_changes(store)?;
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

    /// Updates the mirror on another thread while `indexing` runs.
    fn beside_mirror(&self, store: &Store, indexing: impl FnOnce() -> Result<()>) -> Result<()> {
        let path = store.path();
        thread::scope(|scope| {
            let mirroring = scope.spawn(|| self.update_mirror(&Store::open(path)?));
            indexing()?;
            Ok(hub::join(mirroring)?)
        })
    }

    fn update_mirror(&self, store: &Store) -> hub::Result<()> {
        let _alone = self.mirroring.lock();
        self.mirror.update(store)
    }

    fn finish(&self, mut writer: index::Writer, store: &Store) -> Result<()> {
        self.beside_mirror(store, || {
            writer.add_changes(store)?;
            writer.finish(|writer| {
                if self.someone_waits()? {
                    commit(writer, store)?;
                    self.update_mirror(store)?;
                }
                Ok(())
            })
        })
    }
}

fn commit(writer: &mut index::Writer, store: &Store) -> Result<()> {
    writer.add_changes(store)?;
    Ok(writer.commit()?)
}
