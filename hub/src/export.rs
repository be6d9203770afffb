//! All that the store holds, in formats that other programs read.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::store::Store;
use crate::{AtPath, Format, Kind, Result, Signal, files};

/// A new file that is written through a buffer, and is on the disk once it is closed.
pub struct Output(pub BufWriter<File>, pub PathBuf);

impl Output {
    pub fn new(path: PathBuf) -> Result<Self> {
        Ok(Self(
            BufWriter::with_capacity(
                1 << 18,
                files::private().create_new(true).open(&path).at(&path)?,
            ),
            path,
        ))
    }

    fn line(&mut self, line: impl std::fmt::Display) -> Result<()> {
        writeln!(self.0, "{line}").at(&self.1)
    }

    pub fn close(mut self) -> Result<()> {
        self.0.flush().and_then(|()| self.0.get_ref().sync_all()).at(&self.1)
    }
}

fn ending(format: Format) -> &'static str {
    match format {
        Format::Mime => "eml",
        Format::Ics => "ics",
        Format::TodoTxt => "txt",
        Format::Checkbox | Format::Markdown => "md",
        Format::Vcard => "vcf",
        Format::Sets => "csv",
        Format::AppleWorkout => "xml",
        Format::Gpx => "gpx",
        Format::Fit => "fit",
        Format::Todoist
        | Format::AutoExport
        | Format::FitbitExercise
        | Format::Article
        | Format::Weather
        | Format::Uptime
        | Format::JsonLine => "json",
    }
}

/// Hands each mail's original to `mail`, and writes all else into `folder`. Gives the number of signals.
pub fn all(
    store: &Store,
    folder: &Path,
    mut mail: impl FnMut(&Signal, &[u8]) -> Result<()>,
) -> Result<usize> {
    let (_frozen, mut signals) = (store.freeze()?, Output::new(folder.join("signals.jsonl"))?);
    let keys = store.versions()?;
    for &(key, _) in &keys {
        let (signal, original, places) =
            (store.signal(key)?, store.original(key)?, store.places(key)?);
        let file = (signal.kind() != Kind::Mail)
            .then(|| format!("{}/{}.{}", signal.kind().name(), signal.id, ending(original.format)));
        match file.as_ref().map(|file| folder.join(file)) {
            Some(path) => files::create_folder(path.parent().unwrap_or(folder))
                .and_then(|()| files::replace(&path, &original.bytes))?,
            None => mail(&signal, &original.bytes)?,
        }
        let places = Vec::from_iter(places.0.iter().map(
            |place| json!({ "source": place.source, "labels": place.labels, "gone": place.gone }),
        ));
        signals.line(json!({
            "id": signal.id, "kind": signal.kind(), "title": signal.title, "date": signal.instant(), "removed": signal.removed, "file": file,
            "places": places, "decisions": store.decisions_on(key)?, "details": signal.details, "text": store.body(key)?.text,
        }))?;
    }
    let [mut days, mut samples, mut record] = [
        Output::new(folder.join("metrics.csv"))?,
        Output::new(folder.join("samples.csv"))?,
        Output::new(folder.join("record.jsonl"))?,
    ];
    days.line("date,metric,value,unit").and(samples.line("time,metric,value,unit,source"))?;
    // A spreadsheet would take a cell that starts so for a formula.
    let cell = |text: &str| {
        format!(
            "\"{}{}\"",
            if text.starts_with(['=', '+', '-', '@']) { "'" } else { "" },
            text.replace('"', "\"\"")
        )
    };
    for metric in store.metrics()? {
        let (name, unit) = (cell(&metric.name), cell(metric.unit.as_deref().unwrap_or_default()));
        let all = jiff::civil::Date::MIN..jiff::civil::Date::MAX;
        store.metric_days(&metric, all)?.iter().try_for_each(|day| {
            days.line(format_args!("{},{name},{},{unit}", day.date, day.value))
        })?;
        store.visit_samples(&metric, |time, value, source| {
            samples.line(format_args!("{time},{name},{value},{unit},{}", cell(source)))
        })?;
    }
    store
        .latest_record(None, u32::MAX)?
        .iter()
        .rev()
        .try_for_each(|entry| record.line(json!(entry)))?;
    [signals, days, samples, record].into_iter().try_for_each(Output::close).map(|()| keys.len())
}
