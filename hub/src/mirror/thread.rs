//! A mail thread as one Markdown file, in which everything that was said stands once.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::json;

use super::markdown::{escape, front_matter, push_text};
use crate::mail::{self, Mail, Person};
use crate::store::Store;
use crate::{Body, Result, Signal, quotes, text};

pub fn render(store: &Store, members: &[Signal]) -> Result<String> {
    let (Some(first), Some(last)) = (members.first(), members.last()) else {
        return Ok(String::new());
    };
    let title =
        Some(mail::topic(&first.title)).filter(|topic| !topic.is_empty()).unwrap_or("(no subject)");
    let senders: BTreeSet<&str> = members
        .iter()
        .filter_map(|signal| Some(signal.mail()?.from.as_ref()?.address.as_str()))
        .collect();
    let mut page = front_matter(&[
        ("id", json!(first.id)),
        ("kind", json!("mail")),
        ("title", json!(title)),
        ("date", json!(first.instant())),
        ("updated", json!(last.instant())),
        ("messages", json!(members.len())),
        ("from", json!(senders)),
    ]);
    let _ = writeln!(page, "# {}", escape(title));
    let mut said = Said::default();
    for (number, signal) in members.iter().enumerate() {
        let Some(mail) = signal.mail() else { continue };
        let body = store.body(signal.key)?;
        page.reserve(body.text.len() + 512);
        headers(signal, mail, title, &mut page);
        message(&body, &mut said, &mut page);
        if number + 1 < members.len() {
            said.learn(&body.text);
        }
    }
    Ok(page)
}

fn headers(signal: &Signal, mail: &Mail, title: &str, page: &mut String) {
    let _ =
        write!(page, "\n## {}", escape(mail.from.as_ref().map_or("Unknown sender", Person::label)));
    if let Some(date) = signal.date {
        let _ = write!(page, ", {}", date.wall_clock().strftime("%a %-d %b %Y %H:%M"));
        let minutes = date.offset.seconds() / 60;
        let _ = write!(
            page,
            " {}{:02}:{:02}",
            if minutes < 0 { '-' } else { '+' },
            minutes.abs() / 60,
            minutes.abs() % 60
        );
    }
    page.push_str("\n\n");
    let people = |people: &[Person]| mail::list(people).replace('<', "(").replace('>', ")");
    let attachments: Vec<_> =
        mail.attachments.iter().map(|attachment| attachment.name.as_str()).collect();
    let lines = [
        ("From", people(mail.from.as_slice())),
        ("To", people(&mail.to)),
        ("Cc", people(&mail.cc)),
        (
            "Subject",
            if mail::topic(&signal.title) == title { String::new() } else { signal.title.clone() },
        ),
        ("Attachments", attachments.join(", ")),
        (
            "Id",
            format!(
                "{}{}",
                signal.id,
                if signal.removed { " (removed at its source)" } else { "" }
            ),
        ),
    ];
    for (name, value) in lines.iter().filter(|(_, value)| !value.is_empty()) {
        let _ = writeln!(page, "- **{name}:** {}", escape(value));
    }
    page.push('\n');
}

fn message(body: &Body, said: &mut Said, page: &mut String) {
    let split = quotes::split(&body.text);
    push_text(split.own, "", page);
    // History that the thread does not hold, such as a forwarded mail, is folded and not dropped.
    let unseen: Vec<&str> = split.history.lines().filter(|line| !said.covers(line)).collect();
    if unseen.iter().any(|line| {
        line.contains(char::is_alphanumeric)
            && !quotes::is_introduction(line.trim_start_matches(['>', ' ']))
    }) {
        page.push_str("\n> [!quote]- Quoted history\n");
        push_text(unseen.join("\n").trim(), "> ", page);
    }
    if !body.links.is_empty() {
        page.push_str("\n> [!info]- Links\n");
        for link in &body.links {
            let _ = writeln!(
                page,
                "> - {}: {}",
                escape(&text::shorten(&link.label, 80)),
                escape(&link.url)
            );
        }
    }
}

/// A thread's words so far, without the line breaks and marks that quoting changes.
#[derive(Default)]
struct Said {
    words: Vec<u8>,
    /// Where the last quoted line ended, which is where the next one usually starts.
    cursor: usize,
}

/// How far back a quoted line is looked for, in bytes. This keeps long threads linear.
const LOOK_BACK: usize = 128 << 10;

impl Said {
    fn learn(&mut self, text: &str) {
        push_words(text, &mut self.words);
    }

    fn covers(&mut self, line: &str) -> bool {
        let mut words = Vec::new();
        push_words(if self.words.is_empty() { "" } else { line }, &mut words);
        let start = if self.words[self.cursor..].starts_with(&words) {
            self.cursor
        } else {
            self.words.len().saturating_sub(LOOK_BACK)
        };
        let found =
            memchr::memmem::find(&self.words[start..], &words).filter(|_| !words.is_empty());
        self.cursor = found.map_or(self.cursor, |at| start + at + words.len());
        found.is_some()
    }
}

fn push_words(text: &str, out: &mut Vec<u8>) {
    out.reserve(text.len());
    out.extend(text.bytes().filter(|&byte| byte > b' ' && byte != b'>'));
}
