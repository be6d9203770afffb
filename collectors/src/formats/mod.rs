//! Parsers. They take bytes or text and know nothing of files, networks or the store.

pub mod emlx;
pub mod feed;
pub mod health;
pub mod ics;
pub mod json_lines;
pub mod mail;
pub mod markdown;
pub mod mbox;
pub mod opml;
pub mod table;
pub mod todo_txt;
pub mod todoist;
pub mod vcard;
pub mod weather;
pub(crate) mod xml;

use std::collections::HashMap;

use hub::calendar::{Time, Zone};
use hub::{Content, Dated, Digest, Draft, Format};
use serde::de::DeserializeOwned;

/// One event series or one card, cut from its file and not read yet.
pub struct Item {
    pub locator: String,
    pub format: Format,
    pub text: String,
}

impl Item {
    /// The draft, and oddities that cost nothing.
    pub fn draft(self) -> Result<(Draft, Vec<String>), String> {
        match self.format {
            Format::Vcard => Ok((vcard::draft(self)?, Vec::new())),
            _ => ics::draft(self),
        }
    }
}

/// A draft whose version is what it says, because its bytes vary from export to export.
fn draft_by_content(identity: Digest, format: Format, raw: Vec<u8>, content: Content) -> Draft {
    let details = serde_json::to_vec(&content.details).unwrap_or_default();
    let version =
        Digest::of_parts(&[content.title.as_bytes(), content.body.text.as_bytes(), &details]);
    Draft { version: Some(version), ..Draft::unchanging(identity, format, raw, content) }
}

/// `what` completes "it is no …". A byte order mark is passed over.
pub(crate) fn json<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, String> {
    serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).map_err(|error| {
        if error.is_eof() { "it is cut short".into() } else { format!("it is no {what} ({error})") }
    })
}

/// An ISO 8601 day, a time without a zone, or an instant.
fn iso_time(text: &str) -> Option<Time> {
    if let Ok(instant) = text.parse() {
        return Some(Time::At(Dated::utc(instant).wall_clock(), Zone::utc()));
    }
    let time: jiff::civil::DateTime = text.parse().ok()?;
    Some(if text.len() <= 10 { Time::Day(time.date()) } else { Time::At(time, Zone::Floating) })
}

/// Drafts for the lines of the task list at `path`, each with its locator. A task is known by its
/// words, so ticking it off or moving its due date changes it and does not replace it.
fn task_drafts(
    path: &str,
    format: Format,
    tasks: impl Iterator<Item = (String, Content)>,
) -> Vec<(String, Draft)> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let draft = |(line, content): (String, Content)| {
        let nth = seen.entry(content.title.clone()).and_modify(|nth| *nth += 1).or_insert(1);
        let identity = Digest::of_parts(&[
            b"task",
            path.as_bytes(),
            content.title.as_bytes(),
            nth.to_string().as_bytes(),
        ]);
        (identity.hex(), Draft::editable(identity, format, line.into(), content))
    };
    tasks.map(draft).collect()
}
