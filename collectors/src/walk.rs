//! Finds what there is to import below the paths that the owner gave.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::pipeline::Feed;
use crate::sources::maildir;

pub enum Input {
    /// One that the owner named. Its files follow.
    Folder(PathBuf),
    Maildir(PathBuf),
    /// `named` if the owner gave this very path, and not a folder above it.
    File {
        path: PathBuf,
        size: u64,
        named: bool,
    },
}

/// `own` are the hub's home and mirror, which are never read.
pub fn inputs(paths: &[PathBuf], own: &[PathBuf], feed: &mut Feed) -> Vec<Input> {
    let own: Vec<PathBuf> = own.iter().filter_map(|path| path.canonicalize().ok()).collect();
    // A file that the owner merely keeps in the home folder can be imported by name.
    let is_own = |path: &Path| {
        own.iter().any(|own| path == own || (path.starts_with(own) && !own.join("hub.db").exists()))
    };
    let mut inputs = Vec::new();
    for given in paths {
        match given.canonicalize() {
            Ok(path) if is_own(&path) => {
                feed.fail(given.display(), "it is part of the hub's own mirror or store")
            }
            Ok(path) => list(&path, &own, &mut inputs, feed),
            Err(error) => feed.fail(given.display(), error),
        }
    }
    inputs
}

fn list(root: &Path, own: &[PathBuf], inputs: &mut Vec<Input>, feed: &mut Feed) {
    if root.is_dir() {
        inputs.push(Input::Folder(root.to_owned()));
    }
    let mut entries = WalkDir::new(root).follow_links(true).into_iter();
    let (mut found, mut in_maildir) = (Vec::new(), None::<PathBuf>);
    while let Some(entry) = entries.next() {
        let (entry, size) =
            match entry.and_then(|entry| entry.metadata().map(|data| (entry, data.len()))) {
                Ok(found) => found,
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => {
                    let path = error.path().unwrap_or(root).display().to_string();
                    feed.fail(path, io::Error::from(error).kind());
                    continue;
                }
            };
        let (path, named) = (entry.path(), entry.depth() == 0);
        if entry.file_type().is_dir() {
            let covered = in_maildir.as_ref().is_some_and(|root| path.starts_with(root));
            if path.canonicalize().is_ok_and(|real| own.contains(&real)) {
                entries.skip_current_dir();
            } else if !covered && maildir::is_tree(path) {
                inputs.push(Input::Maildir(path.to_owned()));
                in_maildir = Some(path.to_owned());
            } else if !named && (is_companion(path) || (covered && maildir::is_part(path))) {
                entries.skip_current_dir();
            }
        } else if !entry.file_type().is_file() {
            feed.fail(path.display(), "it is no ordinary file; save it to one first");
        } else if named || !is_companion(path) {
            feed.expect(size);
            found.push((path.to_owned(), size, named));
        }
    }
    found.sort();
    inputs.extend(found.into_iter().map(|(path, size, named)| Input::File { path, size, named }));
}

/// A file in a followed folder.
pub struct Found {
    pub path: PathBuf,
    pub size: u64,
    /// When it was last written or moved.
    pub changed: SystemTime,
    pub modified: SystemTime,
}

impl Found {
    /// A file that changed this recently may still be changing, even without its time moving.
    pub const GRAIN: Duration = Duration::from_secs(2);

    pub fn at(path: PathBuf) -> io::Result<Self> {
        let data = path.metadata()?;
        let modified = data.modified()?;
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            SystemTime::UNIX_EPOCH
                + Duration::new(data.ctime().max(0) as u64, data.ctime_nsec() as u32)
        };
        #[cfg(not(unix))]
        let changed = modified;
        Ok(Self { path, size: data.len(), changed, modified })
    }

    /// It differs whenever the content does.
    pub fn stamp(&self) -> String {
        format!(
            "{} {}",
            self.size,
            self.changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos()
        )
    }

    /// How long until it has been left alone for [`Self::GRAIN`].
    pub fn unsettled(&self) -> Duration {
        Self::GRAIN.saturating_sub(self.changed.elapsed().unwrap_or_default())
    }
}

/// Every file at or below `root`, in order, but for those that are `passed_over` or the hub's `own`.
/// An error means that the listing is not complete.
pub fn followed(
    root: &Path,
    own: &[PathBuf],
    passed_over: impl Fn(&Path) -> bool,
) -> Result<Vec<Found>, String> {
    let real = root.canonicalize().map_err(|_| {
        format!("{} is not there; mount it, or correct its path in config.toml", root.display())
    })?;
    let own: Vec<PathBuf> = own.iter().filter_map(|path| path.canonicalize().ok()).collect();
    if own.iter().any(|own| real == *own || (real.starts_with(own) && !own.join("hub.db").exists()))
    {
        return Err(format!("{} is part of the hub's own mirror or store", root.display()));
    }
    let is_own = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir()
            && entry.path().canonicalize().is_ok_and(|real| own.contains(&real))
    };
    let entries = WalkDir::new(real).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries
        .filter_entry(|entry| entry.depth() == 0 || !(passed_over(entry.path()) || is_own(entry)))
    {
        let found = match entry {
            Ok(entry) if entry.file_type().is_file() => Found::at(entry.into_path()),
            Err(error) if error.loop_ancestor().is_none() => Err(error.into()),
            _ => continue,
        };
        match found {
            // A broken link, or a file that has just been moved.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            found => files.push(found.map_err(|error| error.to_string())?),
        }
    }
    Ok(files)
}

/// Whether this is something that a program keeps beside the data, and holds none of it.
pub fn is_companion(path: &Path) -> bool {
    const NAMES: &str = "Thumbs.db desktop.ini table_of_contents maildirfolder maildirsize subscriptions \
        msgFilterRules.dat popstate.dat filterlog.html junklog.html archive_browser.html MailData";
    const ENDINGS: [&str; 4] = [".msf", ".plist", ".emlxpart", ".mozmsgs"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_vault_media = || {
        let is_media = [
            "png", "jpg", "jpeg", "gif", "webp", "svg", "pdf", "canvas", "base", "mp3", "m4a",
            "mp4", "heic",
        ]
        .iter()
        .any(|media| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(media)));
        is_media && path.ancestors().skip(1).any(|folder| folder.join(".obsidian").is_dir())
    };
    [".", "dovecot", "courierimap"].iter().any(|start| name.starts_with(start))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || NAMES.split_whitespace().any(|known| known == name)
        || (name == "Attachments" && path.with_file_name("Messages").is_dir())
        || is_vault_media()
        || crate::formats::health::apple::is_extra(path)
}
