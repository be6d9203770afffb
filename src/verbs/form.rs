use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use forms::{Keys, Submission};

use hub::text;
use jiff::Timestamp;
use serde::Serialize;

use crate::Context;
use crate::inbox::{self, Drained};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Take in the forms that are waiting at Cloudflare, and list those that could not be applied
#[derive(clap::Args, Default)]
pub struct FormInbox {
    /// Try those again that could not be applied
    #[arg(long)]
    retry: bool,
    /// Give up on one of them
    #[arg(long, value_name = "ID")]
    discard: Option<String>,
}
register!(FormInbox);

#[derive(Serialize)]
pub struct Inbox {
    #[serde(flatten)]
    drained: Drained,
    /// All that are set aside, from this run and earlier ones.
    kept: Vec<Kept>,
}

#[derive(Serialize)]
struct Kept {
    id: String,
    received: Timestamp,
    error: String,
    values: BTreeMap<String, String>,
}

impl Verb for FormInbox {
    const NAME: &'static str = "form inbox";
    const CLASS: Class = Class::Maintain;
    type Output = Inbox;

    fn class(&self, _: &Context) -> Class {
        if self.discard.is_some() { Class::Local } else { Self::CLASS }
    }

    fn run(self, context: &Context) -> Result<Inbox> {
        let (store, mut drained) = (context.store()?, Drained::default());
        if let Some(id) = self.discard {
            ensure!(
                store.all_set_aside()?.iter().any(|one| one.id == id),
                "nothing with the id {id} is set aside"
            );
            store.give_up_submission(&id)?;
        } else if context.site_settings().is_ok() {
            drained = inbox::drain(context, &context.cloudflare()?)?;
        }
        if self.retry {
            drained.applied += inbox::alone(context, || inbox::retry(context))?;
        }
        let kept = store.all_set_aside()?.into_iter().map(|one| {
            let mut values = Submission::values(&one.body);
            values.retain(|name, _| !["token", "id", "at"].contains(&name.as_str()));
            Kept { id: one.id, received: one.received, error: one.error, values }
        });
        Ok(Inbox { drained, kept: kept.collect() })
    }
}

impl Outcome for Inbox {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("{} taken in", text::count(self.drained.applied, "form")));
        for one in &self.kept {
            screen.line(format!(
                "  {}  {}  {}",
                dim(&one.id),
                screen.clock.name_instant(one.received),
                text::one_line(&one.error)
            ));
            one.values.iter().for_each(|(name, value)| {
                screen.line(text::clean(&format!("    {name}: {value}")))
            });
        }
        if !self.kept.is_empty() {
            screen.hint("These could not be applied. `hub form inbox --retry` tries again, and `--discard ID` gives one up.");
        }
    }

    fn succeeded(&self) -> bool {
        self.drained.set_aside.is_empty()
    }
}

/// Sign forms with a new key
///
/// Open pages and waiting forms keep working. Tokens for automations stop a week later.
#[derive(clap::Args)]
pub struct FormRotate {}
register!(FormRotate);

#[derive(Serialize)]
pub struct Rotated {
    rotated: Timestamp,
}

impl Verb for FormRotate {
    const NAME: &'static str = "form rotate";
    const CLASS: Class = Class::Local;
    type Output = Rotated;

    fn run(self, context: &Context) -> Result<Rotated> {
        context.require_home()?;
        let rotated = context.clock()?.now;
        Keys::rotate(&context.home.form_keys(), rotated)?;
        Ok(Rotated { rotated })
    }
}

impl Outcome for Rotated {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line("There is a new key. It is used from the next `hub publish` on.");
    }
}
