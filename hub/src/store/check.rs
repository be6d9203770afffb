//! The store's checks of itself. Each returns its faults.

use super::Store;
use super::packed::{decompress, unpack_body};
use crate::{Digest, Id, Result};

impl Store {
    /// SQLite's own check, then that every row has the rows it depends on.
    pub fn check_structure(&self) -> Result<Vec<String>> {
        let mut faults =
            self.rows("PRAGMA integrity_check(20)", [], |row| Ok(row.get::<_, String>(0)?))?;
        faults.retain(|finding| finding != "ok");
        let orphans = [
            (
                "signals without their original",
                "signals WHERE key NOT IN (SELECT signal FROM contents)",
            ),
            ("signals without a place", "signals WHERE key NOT IN (SELECT signal FROM places)"),
            (
                "signals without a document",
                "signals WHERE document NOT IN (SELECT key FROM documents)",
            ),
            (
                "originals without their signal",
                "contents WHERE signal NOT IN (SELECT key FROM signals)",
            ),
            (
                "places without their signal",
                "places WHERE signal != 0 AND signal NOT IN (SELECT key FROM signals)",
            ),
            ("changes from the future", "signals WHERE seq > (SELECT seq FROM state)"),
        ];
        for (what, rows) in orphans {
            let count: Option<i64> = self.value(&format!("SELECT count(*) FROM {rows}"), [])?;
            faults.extend(count.filter(|&count| count > 0).map(|count| format!("{what}: {count}")));
        }
        Ok(faults)
    }

    /// That every original still has its SHA-256, and every body can be read.
    pub fn check_contents(&self) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        self.rows(
            "SELECT id, sha256, original, body FROM signals JOIN contents ON signal = key",
            [],
            |row| {
                let id = Id(row.get(0)?);
                let blob = |column: usize| {
                    row.get_ref(column)
                        .ok()
                        .and_then(|value| value.as_blob().ok())
                        .unwrap_or_default()
                };
                let original =
                    decompress(blob(2)).ok().filter(|original| Digest::of(original).0 == blob(1));
                if original.is_none() {
                    faults.push(format!("the original of {id} does not match its SHA-256"));
                } else if unpack_body(blob(3), || Ok(original.unwrap_or_default())).is_err() {
                    faults.push(format!("the text of {id} is unreadable"));
                }
                Ok(())
            },
        )?;
        Ok(faults)
    }
}
