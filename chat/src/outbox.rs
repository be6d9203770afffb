//! What goes out. It stays here until the service has given it an id.

use std::time::Duration;

use hub::sql::Queries;
use hub::{Digest, Result};
use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use crate::ledger::{json, parse};
use crate::message::{self, Part};
use crate::{Failure, Ledger, Message, Service, Transport};

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
const APPROVAL_LASTS: SignedDuration = SignedDuration::from_mins(15);

impl Ledger {
    /// For the paired ones among `services`. It is dropped if it cannot be sent within `lasts`.
    pub fn post(
        &self,
        services: &[Service],
        name: &str,
        message: &Message,
        now: Timestamp,
        lasts: Option<SignedDuration>,
    ) -> Result<()> {
        self.together(|| {
            for &service in services {
                if self.owner(service)?.is_none() {
                    continue;
                }
                let mut parts: Vec<Part> = message::texts(service, &message.markdown)
                    .into_iter()
                    .map(|text| Part { text, buttons: Vec::new() })
                    .collect();
                let last = parts.len() - 1;
                for row in message.buttons.iter().filter(|row| !row.is_empty()).take(5) {
                    let buttons = row.iter().take(5).map(|button| {
                        let (id, expires) = (
                            Digest::random_hex(32)?,
                            now + if button.is_approval { APPROVAL_LASTS } else { KEPT_FOR },
                        );
                        let values = params![
                            id,
                            service.name(),
                            name,
                            json(&button.words),
                            button.is_approval,
                            expires.as_second()
                        ];
                        self.sql
                            .run("INSERT INTO actions VALUES (?, ?, ?, ?, ?, ?, NULL)", values)?;
                        Ok((hub::text::shorten(&button.label, 40), id))
                    });
                    parts[last].buttons.push(buttons.collect::<Result<_>>()?);
                }
                for (number, part) in (0..).zip(parts) {
                    self.sql.run(
                        "INSERT INTO outbox (service, name, number, at, expires, part) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                         ON CONFLICT DO UPDATE SET part = ?6, expires = ?5",
                        params![
                            service.name(),
                            name,
                            number,
                            now.as_second(),
                            (now + lasts.unwrap_or(KEPT_FOR)).as_second(),
                            json(part)
                        ],
                    )?;
                }
            }
            Ok(())
        })
    }

    /// How many messages have had a name that starts with `prefix`.
    pub fn posted(&self, prefix: &str) -> Result<u32> {
        let sql = "SELECT count(DISTINCT name) FROM outbox WHERE service IN ('discord', \
                   'telegram') AND name >= ?1 AND name < ?1 || char(1114111)";
        Ok(self.sql.value(sql, [prefix])?.unwrap_or(0))
    }

    pub fn unsent(&self, service: Service) -> Result<u32> {
        Ok(self
            .sql
            .value(
                "SELECT count(*) FROM outbox WHERE service = ? AND part IS NOT NULL",
                [service.name()],
            )?
            .unwrap_or(0))
    }

    /// Sends what waits, in order, and tells `delivered` of each new message. Gives the pause to keep if it was held up.
    pub fn deliver(
        &self,
        transport: &dyn Transport,
        now: Timestamp,
        delivered: &dyn Fn(&str),
    ) -> Result<Option<Duration>> {
        let service = transport.service();
        let next = "SELECT key, name, part, remote, tries, at FROM outbox WHERE service = ? AND \
                    part IS NOT NULL AND expires >= ? ORDER BY key LIMIT 1";
        let read = |row: &rusqlite::Row<'_>| {
            Ok((
                row.get::<_, i64>(0)?,
                row.get::<_, String>(1)?,
                row.get::<_, String>(2)?,
                row.get::<_, Option<String>>(3)?,
                row.get::<_, u32>(4)?,
                hub::sql::instant(row.get(5)?)?,
            ))
        };
        while let Some((key, name, stored, remote, tries, at)) =
            self.sql.row(next, params![service.name(), now.as_second()], read)?
        {
            let (Some(owner), None | Some((_, false))) =
                (self.owner(service)?, self.trouble(service)?)
            else {
                break;
            };
            self.sql.run("UPDATE outbox SET tries = tries + 1 WHERE key = ?", [key])?;
            let (part, nonce) =
                (parse(&stored)?, Digest::of(format!("{key} {name}").as_bytes()).hex());
            let sql = "SELECT remote FROM outbox WHERE service = ? AND remote IS NOT NULL ORDER \
                       BY key DESC LIMIT 20";
            let earlier: Vec<String> = if tries > 0 {
                self.sql.rows(sql, [service.name()], |row| Ok(row.get(0)?))?
            } else {
                Vec::new()
            };
            let send = || {
                transport
                    .send(&owner.chat, &part, &nonce[..25], (tries > 0).then_some((at, &*earlier)))
                    .inspect(|_| delivered(&name))
            };
            let sent = match remote.map(|id| transport.edit(&owner.chat, &id, &part).map(|()| id)) {
                // The owner may have deleted it.
                None | Some(Err(Failure::Refused(_))) => send(),
                Some(edited) => edited,
            };
            self.set_fact(
                &format!("{} unsent", service.name()),
                sent.as_ref().err().map(ToString::to_string),
            )?;
            match &sent {
                Err(Failure::Passing(_, pause)) => {
                    return Ok(Some(pause.unwrap_or(Duration::from_millis(500 << tries.min(9)))));
                }
                Err(fatal @ Failure::Fatal(_)) => {
                    return self.set_trouble(service, Some(fatal)).map(|()| None);
                }
                Err(Failure::Refused(_)) | Ok(_) => {}
            }
            // If it was changed in the meantime, it stays, and is edited next.
            self.sql.run(
                "UPDATE outbox SET remote = ?, part = nullif(part, ?), tries = 0 WHERE key = ?",
                params![sent.ok(), stored, key],
            )?;
        }
        Ok(None)
    }
}
