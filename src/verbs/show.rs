use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chat::{Button, Message, escape};
use collectors::formats::mail::files;
use hub::mail::{self, Attachment, Person};
use hub::store::Store;
use hub::{AtPath, Clock, Details, Id, Kind, Link, Signal, quotes, text};
use jiff::Timestamp;
use serde::Serialize;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Show a mail with its thread, or any other signal
#[derive(clap::Args)]
pub struct Show {
    /// Its id, or the first four or more characters of it
    id: String,
    /// Give the original bytes, with any one-time codes and sign-in links
    #[arg(long)]
    raw: bool,
    /// Save an attachment, by its number or name, or `all`. No file is ever replaced
    #[arg(long, value_name = "WHICH", conflicts_with = "raw")]
    save: Option<String>,
    /// The folder to save in
    #[arg(long, value_name = "FOLDER", default_value = ".", requires = "save")]
    to: PathBuf,
}
register!(Show);

/// How many mails on each side of the one asked for are shown of a long thread.
const NEIGHBOURS: usize = 25;

#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    signal: Whole,
    labels: BTreeSet<String>,
    sources: BTreeSet<String>,
    path: PathBuf,
    /// The mails of its thread, oldest first, without their quoted history.
    thread: Vec<Whole>,
    thread_length: usize,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy")]
    raw: Option<Vec<u8>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    saved: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Whole {
    id: Id,
    kind: Kind,
    title: String,
    date: Option<Timestamp>,
    text: String,
    links: Vec<Link>,
    removed: bool,
    #[serde(flatten)]
    particulars: Particulars,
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
    },
    Event {
        uid: String,
    },
    Task {
        done: bool,
        due: Option<jiff::civil::Date>,
        priority: Option<u8>,
        project: Option<String>,
        tags: Vec<String>,
        url: Option<String>,
    },
    Person(hub::people::Contact),
    Workout(hub::workouts::Workout),
    Feed(hub::Article),
    Weather(hub::weather::Month),
    Uptime(hub::uptime::Uptime),
    Note {},
}

fn lossy<S: serde::Serializer>(raw: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    raw.as_deref().map(String::from_utf8_lossy).serialize(serializer)
}

impl Verb for Show {
    const NAME: &'static str = "show";
    const CLASS: Class = Class::Read;
    type Output = Shown;

    fn class(&self, _: &Context) -> Class {
        if self.raw || self.save.is_some() { Class::Local } else { Self::CLASS }
    }

    fn run(self, context: &Context) -> Result<Shown> {
        let store = context.store()?;
        let signal = store.find(&self.id)?;
        let places = store.places(signal.key)?;
        let members =
            if signal.kind() == Kind::Mail { store.members(signal.document)? } else { Vec::new() };
        let first = members
            .iter()
            .position(|member| member.id == signal.id)
            .unwrap_or(0)
            .saturating_sub(NEIGHBOURS);
        let brief = |member: &Signal| {
            let whole = Whole::new(member.clone(), context)?;
            anyhow::Ok(Whole {
                text: quotes::split(&whole.text).own.to_owned(),
                links: Vec::new(),
                ..whole
            })
        };
        Ok(Shown {
            labels: places
                .labels()
                .map(|label| label.trim_start_matches('\\').to_owned())
                .collect(),
            sources: places.0.iter().map(|place| text::one_line(&place.source)).collect(),
            path: context.mirror()?.folder.join(store.document_path(signal.document)?),
            thread: members
                .iter()
                .skip(first)
                .take(2 * NEIGHBOURS + 1)
                .map(brief)
                .collect::<Result<_>>()?,
            thread_length: members.len(),
            raw: self
                .raw
                .then(|| store.original(signal.key))
                .transpose()?
                .map(|original| original.bytes),
            saved: self
                .save
                .map_or(Ok(Vec::new()), |which| save(store, &signal, &which, &self.to))?,
            signal: Whole::new(signal, context)?,
        })
    }
}

fn save(store: &Store, signal: &Signal, which: &str, folder: &Path) -> Result<Vec<PathBuf>> {
    let all = if signal.kind() == Kind::Mail {
        files::all(&store.original(signal.key)?.bytes)
    } else {
        Vec::new()
    };
    let is_wanted = |(number, (name, _)): &(usize, (String, _))| {
        which == "all" || which == number.to_string() || which == name
    };
    let mut saved = Vec::new();
    for (_, (name, bytes)) in (1..).zip(all).filter(is_wanted) {
        hub::files::create_folder(folder)?;
        let (path, mut file) = hub::files::create_named(folder, &name)?;
        file.write_all(&bytes).at(&path)?;
        saved.push(std::path::absolute(path)?);
    }
    anyhow::ensure!(
        !saved.is_empty(),
        "it has no attachment {which:?}; `hub show {}` lists them",
        signal.id
    );
    Ok(saved)
}

impl Whole {
    fn new(signal: Signal, context: &Context) -> Result<Self> {
        let (body, clock) = (context.store()?.body(signal.key)?, context.clock()?);
        Ok(Self {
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
            state: signal.state(),
            title: signal.title,
            particulars: match signal.details {
                Details::Mail(mail) => Particulars::Mail {
                    from: mail.from.as_ref().map(|from| from.address.clone()),
                    sender: mail.from,
                    to: mail.to,
                    cc: mail.cc,
                    message_id: mail.message_id,
                    attachments: mail.attachments,
                },
                Details::Event(series) => Particulars::Event { uid: series.uid },
                Details::Task(task) => Particulars::Task {
                    done: task.done,
                    due: task.due.map(|due| due.day(clock)),
                    priority: task.priority,
                    project: task.project,
                    tags: task.tags,
                    url: task.url,
                },
                Details::Person(contact) => Particulars::Person(contact),
                Details::Workout(workout) => Particulars::Workout(workout),
                Details::Feed(article) => Particulars::Feed(article),
                Details::Weather(month) => Particulars::Weather(month),
                Details::Uptime(uptime) => Particulars::Uptime(uptime),
                Details::Note | Details::Text => Particulars::Note {},
            },
        })
    }

    fn show(&self, more: Vec<(&str, String)>, screen: &mut Screen<'_>) {
        screen.heading(&format!(
            "{}  {}",
            if self.title.is_empty() { "(no title)" } else { &self.title },
            dim(self.id)
        ));
        let date = self
            .date
            .map(|date| screen.clock.local(date).strftime("%a %-d %b %Y %H:%M").to_string());
        let mut facts = vec![("Date", date.unwrap_or_default()), ("State", self.state.clone())];
        if let Particulars::Mail { sender, to, cc, attachments, .. } = &self.particulars {
            facts.extend([
                ("From", mail::list(sender.as_slice())),
                ("To", mail::list(to)),
                ("Cc", mail::list(cc)),
            ]);
            let numbered = (1..).zip(attachments).map(|(number, file)| {
                format!("{number}. {} ({} KB)", file.name, file.size.div_ceil(1024))
            });
            facts.extend(numbered.map(|file| ("Attached", file)));
        }
        if let Particulars::Task { project, url, .. } = &self.particulars {
            facts.extend(
                [("Project", project), ("Link", url)]
                    .map(|(name, value)| (name, value.clone().unwrap_or_default())),
            );
        }
        let facts = facts.into_iter().chain(more).filter(|(_, value)| !value.is_empty());
        screen.table("", facts.map(|(name, value)| [dim(format!("{name:8}")), value]), &[]);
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

impl Outcome for Shown {
    fn chat(&self, clock: &Clock) -> Option<Message> {
        let (own, id) = (
            self.thread.iter().find(|mail| mail.id == self.signal.id).unwrap_or(&self.signal),
            self.signal.id.to_string(),
        );
        let mut about = vec![
            own.date
                .map(|date| clock.local(date).strftime("%a %-d %b %Y %H:%M").to_string())
                .unwrap_or_default(),
            own.state.clone(),
        ];
        if let Particulars::Mail { sender, attachments, .. } = &own.particulars {
            about.insert(0, mail::list(sender.as_slice()));
            about.extend(attachments.iter().take(5).map(|file| format!("📎 {}", file.name)));
        }
        about.retain(|part| !part.is_empty());
        let (title, body) = (
            if own.title.is_empty() { "(no title)" } else { &own.title },
            if own.text == own.title { "" } else { &own.text },
        );
        let markdown = format!(
            "**{}**\n{}\n\n{}",
            escape(&text::shorten(title, 140)),
            escape(&about.join("\n")),
            escape(&text::shorten(body, 3000))
        );
        let beside = |label: &str, pair: Option<&Whole>| {
            pair.map(|mail| Button::new(label, &["show", &mail.id.to_string()]))
        };
        let mut sides = self.thread.split(|mail| mail.id == own.id);
        let around = [
            beside("Earlier", sides.next().and_then(<[Whole]>::last)),
            beside("Later", sides.next().and_then(<[Whole]>::first)),
        ];
        let mut buttons = vec![around.into_iter().flatten().collect()];
        if matches!(own.kind, Kind::Mail | Kind::Task) {
            buttons.push(vec![
                Button::new("Done", &["done", &id]),
                Button::new("Tomorrow", &["snooze", &id, "tomorrow"]),
                Button::new("Why", &["why", &id]),
            ]);
        }
        Some(Message { markdown, buttons })
    }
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
        if !self.saved.is_empty() {
            return self
                .saved
                .iter()
                .for_each(|path| screen.line(format!("Saved {}", path.display())));
        }
        let join = |names: &BTreeSet<String>| names.iter().cloned().collect::<Vec<_>>().join(", ");
        let places = vec![
            ("Labels", join(&self.labels)),
            ("Source", join(&self.sources)),
            ("Mirror", self.path.display().to_string()),
        ];
        let mut others = self.thread.split(|mail| mail.id == self.signal.id);
        others.next().into_iter().flatten().for_each(|mail| mail.show(Vec::new(), screen));
        self.signal.show(places, screen);
        others.flatten().for_each(|mail| mail.show(Vec::new(), screen));
        if self.thread_length > self.thread.len() {
            screen.hint(&format!(
                "The thread has {}; its mirror file holds them all.",
                text::count(self.thread_length, "mail")
            ));
        }
    }
}
