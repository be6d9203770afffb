//! A folder of Markdown notes, such as an Obsidian vault, or one task list. It is only read.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use hub::store::Change;
use hub::text::count;
use hub::{Digest, Kind, Result};
use serde::{Deserialize, Serialize};

use super::{Access, Collector, Given, Run, Setup, register};
use crate::decode;
use crate::detect::{FileFormat, HEAD, detect};
use crate::formats::{markdown, todo_txt};
use crate::walk::{self, Found};
use net::fault;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Notes {
    path: PathBuf,
}
register!(Notes);

/// By each file's path.
type Cursor = BTreeMap<String, Known>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Known {
    /// `None` if it was read so soon after a change that it has to be read again.
    stamp: Option<String>,
    /// A hash, by which it is recognised under a new name.
    content: i64,
    /// The path that it had first, which its ids and locators are made of.
    origin: String,
}

impl Setup for Notes {
    const KIND: &str = "notes";
    const ABOUT: &str = "A folder of Markdown notes with their checkboxes, or a todo.txt: --path";

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self { path: given.path()? })
    }
}

impl Notes {
    /// Whether it holds anything that the mount point of an absent disk would not.
    fn is_in_use(&self) -> bool {
        let counts = |name: &[u8]| !name.starts_with(b".") || name == b".obsidian";
        self.path
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .any(|entry| counts(entry.file_name().as_encoded_bytes()))
    }

    fn files(&self, excluded: &[PathBuf]) -> Result<Vec<Found>> {
        let is_hidden = |path: &Path| {
            path.file_name().is_some_and(|name| {
                name.as_encoded_bytes().starts_with(b".") || name == "node_modules"
            })
        };
        let is_text = |path: &Path| {
            path.extension().is_some_and(|own| {
                ["md", "markdown", "txt"].iter().any(|text| own.eq_ignore_ascii_case(text))
            })
        };
        let mut files = walk::followed(&self.path, excluded, is_hidden).map_err(fault)?;
        // An emptied note counts as deleted, so that its last text stays.
        let is_file = self.path.is_file();
        files.retain(|file| file.size > 0 && (is_file || is_text(&file.path)));
        Ok(files)
    }
}

impl Collector for Notes {
    fn location(&self) -> String {
        self.path.display().to_string()
    }

    fn test(&self, _: &Access) -> Result<String> {
        Ok(count(self.files(&[])?.len(), "note"))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        let (saved, files): (Cursor, _) = (run.cursor()?, self.files(run.excluded)?);
        if files.is_empty() && !saved.is_empty() && !self.is_in_use() {
            return Err(fault(format!(
                "{} is empty; mount it, or remove the source if that is as it should be",
                self.path.display()
            )));
        }
        let name = |file: &Found| file.path.display().to_string();
        let present: HashSet<String> = files.iter().map(name).collect();
        let mut vanished: Vec<(&String, &Known)> =
            saved.iter().filter(|(path, _)| !present.contains(*path)).collect();
        let mut folders = vanished.iter().flat_map(|(path, _)| Path::new(path).ancestors().skip(1));
        if let Some(link) = folders.find(|folder| folder.is_symlink() && !folder.exists()) {
            return Err(fault(format!(
                "{} leads nowhere; mount it, or delete the link",
                link.display()
            )));
        }
        let (taken, mut cursor): (HashSet<&str>, _) =
            (saved.values().map(|known| known.origin.as_str()).collect(), Cursor::new());
        for file in files {
            let (path, stamp) = (name(&file), Some(file.stamp()));
            let known = saved.get(&path);
            cursor.extend(known.map(|known| (path.clone(), known.clone())));
            if known.is_some_and(|known| known.stamp == stamp) {
                continue;
            }
            let stamp = stamp.filter(|_| file.unsettled().is_zero());
            let bytes = match std::fs::File::open(&file.path)
                .map_err(|error| error.to_string())
                .and_then(|input| markdown::check_size(file.size as usize).map(|()| input))
                .and_then(|input| crate::import::read(input, file.size))
            {
                Ok(bytes) => bytes,
                Err(reason) => {
                    run.feed.fail(&path, reason);
                    continue;
                }
            };
            let content = Digest::of(&bytes).short();
            // Renamed, or moved to another folder and edited.
            let mut renamed = || {
                let same = vanished.iter().position(|(_, old)| old.content == content);
                let at = same.or_else(|| {
                    vanished
                        .iter()
                        .position(|(old, _)| Path::new(old).file_name() == file.path.file_name())
                })?;
                Some(vanished.swap_remove(at).1.origin.clone())
            };
            let fresh = || {
                (1..)
                    .map(|nth| path.clone() + &"'".repeat(nth - 1))
                    .find(|origin| !taken.contains(origin.as_str()))
            };
            let origin = known
                .map(|known| known.origin.clone())
                .or_else(&mut renamed)
                .or_else(fresh)
                .unwrap_or_default();
            if known.is_none_or(|known| known.content != content) {
                put(&file, bytes, origin.clone(), run)?;
            }
            cursor.insert(path, Known { stamp, content, origin });
        }
        if cursor != saved {
            let origins: HashSet<&str> =
                cursor.values().map(|known| known.origin.as_str()).collect();
            let is_gone = |locator: &String| {
                locator.rsplit_once('\n').is_none_or(|(origin, _)| !origins.contains(origin))
            };
            run.remove(run.held("")?.into_iter().filter(is_gone))?;
            run.save(&cursor);
        }
        Ok(())
    }
}

/// Replaces the note and the tasks that a file gave.
fn put(file: &Found, bytes: Vec<u8>, origin: String, run: &mut Run<'_>) -> Result<()> {
    let (held, path) = (run.held(&format!("{origin}\n"))?, file.path.clone());
    let second = jiff::Timestamp::try_from(file.modified)
        .and_then(|time| jiff::Timestamp::from_second(time.as_second()));
    let modified = second.ok().map(|second| run.clock.dated(second));
    run.feed.push(&run.source, bytes.len(), move |parsed| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_list = detect(&path, &bytes[..bytes.len().min(HEAD)]) == Ok(FileFormat::TodoTxt);
        let drafts = if is_list {
            todo_txt::drafts(&decode::text(&bytes), &origin)
        } else {
            markdown::drafts(bytes, &origin, &stem, modified)
        };
        // A note is its tasks' project, unless it is a daily note.
        let project = Some(hub::text::one_line(&stem))
            .filter(|stem| !is_list && !stem.starts_with(char::is_numeric));
        let mut gone: HashSet<String> = held.into_iter().collect();
        for (locator, draft) in drafts {
            let locator = format!("{origin}\n{locator}");
            let labels = Vec::from_iter(
                project.clone().filter(|_| draft.content.details.kind() == Kind::Task),
            );
            gone.remove(&locator);
            parsed.put(Some(locator), labels, draft);
        }
        gone.into_iter().for_each(|locator| parsed.change(Change::Remove { locator }));
    })
}
