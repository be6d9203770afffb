//! Whom a mail speaks to, as a whole and sentence by sentence.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::attention::desk::Letter;
use crate::attention::owner::{Owner, name_words};
use crate::attention::wording::Sentence;
use crate::mail::Origin;

/// With more recipients, a question is for whoever feels like it.
const SMALL_GROUP: usize = 4;
/// What may stand beside a name when somebody is spoken to.
const GREETINGS: &str = "hi hey hello dear morning good thanks and also so ms mr mrs dr prof hallo liebe lieber \
    sehr geehrte geehrter frau herr moin und bonjour salut cher chere madame monsieur et hola querida querido \
    estimada estimado senora senor sra sr y for ps";
static GREETING_WORDS: LazyLock<BTreeSet<&str>> =
    LazyLock::new(|| GREETINGS.split_whitespace().collect());

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seat {
    Alone,
    SmallGroup,
    Copied,
    /// One of many, on a list, or in Bcc.
    Crowd,
}

pub fn seat(letter: &Letter, owner: &Owner) -> Seat {
    let mail = &letter.mail;
    let others = mail.to.iter().filter(|to| !owner.is(to)).count();
    match others {
        _ if mail.origin == Origin::Discussion => Seat::Crowd,
        _ if others == mail.to.len() && mail.cc.iter().any(|cc| owner.is(cc)) => Seat::Copied,
        _ if others == mail.to.len() => Seat::Crowd,
        0 => Seat::Alone,
        1..SMALL_GROUP => Seat::SmallGroup,
        _ => Seat::Crowd,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressee {
    All,
    Owner,
    Another,
}

/// Each sentence, with whom it speaks to.
pub fn sentences(letter: &Letter) -> Vec<(&Sentence, Addressee)> {
    letter.text.sentences.iter().zip(letter.addressees.iter().copied()).collect()
}

/// For each sentence, whom the last name that was called before it or in it belongs to.
pub fn addressees(letter: &Letter, owner: &Owner) -> Vec<Addressee> {
    let others: BTreeSet<String> = letter
        .recipients()
        .filter(|to| !owner.is(to))
        .flat_map(|to| {
            name_words(if to.name.is_empty() {
                to.address.split('@').next().unwrap_or_default()
            } else {
                &to.name
            })
        })
        .collect();
    let (sender, mut spoken) = (name_words(&letter.from.name), Addressee::All);
    let whose = |phrase: &str| {
        let mut words = name_words(phrase);
        words.retain(|word| !GREETING_WORDS.contains(word.as_str()));
        let is_owner = |word: &String| owner.is_called(word) && !others.contains(word);
        let is_name = |word: &String| {
            owner.is_called(word)
                || others
                    .iter()
                    .any(|name| name == word || word.len() > 2 && name.starts_with(word))
        };
        match words.iter().any(is_owner) {
            _ if words.is_empty() || !words.iter().all(is_name) || words.is_subset(&sender) => None,
            true => Some(Addressee::Owner),
            false => Some(Addressee::Another),
        }
    };
    let mut found = Vec::new();
    for sentence in letter.text.body() {
        let phrases: Vec<&str> = sentence
            .text
            .split([',', ':', '—', '–', '!'])
            .flat_map(|part| part.split(" - "))
            .collect();
        let words: Vec<&str> =
            sentence.text.trim_start_matches(['-', '*', '•', ' ']).split(' ').collect();
        let mentions = words
            .iter()
            .copied()
            .filter(|word| word.trim_start_matches(['"', '“']).starts_with('@'));
        // "Ada, can you", "Can you, Ada?", "@Ada", and "Ada to confirm" in minutes.
        let assigned = words.first().copied().filter(|_| {
            matches!(words.get(1), Some(&("to" | "can" | "could" | "please" | "do" | "are")))
        });
        let called =
            phrases.iter().copied().filter(|_| phrases.len() > 1).chain(mentions).chain(assigned);
        let mut called: Vec<Addressee> = called.filter_map(whose).collect();
        // A handle such as @ada-lovelace or @alovelace.
        let is_handle = |word: &&str| {
            word.starts_with('@')
                && owner
                    .names
                    .iter()
                    .any(|name| name.len() > 3 && word.to_lowercase().contains(name))
        };
        called.extend(words.iter().any(is_handle).then_some(Addressee::Owner));
        spoken = if called.contains(&Addressee::Owner) {
            Addressee::Owner
        } else {
            called.first().copied().unwrap_or(spoken)
        };
        found.push(spoken);
    }
    found.resize(letter.text.sentences.len(), Addressee::All);
    found
}
