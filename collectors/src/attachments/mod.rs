//! The text inside attached documents, read after the mail itself is stored and searchable.
//! Their parsers can hang, crash or eat all memory, so each document gets a process of its own.

mod reader;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use hub::Result;
use hub::store::{Change, Store};
pub use reader::{FLAG, serve};

use crate::formats::mail::files;
use crate::pipeline::Feed;
use net::child;

/// How much of one mail's attachments is searchable, in bytes of text.
pub const LONGEST_TEXT: usize = 2 << 20;
const LARGEST_DOCUMENT: usize = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Document {
    Pdf,
    /// XML in a zip file: DOCX, PPTX, ODT.
    Office,
    Spreadsheet,
}

impl Document {
    const NAMES: [(Self, &str); 3] =
        [(Self::Pdf, "pdf"), (Self::Office, "office"), (Self::Spreadsheet, "spreadsheet")];

    /// Senders mislabel files, so any of name, MIME subtype and content may tell.
    pub fn of(extension: &str, subtype: &str, bytes: &[u8]) -> Option<Self> {
        let is_zip = bytes.starts_with(b"PK");
        match extension {
            _ if bytes.starts_with(b"%PDF-") => Some(Self::Pdf),
            "pdf" => Some(Self::Pdf),
            "xlsx" | "xlsm" | "ods" => Some(Self::Spreadsheet),
            "xls" if bytes.starts_with(b"\xd0\xcf") => Some(Self::Spreadsheet),
            "docx" | "pptx" | "odt" | "odp" => Some(Self::Office),
            _ if is_zip && subtype.contains("spreadsheet") => Some(Self::Spreadsheet),
            _ => (is_zip && subtype.contains("document")).then_some(Self::Office),
        }
    }
}

/// Feeds the text of waiting attachments, newest mail first, and starts none after `deadline`.
/// `program` is this program, which answers [`FLAG`] with [`serve`].
pub fn read_waiting(
    program: &Path,
    deadline: Option<Instant>,
    store: &Store,
    feed: &mut Feed,
) -> Result<()> {
    let (source, waiting) = (crate::capture::source(), store.unread_attachments()?);
    let is_late = move || deadline.is_some_and(|deadline| Instant::now() > deadline);
    feed.expect(waiting.len() as u64);
    for (key, id) in waiting.into_iter().take_while(|_| !is_late()) {
        let (raw, program) = (store.original(key)?.bytes, program.to_owned());
        feed.advance(1);
        feed.push(&source, raw.len(), move |parsed| {
            if is_late() {
                return;
            }
            let text = files::text_of(&raw, &mut |kind, name, bytes| {
                read(&program, kind, bytes)
                    .map_err(|reason| {
                        parsed.warn_about(
                            id,
                            format!(
                                "the text of {name:?} is not searchable, as reading it {reason}"
                            ),
                        )
                    })
                    .ok()
            });
            parsed.change(Change::AttachedText(key, text));
        })?;
    }
    Ok(())
}

fn read(program: &Path, kind: Document, bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > LARGEST_DOCUMENT {
        return Err(format!("would take more than {} MB", LARGEST_DOCUMENT >> 20));
    }
    let name =
        Document::NAMES.iter().find(|(known, _)| *known == kind).map_or("", |(_, name)| name);
    let output = child::run(
        Command::new(program).args([FLAG, name]).env_clear(),
        bytes,
        PATIENCE,
        LONGEST_TEXT as u64,
    )
    .map_err(|failure| match failure.stderr.contains("memory allocation") {
        true => "takes too much memory".into(),
        false => failure.to_string(),
    })?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}
