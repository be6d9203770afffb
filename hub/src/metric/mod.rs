//! Numbers over time: their names, their units and how a day's samples become one value.

mod summary;
mod units;

use jiff::civil::{Date, DateTime, Time};
use serde::{Deserialize, Serialize};
pub use summary::{Summary, Week, sparkline};
pub use units::{Unit, Units, convert, display, factors_to, is_unit};

use crate::text;

/// One measurement. Its day and time are the owner's wall clock and never shift afterwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub day: Date,
    pub time: Time,
    pub value: f64,
}

impl Sample {
    pub fn at(time: DateTime, value: f64) -> Self {
        Self { day: time.date(), time: time.time(), value }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Day {
    pub date: Date,
    pub value: f64,
}

/// A metric as a column header or the owner names it, such as "Weight (lb)".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub name: String,
    /// The unit as given, in lower case.
    pub unit: Option<String>,
    /// Set by a source that knows. Otherwise the name and unit decide.
    pub combine: Option<Combine>,
}

impl Name {
    pub fn known(name: &str, unit: Option<&str>, combine: Combine) -> Self {
        Self { name: name.into(), unit: unit.map(str::to_owned), combine: Some(combine) }
    }

    /// `None` if `text` has no letter or digit.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text::fold(&text::one_line(text));
        let bracketed = text.strip_suffix([')', ']']).and_then(|text| text.rsplit_once(['(', '[']));
        let suffixed =
            text.rsplit_once(['_', ' ', '-']).filter(|(_, unit)| convert(unit).0 == "kg");
        let (name, unit) = match bracketed.or(suffixed) {
            Some((name, unit)) if is_unit(unit.trim()) && !is_minimum(name, unit) => {
                (name, Some(unit.trim().to_owned()))
            }
            _ => (text.as_str(), None),
        };
        let name = text::slug(name, 80);
        (!name.is_empty()).then_some(Self { name, unit, combine: None })
    }
}

/// In "Pulse (min)" the brackets hold no unit of time.
fn is_minimum(name: &str, unit: &str) -> bool {
    unit == "min" && ["pulse", "rate", "temp", "pressure"].iter().any(|level| name.contains(level))
}

/// How several samples of one day become the day's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Combine {
    /// Amounts, such as steps.
    Sum,
    /// Levels, such as weight.
    Mean,
}

impl Combine {
    pub fn of(name: &str, stored_unit: Option<&str>) -> Self {
        const LEVELS: &str = "avg average mean min max rate score quality goal pace speed height";
        const AMOUNTS: &str = "sleep distance calories energy water coffee caffeine drinks cups \
            glasses floors minutes hours duration pages reps pushups lifted spent count";
        let has =
            |words: &str| name.split('-').any(|word| words.split_whitespace().any(|w| w == word));
        let amount_unit =
            matches!(stored_unit, Some("km" | "min" | "kcal" | "cal" | "kj" | "ml" | "l"));
        if !has(LEVELS) && (amount_unit || has(AMOUNTS) || is_count(name)) {
            Self::Sum
        } else {
            Self::Mean
        }
    }
}

pub fn is_sleep(name: &str) -> bool {
    ["sleep", "schlaf", "sommeil", "sueno", "bed"].iter().any(|word| name.contains(word))
}

/// Whether a metric only takes whole numbers, so that "8.120" cannot be a fraction.
pub fn is_count(name: &str) -> bool {
    name.split('-').any(|word| matches!(word, "steps" | "step" | "schritte" | "pas" | "pasos"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> (String, Option<String>) {
        let name = Name::parse(text).unwrap();
        (name.name, name.unit)
    }

    #[test]
    fn a_header_splits_into_name_and_unit() {
        assert_eq!(parse("Weight (LB)"), ("weight".into(), Some("lb".into())));
        assert_eq!(parse("weight_kg"), ("weight".into(), Some("kg".into())));
        assert_eq!(
            parse("Resting Heart Rate [bpm]"),
            ("resting-heart-rate".into(), Some("bpm".into()))
        );
        assert_eq!(parse("Pressure (evening)"), ("pressure-evening".into(), None));
        assert_eq!(parse("Pulse (min)"), ("pulse-min".into(), None));
        assert_eq!(parse("Sleep (min)"), ("sleep".into(), Some("min".into())));
        assert_eq!(Name::parse("#"), None);
    }

    #[test]
    fn amounts_add_up_and_levels_do_not() {
        assert_eq!(Combine::of("steps", None), Combine::Sum);
        assert_eq!(Combine::of("run", Some("km")), Combine::Sum);
        assert_eq!(Combine::of("sleep-score", None), Combine::Mean);
        assert_eq!(Combine::of("weight", Some("kg")), Combine::Mean);
    }
}
