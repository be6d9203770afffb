//! Picks what needs the owner and what they are waiting for: by rules, then by the owner's
//! decisions, and last by a model's opinion where there is one.

pub mod cards;
pub mod decisions;
mod desk;
mod finding;
mod item;
pub mod measure;
mod owner;
mod plans;
mod rules;
mod threads;
mod wording;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use desk::Desk;
pub use finding::{Evidence, Reason, THRESHOLD};
pub use item::{Case, Item, Scored, Standing};
use jiff::{SignedDuration, ToSpan};
pub(crate) use rules::firm;

use crate::agenda::{self, Occurrence};
use crate::store::Store;
use crate::tasks::{self, OpenTask};
use crate::{Clock, Key, Kind, Result, Signal};

/// Older mail opens nothing, so importing an archive leaves the briefing quiet.
pub const WINDOW: SignedDuration = SignedDuration::from_hours(14 * 24);

/// How far the calendar is searched for unanswered invitations.
const DAYS_AHEAD: i32 = 28;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub addresses: Vec<String>,
    /// By source, the address that opens a mail, with `{id}` for its Message-ID. "" is any source.
    pub mail_links: BTreeMap<String, String>,
    /// The owner's own words on what matters to them.
    pub profile: String,
    pub has_model: bool,
    /// The sources of which no model may see anything.
    pub excluded: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Attention {
    /// Every thread, task and conflict that was weighed, best first.
    pub cases: Vec<Case>,
    /// The occurrences of today and the six days after it.
    pub week: Vec<Occurrence>,
    /// The pressing tasks that no decision hides.
    pub tasks: Vec<OpenTask>,
    /// How many mails were looked at.
    pub checked: usize,
}

impl Attention {
    /// `also` is judged even if nothing would bring it up.
    pub fn judge(
        store: &Store,
        clock: &Clock,
        settings: &Settings,
        also: Option<&Signal>,
    ) -> Result<Self> {
        let _frozen = store.freeze()?;
        let also = also.filter(|signal| signal.kind() == Kind::Mail).map(|mail| mail.document);
        let desk = Desk::lay(store, clock, &settings.addresses, also)?;
        let days = clock.today()..clock.today().saturating_add(DAYS_AHEAD.days());
        let mut week =
            agenda::occurrences(store, days, clock, || Ok(desk.owner.addresses.clone()))?;
        let mut cases = Vec::new();
        for thread in desk.threads.values() {
            cases.extend(threads::case(&desk, thread, settings)?);
        }
        let mut tasks = tasks::pressing(store, clock)?;
        cases.extend(plans::of_tasks(store, clock, &mut tasks)?);
        cases.extend(plans::of_calendar(&desk, &week)?);
        week.retain(|event| {
            event.span.start < clock.start_of(clock.today().saturating_add(7.days()))
        });
        cases.sort_by_key(|case| (Reverse(case.item.score), Reverse(case.item.date), case.item.id));
        Ok(Self { cases, week, tasks, checked: desk.checked })
    }

    pub fn listed(&self, standing: Standing) -> Vec<Item> {
        self.cases
            .iter()
            .filter(|case| case.standing == standing)
            .map(|case| case.item.clone())
            .collect()
    }

    /// The most pressing case that a signal is part of.
    pub fn case_of(&self, signal: Key) -> Option<&Case> {
        self.cases
            .iter()
            .filter(|case| case.signals.contains(&signal))
            .min_by_key(|case| case.standing)
    }
}

/// The `configured` addresses, and those that the owner's mail shows to be theirs.
pub fn owner(store: &Store, clock: &Clock, configured: &[String]) -> Result<Vec<String>> {
    let recent = desk::recent_mail(store, clock)?;
    let mails: Vec<_> = recent.iter().filter_map(Signal::mail).collect();
    Ok(owner::Owner::learn(store, configured, &mails)?.addresses)
}

/// Stops watching the old threads in which nothing is open, so that judging never grows with the archive.
pub fn retire(store: &Store, clock: &Clock, settings: &Settings) -> Result<()> {
    let mut old = store.watched()?;
    // A few days' worth at a time, since it takes a whole judgement.
    if !old.values().any(|arrival| arrival.at < clock.now - WINDOW - SignedDuration::from_hours(48))
    {
        return Ok(());
    }
    old.retain(|_, arrival| arrival.at < clock.now - WINDOW);
    for case in Attention::judge(store, clock, settings, None)?.cases {
        // What was just decided may yet be undone.
        if case.standing <= Standing::Later || case.decided > Some(clock.now - WINDOW) {
            old.retain(|signal, _| !case.signals.contains(signal));
        }
    }
    if old.is_empty() { Ok(()) } else { store.unwatch(&Vec::from_iter(old.into_keys())) }
}
