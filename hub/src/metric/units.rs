//! Values are stored in kg, km, minutes and °C, and shown in the owner's units.

use serde::{Deserialize, Serialize};

use crate::text;

/// Spellings of a unit, the unit it is stored in, and the factor between them.
const UNITS: [(&str, &str, f64); 9] = [
    ("kg kgs kilo kilos kilograms", "kg", 1.0),
    ("lb lbs pound pounds", "kg", 0.453_592_37),
    ("st stone", "kg", 6.350_293_18),
    ("km kilometers kilometres", "km", 1.0),
    ("mi mile miles", "km", 1.609_344),
    ("m meter meters metres", "km", 0.001),
    ("min mins minute minutes minuten", "min", 1.0),
    ("h hr hrs hour hours std stunden heures horas", "min", 60.0),
    ("s sec secs seconds", "min", 1.0 / 60.0),
];

/// Units that are stored as they are. Other words in brackets are part of the name, so that
/// "Pressure (morning)" and "Pressure (evening)" stay two metrics.
const PLAIN_UNITS: &str =
    "% bpm kcal cal kj ml l g mg cm mm in ms mmhg °c °f c f mg/dl mmol/l count count/min kwh km/h";

fn conversion(unit: &str) -> Option<(&'static str, f64)> {
    let known = UNITS.iter().find(|(spellings, ..)| spellings.split(' ').any(|s| s == unit));
    known.map(|&(_, stored, factor)| (stored, factor))
}

pub fn is_unit(word: &str) -> bool {
    conversion(word).is_some() || PLAIN_UNITS.split(' ').any(|unit| unit == word)
}

/// The unit in which values given in `unit` are stored, and the factor that takes them there.
pub fn convert(unit: &str) -> (&str, f64) {
    conversion(unit).unwrap_or((unit, 1.0))
}

/// The factors of all units that are stored as `stored`.
pub fn factors_to(stored: &str) -> impl Iterator<Item = f64> {
    UNITS.iter().filter(move |(_, own, _)| *own == stored).map(|(.., factor)| *factor)
}

/// A value with its unit, for people: "7 h 20 min", "79.6 kg".
pub fn display(value: f64, unit: Option<&str>) -> String {
    let whole = |amount: f64| amount.round() as i64;
    match unit {
        Some("min") if value >= 120.0 => {
            format!("{} h {:02} min", whole(value) / 60, whole(value) % 60)
        }
        Some("st") if value >= 1.0 => {
            format!("{} st {} lb", whole(value * 14.0) / 14, whole(value * 14.0) % 14)
        }
        Some(unit @ ("°c" | "°f")) => format!("{} {}", text::number(value), unit.to_uppercase()),
        Some("mmhg") => format!("{} mmHg", text::number(value)),
        Some(unit) => format!("{} {unit}", text::number(value)),
        None => text::number(value),
    }
}

/// A unit that the owner can choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Kg,
    Lb,
    St,
    Km,
    Mi,
    #[serde(alias = "C")]
    C,
    #[serde(alias = "F")]
    F,
}

impl Unit {
    const ALL: [Self; 7] = [Self::Kg, Self::Lb, Self::St, Self::Km, Self::Mi, Self::C, Self::F];

    pub fn name(self) -> &'static str {
        ["kg", "lb", "st", "km", "mi", "°c", "°f"][self as usize]
    }

    /// The unit that `spelling` means, if it is one of these.
    pub fn spelled(spelling: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| convert(unit.name()) == convert(spelling))
    }

    fn stored(self) -> &'static str {
        if self == Self::F { "°c" } else { convert(self.name()).0 }
    }

    /// A stored value in this unit.
    pub fn of(self, stored: f64) -> f64 {
        if self == Self::F { stored * 1.8 + 32.0 } else { stored / convert(self.name()).1 }
    }
}

/// The owner's choice. Without one, a value is shown in the unit that it came in.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Units {
    pub weight: Option<Unit>,
    pub distance: Option<Unit>,
    pub temperature: Option<Unit>,
}

impl Units {
    /// The first choice that is a unit of something else.
    pub fn mistake(&self) -> Option<&'static str> {
        let choices = [
            (self.weight, "kg", "weight is kg, lb or st"),
            (self.distance, "km", "distance is km or mi"),
            (self.temperature, "°c", "temperature is C or F"),
        ];
        choices
            .into_iter()
            .find(|(unit, stored, _)| unit.is_some_and(|unit| unit.stored() != *stored))
            .map(|(.., rule)| rule)
    }

    pub fn chosen(&self, stored: &str) -> Option<Unit> {
        [self.weight, self.distance, self.temperature]
            .into_iter()
            .flatten()
            .find(|unit| unit.stored() == stored)
    }

    /// A stored value in the unit that it is shown in, with that unit.
    pub fn shown<'a>(
        &self,
        value: f64,
        stored: Option<&'a str>,
        given: Option<&str>,
    ) -> (f64, Option<&'a str>) {
        let given = given.and_then(Unit::spelled).filter(|given| Some(given.stored()) == stored);
        match stored.and_then(|stored| self.chosen(stored)).or(given) {
            Some(unit) => (unit.of(value), Some(unit.name())),
            None => (value, stored),
        }
    }

    /// A stored value for people, to as many places as its size deserves.
    pub fn display(&self, value: f64, stored: Option<&str>, given: Option<&str>) -> String {
        let (value, unit) = self.shown(value, stored, given);
        let scale = match value.abs() {
            1000.0.. => 1.0,
            10.0.. if unit != Some("st") => 10.0,
            _ => 100.0,
        };
        display((value * scale).round() / scale, unit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_shown_in_the_chosen_unit_or_else_the_one_it_came_in() {
        let (none, stones) = (
            Units::default(),
            Units { weight: Some(Unit::St), temperature: Some(Unit::F), distance: None },
        );
        assert_eq!(none.display(79.378_665, Some("kg"), Some("lbs")), "175 lb");
        assert_eq!(stones.display(79.378_665, Some("kg"), Some("kg")), "12 st 7 lb");
        assert_eq!(stones.display(37.0, Some("°c"), None), "98.6 °F");
        assert_eq!(none.display(98.6, Some("°f"), Some("°f")), "98.6 °F");
        assert_eq!(none.display(1.5, Some("km"), Some("m")), "1.5 km");
        assert!(
            Units { weight: Some(Unit::Mi), ..none }.mistake().is_some()
                && stones.mistake().is_none()
        );
    }
}
