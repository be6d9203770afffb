//! Cuts a calendar file into one small calendar for each UID, without interpreting any value.

use std::collections::HashMap;

use hub::{Digest, Format};

use super::Item;
use crate::decode;

pub const NO_CALENDAR: &str = "it is no calendar, as it does not start with BEGIN:VCALENDAR; \
                               export it again, or check its address";
pub const CANCELLATION: &str = "\nMETHOD:CANCEL\r";
const KINDS: [&str; 4] = ["VEVENT", "VTODO", "VJOURNAL", "VTIMEZONE"];

/// An error means that the file is not a complete listing, so none of it may be used.
pub fn split(bytes: &[u8]) -> Result<Vec<Item>, String> {
    // Lines may be folded inside a character. UTF-16 can only be unfolded once it is decoded.
    let text =
        String::from_utf8_lossy(&unfold(decode::text(&unfold(bytes)).as_bytes())).into_owned();
    let mut items: Vec<Item> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    let mut zones: Vec<(String, String)> = Vec::new();
    let mut open: Option<Block> = None;
    let (mut complete, mut method) = (false, String::new());
    for line in text.split(['\r', '\n']).filter(|line| !line.trim().is_empty()) {
        let (name, value) =
            line.split_once(':').map_or(("", ""), |(name, value)| (name, value.trim()));
        let is = |wanted: &str| {
            name.split(';').next().is_some_and(|name| name.trim().eq_ignore_ascii_case(wanted))
        };
        let kind = KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(value));
        let is_calendar =
            (is("BEGIN") || is("END")) && value.to_ascii_uppercase().starts_with("VCALENDAR");
        if is("METHOD") && value.eq_ignore_ascii_case("CANCEL") {
            method = format!("{}\n", &CANCELLATION[1..]);
        }
        if is_calendar {
            complete = is("END");
        }
        // A missing END costs nothing: the next component closes the last.
        if let Some(block) =
            open.take_if(|_| is_calendar || (kind.is_some() && (is("BEGIN") || is("END"))))
        {
            let text = format!("BEGIN:{0}\r\n{1}END:{0}\r\n", block.kind, block.lines);
            if block.kind == "VTIMEZONE" {
                zones.push((block.name, text));
            } else {
                let name = if block.name.is_empty() { version(&text).hex() } else { block.name };
                let locator = format!("{}:{name}", block.kind);
                let at = *positions.entry(locator.clone()).or_insert(items.len());
                items.extend((at == items.len()).then(|| Item {
                    locator,
                    format: Format::Ics,
                    text: String::new(),
                }));
                items[at].text.push_str(&text);
            }
        }
        if let Some(block) = &mut open {
            block.depth += i32::from(is("BEGIN")) - i32::from(is("END"));
            // An alarm has a UID of its own.
            if block.depth == 0 && is(if block.kind == "VTIMEZONE" { "TZID" } else { "UID" }) {
                value.clone_into(&mut block.name);
            }
            block.lines.extend([line.trim_end(), "\r\n"]);
        } else if let Some(kind) = kind.filter(|_| is("BEGIN")) {
            open = Some(Block { kind, name: String::new(), lines: String::new(), depth: 0 });
        }
    }
    if !text
        .trim_start()
        .get(..15)
        .is_some_and(|start| start.eq_ignore_ascii_case("BEGIN:VCALENDAR"))
    {
        return Err(NO_CALENDAR.into());
    }
    if !complete {
        return Err("it is cut short, as it does not end with END:VCALENDAR; export or download \
                    it again"
            .into());
    }
    zones.sort_by(|a, b| a.0.cmp(&b.0));
    zones.dedup_by(|a, b| a.0 == b.0);
    for item in &mut items {
        let used = zones.iter().filter(|(name, _)| {
            item.text.contains(name.as_str()) || item.text.contains(&name.replace('\\', ""))
        });
        let zones: String = used.map(|(_, text)| text.as_str()).collect();
        item.text = format!(
            "BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{method}{zones}{}END:VCALENDAR\r\n",
            item.text
        );
    }
    Ok(items)
}

struct Block {
    kind: &'static str,
    /// The UID, or a zone's TZID.
    name: String,
    lines: String,
    depth: i32,
}

fn unfold(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        let continued =
            line.strip_prefix(b" ").or(line.strip_prefix(b"\t")).filter(|_| !out.is_empty());
        while continued.is_some() && out.pop_if(|byte| matches!(byte, b'\r' | b'\n')).is_some() {}
        out.extend_from_slice(continued.unwrap_or(line));
    }
    out
}

/// Google gives every event a new DTSTAMP in every download, so that line does not count.
pub fn version(item: &str) -> Digest {
    let lines: Vec<&[u8]> =
        item.lines().filter(|line| !line.starts_with("DTSTAMP")).map(str::as_bytes).collect();
    Digest::of_parts(&lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_are_grouped_by_their_own_uid() {
        let file = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nBEGIN:VALARM\nUID:alarm\nEND:VALARM\nUID:a\n b\nEND:VEVENT\n\
                    BEGIN:VTODO\nUID:c\nbegin:vevent\nuid:ab\nend:vevent\nEND:VCALENDAR\n";
        let items = split(file.as_bytes()).unwrap();
        assert_eq!(
            items.iter().map(|item| item.locator.as_str()).collect::<Vec<_>>(),
            ["VEVENT:ab", "VTODO:c"]
        );
        assert_eq!(items[0].text.matches("BEGIN:VEVENT").count(), 2);
        assert!(split(file.replace("END:VCALENDAR", "").as_bytes()).is_err());
    }
}
