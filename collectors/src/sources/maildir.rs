//! A Maildir or a tree of them. Mail is read once; after that only file names are.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hub::store::{Change, Store};
use hub::{Error, Result, label};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Access, Audit, Collector, Given, NOT_FETCHED, Run, Setup, register, saved_cursor};
use crate::formats::mail;

/// `tmp` holds half-delivered files.
const PARTS: [&str; 2] = ["new", "cur"];
/// A folder changed this recently may change again without its time moving.
const TIME_GRAIN: Duration = Duration::from_secs(2);
/// What one mail counts for on the progress bar, where files count by their bytes.
const NOMINAL_SIZE: u64 = 8 << 10;

/// When each `cur` and `new` last changed, as of the last complete run.
type Times = BTreeMap<String, SystemTime>;

pub fn is_tree(path: &Path) -> bool {
    path.join("cur").is_dir() || (path.join("new").is_dir() && path.join("tmp").is_dir())
}

/// Whether `path` is the `cur`, `new` or `tmp` of a Maildir.
pub fn is_part(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == "cur" || name == "new" || name == "tmp")
        && path.parent().is_some_and(is_tree)
}

/// The Maildirs at and below `root`.
pub fn folders(root: &Path) -> Result<Vec<PathBuf>, String> {
    if !root.exists() {
        return Err(format!(
            "{} is not there; mount it, or correct its path in config.toml",
            root.display()
        ));
    }
    let mut folders = Vec::new();
    // Sorting, or filtering after the fact, would list every `cur`.
    let mut entries = WalkDir::new(root).follow_links(true).into_iter();
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) if !entry.file_type().is_dir() => {}
            Ok(entry) if is_part(entry.path()) || entry.file_name() == ".notmuch" => {
                entries.skip_current_dir()
            }
            Ok(entry) => folders.extend(is_tree(entry.path()).then(|| entry.into_path())),
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                return Err(error.to_string());
            }
        }
    }
    if folders.is_empty() {
        return Err(format!(
            "{} is no Maildir: it has no `cur` folder, nor has any folder in it",
            root.display()
        ));
    }
    folders.sort();
    Ok(folders)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub path: PathBuf,
}

impl Settings {
    fn listing(&self) -> Result<Listing> {
        folders(&self.path).and_then(|folders| list(&self.path, &folders)).map_err(Error::Refused)
    }
}

impl Setup for Settings {
    const KIND: &str = "maildir";
    const ABOUT: &str = "Mail from a Maildir or a tree of them: --path";

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self { path: given.path()? })
    }
}
register!(Settings);

impl Collector for Settings {
    fn location(&self) -> String {
        self.path.display().to_string()
    }

    fn test(&self, _: &Access) -> Result<String> {
        Ok(hub::text::count(self.listing()?.len(), "message"))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        let times = times(&folders(&self.path).map_err(Error::Refused)?);
        // An import says how many mails it knew already, so it always lists.
        if run.source.standing
            && times.is_some()
            && times == saved_cursor(run.store, &run.source.name)?
        {
            return Ok(());
        }
        let (listing, failures) = (self.listing()?, run.feed.failures());
        run.change(Change::Cursor(None));
        reconcile(listing, run)?;
        // Without a cursor the next run lists again, and so retries what this one missed.
        if let Some(times) = times.filter(|_| run.feed.failures() == failures) {
            run.save(&times);
        }
        Ok(())
    }

    fn audit(&self, name: &str, _: &Access, store: &Store) -> Result<Option<Audit>> {
        let mut listing = self.listing()?;
        let listed = listing.len();
        store.visit_places(name, "", |locator, _| drop(listing.remove(locator)))?;
        let reason = |entry: &Entry| {
            entry.read().err().map_or(NOT_FETCHED.into(), |error| error.to_string())
        };
        Ok(Some(Audit {
            listed,
            missing: listing
                .values()
                .map(|entry| (entry.path().display().to_string(), reason(entry)))
                .collect(),
        }))
    }
}

fn times(folders: &[PathBuf]) -> Option<Times> {
    let mut times = Times::new();
    for part in folders
        .iter()
        .flat_map(|folder| PARTS.map(|part| folder.join(part)))
        .filter(|part| part.is_dir())
    {
        let modified = fs::metadata(&part).and_then(|data| data.modified()).ok()?;
        modified.elapsed().ok().filter(|age| *age > TIME_GRAIN)?;
        times.insert(part.display().to_string(), modified);
    }
    Some(times)
}

/// A `cur` or `new`.
struct Part {
    path: PathBuf,
    label: String,
}

/// Files by their locator: the folder and the file's name up to its flags, which moving from
/// `new` to `cur` and flagging leave alone.
type Listing = foldhash::HashMap<Box<str>, Entry>;

struct Entry {
    part: Arc<Part>,
    name: Box<std::ffi::OsStr>,
}

fn list(root: &Path, folders: &[PathBuf]) -> Result<Listing, String> {
    let mut listing = Listing::default();
    for folder in folders {
        let relative = folder.strip_prefix(root).unwrap_or(folder).to_string_lossy();
        for path in PARTS.map(|part| folder.join(part)).into_iter().filter(|path| path.is_dir()) {
            let part = Arc::new(Part { path, label: folder_label(root, &relative) });
            let named = |error: io::Error| format!("{}: {error}", part.path.display());
            for entry in fs::read_dir(&part.path).map_err(named)? {
                let name = entry.map_err(named)?.file_name().into_boxed_os_str();
                let text = name.to_string_lossy();
                if !text.starts_with('.') {
                    listing.insert(
                        [&relative, "/", split_flags(&text).0].concat().into(),
                        Entry { part: Arc::clone(&part), name },
                    );
                }
            }
        }
    }
    Ok(listing)
}

/// Maildir++ writes the folder Work/Bills as `.Work.Bills`.
fn folder_label(root: &Path, relative: &str) -> String {
    let last = relative.rsplit('/').next().unwrap_or(relative);
    let own = label::named(&if last.is_empty() {
        root.file_name().unwrap_or_default().to_string_lossy()
    } else {
        last.into()
    });
    match last.strip_prefix('.') {
        Some(dotted) => label::named(&dotted.replace('.', "/")),
        // In a tree of accounts, `work/Sent` is a Sent folder.
        None if own.starts_with('\\')
            && (relative.matches('/').count() < 2 || relative.contains('[')) =>
        {
            own
        }
        None if relative.is_empty() => label::INBOX.into(),
        None => label::named(relative),
    }
}

/// Where `:` is not allowed in file names, `;` or `!` stands in for it.
fn split_flags(name: &str) -> (&str, &str) {
    let comma = name
        .rfind(',')
        .filter(|&at| matches!(name.as_bytes()[..at], [.., b':' | b';' | b'!', b'2']));
    comma.map_or((name, ""), |at| (&name[..at - 2], &name[at + 1..]))
}

impl Entry {
    fn path(&self) -> PathBuf {
        self.part.path.join(&*self.name)
    }

    fn labels(&self) -> impl Iterator<Item = &str> {
        let flags = split_flags(self.name.to_str().unwrap_or_default()).1;
        let flagged = [
            ('F', label::STARRED),
            ('R', label::ANSWERED),
            ('D', label::DRAFTS),
            ('T', label::TRASH),
        ];
        let labels =
            flagged.into_iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, label)| label);
        std::iter::once(self.part.label.as_str())
            .chain(labels)
            .chain((!flags.contains('S')).then_some(label::UNREAD))
    }

    /// A file's name starts with the second of its delivery.
    fn delivered(&self) -> Option<Timestamp> {
        let second = self.name.to_str()?.split(['.', '_']).next()?.parse().ok()?;
        Timestamp::from_second(second)
            .ok()
            .filter(|_| (100_000_000..10_000_000_000).contains(&second))
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        let path = self.path();
        let data = fs::metadata(&path)?;
        if !data.is_file() || data.len() > mail::LARGEST as u64 {
            return Err(io::Error::other(if data.is_file() {
                mail::too_large()
            } else {
                "it is no ordinary file".into()
            }));
        }
        let mut raw = Vec::with_capacity(data.len() as usize + 1);
        fs::File::open(path)?.take(data.len()).read_to_end(&mut raw)?;
        Ok(raw)
    }
}

/// Feeds the difference between the listing and the store.
fn reconcile(mut listing: Listing, run: &mut Run<'_>) -> Result<()> {
    let (mut changes, mut unchanged) = (Vec::new(), 0);
    run.store.visit_places(&run.source.name, "", |locator, held| {
        match listing.remove(locator) {
            Some(entry) if held.lines().eq(entry.labels()) => unchanged += 1,
            Some(entry) => changes.push(Change::Relabel {
                locator: locator.into(),
                labels: entry.labels().map(str::to_owned).collect(),
            }),
            // Importing mail only ever appends.
            None => changes
                .extend(run.source.standing.then(|| Change::Remove { locator: locator.into() })),
        }
    })?;
    run.feed.skip_unchanged(unchanged);

    let mut fresh: Vec<_> = listing.into_iter().collect();
    fresh.sort_unstable_by(|(_, a), (_, b)| b.name.cmp(&a.name));
    run.feed.expect(fresh.len() as u64 * NOMINAL_SIZE);
    for (locator, entry) in fresh {
        run.feed.advance(NOMINAL_SIZE);
        match entry.read() {
            Ok(raw) => run.put_mail(
                locator.into(),
                entry.labels().map(str::to_owned).collect(),
                raw,
                entry.delivered(),
            )?,
            // A mail program renamed it just now. That moved the folder's time, so the next run finds it.
            Err(error) if error.kind() == io::ErrorKind::NotFound && !entry.path().is_symlink() => {
            }
            Err(error) => run.feed.fail(entry.path().display(), error),
        }
    }
    // Removals come last, so that a mail that moved is never without a place.
    changes.into_iter().try_for_each(|change| run.queue(change))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_are_labelled_in_every_layout() {
        let named = |relative: &str| folder_label(Path::new("/mail"), relative);
        assert_eq!(named(""), label::INBOX);
        assert_eq!(named(".Sent"), label::SENT);
        assert_eq!(named(".Work.Bills"), "Work/Bills");
        assert_eq!(named("work/[Gmail]/Trash"), label::TRASH);
        assert_eq!(named("work/Projects/Spam"), "work/Projects/Spam");
    }
}
