//! The passage of a text that shows best why it matched.

use std::ops::Range;

use tantivy::tokenizer::TokenStream;

use crate::words::Words;

/// In bytes.
const LENGTH: usize = 180;
const LEAD: usize = 40;
/// After this many matches the best passage is good enough.
const MOST_MATCHES: usize = 24;

/// What a query looks for, term by term.
#[derive(Debug, Default)]
pub struct Sought(pub Vec<Pattern>);

/// One way for a term of the query to show in a text. A single word is a phrase of one.
#[derive(Debug, PartialEq, Eq)]
pub struct Pattern {
    /// The same for all forms of one word.
    pub term: usize,
    pub words: Vec<String>,
    /// Whether the last word may go on.
    pub is_prefix: bool,
}

/// One line of text, and the bytes of it that matched.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marked {
    pub text: String,
    pub marks: Vec<Range<usize>>,
}

type Match = (usize, Range<usize>);

impl Pattern {
    fn fits(&self, at: usize, word: &str) -> bool {
        if self.is_prefix && at + 1 == self.words.len() {
            word.starts_with(&self.words[at])
        } else {
            word == self.words[at]
        }
    }
}

/// How many different terms match within a passage that starts at the first of `matches`.
fn variety(matches: &[Match]) -> usize {
    let within =
        matches.iter().take_while(|(_, range)| range.end <= matches[0].1.start + LENGTH - LEAD);
    within.fold(0u64, |seen, (term, _)| seen | 1 << (term % 64)).count_ones() as usize
}

impl Sought {
    pub fn terms(&self) -> usize {
        self.0.last().map_or(0, |last| last.term + 1)
    }

    /// Each match with its term, until `enough` says that no more are needed.
    fn matches(&self, text: &str, enough: impl Fn(&[Match]) -> bool) -> Vec<Match> {
        let mut found: Vec<Match> = Vec::new();
        // For each pattern under way: how many of its words have matched, and where it began.
        let mut begun: Vec<(&Pattern, usize, usize)> = Vec::new();
        let mut words = Words::new(if self.0.is_empty() { "" } else { text });
        while words.advance() {
            let word = words.token();
            for pattern in self.0.iter().filter(|pattern| pattern.fits(0, &word.text)) {
                begun.push((pattern, 0, word.offset_from));
            }
            if begun.is_empty() {
                continue;
            }
            begun.retain_mut(|(pattern, matched, start)| {
                if !pattern.fits(*matched, &word.text) {
                    // A whole address comes between its own parts.
                    return word.text.contains('@');
                }
                *matched += 1;
                found.extend(
                    (*matched == pattern.words.len())
                        .then_some((pattern.term, *start..word.offset_to)),
                );
                *matched < pattern.words.len()
            });
            if enough(&found) {
                break;
            }
        }
        found.sort_by_key(|(_, range)| range.start);
        found
    }

    /// All of one line, with its matches.
    pub fn mark(&self, line: String) -> Marked {
        let mut marks: Vec<Range<usize>> =
            self.matches(&line, |_| false).into_iter().map(|(_, range)| range).collect();
        marks.dedup_by(|next, previous| {
            let overlaps = next.start <= previous.end;
            previous.end = if overlaps { previous.end.max(next.end) } else { previous.end };
            overlaps
        });
        Marked { text: line, marks }
    }

    /// The first passage with the most different matches, or the start of a text that has none.
    pub fn passage(&self, text: &str) -> Marked {
        let is_ideal = |found: &[Match]| {
            found
                .len()
                .checked_sub(self.terms())
                .is_some_and(|first| variety(&found[first..]) == self.terms())
        };
        let matches = self.matches(text, |found| found.len() >= MOST_MATCHES || is_ideal(found));
        let best = (0..matches.len()).rev().max_by_key(|&first| variety(&matches[first..]));
        let anchor = best.map_or(0, |first| matches[first].1.start);
        let mut start = text.ceil_char_boundary(anchor.saturating_sub(LEAD));
        if start > 0 {
            start += text[start..anchor].find([' ', '\n']).unwrap_or(0);
        }
        let rest = &text[start..text.floor_char_boundary(start + 4 * LENGTH)];
        let words = rest.split_whitespace().filter(|word| !word.bytes().all(|byte| byte == b'>'));
        let line = hub::text::shorten(&words.collect::<Vec<_>>().join(" "), LENGTH);
        self.mark(if start > 0 { format!("…{line}") } else { line })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_passage_with_both_words_wins_and_a_phrase_is_marked_whole() {
        let pattern = |term, words: &str| Pattern {
            term,
            words: words.split(' ').map(str::to_owned).collect(),
            is_prefix: false,
        };
        let sought = Sought(vec![pattern(0, "ferry"), pattern(1, "the harbour")]);
        let text = format!(
            "A ferry. {}\n> The Ferry leaves\n> the harbour at nine.",
            "Filler words. ".repeat(30)
        );
        let passage = sought.passage(&text);
        assert!(
            passage.text.starts_with('…')
                && passage.text.ends_with("The Ferry leaves the harbour at nine.")
        );
        assert_eq!(
            passage.marks.iter().map(|mark| &passage.text[mark.clone()]).collect::<Vec<_>>(),
            ["Ferry", "the harbour"]
        );
    }
}
