//! Apple Health's `export.xml`, streamed. It is often gigabytes, and not always well-formed.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use foldhash::HashMap;
use hub::{Clock, Format, text};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use quick_xml::events::{BytesStart, Event};

use super::apple_types::{self, Scale};
use super::readings::{Measure, Rule, Trust};
use super::{Export, apple_workout};
use crate::decode;
use crate::formats::xml;

/// The longest tag, and the most that may come before the root.
const LONGEST: u64 = 4 << 20;
/// The most that is kept of one workout. Old exports hold each route's points in it.
const LARGEST_WORKOUT: usize = 32 << 10;
/// The most combinations of type, unit and device.
const MOST_SERIES: usize = 20_000;

pub fn resembles(head: &str) -> bool {
    head.trim_start().starts_with('<')
        && (head.contains("<HealthData") || head.contains("<!DOCTYPE HealthData"))
}

/// Whether this is a part of an export that repeats `export.xml` or holds no daily numbers.
pub fn is_extra(path: &Path) -> bool {
    let in_export = path.parent().is_some_and(|folder| folder.ends_with("apple_health_export"));
    let folders = ["workout-routes", "electrocardiograms", "clinical-records"];
    path.ends_with("export_cda.xml")
        || (in_export && folders.iter().any(|name| path.ends_with(name)))
}

/// `2016-04-18 08:25:32 -0700`, which is read millions of times.
pub(super) fn instant(text: &str) -> Option<Timestamp> {
    let bytes: &[u8; 25] = match text.as_bytes().try_into() {
        Ok(bytes) if text.as_bytes()[19] == b' ' => bytes,
        _ => return text.parse().ok(),
    };
    let two = |at: usize| {
        let [tens, ones] = [bytes[at], bytes[at + 1]].map(|digit| digit.wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| (10 * tens + ones) as i8)
    };
    let year = i16::from(two(0)?) * 100 + i16::from(two(2)?);
    let time = DateTime::new(year, two(5)?, two(8)?, two(11)?, two(14)?, two(17)?, 0).ok()?;
    let east = i32::from(two(21)?) * 3600 + i32::from(two(23)?) * 60;
    Offset::from_seconds(if bytes[20] == b'-' { -east } else { east }).ok()?.to_timestamp(time).ok()
}

/// What a record's type, unit and device say about its value.
#[derive(Clone, Copy)]
enum Meaning {
    Quantity(usize, Scale),
    /// Its length in minutes is its value.
    Duration(usize),
    StandHour(usize),
    Sleep(usize),
    /// A symptom or an event, which is no number.
    Other,
}

struct Parser<'a> {
    export: Export,
    clock: &'a Clock,
    meanings: HashMap<String, Meaning>,
    key: String,
    others: BTreeMap<String, usize>,
    /// The text of the workout being read.
    workout: Option<String>,
}

/// An error means that the export is not whole, so none of it may be used.
pub fn read(input: impl Read, clock: &Clock) -> Result<Export, String> {
    let mut input = BufReader::with_capacity(1 << 18, decode::stream(input)).take(LONGEST);
    skip_to_root(&mut input).map_err(|error| format!("it holds no <HealthData> ({error})"))?;
    let (mut reader, mut buffer) = (xml::reader(input), Vec::new());
    let mut parser = Parser {
        export: Export::default(),
        clock,
        meanings: HashMap::default(),
        key: String::new(),
        others: BTreeMap::new(),
        workout: None,
    };
    let cut_short =
        |cause: String| format!("it is cut short or damaged ({cause}); export or copy it again");
    loop {
        buffer.clear();
        reader.get_mut().set_limit(LONGEST);
        let event = reader.read_event_into(&mut buffer);
        if reader.get_mut().limit() == 0 {
            return Err(format!("one of its tags is larger than {} MB", LONGEST >> 20));
        }
        match event.map_err(|error| cut_short(error.to_string()))? {
            Event::Start(tag) => parser.open(&tag, ">")?,
            Event::Empty(tag) => {
                parser.open(&tag, "/>")?;
                if tag.name().as_ref() == "Workout" {
                    parser.close_workout();
                }
            }
            Event::End(tag) if tag.name().as_ref() == "HealthData" => break,
            Event::End(tag) => parser.close(tag.name().as_ref()),
            Event::Eof => return Err(cut_short("it does not end with </HealthData>".into())),
            _ => {}
        }
    }
    // A zip checks its checksum at the very end.
    io::copy(&mut reader.into_inner(), &mut io::sink())
        .map_err(|error| cut_short(error.to_string()))?;
    if !parser.others.is_empty() {
        let (count, kinds) =
            (parser.others.values().sum(), text::listed(parser.others.into_keys(), ", "));
        parser.export.warnings.push(format!(
            "left out {} without a number: {}",
            text::count(count, "record"),
            text::shorten(&kinds, 200)
        ));
    }
    Ok(parser.export)
}

/// Passes over the DTD, which iOS 16 wrote so that no XML parser reads it.
fn skip_to_root(input: &mut impl BufRead) -> io::Result<()> {
    let mut piece = Vec::new();
    while memchr::memmem::find(&piece, b"<HealthData").is_none() {
        piece.clear();
        if input.read_until(b'>', &mut piece)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(())
}

impl Parser<'_> {
    fn open(&mut self, tag: &BytesStart<'_>, ending: &str) -> Result<(), String> {
        match tag.name().as_ref() {
            "Record" => return self.record(tag),
            "ActivitySummary" => self.rings(tag),
            "Workout" => {
                self.close_workout();
                self.workout = Some(String::new());
            }
            _ => {}
        }
        if let Some(workout) = &mut self.workout
            && (workout.len() < LARGEST_WORKOUT
                || !["Location", "WorkoutEvent"].contains(&tag.name().as_ref()))
        {
            workout.extend(["<", tag, ending, "\n"]);
        }
        Ok(())
    }

    fn close(&mut self, name: &str) {
        if let Some(workout) = &mut self.workout {
            workout.extend(["</", name, ">\n"]);
        }
        if name == "Workout" {
            self.close_workout();
        }
    }

    fn close_workout(&mut self) {
        let Some(element) = self.workout.take() else { return };
        match apple_workout::read(&element) {
            Ok((start, content)) => {
                let (locator, start) =
                    (format!("{start} {}", content.title), self.clock.dated(start));
                self.export.workouts.push(super::workout(
                    locator,
                    start,
                    Format::AppleWorkout,
                    element.into(),
                    content,
                ));
            }
            Err(reason) => self.export.faults.add(|| reason),
        }
    }

    fn record(&mut self, tag: &BytesStart<'_>) -> Result<(), String> {
        let [kind, unit, source, device, start, end, value] = xml::attributes(
            tag,
            ["type", "unit", "sourceName", "device", "startDate", "endDate", "value"],
        );
        // The rest of `device` holds a memory address, which differs from record to record.
        let model = memchr::memmem::find(device.as_bytes(), b"model:")
            .and_then(|at| device[at..].split(',').next())
            .unwrap_or_default();
        self.key.clear();
        self.key.extend([&kind, "\n", &unit, "\n", &source, "\n", model]);
        let meaning = match self.meanings.get(&self.key) {
            Some(meaning) => *meaning,
            None if self.meanings.len() >= MOST_SERIES => {
                return Err(format!("it has more than {MOST_SERIES} kinds of record"));
            }
            None => {
                let meaning =
                    self.meaning(&kind, &xml::unescaped(&unit), &format!("{source} {model}"));
                *self.meanings.entry(self.key.clone()).or_insert(meaning)
            }
        };
        let from = instant(&start);
        let seconds =
            from.zip(instant(&end)).map_or(0, |(from, to)| to.as_second() - from.as_second());
        let (slot, amount) = match meaning {
            Meaning::Quantity(slot, scale) => {
                (slot, value.trim().parse::<f64>().ok().map(|value| scale.apply(value)))
            }
            Meaning::Duration(slot) => (slot, Some(seconds as f64 / 60.0)),
            Meaning::StandHour(slot) if value.ends_with("Stood") => (slot, Some(1.0)),
            Meaning::Sleep(slot) if value.contains("Asleep") && seconds > 0 => (slot, Some(0.0)),
            Meaning::StandHour(_) | Meaning::Sleep(_) => return Ok(()),
            Meaning::Other => {
                *self.others.entry(apple_types::words(&kind)).or_default() += 1;
                return Ok(());
            }
        };
        if !from
            .zip(amount)
            .is_some_and(|(from, amount)| self.export.readings.add(slot, from, seconds, amount))
        {
            self.export.faults.add(|| {
                format!(
                    "left out a record of {} at {start:?} with the value {value:?}",
                    apple_types::words(&kind)
                )
            });
        }
        Ok(())
    }

    fn meaning(&mut self, kind: &str, unit: &str, device: &str) -> Meaning {
        let is = |word: &str| device.to_lowercase().contains(word);
        let trust = if is("watch") {
            Trust::Watch
        } else if is("iphone") {
            Trust::Phone
        } else {
            Trust::App
        };
        let mut slot = |measure| self.export.readings.slot(measure, trust, device);
        match apple_types::words(kind).as_str() {
            "sleep-analysis" => {
                Meaning::Sleep(slot(Measure::new("sleep", Some("min"), Rule::Sleep)))
            }
            "mindful-session" => {
                Meaning::Duration(slot(Measure::new("mindful", Some("min"), Rule::Movement)))
            }
            "apple-stand-hour" => {
                Meaning::StandHour(slot(Measure::new("apple-stand-hour", None, Rule::Movement)))
            }
            words if words.is_empty() || kind.contains("CategoryType") => Meaning::Other,
            words => {
                let (measure, scale) = apple_types::measure(words, unit);
                Meaning::Quantity(slot(measure), scale)
            }
        }
    }

    /// The three rings, as the watch counted them for its own day.
    fn rings(&mut self, tag: &BytesStart<'_>) {
        let [day, energy, unit, exercise, stand] = xml::attributes(
            tag,
            [
                "dateComponents",
                "activeEnergyBurned",
                "activeEnergyBurnedUnit",
                "appleExerciseTime",
                "appleStandHours",
            ],
        );
        let number = |text: &str| text.parse::<f64>().unwrap_or(0.0);
        let rings = [
            ("move-ring", Some("kcal"), apple_types::amount(number(&energy), &unit)),
            ("exercise-ring", Some("min"), number(&exercise)),
            ("stand-ring", None, number(&stand)),
        ];
        // A day on which the watch was not worn has no value, and not a zero.
        let Some(day) = day.parse::<Date>().ok().filter(|_| rings.iter().any(|ring| ring.2 > 0.0))
        else {
            return;
        };
        for (name, unit, value) in rings {
            let slot = self.export.readings.slot(
                Measure::new(name, unit, Rule::Movement),
                Trust::Watch,
                "",
            );
            self.export.readings.add(
                slot,
                self.clock.dated_wall_clock(day.at(12, 0, 0, 0)).instant,
                0,
                value,
            );
        }
    }
}
