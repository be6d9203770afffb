//! What attention needs to know of mail without reading the archive.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::writer::{Origin, Writer};
use super::{Packed, Store, instant};
use crate::attention::WINDOW;
use crate::mail::{self, Mail};
use crate::{Details, Digest, Key, Result, label};

/// With more recipients, a mail says nothing about who knows whom.
const MOST_CORRESPONDENTS: usize = 12;

#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub at: Timestamp,
    /// It came with an import or a first sync.
    pub is_backlog: bool,
}

fn hash(address: &str) -> i64 {
    Digest::of(address.as_bytes()).short()
}

impl Store {
    pub fn watched(&self) -> Result<BTreeMap<Key, Arrival>> {
        let rows = self.rows("SELECT signal, arrived, is_backlog FROM watched", [], |row| {
            Ok((row.get(0)?, Arrival { at: instant(row.get(1)?)?, is_backlog: row.get(2)? }))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn unwatch(&self, signals: &[Key]) -> Result<()> {
        self.write(|| {
            let sql = "DELETE FROM watched WHERE signal = ?";
            signals.iter().try_for_each(|signal| self.run(sql, [signal]).map(drop))
        })
    }

    pub fn has_written(&self, sender: &str, recipient: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM correspondence WHERE sender = ? AND recipient = ?";
        Ok(self.value::<i64>(sql, [hash(sender), hash(recipient)])?.is_some())
    }

    pub fn own_addresses(&self) -> Result<Vec<String>> {
        self.rows("SELECT address FROM own_addresses", [], |row| Ok(row.get(0)?))
    }
}

impl Writer<'_> {
    pub fn watch(&self, source: Origin<'_>, key: Key, signal: &Packed) -> Result<()> {
        let Details::Mail(mail) = &signal.details else { return Ok(()) };
        // After an outage, all that came since the last sync is news, however long ago that was.
        let missed = source.last_sync.map(|last| last - SignedDuration::from_hours(24));
        let horizon = missed.unwrap_or(self.now).min(self.now - WINDOW);
        if signal.date.or(signal.found).is_some_and(|date| date.instant >= horizon) {
            let values = params![key, self.now.as_second(), missed.is_none()];
            self.store.run("INSERT INTO watched VALUES (?, ?, ?)", values)?;
        }
        let (Some(from), recipients) = (&mail.from, || mail.to.iter().chain(&mail.cc)) else {
            return Ok(());
        };
        if mail.origin == mail::Origin::Person && recipients().count() <= MOST_CORRESPONDENTS {
            for to in recipients() {
                let pair = [hash(&from.address), hash(&to.address)];
                self.store.run("INSERT OR IGNORE INTO correspondence VALUES (?, ?)", pair)?;
            }
        }
        Ok(())
    }

    pub fn learn_address(&self, details: &Details, labels: &[String]) -> Result<()> {
        // Invitations and redirected mail go out under other people's names.
        if let Details::Mail(Mail { from: Some(from), origin: mail::Origin::Person, .. }) = details
            && labels.iter().any(|held| held == label::SENT)
        {
            self.store.run("INSERT OR IGNORE INTO own_addresses VALUES (?)", [&from.address])?;
        }
        Ok(())
    }
}
