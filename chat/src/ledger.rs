//! `chat.db`: who the owner is, what their buttons do, and the conversation. Inbox and outbox are there too.

use std::path::{Path, PathBuf};

use hub::sql::{self, Queries};
use hub::{AtPath, Result};
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Failure, Service};

const PAIRING_LASTS: SignedDuration = SignedDuration::from_hours(1);
/// Longer than any service delivers something again.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(35 * 24);
const TURNS_REMEMBERED: i64 = 8;

/// One connection. Open one for each thread.
pub struct Ledger {
    pub(crate) sql: Connection,
    path: PathBuf,
}

#[derive(Clone, Serialize, serde::Deserialize)]
pub struct Owner {
    pub user: String,
    pub chat: String,
}

/// What a tapped button stands for.
pub struct Action {
    pub words: Vec<String>,
    /// The name of its card, if the tap approves or declines that.
    pub card: Option<String>,
    /// This very tap was begun before, and cut short.
    pub is_again: bool,
}

pub(crate) fn json(value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_default()
}

pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| hub::Error::Damaged(format!("chat.db: {error}")))
}

impl Ledger {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            sql: sql::open_beside(path, &[include_str!("schema.sql")])?,
            path: path.to_owned(),
        })
    }

    pub(crate) fn again(&self) -> Result<Self> {
        Self::open(&self.path)
    }

    pub(crate) fn together<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        hub::sql::together(&self.sql, change)
    }

    /// Puts all that is committed on the disk, without keeping other writers waiting for that.
    pub(crate) fn flush(&self) -> Result<()> {
        let log = self.path.with_extension("db-wal");
        std::fs::File::open(&log).and_then(|file| file.sync_data()).at(&log)
    }

    pub fn fact<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.sql
            .value::<String>("SELECT value FROM facts WHERE name = ?", [name])?
            .map_or(Ok(None), |value| parse(&value))
    }

    pub fn set_fact(&self, name: &str, value: impl Serialize) -> Result<()> {
        let sql = "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE \
                   value != ?2";
        self.sql.run(sql, [name, &json(value)]).map(drop)
    }

    pub fn owner(&self, service: Service) -> Result<Option<Owner>> {
        self.fact(&format!("{} owner", service.name()))
    }

    /// Whoever sends this to the bot first, within the hour, becomes the owner.
    pub fn new_pairing_code(&self, service: Service, now: Timestamp) -> Result<String> {
        let code = hub::Digest::random_hex(12)?;
        self.set_fact(&format!("{} code", service.name()), (&code, now + PAIRING_LASTS))?;
        Ok(code)
    }

    /// Forgets the owner, the cursor and what has not been sent. What limits Discord's logins stays.
    pub fn reset(&self, service: Service) -> Result<()> {
        self.together(|| {
            self.sql.run(
                "DELETE FROM facts WHERE name LIKE ? || ' %' AND name NOT LIKE '% identifies'",
                [service.name()],
            )?;
            self.sql.run("DELETE FROM actions WHERE service = ?", [service.name()])?;
            self.sql.run("DELETE FROM outbox WHERE service = ?", [service.name()]).map(drop)
        })
    }

    /// What is wrong with a service, and whether only the owner can mend it.
    pub fn trouble(&self, service: Service) -> Result<Option<(String, bool)>> {
        let unsent = self
            .fact::<String>(&format!("{} unsent", service.name()))?
            .map(|reason| (reason, false));
        Ok(self.fact(&format!("{} trouble", service.name()))?.or(unsent))
    }

    pub fn set_trouble(&self, service: Service, failure: Option<&Failure>) -> Result<()> {
        let trouble =
            failure.map(|failure| (failure.to_string(), matches!(failure, Failure::Fatal(_))));
        self.set_fact(&format!("{} trouble", service.name()), trouble)
    }

    /// What a button would run, without using it up.
    pub fn peek(&self, id: &str) -> Result<Vec<String>> {
        self.sql
            .value::<String>("SELECT words FROM actions WHERE id = ?", [id])?
            .map_or(Ok(Vec::new()), |words| parse(&words))
    }

    /// `None` if the button is unknown, has expired, or is on a card that another `tap` has used up.
    pub fn tap(
        &self,
        service: Service,
        id: &str,
        tap: &str,
        now: Timestamp,
    ) -> Result<Option<Action>> {
        self.together(|| {
            let sql = "SELECT words, iif(is_approval, message, NULL), tap IS NOT NULL FROM \
                       actions WHERE id = ? AND service = ? AND (expires > ? AND tap IS NULL OR \
                       tap = ?)";
            let action =
                self.sql.row(sql, params![id, service.name(), now.as_second(), tap], |row| {
                    Ok(Action {
                        words: parse(&row.get::<_, String>(0)?)?,
                        card: row.get(1)?,
                        is_again: row.get(2)?,
                    })
                })?;
            if let Some(card) = action.as_ref().and_then(|action| action.card.as_ref()) {
                self.sql.run(
                    "UPDATE actions SET tap = ? WHERE message = ? AND is_approval",
                    [tap, card],
                )?;
            }
            Ok(action)
        })
    }

    /// What was said and answered in the last day, oldest first.
    pub fn conversation(&self, now: Timestamp) -> Result<Vec<(String, String)>> {
        self.sql.rows(
            "SELECT said, answered FROM conversation WHERE at > ? ORDER BY key",
            [now.as_second() - 86_400],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn add_turn(&self, now: Timestamp, said: &str, answered: &str) -> Result<()> {
        self.sql.run(
            "INSERT INTO conversation VALUES (NULL, ?, ?, ?)",
            params![now.as_second(), said, answered],
        )?;
        self.sql
            .run(
                "DELETE FROM conversation WHERE key <= last_insert_rowid() - ?",
                [TURNS_REMEMBERED],
            )
            .map(drop)
    }

    /// Keeps the file from growing.
    pub fn tidy(&self, now: Timestamp) -> Result<()> {
        let (old, now) = ((now - REMEMBERED_FOR).as_second(), now.as_second());
        self.sql.run("DELETE FROM inbox WHERE at < ? AND content IS NULL", [old])?;
        self.sql.run(
            "DELETE FROM outbox WHERE at < ? OR (expires < ? AND part IS NOT NULL)",
            [old, now],
        )?;
        self.sql.run("DELETE FROM conversation WHERE at < ? - 86400", [now])?;
        self.sql.run("DELETE FROM actions WHERE expires < ?", [now]).map(drop)
    }

    /// Drops all that could quote the store: the conversation, what buttons would run, and what is unsent.
    pub fn forget_texts(&self) -> Result<()> {
        let all = "DELETE FROM conversation; DELETE FROM actions; UPDATE outbox SET part = NULL; \
                   PRAGMA wal_checkpoint(TRUNCATE)";
        Ok(self.sql.execute_batch(all)?)
    }
}
