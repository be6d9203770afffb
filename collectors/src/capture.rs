//! What the owner types: notes, to-dos and measurements.

use std::sync::Arc;

use hub::metric::{Name, Sample};
use hub::store::{Change, Receipt, Source, Store};
use hub::{Clock, Details, Digest, Draft, Error, Format, Result, Signal, text};
use jiff::ToSpan;
use jiff::civil::Date;

use crate::formats::{markdown, todo_txt};
use crate::pipeline::Feed;

/// The source of everything captured. No standing source can take this name.
pub const SOURCE: &str = "captured";

pub(crate) fn source() -> Arc<Source> {
    Arc::new(Source { name: SOURCE.into(), kind: "capture".into(), standing: false })
}

/// Saying the same thing twice makes two captures, so a capture's identity is random.
pub fn fresh_identity() -> Result<Digest> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Refused(format!("the system gave no random bytes: {error}")))?;
    Ok(Digest(bytes))
}

pub fn note(words: &str, clock: &Clock, feed: &mut Feed) -> Result<()> {
    let first_line =
        words.lines().map(text::one_line).find(|line| !line.is_empty()).unwrap_or_default();
    let content = markdown::read_note(words, &text::shorten(&first_line, 80));
    put(Draft::editable(fresh_identity()?, Format::Markdown, words.into(), content), clock, feed)
}

/// `words` are a line of todo.txt, so `(A)`, `+project` and `due:2025-03-20` work.
pub fn todo(words: &str, clock: &Clock, feed: &mut Feed) -> Result<()> {
    // After a date, the x of "x ray" does not mean done.
    let words = text::one_line(words)
        .split(' ')
        .map(|word| dated(word, clock))
        .collect::<Vec<_>>()
        .join(" ");
    let line = if words.starts_with("x ") { format!("{} {words}", clock.today()) } else { words };
    let content = todo_txt::read(&line);
    put(Draft::editable(fresh_identity()?, Format::TodoTxt, line.into(), content), clock, feed)
}

/// A new version of something that was captured.
pub struct Edit(Draft);

impl Edit {
    pub fn put(self, feed: &mut Feed) -> Result<()> {
        feed.put(&source(), None, self.0)
    }
}

/// What completes or reopens a signal. `None` unless it is a captured to-do in the other state.
pub fn tick(store: &Store, signal: &Signal, done: bool, clock: &Clock) -> Result<Option<Edit>> {
    let is_own = store.places(signal.key)?.0.iter().any(|place| place.source == SOURCE);
    if !is_own || !matches!(&signal.details, Details::Task(task) if task.done != done) {
        return Ok(None);
    }
    let old = String::from_utf8_lossy(&store.original(signal.key)?.bytes).into_owned();
    let line = if done {
        format!("x {} {old}", clock.today())
    } else {
        old.splitn(3, ' ').last().unwrap_or_default().to_owned()
    };
    let content = todo_txt::read(&line);
    Ok(Some(Edit(Draft::editable(
        store.identity(signal.key)?,
        Format::TodoTxt,
        line.into(),
        content,
    ))))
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

fn put(draft: Draft, clock: &Clock, feed: &mut Feed) -> Result<()> {
    let draft = Draft { found: Some(clock.dated(clock.now)), ..draft };
    feed.put(&source(), None, draft)
}
