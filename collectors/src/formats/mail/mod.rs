//! One MIME message.

mod body;
mod bookings;
mod date;
pub mod files;
mod flags;
mod html;
mod identity;
mod origin;
mod style;

use std::panic::catch_unwind;
use std::sync::LazyLock;

pub(super) use html::append as append_html;
use hub::mail::{Attachment, Mail, Person};
use hub::{Attached, Body, Content, Dated, Details, Draft, Format, text};
pub use identity::of_headers as header_identity;
use jiff::Timestamp;
use mail_parser::{Address, HeaderName, Message, MessageParser};

use crate::mask;

/// The largest message, in bytes. Providers stop at 150 MB.
pub const LARGEST: usize = 256 << 20;
/// A mail's first and its last references place it in its thread; the rest add nothing.
const MOST_REFERENCES: usize = 50;
/// Freeing nested messages recurses, so a mail is taken apart only as far as this many.
const MOST_NESTED: usize = 500;

pub fn too_large() -> String {
    format!("it is larger than {} MB", LARGEST >> 20)
}

pub struct Read {
    pub content: Content,
    /// From headers that exports add. Any sender can forge them, so only imports use them.
    pub labels: Vec<String>,
    pub attached: Attached,
}

/// A draft of any bytes at all, with their labels. `received` dates a mail that does not date itself.
pub fn draft(raw: Vec<u8>, received: Option<Timestamp>) -> (Draft, Vec<String>) {
    let Read { content, labels, attached } = read(&raw);
    let identity = identity::of(without_preamble(&raw));
    (
        Draft {
            found: received.map(Dated::utc),
            attached,
            ..Draft::unchanging(identity, Format::Mime, raw, content)
        },
        labels,
    )
}

/// Parses only the headers that are used. The parser still notes where the others are.
static PARSER: LazyLock<MessageParser> = LazyLock::new(|| {
    MessageParser::new()
        .with_minimal_headers()
        .with_message_ids()
        .header_text("X-Gmail-Labels")
        .default_header_ignore()
});

pub fn read(raw: &[u8]) -> Read {
    let raw = without_preamble(raw);
    if !raw.contains(&b'\n') && raw.contains(&b'\r') {
        return read(
            &raw.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect::<Vec<_>>(),
        );
    }
    let parsed = catch_unwind(|| parse(raw).map(|message| from_message(&message)));
    let mut read = parsed.ok().flatten().unwrap_or_else(|| {
        let body = Body { text: text::clean(&String::from_utf8_lossy(raw)), links: Vec::new() };
        Read {
            content: Content {
                title: String::new(),
                date: None,
                details: Details::Mail(Mail::default()),
                body,
            },
            labels: Vec::new(),
            attached: Attached::Nothing,
        }
    });
    mask::secrets(&mut read.content.title, &mut read.content.body);
    read
}

fn parse(raw: &[u8]) -> Option<Message<'_>> {
    let raw = without_preamble(raw);
    let is_nesting = |&at: &usize| raw[at.saturating_sub(4)..at].eq_ignore_ascii_case(b"/rfc");
    let end = memchr::memmem::find_iter(raw, b"822").filter(is_nesting).nth(MOST_NESTED);
    PARSER.parse(&raw[..end.unwrap_or(raw.len())]).filter(|_| has_headers(raw, 1))
}

fn from_message(message: &Message<'_>) -> Read {
    let title = text::one_line(message.subject().unwrap_or_default());
    let from = people(message.from().or(message.sender())).into_iter().next();
    let attachments = message.parts.iter().filter_map(|part| {
        Some(Attachment { name: files::name(message, part)?, size: part.len() })
    });
    let mail = Mail {
        origin: origin::of(message, from.as_ref(), &title),
        from,
        to: message.all_to().flat_map(|to| people(Some(to))).collect(),
        cc: message.all_cc().chain(message.all_bcc()).flat_map(|cc| people(Some(cc))).collect(),
        delivered_to: header(message, "Delivered-To")
            .map(str::to_lowercase)
            .filter(|address| address.contains('@') && !address.contains(' ')),
        message_id: message.message_id().and_then(identifier),
        references: references(message),
        attachments: attachments.collect(),
        list: origin::list(message),
        suspect: origin::is_suspect(message),
        is_first_copy: !origin::has_travelled(message),
        meeting: origin::meeting(message).map(Box::new),
        bookings: bookings::of(message),
    };
    let content = Content {
        title,
        date: date::of(message),
        details: Details::Mail(mail),
        body: body::of(message),
    };
    Read { content, labels: flags::labels(message), attached: files::attached(message) }
}

/// The first header of this name, as written.
fn header<'a>(message: &'a Message<'_>, name: &str) -> Option<&'a str> {
    let found = message.headers().iter().find(|header| header.name().eq_ignore_ascii_case(name))?;
    as_written(message, found)
}

fn as_written<'a>(message: &'a Message<'_>, header: &mail_parser::Header<'_>) -> Option<&'a str> {
    std::str::from_utf8(raw_value(message, header)?).ok().map(str::trim)
}

fn raw_value<'a>(message: &'a Message<'_>, header: &mail_parser::Header<'_>) -> Option<&'a [u8]> {
    message.raw_message.get(header.offset_start as usize..header.offset_end as usize)
}

fn people(address: Option<&Address<'_>>) -> Vec<Person> {
    let person = |entry: &mail_parser::Addr<'_>| Person {
        name: text::one_line(entry.name().unwrap_or_default()).trim_matches(['\'', '"']).to_owned(),
        address: text::one_line(entry.address().unwrap_or_default()).to_lowercase(),
    };
    address
        .into_iter()
        .flat_map(Address::iter)
        .map(person)
        .filter(|person| !person.label().is_empty())
        .collect()
}

fn identifier(id: &str) -> Option<String> {
    Some(text::one_line(id).trim_matches(['<', '>', ' ']).to_owned()).filter(|id| !id.is_empty())
}

fn references(message: &Message<'_>) -> Vec<String> {
    let values = [HeaderName::References, HeaderName::InReplyTo]
        .into_iter()
        .flat_map(|name| message.header_values(name));
    // Old programs wrote "Your message of Monday" here, which would join strangers' threads.
    let ids = values
        .flat_map(|value| value.as_text_list().unwrap_or_default())
        .filter_map(|id| identifier(id));
    let mut ids: Vec<String> = ids.filter(|id| !id.contains(' ') && id.len() > 2).collect();
    ids.dedup();
    if ids.len() > MOST_REFERENCES {
        ids.drain(1..=ids.len() - MOST_REFERENCES);
    }
    ids
}

/// Editors add a byte order mark, and some exports start with blank lines.
pub fn without_preamble(raw: &[u8]) -> &[u8] {
    raw.strip_prefix(b"\xef\xbb\xbf").unwrap_or(raw).trim_ascii_start()
}

pub fn is_header_line(line: &[u8]) -> bool {
    let name = line.iter().take_while(|&&byte| byte.is_ascii_graphic() && byte != b':').count();
    name > 0 && line[name..].trim_ascii_start().starts_with(b":")
}

/// Whether `raw` starts with headers, of which at least `least` are ones that only mail has.
pub fn has_headers(raw: &[u8], least: usize) -> bool {
    const KNOWN: [&str; 12] = [
        "from",
        "to",
        "cc",
        "subject",
        "date",
        "message-id",
        "received",
        "return-path",
        "delivered-to",
        "mime-version",
        "content-type",
        "dkim-signature",
    ];
    let mut lines = raw
        .split(|&byte| byte == b'\n')
        .take_while(|line| !line.trim_ascii().is_empty())
        .peekable();
    let is_known = |line: &&[u8]| {
        let name = line.split(|&byte| byte == b':').next().unwrap_or_default().trim_ascii_end();
        KNOWN.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
    };
    (least == 1 || lines.peek().is_some_and(|first| is_header_line(first)))
        && lines.filter(is_known).take(least).count() == least
}

#[cfg(test)]
mod tests {
    use hub::label;

    use super::*;

    #[test]
    fn bytes_that_are_no_mail_are_kept_as_they_are() {
        let (draft, _) = draft(b"just some words\xff\nand more".to_vec(), None);
        assert_eq!(draft.raw, b"just some words\xff\nand more");
        assert_eq!(draft.content.body.text, "just some words\u{fffd}\nand more");
    }

    #[test]
    fn gmail_labels_may_be_quoted_folded_and_encoded() {
        let raw = b"From: a@example.org\nX-Gmail-Labels: Inbox,\"Bills, paid\",\n =?UTF-8?Q?Entw=C3=BCrfe?=\n\nHi";
        assert_eq!(read(raw).labels, [label::INBOX, "Bills, paid", label::DRAFTS]);
    }

    #[test]
    fn html_is_read_when_the_text_part_says_less() {
        let text = |plain: &str| {
            let raw = format!(
                "Content-Type: multipart/alternative; boundary=b\n\n--b\n\n{plain}\n--b\nContent-Type: text/html\n\n<p>Your ticket is here\n--b--"
            );
            read(raw.as_bytes()).content.body.text
        };
        assert_eq!(text("Needs HTML."), "Needs HTML.\n\nYour ticket is here");
        assert_eq!(text("Your *ticket* is here"), "Your *ticket* is here");
        assert_eq!(read(b"Subject: Old Mac\r\rHello").content.title, "Old Mac");
    }

    #[test]
    fn endless_nesting_costs_only_the_text() {
        let raw = "Subject: Deep\n".to_owned()
            + &"Content-Type: message/rfc822\n\n".repeat(100_000)
            + "end";
        assert_eq!(read(raw.as_bytes()).content.title, "Deep");
    }
}
