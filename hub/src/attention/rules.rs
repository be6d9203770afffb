//! Judges one thread: first by who wrote last and to whom, then by wording.

use serde::Serialize;

use super::cues::{Cue, Sentence, sentences};
use crate::mail::{Mail, Origin, Person};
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

    /// The newest message that wants something decides, unless a later one withdraws it.
    fn needs_owner(&self, unanswered: &[Message<'a>]) -> Result<Option<Verdict<'a>>> {
        for message in unanswered.iter().rev().take_while(|message| !message.closed) {
            let mail = message.mail;
            let addressed = mail.to.iter().any(|to| self.is_owner(to));
            if !addressed && mail.origin != Origin::Bounce {
                continue;
            }
            let sentences = self.read(message)?;
            let subject = Sentence::new(&message.signal.title);
            let find =
                |cue: Cue| sentences.iter().chain([&subject]).find(|sentence| sentence.has(cue));
            let with = |reason: Reason, cue: Cue| Some((reason, find(cue)?.text.as_str()));
            let trouble = || {
                with(Reason::FailedPayment, Cue::FailedPayment)
                    .or_else(|| with(Reason::ChangedPlan, Cue::ChangedPlan))
            };
            let bill = || with(Reason::Bill, Cue::Bill).filter(|_| find(Cue::Settled).is_none());
            let asked = || {
                let sentence = ask(&sentences).or(subject.is_question().then_some(&subject))?;
                let reason =
                    if sentence.is_question() { Reason::Question } else { Reason::Request };
                (mail.to.len() <= SMALL_GROUP).then_some((reason, sentence.text.as_str()))
            };
            let withdrawn = find(Cue::NoAnswer).is_some();
            let found = match mail.origin {
                Origin::Bounce => Some((Reason::Bounce, "")),
                Origin::Invitation => Some((Reason::Invitation, "")),
                Origin::Cancellation => Some((Reason::ChangedPlan, "")),
                Origin::Bulk if find(Cue::Promotion).is_some() => None,
                Origin::Bulk => with(Reason::FailedPayment, Cue::FailedPayment),
                _ if withdrawn => trouble(),
                Origin::Automated => {
                    trouble().or_else(bill).or_else(|| with(Reason::Deadline, Cue::Deadline))
                }
                Origin::Person | Origin::AutoReply => trouble().or_else(bill).or_else(asked),
            };
            if let Some((reason, quote)) = found {
                let quote = if quote == subject.text { "" } else { quote };
                return Ok(Some(verdict(reason, message, mail.from.as_ref(), quote)));
            }
            if withdrawn || find(Cue::Settled).is_some() {
                break;
            }
        }
        Ok(None)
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
