//! Finds the separator, the header and the date column: the reading with the most dated numbers.

use super::dates::{self, Written};
use super::numbers;

pub const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How many rows decide the layout.
const ROWS_READ: usize = 200;

pub struct Row {
    pub line: u64,
    cells: csv::StringRecord,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        // Spreadsheets protect text as ="text" or 'text, and a space before a quote hides it from the parser.
        self.cells
            .get(column)
            .unwrap_or_default()
            .trim()
            .trim_start_matches(['=', '\''])
            .trim_matches('"')
            .trim()
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }
}

pub struct Layout {
    pub delimiter: u8,
    pub header: Option<Vec<String>>,
    pub width: usize,
    pub date: usize,
    /// A column that holds the time of day.
    time: Option<usize>,
    /// Whether the header calls the date column a date, so that bare numbers in it are dates.
    named: bool,
    /// How many rows come before the data.
    skipped: usize,
    pub dated_rows: usize,
}

pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let rows = reader
        .into_records()
        .flatten()
        .map(|cells| Row { line: cells.position().map_or(0, csv::Position::line), cells });
    rows.filter(|row| (0..row.len()).any(|at| !row.cell(at).is_empty()))
}

fn is_date_heading(cell: &str) -> bool {
    const NAMES: [&str; 10] =
        ["date", "day", "datum", "tag", "fecha", "dia", "jour", "data", "timestamp", "datetime"];
    hub::text::slug(cell, 40).split('-').any(|word| NAMES.contains(&word))
}

impl Layout {
    pub fn find(text: &str) -> Option<Self> {
        let layouts =
            DELIMITERS.into_iter().rev().filter_map(|delimiter| Self::with(text, delimiter));
        layouts.max_by_key(|layout| (layout.dated_rows, layout.header.is_some()))
    }

    fn with(text: &str, delimiter: u8) -> Option<Self> {
        let rows: Vec<Row> = rows(text, delimiter).take(ROWS_READ).collect();
        let candidates = (0..rows.iter().map(Row::len).max()?.min(64)).rev().map(|column| {
            let heading =
                rows.iter().position(|row| row.len() > 1 && is_date_heading(row.cell(column)));
            let named = heading.is_some_and(|at| !numbers::resembles(rows[at].cell(column)));
            let is_dated = |row: &Row| Written::parse(row.cell(column), named).is_some();
            let has_number = |row: &Row| {
                (0..row.len()).any(|at| at != column && numbers::resembles(row.cell(at)))
            };
            let written = rows.iter().any(|row| Written::parse(row.cell(column), false).is_some());
            (
                rows.iter().filter(|row| is_dated(row) && has_number(row)).count(),
                written,
                column,
                named,
            )
        });
        let (dated_rows, _, date, named) = candidates
            .filter(|(count, ..)| *count > 0)
            .max_by_key(|&(count, written, _, named)| (written, count, named))?;

        // The header is the last row of words before the first dated one. Titles come before it.
        let first = rows.iter().position(|row| {
            Written::parse(row.cell(date), named).is_some()
                && (0..row.len()).any(|at| at != date && numbers::resembles(row.cell(at)))
        })?;
        let is_header = |row: &Row| {
            let cells = || (0..row.len()).filter(|&at| at != date).map(|at| row.cell(at));
            Written::parse(row.cell(date), named).is_none()
                && !row.cell(date).starts_with(char::is_numeric)
                && cells().any(|cell| cell.contains(char::is_alphabetic))
        };
        let by_name = rows[..first].iter().rposition(|row| {
            is_header(row) && is_date_heading(row.cell(date)) && !row.cell(date).ends_with(':')
        });
        let at = by_name.or_else(|| rows[..first].iter().rposition(is_header));
        let header: Option<Vec<String>> = at
            .map(|at| (0..rows[at].len()).map(|column| rows[at].cell(column).to_owned()).collect());
        let is_time = |column: usize| {
            let heading = header
                .as_ref()
                .and_then(|header| header.get(column))
                .map(|cell| cell.to_lowercase());
            heading.is_some_and(|heading| {
                ["time", "zeit", "uhrzeit", "heure", "hora"].contains(&heading.as_str())
            }) && dates::time_of_day(rows[first].cell(column)).is_some()
        };
        // A night belongs to the day of waking.
        let headings = || header.iter().flatten().map(|cell| hub::text::slug(cell, 60));
        let is_waking = |(column, heading): &(usize, String)| {
            heading
                .split('-')
                .any(|word| ["end", "ende", "fin", "to", "wake", "woke"].contains(&word))
                && Written::parse(rows[first].cell(*column), false).is_some()
        };
        let waking = headings()
            .enumerate()
            .find(is_waking)
            .filter(|_| headings().any(|heading| hub::metric::is_sleep(&heading)));
        let date = waking.map_or(date, |(column, _)| column);
        let width = header.as_ref().map_or(rows[first].len(), Vec::len);
        let time = (0..width).find(|&column| is_time(column));
        Some(Self {
            delimiter,
            header,
            width,
            date,
            time,
            named,
            skipped: at.map_or(first, |at| at + 1),
            dated_rows,
        })
    }

    pub fn rows<'a>(&self, text: &'a str) -> impl Iterator<Item = Row> + use<'a> {
        rows(text, self.delimiter).skip(self.skipped)
    }

    pub fn date_of(&self, row: &Row) -> Option<Written> {
        let date = Written::parse(row.cell(self.date), self.named)?;
        Some(
            self.time
                .and_then(|column| dates::time_of_day(row.cell(column)))
                .map_or(date, |time| date.at(time)),
        )
    }

    /// Whether `row` is a header, and not this table's own header again.
    pub fn starts_another_table(&self, row: &Row) -> bool {
        let differs = |header: &Vec<String>| {
            (0..row.len()).any(|at| {
                !row.cell(at).is_empty() && header.get(at).is_none_or(|own| own != row.cell(at))
            })
        };
        let is_words = (0..row.len()).all(|at| !numbers::resembles(row.cell(at)))
            && (0..row.len()).filter(|&at| !row.cell(at).is_empty()).count() > 1;
        is_words
            && is_date_heading(row.cell(self.date))
            && self.header.as_ref().is_some_and(differs)
    }

    pub fn holds_values(&self, column: usize) -> bool {
        column != self.date && Some(column) != self.time
    }
}
