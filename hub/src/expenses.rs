//! Expenses. Each is a note of the owner's that starts with its sum, so it is amended and found like any other.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::civil::Date;
use serde::Serialize;

use crate::store::Store;
use crate::{Clock, Id, Result, label, text};

/// Signs and names that mean one currency to nearly everyone who types them.
const NAMES: [(&str, &str); 8] = [
    ("€ euro euros", "EUR"),
    ("$ dollar dollars bucks", "USD"),
    ("£ pound pounds quid", "GBP"),
    ("¥ yen", "JPY"),
    ("franc francs", "CHF"),
    ("₹ rupee rupees", "INR"),
    ("zł zloty", "PLN"),
    ("yuan", "CNY"),
];
const CODES: &str = "EUR USD GBP JPY CHF CAD AUD NZD SEK NOK DKK PLN CZK HUF INR CNY HKD SGD KRW \
                     MXN BRL ZAR TRY THB ILS AED";

#[derive(Clone, Debug, PartialEq)]
pub struct Expense {
    pub cents: i64,
    /// Empty for the owner's usual one.
    pub currency: String,
    pub category: String,
    pub remark: String,
}

fn currency(word: &str) -> Option<&'static str> {
    let code = CODES.split(' ').find(|code| code.eq_ignore_ascii_case(word));
    code.or(NAMES
        .iter()
        .find(|(names, _)| names.split(' ').any(|name| name.eq_ignore_ascii_case(word)))
        .map(|(_, code)| *code))
}

/// The last point or comma is the decimal mark if one or two digits follow it.
fn cents(number: &str) -> Result<i64, String> {
    let (whole, part) =
        number.rsplit_once(['.', ',']).filter(|(_, part)| part.len() < 3).unwrap_or((number, ""));
    if part.is_empty() && whole.matches(['.', ',']).count() == 1 {
        return Err(format!(
            "{number} could be a thousand times more or less; write it with no grouping"
        ));
    }
    let is_grouped = whole.split(['.', ',', '\'']).skip(1).all(|group| group.len() == 3);
    let digits = format!("{}{part:0<2}", whole.replace(['.', ',', '\''], ""));
    digits
        .parse()
        .ok()
        .filter(|cents: &i64| is_grouped && cents.unsigned_abs() < 1 << 50)
        .ok_or(format!("{number} is no sum; write it like 12.50"))
}

impl std::str::FromStr for Expense {
    type Err = String;

    /// "12.50 groceries and a remark", "€12,50 lunch" or "coffee 3 usd".
    fn from_str(line: &str) -> Result<Self, String> {
        let is_numeric = |c: char| c.is_ascii_digit() || ".,'-".contains(c);
        let unit = |word: &str| word.replace(is_numeric, "");
        let is_sum = |word: &&str| {
            word.contains(|c: char| c.is_ascii_digit())
                && (unit(word).is_empty() || currency(&unit(word)).is_some())
        };
        let mut words = Vec::from_iter(line.split_whitespace());
        let at = words
            .iter()
            .position(is_sum)
            .ok_or("give a sum and a category, like 12.50 groceries")?;
        let sum = words.remove(at);
        let is_group = |next: &&&str| {
            is_sum(next) && next.chars().take_while(char::is_ascii_digit).count() == 3
        };
        if let Some(next) = words.get(at).filter(is_group).filter(|_| !sum.contains(['.', ','])) {
            return Err(format!(
                "{sum} {next} could be one sum or two numbers; write it with no grouping"
            ));
        }
        let beside = [at, at.wrapping_sub(1)].into_iter().find(|&at| {
            unit(sum).is_empty() && words.get(at).is_some_and(|word| currency(word).is_some())
        });
        let named = currency(&unit(sum)).or(beside.and_then(|at| currency(words.remove(at))));
        let mut words = words.into_iter().skip_while(|word| ["on", "for"].contains(word));
        let category = words
            .next()
            .map(|word| text::slug(word, 40))
            .filter(|slug| !slug.is_empty())
            .unwrap_or("other".into());
        Ok(Self {
            cents: cents(&sum.replace(|c| !is_numeric(c), ""))?,
            currency: named.unwrap_or_default().into(),
            category,
            remark: text::listed(words, " "),
        })
    }
}

pub fn money(cents: i64, currency: &str) -> String {
    format!(
        "{}{}.{:02} {currency}",
        if cents < 0 { "-" } else { "" },
        cents.abs() / 100,
        cents.abs() % 100
    )
    .trim_end()
    .to_owned()
}

impl std::fmt::Display for Expense {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // "12.00 usd" for a category of that name would read back as a currency.
        let joint = if self.currency.is_empty() && currency(&self.category).is_some() {
            " for "
        } else {
            " "
        };
        write!(
            out,
            "{}",
            format!(
                "{}{joint}{} {}",
                money(self.cents, &self.currency),
                self.category,
                self.remark
            )
            .trim_end()
        )
    }
}

/// One month in one currency. Currencies are never converted.
#[derive(Debug, Serialize)]
pub struct Month {
    pub month: String,
    pub currency: String,
    pub total: f64,
    /// The largest first.
    pub categories: Vec<Category>,
    pub shown: String,
}

#[derive(Debug, Serialize)]
pub struct Category {
    pub name: String,
    pub total: f64,
    pub shown: String,
    pub expenses: Vec<Id>,
}

/// By category, its cents and its expenses.
type Sums = BTreeMap<String, (i64, Vec<Id>)>;

/// Newest first.
pub fn by_month(store: &Store, days: Range<Date>, clock: &Clock) -> Result<Vec<Month>> {
    let mut months = BTreeMap::<_, Sums>::new();
    for (day, signal) in crate::notebook::entries(store, label::EXPENSE, days, clock)? {
        let Ok(Expense { cents, currency, category, .. }) = store.body(signal.key)?.text.parse()
        else {
            continue;
        };
        let (sum, ids) = months
            .entry((day.first_of_month(), currency))
            .or_default()
            .entry(category)
            .or_default();
        *sum += cents;
        ids.push(signal.id);
    }
    let month = |((month, currency), categories): ((Date, String), Sums)| {
        let cents: i64 = categories.values().map(|(cents, _)| cents).sum();
        let category = |(name, (cents, expenses))| Category {
            name,
            total: cents as f64 / 100.0,
            shown: money(cents, &currency),
            expenses,
        };
        let mut categories = Vec::from_iter(categories.into_iter().map(category));
        categories.sort_by(|a, b| b.total.total_cmp(&a.total));
        Month {
            month: month.strftime("%Y-%m").to_string(),
            total: cents as f64 / 100.0,
            shown: money(cents, &currency),
            currency,
            categories,
        }
    };
    Ok(months.into_iter().rev().map(month).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_are_read_as_people_type_them_and_read_back_the_same() {
        for (typed, expected) in [
            ("12.5 Groceries at the market", "12.50 groceries at the market"),
            ("€12,50 on lunch", "12.50 EUR lunch"),
            ("coffee 3 usd", "3.00 USD coffee"),
            ("CHF 1'234.05 rent", "1234.05 CHF rent"),
            ("1.234,56€", "1234.56 EUR other"),
            ("-0.40 deposit", "-0.40 deposit"),
            ("5 for try", "5.00 for try"),
            ("500 yen ramen", "500.00 JPY ramen"),
            ("12 Euros lunch", "12.00 EUR lunch"),
        ] {
            let expense: Expense = typed.parse().unwrap();
            assert_eq!((expense.to_string(), expected.parse()), (expected.to_owned(), Ok(expense)));
        }
        assert!(
            [
                "1,234 rent",
                "1 200 rent",
                "lunch",
                "1.2.3 x",
                "2025-03-01 x",
                "99999999999999999999 x"
            ]
            .iter()
            .all(|typed| typed.parse::<Expense>().is_err())
        );
    }
}
