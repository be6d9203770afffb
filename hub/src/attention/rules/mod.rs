//! Judges one thread: first by who wrote last and to whom, then by wording.

mod asks;
pub mod audience;
mod elsewhere;
mod meetings;
mod notices;
mod own;
mod sender;

use audience::Seat;
pub use sender::firm;
use sender::{Sender, is_same_firm};

use super::desk::{Desk, Letter};
use super::finding::{Finding, Reason, THRESHOLD};
use super::owner::name_words;
use super::wording::{Cue, Sentence};
use crate::Result;
use crate::mail::Origin;

/// Everything that the rules see in a thread, whether or not it is enough for an item.
pub fn findings<'a>(desk: &'a Desk<'_>, thread: &'a [Letter]) -> Result<Vec<Finding<'a>>> {
    let goes_back = |letter: &Letter| {
        !letter.is_forward() || thread.iter().any(|one| !one.own && letter.is_for(&one.from))
    };
    let is_answer = |letter: &Letter| {
        letter.own && letter.mail.origin != Origin::AutoReply && goes_back(letter)
    };
    let answered = thread.iter().rposition(is_answer).map_or(0, |last| last + 1);
    let mut all = Vec::new();
    // The last one that was answered is there to be explained.
    for (at, letter) in
        thread.iter().enumerate().skip(answered.saturating_sub(2)).filter(|(_, letter)| !letter.own)
    {
        for mut finding in of_letter(desk, letter, thread)? {
            if at < answered {
                finding.close("You answered it");
            } else if finding.points() > 0 {
                weigh_replies(desk, &mut finding, &thread[at + 1..]);
                weigh_time(desk, &mut finding);
                weigh_other_threads(desk, &mut finding);
            }
            all.push(finding);
        }
    }
    all.extend(own::promise(desk, thread));
    all.extend(own::note_to_self(desk, thread));
    all.extend(own::waiting(desk, thread));
    for finding in &mut all {
        if let Some(why) = finding.letter.closed {
            finding.close(why);
        }
    }
    Ok(all)
}

fn of_letter<'a>(
    desk: &'a Desk<'_>,
    letter: &'a Letter,
    thread: &'a [Letter],
) -> Result<Vec<Finding<'a>>> {
    let sender = Sender::of(desk, letter)?;
    let mut findings = match letter.mail.origin {
        Origin::AutoReply | Origin::Response => return Ok(Vec::new()),
        Origin::Bounce => return Ok(vec![meetings::bounce(desk, letter, thread)]),
        Origin::Invitation | Origin::Cancellation => vec![meetings::find(desk, letter)?],
        _ => notices::find(desk, letter, &sender)
            .into_iter()
            .chain([asks::find(desk, letter, &sender)])
            .collect(),
    };
    findings.iter_mut().for_each(|finding| sender.doubt(desk, finding));
    Ok(findings)
}

fn is_about_money(letter: &Letter) -> bool {
    [Cue::Bill, Cue::Overdue, Cue::FailedPayment]
        .into_iter()
        .any(|cue| letter.text.with(cue).is_some())
}

/// A brief "oh, wait" after one's own mail that neither asks nor adds anything mostly takes it back.
fn is_afterword(letter: &Letter) -> bool {
    let goes_on = [
        Cue::Addendum,
        Cue::Chaser,
        Cue::Duty,
        Cue::Lacking,
        Cue::Overdue,
        Cue::Bill,
        Cue::ChangedPlan,
        Cue::Consequence,
    ];
    letter.typed.len() < 300
        && letter.text.with(Cue::Reversal).is_some()
        && asks::plainest(letter.text.body().iter()).is_none()
        && letter.mail.attachments.is_empty()
        && goes_on.into_iter().all(|cue| letter.text.with(cue).is_none())
        && letter.last_day().is_none_or(|day| day == letter.day)
}

fn weigh_replies(desk: &Desk<'_>, finding: &mut Finding<'_>, later: &[Letter]) {
    let letter = finding.letter;
    let is_shared =
        letter.recipients().count() > 1 || audience::seat(letter, &desk.owner) != Seat::Alone;
    let is_by_name = finding.evidence.iter().any(|one| one.says == asks::BY_NAME);
    let is_money = is_about_money(letter);
    let has_a_say = |reply: &&Letter| {
        let is_party = is_same_firm(&reply.from, &letter.from)
            || letter.is_for(&reply.from)
            || audience::seat(letter, &desk.owner) != Seat::Alone;
        is_party
            && !reply.own
            && !reply.is_doubtful()
            && !matches!(reply.mail.origin, Origin::AutoReply | Origin::Response)
    };
    for reply in later.iter().filter(has_a_say) {
        let (text, who) = (&reply.text, reply.from.label());
        let asks_again = asks::plainest(text.body().iter())
            .is_some_and(|ask| asks::strength(ask) >= asks::HINTED);
        let names_owner = |sentence: &Sentence| {
            name_words(&sentence.text).iter().any(|word| {
                desk.owner.names.contains(word) && !name_words(&reply.from.name).contains(word)
            })
        };
        let points_to_owner = text
            .body()
            .iter()
            .any(|sentence| asks::strength(sentence) > 0 && names_owner(sentence));
        let is_sender = reply.from.address == letter.from.address;
        let is_over = text.stating(Cue::Resolved).or(text.stating(Cue::NoAnswer)).is_some()
            || (is_money && text.stating(Cue::Paid).is_some());
        if is_over && !asks_again && (is_sender || !is_by_name) {
            return finding.close(format!("A later mail from {who} closes it"));
        } else if is_shared
            && !is_sender
            && !points_to_owner
            && !is_by_name
            && matches!(finding.reason, Reason::Question | Reason::Request)
        {
            return finding.close(format!("{who} answered it"));
        } else if is_sender && asks_again {
            return finding.add(5, format!("{who} has asked again"));
        } else if is_sender && is_afterword(reply) && finding.reason != Reason::ChangedPlan {
            return finding.add(-40, format!("A later word from {who} asks for nothing"));
        }
    }
}

/// Mail that came in a backlog may be about a day that was already over.
fn weigh_time(desk: &Desk<'_>, finding: &mut Finding<'_>) {
    let letter = finding.letter;
    let Some(last) = letter.last_day().filter(|_| letter.mail.meeting.is_none()) else { return };
    let first_seen = desk.clock.dated(letter.arrival.at).wall_clock().date();
    let is_about_its_day = letter.text.sentences[letter.text.body().len()..]
        .iter()
        .any(|subject| !subject.days.is_empty());
    let is_owed = letter.mail.origin == Origin::Person
        && audience::seat(letter, &desk.owner) == Seat::Alone
        && finding.quote.is_some_and(|ask| {
            ask.days.iter().all(|named| named.is_deadline)
                && (!ask.days.is_empty() || last == letter.day && !is_about_its_day)
        });
    match finding.reason {
        Reason::ChangedPlan if last < desk.clock.today() => finding.close("Its day is over"),
        Reason::Question | Reason::Request | Reason::Deadline
            if letter.arrival.is_backlog && last < first_seen && !is_owed =>
        {
            finding.close("Its day was over when it was imported");
        }
        _ => {}
    }
}

fn weigh_other_threads(desk: &Desk<'_>, finding: &mut Finding<'_>) {
    if finding.points() < THRESHOLD / 2 {
        return;
    }
    let letter = finding.letter;
    let settled = is_about_money(letter)
        .then(|| elsewhere::receipt(desk, letter))
        .flatten()
        .or_else(|| elsewhere::follow_up(desk, letter, &letter.from))
        .or_else(|| elsewhere::confirmation(desk, letter));
    if let Some(other) = settled {
        finding.close(format!("It was settled in “{}”", other.signal.title));
    }
}
