//! An mbox file, streamed, and resumed where an earlier import stopped.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use hub::store::{Change, Source, Store};
use hub::{Result, label};
use serde::{Deserialize, Serialize};

use crate::formats::{mail, mbox};
use crate::pipeline::Feed;

/// Valid only while the file has this size and time.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cursor {
    size: u64,
    modified: SystemTime,
    offset: u64,
    messages: usize,
}

/// The inner error is why the file could not be read to its end.
pub fn collect(
    path: &Path,
    source: &Arc<Source>,
    store: &Store,
    feed: &mut Feed,
) -> Result<Result<(), String>> {
    let saved =
        store.source(&source.name)?.and_then(|state| serde_json::from_str(&state.cursor?).ok());
    let (file, mut cursor) = match resume(path, saved) {
        Ok(resumed) => resumed,
        Err(error) => return Ok(Err(error.to_string())),
    };
    feed.skip_unchanged(cursor.messages);
    feed.advance(cursor.offset);
    let folder = folder_label(path);
    let save = |cursor: &Cursor| Change::Cursor(serde_json::to_string(cursor).ok());
    let (start, mut complete) = (cursor.offset, true);
    for message in mbox::Reader::new(BufReader::with_capacity(1 << 18, file), mail::LARGEST) {
        let message = match message {
            Ok(message) => message,
            Err(error) => return Ok(Err(error.to_string())),
        };
        feed.advance(start + message.end - cursor.offset);
        (cursor.offset, cursor.messages) = (start + message.end, cursor.messages + 1);
        let Some(raw) = message.raw else {
            feed.fail(
                path.display(),
                format!("message {}: {}", cursor.messages, mail::too_large()),
            );
            complete = false;
            continue;
        };
        let folder = folder.clone();
        feed.push(source, raw.len(), move |parsed| {
            let (draft, mut labels) = mail::draft(raw, message.date);
            labels.extend(folder);
            parsed.put(None, labels, draft);
        })?;
        // Past a message that failed, resuming would hide the failure.
        if complete && feed.is_full() {
            feed.change(source, save(&cursor));
        }
    }
    if complete {
        feed.change(source, save(&cursor));
    }
    feed.change(source, Change::Succeeded);
    Ok(Ok(()))
}

fn resume(path: &Path, saved: Option<Cursor>) -> io::Result<(File, Cursor)> {
    let mut file = File::open(path)?;
    let data = file.metadata()?;
    let fresh = Cursor { size: data.len(), modified: data.modified()?, offset: 0, messages: 0 };
    let cursor = saved
        .filter(|saved| (saved.size, saved.modified) == (fresh.size, fresh.modified))
        .unwrap_or(fresh);
    file.seek(SeekFrom::Start(cursor.offset))?;
    Ok((file, cursor))
}

/// Mail programs name the file after its folder. Apple Mail exports `Name.mbox/mbox`.
fn folder_label(path: &Path) -> Option<String> {
    let named = if path.file_name()? == "mbox" { path.parent()? } else { path };
    let name = named.file_name()?.to_string_lossy();
    Some(label::named(name.strip_suffix(".mbox").unwrap_or(&name)))
}
