use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use forms::{Keys, Submission};
use hub::text;
use jiff::Timestamp;
use net::secret::Secret;
use secrecy::ExposeSecret;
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
            screen.hint(
                "These could not be applied. `hub form inbox --retry` tries again, and `--discard \
                 ID` gives one up.",
            );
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

/// Print what a phone automation needs to send one form. It can read nothing
#[derive(clap::Args)]
pub struct FormToken {
    /// A form that captures, such as note or metric
    form: String,
    /// How long the token lasts
    #[arg(long, default_value_t = 365)]
    days: u16,
}
register!(FormToken);

#[derive(Serialize)]
pub struct Credential {
    url: String,
    client_id: String,
    client_secret: String,
    token: String,
}

impl Verb for FormToken {
    const NAME: &'static str = "form token";
    const CLASS: Class = Class::Local;
    type Output = Credential;

    fn run(self, context: &Context) -> Result<Credential> {
        let (settings, forms) = (context.site_settings()?, context.config()?.forms()?);
        let form = forms.iter().find(|form| form.name == self.form).ok_or_else(|| {
            anyhow!("there is no form called {}; `hub report capture` lists them", self.form)
        })?;
        ensure!(
            inbox::check(form)? == Class::Capture,
            "{} decides what you are shown, which an automation may not",
            form.name
        );
        let expires =
            context.clock()?.now + jiff::SignedDuration::from_hours(24 * i64::from(self.days));
        Ok(Credential {
            url: settings.url() + "submit",
            client_id: settings.service_client_id.clone(),
            client_secret: Secret::File
                .read(&context.home.site_service_secret())?
                .expose_secret()
                .into(),
            token: forms::Keys::load(&context.home.form_keys())?.token(&form.name, expires),
        })
    }
}

impl Outcome for Credential {
    fn show(&self, screen: &mut Screen<'_>) {
        let rows = [
            ("POST to", &self.url),
            ("Header CF-Access-Client-Id", &self.client_id),
            ("Header CF-Access-Client-Secret", &self.client_secret),
            ("Field token", &self.token),
        ];
        screen.table("", rows.map(|(name, value)| [name.into(), value.clone()]), &[]);
        screen.hint("After `hub form rotate`, it works from the next `hub publish` on.");
    }
}
