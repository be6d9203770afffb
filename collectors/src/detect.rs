//! Tells a file's format from its first bytes. The name only settles what content cannot.

use std::path::Path;

use crate::decode;
use crate::formats::{emlx, mail, mbox, table, todo_txt};

/// How much of a file is looked at.
pub const HEAD: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Zip,
    Mbox,
    Mail,
    Emlx,
    Calendar,
    Table,
    TodoTxt,
    Note,
}

pub fn detect(path: &Path, head: &[u8]) -> Result<FileFormat, String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_markdown = matches!(extension, "md" | "markdown" | "mdown");
    let bytes = mail::without_preamble(head);
    if head.starts_with(b"PK\x03\x04") {
        return Ok(FileFormat::Zip);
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
    if text
        .trim_start()
        .get(..15)
        .is_some_and(|start| start.eq_ignore_ascii_case("BEGIN:VCALENDAR"))
    {
        return Ok(FileFormat::Calendar);
    }
    let is_binary =
        text.chars().filter(|c| c.is_control() && !c.is_whitespace()).count() > 1 + text.len() / 50;
    let is_markup =
        ["<!doctype", "<html", "<?xml", "{\"", "[{", "begin:vcard"].iter().any(|start| {
            text.trim_start()
                .get(..start.len())
                .is_some_and(|found| found.eq_ignore_ascii_case(start))
        });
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
        "ics" | "ical" => {
            Err("it is no calendar, as it does not start with BEGIN:VCALENDAR; export it again"
                .into())
        }
        _ if bytes.starts_with(b"From ") && !bytes.contains(&b'\n') && bytes.contains(&b'\r') => {
            Err("its lines end in CR alone, as on classic Mac OS; convert it with `tr '\\r' '\\n'`"
                .into())
        }
        "mbox" => {
            Err("it is no mbox, as it does not start with a `From ` line; export it again".into())
        }
        _ if is_binary => Err(unknown()),
        _ if is_markdown => Ok(FileFormat::Note),
        _ if is_markup => Err(unknown()),
        "csv" | "tsv" => Ok(FileFormat::Table),
        _ if table::resembles(&text) => Ok(FileFormat::Table),
        _ if text.contains("- [ ] ") || text.contains("- [x] ") => Ok(FileFormat::Note),
        "txt" | "" if is_task_list => Ok(FileFormat::TodoTxt),
        _ if todo_txt::resembles(&text) => Ok(FileFormat::TodoTxt),
        "txt" | "text" | "" => Ok(FileFormat::Note),
        _ if text.starts_with("# ") && text.contains("\n\n") => Ok(FileFormat::Note),
        _ => Err(unknown()),
    }
}

fn unknown() -> String {
    "it is in no format that hub reads: mbox, Maildir, .eml, .emlx, ICS, todo.txt, Markdown, or a CSV of dated numbers".into()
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
