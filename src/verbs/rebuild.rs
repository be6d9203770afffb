use anyhow::Result;
use collectors::pipeline::{self, Report};
use serde::Serialize;

use super::render::Render;
use crate::Context;
use crate::follow::Followers;
use crate::progress::{Bar, show_problems};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Make mirror, index and site anew from the originals in the store
///
/// A mirror file that you have edited is kept under another name.
#[derive(clap::Args)]
pub struct Rebuild {}
register!(Rebuild);

#[derive(Serialize)]
pub struct Rebuilt {
    signals: usize,
    #[serde(flatten)]
    report: Report,
}

impl Verb for Rebuild {
    const NAME: &'static str = "rebuild";
    const CLASS: Class = Class::Maintain;
    type Output = Rebuilt;

    fn run(self, context: &Context) -> Result<Rebuilt> {
        let store = context.store()?;
        let signals = store.count_by_kind()?.values().sum();
        let bar = Bar::new();
        let report =
            pipeline::run(store, context.clock()?.now, &|progress| bar.update(progress), |feed| {
                feed.expect(signals as u64);
                collectors::derive::again(store, u32::MAX, usize::MAX, feed)
            })?;
        Followers::new(context)?.start_over(store)?;
        store.settle()?;
        Render {}.run(context)?;
        Ok(Rebuilt { signals, report })
    }
}

impl Outcome for Rebuilt {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!(
            "Rebuilt mirror, index and site from {}.",
            hub::text::count(self.signals, "signal")
        ));
        show_problems(&self.report, screen);
    }

    fn succeeded(&self) -> bool {
        self.report.failed.is_empty()
    }
}
