use anyhow::Result;
use hub::store::Spending;
use hub::text;
use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use crate::Context;
use crate::period::Between;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Show what models have used, by job and model, and how much of today's budget is spent
///
/// Without --from and --to, it covers the last 30 days.
#[derive(clap::Args, Default)]
pub struct Costs {
    #[command(flatten)]
    between: Between,
}
register!(Costs);

#[derive(Serialize)]
pub struct Spent {
    from: Date,
    to: Date,
    pub costs: Vec<Spending>,
    pub today: Budget,
}

#[derive(Serialize)]
pub struct Budget {
    dollars: f64,
    daily_dollars: f64,
    tokens: i64,
    daily_tokens: u32,
}

impl Verb for Costs {
    const NAME: &'static str = "costs";
    const CLASS: Class = Class::Read;
    type Output = Spent;

    fn run(self, context: &Context) -> Result<Spent> {
        let (store, clock, settings) =
            (context.store()?, context.clock()?, &context.config()?.models);
        let tomorrow = clock.today().saturating_add(1.day());
        let days = if self.between.is_given() {
            self.between.range(clock)?
        } else {
            tomorrow.saturating_sub(30.days())..tomorrow
        };
        let (dollars, tokens) = models::Settings::spent(&store.spending(clock.today()..tomorrow)?);
        Ok(Spent {
            from: days.start,
            to: days.end,
            costs: store.spending(days)?,
            today: Budget {
                dollars,
                tokens,
                daily_dollars: settings.daily_dollars,
                daily_tokens: settings.daily_tokens,
            },
        })
    }
}

impl Budget {
    pub fn describe(&self) -> String {
        let [tokens, most] = [self.tokens as f64, self.daily_tokens.into()].map(text::number);
        format!(
            "Today: ${:.2} of ${:.2}, and {tokens} of {most} tokens",
            self.dollars, self.daily_dollars
        )
    }
}

impl Outcome for Spent {
    fn show(&self, screen: &mut Screen<'_>) {
        let head = ["job", "model", "calls", "failed", "tokens in", "tokens out", "cost"].map(dim);
        let rows = self.costs.iter().map(|calls| {
            let [count, failed, input, output] =
                [calls.calls.into(), calls.failed.into(), calls.input_tokens, calls.output_tokens]
                    .map(|number| text::number(number as f64));
            [
                calls.job.clone(),
                format!("{} ({})", calls.model, calls.backend),
                count,
                failed,
                input,
                output,
                calls.cost(),
            ]
        });
        if self.costs.is_empty() {
            screen.line("No model was called.");
        } else {
            screen.table("", [head].into_iter().chain(rows), &[2, 3, 4, 5, 6]);
        }
        screen.line(self.today.describe());
    }
}
