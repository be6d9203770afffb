//! A signal is one thing in the owner's life: a mail, an event series, a task, a workout.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::calendar::Series;
use crate::mail::Mail;
use crate::people::Contact;
use crate::tasks::Task;
use crate::uptime::Uptime;
use crate::weather::Month;
use crate::workouts::Workout;
use crate::{Digest, Id};

/// A row's number in the store. It means nothing outside one home.
pub type Key = i64;
/// A position in the store's sequence of changes.
pub type Seq = i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Mail,
    Event,
    Task,
    Note,
    Person,
    Workout,
    Feed,
    Weather,
    Uptime,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mail => "mail",
            Self::Event => "event",
            Self::Task => "task",
            Self::Note => "note",
            Self::Person => "person",
            Self::Workout => "workout",
            Self::Feed => "feed",
            Self::Weather => "weather",
            Self::Uptime => "uptime",
        }
    }
}

/// How a signal's original bytes are read, which lets a later parser read them again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Mime,
    Ics,
    TodoTxt,
    Checkbox,
    Markdown,
    Vcard,
    Todoist,
    Sets,
    AppleWorkout,
    AutoExport,
    FitbitExercise,
    Gpx,
    Fit,
    Article,
    Weather,
    Uptime,
    JsonLine,
}

/// An instant with the offset it was written in, so the mirror needs no time zone setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dated {
    pub instant: Timestamp,
    pub offset: Offset,
}

impl Dated {
    pub fn utc(instant: Timestamp) -> Self {
        Self { instant, offset: Offset::UTC }
    }

    pub fn wall_clock(&self) -> DateTime {
        self.offset.to_datetime(self.instant)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Details {
    Mail(Mail),
    Event(Series),
    Task(Task),
    /// The owner's own Markdown.
    Note,
    /// A note that others may have written, in which nothing is markup.
    Text,
    Person(Contact),
    Workout(Workout),
    Feed(Article),
    Weather(Month),
    Uptime(Uptime),
}

/// An entry of a feed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Article {
    /// The feed's title.
    pub feed: String,
    pub author: Option<String>,
    pub url: Option<String>,
}

impl Details {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Mail(_) => Kind::Mail,
            Self::Event(_) => Kind::Event,
            Self::Task(_) => Kind::Task,
            Self::Note | Self::Text => Kind::Note,
            Self::Person(_) => Kind::Person,
            Self::Workout(_) => Kind::Workout,
            Self::Feed(_) => Kind::Feed,
            Self::Weather(_) => Kind::Weather,
            Self::Uptime(_) => Kind::Uptime,
        }
    }
}

/// What a reader sees of a signal.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    pub text: String,
    /// Links that HTML hid behind words. They are not text, so they are not searched.
    pub links: Vec<Link>,
}

impl From<String> for Body {
    fn from(text: String) -> Self {
        Self { text, links: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub label: String,
    pub url: String,
}

/// Everything derived from a signal's original bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub title: String,
    pub date: Option<Dated>,
    pub details: Details,
    pub body: Body,
}

/// A signal on its way into the store.
#[derive(Clone, Debug)]
pub struct Draft {
    /// Equal for every copy and every version of one thing.
    pub identity: Digest,
    /// Differs between versions. `None` for what never changes, where the first copy stays.
    pub version: Option<Digest>,
    pub format: Format,
    pub raw: Vec<u8>,
    pub content: Content,
    /// The date to use if the content has none, such as a note's file time.
    pub found: Option<Dated>,
    pub attached: Attached,
}

/// The text of a mail's attachments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Attached {
    #[default]
    Nothing,
    /// There are documents, which are read later.
    Pending,
    Text(String),
}

impl Draft {
    pub fn unchanging(identity: Digest, format: Format, raw: Vec<u8>, content: Content) -> Self {
        Self {
            identity,
            version: None,
            format,
            raw,
            content,
            found: None,
            attached: Attached::Nothing,
        }
    }

    /// Something that keeps its identity through edits. Other bytes are another version.
    pub fn editable(identity: Digest, format: Format, raw: Vec<u8>, content: Content) -> Self {
        Self { version: Some(Digest::of(&raw)), ..Self::unchanging(identity, format, raw, content) }
    }
}

/// A stored signal, without its body and original bytes.
#[derive(Clone, Debug)]
pub struct Signal {
    pub key: Key,
    pub id: Id,
    pub seq: Seq,
    /// The mirror file it is written in: its thread, its task list, or its own.
    pub document: Key,
    pub title: String,
    pub date: Option<Dated>,
    pub details: Details,
    /// The size of the original, in bytes.
    pub size: i64,
    /// Whether it has disappeared from every place where it was seen.
    pub removed: bool,
}

impl Signal {
    pub fn kind(&self) -> Kind {
        self.details.kind()
    }

    pub fn mail(&self) -> Option<&Mail> {
        match &self.details {
            Details::Mail(mail) => Some(mail),
            _ => None,
        }
    }

    /// In a word or two: "removed", "done", "due 2025-03-20", "repeats", where it is from, or nothing.
    pub fn state(&self) -> String {
        match &self.details {
            _ if self.removed => "removed".into(),
            Details::Task(task) if task.done => "done".into(),
            Details::Task(Task { due: Some(due), .. }) => format!("due {due}"),
            Details::Event(series) if series.entries.iter().all(|entry| entry.cancelled) => {
                "cancelled".into()
            }
            Details::Event(series)
                if series.entries.iter().any(|entry| !entry.rules.is_empty()) =>
            {
                "repeats".into()
            }
            Details::Feed(article) => article.feed.clone(),
            Details::Weather(_) => crate::weather::CREDIT.into(),
            _ => String::new(),
        }
    }

    pub fn instant(&self) -> Option<Timestamp> {
        self.date.map(|date| date.instant)
    }
}
