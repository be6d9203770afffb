//! Done, snooze and mute: what each is attached to, and what it does to an item.

use jiff::Timestamp;
use jiff::civil::Date;

use super::desk::{self, Desk, Thread};
use super::finding::Finding;
use super::{Attention, Case, Evidence, Reason, Settings, Standing};
use crate::mail::Origin;
use crate::store::{Action, Decision, Scope, Store};
use crate::{Clock, Details, Error, Key, Result, Signal};

/// Which occurrence of a repeating task or event a decision is about.
pub(super) fn occurrence(day: Option<Date>) -> String {
    day.map(|day| day.to_string()).unwrap_or_default()
}

/// What the owner wants, before it is attached to anything.
pub struct Wish {
    pub action: Action,
    pub scope: Scope,
    pub until: Option<Timestamp>,
    /// The newest mail that they can have seen. Later mail is not decided on.
    pub seen: Option<Timestamp>,
}

pub fn prepare(
    store: &Store,
    clock: &Clock,
    settings: &Settings,
    signal: &Signal,
    wish: &Wish,
) -> Result<Decision> {
    let refuse = |reason: &str| Error::Refused(reason.to_owned());
    let (key, subject) = match (&signal.details, wish.scope) {
        (Details::Mail(mail), scope) => {
            let (members, seen) =
                (store.members(signal.document)?, wish.seen.unwrap_or(desk::latest(clock)));
            let known =
                members.iter().filter(|one| one.key == signal.key || one.instant() <= Some(seen));
            let newest = known.max_by_key(|one| (one.instant(), one.key)).unwrap_or(signal);
            let owner = super::owner(store, clock, &settings.addresses)?;
            let senders = [signal]
                .into_iter()
                .chain(members.iter().rev())
                .filter_map(|one| one.mail()?.from.as_ref());
            let sender = senders
                .chain(&mail.to)
                .map(|person| &person.address)
                .find(|address| !owner.contains(address));
            let subject = match scope {
                Scope::Item => sender.cloned().unwrap_or_default(),
                Scope::Sender => sender.cloned().ok_or_else(|| {
                    refuse("this thread has no sender but you; mute the thread instead")
                })?,
                Scope::List => {
                    members.iter().find_map(|one| one.mail()?.list.clone()).ok_or_else(|| {
                        refuse("this mail came through no list; mute its sender with --sender")
                    })?
                }
            };
            (newest.key, subject)
        }
        (Details::Feed(article), Scope::Sender | Scope::List) => (signal.key, article.feed.clone()),
        (_, Scope::Sender | Scope::List) => {
            return Err(refuse("only mail and articles have a sender or a list"));
        }
        (Details::Task(task), _) => {
            (signal.key, occurrence(task.due.as_ref().map(|due| due.day(clock))))
        }
        (Details::Event(_), _) => {
            let attention = Attention::judge(store, clock, settings, None)?;
            (signal.key, occurrence(attention.case_of(signal.key).and_then(|case| case.item.due)))
        }
        _ => (signal.key, String::new()),
    };
    let is_reminder = wish.action == Action::Snooze && signal.mail().is_some() && {
        let attention = Attention::judge(store, clock, settings, Some(signal))?;
        attention.case_of(signal.key).is_none_or(|case| {
            case.item.reason == Reason::Reminder
                || super::finding::total(&case.evidence) < super::THRESHOLD
        })
    };
    Ok(Decision {
        is_reminder,
        key: 0,
        at: clock.now,
        action: wish.action,
        signal: key,
        scope: wish.scope,
        subject,
        until: wish.until,
    })
}

/// The decisions that touch a signal, its thread, its sender or its list, oldest first.
pub fn touching(store: &Store, signal: &Signal) -> Result<Vec<Decision>> {
    let thread = if signal.mail().is_some() {
        store.members(signal.document)?
    } else {
        vec![signal.clone()]
    };
    let mut all = Vec::new();
    for member in &thread {
        all.extend(store.decisions_on(member.key)?);
    }
    let subjects = match &signal.details {
        Details::Mail(mail) => {
            mail.from.iter().map(|from| &from.address).chain(&mail.list).collect()
        }
        Details::Feed(article) => vec![&article.feed],
        _ => Vec::new(),
    };
    for subject in subjects {
        all.extend(
            store
                .decisions_about(subject)?
                .into_iter()
                .filter(|decision| decision.scope != Scope::Item),
        );
    }
    all.sort_by_key(|decision| decision.key);
    all.dedup();
    Ok(all)
}

/// A machine whose threads the owner keeps muting has less to say. A person only moves down the list.
pub(super) fn lesson(about_sender: &[Decision], finding: &Finding<'_>) -> Option<Evidence> {
    let is_routine = !matches!(
        finding.reason,
        Reason::FailedPayment | Reason::ChangedPlan | Reason::Bounce | Reason::Bill
    );
    let muted = count(about_sender, Action::Mute);
    (muted > 1 && is_routine && finding.letter.mail.origin != Origin::Person)
        .then(|| Evidence::new(-10 * muted, format!("You muted {muted} threads from this sender")))
}

fn count(decisions: &[Decision], action: Action) -> i32 {
    decisions.iter().filter(|one| one.action == action && one.scope == Scope::Item).count().min(4)
        as i32
}

pub(super) fn apply_to_thread(
    desk: &Desk<'_>,
    thread: &Thread,
    finding: &Finding<'_>,
    case: &mut Case,
) -> Result<()> {
    let newest = thread
        .letters
        .iter()
        .rfind(|one| !matches!(one.mail.origin, Origin::AutoReply | Origin::Response));
    for member in &thread.members {
        let is_current = newest.is_none_or(|newest| {
            (Some(newest.date), newest.signal.key) <= (member.instant(), member.key)
        });
        for decision in desk
            .store
            .decisions_on(member.key)?
            .iter()
            .filter(|decision| decision.scope == Scope::Item)
        {
            if is_current || decision.action == Action::Mute {
                apply(decision, desk.clock, case);
            }
        }
    }
    if case.standing > Standing::Later && case.standing != Standing::Quiet {
        return Ok(());
    }
    let about_sender = desk.store.decisions_about(&finding.who.address)?;
    let about_list = finding
        .letter
        .mail
        .list
        .as_ref()
        .map(|list| desk.store.decisions_about(list))
        .transpose()?;
    for decision in about_sender
        .iter()
        .chain(about_list.iter().flatten())
        .filter(|decision| decision.scope != Scope::Item)
    {
        apply(decision, desk.clock, case);
    }
    for (action, points, what) in [
        (Action::Mute, -8, "muted"),
        (Action::Done, -2, "dismissed"),
        (Action::Snooze, 3, "kept for later"),
    ] {
        if let times @ 1.. = count(&about_sender, action) {
            case.ranking.push(Evidence::new(
                points * times,
                format!("You {what} mail from this sender before"),
            ));
        }
    }
    Ok(())
}

pub(super) fn apply_to_occurrence(
    store: &Store,
    clock: &Clock,
    signal: Key,
    occurrence: &str,
    case: &mut Case,
) -> Result<()> {
    for decision in store.decisions_on(signal)? {
        if decision.action != Action::Done
            || decision.subject == occurrence
            || decision.subject.contains('@')
        {
            apply(&decision, clock, case);
        }
    }
    Ok(())
}

/// The later of two decisions counts, but only undoing ends a mute.
fn apply(decision: &Decision, clock: &Clock, case: &mut Case) {
    let would_be = match case.item.reason {
        Reason::Waiting => Standing::Waiting,
        _ => Standing::NeedsYou,
    };
    case.decided = case.decided.max(Some(decision.at));
    case.standing = match (decision.action, decision.until) {
        _ if case.standing == Standing::Muted => return,
        (Action::Mute, _) => Standing::Muted,
        (Action::Done, _) => Standing::Done,
        (Action::Snooze, Some(until)) if until <= clock.now => {
            case.item.since = case.item.since.max(until);
            let is_found = super::finding::total(&case.evidence) >= super::THRESHOLD;
            if !is_found && decision.is_reminder {
                case.item.reason = Reason::Reminder;
                case.item.why = "You snoozed this until now".into();
                case.evidence = vec![Evidence::new(60, "Its snooze has ended")];
                Standing::NeedsYou
            } else if is_found {
                would_be
            } else {
                Standing::Quiet
            }
        }
        (Action::Snooze, _) => Standing::Snoozed,
    };
}
