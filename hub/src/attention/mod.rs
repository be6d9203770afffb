//! Picks, by rules alone, the mail threads that need the owner and those they are waiting on.

mod cues;
mod owner;
mod rules;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
pub use rules::Reason;
use serde::Serialize;

use crate::mail::{self, Origin};
use crate::store::Store;
use crate::{Clock, Id, Kind, Result, Signal, label, text};

/// Older mail opens nothing, so importing an archive leaves the briefing quiet.
pub const WINDOW_DAYS: i64 = 14;

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    /// The mail that the item rests on.
    pub id: Id,
    pub title: String,
    pub why: String,
    pub reason: Reason,
    /// Who asked, or who is being waited for.
    pub who: String,
    /// The sentence that made it an item.
    pub quote: String,
    pub date: Timestamp,
    /// The whole thread, oldest first.
    pub message_ids: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Attention {
    pub needs_you: Vec<Item>,
    pub waiting: Vec<Item>,
    /// How many recent mails were looked at.
    pub checked: usize,
    /// The addresses that were taken to be the owner's.
    pub owner: Vec<String>,
}

/// The mail of the last [`WINDOW_DAYS`] days, and the instants between which it was taken.
fn recent_mail(store: &Store, clock: &Clock) -> Result<(Vec<Signal>, Timestamp, Timestamp)> {
    let since = clock.now - SignedDuration::from_hours(24 * WINDOW_DAYS);
    // Senders' clocks run a little fast.
    let until = clock.now + SignedDuration::from_mins(15);
    Ok((store.dated_between(Kind::Mail, since, until)?, since, until))
}

/// The `configured` addresses, and those that recent mail shows to be the owner's.
pub fn owner(store: &Store, clock: &Clock, configured: &[String]) -> Result<Vec<String>> {
    owner::addresses(store, configured, &recent_mail(store, clock)?.0)
}

/// Judges every thread with mail in the last [`WINDOW_DAYS`] days.
pub fn judge(store: &Store, clock: &Clock, configured: &[String]) -> Result<Attention> {
    let (recent, since, until) = recent_mail(store, clock)?;
    let mut attention = Attention {
        checked: recent.len(),
        owner: owner::addresses(store, configured, &recent)?,
        ..Attention::default()
    };
    for document in recent.iter().map(|signal| signal.document).collect::<BTreeSet<_>>() {
        let members = store.members(document)?;
        let mut messages = Vec::new();
        for signal in
            members.iter().filter(|signal| signal.instant().is_some_and(|date| date <= until))
        {
            let places = store.places(signal.key)?;
            // A draft answers nothing, and neither does an out-of-office note.
            if let Some(mail) = signal
                .mail()
                .filter(|mail| mail.origin != Origin::AutoReply && !places.has(label::DRAFTS))
            {
                let own =
                    mail.from.as_ref().is_some_and(|from| attention.owner.contains(&from.address));
                let closed = signal.removed || places.discarded() || places.has(label::ANSWERED);
                messages.push(rules::Message {
                    signal,
                    mail,
                    own,
                    closed: closed || signal.instant() < Some(since),
                });
            }
        }
        let thread = rules::Thread { store, clock, owner: &attention.owner, messages: &messages };
        if let Some(verdict) = thread.judge()? {
            let item = item(verdict, &members, clock);
            if item.reason == Reason::Waiting {
                &mut attention.waiting
            } else {
                &mut attention.needs_you
            }
            .push(item);
        }
    }
    attention
        .needs_you
        .sort_by_key(|item| (item.reason.rank(), std::cmp::Reverse(item.date), item.id));
    attention.waiting.sort_by_key(|item| (item.date, item.id));
    Ok(attention)
}

fn item(verdict: rules::Verdict<'_>, members: &[Signal], clock: &Clock) -> Item {
    let date = verdict.signal.instant().unwrap_or(clock.now);
    let who = verdict.who;
    let why = match verdict.reason {
        Reason::FailedPayment => format!("{who} could not take a payment"),
        Reason::ChangedPlan => format!("{who} changed a plan"),
        Reason::Bounce => "Your mail was not delivered".to_owned(),
        Reason::Question => format!("{who} asked you a question"),
        Reason::Request => format!("{who} asked you for something"),
        Reason::Invitation => format!("{who} invited you"),
        Reason::Bill => format!("{who} sent a bill"),
        Reason::Deadline => format!("{who} needs you to act"),
        Reason::Waiting => format!("No answer from {who}"),
    };
    Item {
        id: verdict.signal.id,
        title: Some(mail::topic(&verdict.signal.title))
            .filter(|topic| !topic.is_empty())
            .map_or("(no subject)".into(), |topic| text::shorten(topic, 140)),
        why,
        reason: verdict.reason,
        who,
        quote: text::shorten(&verdict.quote, 180),
        date,
        message_ids: members
            .iter()
            .filter_map(|signal| signal.mail()?.message_id.clone())
            .collect(),
    }
}
