//! The demo's files. Everyone and everything in them is invented.

use std::path::Path;

use anyhow::{Context as _, Result};
use hub::{Clock, files};
use jiff::{Span, ToSpan};

pub const OWNER: &str = "mira@example.org";

const FILES: [(&str, &str); 5] = [
    ("mail.mbox", include_str!("mail.mbox")),
    ("calendar.ics", include_str!("calendar.ics")),
    ("todo.txt", include_str!("todo.txt")),
    ("health.csv", include_str!("health.csv")),
    ("Island trip.md", include_str!("trip.md")),
];

pub fn write(folder: &Path, clock: &Clock) -> Result<()> {
    files::create_folder(folder)?;
    FILES.iter().try_for_each(|(name, text)| {
        Ok(files::replace(&folder.join(name), dated(text, clock)?.as_bytes())?)
    })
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
            clock.now.to_zoned_datetime(clock.zone.clone()).checked_add(span)?.strftime(format)
        );
    }
    Ok(out)
}
