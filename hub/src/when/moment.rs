//! A moment: `tomorrow`, `friday 5pm`, `tonight at 8`, `3d`, `2 hours`.

use jiff::civil::Time;
use jiff::{Span, Timestamp, ToSpan};

use super::days;
use crate::Clock;

const PARTS_OF_DAY: [(&str, i8); 6] = [
    ("morning", 7),
    ("noon", 12),
    ("afternoon", 14),
    ("evening", 18),
    ("night", 20),
    ("tonight", 20),
];

/// The nearest one that the words can mean. A day without a time means its start.
pub fn moment(text: &str, clock: &Clock) -> Option<Timestamp> {
    text.parse().ok().or_else(|| read(&words(text), clock))
}

/// In lower case, with "5 p.m." as "5pm".
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    for word in text.to_lowercase().replace("a.m", "am").replace("p.m", "pm").split_whitespace() {
        let word = word.trim_matches([',', '.', '!', '?']);
        match words.last_mut().filter(|last| last.ends_with(|c: char| c.is_ascii_digit())) {
            Some(number) if ["am", "pm"].contains(&word) => *number += word,
            Some(_) if word == "o'clock" => {}
            _ => words.push(word.into()),
        }
    }
    words
}

/// A time as it is written.
#[derive(Clone, Copy)]
pub(super) enum Hour {
    Sure(Time),
    /// "at 5" or "3:30", which is before or after noon. With whether it is a bare hour.
    Either(Time, bool),
}

/// 17:30, 5pm, 5:30pm, midnight, or a bare hour after "at".
pub(super) fn hour(word: &str, is_after_at: bool) -> Option<Hour> {
    if word == "midnight" {
        return Some(Hour::Sure(Time::new(23, 59, 0, 0).ok()?));
    }
    let half = [("am", 0), ("pm", 12)]
        .into_iter()
        .find_map(|(mark, hours)| Some((word.strip_suffix(mark)?, hours)));
    let digits = half.map_or(word, |(digits, _)| digits);
    let exact = digits.split_once(':').or(half.and(digits.split_once('.')));
    let (hours, minutes) = exact.or((half.is_some() || is_after_at).then_some((digits, "0")))?;
    let time = Time::new(hours.parse().ok()?, minutes.parse().ok()?, 0, 0).ok()?;
    match (half, time.hour()) {
        (Some((_, added)), hour @ 1..=12) => {
            time.with().hour(hour % 12 + added).build().ok().map(Hour::Sure)
        }
        (Some(_), _) => None,
        (None, 1..12) if !hours.starts_with('0') => Some(Hour::Either(time, exact.is_none())),
        (None, _) => Some(Hour::Sure(time)),
    }
}

pub(super) fn read(words: &[String], clock: &Clock) -> Option<Timestamp> {
    let is_filler = |word: &str| ["until", "till", "for", "at", "in", "by", "due"].contains(&word);
    let count = |word| if word == "a" || word == "an" { "1" } else { word };
    let plain =
        Vec::from_iter(words.iter().map(String::as_str).filter(|word| !is_filler(word)).map(count))
            .join(" ");
    if let Ok(span) = plain.parse::<Span>() {
        let is_days = span.get_hours() == 0 && span.get_minutes() == 0 && span.get_seconds() == 0;
        let then = clock.local(clock.now).checked_add(span).ok()?;
        return Some(if is_days { clock.start_of(then.date()) } else { clock.instant(then) });
    }
    if let Ok(exact) = plain.to_uppercase().parse() {
        return Some(clock.instant(exact));
    }
    let (mut written, mut part, mut day) = (None, None, Vec::new());
    for (at, word) in words.iter().enumerate() {
        if let Some(hour) = hour(word, at > 0 && words[at - 1] == "at") {
            written.replace(hour).is_none().then_some(())?;
        } else if let Some((_, hour)) = PARTS_OF_DAY.iter().find(|(name, _)| name == word) {
            part = Time::new(*hour, 0, 0, 0).ok();
            day.extend((word == "tonight").then_some("today"));
        } else if !is_filler(word) && word != "the" {
            day.push(word.as_str());
        }
    }
    let (day, later) =
        (if day == ["this"] { "today".into() } else { day.join(" ") }, |time: Time| {
            time + 12.hours()
        });
    let is_over = |time: Time| clock.instant(clock.today().to_datetime(time)) <= clock.now;
    let time = match (written, part) {
        (Some(Hour::Either(time, _)), Some(part)) => {
            Some(if part.hour() < 12 { time } else { later(time) })
        }
        // Few things are due at three at night, and "at 8", said at noon, is this evening.
        (Some(Hour::Either(time, is_bare)), None) => {
            let is_this_evening = (day == "today" || is_bare && day.is_empty())
                && is_over(time)
                && !is_over(later(time));
            Some(if time.hour() < 6 + i8::from(is_bare) || is_this_evening {
                later(time)
            } else {
                time
            })
        }
        (Some(Hour::Sure(time)), _) => Some(time),
        (None, part) => part,
    };
    let on = |from| {
        let first = if day.is_empty() { time.map(|_| from)? } else { days(&day, from)?.start };
        Some(clock.instant(first.to_datetime(time.unwrap_or_default())))
    };
    // On a Friday, "friday" is the next one, and at six, "5pm" is tomorrow's.
    let is_fixed = ["today", "yesterday"].contains(&day.as_str())
        || day.starts_with("this ")
        || (time.is_none() && day.contains(char::is_numeric));
    on(clock.today())
        .filter(|moment| *moment > clock.now || is_fixed)
        .or_else(|| on(clock.today().tomorrow().ok()?))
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
            ("this wednesday", "03-12 00:00"),
            ("next week", "03-17 00:00"),
            ("3d", "03-15 00:00"),
            ("in 2 hours", "03-12 09:00"),
            ("a week", "03-19 00:00"),
            ("6:30", "03-13 06:30"),
            ("at 7", "03-12 19:00"),
            ("tonight at 11pm", "03-12 23:00"),
            ("tonight at 8:30", "03-12 20:30"),
            ("tomorrow at 3:30", "03-13 15:30"),
            ("tomorrow at 03:30", "03-13 03:30"),
            ("tomorrow at 5 in the morning", "03-13 05:00"),
            ("tomorrow, 5.15 p.m.", "03-13 17:15"),
            ("friday midnight", "03-14 23:59"),
            ("this evening", "03-12 18:00"),
            ("tomorrow at 12am", "03-13 00:00"),
            ("2025-03-20", "03-20 00:00"),
            ("2025-03-20 14:00", "03-20 14:00"),
            ("2025-03-20T14:00:00+01:00", "03-20 13:00"),
        ] {
            let found = moment(words, &clock).map(|at| at.strftime("%m-%d %H:%M").to_string());
            assert_eq!(found.as_deref(), Some(expected), "{words}");
        }
        assert!(
            ["soon", "", "25pm", "5pm 6pm"].iter().all(|words| moment(words, &clock).is_none())
        );
    }
}
