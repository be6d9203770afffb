//! Which mirror file each signal belongs in, and that file's path.

use std::path::Path;

use jiff::civil::Date;
use rusqlite::params;

use super::signals::read_date;
use super::writer::Writer;
use super::{Store, from_word};
use crate::{Dated, Digest, Id, Key, Kind, Result, Seq, mail, text};

/// One file of the mirror.
#[derive(Clone, Debug)]
pub struct Document {
    pub key: Key,
    pub seq: Seq,
    /// Relative to the mirror, with `/` between folders.
    pub path: String,
    pub holds: Holds,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holds {
    /// It was merged into another or renamed, and its file has to go.
    Nothing,
    /// A thread, or one signal of another kind.
    Signals,
    /// The tasks of the named source.
    Tasks(String),
    /// The metrics of the month that starts on this day.
    Metrics(Date),
}

impl Store {
    /// Up to `limit` documents that changed after `seq`, oldest change first.
    pub fn documents_after(&self, seq: Seq, limit: u32) -> Result<Vec<Document>> {
        let sql = "SELECT key, seq, path, name, EXISTS (SELECT 1 FROM signals WHERE document = documents.key)
                   FROM documents WHERE seq > ? ORDER BY seq LIMIT ?";
        self.rows(sql, params![seq, limit], |row| {
            let name: Option<String> = row.get(3)?;
            let holds = match name.as_deref().and_then(|name| name.split_once(':')) {
                Some(("tasks", source)) => Holds::Tasks(source.to_owned()),
                Some((_, month)) => Holds::Metrics(month.parse().map_err(super::damaged)?),
                None if row.get(4)? => Holds::Signals,
                None => Holds::Nothing,
            };
            Ok(Document { key: row.get(0)?, seq: row.get(1)?, path: row.get(2)?, holds })
        })
    }

    pub fn document_path(&self, document: Key) -> Result<String> {
        let path = self.value("SELECT path FROM documents WHERE key = ?", [document])?;
        path.ok_or_else(|| super::damaged(format!("document {document} is missing")))
    }
}

/// A document is named after its first signal, so that its path depends on the store alone.
fn path_of(kind: Kind, id: Id, title: &str, date: Option<Dated>) -> String {
    let (folder, title) = match kind {
        Kind::Mail => ("mail", mail::topic(title)),
        Kind::Event => ("calendar", title),
        Kind::Task => ("tasks", title),
        Kind::Note => ("notes", title),
        Kind::Person => ("people", title),
        Kind::Workout => ("workouts", title),
        Kind::Feed => ("feeds", title),
        Kind::Weather => ("weather", title),
        Kind::Uptime => ("uptime", title),
    };
    let place = match (kind, date) {
        (Kind::Person | Kind::Uptime, _) => String::new(),
        (_, None) => "undated/".into(),
        (_, Some(date)) => date.wall_clock().strftime("%Y/%m/%Y-%m-%d-").to_string(),
    };
    let name = Some(text::slug(title, 60)).filter(|slug| !slug.is_empty());
    format!("{folder}/{place}{}-{id}.md", name.as_deref().unwrap_or("untitled"))
}

impl Writer<'_> {
    pub fn new_document(
        &mut self,
        kind: Kind,
        id: Id,
        title: &str,
        date: Option<Dated>,
    ) -> Result<Key> {
        self.insert_document(&path_of(kind, id, title, date), None)
    }

    pub fn task_list(&mut self, source: &str) -> Result<Key> {
        self.touch_named(&format!("tasks:{source}"), || {
            let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
            format!("tasks/{}-{}.md", text::slug(&stem, 60), Id::of(&Digest::of(source.as_bytes())))
        })
    }

    pub fn touch_month(&mut self, day: Date) -> Result<()> {
        let path = || day.strftime("metrics/%Y/%Y-%m.md").to_string();
        self.touch_named(&format!("metrics:{}", day.first_of_month()), path).map(drop)
    }

    fn touch_named(&mut self, name: &str, path: impl FnOnce() -> String) -> Result<Key> {
        let known = self.store.value("SELECT key FROM documents WHERE name = ?", [name])?;
        self.touched.extend(known);
        known.map_or_else(|| self.insert_document(&path(), Some(name)), Ok)
    }

    fn insert_document(&mut self, path: &str, name: Option<&str>) -> Result<Key> {
        let seq = self.next_seq();
        self.store.run(
            "INSERT INTO documents (path, name, seq) VALUES (?, ?, ?)",
            params![path, name, seq],
        )?;
        Ok(self.store.sql.last_insert_rowid())
    }

    /// Gives each touched document its path and a new place in the sequence of changes.
    pub fn close_documents(&mut self) -> Result<()> {
        let mut paths = Vec::new();
        for document in std::mem::take(&mut self.touched) {
            let first = self.store.row(
                "SELECT kind, id, title, date, utc_offset FROM signals
                 WHERE document = ?1 AND (SELECT name IS NULL FROM documents WHERE key = ?1)
                 ORDER BY date, id LIMIT 1",
                [document],
                |row| {
                    Ok(path_of(
                        from_word(row.get(0)?)?,
                        Id(row.get(1)?),
                        &row.get::<_, String>(2)?,
                        read_date(row, 3)?,
                    ))
                },
            )?;
            let old = self.store.document_path(document)?;
            if first.as_ref().is_some_and(|new| *new != old) {
                self.insert_document(&old, None)?;
            }
            paths.push((document, first));
        }
        // Empty documents go first: a merged thread may take over the path that one of them frees.
        paths.sort_by_key(|(_, path)| path.is_some());
        for (document, path) in paths {
            let seq = self.next_seq();
            self.store.run(
                "UPDATE documents SET seq = ?, path = coalesce(?, path) WHERE key = ?",
                params![seq, path, document],
            )?;
        }
        Ok(())
    }
}
