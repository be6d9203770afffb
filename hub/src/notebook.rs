//! What the owner has written down: notes, facts, expenses and check-ins, told apart by their label.

use std::ops::Range;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use crate::store::Store;
use crate::tasks::{self, OpenTask};
use crate::{Clock, Kind, Result, Signal};

/// The source of everything captured. No standing source can take this name.
pub const SOURCE: &str = "captured";

/// The notes with this label, oldest first, each with the day that it was for the owner when they wrote it.
pub fn entries(
    store: &Store,
    label: &str,
    days: Range<Date>,
    clock: &Clock,
) -> Result<Vec<(Date, Signal)>> {
    let edge = |day: Date, margin: i32, end| {
        day.checked_add(margin.days())
            .ok()
            .filter(|day| (1900..9000).contains(&day.year()))
            .map_or(end, |day| clock.start_of(day))
    };
    let signals = store.labelled(
        SOURCE,
        label,
        &(edge(days.start, -2, Timestamp::MIN)..edge(days.end, 2, Timestamp::MAX)),
    )?;
    let dated = signals
        .into_iter()
        .filter(|signal| signal.kind() == Kind::Note)
        .filter_map(|signal| Some((signal.date?.wall_clock().date(), signal)));
    Ok(dated.filter(|(day, _)| days.contains(day)).collect())
}

/// The owner's own open to-dos that are due at a time of day, with that time. Other apps remind of their own.
pub fn reminders(store: &Store, clock: &Clock) -> Result<Vec<(Timestamp, OpenTask)>> {
    let mut own = Vec::new();
    for task in
        tasks::open(store, clock, |due, _| due.is_some_and(|day| clock.days_until(day) >= -14))?
    {
        if let Some(at) = task.due_at
            && store.places(task.key)?.0.iter().any(|place| place.source == SOURCE)
        {
            own.push((at, task));
        }
    }
    Ok(own)
}
