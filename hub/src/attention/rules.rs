//! Judges one thread: first by who wrote last and to whom, then by wording.

use serde::Serialize;

use super::cues::{Cue, Sentence, sentences};
use crate::mail::{self, Mail, Origin, Person};
use crate::store::Store;
use crate::{Clock, Result, Signal, quotes, text};

/// How long a question goes unanswered before the owner is waiting.
const PATIENCE_HOURS: i64 = 72;
/// With more recipients, a question is for whoever feels like it.
const SMALL_GROUP: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    FailedPayment,
    ChangedPlan,
    Bounce,
    Question,
    Request,
    Invitation,
    Bill,
    Deadline,
    Waiting,
}

impl Reason {
    /// Lower comes first: what has gone wrong, then people, then paperwork.
    pub(super) fn rank(self) -> u8 {
        match self {
            Self::FailedPayment | Self::ChangedPlan | Self::Bounce => 0,
            Self::Question | Self::Request | Self::Invitation => 1,
            Self::Bill | Self::Deadline | Self::Waiting => 2,
        }
    }
}

pub struct Message<'a> {
    pub signal: &'a Signal,
    pub mail: &'a Mail,
    /// Whether the owner wrote it.
    pub own: bool,
    /// Old, answered or thrown away: part of the story, and no reason for an item.
    pub closed: bool,
}

pub struct Verdict<'a> {
    pub reason: Reason,
    pub signal: &'a Signal,
    pub who: String,
    pub quote: String,
}

pub struct Thread<'a> {
    pub store: &'a Store,
    pub clock: &'a Clock,
    pub owner: &'a [String],
    /// Oldest first.
    pub messages: &'a [Message<'a>],
}

impl<'a> Thread<'a> {
    pub fn judge(&self) -> Result<Option<Verdict<'a>>> {
        let unanswered =
            self.messages.iter().rposition(|message| message.own).map_or(0, |last| last + 1);
        match self.messages.split_at(unanswered) {
            ([.., last], []) => self.waiting(last),
            (_, unanswered) => self.needs_owner(unanswered),
        }
    }

    fn read(&self, message: &Message<'_>) -> Result<Vec<Sentence>> {
        Ok(sentences(&quotes::typed(&self.store.body(message.signal.key)?.text)))
    }

    fn is_owner(&self, person: &Person) -> bool {
        self.owner.contains(&person.address)
    }

    fn waiting(&self, message: &Message<'a>) -> Result<Option<Verdict<'a>>> {
        let waited = message
            .signal
            .instant()
            .map_or(0, |sent| sent.duration_until(self.clock.now).as_hours());
        let Some(asked) = message.mail.to.iter().find(|to| !self.is_owner(to)) else {
            return Ok(None);
        };
        if message.closed || waited < PATIENCE_HOURS {
            return Ok(None);
        }
        let sentences = self.read(message)?;
        let question = ask(&sentences)
            .filter(|_| !sentences.iter().any(|sentence| sentence.has(Cue::NoAnswer)));
        Ok(question.map(|question| verdict(Reason::Waiting, message, Some(asked), &question.text)))
    }

    /// The newest message that wants something decides, unless a later one settles it.
    fn needs_owner(&self, unanswered: &[Message<'a>]) -> Result<Option<Verdict<'a>>> {
        let newest_sender = unanswered.last().and_then(|newest| newest.mail.from.as_ref());
        for message in unanswered.iter().rev().take_while(|message| !message.closed) {
            let mail = message.mail;
            // Several were asked, and one of the others has answered.
            if mail.to.len() > 1
                && newest_sender
                    .is_some_and(|sender| mail.to.iter().any(|to| to.address == sender.address))
            {
                break;
            }
            let mut sentences = self.read(message)?;
            // A reply's subject is what somebody else wrote.
            let is_first = mail::topic(&message.signal.title) == message.signal.title;
            let subject = Sentence::new(if is_first { &message.signal.title } else { "" });
            let title = subject.text.clone();
            sentences.push(subject);
            if let Some((reason, quote)) = self.wish(mail, &sentences) {
                return Ok(Some(verdict(
                    reason,
                    message,
                    mail.from.as_ref(),
                    if quote == title { "" } else { quote },
                )));
            }
            if sentences
                .iter()
                .any(|sentence| sentence.has(Cue::NoAnswer) || sentence.has(Cue::Settled))
            {
                break;
            }
        }
        Ok(None)
    }

    /// What one mail wants of the owner, and the sentence that says so.
    fn wish<'s>(&self, mail: &Mail, sentences: &'s [Sentence]) -> Option<(Reason, &'s str)> {
        let has = |cue: Cue| sentences.iter().any(|sentence| sentence.has(cue));
        let with = |reason: Reason, cue: Cue| {
            Some((reason, sentences.iter().find(|sentence| sentence.has(cue))?.text.as_str()))
        };
        let asking = |sentence: &'s Sentence| {
            (
                if sentence.is_question() { Reason::Question } else { Reason::Request },
                sentence.text.as_str(),
            )
        };
        let failed = || with(Reason::FailedPayment, Cue::FailedPayment);
        let trouble = || failed().or_else(|| with(Reason::ChangedPlan, Cue::ChangedPlan));
        let bill = || {
            with(Reason::Bill, Cue::Bill).filter(|_| {
                !sentences
                    .iter()
                    .any(|sentence| sentence.has(Cue::Settled) && !sentence.has(Cue::Negation))
            })
        };
        let deadline = || with(Reason::Deadline, Cue::Deadline);
        let owner = mail.to.iter().chain(&mail.cc).find(|person| self.is_owner(person));
        let by_name = || {
            let name = owner?.name.split(' ').next().filter(|name| name.len() > 1)?;
            let calls = |text: &str| {
                text.starts_with(&format!("{name},")) || text.contains(&format!("@{name}"))
            };
            sentences.iter().find(|sentence| calls(&sentence.text) && sentence.asks()).map(asking)
        };
        let addressed = mail.to.iter().any(|to| self.is_owner(to));
        match mail.origin {
            Origin::Bounce => Some((Reason::Bounce, "")),
            Origin::Invitation => Some((Reason::Invitation, "")),
            Origin::Cancellation => Some((Reason::ChangedPlan, "")),
            Origin::Bulk if has(Cue::Promotion) => None,
            Origin::Bulk if addressed => failed().or_else(deadline).or_else(by_name),
            Origin::Bulk | Origin::AutoReply => None,
            _ if !addressed => by_name(),
            _ if has(Cue::NoAnswer) => trouble(),
            Origin::Automated => trouble().or_else(bill).or_else(deadline).or_else(by_name),
            Origin::Person if mail.to.len() > SMALL_GROUP => trouble().or_else(by_name),
            Origin::Person => {
                trouble().or_else(bill).or_else(|| ask(sentences).map(asking)).or_else(deadline)
            }
        }
    }
}

/// The sentence that asks most plainly: a question before a request.
fn ask(sentences: &[Sentence]) -> Option<&Sentence> {
    sentences
        .iter()
        .filter(|sentence| sentence.asks())
        .min_by_key(|sentence| !sentence.is_question())
}

fn verdict<'a>(
    reason: Reason,
    message: &Message<'a>,
    who: Option<&Person>,
    quote: &str,
) -> Verdict<'a> {
    Verdict {
        reason,
        signal: message.signal,
        who: text::shorten(who.map_or("Someone", Person::label), 60),
        quote: quote.to_owned(),
    }
}
