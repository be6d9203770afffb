//! What makes two copies the same mail. It reads raw bytes, so that no parser's update changes an id.

use hub::Digest;

use super::is_header_line;
use crate::formats::mbox::from_line_quotes;

const HEADERS: [&str; 4] = ["message-id", "from", "date", "subject"];

/// Message-ID, From, Date, Subject and body, ignoring line ends, folding, trailing blank space
/// and mbox `>From` quoting.
pub fn of(raw: &[u8]) -> Digest {
    let (values, header_length) = headers(raw);
    // Bytes without any of these headers are no mail, and all of them count.
    let body = if values.iter().all(Vec::is_empty) { raw } else { &raw[header_length..] };
    let [id, from, date, subject] = &values;
    Digest::of_parts(&[b"mail", id, from, date, subject, &normalized(body)])
}

/// The four headers alone, if there is a Message-ID among them.
pub fn of_headers(raw: &[u8]) -> Option<Digest> {
    let ([id, from, date, subject], _) = headers(raw);
    (!id.is_empty()).then(|| Digest::of_parts(&[&id, &from, &date, &subject]))
}

/// The values of [`HEADERS`] without blank space, and the length of all headers.
fn headers(raw: &[u8]) -> ([Vec<u8>; 4], usize) {
    let mut values: [Vec<u8>; 4] = Default::default();
    let (mut current, mut header_length) = (None, 0);
    for line in raw
        .split_inclusive(|&byte| byte == b'\n')
        .take_while(|line| !matches!(*line, b"\n" | b"\r\n"))
    {
        header_length += line.len();
        let mut value = line;
        if !line.starts_with(b" ") && !line.starts_with(b"\t") {
            let colon = memchr::memchr(b':', line).filter(|_| is_header_line(line)).unwrap_or(0);
            current = HEADERS.iter().position(|name| {
                line[..colon].trim_ascii_end().eq_ignore_ascii_case(name.as_bytes())
            });
            value = &line[colon + 1..];
        }
        if let Some(current) = current {
            values[current].reserve(value.len());
            values[current].extend(value.iter().filter(|byte| !byte.is_ascii_whitespace()));
        }
    }
    (values, header_length)
}

fn normalized(body: &[u8]) -> Vec<u8> {
    let body = body.trim_ascii_end();
    let mut out = Vec::with_capacity(body.len() + 1);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', body).chain([body.len()]) {
        let line = &body[start..end];
        out.extend_from_slice(line[from_line_quotes(line).unwrap_or(0)..].trim_ascii_end());
        out.push(b'\n');
        start = end + 1;
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAIL: &str = "From: ada@example.org\nSubject: A long subject\nMessage-ID: <1@example.org>\n\nFrom here\nwe walk.\n";

    #[test]
    fn copies_from_other_places_are_the_same_mail() {
        let copies = [
            MAIL.replace('\n', "\r\n"),
            format!("Received: by mx\n for ada\nX-Gmail-Labels: Inbox\n{MAIL}\n\n"),
            MAIL.replace("From here", ">From here ").replace("long ", "long\n\t"),
        ];
        for copy in copies {
            assert_eq!(of(copy.as_bytes()), of(MAIL.as_bytes()), "{copy}");
        }
    }

    #[test]
    fn other_content_is_another_mail() {
        assert_ne!(of(MAIL.replace("walk", "run").as_bytes()), of(MAIL.as_bytes()));
        assert_ne!(of(MAIL.replace("long", "short").as_bytes()), of(MAIL.as_bytes()));
        assert_ne!(of(b"no mail"), of(b"no mail either"));
    }
}
