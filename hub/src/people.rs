//! People from address books.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contact {
    /// In lower case.
    pub emails: Vec<String>,
    pub phones: Vec<String>,
    pub birthday: Option<Birthday>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Birthday {
    pub year: Option<i16>,
    pub month: i8,
    pub day: i8,
}

impl Contact {
    /// Whether each of `words` is in its name, an address or a number, however that is spaced.
    pub fn has_all(&self, name: &str, words: &str) -> bool {
        let digits = self.phones.iter().map(|number| number.replace([' ', '-', '(', ')', '.'], ""));
        let written = self.emails.iter().chain(&self.phones).cloned();
        let known = text::fold(&text::listed(
            [name.to_owned()].into_iter().chain(written).chain(digits),
            " ",
        ));
        text::fold(words)
            .split_whitespace()
            .all(|word| known.contains(word.trim_start_matches('0')))
    }
}

impl Birthday {
    /// 29 February is kept on the 28th in other years. `None` before the birth.
    pub fn in_year(self, year: i16) -> Option<Date> {
        let day = Date::new(year, self.month, self.day)
            .or_else(|_| Date::new(year, self.month, self.day - 1));
        day.ok().filter(|_| self.year.is_none_or(|born| born <= year))
    }

    /// The next one, which may be today.
    pub fn next(self, today: Date) -> Option<Date> {
        [0, 1]
            .into_iter()
            .filter_map(|years| self.in_year(today.year() + years))
            .find(|day| *day >= today)
    }

    /// The age that is reached on the birthday `day`.
    pub fn age(self, day: Date) -> Option<i16> {
        self.year.map(|born| day.year() - born)
    }
}

impl std::fmt::Display for Birthday {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Ok(day) = Date::new(2000, self.month, self.day) else { return Ok(()) };
        write!(out, "{}", day.strftime("%-d %B"))?;
        self.year.map_or(Ok(()), |year| write!(out, " {year}"))
    }
}
