//! The demo's files. Everyone and everything in them is invented.

use std::path::Path;

use anyhow::{Context as _, Result};
use hub::{Clock, files};
use jiff::{Span, ToSpan};
use serde_json::json;
use toml_edit::DocumentMut;

pub const OWNER: &str = "mira@example.org";

pub const PAGE: &str = include_str!("island-trip.md");

/// What she typed, each so many days ago.
pub const COMMANDS: [(i64, &str); 13] = [
    (28, "routine add walk five times a week --metric steps --at-least 7000"),
    (28, "routine add lift once a week --workout strength"),
    (9, "routine add portfolio by in 20 days"),
    (8, "keep The bike lock's make is Abus, and its spare key is with Olek"),
    (6, "spend 42.80 groceries"),
    (5, "note The harbour signs should use the wider numerals"),
    (3, "spend 18 books second-hand type specimen"),
    (3, "routine add sketch daily"),
    (2, "did sketch"),
    (1, "did sketch"),
    (1, "spend 23.15 groceries"),
    (1, "note Slept better without the phone in the room"),
    (0, "remind ring the framer next month"),
];

/// Those in `exports` are imported once, and [`SOURCES`] read the others.
const FILES: [(&str, &str); 13] = [
    ("exports/mail.mbox", include_str!("mail.mbox")),
    ("exports/contacts.vcf", include_str!("contacts.vcf")),
    ("exports/todoist.json", include_str!("todoist.json")),
    ("exports/health.csv", include_str!("health.csv")),
    ("exports/export.xml", include_str!("export.xml")),
    ("exports/strong.csv", include_str!("strong.csv")),
    ("exports/walk.gpx", include_str!("walk.gpx")),
    ("exports/Harbourside.json", include_str!("weather.json")),
    ("calendar.ics", include_str!("calendar.ics")),
    ("notes/todo.txt", include_str!("todo.txt")),
    ("notes/Island trip.md", include_str!("trip.md")),
    ("feed.xml", include_str!("feed.xml")),
    ("portfolio.jsonl", include_str!("portfolio.jsonl")),
];

/// Each one's name, its kind, and its path among the files. None needs a network.
const SOURCES: [(&str, &str, &str); 5] = [
    ("calendar", "ics", "calendar.ics"),
    ("notes", "notes", "notes"),
    ("type-and-tide", "feed", "feed.xml"),
    ("drop", "drop", "drop"),
    ("portfolio", "command", "portfolio.jsonl"),
];

pub fn write(folder: &Path, clock: &Clock) -> Result<()> {
    ["exports", "notes", "drop"]
        .iter()
        .try_for_each(|name| files::create_folder(&folder.join(name)))?;
    FILES.iter().try_for_each(|(name, text)| {
        Ok(files::replace(&folder.join(name), dated(text, clock)?.as_bytes())?)
    })
}

pub fn add_sources(folder: &Path, document: &mut DocumentMut) -> Result<()> {
    for (name, kind, path) in SOURCES {
        let entry = match kind {
            "command" => {
                json!({ "kind": kind, "command": format!("cat {path}"), "folder": folder })
            }
            _ => json!({ "kind": kind, "path": folder.join(path) }),
        };
        crate::config::put(
            document,
            &["sources"],
            name,
            &serde_json::from_value::<collectors::sources::Settings>(entry)?,
        )?;
    }
    Ok(())
}

/// Fills in each `{{-3d %F}}`: a span from now, and a strftime format or the name of one.
fn dated(template: &str, clock: &Clock) -> Result<String> {
    let mut pieces = template.split("{{");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (placeholder, rest) = piece.split_once("}}").context("a placeholder is not closed")?;
        let (span, format) = placeholder.split_once(' ').unwrap_or((placeholder, "%F"));
        let format = match format {
            "mbox" => "%a %b %e %T %Y",
            "mail" => "%a, %d %b %Y %T %z",
            "ics" => "%Y%m%d",
            other => other,
        };
        let span: Span = if span == "today" { 0.days() } else { span.parse()? };
        out += &format!(
            "{}{rest}",
            clock.now.to_zoned_datetime(clock.zone().clone()).checked_add(span)?.strftime(format)
        );
    }
    Ok(out)
}
