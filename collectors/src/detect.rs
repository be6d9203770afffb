//! Tells a file's format from its first bytes. The name only settles what content cannot.

use std::path::Path;

use crate::decode;
use crate::formats::health::{apple, auto_export, fit, fitbit};
use crate::formats::{emlx, ics, mail, mbox, table, todo_txt, xml};

/// How much of a file is looked at.
pub const HEAD: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Zip,
    Mbox,
    Mail,
    Emlx,
    Calendar,
    Contacts,
    Table,
    TodoTxt,
    Note,
    Sets,
    AppleHealth,
    AutoExport,
    Fitbit,
    Gpx,
    Fit,
    /// A GPX or FIT file as Strava packs it.
    Gzip,
    Feed,
    Opml,
    Todoist,
    Weather,
    JsonLines,
}

pub const UNKNOWN: &str = "it is in no format that hub reads; `hub import --help` lists them";

pub fn detect(path: &Path, head: &[u8]) -> Result<FileFormat, String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_markdown = matches!(extension, "md" | "markdown" | "mdown");
    let bytes = mail::without_preamble(head);
    if head.starts_with(b"PK\x03\x04") {
        return Ok(FileFormat::Zip);
    }
    if fit::resembles(head) {
        return Ok(FileFormat::Fit);
    }
    if head.starts_with(b"\x1f\x8b") && [".gpx", ".fit"].iter().any(|inner| stem.ends_with(inner)) {
        return Ok(FileFormat::Gzip);
    }
    if emlx::resembles(head) {
        return Ok(FileFormat::Emlx);
    }
    if mbox::starts(bytes) {
        return Ok(FileFormat::Mbox);
    }
    // Notes of a meeting may start with "Date:" and "Subject:" too, but name no address.
    let has_address = bytes
        .split(|&byte| byte == b'\n')
        .take_while(|line| !line.trim_ascii().is_empty())
        .any(|line| line.contains(&b'@'));
    if !is_markdown && has_address && mail::has_headers(bytes, 2) {
        return Ok(FileFormat::Mail);
    }
    let text = decode::text(head);
    if let Some(format) =
        announced(&text).filter(|format| !is_markdown || *format == FileFormat::Calendar)
    {
        return Ok(format);
    }
    if fitbit::part(path).is_some() && fitbit::resembles(&text) {
        return Ok(FileFormat::Fitbit);
    }
    let is_binary =
        text.chars().filter(|c| c.is_control() && !c.is_whitespace()).count() > 1 + text.len() / 50;
    let is_markup = ["<!doctype", "<html", "<?xml", "{", "[{", "[\n", "[\r"]
        .iter()
        .any(|start| starts(&text, start));
    let is_task_list = ["todo", "done"]
        .iter()
        .any(|word| stem.split(|c: char| !c.is_alphabetic()).any(|part| part == *word));
    match extension {
        // A mail that does not parse is still somebody's mail.
        "eml" => Ok(FileFormat::Mail),
        "emlx" => Ok(FileFormat::Emlx),
        "tgz" | "gz" | "tar" => {
            Err("hub reads zip files, and no other archive; unpack it first".into())
        }
        "ics" | "ical" => Err(ics::NO_CALENDAR.into()),
        "vcf" => Err("it is no address book, as it does not start with BEGIN:VCARD; export it \
                      again"
            .into()),
        _ if bytes.starts_with(b"From ") && !bytes.contains(&b'\n') && bytes.contains(&b'\r') => {
            Err("its lines end in CR alone, as on classic Mac OS; convert it with `tr '\\r' '\\n'`"
                .into())
        }
        "mbox" => {
            Err("it is no mbox, as it does not start with a `From ` line; export it again".into())
        }
        _ if is_binary => Err(UNKNOWN.into()),
        _ if is_markdown => Ok(FileFormat::Note),
        _ if is_markup => Err(UNKNOWN.into()),
        _ if table::sets::resembles(&text) => Ok(FileFormat::Sets),
        "csv" | "tsv" => Ok(FileFormat::Table),
        _ if table::resembles(&text) => Ok(FileFormat::Table),
        _ if text.contains("- [ ] ") || text.contains("- [x] ") => Ok(FileFormat::Note),
        "txt" | "" if is_task_list => Ok(FileFormat::TodoTxt),
        _ if todo_txt::resembles(&text) => Ok(FileFormat::TodoTxt),
        "txt" | "text" | "" => Ok(FileFormat::Note),
        _ if text.starts_with("# ") && text.contains("\n\n") => Ok(FileFormat::Note),
        _ => Err(UNKNOWN.into()),
    }
}

fn starts(text: &str, start: &str) -> bool {
    text.trim_start().get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start))
}

/// The formats that say what they are.
fn announced(text: &str) -> Option<FileFormat> {
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    let is_record = |line: serde_json::Value| {
        ["metric", "title", "text"].iter().any(|field| line[field].is_string())
    };
    Some(match xml::root(text).as_deref() {
        _ if apple::resembles(text) => FileFormat::AppleHealth,
        Some("gpx") => FileFormat::Gpx,
        Some("rss" | "feed" | "rdf") => FileFormat::Feed,
        Some("opml") => FileFormat::Opml,
        _ if starts(text, "BEGIN:VCALENDAR") => FileFormat::Calendar,
        _ if starts(text, "BEGIN:VCARD") => FileFormat::Contacts,
        _ if !starts(text, "{") => return None,
        _ if text.contains("jsonfeed.org") => FileFormat::Feed,
        _ if text.contains("\"daily_units\"") => FileFormat::Weather,
        _ if text.contains("\"full_sync\"") => FileFormat::Todoist,
        _ if auto_export::resembles(text) => FileFormat::AutoExport,
        _ if serde_json::from_str(first_line).is_ok_and(is_record) => FileFormat::JsonLines,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(name: &str, content: &str) -> Option<FileFormat> {
        detect(Path::new(name), content.as_bytes()).ok()
    }

    #[test]
    fn content_wins_over_the_name() {
        assert_eq!(format("a.txt", "BEGIN:VCALENDAR\nEND:VCALENDAR"), Some(FileFormat::Calendar));
        assert_eq!(
            format("a.ics", "From: a@example.org\nSubject: Hi\n\nHello"),
            Some(FileFormat::Mail)
        );
        assert_eq!(
            format("a.dat", "day;steps\n2025-03-01;5\n2025-03-02;6\n"),
            Some(FileFormat::Table)
        );
        assert_eq!(format("list", "(A) Call +work\nx 2025-03-01 Pay\n"), Some(FileFormat::TodoTxt));
    }

    #[test]
    fn prose_is_a_note_and_an_error_page_is_nothing() {
        assert_eq!(
            format("a.txt", "From here on, we walk.\nDate: tomorrow\n"),
            Some(FileFormat::Note)
        );
        assert_eq!(
            format("a.txt", "Date: 3 March\nSubject: Biology\n\nCells"),
            Some(FileFormat::Note)
        );
        assert_eq!(format("todo.txt", "<!DOCTYPE html><p>Sign in"), None);
        assert_eq!(format("a.png", "\u{89}PNG\0\0"), None);
    }
}
