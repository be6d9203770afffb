use anyhow::Result;
use hub::metric::{self, Name};
use jiff::civil::Date;
use serde::Serialize;

use crate::Context;
use crate::day::{self, Day};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// List your metrics, or show one day by day
#[derive(clap::Args)]
pub struct Metrics {
    /// A metric, such as steps or weight [default: list them all]
    name: Option<String>,
    /// The first day
    #[arg(long, value_name = "DAY")]
    from: Option<Day>,
    /// The day after the last
    #[arg(long, value_name = "DAY")]
    to: Option<Day>,
}
register!(Metrics);

/// How many days the terminal shows when no range is given.
const RECENT_DAYS: usize = 31;

#[derive(Serialize)]
pub struct Values {
    name: Option<String>,
    unit: Option<String>,
    days: Vec<metric::Day>,
    /// Every metric, unless one was found by name.
    metrics: Vec<Overview>,
    #[serde(skip)]
    whole: bool,
}

#[derive(Serialize)]
struct Overview {
    name: String,
    unit: Option<String>,
    days: usize,
    latest: Option<metric::Day>,
}

impl Verb for Metrics {
    const NAME: &'static str = "metrics";
    const CLASS: Class = Class::Read;
    type Output = Values;

    fn run(self, context: &Context) -> Result<Values> {
        let (store, clock) = (context.store()?, context.clock()?);
        let range = day::range(
            self.from.map_or(Date::MIN, |day| day.date(clock)),
            self.to.map_or(Date::MAX, |day| day.date(clock)),
        )?;
        let name = self.name.map(|name| Name::parse(&name).map_or(name, |parsed| parsed.name));
        let found = name.as_deref().map(|name| store.metric(name)).transpose()?.flatten();
        let mut values = Values {
            name,
            unit: None,
            days: Vec::new(),
            metrics: Vec::new(),
            whole: self.from.is_some(),
        };
        if let Some(metric) = found {
            values.days = store.metric_days(&metric, range)?;
            values.unit = metric.unit;
            return Ok(values);
        }
        for metric in store.metrics()? {
            let days = store.metric_days(&metric, range.clone())?;
            values.metrics.push(Overview {
                name: metric.name,
                unit: metric.unit,
                days: days.len(),
                latest: days.last().copied(),
            });
        }
        Ok(values)
    }
}

impl Outcome for Values {
    fn show(&self, screen: &mut Screen<'_>) {
        let hidden = if self.whole { 0 } else { self.days.len().saturating_sub(RECENT_DAYS) };
        let days = &self.days[hidden..];
        let most = days.iter().map(|day| day.value).fold(0.0, f64::max);
        let row = |day: &metric::Day| {
            let bar = console::style("▇".repeat((day.value / most * 30.0).round() as usize)).cyan();
            [
                day.date.strftime("%a %Y-%m-%d").to_string(),
                metric::display(day.value, self.unit.as_deref()),
                bar.to_string(),
            ]
        };
        screen.table("", days.iter().map(row), &[1]);
        match &self.name {
            Some(name) if days.is_empty() => {
                screen.line(format!("There are no values for {}.", hub::text::one_line(name)))
            }
            None if self.metrics.is_empty() => {
                screen.line("There are no metrics yet. Import a CSV, or run `hub log weight 70kg`.")
            }
            _ if hidden > 0 => screen.hint(&format!(
                "{} came before; `--from DAY` shows them.",
                hub::text::count(hidden, "day")
            )),
            _ => {}
        }
        let overview = |metric: &Overview| {
            let (value, day) = metric
                .latest
                .map(|day| {
                    (
                        metric::display(day.value, metric.unit.as_deref()),
                        screen.clock.name_day(day.date),
                    )
                })
                .unwrap_or_default();
            [metric.name.clone(), value, day, dim(hub::text::count(metric.days, "day"))]
        };
        let rows: Vec<_> = self.metrics.iter().map(overview).collect();
        screen.table("", rows, &[1]);
    }
}
