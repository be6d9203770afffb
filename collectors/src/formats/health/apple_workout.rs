//! One `<Workout>` of Apple Health. Its totals are attributes in old exports, and children in new ones.

use hub::Content;
use hub::workouts::{self, Workout};
use jiff::Timestamp;
use quick_xml::events::Event;

use super::apple::instant;
use super::apple_types::{amount, words};
use crate::formats::xml;

/// When it began, and what it was.
pub fn read(element: &str) -> Result<(Timestamp, Content), String> {
    let (mut reader, mut workout) = (xml::reader(element.as_bytes()), Workout::default());
    let (mut start, mut notes, mut in_part) = (None, String::new(), false);
    let measured = |value: &str, unit: &str| value.parse().ok().map(|value| amount(value, unit));
    loop {
        let (tag, has_children) = match reader.read_event() {
            Ok(Event::Start(tag)) => (tag, true),
            Ok(Event::Empty(tag)) => (tag, false),
            Ok(Event::End(tag)) => {
                in_part &= tag.name().as_ref() != "WorkoutActivity";
                continue;
            }
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => continue,
        };
        match tag.name().as_ref() {
            "Workout" => {
                let [kind, source, from, to] = xml::attributes(
                    &tag,
                    ["workoutActivityType", "sourceName", "startDate", "endDate"],
                );
                let total = |name: &str| {
                    let [value, unit] = xml::attributes(&tag, [name, &format!("{name}Unit")]);
                    measured(&value, &unit)
                };
                start = instant(&from);
                let elapsed = start
                    .zip(instant(&to))
                    .map(|(from, to)| from.duration_until(to).as_secs_f64() / 60.0);
                workout.activity = workouts::activity(&words(&kind));
                workout.minutes = total("duration").or(elapsed);
                (workout.km, workout.kcal) = (total("totalDistance"), total("totalEnergyBurned"));
                notes = format!("Recorded by {}", xml::unescaped(&source));
            }
            // Each interval or leg has totals of its own, which the workout's repeat.
            "WorkoutActivity" => in_part = has_children,
            "WorkoutStatistics" if !in_part => {
                let [kind, sum, average, unit] =
                    xml::attributes(&tag, ["type", "sum", "average", "unit"]);
                match words(&kind).as_str() {
                    "heart-rate" => workout.heart_rate = average.parse().ok(),
                    "active-energy-burned" => workout.kcal = measured(&sum, &unit),
                    kind if kind.starts_with("distance") => workout.km = measured(&sum, &unit),
                    _ => {}
                }
            }
            "MetadataEntry" if !in_part => {
                let [key, value] = xml::attributes(&tag, ["key", "value"]);
                if let ("HKElevationAscended", Some((value, unit))) = (&*key, value.split_once(' '))
                {
                    workout.ascent_meters = measured(value, unit).map(|km| km * 1000.0);
                }
            }
            _ => {}
        }
    }
    let start = start.ok_or_else(|| {
        format!("left out a workout of {}, which has no valid startDate", workout.activity)
    })?;
    Ok((start, workout.content("", &notes)))
}
