//! FETCH: listing a mailbox's messages, and getting their headers or bodies.

use std::collections::BTreeMap;
use std::time::Duration;

use async_imap::imap_proto::{AttributeValue, MailboxDatum, Response, ResponseCode};
use hub::{Result, label};
use jiff::Timestamp;

use super::connection::{Connection, Verdict};
use super::mailbox::{self, GMAIL, Mailbox};
use net::PATIENCE;

/// What a listing says about one message.
#[derive(Clone, Debug, Default)]
pub struct Listed {
    pub uid: u32,
    pub size: u32,
    pub received: Option<Timestamp>,
    /// One a line, as the store keeps them.
    pub labels: Box<str>,
    /// Gmail's id, which is the same in every mailbox.
    pub gmail_id: Option<u64>,
}

pub struct Listing {
    /// How many messages the mailbox holds, listed or not.
    pub messages: usize,
    pub listed: BTreeMap<u32, Listed>,
    /// Why the server stopped short, if it did.
    pub gap: Option<String>,
}

/// Opens a mailbox read-only, and sends `commands` in the same round trip. Returns its number of messages.
fn examine(
    connection: &mut Connection,
    mailbox: &Mailbox,
    commands: &[String],
) -> Result<Result<usize, String>> {
    connection.send(&format!("EXAMINE {}", mailbox.quoted()))?;
    commands.iter().try_for_each(|command| connection.send(command))?;
    let (mut messages, mut validity) = (None, None);
    let verdict = connection.receive(|response| {
        match response {
            Response::MailboxData(MailboxDatum::Exists(count)) => messages = Some(*count as usize),
            Response::Data { outcome, .. } => {
                if let Some(ResponseCode::UidValidity(found)) = outcome.code {
                    validity = Some(found);
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    let is_same = validity
        .is_none_or(|validity| mailbox.mark.as_ref().is_ok_and(|mark| mark.validity == validity));
    let opened = verdict.and(
        messages
            .filter(|_| is_same)
            .ok_or_else(|| "it was replaced while it was being read".to_owned()),
    );
    for _ in commands.iter().filter(|_| opened.is_err()) {
        connection.receive(|_| Ok(()))?.ok();
    }
    Ok(opened)
}

/// Lists the messages from the UID `first` on, or of those the ones that changed after `modseq`.
pub fn list(
    connection: &mut Connection,
    mailbox: &Mailbox,
    first: u32,
    modseq: Option<u64>,
) -> Result<Result<Listing, String>> {
    let gmail = if connection.has(GMAIL) { " X-GM-MSGID X-GM-LABELS" } else { "" };
    let since = modseq.map(|modseq| format!(" (CHANGEDSINCE {modseq})")).unwrap_or_default();
    let command = format!("UID FETCH {first}:* (UID FLAGS RFC822.SIZE INTERNALDATE{gmail}){since}");
    let mut listing = match examine(connection, mailbox, &[command])? {
        Ok(messages) => Listing { messages, listed: BTreeMap::new(), gap: None },
        Err(reason) => return Ok(Err(reason)),
    };
    let verdict = connection.receive(|response| {
        if let Response::Fetch(_, attributes) = response {
            listing.listed.extend(read(attributes, mailbox).map(|listed| (listed.uid, listed)));
        }
        Ok(())
    })?;
    Ok(Ok(Listing { gap: verdict.err().filter(|_| listing.messages > 0), ..listing }))
}

/// `None` for the flag updates that a server sends unasked.
fn read(attributes: &[AttributeValue<'_>], mailbox: &Mailbox) -> Option<Listed> {
    let (mut listed, mut is_whole) = (Listed::default(), false);
    let mut labels: Vec<String> = mailbox.label.iter().cloned().collect();
    for attribute in attributes {
        match attribute {
            AttributeValue::Uid(uid) => listed.uid = *uid,
            AttributeValue::Rfc822Size(size) => (listed.size, is_whole) = (*size, true),
            AttributeValue::InternalDate(date) => {
                listed.received = Timestamp::strptime("%d-%b-%Y %H:%M:%S %z", date.trim()).ok()
            }
            AttributeValue::GmailMsgId(id) => listed.gmail_id = Some(*id),
            AttributeValue::Flags(flags) => {
                labels.extend(label::of_flags(flags.iter().map(AsRef::as_ref)))
            }
            AttributeValue::GmailLabels(names) => {
                labels.extend(names.iter().map(|name| gmail_label(name)))
            }
            _ => {}
        }
    }
    labels.sort();
    labels.dedup();
    (is_whole && listed.uid > 0).then(|| Listed { labels: labels.join("\n").into(), ..listed })
}

/// Gmail's own labels start with a backslash. The owner's "Junk" or "Bin" is only a name.
fn gmail_label(name: &str) -> String {
    let name = mailbox::decode(&mailbox::unescape(name));
    name.strip_prefix('\\').map_or_else(|| hub::text::one_line(&name), label::named)
}

/// How many commands are under way at once, so that the line never waits for a round trip.
const AHEAD: usize = 4;
/// The slowest line on which a large mail still arrives in time, in bytes a second.
const SLOWEST_LINE: u32 = 100_000;

/// Gets a section of each message, without marking it as read. `chunks` are fetched in order,
/// and `under_way` says which one is being answered.
pub fn sections(
    connection: &mut Connection,
    mailbox: &Mailbox,
    chunks: &[&[&Listed]],
    section: &str,
    under_way: &mut usize,
    mut take: impl FnMut(u32, &[u8]) -> Result<()>,
) -> Result<Verdict> {
    let commands: Vec<String> = chunks
        .iter()
        .map(|chunk| format!("UID FETCH {} (UID BODY.PEEK[{section}])", uid_set(chunk)))
        .collect();
    if commands.is_empty() {
        return Ok(Ok(()));
    }
    let (first, later) = commands.split_at(commands.len().min(AHEAD));
    if let Err(reason) = examine(connection, mailbox, first)? {
        return Ok(Err(reason));
    }
    let (mut verdict, mut later) = (Ok(()), later.iter());
    for at in 0..chunks.len() {
        let largest = chunks[at..]
            .iter()
            .take(AHEAD)
            .copied()
            .flatten()
            .map(|message| message.size)
            .max()
            .unwrap_or(0);
        (*under_way, connection.patience) =
            (at, PATIENCE + Duration::from_secs((largest / SLOWEST_LINE).into()));
        let ended = connection.receive(|response| {
            let Response::Fetch(_, attributes) = response else { return Ok(()) };
            let uid = attributes
                .iter()
                .find_map(|one| if let AttributeValue::Uid(uid) = one { Some(*uid) } else { None });
            let data = attributes.iter().find_map(|one| {
                if let AttributeValue::BodySection { data, .. } = one {
                    data.as_deref()
                } else {
                    None
                }
            });
            uid.zip(data).map_or(Ok(()), |(uid, data)| take(uid, data))
        })?;
        verdict = verdict.and(ended);
        later.next().map_or(Ok(()), |command| connection.send(command))?;
    }
    Ok(verdict)
}

/// `1:3,7`.
fn uid_set(messages: &[&Listed]) -> String {
    let mut uids: Vec<u32> = messages.iter().map(|message| message.uid).collect();
    uids.sort_unstable();
    let range = |run: &[u32]| {
        if let [first, .., last] = run { format!("{first}:{last}") } else { run[0].to_string() }
    };
    uids.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}
