//! Spans of days as arguments: `tomorrow`, `next week`, or `--from` and `--to`.

use std::ops::Range;

use anyhow::Result;
use hub::{Clock, week_of};
use jiff::civil::Date;
use jiff::{Span, ToSpan};

use crate::day::Day;
use crate::registry::Usage;

#[derive(clap::Args)]
pub struct Days {
    /// Such as tomorrow, friday, next week, weekend, last month, 3 days, march or 2025-03-14
    #[arg(value_name = "WHEN", conflicts_with_all = ["from", "to"])]
    words: Vec<String>,
    #[command(flatten)]
    between: Between,
}

#[derive(clap::Args, Default)]
pub struct Between {
    /// The first day
    #[arg(long, value_name = "DAY")]
    from: Option<Day>,
    /// The day after the last
    #[arg(long, value_name = "DAY")]
    to: Option<Day>,
}

impl Days {
    /// Unless the owner says otherwise, `length` days from today.
    pub fn ahead(&self, length: i64, clock: &Clock) -> Result<Range<Date>> {
        if !self.words.is_empty() {
            return parse(&self.words.join(" "), clock.today());
        }
        let from = self.between.from.map_or(clock.today(), |day| day.date(clock));
        ordered(
            from,
            self.between.to.map_or(from.saturating_add(length.days()), |day| day.date(clock)),
        )
    }
}

impl Between {
    pub fn is_given(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// Unless the owner says otherwise, all time.
    pub fn range(&self, clock: &Clock) -> Result<Range<Date>> {
        let date = |day: Option<Day>, edge| day.map_or(edge, |day| day.date(clock));
        ordered(date(self.from, Date::MIN), date(self.to, Date::MAX))
    }
}

fn ordered(from: Date, to: Date) -> Result<Range<Date>> {
    if to < from {
        return Err(Usage(format!(
            "--to ({to}) is before the first day ({from}); give --from an earlier day"
        ))
        .into());
    }
    Ok(from..to)
}

/// Days that are over or under way: a bare month or weekday is the latest one. With no words, `usual` up to today.
pub fn past(words: &[String], usual: Span, clock: &Clock) -> Result<Range<Date>> {
    let (text, tomorrow) = (words.join(" "), clock.today().tomorrow()?);
    if words.is_empty() {
        return Ok(tomorrow.saturating_sub(usual)..tomorrow);
    }
    let days = parse(&text, clock.today())?;
    Ok(if days.start < tomorrow {
        days
    } else {
        parse(&format!("last {text}"), clock.today()).unwrap_or(days)
    })
}

/// "on 2025-03-14", or "from 2025-03-10 to 2025-03-16".
pub fn name(days: Range<Date>) -> String {
    let last = days.end.saturating_sub(1.day());
    if last <= days.start {
        format!("on {}", days.start)
    } else {
        format!("from {} to {last}", days.start)
    }
}

/// Weeks start on Monday. A bare weekday or month is the coming one, and `next friday` is next week's.
pub fn parse(text: &str, today: Date) -> Result<Range<Date>> {
    read(&text.to_lowercase(), today).ok_or_else(|| {
        Usage(format!(
            "{text:?} is no day or period; try tomorrow, friday, next week, march or 2025-03-14"
        ))
        .into()
    })
}

fn read(text: &str, today: Date) -> Option<Range<Date>> {
    let lasting = |first: Date, length: Span| Some(first..first.checked_add(length).ok()?);
    if let Some(day) = collectors::formats::todo_txt::day(text) {
        return lasting(day, 1.day());
    }
    if let Some(month) = collectors::formats::todo_txt::day(&format!("{text}-01")) {
        return lasting(month, 1.month());
    }
    let words: Vec<&str> =
        text.split([' ', '-', '_']).filter(|word| !["", "the", "on"].contains(word)).collect();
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
        // "14 march" or "march 14".
        [one, other] => {
            let (number, month) = one
                .parse::<i8>()
                .map(|number| (number, other))
                .or(other.parse().map(|number| (number, one)))
                .ok()?;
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
        ] {
            let days = parse(words, jiff::civil::date(2025, 3, 12)).unwrap();
            assert_eq!(format!("{days:?}"), format!("2025-{from}..2025-{to}"), "{words}");
        }
        assert!(
            ["soon", "03/04", "next", "30 february"]
                .iter()
                .all(|words| parse(words, Date::MAX).is_err())
        );
    }
}
