//! Compares the files on disk with the store.

use std::collections::HashSet;
use std::path::PathBuf;

use walkdir::WalkDir;

use super::{Mirror, file, in_parallel};
use crate::Result;
use crate::store::{Holds, Store};

/// The folders that the mirror writes in. Whatever else shares its place is not looked at.
const FOLDERS: [&str; 10] = [
    "mail", "calendar", "tasks", "notes", "metrics", "people", "workouts", "feeds", "weather",
    "uptime",
];

#[derive(Debug, Default)]
pub struct Findings {
    pub files: usize,
    pub faults: Vec<String>,
    /// Files that the owner had edited, kept under another name.
    pub set_aside: Vec<PathBuf>,
}

impl Mirror {
    /// Renders every document again and compares it with its file. Changes nothing.
    pub fn check(&self, store: &Store) -> Result<Findings> {
        let mut findings = Findings::default();
        if !self.folder.is_dir() {
            findings.faults.push(format!("{} is missing", self.folder.display()));
            return Ok(findings);
        }
        let results =
            in_parallel(store, &store.documents_after(0, u32::MAX)?, |store, document| {
                let Some(page) = self.page(store, document)? else { return Ok(None) };
                let path = self.folder.join(&document.path);
                let fault = match file::read(&path)? {
                    Some(bytes) if bytes == page.as_bytes() => None,
                    Some(bytes) if file::is_untouched(&bytes) => Some("is out of date"),
                    Some(_) => Some("was edited"),
                    None => Some("is missing"),
                };
                Ok(Some((path, fault)))
            })?;
        findings.files = results.len();
        findings.faults.extend(
            results
                .iter()
                .filter_map(|(path, fault)| Some(format!("{} {}", path.display(), (*fault)?))),
        );
        let strays = self.files_besides(&results.into_iter().map(|(path, _)| path).collect())?;
        findings
            .faults
            .extend(strays.iter().map(|path| format!("{} is not in the store", path.display())));
        findings.set_aside = self.files().filter(|path| file::is_set_aside(path)).collect();
        Ok(findings)
    }

    /// Deletes the files that are named after these ids whether or not the owner has edited them, and the copies set aside.
    pub fn erase(&self, ids: &HashSet<String>) -> Result<()> {
        let is_meant = |file: &PathBuf| {
            let name = file.file_prefix().unwrap_or_default().to_string_lossy();
            name.rsplit_once('-').is_some_and(|(_, id)| ids.contains(id))
        };
        self.forget_progress()?;
        for path in Vec::from_iter(self.files().filter(is_meant)) {
            // An empty file counts as untouched, and goes with its empty folders.
            std::fs::write(&path, "")
                .map_err(|cause| crate::Error::File { path: path.clone(), cause })?;
            file::remove(&path)?;
        }
        Ok(())
    }

    /// Files of ours that belong to no document.
    pub(super) fn strays(&self, store: &Store) -> Result<Vec<PathBuf>> {
        if self.files().next().is_none() {
            return Ok(Vec::new());
        }
        let documents = store
            .documents_after(0, u32::MAX)?
            .into_iter()
            .filter(|document| document.holds != Holds::Nothing);
        self.files_besides(&documents.map(|document| self.folder.join(document.path)).collect())
    }

    fn files_besides(&self, expected: &HashSet<PathBuf>) -> Result<Vec<PathBuf>> {
        let mut strays = Vec::new();
        for path in
            self.files().filter(|path| !expected.contains(path) && !file::is_set_aside(path))
        {
            // The owner's own files may live among ours.
            if file::read(&path)?
                .is_some_and(|bytes| !bytes.is_empty() && file::is_untouched(&bytes))
            {
                strays.push(path);
            }
        }
        Ok(strays)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let entries =
            FOLDERS.iter().flat_map(|name| WalkDir::new(self.folder.join(name))).flatten();
        let paths =
            entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
    }
}
