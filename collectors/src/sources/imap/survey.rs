//! Compares a mailbox with what the store knows of it, without fetching any body.

use std::collections::BTreeMap;

use hub::store::{Change, Store};
use hub::{Digest, Result};

use super::connection::Connection;
use super::fetch::{self, Listed};
use super::mailbox::{Mailbox, Mark};
use crate::formats::mail;

/// Without CONDSTORE, this many of a mailbox's newest flags are read at every run, and all once a day.
const RECENT_FLAGS: usize = 5000;

/// `mailbox TAB uidvalidity TAB uid TAB token`. The token recognises a message after a move.
pub fn locator(mailbox: &Mailbox, uid: u32, token: &str) -> String {
    format!(
        "{}\t{}\t{uid}\t{token}",
        mailbox.name,
        mailbox.mark.as_ref().map_or(0, |mark| mark.validity)
    )
}

pub fn token_of(locator: &str) -> &str {
    locator.rsplit('\t').next().unwrap_or_default()
}

/// Empty if nothing sure tells this message from its like. `head` is the message or its headers.
pub fn token(message: &Listed, head: &[u8]) -> String {
    if let Some(id) = message.gmail_id {
        return format!("{id:x}");
    }
    let facts = format!("{} {:?}", message.size, message.received.map(jiff::Timestamp::as_second));
    mail::header_identity(head).map_or(String::new(), |headers| {
        Digest::of_parts(&[&headers.0, facts.as_bytes()]).hex()[..20].to_owned()
    })
}

#[derive(Default)]
pub struct Survey {
    /// Messages that have no place yet.
    pub new: Vec<Listed>,
    /// The locators of places whose message has left.
    pub vanished: Vec<String>,
    pub relabelled: Vec<Change>,
    pub messages: usize,
    /// Why some messages could not be listed, if some could not.
    pub gap: Option<String>,
}

/// The locators of all that the store has of a mailbox.
pub fn held(store: &Store, source: &str, mailbox: &str) -> Result<Vec<String>> {
    let mut locators = Vec::new();
    store.visit_places(source, &format!("{mailbox}\t"), |locator, _| {
        locators.push(locator.to_owned())
    })?;
    Ok(locators)
}

/// `last` is the mailbox's mark at the end of the last complete run. The inner error is the server's.
pub fn survey(
    connection: &mut Connection,
    mailbox: &Mailbox,
    last: Option<Mark>,
    source: &str,
    store: &Store,
) -> Result<Result<Survey, String>> {
    let mark = match &mailbox.mark {
        Ok(mark) if mark.messages == 0 => {
            return Ok(Ok(Survey {
                vanished: held(store, source, &mailbox.name)?,
                ..Survey::default()
            }));
        }
        Ok(mark) => *mark,
        Err(reason) => return Ok(Err(reason.clone())),
    };
    let mut survey = Survey::default();
    let mut known: BTreeMap<u32, (Box<str>, Box<str>)> = BTreeMap::new();
    let current = format!("{}\t{}\t", mailbox.name, mark.validity);
    store.visit_places(source, &format!("{}\t", mailbox.name), |locator, labels| {
        // A new UIDVALIDITY voids every UID.
        match locator
            .strip_prefix(&current)
            .and_then(|rest| rest.split_once('\t'))
            .and_then(|(uid, token)| Some((uid.parse().ok()?, token)))
        {
            Some((uid, token)) => drop(known.insert(uid, (token.into(), labels.into()))),
            None => survey.vanished.push(locator.to_owned()),
        }
    })?;

    // A short listing will do if, with what is known, it accounts for every message.
    let short =
        last.filter(|last| last.validity == mark.validity).and_then(|last| match last.modseq {
            0 if last == mark => Some((*known.keys().nth_back(RECENT_FLAGS)?, None)),
            0 => None,
            modseq => (modseq <= mark.modseq).then_some((1, Some(modseq))),
        });
    let short = short
        .map(|(first, modseq)| fetch::list(connection, mailbox, first, modseq))
        .transpose()?
        .and_then(Result::ok);
    let short = short.filter(|listing| {
        listing.gap.is_none()
            && known.len() + listing.listed.keys().filter(|uid| !known.contains_key(uid)).count()
                == listing.messages
    });
    let is_complete = short.is_none();
    let listing = match short
        .map_or_else(|| fetch::list(connection, mailbox, 1, None), |short| Ok(Ok(short)))?
    {
        Ok(listing) => listing,
        Err(reason) => return Ok(Err(reason)),
    };

    survey.messages = listing.messages;
    let unlisted = listing.messages.saturating_sub(listing.listed.len());
    survey.gap = listing.gap.or((is_complete && unlisted > 0)
        .then(|| format!("the server would not list {}", hub::text::count(unlisted, "message"))));
    for (uid, message) in listing.listed {
        match known.remove(&uid) {
            Some((_, labels)) if labels == message.labels => {}
            Some((token, _)) => survey.relabelled.push(Change::Relabel {
                locator: locator(mailbox, uid, &token),
                labels: message.label_list(),
            }),
            None => survey.new.push(message),
        }
    }
    // Deletions are only ever inferred from a listing that is whole.
    if is_complete && survey.gap.is_none() {
        survey.vanished.extend(known.iter().map(|(uid, (token, _))| locator(mailbox, *uid, token)));
    }
    Ok(Ok(survey))
}

impl Listed {
    pub fn label_list(&self) -> Vec<String> {
        self.labels.lines().map(str::to_owned).collect()
    }
}
