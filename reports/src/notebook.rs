//! The pages of what the owner has written down and set out to do. An empty one is not made.

use hub::routines::Standing;
use hub::store::Store;
use hub::{Clock, Result, expenses, notebook, text};
use jiff::ToSpan;
use serde_json::json;

use crate::Report;

const MOST_NOTES: usize = 40;

/// Kept facts are left out: they are what a lost phone should not show.
pub fn notebook(store: &Store, clock: &Clock) -> Result<Option<Report>> {
    let (today, tomorrow) = (clock.today(), clock.today().saturating_add(1.day()));
    let entries = notebook::entries(store, "", today.saturating_sub(14.days())..tomorrow, clock)?;
    let notes = Vec::from_iter(entries.iter().rev().take(MOST_NOTES).map(|(day, note)| {
        json!({
            "title": text::shorten(&note.title, 140),
            "when": clock.name_day(*day),
        })
    }));
    let when = |at| {
        format!("{} {}", clock.name_day(clock.local(at).date()), clock.local(at).strftime("%H:%M"))
    };
    let reminders =
        Vec::from_iter(notebook::reminders(store, clock)?.iter().take(MOST_NOTES).map(
            |(at, task)| json!({ "title": text::shorten(&task.title, 140), "when": when(*at) }),
        ));
    let months = expenses::by_month(
        store,
        today.first_of_month().saturating_sub(1.month())..tomorrow,
        clock,
    )?;
    let is_empty = notes.is_empty() && reminders.is_empty() && months.is_empty();
    Ok((!is_empty).then(|| {
        Report::built_in(
            "notebook",
            "Daily",
            json!({ "notes": notes, "reminders": reminders, "months": months }),
        )
    }))
}

pub fn routines(standings: &[Standing]) -> Option<Report> {
    (!standings.is_empty())
        .then(|| Report::built_in("routines", "Daily", json!({ "routines": standings })))
}
