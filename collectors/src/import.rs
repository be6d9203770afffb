//! Imports files and folders, whatever is in them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use hub::store::{Change, Source, Store};
use hub::{Clock, Result};
use jiff::Timestamp;
use walkdir::WalkDir;

use crate::decode;
use crate::detect::{FileFormat, HEAD, detect};
use crate::formats::{ics, mail, markdown, table, todo_txt};
use crate::pipeline::{Feed, Parsed};
use crate::sources::{maildir, mbox_file};

/// The largest file that is read whole. An mbox is streamed and has no limit.
pub const LARGEST_FILE: u64 = 256 << 20;

pub struct Import<'a> {
    pub store: &'a Store,
    pub clock: &'a Clock,
    pub table: table::Options,
    /// Folders that are never read: the hub's own home and mirror.
    pub excluded: Vec<PathBuf>,
}

enum Input {
    Maildir(PathBuf),
    /// `named` if the owner gave this very path, and not a folder above it.
    File {
        path: PathBuf,
        size: u64,
        named: bool,
    },
}

impl Import<'_> {
    pub fn feed(&self, paths: &[PathBuf], feed: &mut Feed) -> Result<()> {
        let excluded: Vec<PathBuf> =
            self.excluded.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut inputs = Vec::new();
        for given in paths {
            match given.canonicalize() {
                Ok(path)
                    if excluded
                        .iter()
                        .any(|own| path.starts_with(own) && is_derived(&path, own)) =>
                {
                    feed.fail(given.display(), "it is part of the hub's own mirror or store");
                }
                Ok(path) => list(&path, &excluded, &mut inputs, feed),
                Err(error) => feed.fail(given.display(), error),
            }
        }
        for input in inputs {
            match input {
                Input::Maildir(path) => {
                    maildir::collect(&path, &archive(&path, "maildir"), self.store, feed)?
                }
                Input::File { size: 0, named: false, .. } => {}
                Input::File { path, size, .. } => {
                    if let Err(reason) = self.file(&path, size, feed)? {
                        self.refuse(&path, reason, feed)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The inner error is why the file is unreadable, which stops nothing else.
    fn file(&self, path: &Path, size: u64, feed: &mut Feed) -> Result<Result<(), String>> {
        let opened = open(path, size);
        if !matches!(opened, Ok((FileFormat::Mbox, ..))) {
            feed.advance(size);
        }
        let (format, bytes, modified) = match opened {
            Ok(opened) => opened,
            Err(reason) => return Ok(Err(reason)),
        };
        let (name, weight) = (path.display().to_string(), bytes.len());
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let found = modified.map(|modified| self.clock.dated(modified));
        match format {
            FileFormat::Mbox => {
                return mbox_file::collect(path, &archive(path, "mbox"), self.store, feed);
            }
            FileFormat::Mail => {
                // A folder of ten thousand .eml files is one source, not ten thousand.
                let source = archive(&path.with_file_name("*.eml"), "eml");
                let locator = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                feed.push(&source, weight, move |parsed| {
                    let (draft, labels) = mail::draft(bytes, None);
                    parsed.put(
                        Some(format!("{locator}#{}", hub::Id::of(&draft.identity))),
                        labels,
                        draft,
                    );
                    parsed.change(Change::Succeeded);
                })?;
            }
            FileFormat::Calendar => match ics::split(&bytes) {
                Ok(items) => snapshot_calendar(items, &archive(path, "ics"), feed)?,
                Err(reason) => return Ok(Err(reason)),
            },
            FileFormat::Table => {
                match table::read(&decode::text(&bytes), &stem, self.table, self.clock) {
                    Ok(table) => feed.push(&archive(path, "csv"), weight, |parsed| {
                        table.warnings.into_iter().for_each(|warning| parsed.warn(warning));
                        table.faults.into_iter().for_each(|fault| parsed.fail(fault));
                        table.columns.into_iter().for_each(|(name, samples)| {
                            parsed.change(Change::ReplaceSamples(name, samples))
                        });
                        parsed.change(Change::Succeeded);
                    })?,
                    Err(reason) => return Ok(Err(reason)),
                }
            }
            FileFormat::TodoTxt => {
                feed.push(&archive(path, "todo.txt"), weight, move |parsed| {
                    snapshot(todo_txt::drafts(&decode::text(&bytes), &name), parsed);
                })?
            }
            FileFormat::Note => feed.push(&archive(path, "note"), weight, move |parsed| {
                snapshot(markdown::drafts(bytes, &name, &stem, found), parsed);
            })?,
        }
        Ok(Ok(()))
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

/// Files that the owner merely keeps in the home folder can be imported by name.
fn is_derived(path: &Path, own: &Path) -> bool {
    !own.join("hub.db").exists() || path == own
}

fn archive(path: &Path, kind: &str) -> Arc<Source> {
    Arc::new(Source { name: path.display().to_string(), kind: kind.into(), standing: false })
}

fn list(root: &Path, excluded: &[PathBuf], inputs: &mut Vec<Input>, feed: &mut Feed) {
    let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let mut in_maildir: Option<PathBuf> = None;
    while let Some(entry) = entries.next() {
        let (entry, size) =
            match entry.and_then(|entry| entry.metadata().map(|data| (entry, data.len()))) {
                Ok(found) => found,
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => {
                    let path = error.path().unwrap_or(root).display().to_string();
                    feed.fail(path, io::Error::from(error).kind());
                    continue;
                }
            };
        let (path, named) = (entry.path(), entry.depth() == 0);
        let name = entry.file_name().to_string_lossy();
        let covered = in_maildir.as_ref().is_some_and(|root| path.starts_with(root));
        if entry.file_type().is_dir() {
            let is_own = path.canonicalize().is_ok_and(|real| excluded.contains(&real));
            if !covered && !is_own && maildir::is_tree(path) {
                inputs.push(Input::Maildir(path.to_owned()));
                in_maildir = Some(path.to_owned());
            } else if is_own
                || (!named && name.starts_with('.'))
                || (covered && maildir::is_part(path))
            {
                entries.skip_current_dir();
            }
        } else if !entry.file_type().is_file() {
            feed.fail(path.display(), "it is no ordinary file; save it to one first");
        } else if named || !is_companion(&name) {
            feed.expect(size);
            inputs.push(Input::File { path: path.to_owned(), size, named });
        }
    }
}

/// Files that programs keep beside the data, which hold none of it.
fn is_companion(name: &str) -> bool {
    const NAMES: [&str; 8] = [
        "Thumbs.db",
        "desktop.ini",
        "table_of_contents",
        "Info.plist",
        "maildirfolder",
        "maildirsize",
        "subscriptions",
        "msgFilterRules.dat",
    ];
    name.starts_with('.')
        || name.starts_with("dovecot")
        || name.starts_with("courierimap")
        || name.ends_with(".msf")
        || NAMES.contains(&name)
}

/// A file's format, its bytes unless it is an mbox, and when it was last changed.
fn open(path: &Path, size: u64) -> Result<(FileFormat, Vec<u8>, Option<Timestamp>), String> {
    if size == 0 {
        return Err("it is empty".into());
    }
    let file = File::open(path).map_err(|error| error.to_string())?;
    let mut bytes = Vec::new();
    (&file).take(HEAD as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    let format = detect(path, &bytes)?;
    if format != FileFormat::Mbox {
        if size > LARGEST_FILE {
            return Err(format!("it is larger than {} MB; split it", LARGEST_FILE >> 20));
        }
        (&file).take(LARGEST_FILE).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    }
    let modified = file.metadata().and_then(|data| data.modified()).ok();
    let second = modified
        .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
        .map(|since| since.as_secs() as i64);
    Ok((format, bytes, second.and_then(|second| Timestamp::from_second(second).ok())))
}

fn snapshot(drafts: Vec<(String, hub::Draft)>, parsed: &mut Parsed) {
    let listing = drafts.iter().map(|(locator, _)| locator.clone()).collect();
    drafts.into_iter().for_each(|(locator, draft)| parsed.put(Some(locator), Vec::new(), draft));
    parsed.change(Change::Retain(listing));
    parsed.change(Change::Succeeded);
}

fn snapshot_calendar(items: Vec<ics::Item>, source: &Arc<Source>, feed: &mut Feed) -> Result<()> {
    // An event that has become unreadable is still listed, so its last good version stays.
    let listing: HashSet<String> = items.iter().map(|item| item.locator.clone()).collect();
    for item in items {
        feed.push(source, item.text.len(), move |parsed| {
            let locator = item.locator.clone();
            match item.draft() {
                Ok((draft, oddities)) => {
                    oddities.into_iter().for_each(|oddity| parsed.warn(oddity));
                    parsed.put(Some(locator), Vec::new(), draft);
                }
                Err(reason) => parsed.fail(reason),
            }
        })?;
    }
    feed.change(source, Change::Retain(listing));
    feed.change(source, Change::Succeeded);
    Ok(())
}
