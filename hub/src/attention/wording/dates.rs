//! The days that a sentence names, as its writer meant them on the day of writing.

use std::collections::HashSet;
use std::sync::OnceLock;

use jiff::ToSpan;
use jiff::civil::Date;
use serde::Deserialize;

use crate::{text, week_of};

/// A language's words for days. Spellings are separated by `|`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DateWords {
    months: [Spellings; 12],
    /// From Monday.
    weekdays: [Spellings; 7],
    today: Spellings,
    tomorrow: Spellings,
    this_week: Spellings,
    weekend: Spellings,
    next_week: Spellings,
    month_end: Spellings,
    /// `within`, a number, `days`.
    days: Spellings,
    within: Spellings,
    next: Spellings,
    /// After these, a word names no coming day: "last Monday", "guten Morgen".
    past: Spellings,
    /// These make a day a deadline.
    by: Spellings,
    /// After these, a bare number is a day of the month.
    the: Spellings,
    /// The words that the name of a day can start with.
    #[serde(skip)]
    openings: OnceLock<HashSet<String>>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
struct Spellings(Vec<Vec<String>>);

impl From<String> for Spellings {
    fn from(list: String) -> Self {
        let words = |spelling: &str| spelling.split(' ').map(text::fold).collect();
        Self(list.split('|').filter(|spelling| !spelling.is_empty()).map(words).collect())
    }
}

impl Spellings {
    fn start(&self, words: &[&str]) -> bool {
        self.0
            .iter()
            .any(|spelling| words.get(..spelling.len()).is_some_and(|start| start == spelling))
    }

    fn has(&self, word: &str) -> bool {
        self.start(&[word])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named {
    pub day: Date,
    /// "By Friday", and not "on Friday".
    pub is_deadline: bool,
}

/// A number that could be a day of the month: 7, 7th, 1er, "7.".
fn day_number(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th", "er", "."].iter().find_map(|end| word.strip_suffix(end));
    digits.unwrap_or(word).parse().ok().filter(|day| (1..=31).contains(day))
}

/// Mail looks ahead more than back.
fn nearest(days: impl Iterator<Item = Date>, written: Date) -> Option<Date> {
    days.min_by_key(|day| {
        let hours = written.duration_until(*day).as_hours();
        if hours < 0 { -2 * hours } else { hours }
    })
}

fn in_any_year(month: i8, day: i8, year: Option<i16>, written: Date) -> Option<Date> {
    let years = year.map_or(written.year() - 1..=written.year() + 1, |year| year..=year);
    nearest(years.filter_map(|year| Date::new(year, month, day).ok()), written)
}

/// 2026-03-13, 13.03., 13/03/2026 or 3/13. Of two readings, the one nearer to `written` is taken.
fn numeric(word: &str, written: Date) -> Option<Date> {
    let word = word.strip_suffix('.').filter(|rest| rest.matches('.').count() != 1).unwrap_or(word);
    let mark = word.chars().find(|c| !c.is_ascii_digit())?;
    let numbers: Vec<i16> =
        word.split_terminator(mark).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let small = |number: i16| i8::try_from(number).ok();
    let (one, other, year) = match (mark, &numbers[..]) {
        ('-', &[year @ 2000..2200, month, day]) => {
            return Date::new(year, small(month)?, small(day)?).ok();
        }
        ('.' | '/', &[one, other, year @ (20..100 | 2000..2200)]) => {
            (one, other, Some(2000 + year % 2000))
        }
        // Without its last dot, 12.03 is a price. 1/2 and 24/7 are no days either.
        ('.', &[one, other]) if word.ends_with('.') => (one, other, None),
        ('/', &[one, other]) if word.len() > 3 && word != "24/7" => (one, other, None),
        _ => return None,
    };
    let orders = [(other, one), (one, other)].into_iter().take(if mark == '.' { 1 } else { 2 });
    let read = |(month, day)| in_any_year(small(month)?, small(day)?, year, written);
    nearest(orders.filter_map(read), written)
}

impl DateWords {
    pub fn find(&self, sentence: &str, written: Date) -> Vec<Named> {
        let folded = text::fold(sentence);
        let words: Vec<&str> = folded
            .split(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '/' | '-'))
            .flat_map(|word| {
                let is_number = !word.contains(char::is_alphabetic);
                word.split(move |c| !is_number && matches!(c, '.' | '/' | '-'))
            })
            .filter(|word| !word.is_empty())
            .collect();
        let (mut exact, mut loose) = (Vec::<Named>::new(), Vec::new());
        let openings = self.openings.get_or_init(|| {
            let others = [
                &self.today,
                &self.tomorrow,
                &self.this_week,
                &self.weekend,
                &self.next_week,
                &self.month_end,
            ];
            self.weekdays
                .iter()
                .chain(others)
                .flat_map(|spellings| &spellings.0)
                .map(|words| words[0].clone())
                .collect()
        });
        let could_open =
            |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) || openings.contains(word);
        for at in (0..words.len()).filter(|&at| could_open(words[at])) {
            let (before, rest) = words.split_at(at);
            let named = |day| Named {
                day,
                is_deadline: before.iter().rev().take(4).any(|word| self.by.has(word)),
            };
            exact.extend(self.exact(before, rest, written).map(named));
            loose.extend(self.loose(before, rest, written).map(named));
        }
        // In "Friday 13 March" the weekday adds nothing.
        loose.retain(|one| !exact.iter().any(|other| other.day.weekday() == one.day.weekday()));
        exact.extend(loose);
        exact
    }

    pub fn is_month(&self, word: &str) -> bool {
        self.month(&text::fold(word.trim_end_matches([',', '.']))).is_some()
    }

    fn month(&self, word: &str) -> Option<i8> {
        (1..).zip(&self.months).find(|(_, month)| month.has(word)).map(|(number, _)| number)
    }

    fn weekday(&self, word: &str) -> Option<i8> {
        (0..).zip(&self.weekdays).find(|(_, day)| day.has(word)).map(|(number, _)| number)
    }

    /// The day that the number at the start of `rest` belongs to.
    fn exact(&self, before: &[&str], rest: &[&str], written: Date) -> Option<Date> {
        let word = *rest.first().filter(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        let word_or_ordinal = word.strip_suffix('.').unwrap_or(word);
        let Some(day) = day_number(word_or_ordinal) else { return numeric(word, written) };
        let after = &rest[1 + usize::from(matches!(rest.get(1), Some(&("of" | "de"))))..];
        let previous = before.last().copied().unwrap_or_default();
        let month = after.first().and_then(|next| self.month(next));
        if let Some(month) = month.or(self.month(previous)) {
            let years =
                after.iter().take(3).filter_map(|word| word.trim_end_matches('.').parse().ok());
            let year = years.into_iter().find(|year: &i16| year.abs_diff(written.year()) < 12);
            return in_any_year(month, day, year, written);
        }
        let mut coming = written.series(1.day()).take(62).filter(|date| date.day() == day);
        if let Some(weekday) = self.weekday(previous) {
            return coming.take(1).find(|date| date.weekday().to_monday_zero_offset() == weekday);
        }
        // English has "the 3 boxes" and "the 3rd floor", so it needs an ordinal that ends its phrase.
        let is_ordinal = word_or_ordinal.ends_with(char::is_alphabetic);
        let is_day = if previous == "the" {
            is_ordinal && !matches!(after.first(), Some(&("floor" | "grade" | "time" | "one")))
        } else {
            self.the.has(previous) && after.first().is_none_or(|next| next.len() < 4)
        };
        coming.next().filter(|_| is_day)
    }

    /// The day that the words at the start of `rest` stand for.
    fn loose(&self, before: &[&str], rest: &[&str], written: Date) -> Option<Date> {
        let previous = before.last().copied().unwrap_or_default();
        let from_monday = |days: i8| week_of(written).checked_add(days.days()).ok();
        let this_week = |days| from_monday(days).map(|day| day.max(written));
        match rest {
            _ if self.today.start(rest) => Some(written),
            _ if self.past.has(previous) => None,
            _ if self.tomorrow.start(rest) => written.tomorrow().ok(),
            _ if self.next_week.start(rest) => from_monday(11),
            _ if self.this_week.start(rest) => this_week(4),
            _ if self.weekend.start(rest) => this_week(6),
            _ if self.month_end.start(rest) => Some(written.last_of_month()),
            [count, unit, ..] if self.days.has(unit) && self.within.has(previous) => {
                written.checked_add(day_number(count)?.days()).ok()
            }
            [word, ..] => {
                let weekday = self.weekday(word)?;
                let day = from_monday(weekday)?;
                if day <= written || self.next.has(previous) {
                    from_monday(weekday + 7)
                } else {
                    Some(day)
                }
            }
            [] => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Text;

    #[test]
    fn days_are_read_as_on_a_wednesday_in_march() {
        for (sentence, expected) in [
            ("Send it by Friday.", "03-13!"),
            ("It is on Friday 27 March at 10, or next Thursday", "03-27 03-19"),
            ("Due 3/20, and not 03/12/2026.", "03-20! 03-12!"),
            ("I need it on the 2nd, on the 3rd floor", "04-02"),
            ("It cost 12.03 last Monday and is open 24/7", ""),
            ("Pay within 14 days", "03-25"),
            ("Guten Morgen, bitte bis spätestens 13.03. oder morgen", "03-13! 03-12!"),
            ("Vous aurez tout le jeudi 19 dans la matinée", "03-19"),
            ("Su vuelo del 26 de abril sale por la mañana", "04-26"),
            ("It was on December 30", "12-30"),
        ] {
            let text = Text::read("", sentence, jiff::civil::date(2026, 3, 11));
            let days = text.days().map(|named| {
                format!(
                    "{}{}",
                    named.day.strftime("%m-%d"),
                    if named.is_deadline { "!" } else { "" }
                )
            });
            assert_eq!(days.collect::<Vec<_>>().join(" "), expected, "{sentence}");
        }
    }
}
