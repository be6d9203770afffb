//! Finds the one-time codes that a text's wording announces.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::around;
use super::wording::{
    APPROVALS, Cue, Cues, DOOR_CODES, ERRANDS, NO_SECRETS, PLACES, QUALIFIERS, SHORT_LIVED,
    SURE_QUALIFIERS, YOURS, mentions,
};

/// A mail that sends a code says so near its start, and few times.
const MOST_CUES: usize = 40;

static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"[0-9]{3,4}[ \u{a0}\u{202f}][0-9]{3,4}|[0-9]{1,2}(?:[ \n][0-9]{1,2}){2,7}|[A-Z0-9]{3,5}(?:-[A-Z0-9]{3,5}){1,3}|[A-Z0-9]{3,4} [A-Z0-9]{3,4}|[A-Za-z0-9]{4,10}";
    Regex::new(&format!(r"(?-u:\b)(?:{shapes})(?-u:\b)")).expect("the pattern is valid")
});

/// How far from its cue, in bytes, a code may stand within a sentence.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// "Verification code".
    Sure = 120,
    /// "Your code".
    Likely = 50,
    /// "Use 123456 to sign in".
    Beside = 5,
}

pub fn find(text: &str, cues: &Cues, title: &str, signing_in: bool) -> Vec<String> {
    let announced = cues
        .0
        .iter()
        .take(MOST_CUES)
        .filter_map(|(cue, at)| Some((at, reach(text, *cue, at, title, signing_in)?)));
    announced.flat_map(|(at, reach)| near(text, at, reach)).collect()
}

/// Whether a subject says that its mail holds a code.
pub fn is_announced_by(title: &str, cues: &Cues, signing_in: bool) -> bool {
    cues.0.iter().any(|(cue, at)| {
        *cue == Cue::CodeWord && reach(title, *cue, at, title, signing_in).is_some()
    })
}

pub fn at_start(text: &str) -> Vec<String> {
    if mentions(around(text, &(0..0), 0, 200), &PLACES) {
        Vec::new()
    } else {
        near(text, &(0..0), Reach::Sure)
    }
}

/// `None` if the cue announces no one-time code.
fn reach(text: &str, cue: Cue, at: &Range<usize>, title: &str, signing_in: bool) -> Option<Reach> {
    let (lead, word) = (around(text, &(at.start..at.start), 32, 0), &text[at.clone()]);
    if cue != Cue::CodeWord {
        return (cue.is_of_signing_in()
            && lead.ends_with(" to ")
            && lead.contains(char::is_numeric))
        .then_some(Reach::Beside);
    }
    // Romance and Slavic languages put the qualifier after the noun.
    let tail = around(text, &(at.end..at.end), 0, 32);
    let follows = !word.eq_ignore_ascii_case("code")
        || [" de ", " d'", " d’", " à "].iter().any(|link| tail.to_lowercase().starts_with(link));
    let is_password = word.len() == 8 && word.is_ascii();
    let lead = lead.rsplit(['.', '!', '?', ',']).next().unwrap_or(lead);
    let named = format!(
        "{lead}{word}{}",
        if follows && !is_password {
            tail.split(['.', ':', '\n']).next().unwrap_or("")
        } else {
            ""
        }
    );
    let reach = if is_password {
        mentions(&named, &SHORT_LIVED).then_some(Reach::Sure)?
    } else if mentions(&named, &QUALIFIERS) {
        Reach::Sure
    } else if (signing_in
        || mentions(lead, &YOURS)
        || mentions(around(text, at, 60, 60), &APPROVALS))
        && !mentions(&format!("{title} {}", around(text, at, 60, 60)), &ERRANDS)
    {
        Reach::Likely
    } else {
        return None;
    };
    let is_for_a_place =
        mentions(around(text, at, 60, 60), &PLACES) && !mentions(&named, &SURE_QUALIFIERS);
    (!is_for_a_place && !mentions(&named, &DOOR_CODES)).then_some(reach)
}

fn near(text: &str, cue: &Range<usize>, reach: Reach) -> Vec<String> {
    let mut codes: Vec<String> =
        stated(&text[cue.end..]).filter(|_| reach == Reach::Sure).into_iter().collect();
    let mut at = text.ceil_char_boundary(cue.start.saturating_sub(60));
    let end =
        if reach == Reach::Beside { cue.start } else { text.floor_char_boundary(cue.end + 400) };
    while let Some(found) = SHAPE.find_at(&text[..end], at) {
        let (code, head, tail) = (found.as_str(), &text[..found.start()], &text[found.end()..]);
        let gap =
            text.get(cue.end..found.start()).or(text.get(found.end()..cue.start)).unwrap_or(code);
        let ends_line = |edge: Option<char>| edge.is_none_or(|c| c == '\n');
        let alone = reach != Reach::Beside
            && found.start() >= cue.end
            && ends_line(head.trim_end_matches([' ', '\t', '*']).chars().next_back())
            && ends_line(tail.trim_start_matches([' ', '\t', '*']).chars().next());
        let direct = found.start() >= cue.end && is_link(gap);
        let digits = code.bytes().filter(u8::is_ascii_digit).count();
        let capitals = !code.contains(char::is_lowercase);
        let is_year =
            code.len() == 4 && digits == 4 && (code.starts_with("19") || code.starts_with("20"));
        let has_word =
            code.contains(' ') && code.split(' ').any(|part| !part.contains(char::is_numeric));
        let is_shaped = match digits {
            0 => capitals && code.len() >= 5 && (direct || (alone && reach == Reach::Sure)),
            _ if is_year || has_word || (!capitals && digits < 2) => direct || alone,
            _ => digits >= 4 || (code.len() >= 5 && code.contains(char::is_alphabetic)),
        };
        let is_code = is_shaped
            && (alone || gap.len() <= reach as usize)
            && (direct || alone || !is_another_number(head, tail));
        codes.extend(is_code.then(|| code.to_owned()));
        // "Your code is 123456." says it all, unless a list of them goes on.
        if is_code && direct && tail.starts_with('.') {
            break;
        }
        // "USE 1234" is no code, and its second word may be one.
        at = code
            .find(' ')
            .filter(|_| !is_code && has_word)
            .map_or(found.end(), |space| found.start() + space);
    }
    codes
}

/// Whether `gap` only leads from a name to its value.
fn is_link(gap: &str) -> bool {
    // The name may go on, as in "code de vérification est".
    let gap = gap
        .split_whitespace()
        .skip_while(|word| *word == "de" || mentions(word, &QUALIFIERS))
        .collect::<Vec<_>>()
        .join(" ");
    let word = gap.trim_matches(|c: char| !c.is_alphanumeric() && c != '.');
    matches!(word, "" | "is" | "ist" | "lautet" | "est" | "es" | "é" | "è" | "är" | "是" | "は")
}

/// Whether the number between `head` and `tail` is part of a date, a price or a reference.
fn is_another_number(head: &str, tail: &str) -> bool {
    let joins = |mut beyond: Box<dyn Iterator<Item = char> + '_>| {
        beyond.next().is_some_and(|edge| "/.:,@_=".contains(edge))
            && beyond.next().is_some_and(char::is_numeric)
    };
    let lead = around(head, &(head.len()..head.len()), 24, 0);
    let lead = lead.rsplit(['\n', '.', '!']).next().unwrap_or(lead);
    let is_stated = lead.split_whitespace().next_back().is_some_and(is_link)
        && !lead.trim_end().ends_with([':', '#']);
    joins(Box::new(head.chars().rev()))
        || joins(Box::new(tail.chars()))
        || head.ends_with(['#', '$', '€', '£', '/', '+'])
        || (mentions(lead, &ERRANDS) && !is_stated)
}

/// A secret of any shape that ends the line after its name: "code is gusty-mango-tiger".
fn stated(after_name: &str) -> Option<String> {
    let mut lines = around(after_name, &(0..0), 0, 80).lines().map(str::trim_end);
    let (first, next) = (lines.next()?, lines.map(str::trim).find(|line| !line.is_empty()));
    let below = next.filter(|line| is_link(first) && line.contains('-') && !line.contains(' '));
    let (gap, secret) = below.map(|secret| (first, secret)).or(first.rsplit_once(' '))?;
    let is_secret = !gap.trim().is_empty()
        && is_link(gap)
        && secret.len() >= 5
        && !secret.ends_with(['.', ':', '!', ',', '?'])
        && !secret.contains("://");
    (is_secret && !mentions(secret, &NO_SECRETS)).then(|| secret.to_owned())
}
