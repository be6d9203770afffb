//! The items that tasks and the calendar give.

use std::collections::BTreeSet;

use jiff::{SignedDuration, ToSpan};

use super::desk::{Desk, Pile};
use super::{Case, Evidence, Item, Reason, Standing, decisions};
use crate::agenda::{self, Occurrence};
use crate::store::Store;
use crate::tasks::OpenTask;
use crate::{Clock, Kind, Result, text};

/// A conflict comes up this long before it begins.
const NOTICE: SignedDuration = SignedDuration::from_hours(72);

/// Also takes the tasks that a decision hides out of `tasks`.
pub fn of_tasks(store: &Store, clock: &Clock, tasks: &mut Vec<OpenTask>) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for task in std::mem::take(tasks) {
        let since = task.due.map_or(clock.start_of(clock.today()), |due| {
            clock.start_of(due.saturating_add(1.day()))
        });
        let item = Item {
            why: "An overdue task".into(),
            due: task.due,
            url: task.url.clone(),
            ..Item::new(task.id, Kind::Task, &task.title, Reason::OverdueTask, since)
        };
        let (standing, evidence) = match task.overdue {
            _ if task.is_long_overdue(clock) => (
                Standing::Quiet,
                Evidence::new(0, "It is long overdue, and shares one line with others that are"),
            ),
            true if task.priority == Some(1) => {
                (Standing::NeedsYou, Evidence::new(72, "It is overdue and of top priority"))
            }
            true => (Standing::NeedsYou, Evidence::new(56, "It is overdue")),
            false => {
                (Standing::Quiet, Evidence::new(0, "It is not overdue, and is listed under Tasks"))
            }
        };
        let mut case = Case::new(item, standing, vec![evidence], vec![task.key]);
        decisions::apply_to_occurrence(
            store,
            clock,
            task.key,
            &decisions::occurrence(task.due),
            &mut case,
        )?;
        if matches!(case.standing, Standing::NeedsYou | Standing::Quiet) {
            tasks.push(task);
        }
        cases.push(case.ranked(clock));
    }
    Ok(cases)
}

pub fn of_calendar(desk: &Desk<'_>, ahead: &[Occurrence]) -> Result<Vec<Case>> {
    let (clock, mut cases) = (desk.clock, Vec::new());
    let mut add = |events: &[&Occurrence], item: Item, evidence: Evidence| -> Result<()> {
        let day = clock.local(events[0].span.start).date();
        let standing = if item.since <= clock.now { Standing::NeedsYou } else { Standing::Later };
        let item = Item { date: events[0].span.start, due: Some(day), ..item };
        let mut case = Case::new(
            item,
            standing,
            vec![evidence],
            events.iter().map(|event| event.signal).collect(),
        );
        for event in events {
            decisions::apply_to_occurrence(
                desk.store,
                clock,
                event.signal,
                &decisions::occurrence(Some(day)),
                &mut case,
            )?;
        }
        cases.push(case.ranked(clock));
        Ok(())
    };
    let coming: Vec<Occurrence> =
        ahead.iter().filter(|event| event.span.end > clock.now).cloned().collect();
    for conflict in agenda::conflicts(&coming).iter().filter(|conflict| conflict.ids.len() > 1) {
        let is_in = |event: &&Occurrence| {
            conflict.ids.contains(&event.id)
                && (conflict.start..conflict.end).contains(&event.span.start)
        };
        let events: Vec<&Occurrence> = coming.iter().filter(is_in).collect();
        let title =
            text::listed(conflict.titles.iter().map(|title| text::shorten(title, 60)), " and ");
        let item = Item {
            why: format!(
                "These overlap at {}",
                clock.local(events[1].span.start).strftime("%H:%M")
            ),
            ..Item::new(
                events[1].id,
                Kind::Event,
                &title,
                Reason::Conflict,
                conflict.start - NOTICE,
            )
        };
        add(&events, item, Evidence::new(58, "Two appointments overlap"))?;
    }
    let is_mailed = |event: &Occurrence| {
        desk.pile(Pile::Meeting(event.uid.clone())).any(|letter| letter.closed.is_none())
    };
    let mut series = BTreeSet::new();
    for event in coming.iter().filter(|event| event.span.start > clock.now) {
        if event.unanswered_by.iter().any(|invited| desk.owner.addresses.contains(invited))
            && series.insert(&event.uid)
            && !is_mailed(event)
        {
            // When it came is not known, so it is new only once it is near.
            let near = Some(event.span.start - NOTICE).filter(|near| *near <= clock.now);
            let since = near.unwrap_or(clock.start_of(clock.today().saturating_sub(2.days())));
            let item = Item {
                why: "An invitation that you have not answered".into(),
                ..Item::new(event.id, Kind::Event, &event.title, Reason::Invitation, since)
            };
            add(&[event], item, Evidence::new(54, "Your calendar shows it as unanswered"))?;
        }
    }
    Ok(cases)
}
