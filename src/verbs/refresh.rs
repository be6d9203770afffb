use anyhow::Result;
use collectors::derive::{self, DERIVATION};
use serde::Serialize;

use super::form::{FormInbox, Inbox};
use super::publish::{Publish, Published};
use super::render::{Render, Rendered};
use super::score::{Score, Scored};
use super::sync::{Sync, Synced};
use crate::Context;
use crate::intake::take_in;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Do one whole pass: sync, take in forms, score, render and publish
///
/// A step that is not set up is left out, and one that fails stops no other.
#[derive(clap::Args)]
pub struct Refresh {
    /// Leave out the sync
    #[arg(long)]
    no_sync: bool,
}
register!(Refresh);

/// After an upgrade, each pass reads this many old signals again with the new parsers.
const DERIVED_PER_PASS: usize = 20_000;

#[derive(Serialize)]
pub struct Refreshed {
    #[serde(flatten)]
    synced: Option<Synced>,
    forms: Option<Inbox>,
    scored: Option<Scored>,
    #[serde(flatten)]
    rendered: Rendered,
    published: Option<Published>,
    errors: Vec<String>,
}

/// `None` if it is not wanted, or fails.
fn step<T>(
    is_wanted: bool,
    errors: &mut Vec<String>,
    run: impl FnOnce() -> Result<T>,
) -> Option<T> {
    is_wanted.then(run)?.map_err(|error| errors.push(format!("{error:#}"))).ok()
}

impl Verb for Refresh {
    const NAME: &'static str = "refresh";
    const CLASS: Class = Class::Maintain;
    type Output = Refreshed;

    fn run(self, context: &Context) -> Result<Refreshed> {
        context.require_home()?;
        let (has_site, mut errors) = (context.config()?.site.is_some(), Vec::new());
        let synced = step(!self.no_sync, &mut errors, || Sync::default().run(context));
        take_in(context, |store, feed| derive::again(store, DERIVATION, DERIVED_PER_PASS, feed))?;
        step(true, &mut errors, || crate::erasure::finish(context));
        let forms = step(has_site, &mut errors, || FormInbox::default().run(context));
        let scored =
            step(context.attention()?.has_model, &mut errors, || Score::default().run(context));
        // A long sync must not leave the pages with the time of its start.
        let context = &context.anew();
        let rendered = Render {}.run(context)?;
        let published =
            step(has_site, &mut errors, || Publish::default().publish(context, &rendered, true));
        Ok(Refreshed { synced, forms, scored, rendered, published, errors })
    }
}

impl Outcome for Refreshed {
    fn show(&self, screen: &mut Screen<'_>) {
        self.synced.iter().for_each(|step| step.show(screen));
        self.forms.iter().for_each(|step| step.show(screen));
        self.scored.iter().for_each(|step| step.show(screen));
        self.rendered.show(screen);
        self.published.iter().for_each(|step| step.show(screen));
        self.errors.iter().for_each(|error| screen.failed(error));
    }

    /// A model that is down costs nothing but its opinion, which the pages say.
    fn succeeded(&self) -> bool {
        self.errors.is_empty()
            && self.rendered.succeeded()
            && self.synced.iter().all(Outcome::succeeded)
            && self.forms.iter().all(Outcome::succeeded)
    }
}
