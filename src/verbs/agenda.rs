use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use hub::agenda::{self, Conflict, Occurrence};
use hub::attention;
use jiff::civil::{Date, time};
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use crate::Context;
use crate::period::Days;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm, dim};

/// List your appointments and birthdays, with what overlaps and what is free [default: seven days]
#[derive(clap::Args)]
pub struct Agenda {
    #[command(flatten)]
    days: Days,
}
register!(Agenda);

const DAY_HOURS: [jiff::civil::Time; 2] = [time(9, 0, 0, 0), time(18, 0, 0, 0)];

#[derive(Serialize)]
pub struct Planned {
    from: Date,
    to: Date,
    occurrences: Vec<Occurrence>,
    conflicts: Vec<Conflict>,
    free: Vec<Range<Timestamp>>,
}

impl Verb for Agenda {
    const NAME: &'static str = "agenda";
    const CLASS: Class = Class::Read;
    type Output = Planned;

    fn run(self, context: &Context) -> Result<Planned> {
        let (store, clock, config) = (context.store()?, context.clock()?, context.config()?);
        let days = self.days.ahead(7, clock)?;
        let occurrences = agenda::occurrences(store, days.clone(), clock, || {
            attention::owner(store, clock, &config.owner())
        })?;
        Ok(Planned {
            from: days.start,
            to: days.end,
            conflicts: agenda::conflicts(&occurrences),
            free: agenda::free_time(
                &occurrences,
                days,
                config.day_hours.unwrap_or(DAY_HOURS),
                clock,
            ),
            occurrences,
        })
    }
}

impl Outcome for Planned {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let mut days: BTreeMap<Date, Vec<(Timestamp, [String; 2])>> = BTreeMap::new();
        for occurrence in &self.occurrences {
            let first = clock.local(occurrence.span.start).date().max(self.from);
            let overlaps = if occurrence.conflict { alarm("overlaps") } else { String::new() };
            let what = hub::text::listed(
                [occurrence.title.clone(), dim(&occurrence.location), overlaps],
                "  ",
            );
            for day in first
                .series(1.day())
                .take_while(|&day| day < self.to && occurrence.touches(day, clock))
            {
                let hours = format!("{:11}", occurrence.hours(day, clock));
                // The last day of a trip ends in the zone that the owner returns to.
                let [own, days_own] = [occurrence.span.start, clock.start_of(day)]
                    .map(|at| clock.zone_at(at.max(clock.now)).iana_name());
                let zone = own
                    .filter(|_| own != days_own && first == day)
                    .map(|zone| dim(format!("  {zone} time")));
                days.entry(day).or_default().push((
                    occurrence.span.start,
                    [hours, what.clone() + &zone.unwrap_or_default()],
                ));
            }
        }
        // A day that is not listed is all free.
        for gap in &self.free {
            let [from, to] = [gap.start, gap.end].map(|edge| clock.local(edge));
            let row =
                [dim(format!("{}–{}", from.strftime("%H:%M"), to.strftime("%H:%M"))), dim("free")];
            days.entry(from.date()).and_modify(|rows| rows.push((gap.start, row)));
        }
        if days.is_empty() {
            screen.line(format!("Nothing is planned {}.", crate::period::name(self.from..self.to)));
        }
        for (day, mut rows) in days {
            rows.sort_by_key(|(start, _)| *start);
            let zone = clock.zone_at(clock.start_of(day).max(clock.now));
            let away = zone
                .iana_name()
                .filter(|_| clock.trip_at(clock.now).is_some())
                .map(|zone| format!(", {zone} time"));
            screen.heading(&format!(
                "{}{}",
                day.strftime("%A, %-d %B %Y"),
                away.unwrap_or_default()
            ));
            screen.table("  ", rows.into_iter().map(|(_, row)| row), &[]);
        }
    }
}
