//! Writing something down, changing it, and reading it back.

use anyhow::{Context as _, Result, ensure};
use collectors::capture::Entry;
use hub::{Id, Signal, label, notebook, text};
use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use crate::Context;
use crate::intake::take_in;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::{Screen, dim};

/// Write something down
#[derive(clap::Args)]
pub struct Note {
    /// The note, in Markdown if you like
    #[arg(required = true, allow_hyphen_values = true)]
    text: Vec<String>,
}
register!(Note);

/// Keep a fact that you will look up again. It comes first in search, and stays off your pages
#[derive(clap::Args)]
pub struct Keep {
    /// The fact, such as: the boiler's model is Vitodens 200
    #[arg(required = true, allow_hyphen_values = true)]
    text: Vec<String>,
}
register!(Keep);

/// Give a note, to-do, fact or expense of yours new words
#[derive(clap::Args)]
pub struct Amend {
    /// Its id
    id: String,
    /// The new words. A to-do keeps its due date unless they name another
    #[arg(required_unless_present = "due", allow_hyphen_values = true)]
    text: Vec<String>,
    /// For a to-do: when it is due, such as friday 5pm or 1h
    #[arg(long, value_name = "WHEN")]
    due: Option<String>,
}
register!(Amend);

/// Strike out a note, to-do, fact, expense or check-in of yours. `hub undo` brings it back
#[derive(clap::Args)]
pub struct Strike {
    /// Its id
    id: String,
}
register!(Strike);

#[derive(Serialize)]
pub struct Captured {
    pub id: Id,
    title: String,
    #[serde(skip)]
    pub state: String,
    #[serde(skip)]
    done: &'static str,
}

impl Captured {
    fn of(done: &'static str, id: &str, context: &Context) -> Result<Self> {
        let signal = context.store()?.find(id)?;
        Ok(Self {
            id: signal.id,
            state: if signal.removed { String::new() } else { signal.state() },
            title: signal.title,
            done,
        })
    }
}

pub fn given(words: &[String]) -> Result<String> {
    let words = words.join(" ");
    ensure!(
        !text::one_line(&words).is_empty(),
        Usage("there is nothing to write down; give some text".into())
    );
    Ok(words)
}

pub fn capture(context: &Context, entry: &Entry) -> Result<Captured> {
    let report = take_in(context, |_, feed| {
        entry.put(feed)?;
        if entry.label != label::VAULT {
            entry.remember(None, feed);
        }
        Ok(())
    })?;
    let id = report
        .tally
        .last
        .with_context(|| format!("it could not be stored: {:?}", report.failed))?;
    Captured::of("Saved", &id.to_string(), context)
}

/// A note with a label, dated now or on `day`.
pub fn capture_note(
    context: &Context,
    words: &str,
    label: &str,
    day: Option<crate::day::Day>,
) -> Result<Captured> {
    context.create_store()?;
    let clock = context.clock()?;
    let date = day.map_or(clock.dated(clock.now), |day| {
        clock.dated_wall_clock(day.date(clock).at(12, 0, 0, 0))
    });
    capture(context, &Entry::note(words, label, date)?)
}

fn own(context: &Context, id: &str) -> Result<(Signal, Entry)> {
    let signal = context.store()?.find(id)?;
    let entry = Entry::of(context.store()?, &signal)?
        .context("it came from a source, which hub only reads; change it there")?;
    ensure!(entry.label != label::VAULT, "it is in the vault; `hub vault remove` takes it out");
    ensure!(!signal.removed, "it is struck out; `hub undo {}` brings it back", signal.id);
    Ok((signal, entry))
}

impl Verb for Note {
    const NAME: &'static str = "note";
    const CLASS: Class = Class::Capture;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        capture_note(context, &given(&self.text)?, "", None)
    }
}

impl Verb for Keep {
    const NAME: &'static str = "keep";
    const CLASS: Class = Class::Capture;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        capture_note(context, &given(&self.text)?, label::KEPT, None)
    }
}

impl Verb for Amend {
    const NAME: &'static str = "amend";
    const CLASS: Class = Class::Decide;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        let ((signal, old), clock) = (own(context, &self.id)?, context.clock()?);
        let mut words = if self.text.is_empty() { old.words.clone() } else { given(&self.text)? };
        if old.is_todo {
            ensure!(
                signal.state() != "done",
                "it is done; `hub undo {}` opens it again",
                signal.id
            );
            words = Entry::todo(
                &super::todo::with_due(&words, self.due.as_deref(), Some(&old.words), clock)?,
                clock,
            )?
            .words;
        } else if old.label == label::EXPENSE {
            words = words.parse::<hub::expenses::Expense>().map_err(Usage)?.to_string();
        }
        ensure!(old.is_todo || self.due.is_none(), Usage("only a to-do has a due date".into()));
        take_in(context, |_, feed| {
            Entry { words, ..old.clone() }.put(feed).map(|()| old.remember(Some(&old.words), feed))
        })?;
        Captured::of("Amended", &self.id, context)
    }
}

impl Verb for Strike {
    const NAME: &'static str = "strike";
    const CLASS: Class = Class::Decide;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        let (_, entry) = own(context, &self.id)?;
        take_in(context, |_, feed| {
            entry.strike(feed);
            entry.remember(Some(&entry.words), feed);
            Ok(())
        })?;
        Captured::of("Struck out", &self.id, context)
    }
}

impl Outcome for Captured {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("{} {}  {}  {}", self.done, self.id, self.title, dim(&self.state)));
    }

    fn chat(&self, _: &hub::Clock) -> Option<chat::Message> {
        let markdown = format!(
            "{} `{}` {}",
            self.done,
            self.id,
            chat::escape(&format!("{}\n{}", self.title, self.state))
        );
        Some(chat::Message {
            markdown,
            buttons: vec![vec![chat::Button::new("Undo", &["undo", &self.id.to_string()])]],
        })
    }
}

/// List your notes of a period, or the facts that you keep [default: the last two weeks]
#[derive(clap::Args)]
pub struct Notes {
    /// Such as today, last week, last month or 2025-03
    when: Vec<String>,
    /// The facts instead, however old
    #[arg(long)]
    kept: bool,
}
register!(Notes);

#[derive(Serialize)]
pub struct Listed {
    notes: Vec<Written>,
}

#[derive(Serialize)]
struct Written {
    id: Id,
    date: Date,
    title: String,
}

impl Verb for Notes {
    const NAME: &'static str = "notes";
    const CLASS: Class = Class::Read;
    type Output = Listed;

    fn run(self, context: &Context) -> Result<Listed> {
        let clock = context.clock()?;
        let days = crate::period::past(
            &self.when,
            if self.kept { 1000.years() } else { 14.days() },
            clock,
        )?;
        let entries = notebook::entries(
            context.store()?,
            if self.kept { label::KEPT } else { "" },
            days,
            clock,
        )?;
        Ok(Listed {
            notes: entries
                .into_iter()
                .rev()
                .map(|(date, signal)| Written { id: signal.id, date, title: signal.title })
                .collect(),
        })
    }
}

impl Outcome for Listed {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.table(
            "",
            self.notes.iter().map(|note| [dim(note.id), note.date.to_string(), note.title.clone()]),
            &[],
        );
        if self.notes.is_empty() {
            screen.line("There are none.");
        }
    }
}
