//! The JSON of Health Auto Export, an iPhone app that saves Apple Health to a folder on a schedule.

use hub::workouts::{self, Workout};
use hub::{Clock, Content, Format, text};
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde_json::Value;

use super::apple_types::{self, Scale, amount};
use super::readings::{Measure, Rule, Trust};
use super::{Export, apple};

/// The app's names where they are not HealthKit's.
const NAMES: [(&str, &str); 6] = [
    ("mindful-minutes", "mindful"),
    ("weight-body-mass", "body-mass"),
    ("walking-running-distance", "distance-walking-running"),
    ("cycling-distance", "distance-cycling"),
    ("swimming-distance", "distance-swimming"),
    ("blood-oxygen-saturation", "oxygen-saturation"),
];

pub fn resembles(head: &str) -> bool {
    head.trim_start()
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with("\"data\""))
        && ["\"metrics\"", "\"workouts\""].iter().any(|field| head.contains(field))
}

pub fn read(bytes: &[u8], clock: &Clock) -> Result<Export, String> {
    let (file, mut export): (Value, _) =
        (crate::formats::json(bytes, "export of Health Auto Export")?, Export::default());
    for metric in list(&file["data"]["metrics"]) {
        let words = text::slug(metric["name"].as_str().unwrap_or("unnamed"), 60);
        let unit = metric["units"].as_str().unwrap_or_default();
        for point in list(&metric["data"]) {
            // The app has counted each device once already, for the days of the phone's own zone.
            let time = |field: &str| point[field].as_str()?.get(..19)?.parse::<DateTime>().ok();
            let time =
                time("sleepEnd").or(time("date")).map(|time| clock.dated_wall_clock(time).instant);
            let mut is_read = words == "sleep-analysis";
            for (measure, value) in values(&words, unit, point) {
                let slot = export.readings.slot(measure, Trust::App, "");
                is_read = time.is_some_and(|time| export.readings.add(slot, time, 0, value));
            }
            if !is_read {
                export.faults.add(|| format!("left out a value of {words}: {point}"));
            }
        }
    }
    for entry in list(&file["data"]["workouts"]) {
        match workout(entry) {
            Ok((start, content)) => {
                let raw = entry.to_string().into();
                export.workouts.push(super::workout(
                    start.to_string(),
                    clock.dated(start),
                    Format::AutoExport,
                    raw,
                    content,
                ));
            }
            Err(reason) => export.faults.add(|| reason),
        }
    }
    Ok(export)
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn values(words: &str, unit: &str, point: &Value) -> Vec<(Measure, f64)> {
    let number = |field: &str| point[field].as_f64();
    if words == "sleep-analysis" {
        let stages = ["core", "deep", "rem"].into_iter().filter_map(number).sum::<f64>();
        let is_stage = point["value"]
            .as_str()
            .is_some_and(|stage| ["Asleep", "Core", "Deep", "REM"].contains(&stage));
        let slept = [
            number("totalSleep"),
            number("asleep"),
            Some(stages),
            number("qty").filter(|_| is_stage),
        ];
        let slept = slept.into_iter().flatten().find(|hours| *hours > 0.0);
        return Vec::from_iter(slept.map(|hours| {
            (Measure::new("sleep", Some("min"), Rule::Entries), amount(hours, unit))
        }));
    }
    let words = NAMES.iter().find(|(app, _)| *app == words).map_or(words, |(_, apple)| apple);
    let is_food = ["g", "mg", "mcg"].contains(&unit) && !words.starts_with("dietary");
    let read = |(field, suffix): (&str, &str)| {
        let (mut measure, scale) = apple_types::measure(
            &format!("{}{words}{suffix}", if is_food { "dietary-" } else { "" }),
            unit,
        );
        // Unlike HealthKit, the app writes percentages out.
        let scale = if unit == "%" { Scale::Times(1.0) } else { scale };
        measure.rule = if measure.rule == Rule::Movement { Rule::Entries } else { measure.rule };
        Some((measure, scale.apply(number(field)?)))
    };
    [("qty", ""), ("Avg", ""), ("systolic", "-systolic"), ("diastolic", "-diastolic")]
        .into_iter()
        .filter_map(read)
        .collect()
}

pub fn workout(entry: &Value) -> Result<(Timestamp, Content), String> {
    let time = |field: &str| apple::instant(entry[field].as_str()?);
    let measured =
        |field: &str| Some(amount(entry[field]["qty"].as_f64()?, entry[field]["units"].as_str()?));
    let start = time("start").ok_or("left out a workout that has no valid start")?;
    let name = entry["name"].as_str().unwrap_or_default();
    let workout = Workout {
        activity: workouts::activity(name),
        minutes: entry["duration"]
            .as_f64()
            .or(time("end").map(|end| start.duration_until(end).as_secs_f64()))
            .map(|seconds| seconds / 60.0),
        km: measured("distance"),
        kcal: measured("activeEnergyBurned").or(measured("activeEnergy")),
        heart_rate: measured("avgHeartRate"),
        ..Workout::default()
    };
    Ok((start, workout.content(name, "")))
}
