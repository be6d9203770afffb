//! Today in one view: what needs the owner, what they wait for, the agenda, tasks and health.

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use crate::agenda::Occurrence;
use crate::attention::{Attention, Item, Settings, Standing};
use crate::metric::{Combine, Day, Units};
use crate::reading::{self, Suggestion};
use crate::store::{Stale, Store};
use crate::tasks::OpenTask;
use crate::{Clock, Kind, Result, uptime, weather};

/// How many days of a metric make up the owner's usual.
const USUAL_DAYS: i64 = 14;
/// These come first, in this order.
const HEADLINE_METRICS: [&str; 4] = ["sleep", "steps", "resting-heart-rate", "weight"];

#[derive(Clone, Debug, Serialize)]
pub struct Briefing {
    pub date: Date,
    pub needs_you: Vec<Item>,
    pub waiting: Vec<Item>,
    /// How many items are snoozed.
    pub snoozed: usize,
    /// Today's occurrences.
    pub agenda: Vec<Occurrence>,
    /// Those of the six days after today.
    pub upcoming: Vec<Occurrence>,
    pub tasks: Vec<OpenTask>,
    pub health: Vec<Reading>,
    pub reading: Vec<Suggestion>,
    /// Today, in each place.
    pub weather: Vec<weather::Place>,
    /// How many recent mails were judged.
    pub checked: usize,
    /// The date of the newest mail, which is all that an imported archive can vouch for.
    pub newest_mail: Option<Timestamp>,
    pub stale: Vec<Stale>,
    #[serde(skip)]
    pub units: Units,
}

/// A metric's latest value beside its usual one.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub name: String,
    pub unit: Option<String>,
    pub date: Date,
    pub value: f64,
    /// The median of the days before.
    pub usual: Option<f64>,
    pub days: Vec<Day>,
    #[serde(skip)]
    pub given_unit: Option<String>,
    #[serde(skip)]
    pub combine: Combine,
}

impl Briefing {
    pub fn gather(
        store: &Store,
        clock: &Clock,
        settings: &Settings,
        units: Units,
        stale: Vec<Stale>,
    ) -> Result<Self> {
        let _frozen = store.freeze()?;
        let today = clock.today();
        let attention = Attention::judge(store, clock, settings, None)?;
        let (needs_you, mut waiting) =
            (attention.listed(Standing::NeedsYou), attention.listed(Standing::Waiting));
        waiting.sort_by_key(|item| std::cmp::Reverse(item.date));
        let snoozed = attention.listed(Standing::Snoozed).len();
        let (agenda, upcoming) =
            attention.week.into_iter().partition(|occurrence| occurrence.touches(today, clock));
        Ok(Self {
            date: today,
            needs_you,
            waiting,
            snoozed,
            agenda,
            upcoming,
            tasks: attention.tasks,
            reading: reading::offered(reading::candidates(store, clock, settings)?),
            health: readings(
                store,
                today.saturating_sub(USUAL_DAYS.days()),
                today.saturating_sub(2.days()),
                today,
            )?,
            weather: weather::places(store, today..today.saturating_add(1.day()))?,
            units,
            checked: attention.checked,
            newest_mail: store.newest_date(Kind::Mail, clock.now)?,
            stale,
        })
    }

    /// One sentence on the mail. It says "nothing" only when it has reason to be sure.
    pub fn headline(&self, clock: &Clock) -> String {
        let day = self.newest_mail.map(|newest| clock.local(newest).date());
        match (self.needs_you.len(), day) {
            (1, _) => "One thing needs you".into(),
            (count @ 2.., _) => format!("{count} things need you"),
            _ if !self.stale.is_empty() => "Something may be missing".into(),
            (_, None) => "No mail has been imported".into(),
            (_, Some(day)) if clock.days_until(day) < -1 => {
                format!("No new mail since {}", clock.name_day(day))
            }
            _ => "No mail needs you".into(),
        }
    }

    /// What the briefing rests on: "412 messages checked, mail as of 06:50".
    pub fn basis(&self, clock: &Clock) -> Option<String> {
        let checked = crate::text::count(self.checked, "message");
        Some(format!("{checked} checked, mail as of {}", clock.name_instant(self.newest_mail?)))
    }
}

impl Stale {
    pub fn describe(&self, clock: &Clock) -> String {
        let age = self.last_success.map_or("has never been read in full".into(), |last| {
            format!("was last read {}", clock.name_instant(last))
        });
        format!("{} {age}", self.source.rsplit('/').next().unwrap_or(&self.source))
    }
}

impl Reading {
    pub fn display(&self, value: f64, units: &Units) -> String {
        let whole = self.days.iter().all(|day| day.value.fract() == 0.0);
        units.display(
            if whole && value > 20.0 { value.round() } else { value },
            self.unit.as_deref(),
            self.given_unit.as_deref(),
        )
    }
}

/// From the day `first` on, the metrics with a value since the day `fresh`.
pub fn readings(store: &Store, first: Date, fresh: Date, today: Date) -> Result<Vec<Reading>> {
    let mut readings = Vec::new();
    for metric in store.metrics()?.into_iter().filter(|metric| !uptime::is_metric(&metric.name)) {
        let mut days = store.metric_days(&metric, first..today.saturating_add(1.day()))?;
        if metric.grows_all_day() && days.len() > 1 {
            days.retain(|day| day.date < today);
        }
        let Some((latest, before)) = days.split_last().filter(|(latest, _)| latest.date >= fresh)
        else {
            continue;
        };
        let mut values: Vec<f64> = before.iter().map(|day| day.value).collect();
        values.sort_by(f64::total_cmp);
        let usual = (values.len() >= 3).then(|| values[values.len() / 2]);
        readings.push(Reading {
            name: metric.name,
            unit: metric.unit,
            given_unit: metric.given_unit,
            combine: metric.combine,
            date: latest.date,
            value: latest.value,
            usual,
            days,
        });
    }
    readings.sort_by_key(|reading| {
        HEADLINE_METRICS.iter().position(|name| *name == reading.name).unwrap_or(usize::MAX)
    });
    Ok(readings)
}
