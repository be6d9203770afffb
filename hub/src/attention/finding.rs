//! What a rule makes of one mail, as points with their reasons.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use super::desk::Letter;
use super::wording::Sentence;
use crate::mail::Person;

/// With this many points, a finding is an item.
pub const THRESHOLD: i32 = 50;
/// What closes a finding, whatever else speaks for it.
const CLOSED: i32 = -100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    FailedPayment,
    ChangedPlan,
    Bounce,
    Question,
    Request,
    Invitation,
    Bill,
    Deadline,
    Signature,
    Promise,
    OverdueTask,
    Conflict,
    /// A snooze of something quiet has ended.
    Reminder,
    Waiting,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    pub points: i32,
    pub says: String,
}

impl Evidence {
    pub fn new(points: i32, says: impl Into<String>) -> Self {
        Self { points, says: says.into() }
    }

    pub fn closes(says: impl Into<String>) -> Self {
        Self::new(CLOSED, says)
    }
}

pub fn total(evidence: &[Evidence]) -> i32 {
    evidence.iter().map(|one| one.points).sum()
}

pub struct Finding<'a> {
    pub reason: Reason,
    pub letter: &'a Letter,
    /// Who asked, or who is being waited for.
    pub who: &'a Person,
    pub quote: Option<&'a Sentence>,
    pub due: Option<Date>,
    /// When it became, or will become, a matter for the briefing.
    pub opens: Timestamp,
    pub evidence: Vec<Evidence>,
}

impl<'a> Finding<'a> {
    pub fn new(reason: Reason, letter: &'a Letter, quote: Option<&'a Sentence>) -> Self {
        let (who, opens) = (&letter.from, letter.arrival.at);
        Self { reason, letter, who, quote, due: letter.first_day(), opens, evidence: Vec::new() }
    }

    pub fn add(&mut self, points: i32, says: impl Into<String>) {
        self.evidence.push(Evidence::new(points, says));
    }

    pub fn add_if(&mut self, holds: bool, points: i32, says: &str) {
        if holds {
            self.add(points, says);
        }
    }

    pub fn close(&mut self, says: impl Into<String>) {
        self.evidence.push(Evidence::closes(says));
    }

    pub fn points(&self) -> i32 {
        total(&self.evidence).min(if self.is_closed() { 0 } else { i32::MAX })
    }

    pub fn is_closed(&self) -> bool {
        self.evidence.iter().any(|one| one.points == CLOSED)
    }
}
