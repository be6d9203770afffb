//! Compares the index with the store.

use std::collections::HashSet;

use hub::store::Store;
use hub::text::count;

use crate::{Index, Result, schema};

impl Index {
    /// That every file has its checksum and that each signal is indexed once, as it is now.
    /// Returns how many signals are indexed, and the faults.
    pub fn check(&self, store: &Store) -> Result<(usize, Vec<String>)> {
        let damaged = self.inner.validate_checksum()?;
        if !damaged.is_empty() {
            return Ok((
                0,
                damaged.iter().map(|path| format!("index/{} is damaged", path.display())).collect(),
            ));
        }
        let mut indexed = Vec::new();
        for segment in self.searcher()?.segment_readers() {
            let (keys, seqs) =
                (segment.fast_fields().i64(schema::KEY)?, segment.fast_fields().i64(schema::SEQ)?);
            indexed.extend(
                segment.doc_ids_alive().filter_map(|doc| keys.first(doc).zip(seqs.first(doc))),
            );
        }
        let stored: HashSet<_> = store.versions()?.into_iter().collect();
        let matching =
            indexed.iter().filter(|version| stored.contains(version)).collect::<HashSet<_>>().len();
        let faults = [
            (stored.len() - matching, "missing from it or out of date"),
            (indexed.len() - matching, "in it that should not be"),
        ];
        let faults = faults
            .into_iter()
            .filter(|(amount, _)| *amount > 0)
            .map(|(amount, fault)| format!("{} {fault}", count(amount, "signal")));
        Ok((indexed.len(), faults.collect()))
    }
}
