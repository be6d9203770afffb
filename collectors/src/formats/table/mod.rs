//! A CSV of dated numbers, as people and spreadsheets save it.

mod dates;
#[cfg(test)]
mod fuzz;
mod layout;
mod numbers;
pub mod sets;

use std::borrow::Cow;
use std::collections::BTreeMap;

pub use dates::DateOrder;
use dates::Written;
use hub::Clock;
use hub::metric::{self, Name, Sample, Unit};
use layout::{Layout, Row};
pub use numbers::{DecimalMark, typed_number};
use serde::{Deserialize, Serialize};

/// The owner's answers to what a file may leave open.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    pub weight_unit: Option<Unit>,
    pub distance_unit: Option<Unit>,
}

#[derive(Debug, Default)]
pub struct Table {
    pub columns: Vec<(Name, Vec<Sample>)>,
    /// Rows and cells that were left out, and why.
    pub faults: Vec<String>,
    /// Columns that hold digits and were not read.
    pub warnings: Vec<String>,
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
    let text = &narrowed(text);
    let layout = Layout::find(text).ok_or(
        "it has no row with a date and a number; hub reads a CSV with a date column and a column \
         for each metric",
    )?;
    let header = match (&layout.header, layout.width) {
        (Some(header), _) => header.clone(),
        (None, 2) => vec![file_name.to_owned(); 2],
        (None, _) => return Err("it has no header; add a first row that names the columns".into()),
    };
    let column = |names: &[&str]| {
        header.iter().position(|cell| names.contains(&cell.to_lowercase().as_str()))
    };
    if column(&["set order", "set_index"]).is_some() {
        return Err("it is a training log that lacks the column of dates, exercises or reps; \
                    export it again"
            .into());
    }

    let mut table = Table::default();
    let rows = dated_rows(text, &layout, options, clock, &mut table.faults)?;
    // In a long table each row names its metric. In a wide one each column does.
    let long = column(&["metric", "type", "name", "measurement"])
        .zip(column(&["value", "amount", "quantity"]));
    let value_columns: Vec<usize> = long.map_or_else(
        || (0..header.len()).filter(|&at| layout.holds_values(at)).collect(),
        |(_, value)| vec![value],
    );
    let mut cells: BTreeMap<String, Vec<(usize, Cow<'_, str>)>> = BTreeMap::new();
    for value in value_columns {
        let shared_unit =
            column(&["unit", "units"]).filter(|&unit| long.is_some() || unit == value + 1);
        let unit = column(&[&format!("{} unit", header[value].to_lowercase())]).or(shared_unit);
        for (at, (row, _)) in rows.iter().enumerate() {
            let name = long.map_or(header[value].as_str(), |(name, _)| row.cell(name));
            let unit = unit.map(|unit| row.cell(unit)).filter(|unit| {
                metric::is_unit(&unit.to_lowercase()) && !numbers::is_empty(row.cell(value))
            });
            let cell = unit.map_or(Cow::Borrowed(row.cell(value)), |unit| {
                format!("{} {unit}", row.cell(value)).into()
            });
            match cells.get_mut(name) {
                Some(held) => held.push((at, cell)),
                None => drop(cells.insert(name.to_owned(), vec![(at, cell)])),
            }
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

    let file_mark = numbers::decimal_mark(cells.values().flatten().map(|(_, cell)| &**cell));
    for (heading, mut cells) in cells {
        cells.retain(|(_, cell)| !numbers::is_empty(cell));
        let values = || cells.iter().map(|(_, cell)| &**cell);
        let is_clock = ["bedtime", "bed-time", "wake-time", "wake-up", "woke-up", "wake-up-time"]
            .contains(&hub::text::slug(&heading, 20).as_str());
        if is_clock && values().all(|cell| cell.contains(':')) {
            table
                .warnings
                .push(format!("left out the column {heading:?}, which holds times of day"));
            continue;
        }
        let mostly = |test: &dyn Fn(&str) -> bool| {
            2 * values().filter(|cell| test(cell)).count() >= cells.len().max(1)
        };
        let Some(mut name) = Name::parse(&heading).filter(|_| mostly(&numbers::resembles)) else {
            if mostly(&|cell| {
                cell.starts_with(char::is_numeric) && Written::parse(cell, false).is_none()
            }) {
                table.warnings.push(format!(
                    "left out the column {heading:?}, as {:?} is not one number",
                    cells[0].1
                ));
            }
            continue;
        };
        let mark = options.decimal_mark.or(numbers::decimal_mark(values())).map(Ok);
        let mark = mark.unwrap_or_else(|| {
            numbers::likely_mark(values(), &name, file_mark, layout.delimiter)
        })?;
        let (mut samples, given) = (Vec::new(), name.clone());
        for (at, cell) in &cells {
            let (row, time) = &rows[*at];
            match numbers::measure(cell, mark, &given)
                .and_then(|(value, unit)| numbers::in_unit(value, unit, &mut name.unit))
            {
                Ok(value) => samples.push(Sample::at(*time, value)),
                Err(reason) => table.faults.push(format!(
                    "line {}: left out {cell:?} under {heading:?}, which {reason}",
                    row.line
                )),
            }
        }
        if !samples.is_empty() {
            add_column(&mut table, name, samples);
        }
    }
    if table.columns.is_empty() {
        let cause =
            table.faults.first().or(table.warnings.first()).map(|cause| format!(": {cause}"));
        return Err(format!("it has no named column of numbers{}", cause.unwrap_or_default()));
    }
    Ok(table)
}

/// East Asian keyboards type digits and marks in full width.
fn narrowed(text: &str) -> String {
    let narrow = |c: char| match c {
        '０'..='９' | '．' | '／' | '－' | '：' => {
            char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c)
        }
        _ => c,
    };
    hub::text::clean(text).chars().map(narrow).collect()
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
            None if layout.starts_another_table(&row) => {
                return Err(format!(
                    "a second table starts on line {}; save each table as a file of its own",
                    row.line
                ));
            }
            // Totals, repeated headers and footnotes are no data. Digits where the date belongs should have been.
            None if row.cell(layout.date).contains(char::is_numeric)
                && (0..row.len()).any(|at| numbers::resembles(row.cell(at))) =>
            {
                faults.push(bad_date(&row, layout));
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
