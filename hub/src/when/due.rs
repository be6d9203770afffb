//! Finds when a to-do is due among its words.

use std::ops::Range;

use jiff::Timestamp;

use super::days::ordinal;
use super::moment::{hour, read, words};
use crate::Clock;

const DAYS: &str =
    "today tomorrow tonight monday tuesday wednesday thursday friday saturday sunday";
const MONTHS: &str =
    "january february march april may june july august september october november december";
/// After these, a day is what the to-do is about.
const ABOUT: [&str; 9] = ["last", "from", "about", "of", "since", "black", "good", "every", "each"];
/// In words.
const LONGEST: usize = 8;

#[derive(Debug, PartialEq)]
pub enum Due {
    Never,
    /// With the words that say so. A day without a time is its start.
    At(Timestamp, String),
    /// These words speak of a day, and it is not plain which.
    Unclear(String),
}

fn is_weekday(word: &str) -> bool {
    DAYS.split(' ').any(|day| day == word)
}

fn has_day(part: &[String]) -> bool {
    let is_month = |word: &String| {
        word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word.as_str()))
    };
    let has_number = part.iter().any(|word| word.parse::<u8>().is_ok() || ordinal(word).is_some());
    part.iter().any(|word| {
        is_weekday(word) || (has_number && is_month(word)) || super::day(word).is_some()
    }) || matches!(part, [on, the, nth, ..] if ["on", "by"].contains(&on.as_str()) && the == "the" && ordinal(nth).is_some())
        || matches!(part, [first, _, ..] if ["in", "next"].contains(&first.as_str()))
        || matches!(part, [this, what, ..] if this == "this" && ["morning", "afternoon", "evening", "weekend"].contains(&what.as_str()))
}

/// "John 3:16" has none.
fn has_time(part: &[String]) -> bool {
    let is_marked = |word: &String| word.ends_with('m') && hour(word, false).is_some();
    part.iter().any(is_marked) || matches!(part, [at, _, ..] if at == "at")
}

/// A to-do is due at the coming day or time that it starts or ends with. The other of the two may stand anywhere.
pub fn due_in(text: &str, clock: &Clock) -> Due {
    let mut words = words(text);
    words.retain(|word| !word.starts_with(['(', '+', '@']) && !word.starts_with("due:"));
    let (count, is_topic) =
        (words.len(), |at: usize| at > 0 && ABOUT.contains(&words[at - 1].as_str()));
    let is_plain = |part: &Range<usize>| {
        let own = &words[part.clone()];
        !is_topic(part.start) && (has_day(own) || has_time(own)) && read(own, clock).is_some()
    };
    let lengths = || (1..count.min(LONGEST + 1)).rev();
    let repeats = |at: usize| {
        let is_period = |next: &String| {
            is_weekday(next)
                || ["day", "morning", "evening", "night", "week", "month"].contains(&next.as_str())
        };
        ["every", "each"].contains(&words[at].as_str()) && words.get(at + 1).is_some_and(is_period)
    };
    let is_date = |word: &str| {
        word.split_once(['/', '.']).is_some_and(|(one, two)| {
            one.parse::<u8>().is_ok() && two.starts_with(char::is_numeric)
        })
    };
    let unclear_from = |at: usize| Due::Unclear(words[at..count.min(at + 3)].join(" "));
    let Some(edge) = lengths().flat_map(|length| [count - length..count, 0..length]).find(is_plain)
    else {
        let ends_in_date =
            |at: usize| at + 1 == count && words[at].contains('/') && is_date(&words[at]);
        return (0..count)
            .find(|&at| repeats(at) || ends_in_date(at))
            .map_or(Due::Never, unclear_from);
    };
    let own = &words[edge.clone()];
    let rest = if edge.start == 0 { edge.end..count } else { 0..edge.start };
    let completes = |part: &Range<usize>| {
        let other = &words[part.clone()];
        // "Table at 7 for two" has a time, and "look at 3 flats" has none.
        let is_count = other.last().is_some_and(|last| last.parse::<u8>().is_ok())
            && !has_day(other)
            && part.end != rest.end;
        has_day(other) != has_day(own)
            && !is_count
            && is_plain(part)
            && read(&[own, other].concat(), clock).is_some()
    };
    let parts = |length| {
        (rest.start..(rest.end + 1).saturating_sub(length)).map(move |start| start..start + length)
    };
    let other = lengths().flat_map(parts).find(completes).unwrap_or(0..0);
    let phrase = [own, &words[other.clone()]].concat();

    let speaks_of_a_day = |&at: &usize| {
        let word = words[at].as_str();
        let is_beside = at + 1 == edge.start || at == edge.end;
        repeats(at)
            || (!is_topic(at)
                && if has_day(&phrase) {
                    is_weekday(word) && is_beside
                } else {
                    is_weekday(word) || (is_date(word) && (is_beside || word.contains('/')))
                })
    };
    if let Some(at) = rest.filter(|at| !other.contains(at)).find(speaks_of_a_day) {
        return unclear_from(at);
    }
    let is_coming = |at: &Timestamp| *at > clock.now || *at == clock.start_of(clock.today());
    read(&phrase, clock)
        .filter(is_coming)
        .map_or(Due::Unclear(phrase.join(" ")), |at| Due::At(at, phrase.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_to_do_is_due_when_it_plainly_says_so() {
        let clock = Clock::new("2025-03-12T07:00:00Z".parse().unwrap(), jiff::tz::TimeZone::UTC);
        for (words, expected) in [
            ("Call Ada Friday 5pm", "03-14 17:00"),
            ("tomorrow at 9:30 dentist", "03-13 09:30"),
            ("Bread out in 40 minutes", "03-12 07:40"),
            ("Pay rent by 1 April.", "04-01 00:00"),
            ("Bins today +home", "03-12 00:00"),
            ("Ring at 17:15", "03-12 17:15"),
            ("tomorrow call Ada at 5pm", "03-13 17:00"),
            ("call on friday the school at 3pm", "03-14 15:00"),
            ("on friday at 5 to call Ada", "03-14 17:00"),
            ("Ring Bo at 4pm about the flat tomorrow", "03-13 16:00"),
            ("Ask about friday at 4pm", "03-12 16:00"),
            ("Look at 3 flats tomorrow", "03-13 00:00"),
            ("pay rent on the 15th at 9am", "03-15 09:00"),
            ("send card May 5", "05-05 00:00"),
            ("taxes Mar 31st", "03-31 00:00"),
            ("dinner tonight at 8", "03-12 20:00"),
            ("Ada friday next week", "03-21 00:00"),
            ("Ada Friday 21 March", "03-21 00:00"),
            ("Ada Friday 22 March", "unclear"),
            ("pay rent 15/4 at 9am", "unclear"),
            ("pills every monday at 9am", "unclear"),
            ("pay 15/4", "unclear"),
            ("gym every monday", "unclear"),
            ("Buy 1/2 a loaf", "never"),
            ("Read John 3:16", "never"),
            ("Buy 3d printer", "never"),
            ("Photos from last Friday", "never"),
            ("Visit April", "never"),
            ("Fix the sun", "never"),
            ("Watch the 3rd", "never"),
            ("Check in", "never"),
            ("Friday", "never"),
        ] {
            let found = match due_in(words, &clock) {
                Due::At(at, _) => at.strftime("%m-%d %H:%M").to_string(),
                Due::Unclear(_) => "unclear".into(),
                Due::Never => "never".into(),
            };
            assert_eq!(found, expected, "{words}");
        }
    }
}
