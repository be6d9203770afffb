//! The D1 database, in which forms wait for the hub and pages find its heartbeat.

use hub::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Cloudflare, list};

/// D1 binds at most 100 values.
const BATCH: usize = 100;

/// As the worker wrote it. Nothing in it is trusted until its signature has been checked.
pub struct Row {
    number: String,
    pub id: String,
    pub received: String,
    pub body: String,
    pub signature: String,
}

impl Cloudflare {
    fn query(&self, sql: &str, params: &[&str]) -> Result<Value> {
        let path = self.account(&format!("d1/database/{}/query", self.settings.database));
        Ok(self.api.set(Method::POST, &path, &json!({ "sql": sql, "params": params }))?[0]
            ["results"]
            .take())
    }

    pub(super) fn create_tables(&self) -> Result<()> {
        // A number is never used twice, so deleting by it again can hit nothing new.
        let inbox = "inbox (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, \
                     received TEXT NOT NULL, body TEXT NOT NULL, signature TEXT NOT NULL)";
        for table in [inbox, "heartbeat (only INTEGER PRIMARY KEY, beat TEXT NOT NULL)"] {
            self.query(&format!("CREATE TABLE IF NOT EXISTS {table}"), &[])?;
        }
        Ok(())
    }

    /// The oldest that are waiting.
    pub fn waiting(&self) -> Result<Vec<Row>> {
        let rows =
            self.query(&format!("SELECT * FROM inbox ORDER BY number LIMIT {BATCH}"), &[])?;
        let row = |row: &Value| {
            let column = |name: &str| {
                row[name].as_str().map_or_else(|| row[name].to_string(), str::to_owned)
            };
            Row {
                number: column("number"),
                id: column("id"),
                received: column("received"),
                body: column("body"),
                signature: column("signature"),
            }
        };
        Ok(list(&rows).iter().map(row).collect())
    }

    /// Whether more may be waiting.
    pub fn remove_rows(&self, rows: &[Row]) -> Result<bool> {
        if !rows.is_empty() {
            let numbers: Vec<&str> = rows.iter().map(|row| row.number.as_str()).collect();
            self.query(
                &format!(
                    "DELETE FROM inbox WHERE number IN ({})",
                    vec!["?"; rows.len()].join(", ")
                ),
                &numbers,
            )?;
        }
        Ok(rows.len() == BATCH)
    }

    pub(super) fn beat(&self, heartbeat: &str) -> Result<()> {
        self.query("INSERT OR REPLACE INTO heartbeat VALUES (1, ?)", &[heartbeat]).map(drop)
    }
}
