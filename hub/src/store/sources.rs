//! Each source's cursor and freshness.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Params, params};
use serde::Serialize;

use super::{Source, Store, damaged};
use crate::{Key, Result};

#[derive(Clone, Debug, Serialize)]
pub struct SourceState {
    pub name: String,
    pub kind: String,
    pub standing: bool,
    pub last_success: Option<Timestamp>,
    pub error: Option<String>,
}

/// A source whose data may be out of date.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stale {
    pub source: String,
    pub last_success: Option<Timestamp>,
    pub error: Option<String>,
}

impl Store {
    fn select_sources(&self, clause: &str, params: impl Params) -> Result<Vec<SourceState>> {
        let sql = format!(
            "SELECT name, kind, standing, last_success, error FROM sources {clause} ORDER BY name"
        );
        self.rows(&sql, params, |row| {
            let last_success: Option<i64> = row.get(3)?;
            Ok(SourceState {
                name: row.get(0)?,
                kind: row.get(1)?,
                standing: row.get(2)?,
                last_success: last_success.map(super::instant).transpose()?,
                error: row.get(4)?,
            })
        })
    }

    pub fn sources(&self) -> Result<Vec<SourceState>> {
        self.select_sources("", [])
    }

    pub fn source(&self, name: &str) -> Result<Option<SourceState>> {
        Ok(self.select_sources("WHERE name = ?", [name])?.pop())
    }

    pub fn cursor(&self, source: &str) -> Result<Option<String>> {
        let sql = "SELECT cursor FROM cursors JOIN sources ON key = source WHERE name = ?";
        Ok(self.value(sql, [source])?.flatten())
    }

    /// The `standing` sources that failed, never ran or last ran more than `patience` ago, and
    /// the imports whose latest attempt failed.
    pub fn stale<'a>(
        &self,
        standing: impl IntoIterator<Item = &'a str>,
        now: Timestamp,
        patience: SignedDuration,
    ) -> Result<Vec<Stale>> {
        let watched = self.select_sources("WHERE standing OR error IS NOT NULL", [])?;
        let mut stale = Vec::new();
        for name in standing {
            let state = watched.iter().find(|state| state.name == name);
            let (last_success, error) =
                state.map_or((None, None), |state| (state.last_success, state.error.clone()));
            if error.is_some()
                || last_success.is_none_or(|last| last.duration_until(now) > patience)
            {
                stale.push(Stale { source: name.to_owned(), last_success, error });
            }
        }
        let imports = watched.into_iter().filter(|state| !state.standing);
        stale.extend(imports.map(|state| Stale {
            source: state.name,
            last_success: state.last_success,
            error: state.error,
        }));
        Ok(stale)
    }

    pub(super) fn enter_source(&self, source: &Source) -> Result<Key> {
        let known = "SELECT key FROM sources WHERE name = ? AND kind = ? AND standing = ?";
        let values = params![source.name, source.kind, source.standing];
        if let Some(key) = self.value(known, values)? {
            return Ok(key);
        }
        let key = self.value(
            "INSERT INTO sources (name, kind, standing) VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET kind = ?2, standing = ?3 RETURNING key",
            values,
        )?;
        let key = key.ok_or_else(|| damaged("a source could not be added"))?;
        self.run("DELETE FROM cursors WHERE source = ?", [key])?;
        Ok(key)
    }
}
