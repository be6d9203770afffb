use anyhow::Result;
use collectors::formats::table::typed_number;
use hub::metric::{Name, Sample, Unit};
use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use crate::Context;
use crate::day::Day;
use crate::intake::take_in;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;

/// Record a measurement
///
/// Amounts such as steps add up over a day; levels such as weight are averaged.
#[derive(clap::Args)]
pub struct Log {
    /// What was measured, such as weight or mood
    metric: String,
    /// The number, with a unit if you like: 79.6, 175lb, 7:30. A bare one is in your [units], or else the unit last given
    #[arg(required = true, allow_hyphen_values = true)]
    value: Vec<String>,
    /// The day it belongs to [default: today]
    #[arg(long, value_name = "DAY")]
    day: Option<Day>,
    /// Take the place of what you logged for that day, to correct it
    #[arg(long)]
    replace: bool,
}
register!(Log);

#[derive(Serialize)]
pub struct Logged {
    id: String,
    metric: String,
    date: Date,
    /// The day's value, with this measurement in it.
    value: f64,
    unit: Option<String>,
    #[serde(skip)]
    shown: String,
}

impl Verb for Log {
    const NAME: &'static str = "log";
    const CLASS: Class = Class::Capture;
    type Output = Logged;

    fn class(&self, _: &Context) -> Class {
        if self.replace { Class::Decide } else { Self::CLASS }
    }

    fn run(self, context: &Context) -> Result<Logged> {
        let name = Name::parse(&self.metric)
            .ok_or_else(|| Usage("name the metric with letters or digits".into()))?;
        let (value, unit) = typed_number(&self.value.join(" "), &name).map_err(Usage)?;
        let (store, clock) = (context.create_store()?, context.clock()?);
        let units = context.units()?;
        let chosen = store
            .metric(&name.name)?
            .and_then(|known| context.config().ok()?.units.chosen(&known.unit?));
        // Temperatures are never converted on their way in.
        let chosen = chosen.filter(|unit| ![Unit::C, Unit::F].contains(unit));
        let name = Name { unit: unit.or(chosen.map(|unit| unit.name().into())), ..name };
        let (day, time) =
            (self.day.map_or(clock.today(), |day| day.date(clock)), clock.local(clock.now).time());
        take_in(context, |_, feed| {
            collectors::capture::measurement(
                name.clone(),
                Sample { day, time, value },
                self.replace,
                feed,
            );
            Ok(())
        })?;
        let metric = store
            .metric(&store.metric_for(name)?.name)?
            .ok_or_else(|| anyhow::anyhow!("the measurement could not be stored"))?;
        let value = store
            .metric_days(&metric, day..day.saturating_add(1.day()))?
            .first()
            .map_or(value, |day| day.value);
        Ok(Logged {
            id: format!("{}@{}", metric.name, day.to_datetime(time)),
            shown: units.display(value, metric.unit.as_deref(), metric.given_unit.as_deref()),
            metric: metric.name,
            date: day,
            value,
            unit: metric.unit,
        })
    }
}

impl Outcome for Logged {
    fn show(&self, screen: &mut Screen<'_>) {
        let (day, value) = (screen.clock.name_day(self.date), &self.shown);
        screen.line(format!("Saved. {} {day}: {value}", hub::text::capitalize(&self.metric)));
    }
}
