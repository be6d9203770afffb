//! Fitbit's part of a Google Takeout: hundreds of files, with most data both as JSON and as CSV.
//! Fitbit documents neither units nor zones. Those here were found by matching the two in real exports.

use std::borrow::Cow;
use std::path::Path;

use hub::workouts::{self, Workout};
use hub::{Clock, Content, Format};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::Deserialize;
use serde_json::Value;

use super::Export;
use super::readings::{Measure, Rule, Trust};
use crate::formats::json;

/// Fitbit fills these in for days that have not come yet.
pub const PADDED: [&str; 1] = ["calories"];
const FOLDERS: [&str; 2] = ["Global Export Data", "Physical Activity_GoogleData"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Times {
    Utc,
    /// The owner's wall clock, even where a `Z` follows.
    Local,
}

/// How a file's name starts and ends, its metric and unit, the factor to that unit, and its times.
pub struct Part(&'static str, &'static str, &'static str, &'static str, f64, Rule, Times);

#[rustfmt::skip]
const PARTS: [Part; 17] = [
    Part("steps",                     "json", "steps",              "",     1.0,   Rule::Movement, Times::Utc),
    Part("distance",                  "json", "distance",           "km",   1e-5,  Rule::Movement, Times::Utc),
    Part("calories",                  "json", "calories",           "kcal", 1.0,   Rule::Movement, Times::Local),
    Part("heart_rate",                "json", "heart-rate",         "bpm",  1.0,   Rule::Level,    Times::Utc),
    Part("resting_heart_rate",        "json", "resting-heart-rate", "bpm",  1.0,   Rule::Level,    Times::Local),
    Part("very_active_minutes",       "json", "very-active",        "min",  1.0,   Rule::Entries,  Times::Local),
    Part("moderately_active_minutes", "json", "moderately-active",  "min",  1.0,   Rule::Entries,  Times::Local),
    // In pounds on every account, so that says nothing about the owner's unit.
    Part("weight",                    "json", "weight",             "kg",   0.453_592_37, Rule::Level, Times::Local),
    Part("sleep",                     "json", "sleep",              "min",  1.0,   Rule::Entries,  Times::Local),
    Part("exercise",                  "json", "",                   "",     1.0,   Rule::Entries,  Times::Utc),
    Part("steps",                     "csv",  "steps",              "",     1.0,   Rule::Movement, Times::Utc),
    Part("distance",                  "csv",  "distance",           "km",   1e-3,  Rule::Movement, Times::Utc),
    Part("calories",                  "csv",  "calories",           "kcal", 1.0,   Rule::Movement, Times::Utc),
    Part("heart_rate",                "csv",  "heart-rate",         "bpm",  1.0,   Rule::Level,    Times::Utc),
    Part("daily_resting_heart_rate",  "csv",  "resting-heart-rate", "bpm",  1.0,   Rule::Level,    Times::Local),
    Part("weight",                    "csv",  "weight",             "kg",   1e-3,  Rule::Level,    Times::Utc),
    Part("sleep_score",               "csv",  "sleep-score",        "",     1.0,   Rule::Level,    Times::Local),
];

/// The folder of the export that `path` is in, if `has` says that it has one of Fitbit's own.
pub fn root(path: &Path, has: impl Fn(&Path) -> bool) -> Option<&Path> {
    path.extension().filter(|extension| {
        ["csv", "json", "txt", "png", "jpg"].iter().any(|own| extension == own)
    })?;
    path.ancestors().skip(2).take(2).find(|folder| FOLDERS.iter().any(|own| has(&folder.join(own))))
}

/// Which part a file is, by its name. Fitbit's files do not say what their values are.
pub fn part(path: &Path) -> Option<&'static Part> {
    let (stem, extension) = (path.file_stem()?.to_str()?, path.extension()?);
    let name = stem.trim_end_matches(|c: char| c.is_ascii_digit() || "-_".contains(c));
    PARTS.iter().find(|part| part.0 == name && extension == part.1)
}

/// Whether a file outside Fitbit's folders starts as only Fitbit's do.
pub fn resembles(head: &str) -> bool {
    let header = head.lines().next().unwrap_or_default();
    (head.starts_with('[')
        && ["\"dateTime\"", "\"logId\""].iter().any(|field| head.contains(field)))
        || [",data source", ",weight grams", ",beats per minute", "sleep_log_entry_id,"]
            .iter()
            .any(|column| header.contains(column))
}

/// `03/19/26 18:40:00`, or ISO 8601 with or without a `Z`.
fn wall_clock(text: &str) -> Option<DateTime> {
    match text.as_bytes().get(2) {
        Some(b'/') => DateTime::strptime("%m/%d/%y %T", text).ok(),
        _ => text.trim_end_matches('Z').parse().ok(),
    }
}

/// The fields that hold a time or a value in one file or another.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(borrow, alias = "endTime", alias = "date")]
    date_time: Option<Cow<'a, str>>,
    time: Option<String>,
    #[serde(alias = "weight", alias = "minutesAsleep", default)]
    value: Value,
}

impl Part {
    /// Adds a file to `export`. An error is why it could not be read.
    pub fn read(&self, bytes: &[u8], clock: &Clock, export: &mut Export) -> Result<(), String> {
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        match (self.0, self.1) {
            ("exercise", _) => {
                for entry in json::<Vec<Value>>(bytes, "list of Fitbit exercises")? {
                    match exercise(&entry) {
                        Ok((start, content)) => export.workouts.push(super::workout(
                            start.to_string(),
                            clock.dated(start),
                            Format::FitbitExercise,
                            entry.to_string().into(),
                            content,
                        )),
                        Err(reason) => export.faults.add(|| reason),
                    }
                }
            }
            (_, "json") => {
                let entries: Vec<Entry<'_>> = serde_json::from_slice(bytes)
                    .map_err(|error| format!("it is cut short or damaged ({error})"))?;
                let row = |entry: &Entry<'_>| {
                    let day = entry.date_time.as_deref().unwrap_or_default();
                    let time = entry.time.as_ref().map_or_else(
                        || wall_clock(day),
                        |time| wall_clock(&format!("{day} {time}")),
                    );
                    let value = [&entry.value, &entry.value["bpm"], &entry.value["value"]]
                        .into_iter()
                        .find_map(|value| value.as_f64().or_else(|| value.as_str()?.parse().ok()));
                    time.zip(value)
                };
                self.add(entries.iter().map(row), Trust::Fallback, "", clock, export);
            }
            _ => self
                .read_csv(bytes, clock, export)
                .map_err(|error| format!("it is no CSV from Fitbit ({error})"))?,
        }
        Ok(())
    }

    fn read_csv(
        &self,
        bytes: &[u8],
        clock: &Clock,
        export: &mut Export,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(bytes);
        let header = reader.headers()?.clone();
        let column = |name: &str| header.iter().position(|cell| cell == name);
        let (time, source) =
            (column("timestamp").ok_or("it has no timestamp")?, column("data source"));
        let (mut devices, mut row) = (Vec::<(String, Vec<_>)>::new(), csv::StringRecord::new());
        while reader.read_record(&mut row)? {
            let device = source.and_then(|source| row.get(source)).unwrap_or_default();
            let at = devices.iter().position(|(known, _)| known == device).unwrap_or(devices.len());
            devices.extend((at == devices.len()).then(|| (device.to_owned(), Vec::new())));
            if devices.len() > 100 {
                return Err("it names more than 100 devices".into());
            }
            devices[at].1.push(
                row.get(time)
                    .and_then(wall_clock)
                    .zip(row.get(time + 1).and_then(|value| value.parse().ok())),
            );
        }
        for (device, rows) in devices {
            let is_phone = ["mobile", "phone", "connect"]
                .iter()
                .any(|word| device.to_lowercase().contains(word));
            self.add(
                rows.into_iter(),
                if is_phone { Trust::Phone } else { Trust::Watch },
                &device,
                clock,
                export,
            );
        }
        Ok(())
    }

    fn add(
        &self,
        rows: impl Iterator<Item = Option<(DateTime, f64)>>,
        trust: Trust,
        device: &str,
        clock: &Clock,
        export: &mut Export,
    ) {
        let &Self(file, _, name, unit, factor, rule, times) = self;
        let slot = export.readings.slot(
            Measure::new(name, Some(unit).filter(|unit| !unit.is_empty()), rule),
            trust,
            device,
        );
        let mut values = Vec::new();
        for (at, row) in rows.enumerate() {
            let instant = |time: DateTime| {
                // A weight that was typed in has a day, and this filler for a time.
                let is_filler = name == "weight" && time.time() == jiff::civil::time(23, 59, 59, 0);
                if times == Times::Utc && !is_filler {
                    Offset::UTC.to_timestamp(time).ok()
                } else {
                    Some(clock.dated_wall_clock(time).instant)
                }
            };
            match row.and_then(|(time, value)| Some((instant(time)?, value))) {
                // Fitbit writes a zero for whatever it did not measure.
                Some((time, value)) => {
                    values.extend((value > 0.0).then_some((time, value * factor)))
                }
                None => export.faults.add(|| {
                    format!(
                        "left out entry {} of a {file} file, which has no time or no number",
                        at + 1
                    )
                }),
            }
        }
        // The pulse comes every few seconds, which is thirty million values in five years.
        let same = |a: &(Timestamp, f64), b: &(Timestamp, f64)| {
            name == "heart-rate" && a.0.as_second() / 60 == b.0.as_second() / 60
        };
        for minute in values.chunk_by(same) {
            let mean = minute.iter().map(|(_, value)| value).sum::<f64>() / minute.len() as f64;
            export.readings.add(
                slot,
                minute[0].0,
                if rule == Rule::Movement { 60 } else { 0 },
                mean,
            );
        }
    }
}

pub fn exercise(entry: &Value) -> Result<(Timestamp, Content), String> {
    let start = entry["startTime"]
        .as_str()
        .and_then(wall_clock)
        .and_then(|time| Offset::UTC.to_timestamp(time).ok());
    let start = start.ok_or("left out an exercise that has no valid startTime")?;
    let name = entry["activityName"].as_str().unwrap_or_default();
    let unit = entry["distanceUnit"].as_str().unwrap_or_default().to_lowercase() + "s";
    let workout = Workout {
        activity: workouts::activity(name),
        minutes: entry["activeDuration"]
            .as_f64()
            .or(entry["duration"].as_f64())
            .map(|millis| millis / 60_000.0),
        km: entry["distance"]
            .as_f64()
            .zip(Some(hub::metric::convert(&unit)).filter(|unit| unit.0 == "km"))
            .map(|(distance, unit)| distance * unit.1),
        kcal: entry["calories"].as_f64(),
        heart_rate: entry["averageHeartRate"].as_f64(),
        ..Workout::default()
    };
    Ok((start, workout.content(name, "")))
}
