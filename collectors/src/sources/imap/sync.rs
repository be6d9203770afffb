//! One IMAP sync: survey every mailbox, recognise what has only moved, then fetch the rest newest first.

use std::collections::{BTreeMap, HashMap, HashSet};

use hub::Result;
use hub::store::Change;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::connection::Connection;
use super::download::CHUNK_MESSAGES;
use super::fetch::{self, Listed};
use super::mailbox::{self, GMAIL, Mailbox, Mark};
use super::survey::{self, locator, token, token_of};
use crate::sources::{Run, saved_cursor};

/// Listing a larger mailbox takes a while, so a first sync fetches this many of its newest before that.
const FIRST_MESSAGES: u32 = 250;
const LARGE_MAILBOX: u32 = 10_000;
/// Every mailbox gives its mail of these last days before any gives older mail.
const RECENT: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Default, Serialize, Deserialize)]
pub struct Cursor {
    /// Every mailbox that may have places, with its mark if all of its mail is stored.
    mailboxes: BTreeMap<String, Option<Mark>>,
    /// Why messages could not be fetched, by [`name_of`]. They are tried again at every run.
    pub skipped: BTreeMap<String, String>,
    /// How often skipped messages have been tried, which rotates their order.
    retries: usize,
    /// The hour, since 1970, in which all flags were last read.
    flags_read: i64,
    /// Bytes fetched from Gmail, by the hour.
    pub fetched: BTreeMap<i64, u64>,
}

pub fn name_of(mailbox: &Mailbox, uid: u32) -> String {
    format!("{} UID {uid}", mailbox::decode(&mailbox.name))
}

/// A mailbox with the messages that it still has to give, newest first.
struct Pending<'a> {
    mailbox: &'a Mailbox,
    messages: Vec<Listed>,
    /// Whether nothing of it has been left for a later run.
    complete: bool,
}

pub struct Sync<'a, 'b> {
    pub run: &'a mut Run<'b>,
    pub connection: Connection,
    pub cursor: Cursor,
    pub hour: i64,
}

pub fn sync(connection: Connection, run: &mut Run<'_>) -> Result<()> {
    let cursor = saved_cursor(run.store, &run.source.name)?.unwrap_or_default();
    let mut sync = Sync { hour: run.clock.now.as_second() / 3600, run, connection, cursor };
    let mailboxes = mailbox::list(&mut sync.connection)?;
    let outcome = sync.all(&mailboxes);
    sync.run.save(&sync.cursor);
    outcome
}

impl Sync<'_, '_> {
    fn all(&mut self, mailboxes: &[Mailbox]) -> Result<()> {
        let fetched_first = self.first_messages(&mailboxes[0])?;
        let (mut pending, mut vanished) = self.survey(mailboxes)?;
        for one in pending.iter_mut().filter(|one| one.mailbox.name == mailboxes[0].name) {
            one.messages.retain(|message| !fetched_first.contains(&message.uid));
        }
        self.run.save(&self.cursor);
        self.recognise_moves(&mut pending, &mut vanished)?;
        self.run.feed.expect(
            pending
                .iter()
                .flat_map(|one| &one.messages)
                .map(|message| u64::from(message.size))
                .sum(),
        );

        // A message that failed before may end the session again, so it waits until all else is done.
        let (since, mut suspects) = (self.run.clock.now - RECENT, Vec::new());
        for (at, one) in pending.iter_mut().enumerate().filter(|_| !self.cursor.skipped.is_empty())
        {
            let is_suspect = |message: &mut Listed| {
                self.cursor.skipped.contains_key(&name_of(one.mailbox, message.uid))
            };
            suspects.extend(one.messages.extract_if(.., is_suspect).map(|message| (at, message)));
        }
        let names: HashSet<String> = suspects
            .iter()
            .map(|(at, message)| name_of(pending[*at].mailbox, message.uid))
            .collect();
        self.cursor.skipped.retain(|name, _| names.contains(name));
        for recent in [true, false] {
            for one in &mut pending {
                let due = one
                    .messages
                    .iter()
                    .filter(|message| (message.received >= Some(since)) == recent)
                    .collect();
                one.complete &= self.download(one.mailbox, due, recent)?;
            }
        }
        // After the downloads, so that a mail that moved is never without a place.
        vanished.into_iter().try_for_each(|locator| self.run.queue(Change::Remove { locator }))?;
        self.cursor
            .mailboxes
            .retain(|name, _| mailboxes.iter().any(|mailbox| mailbox.name == *name));
        self.cursor.retries += 1;
        let turn = self.cursor.retries.checked_rem(suspects.len()).unwrap_or(0);
        suspects.rotate_left(turn);
        for (at, message) in &suspects {
            pending[*at].complete &= self.download(pending[*at].mailbox, vec![message], false)?;
        }
        for one in pending.iter().filter(|one| one.complete) {
            self.cursor.mailboxes.insert(one.mailbox.name.clone(), one.mailbox.mark.clone().ok());
        }
        Ok(())
    }

    /// Returns the UIDs that it stored.
    fn first_messages(&mut self, mailbox: &Mailbox) -> Result<HashSet<u32>> {
        let Some(mark) = mailbox
            .mark
            .as_ref()
            .ok()
            .filter(|mark| mark.messages > LARGE_MAILBOX && self.cursor.mailboxes.is_empty())
        else {
            return Ok(HashSet::new());
        };
        self.cursor.mailboxes.insert(mailbox.name.clone(), None);
        self.run.save(&self.cursor);
        let listing = fetch::list(
            &mut self.connection,
            mailbox,
            mark.next.saturating_sub(FIRST_MESSAGES).max(1),
            None,
        )?;
        let listed = listing.map(|listing| listing.listed).unwrap_or_default();
        let stored = self.download(mailbox, listed.values().rev().collect(), true)?;
        self.run.feed.flush()?;
        Ok(listed.into_keys().filter(|_| stored).collect())
    }

    fn survey<'m>(&mut self, mailboxes: &'m [Mailbox]) -> Result<(Vec<Pending<'m>>, Vec<String>)> {
        let (source, store) = (self.run.source.name.clone(), self.run.store);
        let (mut pending, mut vanished) = (Vec::new(), Vec::new());
        for deleted in self
            .cursor
            .mailboxes
            .keys()
            .filter(|name| !mailboxes.iter().any(|mailbox| mailbox.name == **name))
        {
            vanished.extend(survey::held(store, &source, deleted)?);
        }
        let all_flags_due = self.hour.abs_diff(self.cursor.flags_read) >= 24;
        for mailbox in mailboxes {
            let last = self
                .cursor
                .mailboxes
                .get(&mailbox.name)
                .copied()
                .flatten()
                .filter(|last| last.modseq > 0 || !all_flags_due);
            if last.is_some_and(|last| last.modseq > 0 && mailbox.mark == Ok(last)) {
                continue;
            }
            self.cursor.mailboxes.insert(mailbox.name.clone(), None);
            match survey::survey(&mut self.connection, mailbox, last, &source, store)? {
                Ok(mut found) => {
                    found.relabelled.into_iter().try_for_each(|change| self.run.queue(change))?;
                    found
                        .new
                        .sort_by_key(|message| std::cmp::Reverse((message.received, message.uid)));
                    vanished.append(&mut found.vanished);
                    if let Some(reason) = &found.gap {
                        self.run.feed.fail(mailbox::decode(&mailbox.name), reason);
                    }
                    pending.push(Pending {
                        mailbox,
                        messages: found.new,
                        complete: found.gap.is_none(),
                    });
                }
                Err(reason) => self.run.feed.fail(mailbox::decode(&mailbox.name), reason),
            }
        }
        if all_flags_due {
            self.cursor.flags_read = self.hour;
        }
        Ok((pending, vanished))
    }

    /// A new message that has the token of exactly one vanished message is that message.
    fn recognise_moves(
        &mut self,
        pending: &mut [Pending<'_>],
        vanished: &mut Vec<String>,
    ) -> Result<()> {
        let mut by_token: HashMap<String, Option<String>> = HashMap::new();
        for locator in vanished.iter().filter(|locator| !token_of(locator).is_empty()) {
            by_token
                .entry(token_of(locator).to_owned())
                .and_modify(|only| *only = None)
                .or_insert_with(|| Some(locator.clone()));
        }
        let mut moved = HashSet::new();
        for one in pending
            .iter_mut()
            .filter(|one| !by_token.is_empty() && !one.messages.is_empty())
            .collect::<Vec<_>>()
        {
            let tokens = self.tokens(one)?;
            let mut unknown = Vec::new();
            for message in one.messages.drain(..) {
                let Some((token, from)) = tokens
                    .get(&message.uid)
                    .and_then(|token| Some((token, by_token.remove(token)??)))
                else {
                    unknown.push(message);
                    continue;
                };
                moved.insert(from.clone());
                self.run.queue(Change::Move {
                    from,
                    to: locator(one.mailbox, message.uid, token),
                    labels: message.label_list(),
                })?;
            }
            one.messages = unknown;
        }
        vanished.retain(|locator| !moved.contains(locator));
        Ok(())
    }

    fn tokens(&mut self, one: &Pending<'_>) -> Result<HashMap<u32, String>> {
        if self.connection.has(GMAIL) {
            return Ok(one
                .messages
                .iter()
                .map(|message| (message.uid, token(message, b"")))
                .collect());
        }
        let by_uid: HashMap<u32, &Listed> =
            one.messages.iter().map(|message| (message.uid, message)).collect();
        let (all, mut tokens) = (one.messages.iter().collect::<Vec<_>>(), HashMap::new());
        let chunks: Vec<_> = all.chunks(2 * CHUNK_MESSAGES).collect();
        // If the server refuses, these messages are simply fetched whole.
        let _ = fetch::sections(
            &mut self.connection,
            one.mailbox,
            &chunks,
            "HEADER.FIELDS (MESSAGE-ID FROM DATE SUBJECT)",
            &mut 0,
            |uid, headers| {
                tokens.extend(by_uid.get(&uid).map(|message| (uid, token(message, headers))));
                Ok(())
            },
        )?;
        Ok(tokens)
    }
}
