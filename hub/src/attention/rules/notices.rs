//! Mail that asks no question and still needs the owner: money, changed plans and deadlines.

use super::audience::{self, Seat, Spoken};
use super::sender::Sender;
use crate::attention::desk::{Desk, Letter};
use crate::attention::finding::{Finding, Reason};
use crate::attention::wording::{Cue, Sentence};
use crate::mail::Origin;

pub fn find<'a>(desk: &Desk<'_>, letter: &'a Letter, sender: &Sender) -> Vec<Finding<'a>> {
    let seat = audience::seat(letter, &desk.owner);
    let is_for_others =
        audience::sentences(letter, &desk.owner).iter().any(|one| one.1 == Spoken::ToAnother);
    let is_for_each = letter.text.with(Cue::Everyone).is_some();
    let mut findings: Vec<Finding<'_>> = [failed_payment, changed_plan, bill, signature, deadline]
        .iter()
        .filter_map(|rule| rule(letter))
        .collect();
    for finding in &mut findings {
        let is_soon = finding.reason == Reason::ChangedPlan
            && letter.last_day().is_some()
            && letter.text.with(Cue::Booking).is_some();
        match seat {
            Seat::Alone => finding.add_if(
                letter.mail.list.is_some() && !is_for_each,
                -15,
                "It is a newsletter",
            ),
            Seat::SmallGroup if !is_for_others => {}
            Seat::Crowd if is_for_each => finding.add(0, "It is to each member of a group"),
            Seat::Crowd if is_soon => finding.add(-10, "It is to a list or to many"),
            _ => finding.add(-35, "It is not to you in particular"),
        }
        let is_chat = letter.mail.origin == Origin::Person
            && letter.text.with(Cue::Me).is_some()
            && sender.is_known;
        finding.add_if(
            is_chat && finding.reason == Reason::Deadline,
            -10,
            "It is a personal mail, not a notice",
        );
        finding.add_if(
            letter.text.with(Cue::SignIn).is_some() && finding.reason == Reason::Deadline,
            -30,
            "It is about signing in",
        );
    }
    findings
}

/// Whether the mail says that there is nothing to do.
fn calm(finding: &mut Finding<'_>, points: i32) {
    finding.add_if(
        finding.letter.text.stating(Cue::NoAnswer).is_some(),
        points,
        "It says that there is nothing to do",
    );
}

fn failed_payment(letter: &Letter) -> Option<Finding<'_>> {
    let says = |sentence: &&Sentence| sentence.states(Cue::FailedPayment);
    let mut finding =
        Finding::new(Reason::FailedPayment, letter, Some(letter.text.sentences.iter().find(says)?));
    finding.add(85, "A payment failed");
    calm(&mut finding, -40);
    Some(finding)
}

fn changed_plan(letter: &Letter) -> Option<Finding<'_>> {
    let text = &letter.text;
    let mut finding =
        Finding::new(Reason::ChangedPlan, letter, Some(text.stating(Cue::ChangedPlan)?));
    finding.add(35, "Something is changed or cancelled");
    finding.add_if(
        text.with(Cue::Booking).is_some(),
        25,
        "It is about a booking or an appointment",
    );
    finding.add_if(letter.last_day().is_some(), 12, "It names a day");
    Some(finding)
}

fn bill(letter: &Letter) -> Option<Finding<'_>> {
    let text = &letter.text;
    let overdue = text.stating(Cue::Overdue);
    let mut finding = Finding::new(Reason::Bill, letter, Some(overdue.or(text.with(Cue::Bill))?));
    finding.add(
        if overdue.is_some() { 48 } else { 32 },
        if overdue.is_some() { "Something is overdue" } else { "Something is due" },
    );
    finding.add_if(!text.amounts().is_empty(), 22, "It names a sum");
    finding.add_if(finding.due.is_some(), 12, "It names a day");
    if overdue.is_none() {
        finding.add_if(text.stating(Cue::Automatic).is_some(), -45, "It is paid automatically");
        finding.add_if(text.stating(Cue::Paid).is_some(), -30, "It is paid");
    }
    calm(&mut finding, -40);
    Some(finding)
}

fn signature(letter: &Letter) -> Option<Finding<'_>> {
    let mut finding =
        Finding::new(Reason::Signature, letter, Some(letter.text.stating(Cue::Signature)?));
    finding.add(68, "It waits for your signature");
    calm(&mut finding, -40);
    Some(finding)
}

fn deadline(letter: &Letter) -> Option<Finding<'_>> {
    let text = &letter.text;
    let duties = || text.sentences.iter().filter(|sentence| sentence.states(Cue::Duty));
    let duty = duties().find(|sentence| !sentence.days.is_empty()).or(duties().next());
    let (lacking, consequence) = (text.with(Cue::Lacking), text.with(Cue::Consequence));
    let mut finding =
        Finding::new(Reason::Deadline, letter, Some(duty.or(lacking).or(consequence)?));
    finding.add_if(duty.is_some(), 30, "It gives you something to do");
    finding.add_if(lacking.is_some(), 18, "Something is still missing");
    finding.add_if(consequence.is_some(), 18, "It says what happens otherwise");
    finding.add_if(finding.due.is_some(), 14, "It names a day");
    finding.add_if(
        text.days().any(|named| named.is_deadline && named.day >= letter.day),
        8,
        "It sets a deadline",
    );
    finding.add_if(
        lacking.is_none() && text.stating(Cue::Automatic).is_some(),
        -30,
        "It happens automatically",
    );
    finding.add_if(lacking.is_none() && text.stating(Cue::Paid).is_some(), -15, "It is paid");
    calm(&mut finding, -35);
    Some(finding)
}
