//! A place's weather from Open-Meteo.

use std::collections::BTreeMap;
use std::sync::Arc;

use hub::store::{Source, Store};
use hub::weather::{Day, Month};
use hub::{Result, text};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Access, Collector, Given, Run, Setup, register};
use crate::formats::{self, weather};
use crate::pipeline::Feed;
use net::fault;
use net::web::Web;

const FORECASTS: &str = "https://api.open-meteo.com";
const GEOCODER: &str = "https://geocoding-api.open-meteo.com";
/// The most that the service gives.
const PAST_DAYS: i64 = 92;
const FORECAST_DAYS: i64 = 10;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Weather {
    place: String,
    /// Another server than Open-Meteo's own, for forecasts and for finding places.
    url: Option<String>,
}
register!(Weather);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Location {
    name: String,
    latitude: f64,
    longitude: f64,
    timezone: Option<String>,
    admin1: Option<String>,
    country: Option<String>,
    country_code: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    /// The setting that `location` was found for.
    place: String,
    location: Location,
    /// Days before this one have been fetched as they really were.
    fetched: Option<Date>,
}

impl Setup for Weather {
    const KIND: &str = "weather";
    const ABOUT: &str = "A place's forecast and history from Open-Meteo: --place";
    const OPTIONS: &[(&str, &str)] =
        &[("place", "For weather: Lisbon, 'Paris, Texas' or 52.52,13.41")];

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self {
            place: given.need("place", "Town")?,
            url: given.values.contains_key("url").then(|| given.url()).transpose()?,
        })
    }
}

impl Weather {
    fn get(&self, server: &str, path: &str, query: &[(&str, &str)]) -> Result<Vec<u8>> {
        let url = net::parse_url(&format!(
            "{}{path}",
            self.url.as_deref().unwrap_or(server).trim_end_matches('/')
        ))?;
        let mut asked = url.clone();
        asked.query_pairs_mut().extend_pairs(query);
        let (_, reply) = Web::new(&url)?.send(asked, |client, url| Ok(client.get(url.clone())))?;
        match serde_json::from_slice::<serde_json::Value>(&reply.body)
            .ok()
            .as_ref()
            .and_then(|body| body["reason"].as_str())
        {
            Some(reason) => Err(fault(format!("Open-Meteo refused: {reason}"))),
            None => reply.into_body("it should need none; check --url"),
        }
    }

    fn locate(&self) -> Result<Location> {
        let parts: Vec<&str> = self.place.split(',').map(str::trim).collect();
        if let [Ok(latitude), Ok(longitude)] =
            parts.iter().map(|part| part.parse()).collect::<Vec<_>>()[..]
        {
            return Ok(Location {
                name: parts.join(", "),
                latitude,
                longitude,
                ..Location::default()
            });
        }
        let search = |name: &str| {
            #[derive(Deserialize)]
            struct Places {
                #[serde(default)]
                results: Vec<Location>,
            }
            let body = self.get(GEOCODER, "/v1/search", &[("name", name), ("count", "100")])?;
            Ok::<_, hub::Error>(
                formats::json::<Places>(&body, "list of places").map_err(fault)?.results,
            )
        };
        let is_meant = |found: &Location| {
            let regions = [&found.admin1, &found.country, &found.country_code]
                .map(|region| region.as_deref().map(text::fold));
            parts[1..].iter().all(|part| regions.contains(&Some(text::fold(part))))
        };
        // The service itself knows more short forms, such as TX, but has not always taken a comma.
        let found = match search(parts[0])?.into_iter().find(is_meant) {
            None if parts.len() > 1 => search(&self.place)?.into_iter().next(),
            found => found,
        };
        found.ok_or_else(|| {
            fault(format!(
                "Open-Meteo knows no place called {:?}; try a town and its country, or \
                 latitude,longitude",
                self.place
            ))
        })
    }
}

impl Collector for Weather {
    fn location(&self) -> String {
        text::one_line(&self.place)
    }

    fn test(&self, _: &Access) -> Result<String> {
        let Location { name, admin1, country, .. } = self.locate()?;
        Ok(format!(
            "the weather of {}",
            text::one_line(&text::listed(
                [Some(name), admin1, country].into_iter().flatten(),
                ", "
            ))
        ))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        let saved: Cursor = run.cursor()?;
        let is_known = saved.place == self.place;
        let location = if is_known { saved.location.clone() } else { self.locate()? };
        // One day more, since the place's day may lag the owner's.
        let past = saved
            .fetched
            .filter(|_| is_known)
            .map_or(PAST_DAYS, |day| (1 - run.clock.days_until(day)).clamp(1, PAST_DAYS));
        let query = [
            ("latitude", &*location.latitude.to_string()),
            ("longitude", &location.longitude.to_string()),
            ("timezone", location.timezone.as_deref().unwrap_or("auto")),
            ("daily", weather::DAILY),
            ("past_days", &past.to_string()),
            ("forecast_days", &FORECAST_DAYS.to_string()),
        ];
        let days = weather::days(&self.get(FORECASTS, "/v1/forecast", &query)?).map_err(fault)?;
        put(&self.location(), days, &run.source, run.store, run.feed)?;
        let cursor =
            Cursor { place: self.place.clone(), location, fetched: Some(run.clock.today()) };
        if cursor != saved {
            run.save(&cursor);
        }
        Ok(())
    }
}

/// Writes `days` over those that their months hold already.
pub fn put(
    place: &str,
    days: Vec<Day>,
    source: &Arc<Source>,
    store: &Store,
    feed: &mut Feed,
) -> Result<()> {
    for new in days.chunk_by(|a, b| a.date.first_of_month() == b.date.first_of_month()) {
        let locator = weather::locator(place, new[0].date);
        let old = store
            .original_at(&source.name, &locator)?
            .and_then(|original| weather::read(&original).ok());
        let all: BTreeMap<Date, Day> = old
            .into_iter()
            .flat_map(|month| month.days)
            .chain(new.to_vec())
            .map(|day| (day.date, day))
            .collect();
        let draft = weather::draft(
            Month { place: text::one_line(place), days: all.into_values().collect() },
            &locator,
        );
        feed.put(source, Some(locator), draft)?;
    }
    Ok(())
}
