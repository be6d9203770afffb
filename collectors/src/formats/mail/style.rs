//! As much of CSS as it takes to tell the text that a reader cannot see.

use std::cell::Cell;
use std::sync::LazyLock;

use regex::Regex;
use simplecss::{AttributeOperator, PseudoClass, StyleSheet};

const LONGEST_SHEET: usize = 64 << 10;
/// How many times a mail's selectors may look at an element, since some take exponential time.
const MOST_STEPS: usize = 2_000_000;

type Colour = [u8; 4];

/// What an element passes on to those inside it.
#[derive(Clone, Copy)]
pub struct Look {
    /// Nothing inside it can be seen, whatever that says of itself.
    pub is_gone: bool,
    is_tiny: bool,
    /// `None` if it is not known, or is a picture.
    ink: Option<Colour>,
    paper: Option<Colour>,
}

impl Default for Look {
    fn default() -> Self {
        Self { is_gone: false, is_tiny: false, ink: None, paper: Some([255; 4]) }
    }
}

impl Look {
    pub fn hides_text(&self) -> bool {
        let blends = |ink: Colour| {
            self.paper.is_some_and(|paper| (0..3).all(|at| ink[at].abs_diff(paper[at]) < 8))
        };
        self.is_gone || self.is_tiny || self.ink.is_some_and(|ink| ink[3] == 0 || blends(ink))
    }
}

/// What a start tag says.
#[derive(Default)]
pub struct Tag {
    pub name: Vec<u8>,
    pub id: String,
    pub class: String,
    /// Attributes such as `bgcolor`, as the declarations that they stand for.
    pub attributes: Vec<(&'static str, String)>,
    pub style: String,
}

pub struct Styles<'a> {
    sheet: StyleSheet<'a>,
    steps: Cell<usize>,
}

impl<'a> Styles<'a> {
    /// The sheets of a page, without those for other media or in comments for one mail program.
    pub fn of(html: &'a str) -> Self {
        static SHEET: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("(?is)<!--.*?-->|<style.*?</style").expect("the pattern is valid")
        });
        let mut sheet = StyleSheet::new();
        let found = SHEET.find_iter(html).filter_map(|found| found.as_str().split_once('>'));
        let applies =
            |tag: &str| !tag.starts_with("<!") && !tag.contains("print") && !tag.contains('(');
        let mut left = LONGEST_SHEET;
        for (_, rules) in found.filter(|(tag, _)| applies(tag)).take(20) {
            let rules = rules[..rules.len().saturating_sub("</style".len())]
                .trim()
                .trim_start_matches("<!--");
            sheet.parse_more(&rules[..rules.floor_char_boundary(left)]);
            left = left.saturating_sub(rules.len());
        }
        Self { sheet, steps: Cell::new(MOST_STEPS) }
    }

    /// The look of the last of `open`, inside an element that looks like `around`.
    pub fn look(&self, open: &[Tag], around: Look) -> Look {
        let Some(tag) = open.last().filter(|_| !around.is_gone) else { return around };
        let mut look = around;
        match &tag.name[..] {
            b"a" => look.ink = None,
            // Without a doctype, as in most mail, a table has its own size of type.
            b"table" => look.is_tiny = false,
            _ => {}
        }
        let node = Node { open, steps: &self.steps };
        let rules = self
            .sheet
            .rules
            .iter()
            .take_while(|_| node.step())
            .filter(|rule| rule.selector.matches(&node));
        let declared = (tag.attributes.iter().map(|(name, value)| (*name, value.as_str())))
            .chain(rules.flat_map(|rule| &rule.declarations).map(|one| (one.name, one.value)))
            .chain(tag.style.split(';').filter_map(|one| one.split_once(':')));
        let [mut undisplayed, mut is_flat, mut clips] = [false; 3];
        for (name, value) in declared {
            let value = value.split('!').next().unwrap_or_default().trim();
            let is = |word: &str| value.eq_ignore_ascii_case(word);
            let colour = || csscolorparser::parse(value).ok().map(|colour| colour.to_rgba8());
            let size = || {
                value
                    .trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '%')
                    .parse::<f32>()
                    .ok()
            };
            let mut folded = [0; 16];
            let name = name.trim().as_bytes();
            let Some(folded) = folded.get_mut(..name.len()) else { continue };
            folded.copy_from_slice(name);
            folded.make_ascii_lowercase();
            match &*folded {
                b"display" => undisplayed = is("none"),
                b"visibility" => look.is_gone |= is("hidden"),
                b"opacity" => look.is_gone |= size() == Some(0.0),
                b"left" | b"top" | b"text-indent" | b"margin-left" => {
                    look.is_gone |= size().is_some_and(|size| size < -900.0)
                }
                b"height" | b"max-height" => is_flat |= size() == Some(0.0),
                b"overflow" => clips = is("hidden"),
                b"font-size" => {
                    look.is_tiny = size()
                        .is_some_and(|size| size == 0.0 || (size < 2.0 && value.contains('p')))
                }
                b"font" => look.is_tiny = false,
                b"color" => look.ink = colour(),
                b"background" | b"background-color" | b"background-image"
                    if !is("none") && !is("transparent") =>
                {
                    look.paper = colour().filter(|paper| paper[3] == 255);
                }
                _ => {}
            }
        }
        look.is_gone |= undisplayed || (is_flat && clips);
        look
    }
}

/// An element as selectors see it: the last of those that are open.
struct Node<'a> {
    open: &'a [Tag],
    steps: &'a Cell<usize>,
}

impl Node<'_> {
    fn step(&self) -> bool {
        self.steps.replace(self.steps.get().saturating_sub(1)) > 0
    }
}

impl simplecss::Element for Node<'_> {
    fn parent_element(&self) -> Option<Self> {
        (self.open.len() > 1 && self.step())
            .then(|| Self { open: &self.open[..self.open.len() - 1], steps: self.steps })
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        None
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.open.last().is_some_and(|tag| tag.name.eq_ignore_ascii_case(name.as_bytes()))
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator<'_>) -> bool {
        let value = self.open.last().and_then(|tag| match name {
            "id" => Some(&tag.id),
            "class" => Some(&tag.class),
            _ => None,
        });
        value.is_some_and(|value| !value.is_empty() && operator.matches(value))
    }

    fn pseudo_class_matches(&self, _: PseudoClass<'_>) -> bool {
        false
    }
}
