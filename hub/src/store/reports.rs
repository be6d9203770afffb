//! What is remembered of rendered pages: their versions, and each day's briefing.

use jiff::civil::Date;
use rusqlite::params;

use super::Store;
use super::metrics::{day_number, numbered_day};
use crate::{Digest, Result};

impl Store {
    /// The version that a report with this content has, and whether that is a new one.
    pub fn report_version(&self, slug: &str, content: &Digest) -> Result<(u32, bool)> {
        let sql =
            "SELECT version + (digest != ?1), digest != ?1 FROM report_versions WHERE slug = ?2";
        let known =
            self.row(sql, params![content.0, slug], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(known.unwrap_or((1, true)))
    }

    pub fn keep_report_versions(&self, versions: &[(&str, Digest, u32)]) -> Result<()> {
        self.write(|| {
            versions.iter().try_for_each(|(slug, content, version)| {
                let sql = "INSERT OR REPLACE INTO report_versions VALUES (?, ?, ?)";
                self.run(sql, params![slug, content.0, version]).map(drop)
            })
        })
    }

    /// Up to `limit` briefings from before `day`, newest first.
    pub fn past_briefings(&self, day: Date, limit: u32) -> Result<Vec<(Date, String)>> {
        let sql =
            "SELECT day, markdown FROM past_briefings WHERE day < ? ORDER BY day DESC LIMIT ?";
        self.rows(sql, params![day_number(day), limit], |row| {
            Ok((numbered_day(row.get(0)?)?, row.get(1)?))
        })
    }

    pub fn past_briefing(&self, day: Date) -> Result<Option<String>> {
        self.value("SELECT markdown FROM past_briefings WHERE day = ?", [day_number(day)])
    }

    pub fn keep_briefing(&self, day: Date, markdown: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO past_briefings VALUES (?, ?)";
        self.write(|| self.run(sql, params![day_number(day), markdown]).map(drop))
    }
}
