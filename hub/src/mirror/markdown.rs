//! Writing Markdown in which outside text stays text.

use std::fmt::Write;

use serde_json::Value;

/// Front matter lines, and the fence that closes them. JSON values are valid YAML.
pub fn front_matter(fields: &[(&str, Value)]) -> String {
    let mut out = String::new();
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let _ =
            writeln!(out, "{name}: {}", value.to_string().replace(['\u{fffe}', '\u{ffff}'], ""));
    }
    out + "---\n\n"
}

/// One line of text with nothing that Markdown or Obsidian would act on: no image that loads,
/// no HTML, no link with a false label. Marks inside words stay bare, so that grep finds them.
pub fn escape(line: &str) -> String {
    let mut out = String::with_capacity(line.len() + 8);
    push_escaped(line, &mut out);
    out
}

/// A table spares ordinary letters the `match` below.
const MAY_ACT: [bool; 256] = {
    let (mut table, mut marks) = ([false; 256], b"\\`*[<_#~=%$&".as_slice());
    while let [mark, rest @ ..] = marks {
        table[*mark as usize] = true;
        marks = rest;
    }
    table
};

fn push_escaped(line: &str, out: &mut String) {
    let bytes = line.as_bytes();
    let is_word = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let mut kept = 0;
    for (at, &byte) in bytes.iter().enumerate().filter(|(_, byte)| MAY_ACT[usize::from(**byte)]) {
        let acts = match byte {
            b'\\' | b'`' | b'*' | b'[' | b'<' => true,
            b'_' => !(is_word(at.wrapping_sub(1)) && is_word(at + 1)),
            b'#' => {
                !is_word(at.wrapping_sub(1)) && !bytes.get(at + 1).is_some_and(u8::is_ascii_digit)
            }
            b'~' | b'=' | b'%' | b'$' => bytes.get(at + 1) == Some(&byte),
            b'&' => {
                bytes[at + 1..].iter().take(32).find(|c| !c.is_ascii_alphanumeric() && **c != b'#')
                    == Some(&b';')
            }
            _ => false,
        };
        if acts {
            out.push_str(&line[kept..at]);
            out.push('\\');
            kept = at;
        }
    }
    out.push_str(&line[kept..]);
}

/// Appends `text` line by line after `prefix`. Quotes and plain lists keep their meaning.
pub fn push_text(text: &str, prefix: &str, out: &mut String) {
    let mut after_blank = false;
    let mut after_quote = false;
    for line in text.lines().map(str::trim_end) {
        if line.is_empty() && after_blank {
            continue;
        }
        let words = line.trim_start_matches(['>', ' ', '\t']);
        let depth = line[..line.len() - words.len()].matches('>').count().min(8);
        // Markdown would draw an answer into the quote above it.
        if after_quote && depth == 0 && !line.is_empty() {
            let _ = writeln!(out, "{}", prefix.trim_end());
        }
        out.push_str(prefix);
        (0..depth).for_each(|_| out.push_str("> "));
        // A line of dashes would make a heading of the line above.
        if words == "=" || (words.starts_with('-') && words.bytes().all(|byte| byte == b'-')) {
            out.push('\\');
        }
        push_escaped(words, out);
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
        (after_blank, after_quote) = (line.is_empty(), depth > 0);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn outside_text_never_becomes_a_link_an_image_html_or_code(
            text in r"(!\[a\]\(b\)|<img src=x>|\[\[a\]\]|\[a\]: b|```|~~~|<http://a>|\\|[-*_#>=&;a \n]){0,40}",
        ) {
            let mut page = String::new();
            push_text(&text, "", &mut page);
            for event in Parser::new_ext(&page, Options::ENABLE_WIKILINKS) {
                let acts = matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Code(_)
                    | Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Fenced(_))));
                prop_assert!(!acts, "{event:?} in {page:?}");
            }
        }
    }

    #[test]
    fn ordinary_text_stays_greppable() {
        let text = "INV-2024/0042 for first_last@example.org, #12 at https://example.org/a?b=1&c=2#d \
             costs $5";
        assert_eq!(escape(text), text);
    }
}
