//! Fetches the messages that a sync wants, within Gmail's allowance, and notes those that fail.

use std::collections::HashMap;

use hub::Result;

use super::connection::Verdict;
use super::fetch::{self, Listed};
use super::mailbox::{GMAIL, Mailbox};
use super::survey::{locator, token};
use super::sync::{Sync, name_of};
use crate::formats::mail;

/// Google suspends an account that downloads 2,500 MB in a day. History stops earlier than
/// recent mail does, so that it never keeps today's mail waiting.
const GMAIL_HISTORY_BYTES: u64 = 1_700_000_000;
const GMAIL_RECENT_BYTES: u64 = 2_300_000_000;
pub const CHUNK_MESSAGES: usize = 250;
const CHUNK_BYTES: u64 = 4 << 20;

impl Sync<'_, '_> {
    /// Returns whether every message is now stored.
    pub fn download(&mut self, mailbox: &Mailbox, due: Vec<&Listed>, recent: bool) -> Result<bool> {
        let wanted = due.len();
        let (mut due, too_large): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|message| message.size as usize <= mail::LARGEST);
        too_large.iter().for_each(|message| self.skip(mailbox, message.uid, mail::too_large()));
        if self.connection.has(GMAIL) {
            self.keep_within(
                if recent { GMAIL_RECENT_BYTES } else { GMAIL_HISTORY_BYTES },
                &mut due,
            );
        }
        let (mut left, mut verdict) = self.fetch(mailbox, &chunks(&due))?;
        if left.len() > 1 {
            // A server stops a command at the first message that it cannot read.
            (left, verdict) = self.fetch(mailbox, &left.chunks(1).collect::<Vec<_>>())?;
        }
        // A message that was deleted a moment ago comes back as nothing, with no error.
        let reason = verdict
            .err()
            .unwrap_or_else(|| "the server sent no body; it may just have been deleted".into());
        left.iter().for_each(|message| self.skip(mailbox, message.uid, reason.clone()));
        Ok(left.is_empty() && due.len() == wanted)
    }

    /// Returns the messages that the server did not send.
    fn fetch<'m>(
        &mut self,
        mailbox: &Mailbox,
        chunks: &[&[&'m Listed]],
    ) -> Result<(Vec<&'m Listed>, Verdict)> {
        let mut waiting: HashMap<u32, &Listed> =
            chunks.iter().copied().flatten().map(|message| (message.uid, *message)).collect();
        let (is_metered, mut under_way) = (self.connection.has(GMAIL), 0);
        let Self { run, connection, cursor, hour } = self;
        let verdict =
            fetch::sections(connection, mailbox, chunks, "", &mut under_way, |uid, raw| {
                let Some(message) = waiting.remove(&uid) else { return Ok(()) };
                run.feed.advance(message.size.into());
                run.put_mail(
                    locator(mailbox, uid, &token(message, raw)),
                    message.label_list(),
                    raw.to_vec(),
                    message.received,
                )?;
                if !cursor.skipped.is_empty() {
                    cursor.skipped.remove(&name_of(mailbox, uid));
                }
                if is_metered {
                    *cursor.fetched.entry(*hour).or_default() += u64::from(message.size);
                    if run.feed.is_full() {
                        run.save(cursor);
                    }
                }
                Ok(())
            });
        // Dovecot ends the session at a message that it cannot read. That would be this one.
        let next = chunks.get(under_way).and_then(|chunk| {
            chunk.iter().map(|message| message.uid).filter(|uid| waiting.contains_key(uid)).min()
        });
        if let (Err(error), Some(uid)) = (&verdict, next) {
            cursor.skipped.insert(name_of(mailbox, uid), error.to_string());
        }
        Ok((
            chunks
                .iter()
                .copied()
                .flatten()
                .copied()
                .filter(|message| waiting.contains_key(&message.uid))
                .collect(),
            verdict?,
        ))
    }

    fn keep_within(&mut self, budget: u64, due: &mut Vec<&Listed>) {
        self.cursor.fetched.retain(|hour, _| self.hour - hour <= 24);
        let mut left = budget.saturating_sub(self.cursor.fetched.values().sum());
        let fits = due
            .iter()
            .take_while(|message| {
                left.checked_sub(message.size.into()).map(|rest| left = rest).is_some()
            })
            .count();
        if fits < due.len() {
            let waiting = hub::text::count(due.len() - fits, "message");
            self.run.feed.warn(
                &self.run.source.name,
                format!(
                    "{waiting} must wait, as Gmail allows only so much a day; sync again tomorrow"
                ),
            );
            due.truncate(fits);
        }
    }

    fn skip(&mut self, mailbox: &Mailbox, uid: u32, reason: String) {
        self.run.feed.fail(name_of(mailbox, uid), &reason);
        self.cursor.skipped.insert(name_of(mailbox, uid), reason);
    }
}

/// A server sends each command's messages oldest first, so small commands keep the newest ahead.
fn chunks<'a>(messages: &'a [&'a Listed]) -> Vec<&'a [&'a Listed]> {
    let (mut count, mut bytes) = (0, 0);
    let is_last = |message: &&Listed| {
        (count, bytes) = (count + 1, bytes + u64::from(message.size));
        let is_full = count == CHUNK_MESSAGES || bytes >= CHUNK_BYTES;
        (count, bytes) = if is_full { (0, 0) } else { (count, bytes) };
        is_full
    };
    messages.split_inclusive(is_last).collect()
}
