//! Tasks: what is open, and how much gets done.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::calendar::Time;
use crate::store::Store;
use crate::{Clock, Details, Id, Kind, Result, Signal};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// Completed or cancelled.
    pub done: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
    pub completed: Option<Time>,
    pub due: Option<Time>,
    /// 1 is the most urgent, as todo.txt's `(A)` and Todoist's p1.
    pub priority: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Projects, contexts and tags, with their `+`, `@` or `#`.
    pub tags: Vec<String>,
    /// Where it can be ticked off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct OpenTask {
    pub id: Id,
    pub title: String,
    /// In the owner's zone.
    pub due: Option<Date>,
    /// If it is due at a time of day.
    pub due_at: Option<Timestamp>,
    pub overdue: bool,
    pub priority: Option<u8>,
    pub project: Option<String>,
    pub tags: Vec<String>,
    pub url: Option<String>,
    #[serde(skip)]
    pub key: crate::Key,
}

impl OpenTask {
    /// After two weeks, one more day of nagging changes nothing.
    pub fn is_long_overdue(&self, clock: &Clock) -> bool {
        self.due.is_some_and(|due| clock.days_until(due) < -14)
    }
}

/// How many days ahead a due date brings a task into the briefing.
pub const DAYS_AHEAD: i64 = 3;

/// A task's own project, or else the list or note that holds it.
fn project(store: &Store, signal: &Signal, task: &Task) -> Result<Option<String>> {
    let tagged = task.tags.iter().find_map(|tag| tag.strip_prefix('+'));
    match task.project.as_deref().or(tagged) {
        Some(project) => Ok(Some(project.to_owned())),
        None => Ok(store
            .places(signal.key)?
            .labels()
            .find(|label| !label.starts_with('\\'))
            .map(str::to_owned)),
    }
}

/// The open tasks that are `wanted`, given their due day and priority, by due date.
pub fn open(
    store: &Store,
    clock: &Clock,
    wanted: impl Fn(Option<Date>, Option<u8>) -> bool,
) -> Result<Vec<OpenTask>> {
    let (_frozen, mut tasks) = (store.freeze()?, Vec::new());
    for signal in store.current(Kind::Task, &(Timestamp::MIN..Timestamp::MAX))? {
        let Details::Task(task) = &signal.details else { continue };
        let due = task.due.as_ref().map(|due| due.day(clock));
        if wanted(due, task.priority) {
            tasks.push(OpenTask {
                id: signal.id,
                key: signal.key,
                title: signal.title.clone(),
                due,
                due_at: task
                    .due
                    .as_ref()
                    .filter(|due| matches!(due, Time::At(..)))
                    .map(|due| due.instant(clock)),
                overdue: due.is_some_and(|day| day < clock.today()),
                priority: task.priority,
                project: project(store, &signal, task)?,
                tags: task.tags.clone(),
                url: task.url.clone(),
            });
        }
    }
    tasks.sort_by_key(|task| {
        (
            task.due.unwrap_or(Date::MAX),
            task.due_at.unwrap_or(Timestamp::MAX),
            task.priority.unwrap_or(u8::MAX),
        )
    });
    Ok(tasks)
}

/// Open tasks that are overdue, due soon or of top priority.
pub fn pressing(store: &Store, clock: &Clock) -> Result<Vec<OpenTask>> {
    open(store, clock, |due, priority| {
        due.map_or(priority == Some(1), |day| clock.days_until(day) <= DAYS_AHEAD)
    })
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Completion {
    pub done: usize,
    pub open: usize,
    pub by_project: Vec<Share>,
    pub by_label: Vec<Share>,
    pub by_priority: Vec<Share>,
    /// By the day on which each was completed, so none is open.
    pub by_weekday: Vec<Share>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Share {
    pub name: String,
    pub done: usize,
    pub open: usize,
}

/// What was completed in `days` beside what is open. Without `days`, undated completions count too.
pub fn completion(store: &Store, clock: &Clock, days: Option<Range<Date>>) -> Result<Completion> {
    let mut completion = Completion::default();
    let (mut projects, mut labels) = (BTreeMap::new(), BTreeMap::new());
    let (mut priorities, mut weekdays) = (BTreeMap::new(), BTreeMap::new());
    let (_frozen, mut all) = (store.freeze()?, store.all_of(Kind::Task)?);
    // Their places lie on disk in this order.
    all.sort_by_key(|signal| signal.key);
    for signal in all {
        let Details::Task(task) = &signal.details else { continue };
        let day = task.completed.as_ref().filter(|_| task.done).map(|time| time.day(clock));
        let is_outside = |days: &Range<Date>| day.is_none_or(|day| !days.contains(&day));
        if task.cancelled || (task.done && days.as_ref().is_some_and(is_outside)) {
            continue;
        }
        *(if task.done { &mut completion.done } else { &mut completion.open }) += 1;
        let count = |share: &mut Share, name: &str| {
            name.clone_into(&mut share.name);
            *(if task.done { &mut share.done } else { &mut share.open }) += 1;
        };
        if let Some(project) = project(store, &signal, task)? {
            count(projects.entry(project.to_lowercase()).or_default(), &project);
        }
        for label in task.tags.iter().filter_map(|tag| tag.strip_prefix(['@', '#'])) {
            count(labels.entry(label.to_lowercase()).or_default(), label);
        }
        let priority = task.priority.map_or("none".into(), |priority| priority.to_string());
        count(priorities.entry(task.priority.unwrap_or(u8::MAX)).or_default(), &priority);
        if let Some(day) = day {
            count(
                weekdays.entry(day.weekday().to_monday_zero_offset()).or_default(),
                &day.strftime("%A").to_string(),
            );
        }
    }
    let largest_first = |shares: BTreeMap<String, Share>| {
        let mut shares: Vec<Share> = shares.into_values().collect();
        shares.sort_by_key(|share| std::cmp::Reverse(share.done + share.open));
        shares
    };
    Ok(Completion {
        by_project: largest_first(projects),
        by_label: largest_first(labels),
        by_priority: priorities.into_values().collect(),
        by_weekday: weekdays.into_values().collect(),
        ..completion
    })
}
