//! A folder whose files are imported, each once it is completely written.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use hub::Result;
use hub::text::count;
use serde::{Deserialize, Serialize};

use super::{Access, Collector, Given, Run, Setup, register};
use crate::detect::UNKNOWN;
use crate::formats::health::fit::NO_ACTIVITY;
use crate::formats::table::Options;
use crate::import::Import;
use crate::walk::{self, Found};
use net::fault;

/// What browsers and sync programs call a file until it is whole.
const UNFINISHED: [&str; 9] =
    [".part", ".partial", ".crdownload", ".download", ".tmp", ".temp", ".filepart", ".!sync", "~"];

#[derive(Serialize, Deserialize)]
struct DropFolder {
    path: PathBuf,
    #[serde(flatten)]
    answers: Options,
}
register!(DropFolder);

/// By each file's path: its stamp when it was read, and why it was refused.
type Cursor = BTreeMap<String, (String, Option<String>)>;

impl Setup for DropFolder {
    const KIND: &str = "drop";
    const ABOUT: &str = "A folder in which every file that lands is imported: --path";
    const OPTIONS: &[(&str, &str)] = &[
        ("date-order", "For a drop folder: as for `hub import`"),
        ("decimal-mark", "For a drop folder: as for `hub import`"),
        ("weight-unit", "For a drop folder: as for `hub import`"),
        ("distance-unit", "For a drop folder: as for `hub import`"),
    ];

    fn new(given: &mut Given) -> Result<Self, String> {
        let answers = Options {
            date_order: given.parsed("date-order")?,
            decimal_mark: given.parsed("decimal-mark")?,
            weight_unit: given.parsed("weight-unit")?,
            distance_unit: given.parsed("distance-unit")?,
        };
        Ok(Self { path: given.path()?, answers })
    }
}

impl DropFolder {
    fn files(&self, excluded: &[PathBuf]) -> Result<Vec<Found>> {
        let is_unfinished = |path: &Path| {
            UNFINISHED.iter().any(|ending| path.to_string_lossy().to_lowercase().ends_with(ending))
        };
        let mut files = walk::followed(&self.path, excluded, |path| {
            walk::is_companion(path) || is_unfinished(path)
        })
        .map_err(fault)?;
        files.retain(|file| file.size > 0);
        Ok(files)
    }
}

impl Collector for DropFolder {
    fn location(&self) -> String {
        self.path.display().to_string()
    }

    fn test(&self, _: &Access) -> Result<String> {
        Ok(count(self.files(&[])?.len(), "file"))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        let (saved, mut cursor, mut new): (Cursor, _, _) =
            (run.cursor()?, Cursor::new(), Vec::new());
        // A file that was refused for want of an answer is read again once there is one.
        let stamp = |file: &Found, refused: bool| {
            format!(
                "{} {}",
                file.stamp(),
                if refused { format!("{:?}", self.answers) } else { String::new() }
            )
        };
        for file in self.files(run.excluded)? {
            match saved
                .get_key_value(&file.path.display().to_string())
                .filter(|(_, known)| known.0 == stamp(&file, known.1.is_some()))
            {
                Some((path, known)) => drop(cursor.insert(path.clone(), known.clone())),
                None => new.push(file),
            }
        }
        let mut import = Import::new(run.store, run.clock, self.answers, run.excluded);
        for file in completely_written(new, run) {
            let refusal = match import.file(&file.path, file.size, true, run.feed)? {
                // A stray photo is no fault. An error page in place of a file that has given data is.
                Err(reason)
                    if [UNKNOWN, NO_ACTIVITY].contains(&reason.as_str())
                        && run.store.source(&file.path.to_string_lossy())?.is_none() =>
                {
                    run.feed.warn(file.path.display(), reason);
                    None
                }
                outcome => outcome.err(),
            };
            cursor.insert(
                file.path.display().to_string(),
                (stamp(&file, refusal.is_some()), refusal),
            );
        }
        if !import.finish(run.feed)?.is_empty() {
            run.feed.warn(
                self.path.display(),
                "a list of feeds adds sources only through `hub import`".into(),
            );
        }
        // Data is missing for as long as a refused file lies there, so every run says so.
        for (path, (_, refusal)) in &cursor {
            refusal.iter().for_each(|reason| run.feed.fail(path, reason));
        }
        if cursor != saved {
            run.save(&cursor);
        }
        Ok(())
    }
}

/// Those of `files` that stay as they are for a moment, and that nobody has open for writing.
fn completely_written(mut files: Vec<Found>, run: &mut Run<'_>) -> Vec<Found> {
    let Some(wait) = files.iter().map(Found::unsettled).max() else { return files };
    std::thread::sleep(wait);
    let open = open_for_writing();
    files.retain(|file| {
        let is_whole = !open.contains(&file.path)
            && Found::at(file.path.clone()).is_ok_and(|now| now.stamp() == file.stamp());
        if !is_whole {
            run.feed.warn(
                file.path.display(),
                "it is still being written, and is left for the next sync".into(),
            );
        }
        is_whole
    });
    files
}

/// A download that has stalled looks finished. Linux can tell, for the owner's own processes.
fn open_for_writing() -> HashSet<PathBuf> {
    let list = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let handles = list("/proc".into()).flat_map(|process| list(process.path().join("fd")));
    let writing =
        handles.filter(|handle| handle.metadata().is_ok_and(|link| !link.permissions().readonly()));
    writing.filter_map(|handle| handle.path().read_link().ok()).collect()
}
