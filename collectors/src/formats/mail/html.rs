//! HTML mail as the plain text that a reader sees, in one pass over the tokens.
//! Mail lays itself out with tables, so converters that keep tables make it unreadable.

use std::convert::Infallible;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};
use hub::{Body, Link, text};

/// Elements nested deeper than this are read as if they were not nested.
const DEEPEST: usize = 256;
const MOST_LINKS: usize = 30;

pub fn append(html: &str, body: &mut Body) {
    let mut page = Page {
        body,
        open: Vec::new(),
        tag: Element::default(),
        attribute: Vec::new(),
        gap: Gap::None,
        bullet: false,
    };
    let mut emitter =
        CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| -> Option<Infallible> {
            page.handle(event);
            None
        });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(html, emitter).finish();
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    None,
    Space,
    Line,
    Paragraph,
}

/// An open element, with what it inherits from those around it.
#[derive(Default)]
struct Element {
    name: Vec<u8>,
    hidden: bool,
    preformatted: bool,
    quotes: usize,
    /// A link's target, and where its words start in the text.
    link: Option<(String, usize)>,
}

struct Page<'a> {
    body: &'a mut Body,
    open: Vec<Element>,
    /// The start tag being read, and its attribute being read.
    tag: Element,
    attribute: Vec<u8>,
    /// What must come before the next word.
    gap: Gap,
    bullet: bool,
}

fn gap_around(name: &[u8]) -> Gap {
    match name {
        b"p" | b"h1" | b"h2" | b"h3" | b"h4" | b"h5" | b"h6" | b"blockquote" | b"pre" | b"hr"
        | b"ul" | b"ol" | b"dl" | b"table" => Gap::Paragraph,
        b"div" | b"tr" | b"li" | b"dt" | b"dd" | b"center" | b"section" | b"article"
        | b"header" | b"footer" | b"address" | b"form" | b"option" => Gap::Line,
        b"td" | b"th" | b"img" | b"button" | b"input" => Gap::Space,
        _ => Gap::None,
    }
}

fn hides(style: &[u8]) -> bool {
    let style = String::from_utf8_lossy(style)
        .to_ascii_lowercase()
        .replace([' ', '\n', '\r', '\t'], "")
        .replace("!important", "");
    let has = |rules: &[&str]| style.split(';').any(|rule| rules.contains(&rule));
    has(&["display:none", "visibility:hidden", "opacity:0"])
        || (has(&["max-height:0", "max-height:0px"]) && has(&["overflow:hidden"]))
}

impl Page<'_> {
    fn handle(&mut self, event: CallbackEvent<'_>) {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.tag = Element { name: name.to_vec(), ..Element::default() }
            }
            CallbackEvent::AttributeName { name } => {
                self.tag.hidden |= name == b"hidden";
                name.clone_into(&mut self.attribute);
            }
            CallbackEvent::AttributeValue { value } => {
                match (&self.attribute[..], &self.tag.name[..]) {
                    (b"style", _) => self.tag.hidden |= hides(value),
                    (b"href", b"a") => {
                        self.tag.link = Some((
                            text::one_line(&String::from_utf8_lossy(value)),
                            self.body.text.len(),
                        ))
                    }
                    _ => {}
                }
            }
            CallbackEvent::CloseStartTag { .. } => self.start(),
            CallbackEvent::EndTag { name } => self.end(name),
            CallbackEvent::String { value } => self.words(&String::from_utf8_lossy(value)),
            _ => {}
        }
    }

    fn start(&mut self) {
        let mut element = std::mem::take(&mut self.tag);
        let gap = gap_around(&element.name);
        // These end tags are optional, and a hidden element must not outlast its real end.
        let ends_previous = |open: &Element| match &open.name[..] {
            b"p" => gap >= Gap::Line,
            b"td" | b"th" => matches!(&element.name[..], b"td" | b"th" | b"tr"),
            b"tr" | b"li" | b"a" => open.name == element.name,
            _ => false,
        };
        while let Some(ended) = self.open.pop_if(|open| ends_previous(open)) {
            self.close(ended);
        }
        if let Some(parent) = self.open.last() {
            element.hidden |= parent.hidden;
            (element.preformatted, element.quotes) = (parent.preformatted, parent.quotes);
        }
        match &element.name[..] {
            b"style" | b"script" | b"title" | b"template" | b"xml" | b"iframe" | b"noframes" => {
                element.hidden = true
            }
            b"pre" => element.preformatted = true,
            b"blockquote" => element.quotes += 1,
            _ if element.hidden => {}
            b"br" => self.gap = if self.gap >= Gap::Line { Gap::Paragraph } else { Gap::Line },
            b"li" => self.bullet = true,
            _ => {}
        }
        if !element.hidden {
            self.gap = self.gap.max(gap);
        }
        let is_void = matches!(
            &element.name[..],
            b"br"
                | b"img"
                | b"hr"
                | b"meta"
                | b"link"
                | b"input"
                | b"area"
                | b"base"
                | b"col"
                | b"wbr"
                | b"source"
                | b"embed"
        );
        let starts_hiding = element.hidden && !self.open.last().is_some_and(|parent| parent.hidden);
        if !is_void && (self.open.len() < DEEPEST || starts_hiding) {
            self.open.push(element);
        }
    }

    fn end(&mut self, name: &[u8]) {
        let Some(at) = self.open.iter().rposition(|open| open.name == name) else { return };
        for element in self.open.split_off(at) {
            self.close(element);
        }
    }

    fn close(&mut self, element: Element) {
        if element.hidden {
            return;
        }
        self.gap = self.gap.max(gap_around(&element.name));
        let Some((url, start)) = element.link.filter(|_| self.body.links.len() < MOST_LINKS) else {
            return;
        };
        let words = &self.body.text[start..];
        let label = text::one_line(&words[..words.floor_char_boundary(200)]);
        let is_web = url.starts_with("https://") || url.starts_with("http://");
        if is_web
            && !label.is_empty()
            && label != url
            && !self.body.links.iter().any(|link| link.url == url)
        {
            self.body.links.push(Link { label, url });
        }
    }

    fn words(&mut self, text: &str) {
        let (hidden, preformatted, quotes) = self
            .open
            .last()
            .map_or((false, false, 0), |open| (open.hidden, open.preformatted, open.quotes));
        if hidden {
            return;
        }
        for piece in text.split_inclusive(char::is_whitespace) {
            // Campaigns pad their previews with runs of joiners.
            let word = piece.trim_matches(|c: char| {
                c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200d}' | '\u{34f}' | '\u{feff}')
            });
            if !word.is_empty() {
                self.word(word, quotes);
            }
            if preformatted && piece.ends_with('\n') {
                self.gap = if self.gap >= Gap::Line { Gap::Paragraph } else { Gap::Line };
            } else if piece.ends_with(char::is_whitespace) {
                self.gap = self.gap.max(Gap::Space);
            }
        }
    }

    fn word(&mut self, word: &str, quotes: usize) {
        let out = &mut self.body.text;
        let gap = std::mem::replace(&mut self.gap, Gap::None);
        let starts_line = out.is_empty() || out.ends_with('\n');
        if !starts_line {
            out.push_str(["", " ", "\n", "\n\n"][gap as usize]);
        }
        if starts_line || gap >= Gap::Line {
            (0..quotes.min(8)).for_each(|_| out.push_str("> "));
            out.push_str(if self.bullet { "- " } else { "" });
        }
        self.bullet = false;
        out.push_str(word);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(html: &str) -> Body {
        let mut body = Body::default();
        append(html, &mut body);
        body
    }

    #[test]
    fn structure_shows_and_markup_does_not() {
        let body = read(
            "<style>p{}</style><h1>Hi</h1><table><tr><td>a<td>b</table><b>green</b>house &amp; <a href='https://example.org'>shop</a><ul><li>one<li>two</ul><blockquote>old<br>mail</blockquote>",
        );
        assert_eq!(body.text, "Hi\n\na b\n\ngreenhouse & shop\n\n- one\n- two\n\n> old\n> mail");
        assert_eq!(body.links, [Link { label: "shop".into(), url: "https://example.org".into() }]);
    }

    #[test]
    fn hidden_text_ends_where_its_element_does() {
        assert_eq!(
            read("<div style='DISPLAY: none !important'>a<div>b</div>c</div>seen").text,
            "seen"
        );
        assert_eq!(read("<p hidden>a<p>seen<img style='display:none'> too").text, "seen too");
    }

    #[test]
    fn endless_nesting_is_read() {
        assert_eq!(read(&("<div>".repeat(200_000) + "<script>no</script>deep")).text, "deep");
    }
}
