//! XML as apps write it, with bare ampersands and repeated attributes.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

pub fn reader<R>(input: R) -> Reader<R> {
    let mut reader = Reader::from_reader(input);
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) =
        (false, true, true);
    reader
}

/// The name of the first element, without its prefix and in lower case.
pub fn root(head: &str) -> Option<String> {
    let mut reader = reader(head.trim_start().as_bytes());
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => {
                return Some(tag.local_name().as_ref().to_lowercase());
            }
            Event::Text(text) if !text.trim().is_empty() => return None,
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// The first value of each of these attributes, still escaped. A missing one is empty.
pub fn attributes<'a, const N: usize>(
    tag: &'a BytesStart<'_>,
    names: [&str; N],
) -> [Cow<'a, str>; N] {
    let mut values = [const { Cow::Borrowed("") }; N];
    for attribute in tag.attributes().with_checks(false).flatten() {
        if let Some(at) =
            names.iter().position(|name| name.eq_ignore_ascii_case(attribute.key.as_ref()))
            && values[at].is_empty()
        {
            values[at] = attribute.value;
        }
    }
    values
}

/// A value with its entities resolved, or as it is if it was never escaped.
pub fn unescaped(value: &str) -> Cow<'_, str> {
    unescape(value).unwrap_or(Cow::Borrowed(value))
}

/// Appends an event's characters, if it has any.
pub fn push_text(event: &Event<'_>, text: &mut String) {
    match event {
        Event::Text(words) => text.push_str(&words.xml10_content()),
        Event::CData(words) => text.push_str(&words.xml10_content()),
        Event::GeneralRef(entity) => {
            text.push_str(&unescaped(&format!("&{};", entity.xml10_content())))
        }
        _ => {}
    }
}
