//! Imports files and folders, whatever is in them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hub::store::{Change, Source, Store};
use hub::{Clock, Dated, Result};
use jiff::Timestamp;

use crate::decode;
use crate::detect::{FileFormat, HEAD, detect};
use crate::formats::{emlx, ics, mail, markdown, table, todo_txt};
use crate::pipeline::{Feed, Parsed};
use crate::sources::{Access, RETIRED, Run, maildir, mbox_file, zip_file};
use crate::walk::{self, Input};

/// The largest file that is read whole. An mbox is streamed and has no limit.
pub const LARGEST_FILE: u64 = 256 << 20;

pub struct Import<'a> {
    pub store: &'a Store,
    pub clock: &'a Clock,
    pub table: table::Options,
    /// Folders that are never read: the hub's own home and mirror.
    pub excluded: Vec<PathBuf>,
}

impl Import<'_> {
    pub fn feed(&self, paths: &[PathBuf], feed: &mut Feed) -> Result<()> {
        for input in walk::inputs(paths, &self.excluded, feed) {
            match input {
                Input::Folder(path) => self.drop_tasks_of_missing_notes(&path, feed)?,
                Input::Maildir(path) => {
                    let run = Run {
                        source: archive(&path, "maildir"),
                        access: &Access::default(),
                        store: self.store,
                        feed,
                        now: self.clock.now,
                    };
                    run.complete(&maildir::Settings { path })?;
                }
                // Mail programs and editors leave empty files. One that has given data before is news.
                Input::File { path, size: 0, named: false }
                    if self
                        .store
                        .source(&path.display().to_string())?
                        .is_none_or(|known| known.kind == RETIRED) => {}
                Input::File { path, size, .. } => self
                    .file(&path, size, feed)?
                    .or_else(|reason| self.refuse(&path, reason, feed))?,
            }
        }
        Ok(())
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

    /// The inner error is why the file is unreadable, which stops nothing else.
    fn file(&self, path: &Path, size: u64, feed: &mut Feed) -> Result<Result<(), String>> {
        let (format, bytes, modified) = match open(path, size) {
            Ok(opened) => opened,
            Err(reason) => return Ok(Err(reason)),
        };
        match format {
            FileFormat::Mbox => {
                let open = |offset| {
                    File::open(path)
                        .and_then(|mut file| file.seek(SeekFrom::Start(offset)).map(|_| file))
                };
                mbox_file::collect(
                    &archive(path, "mbox"),
                    format!("{size} {modified:?}"),
                    open,
                    self.store,
                    feed,
                )
            }
            FileFormat::Zip => {
                feed.advance(size);
                zip_file::collect(self, path, feed)
            }
            _ => {
                feed.advance(size);
                let second =
                    modified.and_then(|modified| Timestamp::from_second(modified.as_second()).ok());
                self.whole(format, path, bytes, second.map(|second| self.clock.dated(second)), feed)
            }
        }
    }

    /// Feeds a file that has been read into memory. `found` dates a note that does not date itself.
    pub(crate) fn whole(
        &self,
        format: FileFormat,
        path: &Path,
        bytes: Vec<u8>,
        found: Option<Dated>,
        feed: &mut Feed,
    ) -> Result<Result<(), String>> {
        let (name, weight) = (path.display().to_string(), bytes.len());
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        match format {
            FileFormat::Mbox | FileFormat::Zip => return Ok(Err("it has to be streamed".into())),
            FileFormat::Mail | FileFormat::Emlx => {
                // A folder of ten thousand mails is one source, not ten thousand.
                let source = if format == FileFormat::Mail {
                    archive(&path.with_file_name("*.eml"), "eml")
                } else {
                    archive(&path.with_file_name("*.emlx"), "emlx")
                };
                let folder = name.contains(".mbox/").then(|| mbox_file::folder_label(path));
                feed.push(&source, weight, move |parsed| {
                    let (raw, flags) = if format == FileFormat::Mail { (&bytes[..], Vec::new()) } else { emlx::split(&bytes) };
                    let (draft, labels) = mail::draft(raw.to_vec(), None);
                    parsed.put(None, labels.into_iter().chain(flags).chain(folder).collect(), draft);
                    if stem.ends_with(".partial") {
                        parsed.warn_about(name, "Apple Mail keeps its attachments elsewhere; export the mailbox to get them".into());
                    }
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
    pub(crate) fn refuse(&self, path: &Path, reason: String, feed: &mut Feed) -> Result<()> {
        if let Some(known) = self.store.source(&path.display().to_string())? {
            feed.change(&archive(path, &known.kind), Change::Failed(reason.clone()));
        }
        feed.fail(path.display(), reason);
        Ok(())
    }
}

pub(crate) fn archive(path: &Path, kind: &str) -> Arc<Source> {
    Arc::new(Source { name: path.display().to_string(), kind: kind.into(), standing: false })
}

/// A file's format, its bytes unless it is streamed, and when it was last changed.
fn open(path: &Path, size: u64) -> Result<(FileFormat, Vec<u8>, Option<Timestamp>), String> {
    if size == 0 {
        return Err(
            "it is empty; `hub source remove` with its path clears what it gave before".into()
        );
    }
    let file = File::open(path).map_err(|error| error.to_string())?;
    let mut bytes = Vec::new();
    (&file).take(HEAD as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    let format = detect(path, &bytes)?;
    if !matches!(format, FileFormat::Mbox | FileFormat::Zip) {
        if size > LARGEST_FILE {
            return Err(format!("it is larger than {} MB; split it", LARGEST_FILE >> 20));
        }
        (&file).take(LARGEST_FILE).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    }
    let modified = file.metadata().and_then(|data| data.modified()).ok();
    Ok((format, bytes, modified.and_then(|time| Timestamp::try_from(time).ok())))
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
