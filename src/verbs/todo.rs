use anyhow::{Result, ensure};
use collectors::capture::Entry;
use hub::{Clock, text};

use super::note::{Captured, capture, given};
use crate::registry::{Class, Usage, Verb, register};
use crate::{Context, moment};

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
    let given = due.map(|due| moment::parse(due, clock)).transpose()?.map(written);
    if given.is_none() && own(words).is_some() {
        return Ok(words.into());
    }
    let due = given.or_else(|| moment::named_in(words, clock).map(written)).or(old.and_then(own));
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
        let (words, _, clock) = (given(&self.text)?, context.create_store()?, context.clock()?);
        capture(context, &Entry::todo(&with_due(&words, self.due.as_deref(), None, clock)?, clock)?)
    }
}

impl Verb for Remind {
    const NAME: &'static str = "remind";
    const CLASS: Class = Class::Capture;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        let (words, _, clock) = (given(&self.text)?, context.create_store()?, context.clock()?);
        let words = words.strip_prefix("me to ").or(words.strip_prefix("me ")).unwrap_or(&words);
        let at = moment::named_in(words, clock).map(|at| {
            if at == clock.start_of(clock.local(at).date()) {
                clock.instant(clock.local(at).date().at(9, 0, 0, 0))
            } else {
                at
            }
        });
        ensure!(at.is_some_and(|at| at > clock.now), Usage("start or end it with a time that is still to come, such as at 5pm, tomorrow or in 2 hours".into()));
        capture(
            context,
            &Entry::todo(
                &with_due(words, at.map(|at| at.to_string()).as_deref(), None, clock)?,
                clock,
            )?,
        )
    }
}
