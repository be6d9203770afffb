use anyhow::Result;
use collectors::derive::{self, DERIVATION};
use serde::Serialize;

use super::render::{Render, Rendered};
use super::sync::{Sync, Synced};
use crate::Context;
use crate::intake::take_in;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Do one whole pass: sync every source, then render
#[derive(clap::Args)]
pub struct Refresh {}
register!(Refresh);

/// After an upgrade, each pass reads this many old signals again with the new parsers.
const DERIVED_PER_PASS: usize = 20_000;

#[derive(Serialize)]
pub struct Refreshed {
    #[serde(flatten)]
    synced: Synced,
    #[serde(flatten)]
    rendered: Rendered,
}

impl Verb for Refresh {
    const NAME: &'static str = "refresh";
    const CLASS: Class = Class::Maintain;
    type Output = Refreshed;

    fn run(self, context: &Context) -> Result<Refreshed> {
        let synced = Sync::default().run(context)?;
        take_in(context, |store, feed| derive::again(store, DERIVATION, DERIVED_PER_PASS, feed))?;
        Ok(Refreshed { synced, rendered: Render {}.run(context)? })
    }
}

impl Outcome for Refreshed {
    fn show(&self, screen: &mut Screen<'_>) {
        self.synced.show(screen);
        self.rendered.show(screen);
    }

    fn succeeded(&self) -> bool {
        self.synced.succeeded()
    }
}
