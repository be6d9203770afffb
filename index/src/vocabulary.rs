//! Looks through the indexed words: for a word's other forms, and for what a misspelling meant.

use std::collections::BTreeMap;

use frostem::{Algorithm, Stemmer};
use tantivy::Searcher;
use tantivy::schema::Field;

use crate::Result;
use crate::schema::FIELDS;

/// The longest English ending that a stem can have lost.
const LONGEST_ENDING: usize = 8;

/// Calls `visit` with each word of `field` that starts with `prefix`, and its number of documents.
fn scan(
    searcher: &Searcher,
    field: Field,
    prefix: &str,
    mut visit: impl FnMut(&str, u64),
) -> Result<()> {
    let end = [prefix.as_bytes(), &[0xff]].concat();
    for segment in searcher.segment_readers() {
        let index = segment.inverted_index(field)?;
        let mut words = index.terms().range().ge(prefix).lt(&end).into_stream()?;
        while words.advance() {
            if let Ok(word) = std::str::from_utf8(words.key()) {
                visit(word, words.value().doc_freq.into());
            }
        }
    }
    Ok(())
}

/// The words of `field` that are forms of `word`, itself included, with their numbers of
/// documents. If `exact`, only itself.
pub fn forms(
    searcher: &Searcher,
    field: Field,
    word: &str,
    exact: bool,
) -> Result<BTreeMap<String, u64>> {
    let mut found = BTreeMap::new();
    if exact || word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        let documents = searcher.doc_freq(&tantivy::Term::from_field_text(field, word))?;
        found.extend((documents > 0).then(|| (word.to_owned(), documents)));
        return Ok(found);
    }
    let stemmer = Stemmer::new(Algorithm::English);
    let stem = stemmer.stem(word);
    // Stemming may have changed the last letter: "hoping" to "hope", "party" to "parti".
    let shared = stem.bytes().zip(word.bytes()).take_while(|(a, b)| a == b).count();
    let prefix = &stem[..shared.min(stem.len() - usize::from(stem.ends_with(['e', 'i'])))];
    scan(searcher, field, prefix, |other, documents| {
        let is_near = other.len() <= stem.len() + LONGEST_ENDING
            && could_be_ending(&other.as_bytes()[prefix.len()..], &stem[prefix.len()..]);
        if other == word || (is_near && stemmer.stem(other) == stem) {
            *found.entry(other.to_owned()).or_default() += documents;
        }
    })?;
    Ok(found)
}

/// A quick test that spares most words the stemmer.
fn could_be_ending(ending: &[u8], cut_from_stem: &str) -> bool {
    ending.iter().all(u8::is_ascii_lowercase)
        && (cut_from_stem.is_empty()
            || ending.first().is_none_or(|letter| b"aeiy".contains(letter)))
}

/// The most common indexed word that is a slip of the finger away from `word`.
pub fn nearest(searcher: &Searcher, word: &str) -> Result<Option<String>> {
    let length = word.chars().count();
    let Some(first) =
        word.chars().next().filter(|_| length >= 4 && word.chars().all(char::is_alphabetic))
    else {
        return Ok(None);
    };
    let allowed = if length >= 7 { 2 } else { 1 };
    let mut near: BTreeMap<String, (usize, u64)> = BTreeMap::new();
    for field in [FIELDS.title, FIELDS.body, FIELDS.from] {
        scan(searcher, field, first.encode_utf8(&mut [0; 4]), |other, documents| {
            let distance = (other.len().abs_diff(word.len()) <= allowed)
                .then(|| strsim::osa_distance(word, other));
            if let Some(distance) = distance.filter(|distance| (1..=allowed).contains(distance)) {
                near.entry(other.to_owned()).or_insert((distance, 0)).1 += documents;
            }
        })?;
    }
    Ok(near
        .into_iter()
        .min_by_key(|(_, (distance, documents))| (*distance, std::cmp::Reverse(*documents)))
        .map(|(word, _)| word))
}
