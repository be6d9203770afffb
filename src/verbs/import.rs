use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use collectors::formats::table::{DateOrder, DecimalMark, Options};
use collectors::pipeline::Report;

use crate::Context;
use crate::intake::{show_problems, summary, take_in};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Take in files and folders: mail, calendars, task lists, notes and CSVs of dated numbers
///
/// The format is told from the content. Importing again adds only what is new, and an import that
/// was interrupted goes on where it stopped.
#[derive(clap::Args, Default)]
pub struct Import {
    /// An mbox, Takeout zip, Maildir, .eml, .emlx, ICS, todo.txt, Markdown or CSV file, or a folder
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// How to read a CSV's 01/02/2025, if none of its rows settles that
    #[arg(long, value_name = "ORDER", value_parser = either(("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)))]
    pub date_order: Option<DateOrder>,
    /// How to read a CSV's 1.234, if none of its rows settles that
    #[arg(long, value_name = "MARK", value_parser = either(("point", DecimalMark::Point), ("comma", DecimalMark::Comma)))]
    pub decimal_mark: Option<DecimalMark>,
}
register!(Import);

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
    type Output = Report;

    fn run(self, context: &Context) -> Result<Report> {
        context.create_store()?;
        let clock = context.clock()?;
        let table = Options { date_order: self.date_order, decimal_mark: self.decimal_mark };
        let excluded = vec![context.home.folder().to_owned(), context.mirror()?.folder];
        let mut report = take_in(context, |store, feed| {
            collectors::import::Import { store, clock, table, excluded }.feed(&self.paths, feed)
        })?;
        report.warnings.extend(super::extract::in_passing(context)?);
        Ok(report)
    }
}

impl Outcome for Report {
    fn show(&self, screen: &mut Screen<'_>) {
        let failed = if self.failed.is_empty() {
            String::new()
        } else {
            format!(", {} failed", self.failed.len())
        };
        screen.line(format!("{}{failed}", summary(&self.tally)));
        show_problems(self, screen);
        if self.tally.added > 0 {
            screen.hint("Next: `hub search WORDS`, `hub briefing` or `hub serve`.");
        }
    }

    fn succeeded(&self) -> bool {
        self.failed.is_empty()
    }
}
