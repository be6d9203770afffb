//! Storing a health export.

use std::collections::BTreeMap;
use std::path::Path;

use hub::Result;
use hub::metric::Sample;
use hub::store::Change;

use super::{Import, Outcome, archive};
use crate::formats::health::{Export, fitbit};
use crate::pipeline::Feed;

/// The Fitbit files of one folder that have been read so far.
pub struct Takeout {
    export: Export,
    /// Whether they are all of it, so that they may replace what it gave before.
    is_whole: bool,
}

impl Import<'_> {
    /// Replaces what `path` gave before, between the export's first and last day.
    pub(super) fn health(
        &self,
        export: Result<Export, String>,
        path: &Path,
        kind: &str,
        feed: &mut Feed,
    ) -> Outcome {
        match export {
            Ok(export) if export.readings.is_empty() && export.workouts.is_empty() => {
                let cause = export
                    .faults
                    .into_list()
                    .chain(export.warnings)
                    .next()
                    .map(|cause| format!(": {cause}"));
                Ok(Err(format!(
                    "it holds no measurement and no workout{}",
                    cause.unwrap_or_default()
                )))
            }
            // Health Auto Export can write only what is new since its last run.
            Ok(export) => {
                self.store_export(export, kind != "health-auto-export", path, kind, feed).map(Ok)
            }
            Err(reason) => Ok(Err(reason)),
        }
    }

    /// Reads one file of the Takeout in `root`. `with_the_rest` if the others are being read too.
    pub(super) fn fitbit(
        &mut self,
        root: &Path,
        path: &Path,
        bytes: Result<Vec<u8>, String>,
        with_the_rest: bool,
    ) -> Result<(), String> {
        let takeout = self
            .takeouts
            .entry(root.to_owned())
            .or_insert_with(|| Takeout { export: Export::default(), is_whole: true });
        let part = fitbit::part(path).ok_or(crate::detect::UNKNOWN)?;
        let read = bytes.and_then(|bytes| part.read(&bytes, self.clock, &mut takeout.export));
        takeout.is_whole &= with_the_rest && read.is_ok();
        read
    }

    pub(super) fn store_takeouts(&mut self, feed: &mut Feed) -> Result<()> {
        for (root, Takeout { mut export, is_whole }) in std::mem::take(&mut self.takeouts) {
            export.readings.trim(&fitbit::PADDED, self.clock.now);
            self.store_export(export, is_whole, &root, "fitbit", feed)?;
        }
        Ok(())
    }

    fn store_export(
        &self,
        export: Export,
        replaces: bool,
        path: &Path,
        kind: &str,
        feed: &mut Feed,
    ) -> Result<()> {
        let (source, Export { readings, workouts, faults, warnings }) =
            (archive(path, kind), export);
        let failures = feed.failures();
        faults.into_list().for_each(|fault| feed.fail(&source.name, fault));
        // What could not be read is not thereby deleted.
        let is_whole = replaces && feed.failures() == failures;
        warnings.into_iter().for_each(|warning| feed.warn(&source.name, warning));
        let workouts: BTreeMap<_, _> = workouts.into_iter().collect();
        if let Some((first, last)) =
            workouts.keys().next().zip(workouts.keys().next_back()).filter(|_| is_whole)
        {
            let held = self.store.locators(&source.name, "")?.into_iter();
            let deleted = held.filter(|locator| {
                (first..=last).contains(&locator) && !workouts.contains_key(locator)
            });
            deleted.for_each(|locator| feed.change(&source, Change::Remove { locator }));
        }
        workouts
            .into_iter()
            .try_for_each(|(locator, draft)| feed.put(&source, Some(locator), draft))?;
        if let Some(as_of) = readings.last() {
            // Two training logs may hold different workouts of one day.
            feed.change(
                &source,
                Change::Edition {
                    as_of,
                    is_piece: ["health-auto-export", "training-log"].contains(&kind),
                },
            );
        }
        let change = if replaces { Change::ReplaceSamples } else { Change::MergeSamples };
        readings.drain(self.clock, |name, samples| {
            feed.push(&source, samples.len() * size_of::<Sample>(), move |parsed| {
                parsed.change(change(name, samples))
            })
        })?;
        feed.change(&source, Change::Succeeded);
        Ok(())
    }
}
