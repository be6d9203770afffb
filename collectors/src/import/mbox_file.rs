//! An mbox, streamed, and resumed where an earlier import stopped.

use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use hub::store::{Change, Source, Store};
use hub::{Result, label};
use serde::{Deserialize, Serialize};

use crate::formats::{mail, mbox};
use crate::pipeline::Feed;
use crate::sources::saved_cursor;

#[derive(Serialize, Deserialize)]
struct Cursor {
    /// The cursor holds only while the file has this stamp.
    stamp: String,
    offset: u64,
    messages: usize,
}

/// `stamp` changes when the file does, and `open` gives its bytes from an offset on.
/// The inner error is why it could not be read to its end.
pub fn collect<R: Read>(
    source: &Arc<Source>,
    stamp: String,
    open: impl FnOnce(u64) -> io::Result<R>,
    store: &Store,
    feed: &mut Feed,
) -> Result<Result<(), String>> {
    let saved = saved_cursor::<Cursor>(store, &source.name)?.filter(|saved| saved.stamp == stamp);
    let mut cursor = saved.unwrap_or(Cursor { stamp, offset: 0, messages: 0 });
    let input = match open(cursor.offset) {
        Ok(input) => BufReader::with_capacity(1 << 18, input),
        Err(error) => return Ok(Err(error.to_string())),
    };
    feed.skip_unchanged(cursor.messages);
    feed.advance(cursor.offset);
    let folder = folder_label(Path::new(&source.name));
    let save = |cursor: &Cursor| Change::Cursor(serde_json::to_string(cursor).ok());
    let (start, mut complete) = (cursor.offset, true);
    for message in mbox::Reader::new(input, mail::LARGEST) {
        let message = match message {
            Ok(message) => message,
            Err(error) => return Ok(Err(error.to_string())),
        };
        feed.advance(start + message.end - cursor.offset);
        (cursor.offset, cursor.messages) = (start + message.end, cursor.messages + 1);
        let Some(raw) = message.raw else {
            feed.fail(&source.name, format!("message {}: {}", cursor.messages, mail::too_large()));
            complete = false;
            continue;
        };
        let folder = folder.clone();
        feed.push(source, raw.len(), move |parsed| {
            let (draft, mut labels) = mail::draft(raw, message.date);
            labels.push(folder);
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

/// The folder that a mail program's file stands for: Thunderbird's `Work.sbd/Bills`, and Apple
/// Mail's `Work.mbox/Bills.mbox/mbox` or `Work.mbox/Bills.mbox/…/Messages/1.emlx`, are Work/Bills.
pub fn folder_label(path: &Path) -> String {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
    let Some((file, folders)) = names.split_last() else { return String::new() };
    let mut parts: Vec<&str> = folders
        .iter()
        .filter_map(|name| name.strip_suffix(".sbd").or(name.strip_suffix(".mbox")))
        .collect();
    if parts.is_empty() || (file != "mbox" && !file.ends_with(".emlx")) {
        parts.push(file.strip_suffix(".mbox").unwrap_or(file));
    }
    label::named(&parts.join("/"))
}
