use anyhow::{Result, bail, ensure};
use collectors::capture::Entry;
use hub::when::{Due, due_in};
use hub::{Clock, text};

use super::note::{Captured, capture, given};
use crate::registry::{Class, Usage, Verb, register};
use crate::{Context, period};

/// Add a task. One that is due at a time of day reminds you in chat
#[derive(clap::Args)]
pub struct Todo {
    /// The task. It may start or end with when it is due, as in: call Ada friday 5pm. todo.txt's (A), +project and due:2025-03-20 work too
    #[arg(required = true, allow_hyphen_values = true)]
    text: Vec<String>,
    /// When it is due, whatever its words say
    #[arg(long, value_name = "WHEN")]
    due: Option<String>,
}
register!(Todo);

/// Be reminded in chat. It is a to-do with a time, and 09:00 if you name only a day
#[derive(clap::Args)]
pub struct Remind {
    /// Of what and when, as in: take the bread out in 40 minutes
    #[arg(required = true, allow_hyphen_values = true)]
    text: Vec<String>,
}
register!(Remind);

fn is_due(word: &&str) -> bool {
    word.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("due:"))
}

fn unclear(phrase: &str) -> String {
    format!("“{phrase}” is not plainly one coming time")
}

/// The words with one `due:`: from `due`, or their own, or the time that they name, or that of the `old` words.
pub fn with_due(
    words: &str,
    due: Option<&str>,
    old: Option<&str>,
    clock: &Clock,
) -> Result<String> {
    let written = |at| match clock.local(at) {
        local if at == clock.start_of(local.date()) => format!("due:{}", local.date()),
        local => local.strftime("due:%Y-%m-%dT%H:%M").to_string(),
    };
    let own = |words: &str| words.split_whitespace().find(is_due).map(str::to_owned);
    let given = due.map(|due| period::moment(due, clock)).transpose()?.map(written);
    if given.is_none() && own(words).is_some() {
        return Ok(words.into());
    }
    // "in 40 minutes" counts from when it was first written.
    let is_new = |phrase: &str| {
        old.is_none_or(|old| !matches!(due_in(old, clock), Due::At(_, same) if same == phrase))
    };
    let named = match due_in(words, clock) {
        Due::At(at, phrase) if is_new(&phrase) => Some(written(at)),
        _ => None,
    };
    let due = given.or(named).or(old.and_then(own));
    Ok(text::listed(
        words.split_whitespace().filter(|word| !is_due(word)).chain(due.as_deref()),
        " ",
    ))
}

impl Verb for Todo {
    const NAME: &'static str = "todo";
    const CLASS: Class = Class::Capture;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        let words = given(&self.text)?;
        context.create_store()?;
        let clock = context.clock()?;
        let entry = Entry::todo(&with_due(&words, self.due.as_deref(), None, clock)?, clock)?;
        let mut saved = capture(context, &entry)?;
        if let (Due::Unclear(phrase), None) =
            (due_in(&words, clock), entry.words.split(' ').find(is_due))
        {
            saved.state = format!("no due date, since {}", unclear(&phrase));
        }
        Ok(saved)
    }
}

impl Verb for Remind {
    const NAME: &'static str = "remind";
    const CLASS: Class = Class::Capture;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        let words = given(&self.text)?;
        context.create_store()?;
        let clock = context.clock()?;
        let words = words.strip_prefix("me to ").or(words.strip_prefix("me ")).unwrap_or(&words);
        let at = match due_in(words, clock) {
            Due::At(at, _) if at == clock.start_of(clock.local(at).date()) => {
                Some(clock.instant(clock.local(at).date().at(9, 0, 0, 0)))
            }
            Due::At(at, _) => Some(at),
            Due::Unclear(phrase) => {
                bail!(Usage(format!("{}; write it like 15 march at 9am", unclear(&phrase))))
            }
            Due::Never => None,
        };
        ensure!(
            at.is_some_and(|at| at > clock.now),
            Usage(
                "start or end it with a time that is still to come, such as at 5pm, tomorrow or \
                 in 2 hours"
                    .into()
            )
        );
        capture(
            context,
            &Entry::todo(
                &with_due(words, at.map(|at| at.to_string()).as_deref(), None, clock)?,
                clock,
            )?,
        )
    }
}
