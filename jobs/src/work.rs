//! Long jobs. A job's process holds a lock for as long as it lives, which is how the dead ones are told.

use std::path::{Path, PathBuf};

use hub::files::Lock;
use hub::sql::Queries;
use hub::{Error, Result};
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::{Change, History};

/// How long a process may take to start and take its lock.
const STARTING_SECONDS: i64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Starting,
    Running,
    /// For an answer of the owner's. It has no process meanwhile, so it waits through any restart.
    Waiting,
    /// Its result waits for approval.
    Ready,
    Applied,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    #[serde(default)]
    pub number: i64,
    /// The project's name, or the page's slug.
    pub name: String,
    /// With each question and answer so far.
    pub task: String,
    pub started: Timestamp,
    pub state: State,
    /// What it is doing, what it asks, or how it ended.
    pub status: String,
    /// What the agent and the tests said, or the page's Markdown.
    pub output: String,
    /// `None` for a page.
    pub change: Option<Change>,
}

impl Work {
    /// It gets its number when it is added.
    pub fn new(name: String, task: String, started: Timestamp) -> Self {
        let (status, output) = ("Starting".into(), String::new());
        Self {
            number: 0,
            name,
            task,
            started,
            state: State::Starting,
            status,
            output,
            change: None,
        }
    }
    pub fn is_active(&self) -> bool {
        matches!(self.state, State::Starting | State::Running | State::Waiting)
    }

    pub fn kind(&self) -> &'static str {
        if self.change.is_some() { "code" } else { "page" }
    }

    pub fn lock(&self, locks: &Path) -> PathBuf {
        locks.join(format!("work-{}", self.number))
    }

    fn is_rival(&self, other: &Self) -> bool {
        match (&self.change, &other.change) {
            (Some(one), Some(another)) => one.repository == another.repository,
            (one, another) => one.is_none() && another.is_none() && self.name == other.name,
        }
    }
}

fn json(work: &Work) -> Result<String> {
    serde_json::to_string(work).map_err(|error| Error::Refused(error.to_string()))
}

impl History {
    fn select_work(&self, clause: &str, params: impl rusqlite::Params) -> Result<Vec<Work>> {
        self.sql.rows(&format!("SELECT number, work FROM work {clause}"), params, |row| {
            let work = serde_json::from_str(&row.get::<_, String>(1)?)
                .map_err(|error| Error::Damaged(format!("jobs.db: {error}")))?;
            Ok(Work { number: row.get(0)?, ..work })
        })
    }

    pub fn work(&self, number: i64) -> Result<Work> {
        self.select_work("WHERE number = ?", [number])?.pop().ok_or_else(|| {
            Error::Refused(format!("there is no job {number}; `hub job list` lists them"))
        })
    }

    /// Newest first.
    pub fn latest_work(&self, limit: u32) -> Result<Vec<Work>> {
        self.select_work("ORDER BY number DESC LIMIT ?", [limit])
    }

    pub fn active_work(&self) -> Result<Vec<Work>> {
        self.select_work("WHERE is_active", [])
    }

    /// Fails if another job is at work on its repository or its page.
    pub fn require_free(&self, work: &Work) -> Result<()> {
        let rival = self.active_work()?.into_iter().find(|other| other.is_rival(work));
        rival.map_or(Ok(()), |rival| {
            Err(Error::Refused(format!(
                "job {0} is at work on that; wait for it, or run `hub job cancel {0}`",
                rival.number
            )))
        })
    }

    pub fn add_work(&self, work: Work) -> Result<Work> {
        hub::sql::together(&self.sql, || {
            self.require_free(&work)?;
            self.sql.run("INSERT INTO work VALUES (NULL, 1, unixepoch(), ?)", [json(&work)?])?;
            Ok(Work { number: self.sql.last_insert_rowid(), ..work })
        })
    }

    /// Changes a job if it is in one of the states `from`, so that nothing overwrites a cancellation. Gives it if it did.
    pub fn change_work(
        &self,
        number: i64,
        from: &[State],
        change: impl FnOnce(&mut Work),
    ) -> Result<Option<Work>> {
        hub::sql::together(&self.sql, || {
            let Some(mut work) = Some(self.work(number)?).filter(|work| from.contains(&work.state))
            else {
                return Ok(None);
            };
            change(&mut work);
            self.sql.run(
                "UPDATE work SET is_active = ?, changed = unixepoch(), work = ? WHERE number = ?",
                params![work.is_active(), json(&work)?, number],
            )?;
            Ok(Some(work))
        })
    }

    /// Fails the jobs whose process is gone, and gives them.
    pub fn reconcile(&self, locks: &Path) -> Result<Vec<Work>> {
        let mut dead = Vec::new();
        for work in self.select_work(
            "WHERE is_active AND (work ->> 'state' = 'running' OR (work ->> 'state' = 'starting' \
             AND abs(unixepoch() - changed) > ?))",
            [STARTING_SECONDS],
        )? {
            if let Some(_nobody_has_it) = Lock::attempt(&work.lock(locks))? {
                dead.extend(self.change_work(work.number, &[work.state], |work| {
                    (work.state, work.status) =
                        (State::Failed, "It was cut short, as by a restart. Start it again".into())
                })?);
            }
        }
        Ok(dead)
    }
}
