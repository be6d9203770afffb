//! The verbs, and the one gate that decides who may run them. A verb is declared once, in
//! `verbs/`; every way of calling it is derived from that.

use anyhow::{Result, bail, ensure};
use chat::Message;
use clap::{ArgMatches, Args, Command};
use hub::Clock;
use hub::store::Stale;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Context;
use crate::screen::Screen;

/// What a verb can do, which decides who may run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Read,
    /// Adds the owner's own words or numbers.
    Capture,
    /// Changes what the owner is shown, so a model that has read a stranger's mail must not.
    Decide,
    Maintain,
    Consequential,
    /// Takes a path or a secret, or gives originals.
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Caller {
    /// Whoever can run the binary as the owner.
    CommandLine,
    OwnerInChat,
    /// The owner, by a tap on a card that showed this very call.
    Approved,
    Form,
    Schedule,
    /// A saved query of a report.
    Report,
    /// A model, an MCP client or a voice note.
    Model,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permit {
    Yes,
    /// Only once the owner has approved it on a card.
    AfterTap,
    No,
}

/// The gate.
pub fn permit(caller: Caller, class: Class) -> Permit {
    use Class::{Capture, Consequential, Decide, Maintain, Read};
    match (caller, class) {
        (Caller::CommandLine, _)
        | (Caller::Approved, Read | Capture | Decide | Maintain | Consequential)
        | (Caller::OwnerInChat, Read | Capture | Decide | Maintain)
        | (Caller::Form, Capture | Decide)
        | (Caller::Schedule, Read | Capture | Maintain)
        | (Caller::Report, Read)
        | (Caller::Model, Read | Capture) => Permit::Yes,
        (Caller::OwnerInChat, Consequential) | (Caller::Model, Decide | Consequential) => {
            Permit::AfterTap
        }
        _ => Permit::No,
    }
}

pub fn allows(caller: Caller, class: Class) -> bool {
    permit(caller, class) == Permit::Yes
}

#[derive(Debug, thiserror::Error)]
#[error("`{verb}` needs the owner's tap in chat, or the terminal")]
pub(crate) struct NeedsTap {
    verb: &'static str,
    /// What its card says.
    pub about: String,
}

/// `[limits]`, in dollars, on the verbs that declare a cost.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    per_action: f64,
    daily: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { per_action: 5.0, daily: 20.0 }
    }
}

/// A verb's arguments. Their doc comments are its help.
pub(crate) trait Verb: Args {
    /// One word, or a group and a word: `search`, `source add`.
    const NAME: &'static str;
    const CLASS: Class;
    /// Whether it may wait for a network, a model or another program.
    const IS_SLOW: bool = matches!(Self::CLASS, Class::Maintain | Class::Consequential);
    /// Whether a page may hold it as a saved query, which runs at every render.
    const IS_QUERY: bool = matches!(Self::CLASS, Class::Read);
    /// Whether its effect is stored with the receipt of what asked for it, so that it has only one.
    const KEEPS_RECEIPT: bool = true;
    type Output: Outcome + 'static;

    /// The class of this very call, where an argument makes it stricter.
    fn class(&self, _: &Context) -> Class {
        Self::CLASS
    }

    /// What this call would do, for its approval card. It fails if the call could not work, and so comes before any charge.
    fn describe(&self, _: &Context) -> Result<String> {
        Ok(String::new())
    }

    /// In dollars.
    fn cost(&self, _: &Context) -> f64 {
        0.0
    }

    fn run(self, context: &Context) -> Result<Self::Output>;
}

/// A verb's result. What it serializes to is its JSON.
pub(crate) trait Outcome: Serialize {
    fn show(&self, screen: &mut Screen<'_>);

    /// For a phone, where what `show` gives will not do.
    fn chat(&self, _: &Clock) -> Option<Message> {
        None
    }

    fn junit(&self) -> Option<String> {
        None
    }

    /// False if the verb failed in part, or a check found a fault.
    fn succeeded(&self) -> bool {
        true
    }

    /// What a long-running verb goes on to do once its result has been shown.
    fn carry_on(self) -> Result<()>
    where
        Self: Sized,
    {
        Ok(())
    }
}

/// Wrong usage that only shows once the arguments have been parsed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub String);

pub struct Entry {
    pub name: &'static str,
    pub class: Class,
    pub is_slow: bool,
    pub is_query: bool,
    pub keeps_receipt: bool,
    arguments: fn(Command) -> Command,
    call: fn(Caller, &ArgMatches, &Context) -> Result<Answer>,
}

inventory::collect!(Entry);

/// Puts a verb in the registry.
macro_rules! register {
    ($verb:ty) => {
        inventory::submit!($crate::registry::Entry::of::<$verb>());
    };
}
pub(crate) use register;

/// Every verb, by name.
pub fn entries() -> Vec<&'static Entry> {
    let mut entries: Vec<_> = inventory::iter::<Entry>.into_iter().collect();
    entries.sort_by_key(|entry| entry.name);
    entries
}

impl Entry {
    pub(crate) const fn of<V: Verb>() -> Self {
        Self {
            name: V::NAME,
            class: V::CLASS,
            is_slow: V::IS_SLOW,
            is_query: V::IS_QUERY,
            keeps_receipt: V::KEEPS_RECEIPT,
            arguments: V::augment_args,
            call: call::<V>,
        }
    }

    /// Its arguments and help.
    pub fn command(&self) -> Command {
        (self.arguments)(Command::new(self.name.rsplit(' ').next().unwrap_or(self.name)))
    }

    /// The only way for a caller to run a verb.
    pub fn call(
        &self,
        caller: Caller,
        arguments: &ArgMatches,
        context: &Context,
    ) -> Result<Answer> {
        (self.call)(caller, arguments, context)
    }
}

fn call<V: Verb>(caller: Caller, arguments: &ArgMatches, context: &Context) -> Result<Answer> {
    let verb = V::from_arg_matches(arguments)?;
    let permit = permit(caller, verb.class(context));
    ensure!(permit != Permit::No, "`{}` cannot be run from here; run it at the terminal", V::NAME);
    let (about, cost) = (verb.describe(context)?, verb.cost(context));
    let limits = (cost > 0.0).then(|| context.config()).transpose()?.map(|config| &config.limits);
    if let Some(Limits { per_action, .. }) = limits {
        ensure!(
            cost <= *per_action,
            "it costs ${cost:.2}, and one action may cost ${per_action:.2}; `per_action` under \
             [limits] sets that"
        );
    }
    if permit == Permit::AfterTap {
        let cost = limits.map(|_| format!("\nIt costs up to ${cost:.2}."));
        bail!(NeedsTap { verb: V::NAME, about: about + &cost.unwrap_or_default() });
    }
    if let Some(limits) = limits {
        context.store()?.charge(context.clock()?.today(), V::NAME, cost, limits.daily)?;
    }
    if caller == Caller::Approved {
        context.record("approval", &format!("approved {}", V::NAME))?;
    }
    let outcome = Box::new(verb.run(context)?);
    let stale = if V::CLASS == Class::Read { Some(context.stale()?) } else { None };
    Ok(Answer { outcome, stale })
}

/// Any verb's result, with the stale sources that it rests on if it read any.
pub struct Answer {
    outcome: Box<dyn AnyOutcome>,
    stale: Option<Vec<Stale>>,
}

impl Answer {
    pub fn json(&self) -> Result<Value> {
        let mut json = self.outcome.json()?;
        if let Some(stale) = &self.stale {
            json["stale"] = serde_json::to_value(stale)?;
        }
        Ok(json)
    }

    pub(crate) fn show(&self, screen: &mut Screen<'_>) {
        self.outcome.show(screen);
        self.stale.iter().flatten().for_each(|stale| screen.stale(stale));
    }

    /// What a terminal without colours would get, and the first failure in it.
    pub(crate) fn text(&self, clock: &Clock) -> (String, Option<String>) {
        let mut screen = Screen::new(clock);
        self.show(&mut screen);
        let all = String::from_utf8_lossy(&screen.out) + screen.notices.as_str();
        (console::strip_ansi_codes(&all).into_owned(), screen.failure)
    }

    pub(crate) fn message(&self, clock: &Clock) -> Message {
        let Some(mut message) = self.outcome.chat(clock) else {
            return Message::plain(&crate::talk::layout::narrow(&self.text(clock).0));
        };
        let stale = self
            .stale
            .iter()
            .flatten()
            .take(3)
            .map(|stale| chat::escape(&format!("⚠️ {}", stale.describe(clock))));
        message.markdown = hub::text::listed([message.markdown].into_iter().chain(stale), "\n\n");
        message
    }

    pub(crate) fn junit(&self) -> Option<String> {
        self.outcome.junit()
    }

    pub fn succeeded(&self) -> bool {
        self.outcome.succeeded()
    }

    pub fn carry_on(self) -> Result<()> {
        self.outcome.carry_on()
    }
}

/// [`Outcome`] without the generics that keep it out of a `Box`.
trait AnyOutcome {
    fn json(&self) -> serde_json::Result<Value>;
    fn show(&self, screen: &mut Screen<'_>);
    fn chat(&self, clock: &Clock) -> Option<Message>;
    fn junit(&self) -> Option<String>;
    fn succeeded(&self) -> bool;
    fn carry_on(self: Box<Self>) -> Result<()>;
}

impl<T: Outcome> AnyOutcome for T {
    fn json(&self) -> serde_json::Result<Value> {
        serde_json::to_value(self)
    }

    fn show(&self, screen: &mut Screen<'_>) {
        Outcome::show(self, screen);
    }

    fn chat(&self, clock: &Clock) -> Option<Message> {
        Outcome::chat(self, clock)
    }

    fn junit(&self) -> Option<String> {
        Outcome::junit(self)
    }

    fn succeeded(&self) -> bool {
        Outcome::succeeded(self)
    }

    fn carry_on(self: Box<Self>) -> Result<()> {
        Outcome::carry_on(*self)
    }
}
