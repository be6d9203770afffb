//! `jobs.db`: the runs of each job, and the problems that the owner has been told of.

use std::path::Path;

use hub::Result;
use hub::sql::{self, Queries, instant};
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, params};
use serde::Serialize;

/// For each job. Together with the next, it bounds the file.
const RUNS_KEPT: i64 = 300;
const LONGEST_LOG: usize = 2000;
const GONE_FOR: SignedDuration = SignedDuration::from_mins(4);
const REMIND_AFTER: SignedDuration = SignedDuration::from_hours(6);

pub struct History {
    pub(crate) sql: Connection,
}

#[derive(Clone, Debug, Serialize)]
pub struct Run {
    pub job: String,
    pub started: Timestamp,
    /// `None` while it runs.
    pub seconds: Option<f64>,
    pub error: Option<String>,
    pub log: String,
}

/// Over the runs that are kept.
#[derive(Debug, Serialize)]
pub struct Tally {
    pub job: String,
    pub runs: u32,
    pub failed: u32,
}

#[derive(Clone, Debug)]
pub struct Problem {
    /// The same for as long as it lasts.
    pub name: String,
    pub says: String,
    /// It has to last this long to be worth a message.
    pub grace: SignedDuration,
}

#[derive(Debug, PartialEq)]
pub enum Notice {
    Started(String),
    Lasts(String),
    /// With the problem's name.
    Over(String),
}

impl History {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { sql: sql::open_beside(path, &[include_str!("schema.sql")])? })
    }

    /// When a daemon first saw the job.
    pub fn known(&self, job: &str) -> Result<Option<Timestamp>> {
        self.sql.value("SELECT known FROM jobs WHERE name = ?", [job])?.map(instant).transpose()
    }

    /// Notes the new ones among the `scheduled`, and forgets the others.
    pub fn meet(&self, scheduled: &[&str], now: Timestamp) -> Result<()> {
        let names = serde_json::json!(scheduled).to_string();
        self.sql.run(
            "INSERT OR IGNORE INTO jobs SELECT value, ? FROM json_each(?)",
            params![now.as_second(), names],
        )?;
        self.sql
            .run("DELETE FROM jobs WHERE name NOT IN (SELECT value FROM json_each(?))", [names])?;
        self.sql
            .run(
                "DELETE FROM runs WHERE job NOT IN (SELECT name FROM jobs) AND started < ? - 30 * \
                 86400",
                [now.as_second()],
            )
            .map(drop)
    }

    pub fn start(&self, job: &str, now: Timestamp) -> Result<i64> {
        self.sql.run(
            "DELETE FROM runs WHERE job = ?1 AND key <= (SELECT key FROM runs WHERE job = ?1 \
             ORDER BY key DESC LIMIT 1 OFFSET ?2)",
            params![job, RUNS_KEPT - 1],
        )?;
        self.sql
            .run("INSERT INTO runs (job, started) VALUES (?, ?)", params![job, now.as_second()])?;
        Ok(self.sql.last_insert_rowid())
    }

    pub fn end(&self, run: i64, seconds: f64, error: Option<&str>, log: &str) -> Result<()> {
        let log = &log[log.ceil_char_boundary(log.len().saturating_sub(LONGEST_LOG))..];
        self.sql
            .run(
                "UPDATE runs SET seconds = ?, error = ?, log = ? WHERE key = ?",
                params![seconds, error, log, run],
            )
            .map(drop)
    }

    /// The runs that a daemon did not see to their end count as never made, and so are due again.
    pub fn drop_unfinished(&self) -> Result<()> {
        self.sql.run("DELETE FROM runs WHERE seconds IS NULL", []).map(drop)
    }

    /// Newest first. With no job, the failed runs of all.
    pub fn runs(&self, job: Option<&str>, limit: u32) -> Result<Vec<Run>> {
        let clause = if job.is_some() { "job = ?1" } else { "?1 IS NULL AND error IS NOT NULL" };
        self.sql.rows(
            &format!(
                "SELECT job, started, seconds, error, log FROM runs WHERE {clause} ORDER BY key \
                 DESC LIMIT ?2"
            ),
            params![job, limit],
            |row| {
                Ok(Run {
                    job: row.get(0)?,
                    started: instant(row.get(1)?)?,
                    seconds: row.get(2)?,
                    error: row.get(3)?,
                    log: row.get(4)?,
                })
            },
        )
    }

    pub fn last_ended(&self, job: &str) -> Result<Option<Run>> {
        Ok(self.runs(Some(job), 2)?.into_iter().find(|run| run.seconds.is_some()))
    }

    pub fn tallies(&self) -> Result<Vec<Tally>> {
        self.sql.rows(
            "SELECT job, count(seconds), count(error) FROM runs GROUP BY job",
            [],
            |row| Ok(Tally { job: row.get(0)?, runs: row.get(1)?, failed: row.get(2)? }),
        )
    }

    pub fn last_pulse(&self) -> Result<Option<Timestamp>> {
        self.sql.value("SELECT at FROM pulse", [])?.map(instant).transpose()
    }

    pub fn pulse(&self, now: Timestamp) -> Result<()> {
        self.sql.run("INSERT OR REPLACE INTO pulse VALUES (1, ?)", [now.as_second()]).map(drop)
    }

    /// Those that are known, in words.
    pub fn problems(&self) -> Result<Vec<String>> {
        self.sql.rows("SELECT says FROM problems ORDER BY since", [], |row| Ok(row.get(0)?))
    }

    /// Given what is wrong now, has `tell` pass on each alert, reminder and all-clear that is due.
    /// What it does not take, as in quiet hours, is offered again.
    pub fn watch(
        &self,
        current: &[Problem],
        now: Timestamp,
        tell: impl FnOnce(&[Notice]) -> Result<bool>,
    ) -> Result<()> {
        for Problem { name, says, .. } in current {
            let sql = "INSERT INTO problems (name, says, since, seen) VALUES (?1, ?2, ?3, ?3) ON \
                       CONFLICT DO UPDATE SET says = ?2, seen = ?3";
            self.sql.run(sql, params![name, says, now.as_second()])?;
        }
        let known = self.sql.rows(
            "SELECT name, since, alerted, reminded, seen FROM problems ORDER BY since, name",
            [],
            |row| {
                Ok((
                    row.get::<_, String>(0)?,
                    instant(row.get(1)?)?,
                    row.get::<_, Option<i64>>(2)?.map(instant).transpose()?,
                    row.get::<_, bool>(3)?,
                    instant(row.get(4)?)?,
                ))
            },
        )?;
        let (mut notices, mut names) = (Vec::new(), Vec::new());
        for (name, since, alerted, is_reminded, seen) in known {
            notices.push(match (current.iter().find(|problem| problem.name == name), alerted) {
                (Some(problem), None) if now >= since + problem.grace => {
                    Notice::Started(problem.says.clone())
                }
                (Some(problem), Some(alerted)) if !is_reminded && now >= alerted + REMIND_AFTER => {
                    Notice::Lasts(problem.says.clone())
                }
                (Some(_), _) => continue,
                // One that comes and goes is still there.
                (None, Some(_)) if now < seen + GONE_FOR => continue,
                (None, Some(_)) => Notice::Over(name.clone()),
                (None, None) => {
                    self.sql.run("DELETE FROM problems WHERE name = ?", [&name])?;
                    continue;
                }
            });
            names.push(name);
        }
        if notices.is_empty() || !tell(&notices)? {
            return Ok(());
        }
        for (notice, name) in notices.iter().zip(names) {
            match notice {
                Notice::Started(_) => self.sql.run(
                    "UPDATE problems SET alerted = ? WHERE name = ?",
                    params![now.as_second(), name],
                )?,
                Notice::Lasts(_) => {
                    self.sql.run("UPDATE problems SET reminded = 1 WHERE name = ?", [name])?
                }
                Notice::Over(_) => self.sql.run("DELETE FROM problems WHERE name = ?", [name])?,
            };
        }
        Ok(())
    }

    /// A log may quote the store.
    pub fn forget_texts(&self) -> Result<()> {
        Ok(self.sql.execute_batch("UPDATE runs SET log = ''; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}
