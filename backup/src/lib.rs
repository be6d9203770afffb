//! A backup is a tar file in zstd, whose checksum shows damage, and perhaps in age. Ordinary tools open it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use hub::{AtPath, Error, Result, files};
use secrecy::SecretString;
use tempfile::{NamedTempFile, TempPath};

/// A file or a folder, and its name in the backup.
pub type Part = (PathBuf, &'static str);

fn pack<W: Write>(parts: &[Part], out: W) -> io::Result<W> {
    let mut compressed = zstd::Encoder::new(out, 1)?;
    compressed.include_checksum(true)?;
    let mut archive = tar::Builder::new(compressed);
    archive.sparse(false);
    for (path, name) in parts.iter().filter(|(path, _)| path.exists()) {
        // A page or the configuration may be a link into the owner's own repository.
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = match entry {
                Err(error)
                    if error
                        .io_error()
                        .is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                entry => entry?,
            };
            let inner = entry.path().strip_prefix(path).unwrap_or(entry.path());
            if entry.file_type().is_file()
                && !entry.file_name().as_encoded_bytes().starts_with(b".tmp")
            {
                archive.append_path_with_name(
                    entry.path(),
                    PathBuf::from_iter(Path::new(name).components().chain(inner.components())),
                )?;
            }
        }
    }
    archive.into_inner()?.finish()
}

/// The file appears whole or not at all, and never in another's place. Gives its size.
/// `partial` is beside it. What a killed run has left there is written over.
pub fn write(
    parts: &[Part],
    partial: &Path,
    to: &Path,
    passphrase: Option<SecretString>,
) -> Result<u64> {
    files::remove(partial)?;
    let file = files::private().create_new(true).open(partial).at(to)?;
    let mut partial = NamedTempFile::from_parts(file, TempPath::try_from_path(partial).at(to)?);
    let out = BufWriter::with_capacity(1 << 18, partial.as_file_mut());
    let written = match passphrase {
        None => pack(parts, out),
        Some(passphrase) => age::Encryptor::with_user_passphrase(passphrase)
            .wrap_output(out)
            .and_then(|sealed| pack(parts, sealed)?.finish()),
    };
    written.and_then(|mut out| out.flush()).at(to)?;
    partial.as_file().sync_all().at(to)?;
    Ok(partial
        .persist_noclobber(to)
        .map_err(|failure| failure.error)
        .at(to)?
        .metadata()
        .at(to)?
        .len())
}

/// Deletes all but the newest of the backups whose names start so, and nothing else that is in the folder.
pub fn thin_out(folder: &Path, prefix: &str, keep: usize) -> Result<()> {
    let is_ours = |name: &str| {
        name.starts_with(prefix) && (name.ends_with("Z.tar.zst") || name.ends_with("Z.tar.zst.age"))
    };
    let entries = folder.read_dir().at(folder)?.flatten();
    let mut ours = Vec::from_iter(
        entries
            .filter(|entry| is_ours(&entry.file_name().to_string_lossy()))
            .map(|entry| entry.path()),
    );
    ours.sort();
    ours.iter().rev().skip(keep).try_for_each(|old| files::remove(old))
}

/// Into an empty folder. `passphrase` is asked only if the backup is encrypted.
pub fn unpack(
    from: &Path,
    folder: &Path,
    passphrase: impl FnOnce() -> Result<SecretString>,
) -> Result<()> {
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::Refused(format!(
            "{} is damaged, or is no backup of a hub ({cause}); nothing was changed",
            from.display()
        ))
    };
    let mut file = BufReader::with_capacity(1 << 18, File::open(from).at(from)?);
    let plain: Box<dyn Read> = if file.fill_buf().at(from)?.starts_with(b"age-encryption.org/") {
        let (sealed, mut identity) = (
            age::Decryptor::new_buffered(file).map_err(|error| damaged(&error))?,
            age::scrypt::Identity::new(passphrase()?),
        );
        // The machine that made it may have been much the faster.
        identity.set_max_work_factor(22);
        let wrong =
            |_| Error::Refused("that is not this backup's passphrase; nothing was changed".into());
        Box::new(sealed.decrypt([&identity as &dyn age::Identity].into_iter()).map_err(wrong)?)
    } else {
        Box::new(file)
    };
    let mut archive =
        tar::Archive::new(zstd::Decoder::new(plain).map_err(|error| damaged(&error))?);
    for entry in archive.entries().map_err(|error| damaged(&error))? {
        let mut entry = entry.map_err(|error| damaged(&error))?;
        let name = entry.path().map_err(|error| damaged(&error))?.into_owned();
        if !entry.header().entry_type().is_file()
            || !name.components().all(|part| matches!(part, std::path::Component::Normal(_)))
        {
            return Err(damaged(&"it holds a link, or a path that leads outside"));
        }
        let path = folder.join(name);
        files::create_folder(path.parent().unwrap_or(folder))?;
        let mut file = files::private().create_new(true).open(&path).at(&path)?;
        match io::copy(&mut entry, &mut file).and_then(|_| file.sync_all()) {
            Err(error) if error.raw_os_error().is_none() => return Err(damaged(&error)),
            copied => copied.at(&path)?,
        }
    }
    // The checksum is at the very end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(|error| damaged(&error))
}
