//! One batch of changes as one transaction.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rusqlite::{Transaction, TransactionBehavior, params};

use super::{Change, Source, Store, Tally};
use crate::{Key, Result, Seq};

pub(super) struct Writer<'a> {
    pub store: &'a Store,
    pub tally: &'a mut Tally,
    pub now: Timestamp,
    seq: Seq,
    /// Documents whose mirror file this batch changes.
    pub touched: BTreeSet<Key>,
}

/// A source with its row.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub key: Key,
    pub name: &'a str,
    /// When a standing source was last read in full.
    pub last_sync: Option<Timestamp>,
}

impl Store {
    /// Applies all of `batch` durably, or none of it, and adds what it did to `tally`.
    pub fn apply<S: AsRef<Source>>(
        &self,
        batch: Vec<(S, Vec<Change>)>,
        now: Timestamp,
        tally: &mut Tally,
    ) -> Result<()> {
        let _turn = self.take_turn()?;
        // Losing the time of a run that found nothing would cost nothing, so that alone skips the disk.
        let is_idle = batch
            .iter()
            .flat_map(|(_, changes)| changes)
            .all(|change| matches!(change, Change::Succeeded));
        self.sql.pragma_update(None, "synchronous", if is_idle { "NORMAL" } else { "FULL" })?;
        self.sql.execute_batch("PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000;")?;
        let transaction = Transaction::new_unchecked(&self.sql, TransactionBehavior::Immediate)?;
        let mut writer = Writer::new(self, tally, now)?;
        for (source, changes) in batch {
            let source = source.as_ref();
            let key = self.enter_source(source)?;
            let last_sync = self
                .source(&source.name)?
                .filter(|state| state.standing)
                .and_then(|state| state.last_success);
            for change in changes {
                let capture = (source.name == crate::notebook::SOURCE)
                    .then(|| writer.described(key, &change))
                    .transpose()?
                    .flatten();
                writer.apply(Origin { key, name: &source.name, last_sync }, change)?;
                capture.map_or(Ok(()), |detail| self.enter(now, "capture", &detail))?;
            }
        }
        writer.finish()?;
        Ok(transaction.commit()?)
    }
}

impl AsRef<Source> for Source {
    fn as_ref(&self) -> &Source {
        self
    }
}

impl<'a> Writer<'a> {
    /// Inside a transaction.
    pub fn new(store: &'a Store, tally: &'a mut Tally, now: Timestamp) -> Result<Self> {
        Ok(Self { store, tally, now, seq: store.position()?.seq, touched: BTreeSet::new() })
    }

    pub fn finish(mut self) -> Result<()> {
        self.close_documents()?;
        self.store.run("UPDATE state SET seq = ?1 WHERE seq != ?1", [self.seq]).map(drop)
    }

    pub fn next_seq(&mut self) -> Seq {
        self.seq += 1;
        self.seq
    }

    /// What the record says of a change of the owner's.
    fn described(&self, source: Key, change: &Change) -> Result<Option<String>> {
        Ok(match change {
            Change::Put(sighting) => {
                let (identity, kind) =
                    (&sighting.signal.identity, sighting.signal.details.kind().name());
                Some(format!(
                    "{} {kind} {}",
                    if self.store.key_at(source, identity)?.is_some() { "changed" } else { "new" },
                    crate::Id::of(identity)
                ))
            }
            Change::Remove { locator } => self
                .store
                .place(source, locator)?
                .map(|place| self.store.signal(place.signal))
                .transpose()?
                .map(|signal| format!("struck {}", signal.id)),
            Change::AddSample(..) | Change::ReplaceSamples(..) => Some("measurement".into()),
            _ => None,
        })
    }

    fn apply(&mut self, source: Origin<'_>, change: Change) -> Result<()> {
        let set = |columns: &str, value: &dyn rusqlite::ToSql| {
            self.store
                .run(
                    &format!("UPDATE sources SET {columns} WHERE key = ?"),
                    params![value, source.key],
                )
                .map(drop)
        };
        match change {
            Change::Put(sighting) => self.put(source, *sighting),
            Change::Relabel { locator, labels } => self.relabel(source.key, &locator, &labels),
            Change::Move { from, to, labels } => self.relocate(source.key, &from, &to, &labels),
            Change::AttachedText(key, text) => self.attach_text(key, text),
            Change::Remove { locator } => self.remove(source.key, &locator),
            Change::Retain(listing) => self.retain(source.key, &listing),
            Change::ReplaceSamples(name, samples) => {
                self.replace_samples(source.key, &name, samples)
            }
            Change::MergeSamples(name, samples) => self.merge_samples(source.key, &name, samples),
            Change::AddSample(name, sample) => self.add_sample(source.key, &name, sample),
            Change::Edition { as_of, is_piece } => {
                set("as_of = ?", &as_of.as_second()).and(set("is_piece = ?", &is_piece))
            }
            Change::WithdrawSamples => self.withdraw_samples(source.key),
            Change::Derive(key, signal) => self.derive(key, &signal),
            Change::Cursor(cursor) => {
                let sql = "INSERT OR REPLACE INTO cursors VALUES (?, ?)";
                self.store.run(sql, params![source.key, cursor]).map(drop)
            }
            Change::Undoable(identity, before) => self
                .store
                .key_at(source.key, &identity)?
                .map_or(Ok(()), |key| self.store.enter_edit(key, before)),
            Change::Undone(edit) => {
                self.store.run("DELETE FROM edits WHERE key = ?", [edit]).map(drop)
            }
            Change::Receipt(receipt) => self.store.enter_receipt(&receipt),
            Change::Succeeded => set("last_success = ?, error = NULL", &self.now.as_second()),
            Change::Failed(error) => set("error = ?", &error),
        }
    }
}
