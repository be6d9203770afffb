use anyhow::Result;
use hub::expenses::{self, Expense, Month};
use hub::{label, text};
use serde::Serialize;

use super::note::{Captured, capture_note};
use crate::Context;
use crate::day::Day;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::{Screen, dim};

/// Log an expense
#[derive(clap::Args)]
pub struct Spend {
    /// A sum, a category of one word, and a remark if you like: 12.50 groceries market. A refund is negative
    #[arg(required = true, allow_hyphen_values = true)]
    what: Vec<String>,
    /// The day it belongs to [default: today]
    #[arg(long, value_name = "DAY")]
    day: Option<Day>,
}
register!(Spend);

impl Verb for Spend {
    const NAME: &'static str = "spend";
    const CLASS: Class = Class::Capture;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        let expense: Expense = self.what.join(" ").parse().map_err(Usage)?;
        capture_note(context, &expense.to_string(), label::EXPENSE, self.day)
    }
}

/// Total your expenses by month and category [default: this month and the two before]
#[derive(clap::Args)]
pub struct Expenses {
    /// Such as last month, this year or 2025-03
    when: Vec<String>,
}
register!(Expenses);

#[derive(Serialize)]
pub struct Totalled {
    months: Vec<Month>,
}

impl Verb for Expenses {
    const NAME: &'static str = "expenses";
    const CLASS: Class = Class::Read;
    type Output = Totalled;

    fn run(self, context: &Context) -> Result<Totalled> {
        let clock = context.clock()?;
        let mut days = crate::period::past(&self.when, jiff::Span::new(), clock)?;
        if self.when.is_empty() {
            days.start = clock.today().first_of_month().saturating_sub(jiff::Span::new().months(2));
        }
        Ok(Totalled { months: expenses::by_month(context.store()?, days, clock)? })
    }
}

impl Outcome for Totalled {
    fn show(&self, screen: &mut Screen<'_>) {
        for month in &self.months {
            screen.heading(&format!("{}  {}", month.month, month.shown));
            screen.table(
                "  ",
                month.categories.iter().map(|one| {
                    [
                        one.name.clone(),
                        one.shown.clone(),
                        dim(text::count(one.expenses.len(), "expense")),
                    ]
                }),
                &[1],
            );
        }
        if self.months.is_empty() {
            screen.line("None are logged. `hub spend 12.50 groceries` logs one.");
        }
    }
}
