//! Imports files and folders, whatever is in them.

mod health;
mod mbox_file;
mod whole;
mod zip_file;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hub::store::{Change, Source, Store};
use hub::{Clock, Result};
use jiff::Timestamp;

use crate::detect::{FileFormat, HEAD, detect};
use crate::formats::health::{apple, fitbit};
use crate::formats::opml::Subscription;
use crate::formats::{markdown, table};
use crate::pipeline::Feed;
use crate::sources::{Access, RETIRED, Run, maildir};
use crate::walk::{self, Input};

/// The largest file that is read whole. An mbox and an Apple Health export are streamed.
pub const LARGEST_FILE: u64 = 256 << 20;

/// The inner error is why a file is unreadable, which stops nothing else.
pub(crate) type Outcome = Result<Result<(), String>>;

pub struct Import<'a> {
    store: &'a Store,
    clock: &'a Clock,
    table: table::Options,
    /// Folders that are never read: the hub's own home and mirror.
    excluded: &'a [PathBuf],
    /// By folder. Their files overlap, so none is stored before all are read.
    takeouts: BTreeMap<PathBuf, health::Takeout>,
    subscriptions: Vec<Subscription>,
}

impl<'a> Import<'a> {
    pub fn new(
        store: &'a Store,
        clock: &'a Clock,
        table: table::Options,
        excluded: &'a [PathBuf],
    ) -> Self {
        Self { store, clock, table, excluded, takeouts: BTreeMap::new(), subscriptions: Vec::new() }
    }

    /// Returns the feeds that OPML files list, which only the caller can subscribe to.
    pub fn feed(mut self, paths: &[PathBuf], feed: &mut Feed) -> Result<Vec<Subscription>> {
        for input in walk::inputs(paths, self.excluded, feed) {
            match input {
                Input::Folder(path) => self.drop_tasks_of_missing_notes(&path, feed)?,
                Input::Maildir(path) => {
                    let Self { store, clock, excluded, .. } = self;
                    let run = Run {
                        source: archive(&path, "maildir"),
                        access: &Access::default(),
                        store,
                        feed,
                        clock,
                        excluded,
                    };
                    run.complete(&maildir::Settings { path })?;
                }
                // Mail programs and editors leave empty files. One that has given data before is news.
                Input::File { path, size: 0, named: false }
                    if self
                        .store
                        .source(&path.display().to_string())?
                        .is_none_or(|known| known.kind == RETIRED) => {}
                Input::File { path, size, named } => self
                    .file(&path, size, named, feed)?
                    .or_else(|reason| self.refuse(&path, reason, feed))?,
            }
        }
        self.finish(feed)
    }

    pub(crate) fn finish(mut self, feed: &mut Feed) -> Result<Vec<Subscription>> {
        self.store_takeouts(feed)?;
        Ok(self.subscriptions)
    }

    /// A note that was renamed or deleted stays as an archive, but nobody can tick its boxes any more.
    fn drop_tasks_of_missing_notes(&self, folder: &Path, feed: &mut Feed) -> Result<()> {
        for known in self.store.sources()? {
            let path = Path::new(&known.name);
            if known.kind == "note" && path.starts_with(folder) && !path.exists() {
                feed.change(
                    &archive(path, "note"),
                    Change::Retain(HashSet::from([markdown::NOTE.to_owned()])),
                );
            }
        }
        Ok(())
    }

    /// `alone` if the file comes without the rest of its folder.
    pub(crate) fn file(&mut self, path: &Path, size: u64, alone: bool, feed: &mut Feed) -> Outcome {
        let takeout = fitbit::root(path, Path::is_dir);
        if takeout.is_some() && fitbit::part(path).is_none() {
            feed.advance(size);
            return Ok(if alone { Err(crate::detect::UNKNOWN.into()) } else { Ok(()) });
        }
        let (format, file, head) = match open(path, size, takeout.is_some()) {
            Ok(opened) => opened,
            Err(reason) => return Ok(Err(reason)),
        };
        let modified = file
            .metadata()
            .and_then(|data| data.modified())
            .ok()
            .and_then(|time| Timestamp::try_from(time).ok());
        if format == FileFormat::Mbox {
            let open = |offset| (&file).seek(SeekFrom::Start(offset)).map(|_| &file);
            return mbox_file::collect(
                &archive(path, "mbox"),
                format!("{size} {modified:?}"),
                open,
                self.store,
                feed,
            );
        }
        feed.advance(size);
        let input = head.as_slice().chain(&file);
        match format {
            FileFormat::Zip => zip_file::collect(self, path, feed),
            FileFormat::AppleHealth => {
                self.health(apple::read(input, self.clock), path, "apple-health", feed)
            }
            FileFormat::Fitbit => Ok(self.fitbit(
                takeout.or(path.parent()).unwrap_or(path),
                path,
                read(input, size),
                !alone,
            )),
            _ => match read(input, size) {
                Ok(bytes) => {
                    let second = modified
                        .and_then(|modified| Timestamp::from_second(modified.as_second()).ok());
                    self.whole(
                        format,
                        path,
                        bytes,
                        second.map(|second| self.clock.dated(second)),
                        feed,
                    )
                }
                Err(reason) => Ok(Err(reason)),
            },
        }
    }

    /// What the file gave earlier stays, and is marked stale.
    fn refuse(&self, path: &Path, reason: String, feed: &mut Feed) -> Result<()> {
        if let Some(known) = self.store.source(&path.display().to_string())? {
            feed.change(&archive(path, &known.kind), Change::Failed(reason.clone()));
        }
        feed.fail(path.display(), reason);
        Ok(())
    }
}

fn archive(path: &Path, kind: &str) -> Arc<Source> {
    Arc::new(Source { name: path.display().to_string(), kind: kind.into(), standing: false })
}

/// A file's format, the file, and the bytes that were read from it to tell.
fn open(path: &Path, size: u64, is_fitbit: bool) -> Result<(FileFormat, File, Vec<u8>), String> {
    if size == 0 {
        return Err(
            "it is empty; `hub source remove` with its path clears what it gave before".into()
        );
    }
    let file = File::open(path).map_err(|error| error.to_string())?;
    let mut head = Vec::new();
    (&file).take(HEAD as u64).read_to_end(&mut head).map_err(|error| error.to_string())?;
    Ok((if is_fitbit { FileFormat::Fitbit } else { detect(path, &head)? }, file, head))
}

/// All of `input`, which claims to be `size` bytes.
pub(crate) fn read(input: impl Read, size: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    if size <= LARGEST_FILE {
        input.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    }
    if size.max(bytes.len() as u64) > LARGEST_FILE {
        return Err(format!(
            "it is larger than {} MB, which is the most that hub reads of one file",
            LARGEST_FILE >> 20
        ));
    }
    Ok(bytes)
}
