//! A coming moment as people type it: `tomorrow`, `friday 5pm`, `3d`, `2 hours`.

use anyhow::Result;
use hub::Clock;
use jiff::civil::Time;
use jiff::{Span, Timestamp, ToSpan};

use crate::period;
use crate::registry::Usage;

/// A day without a time means its start, so that it is in that morning's briefing.
pub fn parse(text: &str, clock: &Clock) -> Result<Timestamp> {
    let unknown = || {
        Usage(format!("{text:?} is no time; try tomorrow, friday 5pm, next week, 3d or 2025-03-20"))
    };
    let moment = text
        .parse()
        .ok()
        .or_else(|| read(&text.trim().to_lowercase(), clock))
        .ok_or_else(unknown)?;
    if moment <= clock.now {
        return Err(
            Usage(format!("{text:?} is already past; name a time that is still to come")).into()
        );
    }
    Ok(moment)
}

/// The coming time that a to-do starts or ends with, if it plainly does. A day without a time is its start.
pub fn named_in(text: &str, clock: &Clock) -> Option<Timestamp> {
    const DAYS: &str = "today tomorrow tonight monday tuesday wednesday thursday friday saturday sunday january february march april june july august september october november december";
    let lower = text.to_lowercase();
    let words = Vec::from_iter(
        lower
            .split_whitespace()
            .map(|word| word.trim_matches([',', '.', '!', '?']))
            .filter(|word| !word.starts_with(['(', '+', '@'])),
    );
    let is_plain = |part: &[&str]| {
        let has_day = part.iter().any(|word| {
            DAYS.split(' ')
                .take(if part.iter().any(|word| word.parse::<u8>().is_ok()) { 99 } else { 10 })
                .any(|day| day == *word)
        });
        let has_hour = part.iter().any(|word| word.ends_with("am") || word.ends_with("pm"))
            && part.iter().any(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        has_day
            || has_hour
            || (part.len() > 1 && ["at", "in", "next"].contains(&part[0]))
            || matches!(part, ["this", "evening" | "afternoon" | "weekend"])
    };
    let ends = (1..words.len().min(6))
        .rev()
        .flat_map(|length| [words.len() - length..words.len(), 0..length]);
    let mut candidates = ends.filter(|part| {
        part.start == 0
            || !["last", "every", "from", "about", "of", "since", "black", "good"]
                .contains(&words[part.start - 1])
    });
    candidates.find_map(|part| {
        let part = Vec::from_iter(
            words[part].iter().copied().filter(|word| !["by", "due"].contains(word)),
        );
        let moment = is_plain(&part).then(|| read(&part.join(" "), clock))??;
        (moment > clock.now || moment == clock.start_of(clock.today())).then_some(moment)
    })
}

fn read(text: &str, clock: &Clock) -> Option<Timestamp> {
    let text =
        format!("{text} ").replace(" am ", "am ").replace(" pm ", "pm ").trim_end().to_owned();
    let words: Vec<&str> = text
        .split_whitespace()
        .filter(|word| !["until", "till", "for", "at", "in"].contains(word))
        .collect();
    let length = words
        .iter()
        .map(|&word| if word == "a" || word == "an" { "1" } else { word })
        .collect::<Vec<_>>()
        .join(" ");
    if let Ok(span) = length.parse::<Span>() {
        let is_days = span.get_hours() == 0 && span.get_minutes() == 0 && span.get_seconds() == 0;
        let then = clock.local(clock.now).checked_add(span).ok()?;
        return Some(if is_days { clock.start_of(then.date()) } else { clock.instant(then) });
    }
    if let Ok(exact) = text.to_uppercase().parse() {
        return Some(clock.instant(exact));
    }
    let exact = words.iter().filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let time = exact.chain(&words).find_map(|word| time_of_day(word));
    let day: Vec<&str> = words.into_iter().filter(|word| time_of_day(word).is_none()).collect();
    let day = if day == ["this"] { String::new() } else { day.join(" ") };
    let on = |from| {
        let first = if day.is_empty() { from } else { period::parse(&day, from).ok()?.start };
        Some(clock.instant(first.to_datetime(time.unwrap_or_default())))
    };
    // On a Friday, "friday" is the next one, and at six, "5pm" is tomorrow's.
    let is_fixed =
        ["today", "yesterday"].contains(&day.as_str()) || (day.is_empty() && time.is_none());
    on(clock.today())
        .filter(|moment| *moment > clock.now || is_fixed)
        .or_else(|| on(clock.today().checked_add(1.day()).ok()?))
}

/// 17:30, 5pm, 5:30pm, noon, evening.
pub fn time_of_day(word: &str) -> Option<Time> {
    let named = [("morning", 7), ("noon", 12), ("afternoon", 14), ("evening", 18), ("tonight", 20)];
    if let Some((_, hour)) = named.iter().find(|(name, _)| *name == word) {
        return Time::new(*hour, 0, 0, 0).ok();
    }
    let half = [("am", 0), ("pm", 12)]
        .into_iter()
        .find_map(|(mark, hours)| Some((word.strip_suffix(mark)?, hours)));
    let digits = half.map_or(word, |(digits, _)| digits);
    let (hour, minute) = digits.split_once(':').or(half.map(|_| (digits, "0")))?;
    let hour: i8 = hour.parse().ok().filter(|hour| half.is_none() || (1..=12).contains(hour))?;
    Time::new(half.map_or(hour, |(_, hours)| hour % 12 + hours), minute.parse().ok()?, 0, 0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_mean_what_people_mean_on_a_wednesday_morning() {
        let clock = Clock::new("2025-03-12T07:00:00Z".parse().unwrap(), jiff::tz::TimeZone::UTC);
        for (words, expected) in [
            ("tomorrow", "03-13 00:00"),
            ("until Friday 5 pm", "03-14 17:00"),
            ("wednesday", "03-19 00:00"),
            ("next week", "03-17 00:00"),
            ("3d", "03-15 00:00"),
            ("in 2 hours", "03-12 09:00"),
            ("a week", "03-19 00:00"),
            ("6:30", "03-13 06:30"),
            ("tonight at 11pm", "03-12 23:00"),
            ("this evening", "03-12 18:00"),
            ("tomorrow at 12am", "03-13 00:00"),
            ("2025-03-20", "03-20 00:00"),
            ("2025-03-20 14:00", "03-20 14:00"),
            ("2025-03-20T14:00:00+01:00", "03-20 13:00"),
        ] {
            assert_eq!(
                parse(words, &clock).unwrap().strftime("%m-%d %H:%M").to_string(),
                expected,
                "{words}"
            );
        }
        assert!(
            ["soon", "", "yesterday", "today", "2025-01-01", "25pm", "-3d"]
                .iter()
                .all(|words| parse(words, &clock).is_err())
        );
    }

    #[test]
    fn a_to_do_is_due_when_it_plainly_says_so() {
        let clock = Clock::new("2025-03-12T07:00:00Z".parse().unwrap(), jiff::tz::TimeZone::UTC);
        let due = |words| named_in(words, &clock).map(|at| at.strftime("%m-%d %H:%M").to_string());
        let named = [
            "Call Ada Friday 5pm",
            "tomorrow at 9:30 dentist",
            "Bread out in 40 minutes",
            "Pay rent by 1 April.",
            "Bins today +home",
            "Ring at 17:15",
        ];
        assert_eq!(
            named.map(due),
            [
                "03-14 17:00",
                "03-13 09:30",
                "03-12 07:40",
                "04-01 00:00",
                "03-12 00:00",
                "03-12 17:15"
            ]
            .map(|at| Some(at.into()))
        );
        assert_eq!(
            [
                "Read John 3:16",
                "Buy 3d printer",
                "Photos from last Friday",
                "Visit April",
                "Fix the sun",
                "Check in",
                "Friday"
            ]
            .map(due),
            [const { None }; 7]
        );
    }
}
