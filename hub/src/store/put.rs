//! Identity and deduplication: whether a sighting is a new signal, a new version or a copy.

use rusqlite::params;

use super::places::join_labels;
use super::writer::{Origin, Writer};
use super::{Packed, Sighting, to_word};
use crate::{Details, Digest, Id, Key, Result, Signal};

/// A signal that is already stored.
struct Known {
    key: Key,
    id: Id,
    version: Option<i64>,
}

impl Writer<'_> {
    pub fn put(&mut self, source: Origin<'_>, sighting: Sighting) -> Result<()> {
        let Sighting { locator, labels, mut signal } = sighting;
        let locator = locator.unwrap_or_else(|| signal.identity.locator());
        self.learn_address(&signal.details, &labels)?;
        let labels = join_labels(&labels);
        let place = self.store.place(source.key, &locator)?;

        let mut found = self.find(&signal.identity)?;
        let shared = signal.identity;
        let apart = || Digest::of_parts(&[&shared.0, source.name.as_bytes()]);
        if let Ok(known) = &found
            && known.version != signal.version
            && place.as_ref().is_none_or(|place| place.signal != known.key)
            && (place.is_some() || !resembles(&self.store.signal(known.key)?, &signal))
        {
            // Careless calendars number their events from 1. One UID, two things: keep both.
            signal.identity = apart();
            found = self.find(&signal.identity)?;
        }
        let known = match found {
            Ok(known) => known,
            Err(_)
                if source.name != crate::notebook::SOURCE
                    && (self.store.is_forgotten(&signal, &shared)?
                        || (signal.version.is_some()
                            && self.store.is_forgotten(&signal, &apart())?)) =>
            {
                self.tally.unchanged += 1;
                let is_fetched = matches!(signal.details, Details::Mail(_))
                    && self.store.source(source.name)?.is_some_and(|state| state.standing);
                if is_fetched {
                    self.store.set_place(source.key, &locator, super::erase::ERASED, None, "")?;
                }
                return Ok(());
            }
            Err(id) => {
                let key = self.insert(id, source, &signal)?;
                self.store.set_place(source.key, &locator, key, signal.version, &labels)?;
                self.tally.added += 1;
                self.tally.last = Some(id);
                return place
                    .map_or(Ok(()), |replaced| self.places_changed(replaced.signal).map(drop));
            }
        };

        self.tally.last = Some(known.id);
        let edited_here = place.as_ref().is_none_or(|place| place.version != signal.version);
        let mut updated = known.version != signal.version
            && self.supersedes(&signal, known.key, (source.key, &locator), edited_here)?;
        if updated {
            self.update(known.key, &signal)?;
        }
        if edited_here
            || place.as_ref().is_none_or(|p| p.gone || p.signal != known.key || p.labels != labels)
        {
            self.store.set_place(source.key, &locator, known.key, signal.version, &labels)?;
            updated |= self.places_changed(known.key)?;
            if let Some(replaced) = place.filter(|place| place.signal != known.key) {
                self.places_changed(replaced.signal)?;
            }
        }
        *(if updated { &mut self.tally.updated } else { &mut self.tally.unchanged }) += 1;
        Ok(())
    }

    /// The signal with this identity, or else the id that is free for it.
    fn find(&self, identity: &Digest) -> Result<Result<Known, Id>> {
        let mut id = Id::of(identity);
        loop {
            let holder = self.store.row(
                "SELECT key, version, identity = ? FROM signals WHERE id = ?",
                params![identity.0, id.0],
                |row| {
                    Ok((
                        Known { key: row.get(0)?, id, version: row.get(1)? },
                        row.get::<_, bool>(2)?,
                    ))
                },
            )?;
            match holder {
                None => return Ok(Err(id)),
                Some((known, true)) => return Ok(Ok(known)),
                Some(_) => id = id.next(),
            }
        }
    }

    /// An old export must not undo what a newer copy elsewhere says.
    fn supersedes(
        &self,
        signal: &Packed,
        key: Key,
        (source, locator): (Key, &str),
        edited_here: bool,
    ) -> Result<bool> {
        let elsewhere =
            "SELECT 1 FROM places WHERE signal = ? AND (source, locator) != (?, ?) AND NOT gone";
        if self.store.value::<i64>(elsewhere, params![key, source, locator])?.is_none() {
            return Ok(true);
        }
        Ok(match (&signal.details, self.store.signal(key)?.details) {
            (Details::Event(new), Details::Event(old)) => {
                edited_here && new.revision >= old.revision
            }
            _ => edited_here,
        })
    }

    fn insert(&mut self, id: Id, source: Origin<'_>, signal: &Packed) -> Result<Key> {
        let date = signal.date.or(signal.found);
        let links = self.thread_links(signal)?;
        let document = match (&signal.details, self.join_threads(&links, None)?) {
            (_, Some(thread)) => thread,
            (Details::Task(_), _) => self.task_list(source.name)?,
            (details, _) => self.new_document(details.kind(), id, &signal.title, date)?,
        };
        let (seq, (current_from, current_until)) = (self.next_seq(), signal.current());
        self.store.run(
            "INSERT INTO signals (id, identity, seq, kind, document, format, size, sha256, version,
                derivation, date, utc_offset, current_from, current_until, title, details)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                id.0,
                signal.identity.0,
                seq,
                signal.details.kind().name(),
                document,
                to_word(signal.format),
                signal.size,
                signal.sha256.0,
                signal.version,
                signal.derivation,
                date.map(|date| date.instant.as_second()),
                date.map(|date| date.offset.seconds()),
                current_from,
                current_until,
                signal.title,
                signal.details_json,
            ],
        )?;
        let key = self.store.sql.last_insert_rowid();
        self.store.run(
            "INSERT INTO contents VALUES (?, ?, ?)",
            params![key, signal.body, signal.original],
        )?;
        self.store.set_attached(key, &signal.attached)?;
        self.record_links(&links, key)?;
        self.watch(source, key, signal)?;
        self.note_bookings(key, signal)?;
        Ok(key)
    }

    fn note_bookings(&self, key: Key, signal: &Packed) -> Result<()> {
        match &signal.details {
            Details::Mail(mail) if !mail.bookings.is_empty() => {
                self.store.enter_bookings(key, &mail.bookings)
            }
            _ => Ok(()),
        }
    }

    fn update(&mut self, key: Key, signal: &Packed) -> Result<()> {
        self.store.run(
            "UPDATE signals SET size = ?, sha256 = ?, version = ? WHERE key = ?",
            params![signal.size, signal.sha256.0, signal.version, key],
        )?;
        self.store.run(
            "UPDATE contents SET original = ? WHERE signal = ?",
            params![signal.original, key],
        )?;
        self.derive(key, signal)
    }

    /// Replaces what was derived from a signal's original, unless the original has changed since.
    pub fn derive(&mut self, key: Key, signal: &Packed) -> Result<()> {
        let (seq, (current_from, current_until)) = (self.next_seq(), signal.current());
        let document = self.store.value(
            "UPDATE signals SET seq = ?, derivation = ?, date = coalesce(?, date),
                utc_offset = coalesce(?, utc_offset), current_from = ?, current_until = ?,
                title = ?, details = ?
             WHERE key = ? AND sha256 = ? RETURNING document",
            params![
                seq,
                signal.derivation,
                signal.date.map(|date| date.instant.as_second()),
                signal.date.map(|date| date.offset.seconds()),
                current_from,
                current_until,
                signal.title,
                signal.details_json,
                key,
                signal.sha256.0,
            ],
        )?;
        let Some(document) = document else { return Ok(()) };
        self.store.run(
            "UPDATE contents SET body = ?1 WHERE signal = ?2 AND body != ?1",
            params![signal.body, key],
        )?;
        self.note_bookings(key, signal)?;
        let links = self.thread_links(signal)?;
        self.join_threads(&links, Some(document))?;
        self.record_links(&links, key)
    }
}

fn resembles(known: &Signal, new: &Packed) -> bool {
    let is_revision = matches!((&known.details, &new.details), (Details::Event(old), Details::Event(new))
        if old.revision.0 != new.revision.0 && new.uid.parse::<u64>().is_err());
    is_revision || known.title == new.title || (new.date.is_some() && known.date == new.date)
}
