//! FIT, which Garmin, Wahoo, Coros and others record activities in.

use fitparser::de::{FitObject, FitStreamProcessor};
use fitparser::profile::MesgNum;
use fitparser::{FitDataRecord, Value};
use hub::workouts::{self, Workout};
use hub::{Content, text};
use jiff::Timestamp;

pub const NO_ACTIVITY: &str =
    "it is a FIT file without an activity, such as settings or all-day monitoring";

pub fn resembles(head: &[u8]) -> bool {
    head.get(8..12) == Some(b".FIT")
}

fn field<'a>(message: &'a FitDataRecord, name: &str) -> Option<&'a Value> {
    message.fields().iter().find(|field| field.name() == name).map(|field| field.value())
}

fn number(message: &FitDataRecord, name: &str) -> Option<f64> {
    field(message, name)?.clone().try_into().ok()
}

fn time(message: &FitDataRecord, name: &str) -> Option<Timestamp> {
    match field(message, name)? {
        Value::Timestamp(time) => Timestamp::from_second(time.timestamp()).ok(),
        _ => None,
    }
}

/// When it began, and what it was. The legs of a triathlon are one workout.
pub fn read(mut bytes: &[u8]) -> Result<(Timestamp, Content), String> {
    let damaged = |error: fitparser::Error| {
        format!(
            "it is cut short or damaged ({}); copy it again",
            text::shorten(&error.to_string(), 80)
        )
    };
    let (mut processor, mut legs) = (FitStreamProcessor::new(), Vec::new());
    // What the records say stands in for the summary of a recording that was never ended.
    let (mut times, mut meters, mut pulses, mut is_activity) = (None, None, (0.0, 0.0), true);
    while !bytes.is_empty() {
        let object;
        (bytes, object) = processor.deserialize_next(bytes).map_err(damaged)?;
        match object {
            FitObject::Crc(_) => processor.reset(),
            FitObject::DataMessage(message) => {
                let message = processor.decode_message(message).map_err(damaged)?;
                match message.kind() {
                    MesgNum::FileId => {
                        is_activity &= field(&message, "type")
                            .is_none_or(|kind| kind.to_string() == "activity")
                    }
                    MesgNum::Session => legs.push(message),
                    MesgNum::Record => {
                        let now = time(&message, "timestamp");
                        times =
                            now.map(|now| (times.map_or(now, |(first, _)| first), now)).or(times);
                        meters = number(&message, "distance").or(meters);
                        pulses = number(&message, "heart_rate")
                            .map_or(pulses, |pulse| (pulses.0 + pulse, pulses.1 + 1.0));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
    let start = legs
        .iter()
        .filter_map(|leg| time(leg, "start_time"))
        .min()
        .or(times.map(|(first, _)| first));
    let start = start.filter(|_| is_activity).ok_or(NO_ACTIVITY)?;
    let sum = |name: &str| legs.iter().filter_map(|leg| number(leg, name)).reduce(|a, b| a + b);
    let sport = |leg: &FitDataRecord| {
        let is_strength =
            field(leg, "sub_sport").is_some_and(|kind| kind.to_string() == "strength_training");
        workouts::activity(&if is_strength {
            workouts::STRENGTH.into()
        } else {
            field(leg, "sport").map(Value::to_string).unwrap_or_default()
        })
    };
    let mut sports: Vec<String> =
        legs.iter().map(sport).filter(|sport| sport != "transition").collect();
    sports.dedup();
    let seconds = sum("total_timer_time")
        .or(sum("total_elapsed_time"))
        .or(times.map(|(first, last)| first.duration_until(last).as_secs_f64()));
    let workout = Workout {
        activity: if sports.len() > 1 {
            "multisport".into()
        } else {
            workouts::activity(&sports.concat())
        },
        minutes: seconds.map(|seconds| seconds / 60.0),
        km: sum("total_distance").or(meters).map(|meters| meters / 1000.0),
        kcal: sum("total_calories"),
        heart_rate: sum("avg_heart_rate").filter(|_| legs.len() == 1).or(Some(pulses.0 / pulses.1)),
        ascent_meters: sum("total_ascent"),
        ..Workout::default()
    };
    Ok((
        start,
        workout.content("", &if sports.len() > 1 { sports.join(", ") } else { String::new() }),
    ))
}
