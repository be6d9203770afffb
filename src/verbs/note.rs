use anyhow::Result;
use collectors::capture;
use collectors::pipeline::Feed;
use hub::{Clock, Id};
use serde::Serialize;

use crate::Context;
use crate::intake::take_in;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;

/// Write something down
#[derive(clap::Args)]
pub struct Note {
    /// The note, in Markdown if you like
    #[arg(required = true, allow_hyphen_values = true)]
    text: Vec<String>,
}
register!(Note);

impl Verb for Note {
    const NAME: &'static str = "note";
    const CLASS: Class = Class::Capture;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        capture(context, &self.text, capture::note)
    }
}

#[derive(Serialize)]
pub struct Captured {
    id: Id,
    title: String,
    #[serde(skip)]
    state: String,
}

pub fn capture(
    context: &Context,
    words: &[String],
    put: fn(&str, &Clock, &mut Feed) -> hub::Result<()>,
) -> Result<Captured> {
    let words = words.join(" ");
    if hub::text::one_line(&words).is_empty() {
        return Err(Usage("there is nothing to write down; give some text".into()).into());
    }
    let (store, clock) = (context.create_store()?, context.clock()?);
    let report = take_in(context, |_, feed| put(&words, clock, feed))?;
    let id = report
        .tally
        .last
        .ok_or_else(|| anyhow::anyhow!("it could not be stored: {:?}", report.failed))?;
    let signal = store.find(&id.to_string())?;
    Ok(Captured { id, state: signal.state(), title: signal.title })
}

impl Outcome for Captured {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!(
            "Saved {}  {}  {}",
            self.id,
            self.title,
            crate::screen::dim(&self.state)
        ));
    }
}
