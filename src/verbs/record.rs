use anyhow::Result;
use hub::store::RecordEntry;
use serde::Serialize;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Read the record of what hub has done. `hub verify` checks that it is unchanged
#[derive(clap::Args)]
pub struct Record {
    /// Only entries of this kind
    #[arg(long, value_parser = ["capture", "approval", "job", "publish", "erasure", "message", "vault"])]
    kind: Option<String>,
    /// The most to show
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: u32,
}
register!(Record);

#[derive(Serialize)]
pub struct Recorded {
    /// Newest first.
    entries: Vec<RecordEntry>,
}

impl Verb for Record {
    const NAME: &'static str = "record";
    const CLASS: Class = Class::Read;
    type Output = Recorded;

    fn run(self, context: &Context) -> Result<Recorded> {
        Ok(Recorded { entries: context.store()?.latest_record(self.kind.as_deref(), self.limit)? })
    }
}

impl Outcome for Recorded {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let row = |entry: &RecordEntry| {
            [
                dim(entry.number),
                clock.local(entry.at).strftime("%Y-%m-%d %H:%M").to_string(),
                entry.kind.clone(),
                hub::text::one_line(&entry.detail),
            ]
        };
        screen.table("", self.entries.iter().map(row), &[0]);
        if self.entries.is_empty() {
            screen.line("It is empty.");
        }
    }
}
