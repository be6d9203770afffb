//! Finds the wording in `cues.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    Request,
    /// Looks like a question or request, and asks for nothing.
    Courtesy,
    NoAnswer,
    Bill,
    FailedPayment,
    Settled,
    ChangedPlan,
    Deadline,
    Promotion,
    Negation,
}

static CUES: LazyLock<Vec<(Cue, String)>> = LazyLock::new(|| {
    let languages: BTreeMap<String, BTreeMap<Cue, Vec<String>>> =
        toml::from_str(include_str!("cues.toml")).expect("the tests read the built-in cues");
    let lists = languages.into_values().flatten();
    let pattern = |phrase: &str| {
        phrase
            .strip_suffix('*')
            .map_or_else(|| spaced(phrase), |stem| spaced(stem).trim_end().to_owned())
    };
    lists
        .flat_map(|(cue, phrases)| phrases.into_iter().map(move |phrase| (cue, pattern(&phrase))))
        .collect()
});

/// The folded words of `text`, each between spaces.
fn spaced(text: &str) -> String {
    let folded = text::fold(text).replace('%', " % ");
    let words =
        folded.split(|c: char| !c.is_alphanumeric() && c != '%').filter(|word| !word.is_empty());
    words.fold(String::from(" "), |out, word| out + word + " ")
}

/// A sentence, ready to be searched for cues.
pub struct Sentence {
    pub text: String,
    words: String,
}

impl Sentence {
    pub fn new(text: &str) -> Self {
        Self { text: text::one_line(text), words: spaced(text) }
    }

    pub fn has(&self, cue: Cue) -> bool {
        CUES.iter().any(|(kind, pattern)| *kind == cue && self.words.contains(pattern))
    }

    pub fn is_question(&self) -> bool {
        self.text.trim_end_matches(['!', ')', '"']).ends_with(['?', '？'])
    }

    pub fn asks(&self) -> bool {
        (self.is_question() || self.has(Cue::Request)) && !self.has(Cue::Courtesy)
    }
}

/// What a mail wants is said near its start.
const CHARACTERS_READ: usize = 4000;

pub fn sentences(text: &str) -> Vec<Sentence> {
    let mut found = Vec::new();
    for paragraph in text[..text.floor_char_boundary(CHARACTERS_READ)].split("\n\n") {
        let mut sentence = String::new();
        for word in paragraph.split_whitespace() {
            sentence = sentence + word + " ";
            // "Dr." and "14." end no sentence.
            let is_abbreviation =
                word.ends_with('.') && word.len() <= 3 && !word.starts_with(char::is_lowercase);
            if word.trim_end_matches([')', '"']).ends_with(['.', '!', '?', '。', '？'])
                && !is_abbreviation
            {
                found.push(Sentence::new(&std::mem::take(&mut sentence)));
            }
        }
        found.extend((!sentence.is_empty()).then(|| Sentence::new(&sentence)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cues_match_whole_words_in_any_case_and_language() {
        assert!(Sentence::new("Der Betrag ist FÄLLIG.").has(Cue::Bill));
        assert!(!Sentence::new("Das ist auffällig.").has(Cue::Bill));
        assert!(Sentence::new("Facture impayée").has(Cue::Bill));
        assert!(Sentence::new("Take 20% off").has(Cue::Promotion));
    }

    #[test]
    fn courtesies_ask_for_nothing() {
        let asked = |text: &str| {
            sentences(text).iter().filter(|s| s.asks()).map(|s| s.text.clone()).collect::<Vec<_>>()
        };
        assert_eq!(
            asked("How are you? Can Dr. Oake\ncome on Friday? Let me know if you need a map."),
            ["Can Dr. Oake come on Friday?"]
        );
        assert!(asked("See https://example.org/?a=1 for the photos.").is_empty());
    }
}
