//! Numbers with decimal commas, grouped thousands, units, or written as hours and minutes.

use hub::metric::{self, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    Point,
    Comma,
}

pub fn is_empty(cell: &str) -> bool {
    ["", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none"]
        .iter()
        .any(|empty| empty.eq_ignore_ascii_case(cell))
}

pub fn resembles(cell: &str) -> bool {
    read(cell, DecimalMark::Point).or_else(|| read(cell, DecimalMark::Comma)).is_some()
}

/// A cell's digits and marks, and the unit after them.
fn split_unit(cell: &str) -> (&str, &str) {
    let cell = cell.trim_start_matches(['$', '€', '£', ' ']);
    let end = cell.rfind(|c: char| c.is_ascii_digit()).map_or(0, |last| last + 1);
    (&cell[..end], cell[end..].trim().trim_matches(['$', '€', '£']))
}

/// The value in a cell, and its unit if it has one.
pub fn read(cell: &str, mark: DecimalMark) -> Option<(f64, Option<String>)> {
    if let Some(minutes) = duration(cell) {
        return Some((minutes, Some("min".into())));
    }
    let (digits, unit) = split_unit(cell);
    let unit = Some(unit.to_lowercase()).filter(|unit| !unit.is_empty());
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let digits = digits.replace('−', "-").replace(['$', '€', '£'], "");
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((&digits, ""));
    let groups: Vec<&str> = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    // India groups by two above the thousands.
    let is_grouped = groups.len() == 1
        || (groups[groups.len() - 1].len() == 3
            && groups[1..].iter().all(|group| matches!(group.len(), 2 | 3)));
    let plain = groups.concat() + if fraction.is_empty() { "" } else { "." } + fraction;
    let value: f64 = plain.parse().ok().filter(|value: &f64| value.abs() < 1e15)?;
    (is_grouped && unit.as_deref().is_none_or(metric::is_unit)).then_some((value, unit))
}

/// "7:30", "7:30:00" and "7h 30m" in minutes.
fn duration(cell: &str) -> Option<f64> {
    let (hours, rest) = cell.split_once([':', 'h'])?;
    let (minutes, seconds) = rest
        .split_once(':')
        .unwrap_or((rest.trim().trim_end_matches("min").trim_end_matches('m'), "0"));
    let part = |digits: &str, limit: u32| {
        digits.trim().parse::<u32>().ok().filter(|&value| value < limit).map(f64::from)
    };
    Some(part(hours, 1000)? * 60.0 + part(minutes, 60)? + part(seconds, 60)? / 60.0)
}

/// A cell's value and unit, read with what its metric's name says. The error follows "which".
pub fn measure(
    cell: &str,
    mark: DecimalMark,
    name: &Name,
) -> Result<(f64, Option<String>), &'static str> {
    let (value, unit) = read(cell, mark).ok_or("is no number")?;
    let (is_sleep, minutes) = (metric::is_sleep(&name.name), Some("min".to_owned()));
    let factor = name
        .unit
        .as_deref()
        .map(metric::convert)
        .filter(|(stored, _)| *stored == "min")
        .map(|(_, factor)| factor);
    Ok(match (unit.as_deref(), factor) {
        _ if cell.matches(':').count() == 1 && !is_sleep && factor != Some(60.0) => {
            if factor.is_none() && !name.name.contains("pace") {
                return Err("could be hours or minutes; add (h) or (min) to the metric's name");
            }
            (value / 60.0, minutes)
        }
        (Some("m"), _) if is_sleep || factor.is_some() => (value, minutes),
        // Nobody logs a night of 24 minutes, or one of 25 hours.
        (None, None) if name.name == "sleep" && name.unit.is_none() => {
            (if value <= 24.0 { value * 60.0 } else { value }, minutes)
        }
        _ => (value, unit.or(name.unit.clone())),
    })
}

/// A value given in `unit`, in its column's unit, which the first unit seen sets.
pub fn in_unit(
    value: f64,
    unit: Option<String>,
    column: &mut Option<String>,
) -> Result<f64, &'static str> {
    let Some(unit) = unit else { return Ok(value) };
    let (from, to) =
        (metric::convert(&unit), metric::convert(column.get_or_insert_with(|| unit.clone())));
    (from.0 == to.0).then(|| value * from.1 / to.1).ok_or("is in another unit than its column")
}

/// The decimal mark that these cells prove, if they prove one.
pub fn decimal_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<DecimalMark> {
    let mut lead = 0i64;
    for cell in cells.filter(|cell| cell.contains(['.', ','])) {
        let digits = split_unit(cell).0.trim_start_matches(['-', '+']);
        // "0.125" and "1234.567" group nothing.
        let could_group = !digits.starts_with('0')
            && digits.find(['.', ',']).is_some_and(|at| (1..=3).contains(&at));
        let fits = |mark: DecimalMark, other: char| {
            read(cell, mark).is_some() && (could_group || !digits.contains(other))
        };
        lead += i64::from(fits(DecimalMark::Point, ',')) - i64::from(fits(DecimalMark::Comma, '.'));
    }
    (lead != 0).then_some(if lead > 0 { DecimalMark::Point } else { DecimalMark::Comma })
}

/// The mark of a column whose own cells, such as "8,120", prove nothing.
pub fn likely_mark<'a>(
    mut cells: impl Iterator<Item = &'a str>,
    name: &Name,
    file: Option<DecimalMark>,
    delimiter: u8,
) -> Result<DecimalMark, String> {
    let Some(example) = cells.find(|cell| cell.contains(['.', ',']) && resembles(cell)) else {
        return Ok(DecimalMark::Point);
    };
    match (file, delimiter) {
        _ if metric::is_count(&name.name) => {
            Ok(if example.contains(',') { DecimalMark::Point } else { DecimalMark::Comma })
        }
        (Some(mark), _) => Ok(mark),
        // Where the comma is the decimal mark, spreadsheets separate with semicolons.
        (None, b',') => Ok(DecimalMark::Point),
        (None, _) => Err(format!(
            "{example:?} under {:?} is ambiguous: its mark could be decimal or group thousands; \
             import it with --decimal-mark point or --decimal-mark comma",
            name.name
        )),
    }
}

/// A number as the owner types it for the metric `name`, with its unit if it has one.
pub fn typed_number(text: &str, name: &Name) -> Result<(f64, Option<String>), String> {
    let cells = || std::iter::once(text);
    let delimiter = if text.contains(',') { b';' } else { b',' };
    let mark = decimal_mark(cells()).or(likely_mark(cells(), name, None, delimiter).ok());
    let mark = mark.ok_or_else(|| {
        format!("{text:?} is ambiguous; write it without grouping and with a decimal point")
    })?;
    measure(text, mark, name)
        .map_err(|reason| format!("{text:?} {reason}. Values look like 79.6, 175lb or 1h30m"))
}
