//! Which forms have had their effect, and which are set aside.

use jiff::Timestamp;
use rusqlite::params;

use super::{Store, instant};
use crate::{Digest, Result};

/// Names one submission.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub id: String,
    pub received: Timestamp,
    pub digest: Digest,
}

pub struct SetAside {
    pub id: String,
    pub received: Timestamp,
    pub error: String,
    pub body: String,
    /// If it failed its signature, what is needed to check that again.
    pub proof: Option<String>,
}

impl Store {
    /// The short digest of the submission with this id.
    pub fn submission_digest(&self, id: &str) -> Result<Option<i64>> {
        self.value("SELECT digest FROM submissions WHERE id = ?", [id])
    }

    /// Its id stays known, so that it cannot come again.
    pub fn give_up_submission(&self, id: &str) -> Result<()> {
        let sql = "UPDATE submissions SET error = NULL, body = NULL, proof = NULL WHERE id = ?";
        self.write(|| self.run(sql, [id]).map(drop))
    }

    /// Whether the same was received within `seconds` of it.
    pub fn has_twin(&self, receipt: &Receipt, seconds: i64) -> Result<bool> {
        let sql =
            "SELECT 1 FROM submissions WHERE digest = ?1 AND received BETWEEN ?2 - ?3 AND ?2 + ?3";
        Ok(self
            .value::<i64>(sql, [receipt.digest.short(), receipt.received.as_second(), seconds])?
            .is_some())
    }

    /// For the transaction that has its effect.
    pub(super) fn enter_receipt(&self, receipt: &Receipt) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO submissions VALUES (?, ?, ?, NULL, NULL, NULL)";
        self.run(sql, params![receipt.id, receipt.received.as_second(), receipt.digest.short()])
            .map(drop)
    }

    pub fn is_applied(&self, id: &str) -> Result<bool> {
        Ok(self
            .value::<i64>("SELECT 1 FROM submissions WHERE id = ? AND error IS NULL", [id])?
            .is_some())
    }

    /// Also ends its being set aside.
    pub fn settle_submission(&self, receipt: &Receipt) -> Result<()> {
        self.write(|| self.enter_receipt(receipt))
    }

    pub fn set_aside(
        &self,
        receipt: &Receipt,
        error: &str,
        body: &str,
        proof: Option<&str>,
    ) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO submissions VALUES (?, ?, ?, ?, ?, ?)";
        let values = params![
            receipt.id,
            receipt.received.as_second(),
            receipt.digest.short(),
            error,
            body,
            proof
        ];
        self.write(|| self.run(sql, values).map(drop))
    }

    pub fn all_set_aside(&self) -> Result<Vec<SetAside>> {
        self.rows(
            "SELECT id, received, error, body, proof FROM submissions WHERE error IS NOT NULL \
             ORDER BY received",
            [],
            |row| {
                Ok(SetAside {
                    id: row.get(0)?,
                    received: instant(row.get(1)?)?,
                    error: row.get(2)?,
                    body: row.get(3)?,
                    proof: row.get(4)?,
                })
            },
        )
    }
}
