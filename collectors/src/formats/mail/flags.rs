//! The labels and flags that mail programs write into the headers of exported mail.

use hub::label;
use mail_parser::Message;

use super::header;

pub fn labels(message: &Message<'_>) -> Vec<String> {
    if let Some(list) = message.header("X-Gmail-Labels").and_then(|value| value.as_text()) {
        let mut quoted = false;
        let names = list.split(|c| {
            quoted ^= c == '"';
            c == ',' && !quoted
        });
        return names
            .map(|name| label::named(name.trim().trim_matches('"')))
            .filter(|label| !label.is_empty())
            .collect();
    }
    let bits =
        header(message, "X-Mozilla-Status").and_then(|status| u16::from_str_radix(status, 16).ok());
    let letters = header(message, "Status")
        .map(|status| status.to_owned() + header(message, "X-Status").unwrap_or_default());
    // Thunderbird keeps deleted mail in the file until it compacts the folder.
    let flags =
        [(1, 'R', "\\Seen"), (2, 'A', "\\Answered"), (4, 'F', "\\Flagged"), (8, 'D', "\\Deleted")];
    let is_set = |&(bit, letter, _): &(u16, char, &str)| {
        bits.map_or_else(
            || letters.as_ref().is_some_and(|set| set.contains(letter)),
            |bits| bits & bit != 0,
        )
    };
    if bits.is_none() && letters.is_none() {
        Vec::new()
    } else {
        label::of_flags(flags.into_iter().filter(is_set).map(|(.., flag)| flag))
    }
}
