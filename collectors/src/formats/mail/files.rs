//! The files attached to a mail.

use hub::{Attached, text};
use mail_parser::parsers::MessageStream;
use mail_parser::{HeaderName, Message, MessagePart, MimeHeaders, PartType};

use super::{html, parse, raw_value};
use crate::attachments::{Document, LONGEST_TEXT};
use crate::{decode, mask};

/// Attachments of attached mails are read to this depth.
const DEEPEST: usize = 16;

pub fn name(message: &Message<'_>, part: &MessagePart<'_>) -> Option<String> {
    // The parser loses a value that is folded right after its `=`, as Exchange writes long names.
    let unfolded = |header: &mail_parser::Header<'_>| {
        let attribute = match header.name {
            HeaderName::ContentDisposition => "filename",
            HeaderName::ContentType => "name",
            _ => return None,
        };
        let raw = raw_value(message, header)?;
        memchr::memmem::find(raw, b"name=")?;
        let line = [
            &raw.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect::<Vec<_>>().concat()
                [..],
            b"\n",
        ]
        .concat();
        Some(
            MessageStream::new(&line)
                .parse_content_type()
                .as_content_type()?
                .attribute(attribute)?
                .to_owned(),
        )
    };
    let name = part
        .attachment_name()
        .map(str::to_owned)
        .or_else(|| part.headers.iter().rev().find_map(unfolded))?;
    Some(text::one_line(&name)).filter(|name| !name.is_empty())
}

/// The name and bytes of each named part, in the order in which the mail lists them.
pub fn all(raw: &[u8]) -> Vec<(String, Vec<u8>)> {
    let Some(message) = parse(raw) else { return Vec::new() };
    message
        .parts
        .iter()
        .filter_map(|part| Some((name(&message, part)?, as_sent(&message, part))))
        .collect()
}

/// The parser turns text into UTF-8, and a saved file must have the bytes that were sent.
fn as_sent(message: &Message<'_>, part: &MessagePart<'_>) -> Vec<u8> {
    use mail_parser::decoders::base64::base64_decode;
    use mail_parser::decoders::quoted_printable::quoted_printable_decode;
    let encoded = message
        .raw_message
        .get(part.offset_body as usize..part.offset_end as usize)
        .filter(|_| part.is_text());
    let decoded = encoded.and_then(|encoded| match part.encoding {
        mail_parser::Encoding::None => Some(encoded.to_vec()),
        mail_parser::Encoding::Base64 => base64_decode(encoded),
        mail_parser::Encoding::QuotedPrintable => quoted_printable_decode(encoded),
    });
    decoded.unwrap_or_else(|| part.contents().to_vec())
}

/// The text of the attachments, if that takes no parser that must be kept at arm's length.
pub(super) fn attached(message: &Message<'_>) -> Attached {
    let mut pending = false;
    let text = read(message, &mut |_, _, _| {
        pending = true;
        None
    });
    if pending {
        Attached::Pending
    } else if text.is_empty() {
        Attached::Nothing
    } else {
        Attached::Text(text)
    }
}

/// Gives the text of a document with this name.
pub type Reader<'a> = dyn FnMut(Document, &str, &[u8]) -> Option<String> + 'a;

pub fn text_of(raw: &[u8], document: &mut Reader<'_>) -> String {
    parse(raw).map(|message| read(&message, document)).unwrap_or_default()
}

fn read(message: &Message<'_>, document: &mut Reader<'_>) -> String {
    let mut body = hub::Body::default();
    append(message, 0, document, &mut body);
    if body.text.is_empty() {
        return body.text;
    }
    body.text = text::clean(&body.text[..body.text.floor_char_boundary(LONGEST_TEXT)]);
    mask::secrets(&mut text::one_line(message.subject().unwrap_or_default()), &mut body);
    body.text
}

fn append(message: &Message<'_>, depth: usize, document: &mut Reader<'_>, body: &mut hub::Body) {
    for part in message.attachments() {
        let name = name(message, part).unwrap_or_default();
        let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let subtype = part.content_type().and_then(|kind| kind.subtype()).unwrap_or_default();
        let bytes = || as_sent(message, part);
        let has_charset = part.content_type().is_some_and(|kind| kind.has_attribute("charset"));
        let text = match (&part.body, Document::of(&extension, subtype, part.contents())) {
            _ if body.text.len() > LONGEST_TEXT => return,
            (_, Some(kind)) => document(kind, &name, &bytes()),
            (PartType::Message(inner), _) if depth < DEEPEST => {
                append(inner, depth + 1, document, body);
                None
            }
            (PartType::Html(markup), _) => {
                html::append(markup, body);
                Some(String::new())
            }
            (PartType::Text(plain), _) if has_charset => Some(plain.to_string()),
            (PartType::Text(_), _) => Some(decode::text(&bytes())),
            _ => ["txt", "csv", "tsv", "md", "log", "json"]
                .contains(&extension.as_str())
                .then(|| decode::text(part.contents())),
        };
        body.text.extend(text.map(|text| text + "\n\n"));
    }
}
