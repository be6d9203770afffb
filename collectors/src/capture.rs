//! What the owner types: notes, to-dos and measurements.

use std::sync::Arc;

use hub::metric::{Name, Sample};
pub use hub::notebook::SOURCE;
use hub::store::{Change, Receipt, Source, Store};
use hub::{Clock, Dated, Details, Digest, Draft, Format, Result, Signal, text};
use jiff::ToSpan;
use jiff::civil::Date;

use crate::formats::{markdown, todo_txt};
use crate::pipeline::Feed;

pub(crate) fn source() -> Arc<Source> {
    Arc::new(Source { name: SOURCE.into(), kind: "capture".into(), standing: false })
}

/// A note or a to-do of the owner's, in their words.
#[derive(Clone)]
pub struct Entry {
    /// Random, since saying the same thing twice makes two captures.
    pub identity: Digest,
    pub is_todo: bool,
    /// Empty for a plain one.
    pub label: String,
    pub words: String,
    /// When it was first written.
    pub date: Option<Dated>,
}

impl Entry {
    pub fn note(words: &str, label: &str, date: Dated) -> Result<Self> {
        Ok(Self {
            identity: Digest::random()?,
            is_todo: false,
            label: label.into(),
            words: words.into(),
            date: Some(date),
        })
    }

    /// `words` are a line of todo.txt, so `(A)`, `+project` and `due:2025-03-20` work.
    pub fn todo(words: &str, clock: &Clock) -> Result<Self> {
        let words =
            text::listed(text::one_line(words).split(' ').map(|word| dated(word, clock)), " ");
        // After a date, the x of "x ray" does not mean done.
        let line =
            if words.starts_with("x ") { format!("{} {words}", clock.today()) } else { words };
        Ok(Self { is_todo: true, ..Self::note(&line, "", clock.dated(clock.now))? })
    }

    /// `None` unless the signal was captured.
    pub fn of(store: &Store, signal: &Signal) -> Result<Option<Self>> {
        let Some(place) =
            store.places(signal.key)?.0.into_iter().find(|place| place.source == SOURCE)
        else {
            return Ok(None);
        };
        let words = String::from_utf8_lossy(&store.original(signal.key)?.bytes).into_owned();
        let is_todo = matches!(signal.details, Details::Task(_));
        Ok(Some(Self {
            identity: store.identity(signal.key)?,
            is_todo,
            label: place.labels.concat(),
            words,
            date: None,
        }))
    }

    pub fn put(&self, feed: &mut Feed) -> Result<()> {
        let first_line = self
            .words
            .lines()
            .map(text::one_line)
            .find(|line| !line.is_empty())
            .unwrap_or_default();
        let (format, content) = match self.is_todo {
            true => (Format::TodoTxt, todo_txt::read(&self.words)),
            false => (
                Format::Markdown,
                markdown::read_note(&self.words, &text::shorten(&first_line, 80)),
            ),
        };
        let draft = Draft {
            found: self.date,
            ..Draft::editable(self.identity, format, self.words.clone().into(), content)
        };
        let labels = Vec::from_iter(self.label.lines().map(Into::into));
        feed.push(&source(), draft.raw.len(), |parsed| parsed.put(None, labels, draft))
    }

    /// It is flagged as removed, and can come back.
    pub fn strike(&self, feed: &mut Feed) {
        feed.change(&source(), Change::Remove { locator: self.identity.locator() });
    }

    /// Lets the change before this be undone. `before` is `None` if that change made the entry.
    pub fn remember(&self, before: Option<&str>, feed: &mut Feed) {
        feed.change(&source(), Change::Undoable(self.identity, before.map(Into::into)));
    }

    pub fn undo(&self, edit: &hub::store::Edit, feed: &mut Feed) -> Result<()> {
        match &edit.before {
            Some(words) => {
                Self { words: String::from_utf8_lossy(words).into(), ..self.clone() }.put(feed)?
            }
            None => self.strike(feed),
        }
        feed.change(&source(), Change::Undone(edit.key));
        Ok(())
    }
}

/// The signal completed or reopened. `None` unless it is a captured to-do in the other state.
pub fn tick(store: &Store, signal: &Signal, done: bool, clock: &Clock) -> Result<Option<Entry>> {
    if signal.removed || !matches!(&signal.details, Details::Task(task) if task.done != done) {
        return Ok(None);
    }
    Ok(Entry::of(store, signal)?.map(|old| {
        let words = if done {
            format!("x {} {}", clock.today(), old.words)
        } else {
            old.words.splitn(3, ' ').last().unwrap_or_default().to_owned()
        };
        Entry { words, ..old }
    }))
}

/// Turns `due:tomorrow` and `due:friday` into dates.
fn dated(word: &str, clock: &Clock) -> String {
    let name = word.strip_prefix("due:").unwrap_or_default();
    let is_named = |day: &Date| {
        [clock.name_day(*day), day.strftime("%A").to_string()]
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    };
    clock
        .today()
        .series(1.day())
        .take(7)
        .find(is_named)
        .map_or_else(|| word.to_owned(), |day| format!("due:{day}"))
}

pub fn measurement(name: Name, sample: Sample, replaces: bool, feed: &mut Feed) {
    feed.change(
        &source(),
        if replaces {
            Change::ReplaceSamples(name, vec![sample])
        } else {
            Change::AddSample(name, sample)
        },
    );
}

/// Commits together with the capture before it.
pub fn receipt(receipt: Receipt, feed: &mut Feed) {
    feed.change(&source(), Change::Receipt(receipt));
}
