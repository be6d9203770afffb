//! The text that a reader of a mail sees.

use std::collections::HashSet;
use std::fmt::Write;

use hub::{Body, mail, text};
use mail_parser::{Message, MessagePart, MimeHeaders, PartType};

use super::{html, people};

/// Forwards of forwards are read to this depth.
const DEEPEST: usize = 16;
/// A text part shorter than this may not be the whole mail.
const STUB: usize = 400;

pub fn of(message: &Message<'_>) -> Body {
    let mut body = Body::default();
    append(message, 0, &mut body);
    Body {
        text: text::clean(body.text.trim_start_matches(['\r', '\n']).trim_end()),
        links: body.links,
    }
}

fn append(message: &Message<'_>, depth: usize, body: &mut Body) {
    let start = body.text.len();
    message.text_bodies().for_each(|part| append_part(part, body));
    // The text part may be blank, or a stub such as "This mail needs an HTML client".
    let plain = text::one_line(&body.text[start..body.text.floor_char_boundary(start + 2 * STUB)]);
    if body.text[start..].trim().len() < STUB && message.html_body != message.text_body {
        let mut seen = Body::default();
        message.html_bodies().for_each(|part| append_part(part, &mut seen));
        let words = |text: &str| {
            text.split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(str::to_lowercase)
                .collect::<HashSet<_>>()
        };
        let (said, shown) = (words(&plain), words(&seen.text));
        if 2 * shown.difference(&said).count() > shown.len() {
            body.text.truncate(if plain.is_empty() { start } else { body.text.trim_end().len() });
            body.text.extend([if body.text.is_empty() { "" } else { "\n\n" }, &seen.text]);
            body.links.extend(seen.links);
        }
    }
    for part in message.attachments() {
        match part.message() {
            Some(inner) if depth < DEEPEST => {
                let _ = write!(
                    body.text,
                    "\n\n---------- Forwarded message ----------\nFrom: {}\nTo: {}\nSubject: {}",
                    mail::list(&people(inner.from())),
                    mail::list(&people(inner.to())),
                    inner.subject().unwrap_or_default(),
                );
                append(inner, depth + 1, body);
            }
            // The parser lists text here when a mail's structure is broken, as by a missing boundary.
            _ if body.text[start..].trim().is_empty() && part.attachment_name().is_none() => {
                append_part(part, body)
            }
            _ => {}
        }
    }
}

fn append_part(part: &MessagePart<'_>, body: &mut Body) {
    let is = |name: &str, value: &str| {
        part.content_type()
            .and_then(|kind| kind.attribute(name))
            .is_some_and(|found| found.eq_ignore_ascii_case(value))
    };
    if !body.text.is_empty() && part.is_text() {
        body.text.push_str(if body.text.ends_with('\n') { "\n" } else { "\n\n" });
    }
    match &part.body {
        PartType::Html(markup) => html::append(markup, body),
        PartType::Text(plain) if is("format", "flowed") && is("delsp", "yes") => {
            body.text.push_str(&rejoin(plain))
        }
        PartType::Text(plain) => body.text.push_str(plain),
        _ => {}
    }
}

/// With DelSp, a line that ends in a space was broken there, perhaps inside a word (RFC 3676).
fn rejoin(flowed: &str) -> String {
    let mut out = String::with_capacity(flowed.len());
    let mut continues = false;
    for line in flowed.lines() {
        let line = if continues {
            line.trim_start_matches('>').strip_prefix(' ').unwrap_or(line)
        } else {
            line
        };
        continues = line.ends_with(' ') && line != "-- " && line.contains(|c| c != '>' && c != ' ');
        out.push_str(if continues { &line[..line.len() - 1] } else { line });
        out.push_str(if continues { "" } else { "\n" });
    }
    out
}
