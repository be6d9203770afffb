//! Finds a language's phrases in a sentence.
//!
//! Phrases are separated by commas, and match whole words whatever their case and accents.
//! `(a|b|)` is a choice, `a + b` needs both in one sentence, a final `*` also matches longer words,
//! and `^` and `$` are the sentence's start and end.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::Cue;
use crate::text;

pub struct Phrases {
    finder: AhoCorasick,
    /// For each of the finder's patterns, the phrases and the parts of them that it stands for.
    uses: Vec<Vec<(usize, u8)>>,
    /// Each phrase's cue and number of parts.
    phrases: Vec<(Cue, u8)>,
}

pub struct Found {
    pub cue: Cue,
    /// Where the phrase's last part is, with the spaces around it.
    pub place: Range<usize>,
    /// Where its first part is.
    pub first: Range<usize>,
    pub phrase: usize,
}

/// Appends the folded words of `text`, each between spaces. `mark` says what stays of any other
/// character, given the next.
fn space_out(text: &str, out: &mut String, mark: impl Fn(char, Option<&char>) -> Option<char>) {
    out.push(' ');
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        if c.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&c) {
            text::push_folded(c, out);
            continue;
        }
        out.extend((!out.ends_with(' ')).then_some(' '));
        out.extend(mark(c, characters.peek()).into_iter().flat_map(|mark| [mark, ' ']));
    }
    out.extend((!out.ends_with(' ')).then_some(' '));
}

/// A sentence in the form that phrases are looked for in.
pub fn words(sentence: &str) -> String {
    let mut words = String::with_capacity(sentence.len() + 16) + " ^";
    space_out(sentence, &mut words, |c, next| match (c, next) {
        (',' | ';' | '—', _) | (':', Some(' ')) => Some(','),
        _ => (c == '%').then_some(c),
    });
    words + "$ "
}

fn choices(part: &str) -> Vec<String> {
    let Some((before, (inside, after))) =
        part.split_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?)))
    else {
        return vec![part.to_owned()];
    };
    let endings = choices(after);
    let with = |choice| endings.iter().map(move |ending| [before, choice, ending].concat());
    inside.split('|').flat_map(with).collect()
}

fn pattern(choice: &str) -> String {
    let mut pattern = String::new();
    space_out(choice, &mut pattern, |c, _| matches!(c, '%' | '^' | '$').then_some(c));
    if choice.trim_end().ends_with('*') {
        pattern.pop();
    }
    pattern
}

impl Phrases {
    pub fn new(lists: &BTreeMap<Cue, String>) -> Self {
        let (mut phrases, mut uses) = (Vec::new(), HashMap::<String, Vec<_>>::new());
        for (&cue, list) in lists.iter().filter(|(cue, _)| **cue != Cue::Common) {
            for phrase in list.split(',') {
                for (number, part) in (0..).zip(phrase.split('+')) {
                    for choice in choices(part) {
                        uses.entry(pattern(&choice)).or_default().push((phrases.len(), number));
                    }
                }
                phrases.push((cue, phrase.split('+').count() as u8));
            }
        }
        let (patterns, uses): (Vec<_>, Vec<_>) = uses.into_iter().unzip();
        // The faster kinds take longer to build than a fortnight's mail takes to read.
        let finder =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(patterns);
        Self { finder: finder.expect("the tests build each language"), uses, phrases }
    }

    pub fn find(&self, words: &str) -> Vec<Found> {
        let mut parts: Vec<(usize, u8, Range<usize>)> = Vec::new();
        for hit in self.finder.find_overlapping_iter(words) {
            let uses = self.uses[hit.pattern()].iter();
            parts.extend(uses.map(|&(phrase, part)| (phrase, part, hit.range())));
        }
        parts.sort_by_key(|&(phrase, part, _)| (phrase, part));
        let mut found = Vec::new();
        for hits in parts.chunk_by(|a, b| a.0 == b.0) {
            let (phrase, (cue, count)) = (hits[0].0, self.phrases[hits[0].0]);
            if hits.chunk_by(|a, b| a.1 == b.1).count() == usize::from(count) {
                let last = hits.iter().filter(|hit| hit.1 + 1 == count);
                found.extend(last.map(|hit| Found {
                    cue,
                    place: hit.2.clone(),
                    first: hits[0].2.clone(),
                    phrase,
                }));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_of_a_phrase_does_its_job() {
        let list = "fällig, (a|the|) big (bill|fee)*, card + declined, ^pay, right$, % off";
        let phrases = Phrases::new(&BTreeMap::from([(Cue::Bill, list.to_owned())]));
        let has = |sentence: &str| !phrases.find(&words(sentence)).is_empty();
        for yes in ["FÄLLIG!", "big fees", "Declined: card", "Pay now", "Nice, right?", "20% off"]
        {
            assert!(has(yes), "{yes}");
        }
        for no in ["auffällig", "bigger bill", "your card", "I pay", "right now", "20 off"] {
            assert!(!has(no), "{no}");
        }
    }

    #[test]
    fn the_built_in_phrases_are_well_formed() {
        for language in super::super::LANGUAGES.iter() {
            for part in language.cues.values().flat_map(|list| list.split([',', '+'])) {
                for choice in choices(part) {
                    let inner = choice.trim().trim_end_matches('*');
                    assert!(inner.contains(char::is_alphanumeric), "{part}");
                    assert!(!inner.contains(['*', '(', ')', '|']), "{part}");
                }
            }
        }
    }
}
