//! Mirror files on disk. Each carries a checksum of itself, which tells an untouched file from
//! one that the owner has edited without any record that a crash could leave out of step.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::{AtPath, Digest, Result, files};

const OPENING: &str = "---\nhub: \"";
const CHECKSUM_LENGTH: usize = 16;
/// In the name of a file that was set aside. No path of ours has a second dot.
const SET_ASIDE: &str = ".edited-";

fn checksum(bytes: &[u8]) -> String {
    Digest::of(bytes).hex()[..CHECKSUM_LENGTH].to_owned()
}

/// Opens the front matter, whose other lines `page` starts with.
pub fn seal(page: &str) -> String {
    [OPENING, &checksum(page.as_bytes()), "\"\n", page].concat()
}

/// Whether `bytes` hold nothing of the owner's. A kill between creating and writing leaves an empty file.
pub fn is_untouched(bytes: &[u8]) -> bool {
    let sealed = bytes
        .strip_prefix(OPENING.as_bytes())
        .and_then(|rest| rest.split_at_checked(CHECKSUM_LENGTH));
    let intact = |(sum, rest): (&[u8], &[u8])| {
        rest.strip_prefix(b"\"\n").is_some_and(|page| checksum(page).as_bytes() == sum)
    };
    bytes.is_empty() || sealed.is_some_and(intact)
}

pub fn is_set_aside(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(SET_ASIDE))
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).at(path),
    }
}

pub fn write(path: &Path, page: &str) -> Result<()> {
    let create = || files::private().create_new(true).open(path);
    let created = match create() {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            match read(path)? {
                Some(old) if old == page.as_bytes() => return Ok(()),
                Some(old) => clear(path, &old)?,
                None => files::remove(path)?,
            }
            create()
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            path.parent().map_or(Ok(()), files::create_folder)?;
            create()
        }
        other => other,
    };
    // Half a file, as a full disk leaves it, would later look like the owner's edit.
    created
        .at(path)?
        .write_all(page.as_bytes())
        .at(path)
        .inspect_err(|_| drop(fs::remove_file(path)))
}

pub fn remove(path: &Path) -> Result<()> {
    let Some(old) = read(path)? else { return Ok(()) };
    clear(path, &old)?;
    // Month and year: a rebuilt mirror has no empty folders either. Full ones refuse.
    let _ = path
        .ancestors()
        .skip(1)
        .take(2)
        .take_while(|folder| is_ours(folder))
        .try_for_each(fs::remove_dir);
    Ok(())
}

fn is_ours(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name == "undated" || name.bytes().all(|byte| byte.is_ascii_digit())
}

fn clear(path: &Path, old: &[u8]) -> Result<()> {
    if is_untouched(old) {
        return fs::remove_file(path).at(path);
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    fs::rename(path, path.with_file_name(format!("{stem}{SET_ASIDE}{}.md", &checksum(old)[..8])))
        .at(path)
}
