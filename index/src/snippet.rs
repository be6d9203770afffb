//! The passage of a text that shows best why it matched.

use std::collections::VecDeque;
use std::ops::Range;

use tantivy::tokenizer::TokenStream;

use crate::words::Words;

/// In bytes.
const LENGTH: usize = 180;
const LEAD: usize = 40;
/// After this many matches the best passage is good enough.
const MOST_MATCHES: usize = 24;

/// What a query looks for. A single word is a phrase of one.
#[derive(Debug, Default)]
pub struct Sought {
    pub phrases: Vec<Vec<String>>,
    pub prefixes: Vec<String>,
}

/// One line of text, and the bytes of it that matched.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marked {
    pub text: String,
    pub marks: Vec<Range<usize>>,
}

impl Sought {
    pub fn extend(&mut self, other: Self) {
        self.phrases.extend(other.phrases);
        self.phrases.sort();
        self.phrases.dedup();
        self.prefixes.extend(other.prefixes);
    }

    /// Each match, with a number that is the same for matches of the same thing.
    fn matches(&self, text: &str) -> Vec<(usize, Range<usize>)> {
        let mut found = Vec::new();
        // For each phrase under way: which it is, how many of its words have matched, and where it began.
        let mut begun: VecDeque<(usize, usize, usize)> = VecDeque::new();
        let mut words =
            Words::new(if self.phrases.is_empty() && self.prefixes.is_empty() { "" } else { text });
        while found.len() < MOST_MATCHES && words.advance() {
            let word = words.token();
            let starting =
                self.phrases.iter().enumerate().filter(|(_, phrase)| phrase[0] == word.text);
            begun.extend(starting.map(|(which, _)| (which, 0, word.offset_from)));
            begun.retain_mut(|(which, matched, start)| {
                let phrase = &self.phrases[*which];
                if phrase[*matched] != word.text {
                    // A whole address comes between its own parts.
                    return word.text.contains('@');
                }
                *matched += 1;
                found
                    .extend((*matched == phrase.len()).then_some((*which, *start..word.offset_to)));
                *matched < phrase.len()
            });
            let prefix = self.prefixes.iter().position(|prefix| word.text.starts_with(prefix));
            found.extend(
                prefix.map(|which| (self.phrases.len() + which, word.offset_from..word.offset_to)),
            );
        }
        found.sort_by_key(|(_, range)| range.start);
        found
    }

    /// All of one line, with its matches.
    pub fn mark(&self, line: String) -> Marked {
        let mut marks: Vec<Range<usize>> =
            self.matches(&line).into_iter().map(|(_, range)| range).collect();
        marks.dedup_by(|next, previous| {
            let overlaps = next.start <= previous.end;
            previous.end = if overlaps { previous.end.max(next.end) } else { previous.end };
            overlaps
        });
        Marked { text: line, marks }
    }

    /// The first passage with the most different matches, or the start of a text that has none.
    pub fn passage(&self, text: &str) -> Marked {
        let matches = self.matches(text);
        let variety = |first: usize| {
            let within = matches[first..]
                .iter()
                .take_while(|(_, range)| range.end <= matches[first].1.start + LENGTH - LEAD);
            within.fold(0u64, |seen, (which, _)| seen | 1 << (which % 64)).count_ones()
        };
        let anchor = (0..matches.len())
            .rev()
            .max_by_key(|&first| variety(first))
            .map_or(0, |first| matches[first].1.start);
        let mut start = text.ceil_char_boundary(anchor.saturating_sub(LEAD));
        if start > 0 {
            start += text[start..anchor].find([' ', '\n']).unwrap_or(0);
        }
        let rest = &text[start..text.floor_char_boundary(start + 8 * LENGTH)];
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
        let sought = Sought {
            phrases: vec![vec!["ferry".into()], vec!["the".into(), "harbour".into()]],
            prefixes: Vec::new(),
        };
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
