//! Days and periods: `tomorrow`, `next week`, `14 march`.

use std::ops::Range;

use jiff::civil::Date;
use jiff::{Span, ToSpan};

use crate::week_of;

/// A day that starts with its year, which is the one order that cannot be misread.
pub fn day(word: &str) -> Option<Date> {
    let [year, month, day] = word.split(['-', '/', '.']).collect::<Vec<_>>()[..] else {
        return None;
    };
    Date::new(
        year.parse().ok().filter(|_| year.len() == 4)?,
        month.parse().ok()?,
        day.parse().ok()?,
    )
    .ok()
}

/// Weeks start on Monday. A bare weekday or month is the coming one, and `next friday` is next week's.
pub fn days(text: &str, today: Date) -> Option<Range<Date>> {
    read(&text.to_lowercase(), today)
}

/// The 15 of "15th".
pub(super) fn ordinal(word: &str) -> Option<i8> {
    ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending))?.parse().ok()
}

fn read(text: &str, today: Date) -> Option<Range<Date>> {
    let lasting = |first: Date, length: Span| Some(first..first.checked_add(length).ok()?);
    if let Some(day) = day(text) {
        return lasting(day, 1.day());
    }
    if let Some(month) = day(&format!("{text}-01")) {
        return lasting(month, 1.month());
    }
    let words: Vec<&str> = text
        .split([' ', '-', '_'])
        .filter(|word| !["", "the", "on", "of"].contains(word))
        .collect();
    let (step, words) = match words[..] {
        ["last" | "past", ref rest @ ..] => (Some(-1), rest),
        ["this", ref rest @ ..] => (Some(0), rest),
        ["next", ref rest @ ..] => (Some(1), rest),
        _ => (None, &words[..]),
    };
    let monday = week_of(today).checked_add((7 * step.unwrap_or(0)).days()).ok()?;
    let is_named = |day: &Date, format: &str, word: &str| {
        word.len() >= 3 && day.strftime(format).to_string().to_lowercase().starts_with(word)
    };
    match *words {
        ["yesterday"] => lasting(today.yesterday().ok()?, 1.day()),
        ["today" | "tonight"] => lasting(today, 1.day()),
        ["tomorrow"] => lasting(today.tomorrow().ok()?, 1.day()),
        ["day", "after", "tomorrow"] => lasting(today.checked_add(2.days()).ok()?, 1.day()),
        ["week"] => lasting(monday, 7.days()),
        ["weekend"] => lasting(monday.checked_add(5.days()).ok()?, 2.days()),
        ["month"] => {
            lasting(today.first_of_month().checked_add(step.unwrap_or(0).months()).ok()?, 1.month())
        }
        ["year"] => {
            lasting(today.first_of_year().checked_add(step.unwrap_or(0).years()).ok()?, 1.year())
        }
        [weekday, which, "week"] if ["last", "this", "next"].contains(&which) => {
            let week = read(&format!("{which} week"), today)?.start.series(1.day());
            lasting(week.take(7).find(|day| is_named(day, "%A", weekday))?, 1.day())
        }
        ["week", weekday] if step.is_some() => lasting(
            monday.series(1.day()).take(7).find(|day| is_named(day, "%A", weekday))?,
            1.day(),
        ),
        [word] if ordinal(word).is_some() => {
            let day = today.series(1.day()).take(62).find(|day| Some(day.day()) == ordinal(word));
            lasting(day.filter(|_| step.is_none())?, 1.day())
        }
        ["in", count, unit] | [count, unit, "ago"] => {
            let length = read(&format!("{count} {unit}"), today)?;
            let days = length.start.duration_until(length.end);
            lasting(today.checked_add(if words[0] == "in" { days } else { -days }).ok()?, 1.day())
        }
        ["in", month] => read(month, today),
        [month, year] if year.len() == 4 && year.parse::<i16>().is_ok() => {
            read(month, Date::new(year.parse().ok()?, 1, 1).ok()?)
        }
        [count, "day" | "days" | "week" | "weeks"] => {
            let length = Span::new()
                .try_days(
                    i64::from(count.parse::<u16>().ok()?)
                        * if words[1].starts_with('w') { 7 } else { 1 },
                )
                .ok()?;
            lasting(
                if step == Some(-1) {
                    today.tomorrow().ok()?.checked_sub(length).ok()?
                } else {
                    today
                },
                length,
            )
        }
        [word] => {
            let first = match step {
                Some(-1) => today.checked_sub(7.days()).ok()?,
                Some(1) => monday,
                _ => today,
            };
            let weekday = first.series(1.day()).take(7).find(|day| is_named(day, "%A", word));
            let first = today
                .first_of_month()
                .checked_add(step.map_or(0, |step| if step < 0 { -12 } else { step }).months())
                .ok()?;
            let month = || {
                lasting(
                    first.series(1.month()).take(12).find(|day| is_named(day, "%B", word))?,
                    1.month(),
                )
            };
            weekday.map_or_else(month, |day| lasting(day, 1.day()))
        }
        // "friday 14 march", if that is a Friday.
        [weekday, ref date @ ..]
            if date.len() < 3
                && today.series(1.day()).take(7).any(|day| is_named(&day, "%A", weekday)) =>
        {
            let found =
                read(&date.join(" "), today).filter(|_| date.concat().contains(char::is_numeric));
            found.filter(|days| is_named(&days.start, "%A", weekday))
        }
        // "14 march" or "march 14th".
        [one, other] => {
            let number = |word: &str| word.parse().ok().or(ordinal(word));
            let (number, month) = number(one).zip(Some(other)).or(number(other).zip(Some(one)))?;
            let day = today
                .series(1.day())
                .take(1462)
                .find(|day: &Date| day.day() == number && is_named(day, "%B", month));
            lasting(day.filter(|_| step != Some(-1))?, 1.day())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_mean_what_people_mean_on_a_wednesday() {
        for (words, from, to) in [
            ("Tomorrow", "03-13", "03-14"),
            ("this week", "03-10", "03-17"),
            ("next week", "03-17", "03-24"),
            ("weekend", "03-15", "03-17"),
            ("wednesday", "03-12", "03-13"),
            ("mon", "03-17", "03-18"),
            ("next friday", "03-21", "03-22"),
            ("last monday", "03-10", "03-11"),
            ("last month", "02-01", "03-01"),
            ("next 3 days", "03-12", "03-15"),
            ("last 2 weeks", "02-27", "03-13"),
            ("may", "05-01", "06-01"),
            ("january 2025", "01-01", "02-01"),
            ("in 3 days", "03-15", "03-16"),
            ("1 week ago", "03-05", "03-06"),
            ("2025-06", "06-01", "07-01"),
            ("14 april", "04-14", "04-15"),
            ("Apr 1st", "04-01", "04-02"),
            ("the 5th", "04-05", "04-06"),
            ("friday next week", "03-21", "03-22"),
            ("next week tuesday", "03-18", "03-19"),
            ("friday the 21st of march", "03-21", "03-22"),
        ] {
            let days = days(words, jiff::civil::date(2025, 3, 12)).unwrap();
            assert_eq!(format!("{days:?}"), format!("2025-{from}..2025-{to}"), "{words}");
        }
        assert!(["soon", "03/04", "next", "30 february", "friday 15 march"].iter().all(|words| {
            [Date::MAX, jiff::civil::date(2025, 3, 12)]
                .iter()
                .all(|today| days(words, *today).is_none())
        }));
    }
}
