//! Tasks, and which of them matter today.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::calendar::Time;
use crate::store::Store;
use crate::{Clock, Details, Id, Kind, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// Completed or cancelled.
    pub done: bool,
    pub completed: Option<Date>,
    pub due: Option<Time>,
    /// 1 is the most urgent, as todo.txt's `(A)`.
    pub priority: Option<u8>,
    /// Projects, contexts and tags, with their `+`, `@` or `#`.
    pub tags: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct OpenTask {
    pub id: Id,
    pub title: String,
    /// In the owner's zone.
    pub due: Option<Date>,
    pub overdue: bool,
    pub priority: Option<u8>,
    pub tags: Vec<String>,
}

/// How many days ahead a due date brings a task into the briefing.
const DAYS_AHEAD: i64 = 3;

/// Open tasks that are overdue, due soon or of top priority, by due date.
pub fn pressing(store: &Store, clock: &Clock) -> Result<Vec<OpenTask>> {
    let mut tasks = Vec::new();
    for signal in store.current(Kind::Task, i64::MIN)? {
        let Details::Task(task) = signal.details else { continue };
        let due = task.due.map(|due| due.day(clock));
        if due.map_or(task.priority == Some(1), |day| clock.days_until(day) <= DAYS_AHEAD) {
            tasks.push(OpenTask {
                id: signal.id,
                title: signal.title,
                due,
                overdue: due.is_some_and(|day| day < clock.today()),
                priority: task.priority,
                tags: task.tags,
            });
        }
    }
    tasks.sort_by_key(|task| (task.due.unwrap_or(Date::MAX), task.priority.unwrap_or(u8::MAX)));
    Ok(tasks)
}
