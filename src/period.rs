//! Days and times as arguments: `tomorrow`, `next week`, or `--from` and `--to`.

use std::ops::Range;

use anyhow::Result;
use hub::{Clock, when};
use jiff::civil::Date;
use jiff::{Span, Timestamp, ToSpan};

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

pub fn parse(text: &str, today: Date) -> Result<Range<Date>> {
    when::days(text, today).ok_or_else(|| {
        Usage(format!(
            "{text:?} is no day or period; try tomorrow, friday, next week, march or 2025-03-14"
        ))
        .into()
    })
}

/// A coming moment. A day without a time means its start, so that it is in that morning's briefing.
pub fn moment(text: &str, clock: &Clock) -> Result<Timestamp> {
    let complaint = match when::moment(text, clock) {
        Some(moment) if moment > clock.now => return Ok(moment),
        Some(_) => "is already past; name a time that is still to come",
        None => "is no time; try tomorrow, friday 5pm, next week, 3d or 2025-03-20",
    };
    Err(Usage(format!("{text:?} {complaint}")).into())
}
