use anyhow::Result;
use serde::Serialize;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use crate::screen::dim;
use hub::mail::{self, Attachment, Person};
use hub::{Details, Id, Kind, Link, text};
use jiff::Timestamp;
use std::path::PathBuf;

/// Show one mail, event, task or note in full
#[derive(clap::Args)]
pub struct Show {
    /// Its id, or the first four or more characters of it
    id: String,
    /// Give the original bytes, with any one-time codes and sign-in links
    #[arg(long)]
    raw: bool,
}
register!(Show);

#[derive(Serialize)]
pub struct Shown {
    id: Id,
    kind: Kind,
    title: String,
    date: Option<Timestamp>,
    text: String,
    links: Vec<Link>,
    removed: bool,
    labels: Vec<String>,
    sources: Vec<String>,
    path: PathBuf,
    #[serde(flatten)]
    particulars: Particulars,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy")]
    raw: Option<Vec<u8>>,
    #[serde(skip)]
    state: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Particulars {
    Mail {
        from: Option<String>,
        #[serde(skip)]
        sender: Option<Person>,
        to: Vec<Person>,
        cc: Vec<Person>,
        message_id: Option<String>,
        attachments: Vec<Attachment>,
        /// The ids of the thread's mails, oldest first.
        thread: Vec<Id>,
    },
    Event {
        uid: String,
    },
    Task {
        done: bool,
        due: Option<jiff::civil::Date>,
        priority: Option<u8>,
        tags: Vec<String>,
    },
    Note {},
}

fn lossy<S: serde::Serializer>(raw: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    raw.as_deref().map(String::from_utf8_lossy).serialize(serializer)
}

impl Verb for Show {
    const NAME: &'static str = "show";
    const CLASS: Class = Class::Read;
    type Output = Shown;

    fn class(&self) -> Class {
        if self.raw { Class::Local } else { Self::CLASS }
    }

    fn run(self, context: &Context) -> Result<Shown> {
        let (store, clock) = (context.store()?, context.clock()?);
        let signal = store.find(&self.id)?;
        let (body, places) = (store.body(signal.key)?, store.places(signal.key)?);
        let particulars = match signal.details.clone() {
            Details::Mail(mail) => Particulars::Mail {
                from: mail.from.as_ref().map(|from| from.address.clone()),
                sender: mail.from,
                to: mail.to,
                cc: mail.cc,
                message_id: mail.message_id,
                attachments: mail.attachments,
                thread: store.members(signal.document)?.iter().map(|member| member.id).collect(),
            },
            Details::Event(series) => Particulars::Event { uid: series.uid },
            Details::Task(task) => Particulars::Task {
                done: task.done,
                due: task.due.map(|due| due.day(clock)),
                priority: task.priority,
                tags: task.tags,
            },
            Details::Note => Particulars::Note {},
        };
        let distinct = |names: &mut dyn Iterator<Item = &str>| {
            names
                .map(text::one_line)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect()
        };
        Ok(Shown {
            id: signal.id,
            kind: signal.kind(),
            date: signal.instant(),
            text: if body.text.is_empty() && signal.kind() != Kind::Mail {
                signal.title.clone()
            } else {
                body.text
            },
            links: body.links,
            removed: signal.removed,
            labels: distinct(&mut places.labels().map(|label| label.trim_start_matches('\\'))),
            sources: distinct(&mut places.0.iter().map(|place| place.source.as_str())),
            path: context.mirror()?.folder.join(store.document_path(signal.document)?),
            particulars,
            raw: self
                .raw
                .then(|| store.original(signal.key))
                .transpose()?
                .map(|original| original.bytes),
            state: signal.state(),
            title: signal.title,
        })
    }
}

impl Outcome for Shown {
    fn show(&self, screen: &mut Screen<'_>) {
        if let Some(raw) = &self.raw {
            // A stranger's bytes must not drive the terminal. A file or a pipe gets them exactly.
            let on_terminal = console::Term::stdout().is_term();
            return screen.out.extend(if on_terminal {
                text::clean(&String::from_utf8_lossy(raw)).into_bytes()
            } else {
                raw.clone()
            });
        }
        screen.heading(if self.title.is_empty() { "(no title)" } else { &self.title });
        let date = self
            .date
            .map(|date| screen.clock.local(date).strftime("%a %-d %b %Y %H:%M").to_string());
        let mut facts = vec![("Date", date.unwrap_or_default()), ("State", self.state.clone())];
        if let Particulars::Mail { sender, to, cc, attachments, thread, .. } = &self.particulars {
            let names: Vec<_> =
                attachments.iter().map(|attachment| attachment.name.as_str()).collect();
            let place = thread.iter().position(|id| *id == self.id).filter(|_| thread.len() > 1);
            facts.extend([
                ("From", mail::list(sender.as_slice())),
                ("To", mail::list(to)),
                ("Cc", mail::list(cc)),
                ("Attached", names.join(", ")),
                (
                    "Thread",
                    place
                        .map(|place| format!("{} of {}", place + 1, thread.len()))
                        .unwrap_or_default(),
                ),
            ]);
        }
        facts.extend([
            ("Labels", self.labels.join(", ")),
            ("Source", self.sources.join(", ")),
            ("Mirror", self.path.display().to_string()),
        ]);
        screen.table(
            "",
            facts
                .into_iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| [dim(name), value]),
            &[],
        );
        if self.text != self.title {
            screen.line(format!("\n{}", self.text));
        }
        if !self.links.is_empty() {
            screen.heading("Links");
            self.links
                .iter()
                .for_each(|link| screen.line(format!("  {}: {}", link.label, dim(&link.url))));
        }
    }
}
