//! SQLite as the hub's crates use it.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use crate::files::{self, Lock};
use crate::{AtPath, Error, Result};

pub trait Queries {
    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>>;

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>>;

    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        self.row(sql, params, |row| Ok(row.get(0)?))
    }
}

impl Queries for Connection {
    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.prepare_cached(sql)?.query_and_then(params, read)?.next().transpose()
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }
}

/// All of `change` or none of it, with no other writer between. It may be inside another.
pub fn together<T>(sql: &Connection, change: impl FnOnce() -> Result<T>) -> Result<T> {
    let begin = || Transaction::new_unchecked(sql, TransactionBehavior::Immediate);
    let transaction = sql.is_autocommit().then(begin).transpose()?;
    let result = change()?;
    transaction.map_or(Ok(()), Transaction::commit)?;
    Ok(result)
}

pub fn instant(second: i64) -> Result<Timestamp> {
    Timestamp::from_second(second).map_err(|error| Error::Damaged(error.to_string()))
}

/// Creates a file for the owner alone, if there is none.
pub(crate) fn create_file(path: &Path) -> Result<()> {
    // Closing any handle on a file drops this process's SQLite locks on it, so never reopen one.
    match files::private().create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error).at(path),
        _ => Ok(()),
    }
}

/// A small database beside the store, for what must never wait for a sync's turn to write.
pub fn open_beside(path: &Path, migrations: &[&'static str]) -> Result<Connection> {
    create_file(path)?;
    let mut sql = Connection::open(path)?;
    sql.busy_timeout(Duration::from_secs(30))?;
    sql.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -500; PRAGMA \
         journal_size_limit = 1000000",
    )?;
    match sql.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize {
        version if version > migrations.len() => return Err(Error::Newer(path.to_owned())),
        version if version < migrations.len() => {
            let _alone = Lock::wait(&path.with_file_name("locks").join("migration"))?;
            sql.execute_batch("PRAGMA journal_mode = WAL")?;
            let steps = Migrations::from_iter(migrations.iter().map(|step| M::up(step)));
            steps.to_latest(&mut sql).map_err(|error| Error::Damaged(error.to_string()))?;
        }
        _ => {}
    }
    Ok(sql)
}

/// Copies a database as it is at one moment, while others go on writing.
pub fn snapshot(from: &Path, to: &Path) -> Result<()> {
    create_file(to)?;
    let (source, mut copy) = (Connection::open(from)?, Connection::open(to)?);
    source.busy_timeout(Duration::from_secs(60))?;
    copy.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    match rusqlite::backup::Backup::new(&source, &mut copy)?.step(-1)? {
        rusqlite::backup::StepResult::Done => Ok(()),
        _ => Err(Error::Refused(format!("{} is busy; try again", from.display()))),
    }
}
