//! Matters that are settled in another thread than the one they began in.

use super::sender::{firm, is_same_firm};
use crate::attention::desk::{Desk, Letter, Pile};
use crate::attention::owner::name_words;
use crate::attention::wording::Cue;
use crate::mail::{self, Origin, Person};

/// How many telling words two mails share, leaving out the names of those who wrote them.
fn shared_words(desk: &Desk<'_>, one: &Letter, other: &Letter) -> usize {
    let people =
        [one, other].into_iter().flat_map(|letter| letter.recipients().chain([&letter.from]));
    let names: Vec<String> = people
        .flat_map(|person| name_words(&person.name))
        .chain(desk.owner.names.iter().cloned())
        .collect();
    let (these, those) = (one.text.keywords(), other.text.keywords());
    these
        .intersection(those)
        .filter(|word| desk.is_rare(word) && !names.iter().any(|name| name.starts_with(*word)))
        .count()
}

fn has_same_topic(one: &Letter, other: &Letter) -> bool {
    let [a, b] = [one, other].map(|letter| mail::topic(&letter.signal.title).to_lowercase());
    a.len().min(b.len()) > 5 && (a.contains(&b) || b.contains(&a))
}

/// A later mail that answers what the owner `asked`.
pub fn answer<'a>(desk: &'a Desk<'_>, asked: &Letter) -> Option<&'a Letter> {
    asked.mail.to.iter().flat_map(|to| desk.later_elsewhere(asked, Pile::Received(firm(to)))).find(
        |other| {
            let is_from_them =
                !other.own && asked.mail.to.iter().any(|to| is_same_firm(to, &other.from));
            if !is_from_them
                || !matches!(other.mail.origin, Origin::Person | Origin::Automated)
                || other.text.with(Cue::Holding).is_some()
            {
                return false;
            }
            let (is_asked, says_so) =
                (asked.is_for(&other.from), other.text.with(Cue::Answer).is_some());
            has_same_topic(asked, other)
                || shared_words(desk, asked, other)
                    + usize::from(is_asked && other.mail.origin == Origin::Person)
                    + usize::from(says_so)
                    >= 2
        },
    )
}

/// A later mail of the owner's to `person` on the matter of `letter`.
pub fn follow_up<'a>(desk: &'a Desk<'_>, letter: &Letter, person: &Person) -> Option<&'a Letter> {
    desk.later_elsewhere(letter, Pile::Sent(person.address.clone())).find(|other| {
        has_same_topic(letter, other)
            || shared_words(desk, letter, other) + other.mail.attachments.len().min(1) >= 3
    })
}

/// A later mail from the same firm that says that this bill or failed payment is paid.
pub fn receipt<'a>(desk: &'a Desk<'_>, bill: &Letter) -> Option<&'a Letter> {
    let sums = bill.text.amounts();
    let piles = sums.iter().cloned().chain([firm(&bill.from)]).map(Pile::Paid);
    piles.flat_map(|pile| desk.later_elsewhere(bill, pile)).find(|other| {
        let paid = other.text.amounts();
        match (is_same_firm(&bill.from, &other.from), !sums.is_disjoint(&paid)) {
            (true, true) => true,
            (true, false) => {
                (paid.is_empty() || sums.is_empty())
                    && (has_same_topic(bill, other) || shared_words(desk, bill, other) >= 2)
            }
            (false, has_same_sum) => has_same_sum && shared_words(desk, bill, other) >= 2,
        }
    })
}

/// A later mail from the same sender that says that what this one wanted is done.
pub fn confirmation<'a>(desk: &'a Desk<'_>, notice: &Letter) -> Option<&'a Letter> {
    desk.later_elsewhere(notice, Pile::Resolved(notice.from.address.clone()))
        .find(|other| has_same_topic(notice, other) || shared_words(desk, notice, other) >= 2)
}
