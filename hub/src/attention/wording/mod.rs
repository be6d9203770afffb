//! Reads a mail's words: its language, its sentences, and the cues and days in each.

mod cue;
mod dates;
mod phrases;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{LazyLock, OnceLock};

pub use cue::Cue;
use cue::Cues;
use dates::DateWords;
pub use dates::Named;
use jiff::civil::Date;
use phrases::{Found, Phrases};
use serde::Deserialize;

use crate::text;

/// What a mail wants is said near its start.
const CHARACTERS_READ: usize = 3000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Language {
    cues: BTreeMap<Cue, String>,
    dates: DateWords,
    #[serde(skip)]
    common: HashSet<String>,
    #[serde(skip)]
    phrases: OnceLock<Phrases>,
}

/// A new language is a file and a line here. The first is assumed when no word tells.
static LANGUAGES: LazyLock<[Language; 4]> = LazyLock::new(|| {
    [
        include_str!("en.toml"),
        include_str!("de.toml"),
        include_str!("fr.toml"),
        include_str!("es.toml"),
    ]
    .map(|file| {
        let language: Language = toml::from_str(file).expect("the tests read each language");
        let common =
            language.cues[&Cue::Common].split([',', '\'']).map(|word| text::fold(word.trim()));
        Language { common: common.filter(|word| word.len() > 1).collect(), ..language }
    })
});

/// Each that has at least half as many of its small words in the text as the likeliest.
fn languages(sentences: &[Sentence], subject: &str) -> Vec<&'static Language> {
    let subject = phrases::words(subject);
    let words = || {
        sentences
            .iter()
            .flat_map(|sentence| sentence.words.split(' '))
            .take(150)
            .chain(subject.split(' '))
    };
    let count =
        |language: &Language| words().filter(|word| language.common.contains(*word)).count();
    let counts = LANGUAGES.each_ref().map(count);
    let most = counts.into_iter().max().unwrap_or(0);
    let likely = LANGUAGES.iter().zip(counts).filter(|(_, count)| 2 * count >= most);
    likely.map(|(language, _)| language).collect()
}

pub struct Sentence {
    pub text: String,
    words: String,
    opens_paragraph: bool,
    has: Cues,
    states: Cues,
    pub days: Vec<Named>,
}

impl Sentence {
    fn new(text: String, opens_paragraph: bool) -> Self {
        let words = phrases::words(&text);
        Self {
            text,
            words,
            opens_paragraph,
            has: Cues::default(),
            states: Cues::default(),
            days: Vec::new(),
        }
    }

    pub fn has(&self, cue: Cue) -> bool {
        self.has.contains(cue)
    }

    /// Whether it has the cue as a fact: not denied, not asked, and under no condition.
    pub fn states(&self, cue: Cue) -> bool {
        self.states.contains(cue)
    }

    pub fn is_question(&self) -> bool {
        self.text
            .trim_end_matches(['!', ')', ' '])
            .trim_end_matches(|c| c == '"' && self.text.contains('@'))
            .ends_with(['?', '？'])
    }

    fn note(&mut self, found: &[Found]) {
        for Found { cue, place, first, .. } in found {
            let gap = |from: usize, to: usize| self.words.get(from..to);
            let is_within =
                |gap: &str, words: usize| !gap.contains(',') && gap.matches(' ').count() < words;
            let cancels = |other: &Found| {
                let (before, after) =
                    (gap(other.place.end - 1, place.start), gap(place.end - 1, other.place.start));
                match other.cue {
                    _ if first.contains(&other.place.start) && other.place.end <= first.end => {
                        false
                    }
                    Cue::Condition => before.is_some(),
                    // "AutoPay: not enrolled".
                    Cue::Negation => {
                        before.is_some_and(|gap| is_within(gap, 3))
                            || (*cue == Cue::Automatic
                                && after.is_some_and(|gap| gap.matches(' ').count() < 3))
                    }
                    _ => false,
                }
            };
            self.has.insert(*cue);
            if !self.is_question() && !found.iter().any(cancels) {
                self.states.insert(*cue);
            }
        }
    }
}

#[derive(Default)]
pub struct Text {
    /// The subject's come last.
    pub sentences: Vec<Sentence>,
    /// How many are the body's.
    in_body: usize,
    phrases: BTreeSet<(Cue, usize)>,
    keywords: OnceLock<BTreeSet<String>>,
}

impl Text {
    pub fn read(subject: &str, body: &str, written: Date) -> Self {
        let mut sentences = split(&body[..body.floor_char_boundary(CHARACTERS_READ)]);
        let languages = languages(&sentences, subject);
        let finders = || {
            languages
                .iter()
                .map(|language| language.phrases.get_or_init(|| Phrases::new(&language.cues)))
        };
        let is_farewell = |sentence: &Sentence| {
            let opening =
                phrases::words(sentence.text.split([',', '.', '!']).next().unwrap_or_default());
            sentence.opens_paragraph
                && !sentence.is_question()
                && sentence.text.len() < 200
                && !sentence.text.ends_with(['.', '!'])
                && finders().any(|finder| {
                    finder.find(&opening).iter().any(|found| found.cue == Cue::Farewell)
                })
        };
        if let Some(end) = sentences.iter().skip(2).position(is_farewell) {
            let postscript = sentences
                .iter()
                .skip(end + 2)
                .position(|one| ["PS", "P.S", "PD"].iter().any(|mark| one.text.starts_with(mark)));
            sentences.drain(end + 2..postscript.map_or(sentences.len(), |at| end + 2 + at));
        }
        let in_body = sentences.len();
        sentences.extend(
            (!subject.is_empty()).then(|| Sentence::new(text::shorten(subject, 300), true)),
        );
        let mut phrases = BTreeSet::new();
        for (language, finder) in languages.iter().zip(finders()) {
            for sentence in &mut sentences {
                let found = finder.find(&sentence.words);
                sentence.note(&found);
                phrases.extend(found.iter().map(|found| (found.cue, found.phrase)));
                if sentence.days.is_empty() {
                    sentence.days = language.dates.find(&sentence.text, written);
                }
            }
        }
        Self { sentences, in_body, phrases, keywords: OnceLock::new() }
    }

    pub fn body(&self) -> &[Sentence] {
        &self.sentences[..self.in_body]
    }

    /// How many different phrases of a cue it has.
    pub fn count(&self, cue: Cue) -> usize {
        self.phrases.range((cue, 0)..=(cue, usize::MAX)).count()
    }

    pub fn with(&self, cue: Cue) -> Option<&Sentence> {
        self.sentences.iter().find(|sentence| sentence.has(cue))
    }

    pub fn stating(&self, cue: Cue) -> Option<&Sentence> {
        self.sentences.iter().find(|sentence| sentence.states(cue))
    }

    pub fn days(&self) -> impl Iterator<Item = Named> {
        self.sentences.iter().flat_map(|sentence| sentence.days.iter().copied())
    }

    /// The words that could tell what it is about, cut to their stems' length.
    pub fn keywords(&self) -> &BTreeSet<String> {
        let words = self.sentences.iter().flat_map(|sentence| sentence.words.split(' '));
        let telling = words.filter(|word| {
            word.len() > 4 && !LANGUAGES.iter().any(|language| language.common.contains(*word))
        });
        self.keywords.get_or_init(|| {
            telling.map(|word| word[..word.floor_char_boundary(7)].to_owned()).collect()
        })
    }

    /// How many times of day it names: 9:30, 14h, 2 pm, 8 Uhr.
    pub fn times(&self) -> usize {
        let words = self.sentences.iter().flat_map(|sentence| sentence.text.split(' '));
        let is_time = |word: &&str| {
            let rest = word
                .trim_start_matches(|c: char| c.is_ascii_digit())
                .trim_end_matches([',', '.', ';', ')']);
            let is_clock = rest.len() < word.len()
                && word.starts_with(|c: char| c.is_ascii_digit())
                && (rest.starts_with([':', 'h']) && rest.len() <= 5 && rest != ":"
                    || ["am", "pm"].contains(&rest));
            is_clock || ["Uhr", "pm"].contains(word)
        };
        words.filter(is_time).count()
    }

    /// Sums of money, as their digits: "$1,140.00" is 1140.
    pub fn amounts(&self) -> BTreeSet<String> {
        let is_currency = |word: &&str| {
            word.contains(['$', '€', '£', '¥'])
                || ["eur", "usd", "gbp", "chf", "cad", "aud", "nzd", "mxn", "dollar", "peso"]
                    .iter()
                    .any(|name| {
                        word.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
                            && word.len() < name.len() + 4
                    })
        };
        let mut amounts = BTreeSet::new();
        for sentence in &self.sentences {
            let words: Vec<&str> = sentence.text.split(' ').collect();
            for at in (0..words.len()).filter(|&at| is_currency(&&*words[at])) {
                let near =
                    [at, at + 1, at.wrapping_sub(1)].into_iter().filter_map(|at| words.get(at));
                let mut numbers = near.map(|word| word.trim_matches(|c: char| !c.is_ascii_digit()));
                amounts.extend(numbers.find(|number| !number.is_empty()).map(|number| {
                    number.trim_end_matches(".00").trim_end_matches(",00").replace(['.', ','], "")
                }));
            }
        }
        amounts
    }
}

/// "Dr.", and the German "14." before a month or "12.03." before a small word, end no sentence.
fn is_abbreviation(word: &str, next: Option<&str>) -> bool {
    const KNOWN: &str =
        "Mrs Sra Prof bzw ca e.g i.e a.m p.m Inc Jan Feb Aug Sept Oct Nov Dec vs no Nr";
    let Some(stem) = word.strip_suffix('.') else { return false };
    let goes_on = next.is_some_and(|next| !next.starts_with(char::is_uppercase));
    match stem.len() {
        _ if stem.ends_with(|c: char| c.is_ascii_digit()) => {
            goes_on
                || next.is_some_and(|next| {
                    stem.len() < 3 && LANGUAGES.iter().any(|language| language.dates.is_month(next))
                })
        }
        1..=2 if stem.starts_with(char::is_uppercase) => {
            stem != "OK" && stem != "PM" && stem != "AM"
        }
        _ => {
            KNOWN.split(' ').any(|known| known == stem)
                && (goes_on || stem.starts_with(['M', 'S', 'P']))
                || stem.ends_with("str") && goes_on
        }
    }
}

fn split(body: &str) -> Vec<Sentence> {
    let (mut sentences, mut open, mut opens_paragraph) = (Vec::new(), String::new(), true);
    let mut end = |open: &mut String, is_break: bool| {
        if !open.is_empty() {
            sentences.push(Sentence::new(std::mem::take(open), opens_paragraph));
            opens_paragraph = false;
        }
        opens_paragraph |= is_break;
    };
    for line in body.lines().map(str::trim) {
        // Mail is wrapped at any word, so only a blank line, a bullet or "Name:" starts afresh.
        let first = line.split(' ').next().unwrap_or_default();
        if line.is_empty()
            || line.starts_with(['-', '*', '•', '@'])
            || (first.ends_with(':') && first.starts_with(char::is_uppercase) && first != "Now:")
        {
            end(&mut open, true);
        }
        // An address says nothing, but that it was hidden does.
        let without_address = |word: &'_ str| {
            if word.contains("://") { word.find('[').unwrap_or(word.len()) } else { 0 }
        };
        let mut words = line
            .split_whitespace()
            .map(|word| &word[without_address(word)..])
            .filter(|word| !word.is_empty())
            .peekable();
        while let Some(word) = words.next() {
            open.extend([if open.is_empty() { "" } else { " " }, word]);
            if word.trim_end_matches([')', '"', '”']).ends_with(['.', '!', '?', '。', '？'])
                && !is_abbreviation(word, words.peek().copied())
            {
                end(&mut open, false);
            }
        }
    }
    end(&mut open, false);
    sentences
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &str) -> Text {
        Text::read("", body, jiff::civil::date(2026, 3, 11))
    }

    #[test]
    fn a_denied_or_conditional_phrase_states_nothing() {
        let is_paid = |body: &str| read(body).stating(Cue::Paid).is_some();
        assert!(is_paid("Your invoice has been paid."));
        assert!(
            !is_paid("Ignore this if it has been paid.") && !is_paid("It was not paid by you.")
        );
        assert!(read("AutoPay: not enrolled").stating(Cue::Automatic).is_none());
    }

    #[test]
    fn a_word_counts_only_in_the_language_of_its_mail() {
        assert!(read("The sale is on for you").with(Cue::Promotion).is_some());
        assert!(read("El tren sale a las ocho, gracias").with(Cue::Promotion).is_none());
    }

    #[test]
    fn amounts_are_the_same_in_each_spelling() {
        let amounts = read("Pay $1,140.00 or 1.140,00 € or EUR 54.18 for 3 items").amounts();
        assert_eq!(Vec::from_iter(amounts), ["1140", "5418"]);
    }
}
