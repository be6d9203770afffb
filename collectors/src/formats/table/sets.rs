//! A training log with a row for each set, as Strong and Hevy export it.

use std::collections::BTreeMap;

use hub::metric::{self, Unit};
use hub::workouts::{STRENGTH, Set, Workout};
use hub::{Clock, Content, Format, text};
use jiff::civil::DateTime;

use super::dates::{self, Written};
use super::layout::{self, DELIMITERS, Row};
use super::{DateOrder, DecimalMark, Options, numbers};
use crate::formats::health::{self, Export, Measure, Rule, Trust};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Column {
    Start,
    End,
    Title,
    Duration,
    Exercise,
    Kind,
    Weight,
    WeightUnit,
    Reps,
    Distance,
    DistanceUnit,
    Seconds,
    Notes,
    WorkoutNotes,
}
use Column::*;

/// Each column's headings, without a unit.
const HEADINGS: [(Column, &str); 14] = [
    (Start, "date datum fecha data start-time"),
    (End, "end-time"),
    (Title, "workout-name title nom-de-lentrainement"),
    (Duration, "duration workout-duration dauer duree"),
    (Exercise, "exercise-name exercise-title exercise name-der-ubung ubung nom-de-lexercice"),
    (Kind, "set-order set-type reihenfolge-festlegen ordre-de-la-serie"),
    (Weight, "weight gewicht poids"),
    (WeightUnit, "weight-unit unit"),
    (Reps, "reps repetitions wiederh wiederholungen"),
    (Distance, "distance entfernung"),
    (DistanceUnit, "distance-unit"),
    (Seconds, "seconds duration-seconds sekunden secondes"),
    (Notes, "notes exercise-notes notizen"),
    (WorkoutNotes, "workout-notes description workout-notizen notes-dentrainement"),
];
/// Strong translates its headings, and keeps this order, with RPE last.
const STRONG: [Column; 11] =
    [Start, Title, Duration, Exercise, Kind, Weight, Reps, Distance, Seconds, Notes, WorkoutNotes];

struct Header {
    delimiter: u8,
    /// How many rows come before the data.
    skipped: usize,
    row: Row,
    /// Each column's place, and the unit in its heading.
    columns: BTreeMap<Column, (usize, Option<String>)>,
}

fn column(heading: &str) -> Option<(Column, Option<String>)> {
    let named = |name: &str| {
        HEADINGS
            .iter()
            .find(|(_, names)| names.split(' ').any(|known| known == name))
            .map(|(column, _)| *column)
    };
    let words = text::slug(heading, 60);
    let (name, unit) = words.rsplit_once('-').unwrap_or(("", &words));
    let with_unit = match (name, metric::convert(unit).0) {
        ("", "kg") => Some(Weight),
        ("", "km") => Some(Distance),
        _ => named(name).filter(|_| metric::is_unit(unit)),
    };
    named(&words)
        .map(|column| (column, None))
        .or(with_unit.map(|column| (column, Some(unit.to_owned()))))
}

impl Header {
    fn find(text: &str) -> Option<Self> {
        let read = |delimiter: u8, (at, row): (usize, Row)| {
            let known = (0..row.len())
                .rev()
                .filter_map(|at| column(row.cell(at)).map(|(column, unit)| (column, (at, unit))));
            let mut columns: BTreeMap<_, _> = known.collect();
            if !columns.contains_key(&Exercise) && row.len() == 12 && row.cell(11) == "RPE" {
                columns = STRONG.into_iter().zip((0..).map(|at| (at, None))).collect();
            }
            let is_log = [Start, Exercise, Reps].iter().all(|column| columns.contains_key(column));
            is_log.then_some(Self { delimiter, skipped: at + 1, row, columns })
        };
        DELIMITERS.into_iter().find_map(|delimiter| {
            layout::rows(text, delimiter).take(20).enumerate().find_map(|row| read(delimiter, row))
        })
    }

    fn cell<'a>(&self, row: &'a Row, column: Column) -> &'a str {
        self.columns.get(&column).map_or("", |(at, _)| row.cell(*at))
    }
}

pub fn resembles(text: &str) -> bool {
    Header::find(text).is_some()
}

struct Log {
    header: Header,
    mark: Option<DecimalMark>,
    options: Options,
}

impl Log {
    /// The log, and its rows without repeated headers.
    fn open(text: &str, options: Options) -> Result<(Self, Vec<Row>), String> {
        let header = Header::find(text).ok_or("it is no training log")?;
        let rows = layout::rows(text, header.delimiter).skip(header.skipped);
        let rows: Vec<Row> =
            rows.filter(|row| header.cell(row, Start) != header.cell(&header.row, Start)).collect();
        let cells = rows.iter().flat_map(|row| {
            [Weight, Reps, Distance, Seconds].map(|column| header.cell(row, column))
        });
        let mark = options.decimal_mark.or(numbers::decimal_mark(cells));
        // Strong leaves a row's unit out now and then. If the other rows agree on one, that is it.
        let agreed = |column| {
            let mut units = rows
                .iter()
                .filter_map(|row| Unit::spelled(&text::slug(header.cell(row, column), 20)));
            units.next().filter(|first| units.all(|unit| unit == *first))
        };
        let (weight_unit, distance_unit) = (
            agreed(WeightUnit).or(options.weight_unit),
            agreed(DistanceUnit).or(options.distance_unit),
        );
        Ok((
            Self { header, mark, options: Options { weight_unit, distance_unit, ..options } },
            rows,
        ))
    }

    /// A cell's number, and the unit that the cell, its row, its heading or the owner gives it.
    fn number(&self, row: &Row, column: Column) -> Result<Option<(f64, Option<String>)>, String> {
        let cell = self.header.cell(row, column);
        // Where no row settles it: nobody lifts 102,058 kg.
        let likely = if cell.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
        let read =
            self.mark.and_then(|mark| numbers::read(cell, mark)).or(numbers::read(cell, likely));
        // No app counts thousandths of a second, so 1,800 has grouped thousands.
        let is_grouped = matches!(column, Duration | Seconds)
            && cell
                .rsplit_once([',', '.'])
                .is_some_and(|(whole, rest)| whole.len() <= 2 && rest.len() == 3);
        let read =
            if is_grouped { numbers::read(&cell.replace([',', '.'], ""), likely) } else { read };
        let Some((value, unit)) = read else {
            return if numbers::is_empty(cell) {
                Ok(None)
            } else {
                Err(format!("{cell:?} is no number"))
            };
        };
        let (beside, answer) = match column {
            Weight => (self.header.cell(row, WeightUnit), self.options.weight_unit),
            Distance => (self.header.cell(row, DistanceUnit), self.options.distance_unit),
            _ => ("", None),
        };
        let beside = Some(text::slug(beside, 20)).filter(|unit| !unit.is_empty());
        let unit = unit
            .or(beside)
            .or_else(|| self.header.columns.get(&column)?.1.clone())
            .or(answer.map(|unit| unit.name().into()));
        Ok(Some((value, unit)).filter(|_| value != 0.0))
    }

    fn require_units(&self, rows: &[Row]) -> Result<(), String> {
        let lacks =
            |column| rows.iter().any(|row| matches!(self.number(row, column), Ok(Some((_, None)))));
        let questions = [
            (Weight, "weights", "--weight-unit kg or --weight-unit lb"),
            (Distance, "distances", "--distance-unit km or --distance-unit mi"),
        ];
        let (what, fixes): (Vec<_>, Vec<_>) = questions
            .into_iter()
            .filter(|(column, ..)| lacks(*column))
            .map(|(_, what, fix)| (what, fix))
            .unzip();
        if what.is_empty() {
            return Ok(());
        }
        Err(format!(
            "its {} have no unit; import it with {}, as the app is set",
            what.join(" and "),
            fixes.join(", and ")
        ))
    }

    /// `None` for a rest timer or a note.
    fn set(&self, row: &Row) -> Result<Option<Set>, String> {
        let amount = |column, stored: &str| match self.number(row, column)? {
            Some((value, Some(unit))) if metric::convert(&unit).0 == stored => {
                Ok(Some(value * metric::convert(&unit).1))
            }
            Some((_, Some(unit))) => Err(format!("{unit:?} is no unit for that column")),
            other => Ok(other.map(|(value, _)| value)),
        };
        let kind = text::slug(self.header.cell(row, Kind), 20).replace('-', "");
        let (kg, reps, km) = (amount(Weight, "kg")?, amount(Reps, "")?, amount(Distance, "km")?);
        if kind.chars().count() == 1
            && !kind.starts_with(|c: char| c.is_numeric() || "wdf".contains(c))
        {
            return Err(format!(
                "the kind of set {:?} is none of W, D and F",
                self.header.cell(row, Kind)
            ));
        }
        let is_named_set = kind.chars().count() <= 1
            || kind.starts_with(char::is_numeric)
            || ["normal", "warmup", "dropset", "failure"].contains(&kind.as_str());
        let seconds = self.number(row, Seconds)?.map(|(value, unit)| {
            unit.map_or(value, |unit| value * metric::convert(&unit).1 * 60.0)
        });
        let set = Set {
            exercise: text::one_line(self.header.cell(row, Exercise)),
            warm_up: ["w", "warmup"].contains(&kind.as_str()),
            kg,
            reps,
            km,
            seconds,
        };
        Ok((is_named_set || reps.is_some()).then_some(set))
    }

    fn minutes(&self, row: &Row) -> Option<f64> {
        let time = |column| Some(Written::parse(self.header.cell(row, column), true)?.time());
        if let Some((start, end)) = time(Start).zip(time(End)) {
            return Some((start.duration_until(end).as_secs_f64() / 60.0).rem_euclid(24.0 * 60.0));
        }
        // "1h 14m", "38min", or a bare number in its heading's unit.
        let unit = self.header.columns.get(&Duration)?.1.as_deref().unwrap_or("min");
        let minutes = match self.header.cell(row, Duration).parse::<jiff::SignedDuration>() {
            Ok(duration) => duration.as_secs_f64() / 60.0,
            Err(_) => self.number(row, Duration).ok()??.0 * metric::convert(unit).1,
        };
        // Longer ones were left running.
        Some(minutes).filter(|minutes| *minutes < 12.0 * 60.0)
    }

    fn workout(&self, rows: &[Row], mut fault: impl FnMut(String)) -> Content {
        let (mut sets, mut notes) = (Vec::new(), Vec::new());
        for row in rows {
            match self.set(row) {
                Ok(set) => sets.extend(set),
                Err(reason) => fault(format!("line {}: left out, because {reason}", row.line)),
            }
            let [exercise, own, general] =
                [Exercise, Notes, WorkoutNotes].map(|column| self.header.cell(row, column));
            for note in [
                general.to_owned(),
                if own.is_empty() { String::new() } else { format!("{exercise}: {own}") },
            ] {
                notes.extend((!notes.contains(&note)).then_some(note));
            }
        }
        let minutes = rows.first().and_then(|row| self.minutes(row));
        let title = rows.first().map_or("", |row| self.header.cell(row, Title));
        Workout { activity: STRENGTH.into(), minutes, sets, ..Workout::default() }
            .content(title, &text::listed(notes, "\n"))
    }

    /// One workout's rows as a log of their own. The owner's answers come first, as the line `kg km`.
    fn original(&self, rows: &[Row]) -> Vec<u8> {
        let answers = [self.options.weight_unit, self.options.distance_unit]
            .map(|unit| unit.map_or("-", Unit::name));
        let mut writer = csv::WriterBuilder::new()
            .flexible(true)
            .from_writer(format!("{}\n", answers.join(" ")).into_bytes());
        for row in [&self.header.row].into_iter().chain(rows) {
            let _ = writer.write_record((0..row.len()).map(|at| row.cell(at)));
        }
        writer.into_inner().unwrap_or_default()
    }
}

pub fn read(text: &str, options: Options, clock: &Clock) -> Result<Export, String> {
    let ((log, rows), mut export) =
        (Log::open(&super::narrowed(text), options)?, Export::default());
    if let [.., before, last] = &rows[..]
        && !text.ends_with(['\n', '\r'])
        && last.len() < before.len()
        && before.len() == log.header.row.len()
    {
        return Err("it is cut short in its last row; export or copy it again".into());
    }
    log.require_units(&rows)?;
    let written: Vec<_> =
        rows.iter().map(|row| Written::parse(log.header.cell(row, Start), true)).collect();
    let dates = rows
        .iter()
        .zip(&written)
        .filter_map(|(row, date)| Some((row.line, log.header.cell(row, Start), date.as_ref()?)));
    let order: DateOrder = options.date_order.map_or_else(|| dates::order(dates), Ok)?;
    let mut workouts: BTreeMap<DateTime, Vec<Row>> = BTreeMap::new();
    for (row, date) in rows.into_iter().zip(written) {
        // Hevy and spreadsheets drop the seconds, and the workout must stay the same one.
        match date.and_then(|date| date.resolve(order, clock)?.with().second(0).build().ok()) {
            Some(start) => workouts.entry(start).or_default().push(row),
            None if log.header.cell(&row, Exercise).is_empty() => {}
            None => export.faults.add(|| {
                format!(
                    "line {}: left out, because {:?} is no date",
                    row.line,
                    log.header.cell(&row, Start)
                )
            }),
        }
    }
    if workouts.is_empty() {
        return Err("it holds no workout with a date that hub can read".into());
    }
    for (start, rows) in workouts {
        let (content, dated) = (
            log.workout(&rows, |fault| export.faults.add(|| fault)),
            clock.dated_wall_clock(start),
        );
        if let hub::Details::Workout(workout) = &content.details
            && let Some(volume) = workout.volume()
        {
            let unit = rows
                .iter()
                .find_map(|row| Unit::spelled(&log.number(row, Weight).ok()??.1?))
                .unwrap_or(Unit::Kg);
            let slot = export.readings.slot(
                Measure::new("lifted", Some(unit.name()), Rule::Entries),
                Trust::App,
                "",
            );
            export.readings.add(slot, dated.instant, 0, unit.of(volume));
        }
        export.workouts.push(health::workout(
            start.to_string(),
            dated,
            Format::Sets,
            log.original(&rows),
            content,
        ));
    }
    Ok(export)
}

/// Reads a stored workout again.
pub fn read_one(original: &str) -> Result<Content, String> {
    let (answers, rows) = original.split_once('\n').unwrap_or_default();
    let (weight, distance) = answers.split_once(' ').unwrap_or_default();
    let options = Options {
        weight_unit: Unit::spelled(weight),
        distance_unit: Unit::spelled(distance),
        ..Options::default()
    };
    let (log, rows) = Log::open(rows, options)?;
    Ok(log.workout(&rows, drop))
}
