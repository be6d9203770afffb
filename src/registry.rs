//! The verbs, and the one gate that decides who may run them. A verb is declared once, in a file
//! of its own in `verbs/`; every way of calling it is derived from that.

use anyhow::{Result, bail};
use clap::{ArgMatches, Args, Command};
use hub::store::Stale;
use serde::Serialize;
use serde_json::Value;

use crate::Context;
use crate::screen::Screen;

/// What a verb can do, which decides who may run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// Whoever can run the binary as the owner.
    CommandLine,
    OwnerInChat,
    Form,
    Schedule,
    /// A saved query of a report.
    Report,
    /// A model, an MCP client or a voice note.
    Model,
}

/// The gate.
pub fn allows(caller: Caller, class: Class) -> bool {
    use Class::{Capture, Decide, Maintain, Read};
    match caller {
        Caller::CommandLine => true,
        Caller::OwnerInChat => matches!(class, Read | Capture | Decide | Maintain),
        Caller::Form => matches!(class, Capture | Decide),
        Caller::Schedule => matches!(class, Read | Capture | Maintain),
        Caller::Report => class == Read,
        Caller::Model => matches!(class, Read | Capture),
    }
}

/// A verb's arguments. Their doc comments are its help.
pub(crate) trait Verb: Args {
    /// One word, or a group and a word: `search`, `source add`.
    const NAME: &'static str;
    const CLASS: Class;
    type Output: Outcome + 'static;

    /// The class of this very call, where an argument makes it stricter.
    fn class(&self) -> Class {
        Self::CLASS
    }

    fn run(self, context: &Context) -> Result<Self::Output>;
}

/// A verb's result. What it serializes to is its JSON.
pub(crate) trait Outcome: Serialize {
    fn show(&self, screen: &mut Screen<'_>);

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
        Self { name: V::NAME, class: V::CLASS, arguments: V::augment_args, call: call::<V> }
    }

    /// Its arguments and help.
    pub fn command(&self) -> Command {
        (self.arguments)(Command::new(self.name.rsplit(' ').next().unwrap_or(self.name)))
    }

    /// The only way to run a verb.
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
    if !allows(caller, verb.class()) {
        bail!("`{}` cannot be run from here; run it at the terminal", V::NAME);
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

    fn succeeded(&self) -> bool {
        Outcome::succeeded(self)
    }

    fn carry_on(self: Box<Self>) -> Result<()> {
        Outcome::carry_on(*self)
    }
}
