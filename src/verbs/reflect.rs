use anyhow::{Result, ensure};
use hub::{Details, Kind, label, text};
use jiff::ToSpan;
use models::ask::Passage;
use models::reflect::{self, Reflection};
use serde::Serialize;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Have a model look back over your notes, with a quote for each thing that it says [default: seven days]
#[derive(clap::Args)]
pub struct Reflect {
    /// Such as last week, last month or 2025-03
    when: Vec<String>,
}
register!(Reflect);

#[derive(Serialize)]
pub struct Reflected {
    #[serde(flatten)]
    reflection: Reflection,
    notes: usize,
}

impl Verb for Reflect {
    const NAME: &'static str = "reflect";
    const CLASS: Class = Class::Read;
    const IS_SLOW: bool = true;
    const IS_QUERY: bool = false;
    type Output = Reflected;

    fn run(self, context: &Context) -> Result<Reflected> {
        let (store, clock, models, settings) =
            (context.store()?, context.clock()?, context.models()?, context.attention()?);
        models.require(models::Job::Ask)?;
        let (days, mut notes) = (crate::period::past(&self.when, 7.days(), clock)?, Vec::new());
        let mut signals = store.dated_between(
            Kind::Note,
            clock.start_of(days.start),
            clock.start_of(days.end),
        )?;
        signals.sort_by_key(|note| std::cmp::Reverse((note.instant(), note.key)));
        for note in
            signals.into_iter().filter(|note| !note.removed && note.details == Details::Note)
        {
            let places = store.places(note.key)?;
            if !settings.excludes(&places)
                && ![label::KEPT, label::VAULT, label::EXPENSE]
                    .iter()
                    .any(|label| places.has(label))
            {
                let about = note
                    .instant()
                    .map(|at| clock.local(at).strftime("%A %-d %B").to_string())
                    .unwrap_or_default();
                notes.push(Passage {
                    id: note.id,
                    about,
                    text: text::shorten(&store.body(note.key)?.text, 1200),
                    title: note.title,
                });
            }
        }
        ensure!(!notes.is_empty(), "you wrote no notes {}", crate::period::name(days));
        Ok(Reflected { reflection: reflect::run(&models, &notes)?, notes: notes.len() })
    }
}

impl Outcome for Reflected {
    fn show(&self, screen: &mut Screen<'_>) {
        let Reflection { observations, read, dropped } = &self.reflection;
        for one in observations {
            screen.line(&one.text);
            screen.detail(format!("{}  “{}”", dim(one.citation.id), one.citation.quote));
        }
        let dropped = (*dropped > 0).then(|| {
            format!(" {} with no true quote left out.", text::count(*dropped, "observation"))
        });
        screen.hint(&format!(
            "The model read {read} of {}.{}",
            text::count(self.notes, "note"),
            dropped.unwrap_or_default()
        ));
    }
}
