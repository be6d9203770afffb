//! Questions and requests that people put to the owner.

use super::audience::{self, Addressee, Seat};
use super::sender::Sender;
use crate::attention::desk::{Desk, Letter};
use crate::attention::finding::{Finding, Reason};
use crate::attention::wording::{Cue, Sentence};
use crate::mail::Origin;

pub const BY_NAME: &str = "It calls you by name";
pub const PLAIN: i32 = 30;
pub const HINTED: i32 = 22;
const FAINT: i32 = 15;

/// How plainly a sentence asks for something.
pub fn strength(sentence: &Sentence) -> i32 {
    let has_day = !sentence.days.is_empty();
    match sentence.is_question() {
        _ if sentence.has(Cue::Courtesy)
            && !sentence.days.iter().any(|named| named.is_deadline) =>
        {
            0
        }
        _ if sentence.states(Cue::NoAnswer) => 0,
        _ if sentence.has(Cue::Request) => PLAIN,
        true if sentence.has(Cue::Rhetoric) && !has_day => 0,
        true if sentence.has(Cue::Question) || has_day => PLAIN,
        _ if sentence.has(Cue::Need) || sentence.has(Cue::Chaser) => HINTED,
        true if sentence.has(Cue::You) => HINTED,
        true => FAINT,
        false => 0,
    }
}

/// The first of those that ask most plainly, a question before a request.
pub fn plainest<'a>(sentences: impl Iterator<Item = &'a Sentence>) -> Option<&'a Sentence> {
    let asking = sentences.filter(|sentence| strength(sentence) > 0);
    asking.min_by_key(|sentence| (-strength(sentence), !sentence.is_question()))
}

pub fn find<'a>(desk: &Desk<'_>, letter: &'a Letter, sender: &Sender) -> Finding<'a> {
    let (text, seat) = (&letter.text, audience::seat(letter, &desk.owner));
    let spoken = audience::sentences(letter);
    let meant = |whom: Addressee| spoken.iter().filter(move |one| one.1 == whom).map(|one| one.0);
    let is_counter = !letter.is_personal()
        && text.with(Cue::Me).is_none()
        && !(sender.is_known && letter.is_reply());
    let is_relayed = letter.mail.origin == Origin::Automated
        && text.with(Cue::Relayed).is_some()
        && text.body().iter().any(Sentence::is_question);
    let is_machine = !is_relayed
        && (is_counter || matches!(letter.mail.origin, Origin::Automated | Origin::Bulk));
    let charges = |sentence: &&Sentence| {
        sentence.has(Cue::You) && !sentence.states(Cue::NoAnswer) && !sentence.has(Cue::Social)
            || sentence.days.iter().any(|named| named.is_deadline)
    };
    // Machines greet by name too, so there it takes a mention.
    let is_called =
        !is_machine || meant(Addressee::Owner).any(|sentence| sentence.text.contains('@'));
    let by_name = plainest(meant(Addressee::Owner))
        .or(meant(Addressee::Owner)
            .find(charges)
            .filter(|_| seat != Seat::SmallGroup && text.stating(Cue::NoAnswer).is_none()))
        .filter(|_| is_called && (seat != Seat::Alone || is_machine));
    let body_first = || {
        let meant = spoken
            .iter()
            .filter(|one| one.1 != Addressee::Another || seat == Seat::Alone)
            .map(|one| one.0);
        let in_body = meant.clone().filter(|sentence| sentence.text != letter.signal.title);
        plainest(in_body).filter(|sentence| strength(sentence) > FAINT).or(plainest(meant))
    };
    let ask = by_name.or_else(body_first);
    let reason =
        if ask.is_some_and(Sentence::is_question) { Reason::Question } else { Reason::Request };
    let mut finding = Finding::new(reason, letter, ask);

    let is_for_each = text.with(Cue::Everyone).is_some() && letter.last_day().is_some();
    match seat {
        _ if by_name.is_some() => finding.add(35, BY_NAME),
        _ if is_machine => finding.add(-20, "A machine sent it"),
        Seat::Alone => finding.add(32, "It is to you alone"),
        Seat::SmallGroup if spoken.iter().any(|one| one.1 == Addressee::Another) => {
            finding.add(5, "It calls others by name")
        }
        Seat::SmallGroup => finding.add(22, "It is to you and a few others"),
        Seat::Crowd if is_for_each => finding.add(15, "It is to each member of a group"),
        Seat::Copied => finding.add(-15, "You are only copied"),
        Seat::Crowd => finding.add(-15, "It is to a list or to many"),
    }
    finding.add_if(sender.is_known && !is_machine, 8, "You know its sender");
    match ask.map_or(0, |ask| strength(ask).max(if by_name.is_some() { FAINT } else { 0 })) {
        0 => finding.add(0, "It asks for nothing in so many words"),
        FAINT => finding.add(FAINT, "It may be asking for something"),
        HINTED => finding.add(HINTED, "Its sender needs something"),
        points => finding.add(points, "It asks for something"),
    }
    let is_personal = seat == Seat::Alone && !is_machine;
    finding.add_if(finding.due.is_some(), 6, "It names a day");
    finding.add_if(
        (ask.is_some() || letter.mail.references.is_empty())
            && text.days().any(|named| named.is_deadline && named.day >= letter.day),
        6,
        "It sets a deadline",
    );
    finding.add_if(
        is_personal && text.with(Cue::Consequence).is_some(),
        4,
        "It says what happens otherwise",
    );
    let is_ahead = letter
        .last_day()
        .is_some_and(|day| day >= desk.clock.today() && desk.clock.days_until(day) < 15);
    let is_unprompted = !letter.is_reply()
        || desk.threads[&letter.signal.document]
            .letters
            .iter()
            .rfind(|own| own.own && own.date <= letter.date)
            .is_none_or(|own| plainest(own.text.sentences.iter()).is_none());
    let is_own_affair = text.with(Cue::Promise).is_some() || text.with(Cue::Answer).is_some();
    finding.add_if(
        is_personal && is_ahead && is_unprompted && !is_own_affair,
        6,
        "A person wrote to you about one of the next days",
    );
    finding.add_if(
        is_own_affair
            && ask.is_none_or(|ask| {
                !ask.is_question() && text.with(Cue::Answer).is_some() && !letter.is_reply()
            }),
        -14,
        "Its sender answers or promises something",
    );
    let is_holding =
        letter.is_reply() && text.with(Cue::Holding).or(text.with(Cue::Away)).is_some();
    finding.add_if(
        is_holding && !ask.is_some_and(Sentence::is_question) && !is_unprompted,
        -30,
        "It only says that an answer will come",
    );
    finding.add_if(text.count(Cue::Away) > 1, -40, "It is an absence note");
    let is_plain = ask.is_some_and(|ask| strength(ask) == PLAIN);
    finding.add_if(
        !is_plain && text.with(Cue::Social).is_some(),
        -8,
        "It thanks, greets or shares",
    );
    finding.add_if(
        text.stating(Cue::NoAnswer).is_some() && by_name.is_none(),
        if ask.is_some_and(|ask| strength(ask) >= HINTED) { -15 } else { -30 },
        "It says that no answer is needed",
    );
    finding.add_if(
        !is_plain && letter.is_reply() && text.stating(Cue::Resolved).is_some(),
        -15,
        "It says that the matter is closed",
    );
    finding.add_if(
        seat != Seat::Alone && by_name.is_none() && ask.is_some_and(|ask| ask.has(Cue::Anyone)),
        -5,
        "Anyone may answer",
    );
    finding
}
