use std::time::{Duration, Instant};

use anyhow::Result;
use collectors::attachments;
use collectors::pipeline::{Failure, Report};
use hub::text::count;
use serde::Serialize;

use crate::Context;
use crate::intake::take_in;
use crate::progress::show_problems;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Make the text of attached PDF and Office documents searchable
///
/// Each import and sync spends a few seconds on this once its mail is searchable, newest first.
/// This does all that is left.
#[derive(clap::Args)]
pub struct Extract {}
register!(Extract);

/// What an import or sync spends on attachments before it returns.
const IN_PASSING: Duration = Duration::from_secs(5);

#[derive(Serialize)]
pub struct Extracted {
    /// How many mails' attachments were read.
    read: usize,
    #[serde(flatten)]
    report: Report,
}

fn read(context: &Context, deadline: Option<Instant>) -> Result<Report> {
    if context.store()?.unread_attachments()?.is_empty() {
        return Ok(Report::default());
    }
    let program = crate::errand::program()?;
    take_in(context, |store, feed| attachments::read_waiting(&program, deadline, store, feed))
}

/// Reads attachments for a short while. Returns what the owner should know about that.
pub fn in_passing(context: &Context) -> Result<Vec<Failure>> {
    let mut warnings = read(context, Some(Instant::now() + IN_PASSING))?.warnings;
    let left = context.store()?.unread_attachments()?.len();
    let reason = || {
        format!(
            "those of {} are not searchable yet; each sync reads more, and `hub extract` reads all",
            count(left, "mail")
        )
    };
    warnings.extend((left > 0).then(|| Failure { path: "attachments".into(), reason: reason() }));
    Ok(warnings)
}

impl Verb for Extract {
    const NAME: &'static str = "extract";
    const CLASS: Class = Class::Maintain;
    type Output = Extracted;

    fn run(self, context: &Context) -> Result<Extracted> {
        read(context, None).map(|report| Extracted { read: report.tally.updated, report })
    }
}

impl Outcome for Extracted {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("Read the attachments of {}.", count(self.read, "mail")));
        show_problems(&self.report, screen);
    }

    fn succeeded(&self) -> bool {
        self.report.failed.is_empty()
    }
}
