//! Days as arguments.

use std::str::FromStr;

use hub::Clock;
use jiff::ToSpan;
use jiff::civil::Date;

#[derive(Clone, Copy, Debug)]
pub enum Day {
    Date(Date),
    FromToday(i64),
}

impl FromStr for Day {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let relative = ["yesterday", "today", "tomorrow"]
            .iter()
            .position(|word| word.eq_ignore_ascii_case(text));
        let day = relative
            .map(|at| Self::FromToday(at as i64 - 1))
            .or_else(|| hub::when::day(text).map(Self::Date));
        day.ok_or("write a day like 2025-03-14, or today, tomorrow or yesterday")
    }
}

impl Day {
    pub fn date(self, clock: &Clock) -> Date {
        match self {
            Self::Date(date) => date,
            Self::FromToday(days) => clock.today().saturating_add(days.days()),
        }
    }
}
