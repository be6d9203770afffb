//! The mail and calendars in a zip file, such as a Google Takeout. Nothing is unpacked to disk.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use hub::Result;
use zip::ZipArchive;

use crate::detect::{FileFormat, HEAD, detect};
use crate::import::{Import, LARGEST_FILE, archive};
use crate::pipeline::Feed;

/// Mail shrinks to a third or a tenth. An entry that unpacks to this many times its size, and to
/// more than [`ALWAYS_READ`], was not written by a mail program.
const LARGEST_RATIO: u64 = 200;
const ALWAYS_READ: u64 = 16 << 20;

type Zip = ZipArchive<BufReader<File>>;

/// The inner error is why nothing in it could be read.
pub fn collect(import: &Import<'_>, path: &Path, feed: &mut Feed) -> Result<Result<(), String>> {
    let opened = File::open(path).map_err(|error| error.to_string()).and_then(|file| {
        ZipArchive::new(BufReader::new(file)).map_err(|error| format!("{error}; download it again"))
    });
    let mut zip = match opened {
        Ok(zip) => zip,
        Err(reason) => return Ok(Err(reason)),
    };
    if zip.decompressed_size().is_some_and(|size| {
        size > u128::from(
            ALWAYS_READ.max(LARGEST_RATIO * path.metadata().map_or(0, |data| data.len())),
        )
    }) {
        return Ok(Err(format!(
            "it unpacks to more than {LARGEST_RATIO} times its size; unpack it yourself if you trust it"
        )));
    }
    let (mut taken, mut others) = (0, 0);
    for at in 0..zip.len() {
        let entry = match look(&mut zip, at) {
            Ok(Some(entry)) => entry,
            Ok(None) => continue,
            Err(error) => {
                feed.fail(path.display(), format!("entry {}: {error}", at + 1));
                continue;
            }
        };
        let inner = path.join(entry.name.trim_start_matches('/'));
        let outcome = match detect(&inner, &entry.head) {
            Ok(FileFormat::Mbox) => {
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
            Ok(format @ (FileFormat::Mail | FileFormat::Emlx | FileFormat::Calendar)) => {
                let mut bytes = Vec::new();
                let read = zip.by_index(at).map_err(io::Error::from).and_then(|input| {
                    input.take(entry.size.min(LARGEST_FILE) + 1).read_to_end(&mut bytes)
                });
                match read {
                    Ok(size) if size as u64 <= entry.size.min(LARGEST_FILE) => {
                        import.whole(format, &inner, bytes, None, feed)?
                    }
                    Ok(_) => Err(crate::formats::mail::too_large()),
                    Err(error) => Err(error.to_string()),
                }
            }
            _ => {
                others += 1;
                continue;
            }
        };
        taken += 1;
        outcome.or_else(|reason| import.refuse(&inner, reason, feed))?;
    }
    if taken == 0 {
        return Ok(Err("it holds no mail or calendar; unpack it to import other files".into()));
    }
    if others > 0 {
        feed.warn(
            path.display(),
            format!("left out {} besides mail and calendars", hub::text::count(others, "file")),
        );
    }
    Ok(Ok(()))
}

struct Entry {
    name: String,
    size: u64,
    stamp: String,
    head: Vec<u8>,
}

/// `None` for a folder, an empty file, or one of the shadow files that macOS adds.
fn look(zip: &mut Zip, at: usize) -> io::Result<Option<Entry>> {
    let file = zip.by_index(at)?;
    let (name, size) = (String::from_utf8_lossy(file.name_raw()).into_owned(), file.size());
    let mut entry =
        Entry { stamp: format!("{size} {}", file.crc32()), name, size, head: Vec::new() };
    file.take(HEAD as u64).read_to_end(&mut entry.head)?;
    Ok((size > 0 && !entry.name.starts_with("__MACOSX/")).then_some(entry))
}
