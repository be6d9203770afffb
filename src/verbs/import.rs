use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use collectors::formats::table::{DateOrder, DecimalMark, Options};
use collectors::pipeline::Report;
use hub::metric::Unit;

use crate::Context;
use crate::intake::take_in;
use crate::progress::{show_problems, summary};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Take in files and folders: mail, calendars, people, tasks, notes, health and feeds
///
/// The format is told from the content. Importing again adds only what is new, and an import that
/// was interrupted goes on where it stopped.
///
/// It reads mbox, Maildir, .eml and .emlx; ICS and vCard; todo.txt and Markdown; Apple Health,
/// Health Auto Export, Fitbit, Strong, Hevy, GPX, FIT and any CSV of dated numbers; RSS, Atom, JSON
/// Feed and OPML; JSON lines; and zip files such as a Google Takeout.
#[derive(clap::Args, Default)]
pub struct Import {
    /// A file or a folder
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// How to read a CSV's 01/02/2025, if none of its rows settles that
    #[arg(long, value_name = "ORDER", value_parser = either(("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)))]
    pub date_order: Option<DateOrder>,
    /// How to read a CSV's 1.234, if none of its rows settles that
    #[arg(long, value_name = "MARK", value_parser = either(("point", DecimalMark::Point), ("comma", DecimalMark::Comma)))]
    pub decimal_mark: Option<DecimalMark>,
    /// What a training log's weights are in, if it does not say
    #[arg(long, value_name = "UNIT", value_parser = either(("kg", Unit::Kg), ("lb", Unit::Lb)))]
    pub weight_unit: Option<Unit>,
    /// What a training log's distances are in, if it does not say
    #[arg(long, value_name = "UNIT", value_parser = either(("km", Unit::Km), ("mi", Unit::Mi)))]
    pub distance_unit: Option<Unit>,
}
register!(Import);

#[derive(serde::Serialize)]
pub struct Imported {
    #[serde(flatten)]
    pub report: Report,
    /// The names of the feeds that an OPML file added as sources.
    subscribed: Vec<String>,
}

fn either<T: Copy + Send + Sync + 'static>(
    one: (&'static str, T),
    other: (&'static str, T),
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new([one.0, other.0])
        .map(move |word| if word == one.0 { one.1 } else { other.1 })
}

impl Verb for Import {
    const NAME: &'static str = "import";
    const CLASS: Class = Class::Local;
    type Output = Imported;

    fn run(self, context: &Context) -> Result<Imported> {
        context.create_store()?;
        let clock = context.clock()?;
        let Self { paths, date_order, decimal_mark, weight_unit, distance_unit } = self;
        let table = Options { date_order, decimal_mark, weight_unit, distance_unit };
        let was_sent =
            paths.iter().all(|path| path.parent() == Some(&context.home.files()) && path.is_file());
        let (excluded, mut feeds) =
            (if was_sent { Vec::new() } else { context.own_folders()? }, Vec::new());
        let mut report = take_in(context, |store, feed| {
            feeds = collectors::import::Import::new(store, clock, table, &excluded)
                .feed(&paths, feed)?;
            Ok(())
        })?;
        let subscribed = crate::subscribe::feeds(context, feeds, &mut report)?;
        report.warnings.extend(super::extract::in_passing(context)?);
        hub::attention::retire(context.store()?, clock, &context.attention()?)?;
        Ok(Imported { report, subscribed })
    }
}

impl Outcome for Imported {
    fn show(&self, screen: &mut Screen<'_>) {
        let Report { tally, failed, .. } = &self.report;
        let failed =
            if failed.is_empty() { String::new() } else { format!(", {} failed", failed.len()) };
        screen.line(format!("{}{failed}", summary(tally)));
        show_problems(&self.report, screen);
        if !self.subscribed.is_empty() {
            screen.hint(&format!(
                "Subscribed to {}. Next: `hub sync`.",
                hub::text::count(self.subscribed.len(), "feed")
            ));
        } else if tally.added > 0 {
            screen.hint("Next: `hub search WORDS`, `hub briefing` or `hub status`.");
        }
    }

    fn succeeded(&self) -> bool {
        self.report.failed.is_empty()
    }
}
