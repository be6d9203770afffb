//! A CSV of dated numbers, as people and spreadsheets save it.

mod dates;
mod layout;
mod numbers;

use std::collections::BTreeMap;

use hub::Clock;
use hub::metric::{self, Name, Sample};

pub use dates::DateOrder;
use dates::Written;
use layout::{Layout, Row};
pub use numbers::{DecimalMark, typed_number};

/// The owner's answers to what a file may leave open.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
}

#[derive(Debug, Default)]
pub struct Table {
    pub columns: Vec<(Name, Vec<Sample>)>,
    /// Rows and cells that were left out, and why.
    pub faults: Vec<String>,
}

/// Whether most lines are a date and numbers.
pub fn resembles(text: &str) -> bool {
    Layout::find(text).is_some_and(|layout| {
        layout.header.is_some()
            && 2 * layout.dated_rows >= text.lines().filter(|line| !line.trim().is_empty()).count()
    })
}

/// `file_name` names the metric of a two-column file without a header.
pub fn read(text: &str, file_name: &str, options: Options, clock: &Clock) -> Result<Table, String> {
    let layout = Layout::find(text).ok_or("it has no row with a date and a number; hub reads a CSV with a date column and a column for each metric")?;
    let header = match (&layout.header, layout.width) {
        (Some(header), _) => header.clone(),
        (None, 2) => vec![file_name.to_owned(); 2],
        (None, _) => return Err("it has no header; add a first row that names the columns".into()),
    };
    let column = |names: &[&str]| {
        header.iter().position(|cell| names.contains(&cell.to_lowercase().as_str()))
    };
    if column(&["exercise name", "exercise_title", "set order", "set_index"]).is_some() {
        return Err("it is a workout log with a row for each set, which hub cannot read yet".into());
    }

    let mut table = Table::default();
    let rows = dated_rows(text, &layout, options, clock, &mut table.faults)?;
    // In a long table each row names its metric. In a wide one each column does.
    let long = column(&["metric", "type", "name", "measurement"])
        .zip(column(&["value", "amount", "quantity"]));
    let mut cells: BTreeMap<String, Vec<(usize, &str)>> = BTreeMap::new();
    for (at, (row, _)) in rows.iter().enumerate() {
        let cell = |column: usize| row.cell(column);
        let mut add = |name: &str, value| match cells.get_mut(name) {
            Some(held) => held.push((at, value)),
            None => drop(cells.insert(name.to_owned(), vec![(at, value)])),
        };
        match (
            long,
            column(&["unit"]).map(cell).filter(|unit| metric::is_unit(&unit.to_lowercase())),
        ) {
            (Some((name, value)), Some(unit)) => {
                add(&format!("{} ({unit})", cell(name)), cell(value))
            }
            (Some((name, value)), None) => add(cell(name), cell(value)),
            (None, _) => (0..header.len())
                .filter(|&at| layout.holds_values(at))
                .for_each(|at| add(&header[at], cell(at))),
        }
    }
    if long.is_none()
        && let Some((row, _)) = rows
            .iter()
            .find(|(row, _)| (layout.width..row.len()).any(|at| !row.cell(at).is_empty()))
    {
        return Err(format!(
            "line {} has more cells than the header; put numbers that hold a comma in quotes",
            row.line
        ));
    }

    let file_mark = numbers::decimal_mark(cells.values().flatten().map(|(_, cell)| *cell));
    for (heading, mut cells) in cells {
        cells.retain(|(_, cell)| !numbers::is_empty(cell));
        let Some(mut name) = Name::parse(&heading).filter(|_| {
            2 * cells.iter().filter(|(_, cell)| numbers::resembles(cell)).count()
                >= cells.len().max(1)
        }) else {
            continue;
        };
        let values = || cells.iter().map(|(_, cell)| *cell);
        let mark = options.decimal_mark.or(numbers::decimal_mark(values())).map(Ok);
        let mark = mark.unwrap_or_else(|| {
            numbers::likely_mark(values(), &name, file_mark, layout.delimiter)
        })?;
        let mut samples = Vec::new();
        let heading_unit = name.unit.clone();
        for &(at, cell) in &cells {
            let (row, time) = &rows[at];
            match numbers::read(cell, mark).and_then(|(value, unit)| {
                numbers::in_unit(value, unit.or(heading_unit.clone()), &mut name.unit)
            }) {
                Some(value) => samples.push(Sample { day: time.date(), time: time.time(), value }),
                None => table.faults.push(format!(
                    "line {}: left out {cell:?} under {heading:?}, which is no number",
                    row.line
                )),
            }
        }
        add_column(&mut table, name, samples);
    }
    if table.columns.is_empty() {
        return Err("it has no named column of numbers".into());
    }
    Ok(table)
}

/// "Weight (kg)" beside "Weight (lb)" is the same measurement twice, and must not replace it.
fn add_column(table: &mut Table, name: Name, samples: Vec<Sample>) {
    let stored = |name: &Name| name.unit.as_deref().map(|unit| metric::convert(unit).0.to_owned());
    let factor = |name: &Name| name.unit.as_deref().map_or(1.0, |unit| metric::convert(unit).1);
    match table
        .columns
        .iter_mut()
        .find(|(held, _)| held.name == name.name && stored(held) == stored(&name))
    {
        Some((held, all)) => {
            let taken: std::collections::HashSet<_> =
                all.iter().map(|sample| (sample.day, sample.time)).collect();
            let fresh =
                samples.into_iter().filter(|sample| !taken.contains(&(sample.day, sample.time)));
            all.extend(fresh.map(|sample| Sample {
                value: sample.value * factor(&name) / factor(held),
                ..sample
            }));
        }
        None => table.columns.push((name, samples)),
    }
}

/// The data rows with their wall-clock times in the owner's zone.
fn dated_rows(
    text: &str,
    layout: &Layout,
    options: Options,
    clock: &Clock,
    faults: &mut Vec<String>,
) -> Result<Vec<(Row, jiff::civil::DateTime)>, String> {
    let mut written = Vec::new();
    for row in layout.rows(text) {
        match layout.date_of(&row) {
            Some(date) => written.push((row, date)),
            // Totals, repeated headers and footnotes are no data. What starts like a date should have been.
            None if row.cell(layout.date).starts_with(char::is_numeric) => {
                faults.push(bad_date(&row, layout))
            }
            None if row.cell(layout.date).is_empty()
                && (0..row.len()).any(|at| numbers::resembles(row.cell(at))) =>
            {
                faults.push(format!("line {}: left out, because it has no date", row.line));
            }
            None => {}
        }
    }
    let dates =
        written.iter().map(|(row, date): &(Row, Written)| (row.line, row.cell(layout.date), date));
    let order = options.date_order.map_or_else(|| dates::order(dates), Ok)?;
    let resolve = |(row, date): (Row, Written)| {
        let time = date.resolve(order, clock);
        faults.extend(time.is_none().then(|| bad_date(&row, layout)));
        Some((row, time?))
    };
    Ok(written.into_iter().filter_map(resolve).collect())
}

fn bad_date(row: &Row, layout: &Layout) -> String {
    format!("line {}: left out, because {:?} is no date", row.line, row.cell(layout.date))
}

#[cfg(test)]
mod tests;
