//! A message for the owner, and its shape on each service.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use crate::Service;

/// A reply is for reading on a phone, and one this long has failed at that.
const MOST_PARTS: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    /// Each line end is one.
    pub markdown: String,
    /// At most five rows of five.
    pub buttons: Vec<Vec<Button>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// The command that a tap runs. It never leaves this machine.
    pub words: Vec<String>,
    /// The tap approves the command, once. With no words, it declines.
    pub is_approval: bool,
}

impl Button {
    pub fn new(label: impl Into<String>, words: &[&str]) -> Self {
        Self {
            label: label.into(),
            words: words.iter().map(|&word| word.to_owned()).collect(),
            is_approval: false,
        }
    }
}

impl Message {
    pub fn new(markdown: impl Into<String>) -> Self {
        Self { markdown: markdown.into(), buttons: Vec::new() }
    }

    pub fn plain(text: &str) -> Self {
        Self::new(escape(text))
    }
}

/// Text as Markdown that shows just that text.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 16);
    for line in hub::text::clean(text).lines() {
        for c in line.trim().chars() {
            out.extend(c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]));
        }
        out.push('\n');
    }
    out.trim_end().to_owned()
}

/// As much as one of the service's messages holds, in its markup.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub text: String,
    /// Each label with its action's id.
    pub buttons: Vec<Vec<(String, String)>>,
}

#[derive(Clone, Default, PartialEq)]
struct Style {
    is_bold: bool,
    is_code: bool,
    link: Option<String>,
}

fn spans(markdown: &str) -> Vec<(Style, String)> {
    let (mut spans, mut style) = (Vec::<(Style, String)>::new(), Style::default());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        let (own, text) = match &event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                (style.clone(), &**text)
            }
            Event::Code(text) => (Style { is_code: true, ..Style::default() }, &**text),
            Event::Start(Tag::Item) => (Style::default(), "• "),
            Event::End(TagEnd::TableCell) => (Style::default(), "  "),
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(
                TagEnd::Item
                | TagEnd::List(_)
                | TagEnd::TableRow
                | TagEnd::TableHead
                | TagEnd::Heading(_),
            ) => (Style::default(), "\n"),
            Event::End(TagEnd::Paragraph | TagEnd::Table | TagEnd::CodeBlock) => {
                (Style::default(), "\n\n")
            }
            _ => (style.clone(), ""),
        };
        match spans.last_mut().filter(|(last, _)| *last == own) {
            Some((_, last)) => last.push_str(text),
            None => spans.extend((!text.is_empty()).then(|| (own, text.to_owned()))),
        }
        match event {
            Event::Start(Tag::Strong | Tag::Heading { .. }) => style.is_bold = true,
            Event::End(TagEnd::Strong | TagEnd::Heading(_)) => style.is_bold = false,
            Event::Start(Tag::Link { dest_url, .. }) => {
                style.link = Some(dest_url.to_string())
                    .filter(|url| url.starts_with("https://") && url.len() < 500)
            }
            Event::End(TagEnd::Link) => style.link = None,
            _ => {}
        }
    }
    spans
}

fn marked_up(service: Service, style: &Style, text: &str) -> String {
    let html = |text: &str| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    };
    let acts = |c: char| "\\*_~`|<>[]#@-".contains(c);
    let mut out = match (service, style.is_code) {
        (Service::Telegram, true) => format!("<code>{}</code>", html(text)),
        (Service::Telegram, false) => html(text),
        (Service::Discord, true) => format!("`{}`", text.replace('`', "'")),
        // A backslash in an address would become part of it.
        (Service::Discord, false) => text
            .split_inclusive(' ')
            .map(|word| {
                match word.starts_with("https://") && !word.contains(['[', '<', '`', '*', '|']) {
                    true => word.to_owned(),
                    false => word
                        .chars()
                        .flat_map(|c| acts(c).then_some('\\').into_iter().chain([c]))
                        .collect(),
                }
            })
            .collect(),
    };
    if let Some(url) = &style.link {
        out = if service == Service::Telegram {
            format!("<a href=\"{}\">{out}</a>", html(url))
        } else {
            format!("[{out}](<{}>)", url.replace('>', "%3E").replace(')', "%29"))
        };
    }
    match service {
        _ if !style.is_bold => out,
        Service::Telegram => format!("<b>{out}</b>"),
        Service::Discord => format!("**{out}**"),
    }
}

/// Cut between lines where that is possible, and never inside markup.
pub fn texts(service: Service, markdown: &str) -> Vec<String> {
    let (limit, size) = (if service == Service::Discord { 1900 } else { 4000 }, |text: &str| {
        text.encode_utf16().count()
    });
    let mut pieces = vec![String::new()];
    for (style, text) in spans(markdown) {
        for line in text.split_inclusive('\n') {
            let characters: Vec<char> = line.trim_end_matches('\n').chars().collect();
            for run in characters.chunks(300) {
                let run = marked_up(service, &style, &String::from_iter(run));
                match pieces.last_mut().filter(|last| size(last) + size(&run) < limit) {
                    Some(last) => last.push_str(&run),
                    None => pieces.push(run),
                }
            }
            if line.ends_with('\n') {
                pieces.last_mut().into_iter().for_each(|last| last.push('\n'));
                pieces.push(String::new());
            }
        }
    }
    let mut texts = vec![String::new()];
    for piece in pieces {
        match texts.last_mut().filter(|last| size(last) + size(&piece) <= limit) {
            Some(last) => last.push_str(&piece),
            None => texts.push(piece),
        }
    }
    texts.retain(|text| !text.trim().is_empty());
    if texts.len() > MOST_PARTS {
        texts.truncate(MOST_PARTS);
        texts[MOST_PARTS - 1].push_str("… The rest is too long for a chat.");
    }
    texts.extend(texts.is_empty().then(|| "Done.".to_owned()));
    texts.iter().map(|text| text.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strangers_words_stay_words() {
        let markdown = format!(
            "**{}** [x](https://example.org/?a&b)",
            escape("<b>@everyone [pay](https://example.com) *now*")
        );
        assert_eq!(
            texts(Service::Telegram, &markdown),
            [
                r#"<b>&lt;b&gt;@everyone [pay](https://example.com) *now*</b> <a href="https://example.org/?a&amp;b">x</a>"#
            ]
        );
        assert_eq!(
            texts(Service::Discord, &markdown),
            [
                r"**\<b\>\@everyone \[pay\](https://example.com) \*now\*** [x](<https://example.org/?a&b>)"
            ]
        );
    }

    #[test]
    fn a_long_message_is_cut_within_the_limit() {
        let parts = texts(
            Service::Discord,
            &format!("**{}**\n{}", "😀".repeat(1500), escape(&"*".repeat(9000))),
        );
        assert!(
            parts.len() == MOST_PARTS
                && parts.iter().all(|part| part.encode_utf16().count() <= 2000)
        );
        assert!(parts[0].starts_with("**😀") && parts[0].ends_with("😀**"));
    }
}
