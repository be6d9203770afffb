//! What the owner's own mail leaves open: a question that waits, or a promise.

use jiff::{SignedDuration, ToSpan};

use super::asks::{plainest, strength};
use super::elsewhere;
use crate::attention::desk::{Desk, Letter};
use crate::attention::finding::{Finding, Reason};
use crate::attention::wording::{Cue, Sentence};
use crate::mail::Origin;

/// How long a question goes unanswered before the owner is waiting.
const PATIENCE: SignedDuration = SignedDuration::from_hours(72);
/// A reply that only says "later" is short.
const LONGEST_HOLDING: usize = 500;

/// Whether a reply leaves the question where it was.
fn is_no_answer(reply: &Letter, ask: Option<&Sentence>) -> bool {
    let is_short = reply.typed.len() < LONGEST_HOLDING || reply.mail.origin != Origin::Person;
    let only_agrees = ask.is_some_and(|ask| ask.has(Cue::Sending))
        && reply.text.stating(Cue::Promise).is_some()
        && !carries_something(reply)
        && reply.last_day().is_none();
    reply.mail.origin == Origin::AutoReply
        || (is_short
            && (only_agrees
                || reply.text.with(Cue::Holding).or(reply.text.with(Cue::Away)).is_some()))
}

fn carries_something(letter: &Letter) -> bool {
    !letter.mail.attachments.is_empty() || letter.typed.contains("://")
}

pub fn waiting<'a>(desk: &Desk<'_>, thread: &'a [Letter]) -> Option<Finding<'a>> {
    let ask = |letter: &'a Letter| {
        plainest(letter.text.sentences.iter())
            .filter(|_| letter.own && letter.mail.origin == Origin::Person)
    };
    let at = thread.iter().rposition(|letter| ask(letter).is_some())?;
    let (letter, later) = (&thread[at], &thread[at + 1..]);
    let mut finding = Finding::new(Reason::Waiting, letter, ask(letter));
    finding.who = letter.recipients().find(|to| !desk.owner.is(to))?;
    finding.opens = letter.date + PATIENCE;
    finding.due = None;
    finding.add(35, "You wrote it");
    let points = finding.quote.map_or(0, strength);
    finding.add(points, "It asks for something");
    finding.add_if(
        !letter.is_reply() && letter.text.with(Cue::Social).is_none(),
        5,
        "It starts a thread",
    );
    finding.add_if(
        letter.text.stating(Cue::NoAnswer).is_some(),
        -30,
        "You said that no answer is needed",
    );
    let is_instruction =
        letter.text.with(Cue::Greeting).or(letter.text.with(Cue::Everyone)).is_some()
            && !finding.quote.is_some_and(|ask| ask.is_question() && ask.has(Cue::You));
    finding.add_if(is_instruction, -25, "It is to a whole group");
    finding.add_if(
        points < super::asks::HINTED && letter.text.with(Cue::Social).is_some(),
        -8,
        "It thanks, greets or shares",
    );
    for reply in
        later.iter().filter(|reply| !reply.is_doubtful() || reply.mail.origin == Origin::Bounce)
    {
        let is_instant =
            letter.date.duration_until(reply.date).as_mins() < 5 && !reply.is_personal();
        match reply.own {
            true if reply.text.stating(Cue::Resolved).is_some() => {
                finding.close("You took it back")
            }
            true if later.iter().all(|one| one.own) && super::is_afterword(reply) => {
                finding.add(-30, "Your later word asks for nothing")
            }
            true => {}
            false if reply.mail.origin == Origin::Bounce => finding.close("It was not delivered"),
            false if is_instant || is_no_answer(reply, finding.quote) => {
                finding.add(0, format!("{} replied, but did not answer", reply.from.label()))
            }
            false => finding.close(format!("{} answered", reply.from.label())),
        }
    }
    if !finding.is_closed()
        && let Some(answer) = elsewhere::answer(desk, letter)
    {
        finding.close(format!("It was answered in “{}”", answer.signal.title));
    }
    Some(finding)
}

pub fn promise<'a>(desk: &Desk<'_>, thread: &'a [Letter]) -> Option<Finding<'a>> {
    let promised = |letter: &'a Letter| -> Option<(&'a Sentence, _)> {
        let body = letter.text.body();
        let coming = |sentence: &Sentence| {
            sentence
                .days
                .iter()
                .filter(|named| named.day >= letter.day)
                .max_by_key(|named| (named.is_deadline, named.day))
                .map(|named| named.day)
        };
        let promises = || {
            (0..body.len()).filter(|&at| {
                body[at].states(Cue::Promise)
                    || (body[at].states(Cue::Intent)
                        && body[at].days.iter().any(|named| named.is_deadline)
                        && !body[at].has(Cue::Away))
            })
        };
        // The day may be in the sentence before: "I'm back on Monday. You'll have it then."
        let beside = |at: usize| Some((&body[at], coming(&body[at.checked_sub(1)?])?));
        promises()
            .find_map(|at| Some((&body[at], coming(&body[at])?)))
            .or_else(|| promises().find_map(beside))
    };
    let at = thread.iter().rposition(|letter| letter.own && promised(letter).is_some())?;
    let (letter, later) = (&thread[at], &thread[at + 1..]);
    let (sentence, due) = promised(letter)?;
    let mut finding = Finding::new(Reason::Promise, letter, Some(sentence));
    finding.who = letter.recipients().find(|to| !desk.owner.is(to))?;
    finding.due = Some(due);
    finding.opens = desk.clock.start_of(due.saturating_sub(1.day())).max(letter.date);
    finding.add(68, "You promised something for a day");
    let keeps_it = |pair: &[Letter]| {
        let (before, reply) = (&pair[0], &pair[1]);
        let answers_another = !before.own
            && plainest(before.text.body().iter())
                .is_some_and(|ask| ask.is_question() && !ask.has(Cue::Chaser));
        let is_aside = answers_another || reply.text.with(Cue::Addendum).is_some();
        reply.own && reply.mail.origin == Origin::Person && (carries_something(reply) || !is_aside)
    };
    if thread[at..].windows(2).any(keeps_it)
        || elsewhere::follow_up(desk, letter, finding.who).is_some()
    {
        finding.close("You have written to them since");
    } else if later.iter().filter(|reply| !reply.is_doubtful()).any(|reply| {
        reply.text.stating(Cue::Resolved).is_some()
            || (reply.day >= due && reply.text.with(Cue::Social).is_some())
    }) {
        finding.close("Their reply closes it");
    }
    Some(finding)
}

/// People mail themselves what they must not forget.
pub fn note_to_self<'a>(desk: &Desk<'_>, thread: &'a [Letter]) -> Option<Finding<'a>> {
    let [letter] = thread else { return None };
    let is_to_self =
        letter.own && !letter.mail.to.is_empty() && letter.recipients().all(|to| desk.owner.is(to));
    let dated = letter.text.sentences.iter().find(|sentence| !sentence.days.is_empty());
    let mut finding = Finding::new(Reason::Reminder, letter, dated);
    let due = finding.due.filter(|_| is_to_self && letter.typed.len() < LONGEST_HOLDING)?;
    finding.opens = desk.clock.start_of(due.saturating_sub(1.day())).max(letter.date);
    finding.add(60, "It is a note to yourself that names a day");
    if due < desk.clock.today() {
        finding.close("Its day is over");
    }
    Some(finding)
}
