//! Open-Meteo's daily weather.

use hub::metric::Units;
use hub::weather::{CREDIT, CREDIT_URL, Day, Month};
use hub::{Body, Content, Details, Digest, Draft, Format, text};
use jiff::civil::Date;
use serde::Deserialize;

/// What to ask for.
pub const DAILY: &str = "weather_code,temperature_2m_min,temperature_2m_max,precipitation_sum,\
    precipitation_probability_max,wind_speed_10m_max";

#[derive(Deserialize)]
struct Reply {
    daily: Daily,
    #[serde(default)]
    daily_units: std::collections::BTreeMap<String, String>,
}

/// Parallel arrays, in which any value may be null.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Daily {
    time: Vec<Date>,
    weather_code: Vec<Option<f64>>,
    temperature_2m_min: Vec<Option<f64>>,
    temperature_2m_max: Vec<Option<f64>>,
    precipitation_sum: Vec<Option<f64>>,
    precipitation_probability_max: Vec<Option<f64>>,
    wind_speed_10m_max: Vec<Option<f64>>,
}

/// The days that the reply knows something about, in order.
pub fn days(bytes: &[u8]) -> Result<Vec<Day>, String> {
    let Reply { daily, daily_units } = super::json(bytes, "daily weather from Open-Meteo")?;
    if let Some(unit) = daily_units
        .values()
        .find(|unit| ["°F", "inch", "mp/h", "m/s", "kn"].contains(&unit.as_str()))
    {
        return Err(format!("it is in {unit}; download it in °C, mm and km/h"));
    }
    let day = |(at, &date): (usize, &Date)| {
        let value = |values: &[Option<f64>]| values.get(at).copied().flatten();
        Day {
            date,
            code: value(&daily.weather_code).map(|code| code as u8),
            low: value(&daily.temperature_2m_min),
            high: value(&daily.temperature_2m_max),
            precipitation_mm: value(&daily.precipitation_sum),
            precipitation_chance: value(&daily.precipitation_probability_max),
            wind_kmh: value(&daily.wind_speed_10m_max),
        }
    };
    let is_known =
        |day: &Day| day.code.is_some() || day.low.or(day.high).or(day.precipitation_mm).is_some();
    let mut days: Vec<Day> = daily.time.iter().enumerate().map(day).filter(is_known).collect();
    days.sort_by_key(|day| day.date);
    if days.is_empty() { Err("it holds no day's weather".into()) } else { Ok(days) }
}

pub fn locator(place: &str, day: Date) -> String {
    format!("{} {place}", day.strftime("%Y-%m"))
}

pub fn draft(month: Month, locator: &str) -> Draft {
    let raw = serde_json::to_vec(&month).unwrap_or_default();
    Draft::editable(
        Digest::of_parts(&[b"weather", locator.as_bytes()]),
        Format::Weather,
        raw,
        content(month),
    )
}

pub fn read(original: &[u8]) -> Result<Month, String> {
    super::json(original, "stored weather")
}

pub fn content(month: Month) -> Content {
    let first = month.days.first().map_or(Date::ZERO, |day| day.date.first_of_month());
    let line = |day: &Day| {
        format!("- {}: {}", day.date.strftime("%a %-d %b"), day.describe(&Units::default()))
    };
    let days = text::listed(month.days.iter().map(line), "\n");
    Content {
        title: format!("Weather in {}, {}", month.place, first.strftime("%B %Y")),
        date: super::todo_txt::noon(first),
        body: Body::from(format!("{days}\n\n{CREDIT}: {CREDIT_URL}")),
        details: Details::Weather(month),
    }
}
