//! Done, snooze and mute, and taking them back.

use anyhow::{Result, anyhow};
use collectors::capture::Entry;
use hub::attention::decisions::{self, Wish};
use hub::store::{Action, Decision, Scope};
use hub::{Clock, Details, Id, Signal, label, mail, text};
use jiff::Timestamp;
use serde::Serialize;

use crate::Context;
use crate::intake::take_in;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

const TAKEN_BACK: &str = "Taken back";

#[derive(clap::Args)]
pub struct Target {
    /// Any mail of a thread, a task, an event or an article
    id: String,
    /// Leave mail that is dated after this instant open
    #[arg(long, value_name = "INSTANT", hide = true)]
    seen: Option<Timestamp>,
}

/// Take an item off the briefing
///
/// A thread comes back with its next message. Your own to-do is completed. A task from elsewhere
/// is hidden for this one occurrence, since hub never writes to a source.
#[derive(clap::Args)]
pub struct Done {
    #[command(flatten)]
    target: Target,
}
register!(Done);

/// Hide an item until later, or until its thread's next message
#[derive(clap::Args)]
pub struct Snooze {
    #[command(flatten)]
    target: Target,
    /// Such as tomorrow, friday 5pm, next week, 3d, 2 hours or 2025-03-20
    #[arg(required = true)]
    when: Vec<String>,
}
register!(Snooze);

/// Keep a thread, a sender or a list out of the briefing for good
#[derive(clap::Args)]
pub struct Mute {
    #[command(flatten)]
    target: Target,
    /// All mail from its sender, or all articles of its feed
    #[arg(long, conflicts_with = "list")]
    sender: bool,
    /// All mail through its mailing list
    #[arg(long)]
    list: bool,
}
register!(Mute);

/// Take back a done, snooze or mute, or the writing, amending or striking of a note or to-do
#[derive(clap::Args)]
pub struct Undo {
    /// What it was about [default: whatever you did last]
    id: Option<String>,
}
register!(Undo);

/// List your latest done, snooze and mute
#[derive(clap::Args)]
pub struct Decisions {
    /// The most to show
    #[arg(long, value_name = "N", default_value_t = 30)]
    limit: u32,
}
register!(Decisions);

#[derive(Serialize)]
pub struct Decided {
    id: Id,
    title: String,
    #[serde(flatten)]
    decision: Option<Decision>,
    /// What it means, in a sentence.
    pub effect: String,
    /// Where a task from elsewhere can be ticked off.
    url: Option<String>,
}

impl Decided {
    pub fn new(context: &Context, signal: &Signal, decision: Decision) -> Result<Self> {
        let url = if let Details::Task(task) = &signal.details { task.url.clone() } else { None };
        let sources = context.store()?.places(signal.key)?.0.into_iter().map(|place| place.source);
        let source =
            sources.into_iter().next().filter(|source| source != collectors::capture::SOURCE);
        let effect = effect(signal, &decision, source, context.clock()?);
        Ok(Self {
            id: signal.id,
            title: text::shorten(mail::topic(&signal.title), 100),
            decision: Some(decision),
            effect,
            url,
        })
    }
}

fn effect(signal: &Signal, decision: &Decision, source: Option<String>, clock: &Clock) -> String {
    match (decision.action, decision.scope, &signal.details, source) {
        (Action::Done, _, Details::Task(_), None) => "Completed".into(),
        (Action::Done, _, Details::Task(_), Some(source)) => {
            format!(
                "Hidden here for this occurrence, and still open in {}",
                text::one_line(&source)
            )
        }
        (Action::Done, _, Details::Mail(_), _) => "Done, until its next message".into(),
        (Action::Done, ..) => "Done".into(),
        (Action::Snooze, ..) => {
            let until = clock.local(decision.until.unwrap_or(clock.now));
            format!("Snoozed until {} {}", clock.name_day(until.date()), until.strftime("%H:%M"))
        }
        (Action::Mute, Scope::Item, ..) => "Muted".into(),
        (Action::Mute, ..) => format!("Muted all from {}", decision.subject),
    }
}

impl Target {
    fn decide(
        self,
        context: &Context,
        action: Action,
        scope: Scope,
        until: Option<Timestamp>,
    ) -> Result<Decided> {
        let (store, clock) = (context.store()?, context.clock()?);
        let signal = store.find(&self.id)?;
        let wish = Wish { action, scope, until, seen: self.seen };
        let decision = decisions::prepare(store, clock, &context.attention()?, &signal, &wish)?;
        let is_same =
            |last: &Decision| Decision { key: 0, at: decision.at, ..last.clone() } == decision;
        // This first, since doing it again after a crash changes nothing.
        if action == Action::Done {
            tick(context, &signal, true)?;
        }
        // One undo takes it back, however often it was said.
        if !store.decisions_on(decision.signal)?.last().is_some_and(is_same) {
            store.decide(&decision, context.receipt.as_ref())?;
        }
        Decided::new(context, &signal, decision)
    }
}

/// Completes or reopens the signal, if it is a to-do of the owner's own.
fn tick(context: &Context, signal: &Signal, done: bool) -> Result<()> {
    if let Some(change) =
        collectors::capture::tick(context.store()?, signal, done, context.clock()?)?
    {
        take_in(&context.anew(), |_, feed| change.put(feed))?;
    }
    Ok(())
}

impl Verb for Done {
    const NAME: &'static str = "done";
    const CLASS: Class = Class::Decide;
    type Output = Decided;

    fn run(self, context: &Context) -> Result<Decided> {
        self.target.decide(context, Action::Done, Scope::Item, None)
    }
}

impl Verb for Snooze {
    const NAME: &'static str = "snooze";
    const CLASS: Class = Class::Decide;
    type Output = Decided;

    fn run(self, context: &Context) -> Result<Decided> {
        let until = crate::period::moment(&self.when.join(" "), context.clock()?)?;
        self.target.decide(context, Action::Snooze, Scope::Item, Some(until))
    }
}

impl Verb for Mute {
    const NAME: &'static str = "mute";
    const CLASS: Class = Class::Decide;
    type Output = Decided;

    fn run(self, context: &Context) -> Result<Decided> {
        let scope = match (self.sender, self.list) {
            (true, _) => Scope::Sender,
            (_, true) => Scope::List,
            _ => Scope::Item,
        };
        self.target.decide(context, Action::Mute, scope, None)
    }
}

impl Verb for Undo {
    const NAME: &'static str = "undo";
    const CLASS: Class = Class::Decide;
    type Output = Decided;

    fn run(self, context: &Context) -> Result<Decided> {
        let store = context.store()?;
        let named = self.id.as_ref().map(|id| store.find(id)).transpose()?;
        let mut decisions = match &named {
            Some(signal) => decisions::touching(store, signal)?,
            None => store.latest_decisions(1)?,
        };
        let taken_back = |key, what: &str| -> Result<Decided> {
            let Signal { id, title, removed, .. } = store.signal(key)?;
            let effect = match removed {
                true => {
                    format!("{TAKEN_BACK}: it is struck out, and `hub undo {id}` brings it back")
                }
                false => format!("{TAKEN_BACK}: {what}"),
            };
            Ok(Decided { id, title, decision: None, effect, url: None })
        };
        let edit = store.last_edit(named.as_ref().map(|signal| signal.key))?;
        // An undo struck it out, or its strike is too old to be among the edits.
        if let Some(struck) = named.as_ref().filter(|signal| signal.removed && edit.is_none())
            && let Some(entry) =
                Entry::of(store, struck)?.filter(|entry| entry.label != label::VAULT)
        {
            take_in(context, |_, feed| entry.put(feed).map(|()| entry.remember(None, feed)))?;
            return taken_back(struck.key, "it is back");
        }
        if let Some(edit) =
            edit.filter(|edit| decisions.last().is_none_or(|last| last.key <= edit.after_decision))
        {
            let entry = Entry::of(store, &store.signal(edit.signal)?)?;
            take_in(context, |_, feed| entry.map_or(Ok(()), |entry| entry.undo(&edit, feed)))?;
            return taken_back(edit.signal, "it is as it was");
        }
        let decision = decisions.pop().ok_or_else(|| {
            anyhow!("there is nothing to undo; `hub decisions` lists what can be")
        })?;
        let signal = store.signal(decision.signal)?;
        if decision.action == Action::Done {
            tick(context, &signal, false)?;
        }
        store.take_back(&decision, context.receipt.as_ref())?;
        let undone = Decided::new(context, &signal, decision)?;
        Ok(Decided { effect: format!("{TAKEN_BACK} ({})", undone.effect), url: None, ..undone })
    }
}

impl Outcome for Decided {
    fn chat(&self, _: &Clock) -> Option<chat::Message> {
        let lines = [Some(self.title.clone()), Some(self.effect.clone()), self.url.clone()];
        let undo = (!self.effect.starts_with(TAKEN_BACK))
            .then(|| vec![chat::Button::new("Undo", &["undo", &self.id.to_string()])]);
        Some(chat::Message {
            buttons: undo.into_iter().collect(),
            ..chat::Message::plain(&text::listed(lines.into_iter().flatten(), "\n"))
        })
    }
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("{}  {}", dim(self.id), self.title));
        screen.line(text::listed(
            [Some(self.effect.clone()), self.url.clone()].into_iter().flatten(),
            ": ",
        ));
    }
}

#[derive(Serialize)]
pub struct Listed {
    decisions: Vec<Decided>,
}

impl Verb for Decisions {
    const NAME: &'static str = "decisions";
    const CLASS: Class = Class::Read;
    type Output = Listed;

    fn run(self, context: &Context) -> Result<Listed> {
        let store = context.store()?;
        let decided =
            |decision: Decision| Decided::new(context, &store.signal(decision.signal)?, decision);
        Ok(Listed {
            decisions: store
                .latest_decisions(self.limit)?
                .into_iter()
                .map(decided)
                .collect::<Result<_>>()?,
        })
    }
}

impl Outcome for Listed {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let row = |one: &Decided| {
            [
                dim(one.id),
                dim(one
                    .decision
                    .as_ref()
                    .map(|decision| clock.name_instant(decision.at))
                    .unwrap_or_default()),
                text::shorten(&one.title, 50),
                one.effect.clone(),
            ]
        };
        screen.table("", self.decisions.iter().map(row), &[]);
        screen.hint(if self.decisions.is_empty() {
            "You have decided nothing yet."
        } else {
            "`hub undo ID` takes one back."
        });
    }
}
