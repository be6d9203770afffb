//! The briefing in words, ready for a page or a terminal.

use hub::agenda::Occurrence;
use hub::attention::{Item, Reason, Scored};
use hub::briefing::{Briefing, Reading};
use hub::metric::Units;
use hub::reading::Suggestion;
use hub::tasks::OpenTask;
use hub::{Clock, Id, Kind, text, weather};
use jiff::Timestamp;
use serde::Serialize;

use crate::chart;

/// A briefing is a short list. What is past these limits is counted, and `--format json` has it all.
const MOST_ITEMS: usize = 30;
const MOST_WAITING: usize = 12;
const MOST_TASKS: usize = 8;
const MOST_UPCOMING: usize = 8;
const MOST_READINGS: usize = 4;

#[derive(Debug, Serialize)]
pub struct BriefingView {
    pub date: String,
    pub headline: String,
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
    /// The tasks that are more than two weeks overdue, in one line.
    pub long_overdue: Option<String>,
    pub reading: Vec<Suggestion>,
    /// "2 snoozed", "3 not scored by your model".
    pub remarks: Vec<String>,
    pub basis: Option<String>,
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
    pub due: Option<String>,
    /// A model's reason.
    pub note: Option<String>,
    pub url: Option<String>,
    pub new: bool,
    /// The date of the newest mail that a decision on it covers.
    pub seen: Timestamp,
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
    pub url: Option<String>,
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
        let tasks: Vec<&OpenTask> = briefing.tasks.iter().filter(|task| !task.overdue).collect();
        let old: Vec<&OpenTask> =
            briefing.tasks.iter().filter(|task| task.is_long_overdue(clock)).collect();
        let unscored =
            briefing.needs_you.iter().filter(|item| item.scored == Scored::Unscored).count();
        let remarks = [(briefing.snoozed, "snoozed"), (unscored, "not scored by your model")];
        let on_its_day = |one: &Occurrence| {
            event(one, clock.local(one.span.start).date().max(briefing.date), clock)
        };
        Self {
            date: briefing.date.strftime("%A, %-d %B").to_string(),
            headline: briefing.headline(clock),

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
            next: briefing.agenda.iter().find(is_next).map(on_its_day),
            needs_you: listed(&briefing.needs_you, MOST_ITEMS, |one| item(one, clock)),
            today: listed(&briefing.agenda, MOST_ITEMS, on_its_day),
            waiting: listed(&briefing.waiting, MOST_WAITING, |one| item(one, clock)),
            tasks: listed(&tasks, MOST_TASKS, |one| task(one, clock)),
            health: listed(&briefing.health, MOST_READINGS, |one| {
                reading(one, &briefing.units, clock)
            }),
            upcoming: listed(&briefing.upcoming, MOST_UPCOMING, on_its_day),
            basis: briefing.basis(clock),
            long_overdue: old.last().map(|latest| match old.len() {
                1 => format!("Long overdue: {}", text::shorten(&latest.title, 60)),
                count => format!(
                    "Long overdue: {} and {} more",
                    text::shorten(&latest.title, 60),
                    count - 1
                ),
            }),
            reading: briefing.reading.clone(),
            remarks: remarks
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!("{count} {what}"))
                .collect(),
        }
    }
}

fn listed<T, V>(all: &[T], most: usize, view: impl Fn(&T) -> V) -> Listed<V> {
    Listed {
        shown: all.iter().take(most).map(view).collect(),
        more: all.len().saturating_sub(most),
    }
}

const LONGEST_URL: usize = 400;

/// No more of `words` than takes `bytes` in a page, so that no sender can make the briefing heavy.
fn fit(words: &str, bytes: usize) -> String {
    let sizes = words.chars().scan(0, |size, c| {
        *size += if "&<>\"'".contains(c) { 5 } else { c.len_utf8() };
        Some(*size)
    });
    text::shorten(words, sizes.take_while(|size| *size <= bytes).count())
}

fn item(item: &Item, clock: &Clock) -> ItemView {
    ItemView {
        id: item.id,
        title: fit(&item.title, 140),
        why: fit(&item.why, 120),
        quote: fit(&item.quote, 240),
        when: if item.kind == Kind::Mail {
            clock.name_day(clock.local(item.date).date())
        } else {
            String::new()
        },
        due: item.due.map(|due| match item.reason {
            Reason::Bill
            | Reason::Deadline
            | Reason::Promise
            | Reason::OverdueTask
            | Reason::Signature => format!("due {}", clock.name_day(due)),
            _ if due < clock.today() => format!("its day was {}", clock.name_day(due)),
            _ => format!("for {}", clock.name_day(due)),
        }),
        note: item.note.clone(),
        url: item.url.clone().filter(|url| url.len() <= LONGEST_URL),
        new: item.new,
        seen: item.latest,
        urgent: item.is_trouble(),
    }
}

pub fn metric_name(name: &str) -> String {
    text::capitalize(&name.replace('-', " "))
}

pub fn event(occurrence: &Occurrence, day: jiff::civil::Date, clock: &Clock) -> EventView {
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
    TaskView { id: task.id, title: text::shorten(&task.title, 140), due, url: task.url.clone() }
}

fn reading(reading: &Reading, units: &Units, clock: &Clock) -> ReadingView {
    let display = |value| reading.display(value, units);
    let points = chart::points(&reading.days);
    ReadingView {
        name: metric_name(&reading.name),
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
