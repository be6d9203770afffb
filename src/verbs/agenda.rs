use anyhow::Result;
use hub::agenda::{self, Occurrence};
use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use crate::Context;
use crate::day::{self, Day};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm, dim};

/// List your appointments
#[derive(clap::Args)]
pub struct Agenda {
    /// The first day [default: today]
    #[arg(long, value_name = "DAY")]
    from: Option<Day>,
    /// The day after the last [default: a week after the first]
    #[arg(long, value_name = "DAY")]
    to: Option<Day>,
}
register!(Agenda);

#[derive(Serialize)]
pub struct Days {
    from: Date,
    to: Date,
    occurrences: Vec<Occurrence>,
}

impl Verb for Agenda {
    const NAME: &'static str = "agenda";
    const CLASS: Class = Class::Read;
    type Output = Days;

    fn run(self, context: &Context) -> Result<Days> {
        let (store, clock) = (context.store()?, context.clock()?);
        let from = self.from.map_or(clock.today(), |day| day.date(clock));
        let to = self.to.map_or(from.saturating_add(7.days()), |day| day.date(clock));
        let occurrences =
            agenda::occurrences(store, day::range(from, to)?, clock, &context.config()?.addresses)?;
        Ok(Days { from, to, occurrences })
    }
}

impl Outcome for Days {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let mut days: std::collections::BTreeMap<Date, Vec<[String; 2]>> = Default::default();
        for occurrence in &self.occurrences {
            let first = clock.local(occurrence.span.start).date().max(self.from);
            for day in first
                .series(1.day())
                .take_while(|&day| day < self.to && occurrence.touches(day, clock))
            {
                let overlaps =
                    if occurrence.conflict { alarm("  overlaps") } else { String::new() };
                let location = if occurrence.location.is_empty() {
                    String::new()
                } else {
                    dim(format!("  {}", occurrence.location))
                };
                days.entry(day).or_default().push([
                    format!("{:11}", occurrence.hours(day, clock)),
                    format!("{}{location}{overlaps}", occurrence.title),
                ]);
            }
        }
        if days.is_empty() {
            screen.line(format!("Nothing is planned from {} up to {}.", self.from, self.to));
        }
        for (day, rows) in days {
            screen.heading(&day.strftime("%A, %-d %B %Y").to_string());
            screen.table("  ", rows, &[]);
        }
    }
}
