//! Apple Mail's `.emlx`: the message's length on a line, the message, then a property list.

use hub::label;

use super::mail;

pub fn resembles(bytes: &[u8]) -> bool {
    length_and_rest(bytes).is_some_and(|(_, rest)| mail::has_headers(rest, 2))
}

fn length_and_rest(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (line, rest) = bytes.split_at(bytes.iter().take(24).position(|&byte| byte == b'\n')? + 1);
    Some((std::str::from_utf8(line).ok()?.trim().parse().ok()?, rest))
}

/// The message and the labels that its flags stand for.
pub fn split(bytes: &[u8]) -> (&[u8], Vec<String>) {
    let Some((length, rest)) = length_and_rest(bytes) else { return (bytes, Vec::new()) };
    // If the count is off, as after a change of line ends, the property list still marks the end.
    let counted = rest.split_at_checked(length).filter(|(_, after)| {
        after.trim_ascii().is_empty() || after.trim_ascii_start().starts_with(b"<?xml")
    });
    let (message, properties) = counted.unwrap_or_else(|| {
        rest.split_at(memchr::memmem::rfind(rest, b"<?xml").unwrap_or(rest.len()))
    });
    let properties = String::from_utf8_lossy(properties);
    let bits = properties.split_once("<key>flags</key>").and_then(|(_, rest)| {
        rest.split_once("<integer>")?.1.split_once('<')?.0.parse::<u64>().ok()
    });
    let flags =
        [(0, "\\Seen"), (1, "\\Deleted"), (2, "\\Answered"), (4, "\\Flagged"), (6, "\\Draft")];
    let labels = bits.map(|bits| {
        label::of_flags(
            flags.into_iter().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, flag)| flag),
        )
    });
    (message, labels.unwrap_or_default())
}
