//! Joins mail into threads by its references, with the same result in any order of arrival.

use std::collections::BTreeSet;

use super::Packed;
use super::writer::Writer;
use crate::{Details, Digest, Key, Result, mail};

/// The topic of a link that is a reference, which joins mail of any topic.
const REFERENCE: i64 = 0;

#[derive(Default)]
pub(super) struct Links {
    /// The threads that a mail belongs with.
    threads: BTreeSet<Key>,
    /// The `(message_id, topic)` pairs that it is the first to use.
    new: Vec<(i64, i64)>,
}

impl Writer<'_> {
    /// Mails that merely share a Message-ID are one thread only if they share the subject too:
    /// some shops send everything under one id.
    pub fn thread_links(&self, signal: &Packed) -> Result<Links> {
        let mut links = Links::default();
        let Details::Mail(mail) = &signal.details else { return Ok(links) };
        let hash = |text: &str| Digest::of(text.as_bytes()).short();
        // A list's copy of a mail has "[list]" before its subject.
        let subject = mail::topic(&signal.title);
        let subject = subject
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
            .map_or(subject, |(_, rest)| mail::topic(rest));
        let own = mail.message_id.iter().map(|id| (hash(id), hash(subject) | 1));
        for (id, topic) in own.chain(mail.references.iter().map(|id| (hash(id), REFERENCE))) {
            let thread_of = |topic: i64| {
                let sql = "SELECT document FROM thread_links JOIN signals ON key = signal WHERE \
                           message_id = ? AND topic = ?";
                self.store.value::<Key>(sql, [id, topic])
            };
            if let Some(thread) = thread_of(topic)? {
                links.threads.insert(thread);
                continue;
            }
            links.new.push((id, topic));
            if topic == REFERENCE {
                let sql = "SELECT document FROM thread_links JOIN signals ON key = signal WHERE \
                           message_id = ?";
                links.threads.extend(self.store.rows(sql, [id], |row| Ok(row.get::<_, Key>(0)?))?);
            } else {
                links.threads.extend(thread_of(REFERENCE)?);
            }
        }
        Ok(links)
    }

    /// Merges the linked threads and `own` into the oldest of them, and returns that.
    pub fn join_threads(&mut self, links: &Links, own: Option<Key>) -> Result<Option<Key>> {
        let threads: BTreeSet<Key> = links.threads.iter().copied().chain(own).collect();
        let Some(&kept) = threads.first() else { return Ok(None) };
        for &merged in threads.iter().skip(1) {
            self.store.run("UPDATE signals SET document = ? WHERE document = ?", [kept, merged])?;
        }
        self.touched.extend(threads);
        Ok(Some(kept))
    }

    pub fn record_links(&self, links: &Links, signal: Key) -> Result<()> {
        for &(id, topic) in &links.new {
            self.store
                .run("INSERT OR IGNORE INTO thread_links VALUES (?, ?, ?)", [id, topic, signal])?;
        }
        Ok(())
    }
}
