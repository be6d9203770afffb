//! Dates in any common spelling. Day and month order is decided once for a whole file.

use std::collections::BTreeSet;

use hub::{Clock, text};
use jiff::civil::{Date, DateTime, Time, date};
use jiff::{SignedDuration, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Each month's names in most languages of Europe, folded. Any three or more of its first letters do.
const MONTHS: [&str; 12] = [
    "january januar januari janvier janeiro janner enero gennaio tammikuuta stycznia leden ledna \
     ocak января январь",
    "february februari fevrier fevereiro febrero febbraio helmikuuta lutego luty unora subat \
     февраля февраль",
    "march marz maerz mrz mars marzo marco marca maart mrt marts maaliskuuta brezna марта",
    "april aprile avril abril huhtikuuta kwietnia dubna nisan апреля апрель",
    "mayo maio maggio mei maja toukokuuta kvetna mayis мая маи",
    "june junio junho juin giugno kesakuuta czerwca cvn cervna haziran июня июнь",
    "july julio julho juillet luglio heinakuuta lipca cvc cervence temmuz июля июль",
    "augustus augusti aout agosto elokuuta sierpnia srpna agustos августа",
    "september septembre septiembre setembro settembre syyskuuta wrzesnia zari eylul сентября \
     сентябрь",
    "october octobre octubre oktober outubro ottobre lokakuuta pazdziernika rijna ekim октября \
     октябрь",
    "november novembre noviembre novembro marraskuuta listopada listopadu kasim ноября ноябрь",
    "december decembre dezember dezembro desember diciembre dicembre joulukuuta grudnia prosince \
     aralik декабря декабрь",
];

/// A date as a cell has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Known(DateTime),
    /// With a zone, so the owner's day may be another.
    Instant(Timestamp),
    /// Two numbers of which either may be the day.
    Unordered {
        first: i8,
        second: i8,
        year: i16,
        time: Time,
    },
}

impl Written {
    /// `numeric` allows dates that look like plain numbers: 20250303, a spreadsheet's 45719, Unix time.
    pub fn parse(cell: &str, numeric: bool) -> Option<Self> {
        if cell.len() > 60 || !cell.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        if cell.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.' || byte == b',')
            && cell.matches(['.', ',']).count() < 2
        {
            return Self::from_number(cell).filter(|_| numeric);
        }
        if cell.len() > 16
            && let Ok(instant) =
                cell.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-").parse()
        {
            return Some(Self::Instant(instant));
        }
        let (day, time) = match cell.find(':') {
            Some(colon) => {
                let start = cell[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
                (cell[..start].trim_end_matches(['T', ' ']), time_of_day(&cell[start..])?)
            }
            None => (cell, Time::midnight()),
        };
        Self::from_words(day).map(|written| written.at(time))
    }

    fn from_number(cell: &str) -> Option<Self> {
        let number: f64 = cell.replace(',', ".").parse().ok()?;
        match number as i64 {
            20_000..80_000 => {
                let elapsed = SignedDuration::from_secs((number * 86_400.0).round() as i64);
                DateTime::from(date(1899, 12, 30)).checked_add(elapsed).ok().map(Self::Known)
            }
            19_000_000..22_000_000 => {
                Date::strptime("%Y%m%d", cell).ok().map(|day| Self::Known(day.into()))
            }
            second @ 500_000_000..5_000_000_000 => {
                Timestamp::from_second(second).ok().map(Self::Instant)
            }
            milli @ 500_000_000_000..5_000_000_000_000 => {
                Timestamp::from_second(milli / 1000).ok().map(Self::Instant)
            }
            _ => None,
        }
    }

    fn from_words(cell: &str) -> Option<Self> {
        let folded = text::fold(cell);
        let numbers: Vec<&str> = folded
            .split(|c: char| !c.is_ascii_digit())
            .filter(|digits| !digits.is_empty())
            .collect();
        let words: Vec<&str> = folded
            .split(|c: char| !c.is_alphabetic())
            .filter(|word| word.chars().count() >= 3)
            .collect();
        // The month comes after the weekday, which matters for "mardi" and "martes".
        let month = words.iter().rev().find_map(|word| {
            MONTHS.iter().position(|names| names.split(' ').any(|name| name.starts_with(word)))
        });
        let year = |digits: &str| match (digits.len(), digits.parse::<i16>().ok()?) {
            (2, year) => Some(if year < 70 { 2000 } else { 1900 } + year),
            (4, year @ 1900..2200) => Some(year),
            _ => None,
        };
        let small = |digits: &str| digits.parse::<i8>().ok().filter(|_| digits.len() <= 2);
        let known =
            |year, month, day| Date::new(year, month, day).ok().map(|day| Self::Known(day.into()));
        match (&numbers[..], month) {
            (&[d, m, y], _) if y.len() == 4 && folded.contains(&format!(" {m}月")) => {
                known(year(y)?, small(m)?, small(d)?)
            }
            _ if words.len() > 3 => None,
            (&[y, d], Some(month)) if y.len() == 4 => known(year(y)?, month as i8 + 1, small(d)?),
            (&[d, y], Some(month)) => known(year(y)?, month as i8 + 1, small(d)?),
            _ if words.len() > 1 => None,
            (&[y, m, d], _) if y.len() == 4 => known(year(y)?, small(m)?, small(d)?),
            (&[first, second, y], _) => Some(Self::Unordered {
                first: small(first)?,
                second: small(second)?,
                year: year(y)?,
                time: Time::midnight(),
            }),
            _ => None,
        }
    }

    pub fn at(self, time: Time) -> Self {
        match self {
            Self::Known(day) => Self::Known(day.date().to_datetime(time)),
            Self::Instant(_) => self,
            Self::Unordered { first, second, year, .. } => {
                Self::Unordered { first, second, year, time }
            }
        }
    }

    /// Its time of day, in whatever zone it was written.
    pub fn time(self) -> Time {
        match self {
            Self::Known(time) => time.time(),
            Self::Instant(instant) => hub::Dated::utc(instant).wall_clock().time(),
            Self::Unordered { time, .. } => time,
        }
    }

    pub fn resolve(self, order: DateOrder, clock: &Clock) -> Option<DateTime> {
        match self {
            Self::Known(time) => Some(time),
            // Programs write a plain day as midnight UTC, and mean that day everywhere.
            Self::Instant(instant) if instant.as_second() % 86_400 == 0 => {
                Some(hub::Dated::utc(instant).wall_clock())
            }
            Self::Instant(instant) => Some(clock.dated(instant).wall_clock()),
            Self::Unordered { first, second, year, time } => {
                let (day, month) =
                    if order == DateOrder::DayFirst { (first, second) } else { (second, first) };
                Date::new(year, month, day).ok().map(|day| day.to_datetime(time))
            }
        }
    }
}

/// Reads "18:05", "6:05:30 PM" and "18:05:30.250".
pub fn time_of_day(cell: &str) -> Option<Time> {
    let lower = cell.to_ascii_lowercase().replace('.', ":");
    let mut parts = lower
        .split(':')
        .map(|part| part.trim().split(|c: char| !c.is_ascii_digit()).next()?.parse::<i8>().ok());
    let (hour, minute, second) =
        (parts.next()??, parts.next()??, parts.next().flatten().unwrap_or(0));
    let hour = match (lower.contains('a') && lower.contains('m'), lower.contains('p')) {
        (_, true) => hour % 12 + 12,
        (true, _) => hour % 12,
        _ => hour,
    };
    Time::new(hour, minute, second, 0).ok().filter(|_| cell.contains(':'))
}

/// The order that the file's own dates prove. Each date comes with its line and its text.
pub fn order<'a>(
    dates: impl Iterator<Item = (u64, &'a str, &'a Written)>,
) -> Result<DateOrder, String> {
    const FIX: &str = "import it with --date-order day-first or --date-order month-first";
    let (mut day_first, mut month_first, mut open) = (None, None, None);
    let (mut firsts, mut years) = (BTreeSet::new(), BTreeSet::new());
    for (line, text, date) in dates {
        let Written::Unordered { first, second, year, .. } = *date else { continue };
        firsts.insert(first);
        years.extend((!text.contains(&year.to_string())).then_some(year));
        let proof = match (first, second) {
            (13..=31, 1..=12) => &mut day_first,
            (1..=12, 13..=31) => &mut month_first,
            (1..=12, 1..=12) if first != second => &mut open,
            _ => continue,
        };
        proof.get_or_insert_with(|| format!("{text:?} on line {line}"));
    }
    if firsts.len() == 1 && years.len() > 1 {
        return Err("its dates are ambiguous: their first two digits could be the year; write \
                    years with four digits"
            .into());
    }
    match (day_first, month_first, open) {
        (Some(one), Some(other), _) => Err(format!(
            "its date order is mixed: {one} is day-first and {other} is month-first; correct the \
             file, or {FIX}"
        )),
        (None, None, Some(example)) => Err(format!(
            "its dates are ambiguous: {example} could be day-first or month-first, and no row \
             settles it; {FIX}"
        )),
        (None, Some(_), _) => Ok(DateOrder::MonthFirst),
        _ => Ok(DateOrder::DayFirst),
    }
}
