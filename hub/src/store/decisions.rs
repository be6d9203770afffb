//! The owner's done, snooze and mute.

use jiff::Timestamp;
use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use super::{Store, from_word, instant, to_word};
use crate::{Key, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Done,
    Snooze,
    Mute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// A thread, a task or an event.
    Item,
    Sender,
    List,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Decision {
    #[serde(skip)]
    pub key: Key,
    pub at: Timestamp,
    pub action: Action,
    /// Of a thread, its newest mail at the time.
    #[serde(skip)]
    pub signal: Key,
    pub scope: Scope,
    /// The sender's address, the list's id, or which occurrence of a task or event is meant.
    pub subject: String,
    pub until: Option<Timestamp>,
    /// A snooze of quiet mail, which comes back although nothing in it is open.
    #[serde(skip)]
    pub is_reminder: bool,
}

impl Store {
    fn select_decisions(&self, clause: &str, params: impl Params) -> Result<Vec<Decision>> {
        let sql =
            "SELECT key, at, action, signal, scope, subject, until, is_reminder FROM decisions";
        self.rows(&format!("{sql} {clause}"), params, |row| {
            Ok(Decision {
                key: row.get(0)?,
                at: instant(row.get(1)?)?,
                action: from_word(row.get(2)?)?,
                signal: row.get(3)?,
                scope: from_word(row.get(4)?)?,
                subject: row.get(5)?,
                until: row.get::<_, Option<i64>>(6)?.map(instant).transpose()?,
                is_reminder: row.get(7)?,
            })
        })
    }

    /// Oldest first.
    pub fn decisions_on(&self, signal: Key) -> Result<Vec<Decision>> {
        self.select_decisions("WHERE signal = ? ORDER BY key", [signal])
    }

    /// The latest that concern a sender or a list, newest first.
    pub fn decisions_about(&self, subject: &str) -> Result<Vec<Decision>> {
        let clause = "WHERE subject = ? ORDER BY scope = 'item', key DESC LIMIT 20";
        self.select_decisions(clause, [subject])
    }

    /// Newest first.
    pub fn latest_decisions(&self, limit: u32) -> Result<Vec<Decision>> {
        self.select_decisions("ORDER BY key DESC LIMIT ?", [limit])
    }

    /// `receipt` is of the form that it came by.
    pub fn decide(&self, decision: &Decision, receipt: Option<&super::Receipt>) -> Result<()> {
        let Decision { at, action, signal, scope, subject, until, .. } = decision;
        self.write(|| {
            self.run(
                "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    at.as_second(),
                    to_word(action),
                    signal,
                    to_word(scope),
                    subject,
                    until.map(Timestamp::as_second),
                    decision.is_reminder
                ],
            )?;
            // What is snoozed comes back, however old it is.
            let sql = "INSERT OR IGNORE INTO watched SELECT key, ?, 0 FROM signals WHERE key = ? \
                       AND kind = 'mail'";
            if *action == Action::Snooze {
                self.run(sql, [at.as_second(), *signal])?;
            }
            receipt.map_or(Ok(()), |receipt| self.enter_receipt(receipt))
        })
    }

    pub fn take_back(&self, decision: &Decision, receipt: Option<&super::Receipt>) -> Result<()> {
        self.write(|| {
            // The mail that was news when it was decided on is so again.
            self.run(
                "INSERT OR IGNORE INTO watched SELECT key, ?1, 0 FROM signals
                 WHERE kind = 'mail' AND document = (SELECT document FROM signals WHERE key = ?2)
                    AND (date >= ?1 - ?3 OR key = ?2)",
                [decision.at.as_second(), decision.signal, crate::attention::WINDOW.as_secs()],
            )?;
            self.run("DELETE FROM decisions WHERE key = ?", [decision.key])?;
            receipt.map_or(Ok(()), |receipt| self.enter_receipt(receipt))
        })
    }
}
