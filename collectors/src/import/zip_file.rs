//! A zip file, such as a Google Takeout or an Apple Health export. Nothing is unpacked to disk.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::{Import, Outcome, archive};
use crate::detect::{FileFormat, HEAD, detect};
use crate::formats::health::{apple, fit, fitbit};
use crate::pipeline::Feed;

/// Mail shrinks to a third or a tenth, and Apple Health to a fortieth. A file that unpacks to this
/// many times its size, and to more than [`ALWAYS_READ`], is no export.
const LARGEST_RATIO: u64 = 200;
const ALWAYS_READ: u64 = 16 << 20;

type Zip = ZipArchive<BufReader<File>>;

/// The inner error is why nothing in it could be read.
pub fn collect(import: &mut Import<'_>, path: &Path, feed: &mut Feed) -> Outcome {
    let opened = File::open(path).map_err(|error| error.to_string()).and_then(|file| {
        ZipArchive::new(BufReader::new(file)).map_err(|error| format!("{error}; download it again"))
    });
    let mut zip = match opened {
        Ok(zip) => zip,
        Err(reason) => return Ok(Err(reason)),
    };
    let unpacked = (0..zip.len())
        .filter_map(|at| Some(zip.by_index_raw(at).ok()?.size()))
        .fold(0, u64::saturating_add);
    if unpacked > ALWAYS_READ.max(LARGEST_RATIO * path.metadata().map_or(0, |data| data.len())) {
        return Ok(Err(format!(
            "it unpacks to more than {LARGEST_RATIO} times its size; unpack it yourself if you \
             trust it"
        )));
    }
    let names = (0..zip.len())
        .filter_map(|at| Some(inner_path(path, zip.by_index_raw(at).ok()?.name_raw())));
    let folders: HashSet<PathBuf> =
        names.filter_map(|name| Some(name.parent()?.to_owned())).collect();
    let (mut taken, mut others) = (0, 0);
    for at in 0..zip.len() {
        let entry = match look(&mut zip, at, path) {
            Ok(Some(entry)) => entry,
            Ok(None) => continue,
            Err(error) => {
                feed.fail(path.display(), format!("entry {}: {error}", at + 1));
                continue;
            }
        };
        let inner = entry.path;
        let takeout = fitbit::root(&inner, |folder| folders.contains(folder));
        let format = match (takeout, fitbit::part(&inner)) {
            _ if inner.ancestors().any(apple::is_extra) => continue,
            (Some(_), part) => part.map(|_| FileFormat::Fitbit),
            (None, _) => detect(&inner, &entry.head).ok(),
        };
        // An entry that unpacks to more than it says is cut off there, and so fails.
        let whole = |zip: &mut Zip| {
            super::read(
                zip.by_index(at).map_err(|error| error.to_string())?.take(entry.size + 1),
                entry.size,
            )
            .and_then(|bytes| {
                if bytes.len() as u64 > entry.size {
                    Err("it is larger than it says".into())
                } else {
                    Ok(bytes)
                }
            })
        };
        let outcome = match format {
            Some(FileFormat::Mbox) => {
                feed.expect(entry.size);
                let zip = &mut zip;
                let open = move |offset| {
                    // A zip entry cannot be entered in the middle, only read up to there.
                    let mut input = { zip }.by_index(at)?.take(if offset == entry.size {
                        0
                    } else {
                        entry.size + 1
                    });
                    io::copy(&mut (&mut input).take(offset), &mut io::sink())?;
                    Ok(input)
                };
                super::mbox_file::collect(
                    &archive(&inner, "mbox"),
                    entry.stamp,
                    open,
                    import.store,
                    feed,
                )?
            }
            Some(FileFormat::AppleHealth) => {
                let input = zip.by_index(at).map_err(|error| error.to_string());
                let export =
                    input.and_then(|input| apple::read(input.take(entry.size + 1), import.clock));
                import.health(export, path, "apple-health", feed)?
            }
            Some(FileFormat::Fitbit) => {
                import.fitbit(takeout.unwrap_or(path), &inner, whole(&mut zip), true)
            }
            // Exports are full of CSV and text files that are nobody's metrics or notes.
            None
            | Some(
                FileFormat::Zip
                | FileFormat::Table
                | FileFormat::TodoTxt
                | FileFormat::Note
                | FileFormat::JsonLines
                | FileFormat::Opml,
            ) => {
                others += 1;
                continue;
            }
            Some(format) => match whole(&mut zip) {
                Ok(bytes) => import.whole(format, &inner, bytes, None, feed)?,
                Err(reason) => Err(reason),
            },
        };
        if outcome.as_ref().is_err_and(|reason| reason == fit::NO_ACTIVITY) {
            others += 1;
            continue;
        }
        taken += 1;
        let source = if format == Some(FileFormat::AppleHealth) { path } else { &inner };
        outcome.or_else(|reason| import.refuse(source, reason, feed))?;
    }
    if taken == 0 {
        return Ok(Err("it holds no mail, calendar, contacts or health export; unpack it to \
                       import other files"
            .into()));
    }
    if others > 0 {
        feed.warn(
            path.display(),
            format!("left out {} of other kinds", hub::text::count(others, "file")),
        );
    }
    Ok(Ok(()))
}

fn inner_path(zip: &Path, name: &[u8]) -> PathBuf {
    zip.join(String::from_utf8_lossy(name).replace('\\', "/").trim_start_matches('/'))
}

struct Entry {
    path: PathBuf,
    size: u64,
    stamp: String,
    head: Vec<u8>,
}

/// `None` for a folder, an empty file, or one of the shadow files that macOS adds.
fn look(zip: &mut Zip, at: usize, path: &Path) -> io::Result<Option<Entry>> {
    let file = zip.by_index(at)?;
    let (size, is_shadow) = (file.size(), file.name_raw().starts_with(b"__MACOSX/"));
    let mut entry = Entry {
        stamp: format!("{size} {}", file.crc32()),
        path: inner_path(path, file.name_raw()),
        size,
        head: Vec::new(),
    };
    file.take(HEAD as u64).read_to_end(&mut entry.head)?;
    Ok((size > 0 && !is_shadow).then_some(entry))
}
