//! What comes in: only the owner's is kept, and each thing once.

use hub::sql::Queries;
use hub::{Digest, Result};
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::ledger::{Owner, json, parse};
use crate::{Ledger, Message, Service};

const WELCOME: &str = "You are paired. Send me words to search for, or /help.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inbound {
    pub service: Service,
    /// The same each time that the service delivers it.
    pub id: String,
    pub user: String,
    pub chat: String,
    pub at: Timestamp,
    /// It holds somebody else's words, though the owner sent it.
    pub is_forwarded: bool,
    pub content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Content {
    Text(String),
    /// With the id of the button's action.
    Tap(String),
    Voice(Attachment),
    /// With the text that came with it.
    File(Attachment, String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    /// What the service finds it by.
    pub id: String,
    /// As its sender named it, so never a path.
    pub name: String,
}

impl Ledger {
    /// Whether it was the owner's. Anything else leaves no trace and gets no answer.
    pub(crate) fn admit(&self, inbound: &Inbound, now: Timestamp) -> Result<bool> {
        let (service, code) = (inbound.service, format!("{} code", inbound.service.name()));
        let keep = |content: Option<String>| {
            self.sql.run(
                "INSERT OR IGNORE INTO inbox (id, at, content) VALUES (?, ?, ?)",
                params![inbound.id, now.as_second(), content],
            )
        };
        if let (Content::Text(text), false, Some((secret, expires))) =
            (&inbound.content, inbound.is_forwarded, self.fact::<(String, Timestamp)>(&code)?)
        {
            let given = text.split_whitespace().next_back().unwrap_or_default().to_lowercase();
            // Comparing digests tells a guesser nothing about how close they came.
            if now < expires && Digest::of(given.as_bytes()) == Digest::of(secret.as_bytes()) {
                return self.together(|| {
                    self.set_fact(&code, ())?;
                    self.set_fact(
                        &format!("{} owner", service.name()),
                        Owner { user: inbound.user.clone(), chat: inbound.chat.clone() },
                    )?;
                    keep(None)?;
                    self.post(&[service], &inbound.id, &Message::plain(WELCOME), now, None)
                        .map(|()| true)
                });
            }
        }
        let is_owner = self
            .owner(service)?
            .is_some_and(|owner| owner.user == inbound.user && owner.chat == inbound.chat);
        if is_owner {
            keep(Some(json(inbound)))?;
        }
        Ok(is_owner)
    }

    /// What is not handled yet, oldest first.
    pub fn unhandled(&self) -> Result<Vec<Inbound>> {
        self.sql.rows(
            "SELECT content FROM inbox WHERE content IS NOT NULL ORDER BY key",
            [],
            |row| parse(&row.get::<_, String>(0)?),
        )
    }

    /// How often it has now been begun. A message that brings the hub down must not do so at each start.
    pub fn begin(&self, inbound: &Inbound) -> Result<u32> {
        Ok(self
            .sql
            .value(
                "UPDATE inbox SET tries = tries + 1 WHERE id = ? RETURNING tries",
                [&inbound.id],
            )?
            .unwrap_or(0))
    }

    /// It is handled, and its reply is in the outbox: both or neither.
    pub fn finish(&self, inbound: &Inbound, reply: Option<&Message>, now: Timestamp) -> Result<()> {
        self.together(|| {
            reply.map_or(Ok(()), |reply| {
                self.post(&[inbound.service], &inbound.id, reply, now, None)
            })?;
            self.sql.run("UPDATE inbox SET content = NULL WHERE id = ?", [&inbound.id]).map(drop)
        })
    }
}
