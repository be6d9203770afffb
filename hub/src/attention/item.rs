//! What attention gives: items, each with the case for it.

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::cards::Card;
use super::finding::{Evidence, Reason, total};
use crate::{Clock, Id, Key, Kind, text};

/// An item is new for one briefing's time.
const NEW_FOR: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    /// The mail, task or event that it rests on.
    pub id: Id,
    pub kind: Kind,
    pub title: String,
    pub why: String,
    pub reason: Reason,
    /// Who asked, or who is being waited for.
    pub who: String,
    /// The sentence that made it an item.
    pub quote: String,
    pub date: Timestamp,
    /// The date of its thread's newest mail.
    #[serde(skip)]
    pub latest: Timestamp,
    pub due: Option<Date>,
    /// When it came into the briefing.
    pub since: Timestamp,
    pub new: bool,
    /// From 0 to 100.
    pub score: i32,
    pub scored: Scored,
    /// A model's reason, in one line.
    pub note: Option<String>,
    /// Where it can be answered or ticked off.
    pub url: Option<String>,
    /// The whole thread, oldest first.
    pub message_ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scored {
    /// No model is meant to see it.
    Rules,
    Model,
    /// A model was meant to score it and has not.
    Unscored,
}

/// The more pressing comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    NeedsYou,
    Waiting,
    Snoozed,
    /// It will be an item when its time comes.
    Later,
    Done,
    Muted,
    Quiet,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub item: Item,
    pub standing: Standing,
    /// What decides whether it is an item.
    pub evidence: Vec<Evidence>,
    /// What only moves it up or down the list.
    pub ranking: Vec<Evidence>,
    /// All the signals that it is about.
    pub signals: Vec<Key>,
    /// What a model may be shown of it.
    pub card: Option<Card>,
    /// When the owner last decided on it.
    pub decided: Option<Timestamp>,
}

impl Item {
    pub(super) fn new(id: Id, kind: Kind, title: &str, reason: Reason, since: Timestamp) -> Self {
        Self {
            id,
            kind,
            title: if title.is_empty() { "(no subject)".into() } else { text::shorten(title, 140) },
            why: String::new(),
            reason,
            who: String::new(),
            quote: String::new(),
            date: since,
            latest: since,
            due: None,
            since,
            new: false,
            score: 0,
            scored: Scored::Rules,
            note: None,
            url: None,
            message_ids: Vec::new(),
        }
    }

    /// Whether something has gone wrong.
    pub fn is_trouble(&self) -> bool {
        matches!(self.reason, Reason::FailedPayment | Reason::ChangedPlan | Reason::Bounce)
    }
}

impl Case {
    pub(super) fn new(
        item: Item,
        standing: Standing,
        evidence: Vec<Evidence>,
        signals: Vec<Key>,
    ) -> Self {
        Self { item, standing, evidence, ranking: Vec::new(), signals, card: None, decided: None }
    }

    /// Gives the item its place in the list.
    pub(super) fn ranked(mut self, clock: &Clock) -> Self {
        let age = self.item.since.duration_until(clock.now);
        let mut add = |points, says| self.ranking.push(Evidence::new(points, says));
        if self.item.is_trouble() {
            add(6, "Something has gone wrong");
        }
        match self.item.due.map(|due| clock.days_until(due)) {
            Some(0) => add(16, "It is for today"),
            Some(1) => add(12, "It is for tomorrow"),
            Some(2..=3) => add(6, "It is for the next days"),
            Some(15..) => add(-12, "It has more than two weeks"),
            _ => {}
        }
        if let days @ 4.. = age.as_hours() / 24 {
            add(-(days.min(30) as i32), "It has been in the briefing for days");
        }
        self.item.new = age < NEW_FOR;
        self.item.score = (total(&self.evidence).min(78) + total(&self.ranking)).clamp(0, 100);
        self
    }
}
