use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use collectors::formats::mbox;
use hub::text::count;
use hub::{AtPath, Key, Kind, files};
use serde::Serialize;

use crate::Context;
use crate::follow::Followers;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Write all of your data into a folder in open formats, or the mail that a query matches as an mbox
///
/// Originals hold any one-time codes and sign-in links. Passwords are left out, and the vault stays sealed.
#[derive(clap::Args)]
pub struct Export {
    /// As for `hub search`
    #[arg(allow_hyphen_values = true)]
    query: Vec<String>,
    /// A new folder or file [default: hub-export; with a query, stdout in a pipe or else hub-export.mbox]
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
}
register!(Export);

#[derive(Serialize)]
pub struct Exported {
    exported: usize,
    path: Option<PathBuf>,
    /// Matches in Spam or Trash that the query did not ask for.
    set_aside: usize,
}

impl Verb for Export {
    const NAME: &'static str = "export";
    const CLASS: Class = Class::Local;
    type Output = Exported;

    fn run(self, context: &Context) -> Result<Exported> {
        let store = context.store()?;
        if self.query.is_empty() {
            let folder = std::path::absolute(self.output.unwrap_or("hub-export".into()))?;
            anyhow::ensure!(
                folder.symlink_metadata().is_err(),
                "{} is there already; name a new folder with --output",
                folder.display()
            );
            anyhow::ensure!(
                !folder.starts_with(context.home.folder()),
                "choose a folder outside the home"
            );
            let exported =
                everything(context, &folder).inspect_err(|_| drop(files::remove(&folder)))?;
            return Ok(Exported { exported, path: Some(folder), set_aside: 0 });
        }
        let index = Followers::new(context)?.current_index(store)?;
        let (keys, set_aside) = index.all(&self.query.join(" "), context.clock()?)?;
        let (path, file) = match self.output {
            Some(path) => {
                files::private().create_new(true).open(&path).at(&path).map(|file| (path, file))?
            }
            None if context.has_pipe => {
                let written = write(store, &keys, io::stdout().lock(), Path::new("stdout"));
                let is_closed = matches!(&written, Err(hub::Error::File { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe);
                return Ok(Exported {
                    exported: if is_closed { 0 } else { written? },
                    path: None,
                    set_aside,
                });
            }
            None => files::create_named(Path::new("."), "hub-export.mbox")?,
        };
        // Half an export must not pass for a whole one.
        let written = write(store, &keys, &file, &path)
            .and_then(|written| file.sync_all().at(&path).map(|()| written));
        let exported = written.inspect_err(|_| drop(files::remove(&path)))?;
        Ok(Exported { exported, path: Some(std::path::absolute(path)?), set_aside })
    }
}

fn everything(context: &Context, folder: &Path) -> Result<usize> {
    files::create_folder(folder)?;
    let mut mail = hub::export::Output::new(folder.join("mail.mbox"))?;
    let exported = hub::export::all(context.store()?, folder, |signal, original| {
        mbox::write(&mut mail.0, original, signal.instant()).at(&mail.1)
    })?;
    mail.close()?;
    super::backup::FILES
        .iter()
        .try_for_each(|name| files::copy(&context.home.folder().join(name), &folder.join(name)))?;
    Ok(exported)
}

fn write(
    store: &hub::store::Store,
    keys: &[Key],
    out: impl Write,
    name: &Path,
) -> hub::Result<usize> {
    let (mut out, mut written) = (BufWriter::with_capacity(1 << 18, out), 0);
    let _frozen = store.freeze()?;
    for &key in keys {
        let signal = store.signal(key)?;
        if signal.kind() == Kind::Mail {
            mbox::write(&mut out, &store.original(key)?.bytes, signal.instant()).at(name)?;
            written += 1;
        }
    }
    out.flush().at(name).map(|()| written)
}

impl Outcome for Exported {
    fn show(&self, screen: &mut Screen<'_>) {
        match &self.path {
            Some(path) => screen.line(format!(
                "Wrote {} to {}",
                count(self.exported, if path.is_dir() { "signal" } else { "mail" }),
                path.display()
            )),
            None => screen.hint(&format!("Wrote {}.", count(self.exported, "mail"))),
        }
        if self.set_aside > 0 {
            screen.hint(&format!(
                "Left out {} in Spam or Trash, or removed. Add `in:anywhere` for those.",
                count(self.set_aside, "signal")
            ));
        }
    }
}
