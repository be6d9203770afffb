//! HealthKit's types and units, as the hub's metrics.

use hub::text;

use super::readings::{Measure, Rule};

/// Where the hub's name is not simply HealthKit's.
const NAMES: [(&str, &str); 10] = [
    ("step-count", "steps"),
    ("body-mass", "weight"),
    ("distance-walking-running", "distance"),
    ("active-energy-burned", "active-energy"),
    ("basal-energy-burned", "resting-energy"),
    ("apple-exercise-time", "exercise"),
    ("flights-climbed", "floors"),
    ("heart-rate-variability-sdnn", "heart-rate-variability"),
    ("dietary-water", "water"),
    ("vo2max", "vo2-max"),
];
/// How the names of amounts start. Everything else is a level.
const MOVEMENT: &str = "steps distance active-energy resting-energy exercise floors apple-stand apple-move \
    push-count swimming-stroke-count time-in-daylight nike-fuel mindful";
const ENTRIES: &str = "dietary water number-of inhaler-usage insulin-delivery";

/// `HKQuantityTypeIdentifierVO2Max` as `vo2-max`.
pub fn words(identifier: &str) -> String {
    let name = ["Identifier", "ActivityType", "HKDataType"]
        .iter()
        .find_map(|lead| identifier.split_once(lead))
        .map_or(identifier, |(_, name)| name);
    let mut spaced = String::new();
    let mut chars = name.chars().peekable();
    while let Some(c) = chars.next() {
        spaced.push(c);
        spaced.extend(
            (c.is_lowercase() && chars.peek().is_some_and(|next| !next.is_lowercase()))
                .then_some(' '),
        );
    }
    text::slug(&spaced, 80)
}

/// How a value becomes one in its metric's unit.
#[derive(Clone, Copy)]
pub enum Scale {
    Times(f64),
    Fahrenheit,
    /// HealthKit's percentages are fractions, but some apps write them out.
    Percent,
}

impl Scale {
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Times(factor) => value * factor,
            Self::Fahrenheit => (value - 32.0) / 1.8,
            Self::Percent if value <= 1.0 => value * 100.0,
            Self::Percent => value,
        }
    }
}

/// The metric for a type, given in [`words`], whose values are in `unit`.
pub fn measure(words: &str, unit: &str) -> (Measure, Scale) {
    let name = NAMES.iter().find(|(apple, _)| *apple == words).map_or(words, |(_, own)| own);
    let starts = |list: &str| list.split_whitespace().any(|start| name.starts_with(start));
    let rule = if starts(MOVEMENT) {
        Rule::Movement
    } else if starts(ENTRIES) {
        Rule::Entries
    } else {
        Rule::Level
    };
    let meters = meters(unit);
    let (unit, factor) = match (unit, meters) {
        ("mi", _) => ("mi", 1.0),
        (_, Some(meters)) if name.contains("distance") => ("km", meters / 1000.0),
        // A height of 0.0018 km helps nobody.
        (_, Some(meters)) => ("cm", meters * 100.0),
        ("degF", _) => return (Measure::new(name, Some("°c"), rule), Scale::Fahrenheit),
        ("degC", _) => ("°c", 1.0),
        ("count" | "", _) => ("", 1.0),
        ("count/min", _) if name.contains("heart") => ("bpm", 1.0),
        ("%", _) => return (Measure::new(name, Some("%"), rule), Scale::Percent),
        ("Cal" | "kcal", _) => ("kcal", 1.0),
        ("kJ", _) => ("kcal", 1.0 / 4.184),
        ("g", _) if rule == Rule::Level => ("kg", 0.001),
        ("oz", _) => ("g", 28.349_523),
        ("L", _) if rule == Rule::Entries => ("ml", 1000.0),
        ("fl_oz_us", _) => ("ml", 29.573_53),
        ("fl_oz_imp", _) => ("ml", 28.413_06),
        ("cup_us", _) => ("ml", 236.588_2),
        ("km/hr", _) => ("km/h", 1.0),
        ("mi/hr", _) => ("km/h", 1.609_344),
        ("m/s", _) => ("km/h", 3.6),
        ("ft/s", _) => ("km/h", 1.097_28),
        // The molar mass is written into the unit.
        _ if unit.starts_with("mmol<") => ("mmol/l", 1.0),
        _ => (unit, 1.0),
    };
    let unit = text::shorten(&text::one_line(unit), 20).to_lowercase().replace(['|', '<', '['], "");
    (
        Measure::new(name, Some(unit.as_str()).filter(|unit| !unit.is_empty()), rule),
        Scale::Times(factor),
    )
}

fn meters(unit: &str) -> Option<f64> {
    const LENGTHS: [(&str, f64); 7] = [
        ("km", 1000.0),
        ("m", 1.0),
        ("cm", 0.01),
        ("mi", 1609.344),
        ("yd", 0.9144),
        ("ft", 0.3048),
        ("in", 0.0254),
    ];
    LENGTHS.iter().find(|(name, _)| *name == unit).map(|(_, meters)| *meters)
}

/// A workout's distance in km, energy in kcal or time in minutes.
pub fn amount(value: f64, unit: &str) -> f64 {
    let (measure, scale) = measure("distance", unit);
    scale.apply(value) * measure.unit.as_deref().map_or(1.0, |unit| hub::metric::convert(unit).1)
}
