//! The text of attachments, which may follow its mail later.

use rusqlite::params;

use super::Store;
use super::packed::{compress, decompress};
use super::writer::Writer;
use crate::{Attached, Id, Key, Result};

impl Store {
    /// Empty if there is none, or none yet.
    pub fn attached_text(&self, signal: Key) -> Result<String> {
        let packed: Option<Vec<u8>> = self.value(
            "SELECT text FROM attachment_texts WHERE signal = ? AND text IS NOT NULL",
            [signal],
        )?;
        String::from_utf8(packed.map_or(Ok(Vec::new()), |packed| decompress(&packed))?)
            .map_err(super::damaged)
    }

    /// The mails whose attachments are still to be read, newest first.
    pub fn unread_attachments(&self) -> Result<Vec<(Key, Id)>> {
        let sql = "SELECT key, id FROM attachment_texts INDEXED BY attachment_texts_unread CROSS JOIN signals ON key = signal
                   WHERE text IS NULL ORDER BY date DESC";
        self.rows(sql, [], |row| Ok((row.get(0)?, Id(row.get(1)?))))
    }

    pub(super) fn set_attached(&self, signal: Key, attached: &Attached) -> Result<()> {
        let text = match attached {
            Attached::Nothing => return Ok(()),
            Attached::Pending => None,
            Attached::Text(text) => Some(compress(text.as_bytes())?),
        };
        self.run("INSERT OR REPLACE INTO attachment_texts VALUES (?, ?)", params![signal, text])
            .map(drop)
    }
}

impl Writer<'_> {
    pub fn attach_text(&mut self, signal: Key, text: String) -> Result<()> {
        // Its mail may have been erased while it was being read.
        if self
            .store
            .value::<Key>("SELECT signal FROM attachment_texts WHERE signal = ?", [signal])?
            .is_none()
        {
            return Ok(());
        }
        if !text.is_empty() {
            let seq = self.next_seq();
            self.store.run("UPDATE signals SET seq = ? WHERE key = ?", [seq, signal])?;
        }
        self.tally.updated += 1;
        self.store.set_attached(signal, &Attached::Text(text))
    }
}
