//! Files and locks that only the owner can open.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{AtPath, Result};

/// Creates a folder and its missing parents, for the owner alone.
pub fn create_folder(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).at(path)
}

/// Options for writing a file that, if new, only the owner can read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Replaces a file in one step, so that no reader sees half of it.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    swap_in(path, |file| file.write_all(bytes))
}

/// As [`replace`], for what cannot be made again: a power cut leaves the old file or the new.
pub fn replace_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    swap_in(path, |file| file.write_all(bytes).and_then(|()| file.sync_all()))
}

fn swap_in(path: &Path, fill: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
    let mut file =
        tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("."))).at(path)?;
    fill(file.as_file_mut()).at(path)?;
    file.persist(path).map(drop).map_err(|failure| failure.error).at(path)
}

/// Creates a file in `folder` under a stranger's `name`, made safe. It never replaces one.
pub fn create_named(folder: &Path, name: &str) -> Result<(PathBuf, File)> {
    let last = crate::text::one_line(name.rsplit(['/', '\\']).next().unwrap_or_default());
    let safe: String = last
        .chars()
        .map(|c| if c.is_alphanumeric() || " .,_-+()".contains(c) { c } else { '_' })
        .collect();
    let safe = Some(safe.trim_start_matches(['.', '-', ' ']).trim_end_matches(['.', ' ']))
        .filter(|safe| !safe.is_empty())
        .unwrap_or("attachment");
    let (stem, extension) =
        safe.split_at(safe.rfind('.').filter(|dot| safe.len() - dot <= 16).unwrap_or(safe.len()));
    let mut number = 1;
    loop {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        let path =
            folder.join(format!("{}{suffix}{extension}", &stem[..stem.floor_char_boundary(200)]));
        match private().create_new(true).open(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            opened => return opened.at(&path).map(|file| (path, file)),
        }
    }
}

/// With `~` for the user's own folder.
pub fn without_tilde(path: &Path) -> PathBuf {
    let inside =
        path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    inside.unwrap_or(path.into())
}

/// A path as it is typed or dragged into a prompt, where no shell has taken off its quoting.
pub fn typed(answer: &str) -> PathBuf {
    let mut characters = answer.trim_matches(['\'', '"']).chars();
    let unescaped = std::iter::from_fn(|| {
        characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) })
    });
    if Path::new(answer).exists() {
        answer.into()
    } else {
        without_tilde(String::from_iter(unescaped).as_ref())
    }
}

/// Copies a file or a whole folder, if it is there.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    for file in walkdir::WalkDir::new(from)
        .follow_links(true)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let target = PathBuf::from_iter(
            to.components()
                .chain(file.path().strip_prefix(from).unwrap_or(file.path()).components()),
        );
        create_folder(target.parent().unwrap_or(to))?;
        std::fs::copy(file.path(), &target).at(file.path())?;
    }
    Ok(())
}

/// Removes a file or a whole folder. One that is already gone is no error.
pub fn remove(path: &Path) -> Result<()> {
    let removal =
        if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) };
    match removal {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        Err(error)
            if error.kind() == std::io::ErrorKind::PermissionDenied && open_up(path).is_ok() =>
        {
            std::fs::remove_dir_all(path).at(path)
        }
        other => other.at(path),
    }
}

/// Some tools, such as Go's, leave folders that their owner may not change. Follows no link.
fn open_up(folder: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    if !folder.symlink_metadata()?.is_dir() {
        return Err(std::io::ErrorKind::NotADirectory.into());
    }
    std::fs::set_permissions(folder, std::fs::Permissions::from_mode(0o700))?;
    folder.read_dir()?.flatten().for_each(|entry| drop(open_up(&entry.path())));
    Ok(())
}

/// A lock between processes. The system frees it when its holder ends, however that happens.
#[derive(Debug)]
pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

impl Lock {
    pub fn wait(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock().at(path)?;
        Ok(Self(file))
    }

    /// The lock, or `None` if someone else holds it.
    pub fn attempt(path: &Path) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }

    fn open(path: &Path) -> Result<File> {
        path.parent().map_or(Ok(()), create_folder)?;
        private().create(true).truncate(false).open(path).at(path)
    }
}
