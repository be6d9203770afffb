//! The weather of the owner's places: past days as they were, and coming ones as forecast.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::metric::{Unit, Units};
use crate::store::Store;
use crate::{Details, Kind, Result};

/// Open-Meteo's licence, CC BY 4.0, asks for this link wherever its data is shown.
pub const CREDIT: &str = "Weather data by Open-Meteo.com";
pub const CREDIT_URL: &str = "https://open-meteo.com/";

/// One signal: a place's days of one month.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Month {
    pub place: String,
    pub days: Vec<Day>,
}

/// Whatever the service did not give is `None`, never zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Day {
    pub date: Date,
    /// The WMO's code for the day's worst weather.
    pub code: Option<u8>,
    /// In °C.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub precipitation_mm: Option<f64>,
    /// In percent.
    pub precipitation_chance: Option<f64>,
    pub wind_kmh: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub place: String,
    pub attribution: &'static str,
    pub days: Vec<Day>,
}

/// Every place that has weather in `days`.
pub fn places(store: &Store, days: Range<Date>) -> Result<Vec<Place>> {
    let midnight =
        |day: Date| crate::Clock::new(jiff::Timestamp::UNIX_EPOCH, TimeZone::UTC).start_of(day);
    let months = store.dated_between(
        Kind::Weather,
        midnight(days.start.saturating_sub(1.month())),
        midnight(days.end),
    )?;
    let mut places: BTreeMap<String, BTreeMap<Date, Day>> = BTreeMap::new();
    for signal in months.into_iter().filter(|signal| !signal.removed) {
        let Details::Weather(month) = signal.details else { continue };
        for day in month.days.into_iter().filter(|day| days.contains(&day.date)) {
            places.entry(month.place.clone()).or_default().insert(day.date, day);
        }
    }
    Ok(places
        .into_iter()
        .map(|(place, days)| Place {
            place,
            attribution: CREDIT,
            days: days.into_values().collect(),
        })
        .collect())
}

impl Day {
    pub fn sky(&self) -> Option<&'static str> {
        Some(match self.code? {
            0 => "clear",
            1 => "mainly clear",
            2 => "partly cloudy",
            3 => "overcast",
            45 | 48 => "fog",
            51..=55 => "drizzle",
            56 | 57 => "freezing drizzle",
            61 => "light rain",
            63 => "rain",
            65 => "heavy rain",
            66 | 67 => "freezing rain",
            71 => "light snow",
            73 | 77 => "snow",
            75 => "heavy snow",
            80..=82 => "showers",
            85 | 86 => "snow showers",
            95 => "thunderstorm",
            96 | 99 => "thunderstorm with hail",
            _ => return None,
        })
    }

    /// "light rain", "2 to 6 °C", "4 mm (80%)" and "wind 45 km/h". Those not worth saying are empty.
    pub fn facts(&self, units: &Units) -> [String; 4] {
        let unit = units.temperature.unwrap_or(Unit::C);
        let degrees: Vec<String> = [self.low, self.high]
            .into_iter()
            .flatten()
            .map(|value| (unit.of(value).round() as i64).to_string())
            .collect();
        let amount = self.precipitation_mm.filter(|mm| *mm >= 0.5).map(|mm| match unit {
            Unit::F => format!("{:.2} in", mm / 25.4),
            _ => format!("{} mm", mm.round()),
        });
        let chance =
            self.precipitation_chance.map(|chance| format!(" ({chance:.0}%)")).unwrap_or_default();
        let wind = self.wind_kmh.filter(|speed| *speed >= 30.0).map(|speed| match units.distance {
            Some(Unit::Mi) => format!("wind {:.0} mph", Unit::Mi.of(speed)),
            _ => format!("wind {speed:.0} km/h"),
        });
        [
            self.sky().map(str::to_owned),
            (!degrees.is_empty())
                .then(|| format!("{} {}", degrees.join(" to "), unit.name().to_uppercase())),
            amount.map(|amount| amount + &chance),
            wind,
        ]
        .map(Option::unwrap_or_default)
    }

    pub fn describe(&self, units: &Units) -> String {
        crate::text::listed(self.facts(units), ", ")
    }
}
