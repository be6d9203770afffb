use std::ops::Range;

use anyhow::Result;
use console::style;
use hub::metric::{Day, Name, Summary, Units, Week, sparkline};
use hub::store::{Metric, Store};
use hub::text;
use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use crate::Context;
use crate::period::Between;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// List your metrics, or show one by day and week, with its trend
#[derive(clap::Args)]
pub struct Metrics {
    /// A metric, such as steps or weight [default: list them all]
    name: Vec<String>,
    #[command(flatten)]
    between: Between,
}
register!(Metrics);

/// What the terminal shows when no range is given.
const RECENT_DAYS: usize = 14;
const RECENT_WEEKS: usize = 8;
const SPARKLINE_DAYS: i64 = 56;

#[derive(Default, Serialize)]
pub struct Values {
    name: Option<String>,
    unit: Option<String>,
    days: Vec<Day>,
    #[serde(flatten)]
    summary: Summary,
    sparkline: String,
    /// Every metric, unless one was found by name.
    metrics: Vec<Overview>,
    #[serde(skip)]
    given_unit: Option<String>,
    #[serde(skip)]
    units: Units,
    #[serde(skip)]
    whole: bool,
}

#[derive(Serialize)]
struct Overview {
    name: String,
    unit: Option<String>,
    days: usize,
    latest: Day,
    /// Of the four weeks up to `latest`.
    sparkline: String,
    #[serde(skip)]
    shown: String,
}

impl Verb for Metrics {
    const NAME: &'static str = "metrics";
    const CLASS: Class = Class::Read;
    type Output = Values;

    fn run(self, context: &Context) -> Result<Values> {
        let (store, clock, units) = (context.store()?, context.clock()?, context.units()?);
        let (range, whole) = (self.between.range(clock)?, self.between.is_given());
        let name = Some(self.name.join(" "))
            .filter(|name| !name.is_empty())
            .map(|name| Name::parse(&name).map_or(name, |parsed| parsed.name));
        let Some(metric) = name.as_deref().map(|name| store.metric(name)).transpose()?.flatten()
        else {
            let all = store
                .metrics()?
                .into_iter()
                .filter_map(|metric| overview(store, metric, &range, &units).transpose());
            return Ok(Values { name, metrics: all.collect::<Result<_>>()?, ..Values::default() });
        };
        let days = store.metric_days(&metric, range)?;
        let is_growing =
            days.last().is_some_and(|last| last.date == clock.today()) && metric.grows_all_day();
        let span = days.first().zip(days.last()).map(|(first, last)| {
            if whole {
                first.date..=last.date
            } else {
                first.date.max(last.date.saturating_sub((SPARKLINE_DAYS - 1).days()))..=last.date
            }
        });
        Ok(Values {
            summary: Summary::of(
                &days,
                &days[..days.len() - usize::from(is_growing)],
                metric.combine,
            ),
            sparkline: span
                .map(|span| sparkline(&days, span, SPARKLINE_DAYS as usize))
                .unwrap_or_default(),
            name,
            unit: metric.unit,
            days,
            metrics: Vec::new(),
            given_unit: metric.given_unit,
            units,
            whole,
        })
    }
}

fn overview(
    store: &Store,
    metric: Metric,
    range: &Range<Date>,
    units: &Units,
) -> Result<Option<Overview>> {
    let Some((days, last)) = store.metric_extent(&metric, range)? else { return Ok(None) };
    let first = last.saturating_sub(27.days());
    let recent = store.metric_days(&metric, first.max(range.start)..range.end)?;
    Ok(recent.last().map(|&latest| Overview {
        shown: units.display(latest.value, metric.unit.as_deref(), metric.given_unit.as_deref()),
        sparkline: sparkline(&recent, first..=last, 28),
        name: metric.name,
        unit: metric.unit,
        days,
        latest,
    }))
}

impl Values {
    fn display(&self, value: f64) -> String {
        self.units.display(value, self.unit.as_deref(), self.given_unit.as_deref())
    }

    fn show_metric(&self, name: &str, screen: &mut Screen<'_>) {
        let Summary { weeks, mean, lowest, highest, trend } = &self.summary;
        screen.heading(&text::capitalize(&name.replace('-', " ")));
        screen.line(format!("  {}", style(&self.sparkline).cyan()));
        if let Some(trend) = trend {
            let [latest, before] = [trend.latest, trend.before].map(|mean| self.display(mean));
            let way = if latest == before {
                "the same as"
            } else if trend.latest > trend.before {
                "up from"
            } else {
                "down from"
            };
            screen.line(format!(
                "  {latest} over the latest {0} days, {way} {before} in the {0} before",
                trend.days
            ));
        }
        if let (Some(mean), Some(lowest), Some(highest), 2..) =
            (mean, lowest, highest, self.days.len())
        {
            let [lowest, highest] =
                [lowest, highest].map(|day| format!("{} on {}", self.display(day.value), day.date));
            screen.line(dim(format!(
                "  {}: mean {}, lowest {lowest}, highest {highest}",
                text::count(self.days.len(), "day"),
                self.display(*mean)
            )));
        }
        let hidden = |length: usize, recent: usize| {
            if self.whole { 0 } else { length.saturating_sub(recent) }
        };
        let days = &self.days[hidden(self.days.len(), RECENT_DAYS)..];
        // Bars that start at zero say nothing about a level such as weight.
        let most = days.iter().map(|day| day.value).fold(0.0, f64::max);
        let has_bars = weeks.iter().any(|week| week.total.is_some());
        let day = |day: &Day| {
            let bar =
                "▇".repeat(if has_bars { (day.value / most * 30.0).round() as usize } else { 0 });
            [
                day.date.strftime("%a %Y-%m-%d").to_string(),
                self.display(day.value),
                style(bar).cyan().to_string(),
            ]
        };
        screen.heading("Days");
        screen.table("  ", days.iter().map(day), &[1]);
        let week = |week: &Week| {
            let total = week
                .total
                .map(|total| format!("{} in all", self.display(total)))
                .unwrap_or_default();
            [
                week.start.strftime("%a %Y-%m-%d").to_string(),
                self.display(week.mean),
                total,
                dim(text::count(week.days, "day")),
            ]
        };
        screen.heading("Weeks, by their mean");
        screen.table("  ", weeks[hidden(weeks.len(), RECENT_WEEKS)..].iter().map(week), &[1, 2]);
        if days.len() < self.days.len() {
            screen.hint("`--from DAY` shows earlier days and weeks.");
        }
    }
}

impl Outcome for Values {
    fn show(&self, screen: &mut Screen<'_>) {
        match &self.name {
            Some(name) if !self.days.is_empty() => self.show_metric(name, screen),
            Some(name) => screen.line(format!("There are no values for {}.", text::one_line(name))),
            None if self.metrics.is_empty() => screen.line(
                "There are no metrics yet. Import a health export, or run `hub log weight 70kg`.",
            ),
            None => {}
        }
        let clock = screen.clock;
        let row = |metric: &Overview| {
            [
                metric.name.clone(),
                metric.shown.clone(),
                clock.name_day(metric.latest.date),
                style(&metric.sparkline).cyan().to_string(),
                dim(text::count(metric.days, "day")),
            ]
        };
        screen.table("", self.metrics.iter().map(row), &[1, 4]);
    }
}
