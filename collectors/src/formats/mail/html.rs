//! HTML mail as the plain text that a reader sees, in one pass over the tokens.
//! Mail lays itself out with tables, so converters that keep tables make it unreadable.

use std::convert::Infallible;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};
use hub::{Body, Link, text};

use super::style::{Look, Styles, Tag};

/// Elements nested deeper than this are read as if they were not nested.
const DEEPEST: usize = 256;
const MOST_LINKS: usize = 30;

pub fn append(html: &str, body: &mut Body) {
    let mut page = Page {
        body,
        open: Vec::new(),
        styles: Styles::of(html),
        tags: Vec::new(),
        tag: Tag::default(),
        target: None,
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
    look: Look,
    preformatted: bool,
    quotes: usize,
    /// A link's target, and where its words start in the text.
    link: Option<(String, usize)>,
}

struct Page<'a> {
    body: &'a mut Body,
    styles: Styles<'a>,
    open: Vec<Element>,
    /// The start tag of each that is open.
    tags: Vec<Tag>,
    /// The start tag being read, its link's target, and its attribute being read.
    tag: Tag,
    target: Option<String>,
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

impl Page<'_> {
    fn handle(&mut self, event: CallbackEvent<'_>) {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.tag = Tag { name: name.to_vec(), ..Tag::default() }
            }
            CallbackEvent::AttributeName { name } => {
                self.tag.attributes.extend((name == b"hidden").then(|| ("display", "none".into())));
                name.clone_into(&mut self.attribute);
            }
            CallbackEvent::AttributeValue { value } => {
                let (tag, value) = (&mut self.tag, || String::from_utf8_lossy(value).into_owned());
                match (&self.attribute[..], &tag.name[..]) {
                    (b"style", _) => tag.style = value(),
                    (b"class", _) => tag.class = text::one_line(&value()),
                    (b"id", _) => tag.id = value(),
                    (b"bgcolor" | b"background", _) => tag.attributes.push(("background", value())),
                    (b"color", b"font") | (b"text", b"body") => {
                        tag.attributes.push(("color", value()))
                    }
                    (b"size", b"font") => tag.attributes.push(("font", value())),
                    (b"href", b"a") => self.target = Some(text::one_line(&value())),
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
        let tag = std::mem::take(&mut self.tag);
        let gap = gap_around(&tag.name);
        // These end tags are optional, and a hidden element must not outlast its real end.
        let ends_previous = |open: &Tag| match &open.name[..] {
            b"p" => gap >= Gap::Line,
            b"td" | b"th" => matches!(&tag.name[..], b"td" | b"th" | b"tr"),
            b"tr" | b"li" | b"a" => open.name == tag.name,
            _ => false,
        };
        while self.tags.last().is_some_and(ends_previous) {
            self.close();
        }
        let (around, preformatted, quotes) = self.inherited();
        let link = self.target.take().map(|url| (url, self.body.text.len()));
        self.tags.push(tag);
        let mut element =
            Element { look: self.styles.look(&self.tags, around), preformatted, quotes, link };
        let name = &self.tags[self.open.len()].name[..];
        match name {
            b"style" | b"script" | b"title" | b"template" | b"xml" | b"iframe" | b"noframes" => {
                element.look.is_gone = true
            }
            b"pre" => element.preformatted = true,
            b"blockquote" => element.quotes += 1,
            _ if element.look.is_gone => {}
            b"br" => self.gap = if self.gap >= Gap::Line { Gap::Paragraph } else { Gap::Line },
            b"li" => self.bullet = true,
            _ => {}
        }
        if !element.look.is_gone {
            self.gap = self.gap.max(gap);
        }
        let is_void = "br img hr meta link input area base col wbr source embed"
            .split(' ')
            .any(|void| void.as_bytes() == name);
        let starts_hiding = element.look.is_gone && !around.is_gone;
        if !is_void && (self.open.len() < DEEPEST || starts_hiding) {
            self.open.push(element);
        }
        self.tags.truncate(self.open.len());
    }

    fn inherited(&self) -> (Look, bool, usize) {
        self.open.last().map(|open| (open.look, open.preformatted, open.quotes)).unwrap_or_default()
    }

    fn end(&mut self, name: &[u8]) {
        let Some(at) = self.tags.iter().rposition(|open| open.name == name) else { return };
        (at..self.tags.len()).for_each(|_| self.close());
    }

    fn close(&mut self) {
        let Some((tag, element)) =
            self.tags.pop().zip(self.open.pop()).filter(|(_, element)| !element.look.is_gone)
        else {
            return;
        };
        self.gap = self.gap.max(gap_around(&tag.name));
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
        let (look, preformatted, quotes) = self.inherited();
        if look.hides_text() {
            self.gap = self.gap.max(if look.is_gone { Gap::None } else { Gap::Space });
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
    fn text_is_hidden_by_sheets_size_colour_and_place_and_shown_again_inside() {
        let sheet = "<style>.x, #y, .a b {display:none} .big {font-size:14px} .dark \
                     {background:#000} @media print {p {display:none}}</style>";
        for hidden in [
            "<div class='w x'>no</div>",
            "<i id=y>no</i><div class=a><p><b>no</b></p></div>",
            "<i style='font-size:0'>no</i><i style='FONT-SIZE: 1px'>no</i>",
            "<i style='color:white'>no</i><i style='color:transparent'>no</i><p class=dark><font color=#010101>no</font></p>",
            "<i style='position:absolute;left:-9999px'>no</i>",
        ] {
            assert_eq!(read(&format!("<p>seen</p>{hidden}{sheet}")).text, "seen", "{hidden}");
        }
        for shown in [
            "<div class=x style='display:block'>seen</div>",
            "<td style='font-size:0px'><p class=big>seen",
            "<td bgcolor=003366><i style='color:#fff'>seen",
            "<td style='background:url(a.png)'><font color=white>seen",
            "<!--[if mso]><style>b {display:none}</style><![endif]--><b>seen",
        ] {
            assert_eq!(read(&format!("{sheet}{shown}")).text, "seen", "{shown}");
        }
    }

    #[test]
    fn endless_nesting_is_read() {
        assert_eq!(
            read(
                &("<div>".repeat(200_000)
                    + "<style>p div div div div div div div \
                       {color:red}</style><script>no</script>deep")
            )
            .text,
            "deep"
        );
    }
}
