//! The SQLite store: the one truth, from which mirror, index and site are derived.

mod attachments;
mod bookings;
mod captures;
mod change;
mod check;
mod day_value;
mod decisions;
mod documents;
mod erase;
mod metrics;
mod model_calls;
mod packed;
mod places;
mod put;
mod readings;
mod record;
mod reports;
mod samples;
mod signals;
mod sources;
mod submissions;
#[cfg(test)]
mod tests;
mod threads;
mod watched;
mod writer;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use captures::Edit;
pub use change::{Change, Sighting, Source, Tally};
pub use decisions::{Action, Decision, Scope};
pub use documents::{Document, Holds};
pub use erase::Unwanted;
pub use metrics::Metric;
pub use model_calls::{Opinion, Spending, Usage};
pub use packed::Packed;
pub use places::{Place, Places};
pub use record::Entry as RecordEntry;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Params, Row};
use rusqlite_migration::{M, Migrations};
use serde::{Deserialize, Serialize};
pub use signals::Original;
pub use sources::{SourceState, Stale};
pub use submissions::{Receipt, SetAside};
pub use watched::Arrival;

use crate::files::{self, Lock};
use crate::sql::{Queries, instant};
use crate::{AtPath, Error, Result, Seq};

const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("001-schema.sql"))];

/// One connection to the store. Open one for each thread.
#[derive(Debug)]
pub struct Store {
    sql: Connection,
    path: PathBuf,
}

/// How far a follower, such as the mirror or the index, has got.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub lineage: String,
    pub seq: Seq,
}

impl Position {
    /// Whether following the store's changes from here ends at `store`.
    pub fn leads_to(&self, store: &Self) -> bool {
        self.lineage == store.lineage && self.seq <= store.seq
    }
}

impl Store {
    /// Opens the store at `path`, creating it if there is none. It appears whole, so an empty file is damage.
    pub fn create(path: &Path) -> Result<Self> {
        let _alone = Lock::wait(&path.with_file_name("locks").join("migration"))?;
        if !path.exists() {
            let new = path.with_extension("new");
            for ending in ["new", "new-wal", "new-shm", "db-wal", "db-shm"] {
                files::remove(&path.with_extension(ending))?;
            }
            crate::sql::create_file(&new)?;
            Self { sql: Connection::open(&new)?, path: new.clone() }.migrate()?;
            std::fs::rename(&new, path).at(path)?;
        }
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        // SQLite would take it for a new store, and delete its log.
        if path.metadata().is_ok_and(|file| file.len() == 0) {
            return Err(damaged("its file is empty"));
        }
        let sql = Connection::open_with_flags(
            path,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        // Writers queue on a lock of ours. This only covers SQLite's own brief locks.
        sql.busy_timeout(Duration::from_secs(60))?;
        sql.set_prepared_statement_cache_capacity(64);
        // Deleting and recreating the log would slow every search.
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // Otherwise SQLite plans some statements anew for each value that is bound to them.
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let mut store = Self { sql, path: path.to_owned() };
        let version: i64 = store.sql.pragma_query_value(None, "user_version", |row| row.get(0))?;
        match version.cmp(&(MIGRATIONS.len() as i64)) {
            std::cmp::Ordering::Greater => return Err(Error::Newer(path.to_owned())),
            std::cmp::Ordering::Less if version == 0 => {
                return Err(damaged("it is no store of a hub"));
            }
            std::cmp::Ordering::Less => store.migrate()?,
            std::cmp::Ordering::Equal => {}
        }
        Ok(store)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn migrate(&mut self) -> Result<()> {
        let _turn = self.take_turn()?;
        self.sql.execute_batch("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;")?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut self.sql).map_err(damaged)?;
        Ok(self.sql.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    /// Waits for the right to write. Whoever is next holds the queue lock, so an import cannot
    /// start its next batch ahead of a capture that is already waiting.
    fn take_turn(&self) -> Result<Lock> {
        let locks = self.path.with_file_name("locks");
        let _next = Lock::wait(&locks.join("store-queue"))?;
        Lock::wait(&locks.join("store"))
    }

    /// A small change that no follower needs to see, made durably or not at all.
    fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = self.take_turn()?;
        self.sql.pragma_update(None, "synchronous", "FULL")?;
        crate::sql::together(&self.sql, change)
    }

    pub fn position(&self) -> Result<Position> {
        let position = self.row("SELECT lineage, seq FROM state", [], |row| {
            Ok(Position { lineage: row.get(0)?, seq: row.get(1)? })
        })?;
        position.ok_or_else(|| Error::Damaged("its table `state` is empty".into()))
    }

    /// Until the result is dropped, every read sees the store as it is now.
    pub fn freeze(&self) -> Result<impl Sized + '_> {
        Ok(self.sql.is_autocommit().then(|| self.sql.unchecked_transaction()).transpose()?)
    }

    /// Moves the log into the main file and empties it, unless another process is using it.
    /// Call it after writing: a long log slows down every process that opens the store.
    pub fn settle(&self) -> Result<()> {
        /// What a few runs that found nothing leave. Emptying the log would cost more than they did.
        const SHORT_LOG: u64 = 40 << 10;
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        if std::fs::metadata(log).is_ok_and(|log| log.len() < SHORT_LOG) {
            return Ok(());
        }
        let _turn = self.take_turn()?;
        self.sql.busy_timeout(Duration::from_millis(20))?;
        self.sql.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(self.sql.busy_timeout(Duration::from_secs(60))?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.sql.rows(sql, params, read)
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.sql.row(sql, params, read)
    }

    fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        self.sql.value(sql, params)
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.sql.run(sql, params)
    }
}

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::Damaged(what.to_string())
}

/// The text that stands for a field-less enum in a column.
fn to_word(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|word| word.as_str().map(str::to_owned))
        .unwrap_or_default()
}

fn from_word<T: serde::de::DeserializeOwned>(word: String) -> Result<T> {
    serde_json::from_value(word.into()).map_err(damaged)
}
