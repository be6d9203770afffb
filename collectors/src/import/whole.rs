//! Files that are read into memory, each by its format.

use std::path::Path;

use hub::store::Change;
use hub::{Dated, Digest, Draft, Format};

use super::{Import, Outcome, archive, mbox_file};
use crate::decode;
use crate::detect::{FileFormat, HEAD, detect};
use crate::formats::health::{self, auto_export, fit, gpx};
use crate::formats::{self, emlx, ics, mail, markdown, opml, table, todo_txt, vcard};
use crate::pipeline::{Feed, Parsed};
use crate::sources::{command, todoist, weather};

/// Ends the import of one file with the reason, if there is one.
macro_rules! readable {
    ($read:expr) => {
        match $read {
            Ok(read) => read,
            Err(reason) => return Ok(Err(reason)),
        }
    };
}

impl Import<'_> {
    /// `found` dates what does not date itself.
    pub(super) fn whole(
        &mut self,
        format: FileFormat,
        path: &Path,
        bytes: Vec<u8>,
        found: Option<Dated>,
        feed: &mut Feed,
    ) -> Outcome {
        let (name, weight, clock) = (path.display().to_string(), bytes.len(), self.clock);
        if format == FileFormat::Note {
            readable!(markdown::check_size(weight));
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let source = match format {
            // A folder of ten thousand mails is one source, not ten thousand.
            FileFormat::Mail => archive(&path.with_file_name("*.eml"), "eml"),
            FileFormat::Emlx => archive(&path.with_file_name("*.emlx"), "emlx"),
            _ => archive(path, kind(format)),
        };
        match format {
            FileFormat::Mbox | FileFormat::Zip | FileFormat::AppleHealth | FileFormat::Fitbit => {
                return Ok(Err("it cannot be read from here; unpack it first".into()));
            }
            FileFormat::Mail | FileFormat::Emlx => {
                let folder = name.contains(".mbox/").then(|| mbox_file::folder_label(path));
                feed.push(&source, weight, move |parsed| {
                    let (raw, flags) = if format == FileFormat::Mail {
                        (&bytes[..], Vec::new())
                    } else {
                        emlx::split(&bytes)
                    };
                    let (draft, labels) = mail::draft(raw.to_vec(), None);
                    parsed.put(
                        None,
                        labels.into_iter().chain(flags).chain(folder).collect(),
                        draft,
                    );
                    if stem.ends_with(".partial") {
                        parsed.warn_about(
                            name,
                            "Apple Mail keeps its attachments elsewhere; export the mailbox to \
                             get them"
                                .into(),
                        );
                    }
                    parsed.change(Change::Succeeded);
                })?;
                return Ok(Ok(()));
            }
            FileFormat::Calendar => feed.snapshot(&source, readable!(ics::split(&bytes)))?,
            FileFormat::Contacts => feed.snapshot(&source, readable!(vcard::split(&bytes)))?,
            FileFormat::Table => {
                let table = readable!(table::read(&decode::text(&bytes), &stem, self.table, clock));
                feed.push(&source, weight, |parsed| {
                    table.warnings.into_iter().for_each(|warning| parsed.warn(warning));
                    table.faults.into_iter().for_each(|fault| parsed.fail(fault));
                    table.columns.into_iter().for_each(|(name, samples)| {
                        parsed.change(Change::ReplaceSamples(name, samples))
                    });
                })?;
            }
            FileFormat::TodoTxt => feed.push(&source, weight, move |parsed| {
                snapshot(todo_txt::drafts(&decode::text(&bytes), &name), parsed)
            })?,
            FileFormat::Note => feed.push(&source, weight, move |parsed| {
                snapshot(markdown::drafts(bytes, &name, &stem, found), parsed)
            })?,
            FileFormat::Sets => {
                return self.health(
                    table::sets::read(&decode::text(&bytes), self.table, clock),
                    path,
                    kind(format),
                    feed,
                );
            }
            FileFormat::AutoExport => {
                return self.health(auto_export::read(&bytes, clock), path, kind(format), feed);
            }
            FileFormat::Gpx => {
                let outings = gpx::outings(&decode::text(&bytes));
                let read: Result<Vec<_>, _> = outings
                    .into_iter()
                    .map(|outing| gpx::read(&outing, &stem).map(|read| (outing.into_bytes(), read)))
                    .collect();
                for (raw, (start, content)) in readable!(read) {
                    let draft = match start {
                        Some(start) => {
                            health::workout(
                                start.to_string(),
                                clock.dated(start),
                                Format::Gpx,
                                raw,
                                content,
                            )
                            .1
                        }
                        None => Draft {
                            found,
                            ..Draft::unchanging(Digest::of(&raw), Format::Gpx, raw, content)
                        },
                    };
                    feed.put(&source, None, draft)?;
                }
            }
            FileFormat::Fit => {
                let (start, content) = readable!(fit::read(&bytes));
                feed.put(
                    &source,
                    None,
                    health::workout(
                        start.to_string(),
                        clock.dated(start),
                        Format::Fit,
                        bytes,
                        content,
                    )
                    .1,
                )?;
            }
            FileFormat::Gzip => {
                let bytes = readable!(super::read(flate2::read::GzDecoder::new(&bytes[..]), 0));
                let format =
                    readable!(detect(&path.with_extension(""), &bytes[..bytes.len().min(HEAD)]));
                return if format == FileFormat::Gzip {
                    Ok(Err("it is packed twice".into()))
                } else {
                    self.whole(format, path, bytes, found, feed)
                };
            }
            FileFormat::Feed => {
                let (_, drafts) = readable!(formats::feed::drafts(
                    &bytes,
                    None,
                    found.unwrap_or(clock.dated(clock.now))
                ));
                drafts.into_iter().try_for_each(|draft| feed.put(&source, None, draft))?;
            }
            FileFormat::Opml => {
                self.subscriptions.extend(readable!(opml::read(&decode::text(&bytes))));
                return Ok(Ok(()));
            }
            FileFormat::Todoist => {
                let reply: formats::todoist::Reply =
                    readable!(formats::json(&bytes, "reply of Todoist's"));
                readable!(reply.check());
                todoist::put_saved(reply, &source, feed)?;
            }
            FileFormat::Weather => weather::put(
                &stem,
                readable!(formats::weather::days(&bytes)),
                &source,
                self.store,
                feed,
            )?,
            FileFormat::JsonLines => command::Output::read(&decode::text(&bytes), &name, clock)
                .feed(false, &source, feed)?,
        }
        feed.change(&source, Change::Succeeded);
        Ok(Ok(()))
    }
}

/// What `hub status` calls an import.
fn kind(format: FileFormat) -> &'static str {
    match format {
        FileFormat::Calendar => "ics",
        FileFormat::Contacts => "vcard",
        FileFormat::Table => "csv",
        FileFormat::TodoTxt => "todo.txt",
        FileFormat::Note => "note",
        FileFormat::Sets => "training-log",
        FileFormat::AutoExport => "health-auto-export",
        FileFormat::Gpx => "gpx",
        FileFormat::Fit => "fit",
        FileFormat::Feed => "feed",
        FileFormat::Todoist => "todoist",
        FileFormat::Weather => "weather",
        _ => "file",
    }
}

fn snapshot(drafts: Vec<(String, Draft)>, parsed: &mut Parsed) {
    let listing = drafts.iter().map(|(locator, _)| locator.clone()).collect();
    drafts.into_iter().for_each(|(locator, draft)| parsed.put(Some(locator), Vec::new(), draft));
    parsed.change(Change::Retain(listing));
}
