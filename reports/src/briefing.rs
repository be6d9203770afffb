//! The briefing in words, ready for a page or a terminal.

use hub::agenda::Occurrence;
use hub::attention::{Item, Reason};
use hub::briefing::{Briefing, Reading};
use hub::metric::Units;
use hub::tasks::OpenTask;
use hub::{Clock, Id, text, weather};
use jiff::Timestamp;
use serde::Serialize;

use crate::chart;

/// A briefing is a short list. What is past these limits is counted, and `--format json` has it all.
const MOST_ITEMS: usize = 40;
const MOST_TASKS: usize = 8;
const MOST_UPCOMING: usize = 8;
const MOST_READINGS: usize = 4;

#[derive(Debug, Serialize)]
pub struct BriefingView {
    pub date: String,
    pub headline: String,
    pub stale: Vec<String>,
    /// A line for each place.
    pub weather: Vec<String>,
    /// The words and the link that must go with the weather.
    pub weather_credit: [&'static str; 2],
    /// The appointment under way, or else today's next one.
    pub next: Option<EventView>,
    pub needs_you: Listed<ItemView>,
    pub today: Listed<EventView>,
    pub waiting: Listed<ItemView>,
    pub tasks: Listed<TaskView>,
    pub health: Listed<ReadingView>,
    pub upcoming: Listed<EventView>,
    pub basis: Option<String>,
    pub made: Timestamp,
    pub made_at: String,
    /// When the page's day ends.
    pub expires: Timestamp,
    pub zone: String,
    pub utc_offset_minutes: i32,
}

#[derive(Debug, Serialize)]
pub struct Listed<T> {
    pub shown: Vec<T>,
    pub more: usize,
}

#[derive(Debug, Serialize)]
pub struct ItemView {
    pub id: Id,
    pub title: String,
    pub why: String,
    pub quote: String,
    pub when: String,
    /// Whether something has gone wrong.
    pub urgent: bool,
}

#[derive(Debug, Serialize)]
pub struct EventView {
    pub day: String,
    pub hours: String,
    pub title: String,
    pub location: String,
    pub conflict: bool,
    pub begun: bool,
    pub over: bool,
}

#[derive(Debug, Serialize)]
pub struct TaskView {
    pub id: Id,
    pub title: String,
    pub due: String,
    pub overdue: bool,
}

#[derive(Debug, Serialize)]
pub struct ReadingView {
    pub name: String,
    pub value: String,
    pub when: String,
    pub usual: Option<String>,
    /// The chart's line, as SVG writes points, and its last point.
    pub line: String,
    pub dot: Option<(f64, f64)>,
}

impl BriefingView {
    pub fn new(briefing: &Briefing, clock: &Clock) -> Self {
        let is_next = |occurrence: &&Occurrence| {
            !occurrence.all_day
                && occurrence.span.end > clock.now
                && occurrence.span.start >= clock.start_of(briefing.date)
        };
        // What is fresh says more about today than what has been overdue for months.
        let mut tasks: Vec<&OpenTask> = briefing.tasks.iter().collect();
        tasks.sort_by_key(|task| task.due.is_some_and(|due| clock.days_until(due) < -14));
        Self {
            date: briefing.date.strftime("%A, %-d %B").to_string(),
            headline: briefing.headline(clock),
            stale: briefing.stale.iter().map(|stale| stale.describe(clock)).collect(),
            weather: briefing
                .weather
                .iter()
                .filter_map(|place| {
                    Some(format!(
                        "{}: {}",
                        place.place,
                        place.days.first()?.describe(&briefing.units)
                    ))
                })
                .collect(),
            weather_credit: [weather::CREDIT, weather::CREDIT_URL],
            next: briefing.agenda.iter().find(is_next).map(|next| event(next, clock)),
            needs_you: listed(&briefing.needs_you, MOST_ITEMS, |one| item(one, clock)),
            today: listed(&briefing.agenda, MOST_ITEMS, |one| event(one, clock)),
            waiting: listed(&briefing.waiting, MOST_ITEMS, |one| item(one, clock)),
            tasks: listed(&tasks, MOST_TASKS, |one| task(one, clock)),
            health: listed(&briefing.health, MOST_READINGS, |one| {
                reading(one, &briefing.units, clock)
            }),
            upcoming: listed(&briefing.upcoming, MOST_UPCOMING, |one| event(one, clock)),
            basis: briefing.basis(clock),
            made: clock.now,
            made_at: clock.local(clock.now).strftime("%H:%M").to_string(),
            expires: clock.start_of(briefing.date.tomorrow().unwrap_or(briefing.date)),
            zone: clock.zone().iana_name().unwrap_or("local").to_owned(),
            utc_offset_minutes: clock.zone().to_offset(clock.now).seconds() / 60,
        }
    }
}

fn listed<T, V>(all: &[T], most: usize, view: impl Fn(&T) -> V) -> Listed<V> {
    Listed {
        shown: all.iter().take(most).map(view).collect(),
        more: all.len().saturating_sub(most),
    }
}

fn item(item: &Item, clock: &Clock) -> ItemView {
    ItemView {
        id: item.id,
        title: item.title.clone(),
        why: item.why.clone(),
        quote: item.quote.clone(),
        when: clock.name_day(clock.local(item.date).date()),
        urgent: matches!(item.reason, Reason::FailedPayment | Reason::ChangedPlan | Reason::Bounce),
    }
}

fn event(occurrence: &Occurrence, clock: &Clock) -> EventView {
    let day = clock.local(occurrence.span.start).date().max(clock.today());
    EventView {
        day: text::capitalize(&clock.name_day(day)),
        hours: occurrence.hours(day, clock),
        title: if occurrence.title.is_empty() {
            "(no title)".into()
        } else {
            text::shorten(&occurrence.title, 140)
        },
        location: text::shorten(&occurrence.location, 80),
        conflict: occurrence.conflict,
        begun: occurrence.span.start <= clock.now,
        over: occurrence.span.end < clock.now,
    }
}

fn task(task: &OpenTask, clock: &Clock) -> TaskView {
    let due = task.due.map_or("top priority".into(), |due| format!("due {}", clock.name_day(due)));
    TaskView { id: task.id, title: text::shorten(&task.title, 140), due, overdue: task.overdue }
}

fn reading(reading: &Reading, units: &Units, clock: &Clock) -> ReadingView {
    let display =
        |value| units.display(value, reading.unit.as_deref(), reading.given_unit.as_deref());
    let points = chart::points(&reading.days);
    ReadingView {
        name: text::capitalize(&reading.name.replace('-', " ")),
        value: display(reading.value),
        when: if reading.name == "sleep" && reading.date == clock.today() {
            "last night".into()
        } else {
            clock.name_day(reading.date)
        },
        usual: reading.usual.map(display),
        line: points.iter().map(|(x, y)| format!("{x},{y}")).collect::<Vec<_>>().join(" "),
        dot: points.last().copied().filter(|_| points.len() > 1),
    }
}
