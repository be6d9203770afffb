//! Mail that asks no question and still needs the owner: money, changed plans and deadlines.

use jiff::ToSpan;

use super::audience::{self, Addressee, Seat};
use super::sender::Sender;
use crate::attention::desk::{Desk, Letter};
use crate::attention::finding::{Finding, Reason};
use crate::attention::wording::{Cue, Sentence};

/// A deadline with fewer points comes up only this many days ahead.
const PRESSING: i32 = 75;
const NOTICE_DAYS: i32 = 45;

pub fn find<'a>(desk: &Desk<'_>, letter: &'a Letter, sender: &Sender) -> Vec<Finding<'a>> {
    let seat = audience::seat(letter, &desk.owner);
    let spoken = audience::sentences(letter);
    let is_for_others = spoken.iter().any(|one| one.1 == Addressee::Another);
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
            _ if spoken.iter().any(|one| {
                one.1 == Addressee::Owner
                    && finding.quote.is_some_and(|quote| std::ptr::eq(quote, one.0))
            }) =>
            {
                finding.add(10, super::asks::BY_NAME)
            }
            Seat::Crowd if is_for_each => finding.add(0, "It is to each member of a group"),
            Seat::Crowd if is_soon => finding.add(-8, "It is to a list or to many"),
            _ => finding.add(-35, "It is not to you in particular"),
        }
        let is_chat =
            letter.is_personal() && letter.text.with(Cue::Me).is_some() && sender.is_known;
        finding.add_if(
            is_chat && finding.reason == Reason::Deadline,
            -10,
            "It is a personal mail, not a notice",
        );
        let is_mild = finding.reason == Reason::Deadline && finding.points() < PRESSING;
        if let Some(due) = finding.due.filter(|_| is_mild) {
            finding.opens =
                finding.opens.max(desk.clock.start_of(due.saturating_sub(NOTICE_DAYS.days())));
        }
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
    let text = &letter.text;
    let mut finding =
        Finding::new(Reason::FailedPayment, letter, Some(text.stating(Cue::FailedPayment)?));
    finding.add(85, "A payment failed");
    finding.add_if(
        text.with(Cue::You).is_none() && text.amounts().is_empty(),
        -40,
        "It names neither you nor a sum",
    );
    finding.add_if(
        text.stating(Cue::Paid)
            .is_some_and(|paid| finding.quote.is_some_and(|quote| std::ptr::eq(quote, paid))),
        -45,
        "It has been paid since",
    );
    calm(&mut finding, -40);
    Some(finding)
}

fn changed_plan(letter: &Letter) -> Option<Finding<'_>> {
    let text = &letter.text;
    let said = text.stating(Cue::ChangedPlan);
    let mut finding =
        Finding::new(Reason::ChangedPlan, letter, Some(said.or(text.stating(Cue::Shift))?));
    // "From Friday to Monday" is about Monday.
    if let Some([_, .., new]) = finding.quote.map(|quote| &quote.days[..]) {
        finding.due = Some(new.day);
    }
    match said {
        Some(_) => finding.add(35, "Something is changed or cancelled"),
        None => finding.add(17, "Something may have changed"),
    }
    finding.add_if(
        text.with(Cue::Booking).is_some(),
        20,
        "It is about a booking or an appointment",
    );
    finding.add_if(letter.last_day().is_some(), 12, "It names a day");
    finding.add_if(text.times() > 0, 6 * text.times().min(2) as i32, "It names a time");
    finding.add_if(text.with(Cue::Apology).is_some(), 10, "It apologises, or gives a cause");
    finding.add_if(
        !letter.is_personal()
            && text.stating(Cue::NoAnswer).is_some()
            && text.with(Cue::Apology).is_none(),
        -25,
        "It was your own wish, or changes nothing for you",
    );
    Some(finding)
}

fn bill(letter: &Letter) -> Option<Finding<'_>> {
    let text = &letter.text;
    let overdue = text.stating(Cue::Overdue).filter(|_| !text.amounts().contains("0"));
    let mut finding = Finding::new(Reason::Bill, letter, Some(overdue.or(text.with(Cue::Bill))?));
    finding.add(
        if overdue.is_some() { 48 } else { 32 },
        if overdue.is_some() { "Something is overdue" } else { "Something is due" },
    );
    finding.add_if(!text.amounts().is_empty(), 22, "It names a sum");
    finding.add_if(finding.due.is_some(), 12, "It names a day");
    finding.add_if(
        !letter.is_personal() && finding.quote.is_some_and(|due| !due.days.is_empty()),
        6,
        "It says by when",
    );
    if overdue.is_none() {
        finding.add_if(
            text.amounts().is_empty()
                && text.stating(Cue::Bill).is_none()
                && finding.quote.is_some_and(|due| due.has(Cue::Condition)),
            -20,
            "It is due only under a condition",
        );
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
    let sets_day = |sentence: &&Sentence| {
        !letter.is_personal()
            && sentence.days.iter().any(|named| named.is_deadline)
            && !sentence.has(Cue::Condition)
    };
    let duty = duties().find(|sentence| !sentence.days.is_empty()).or(duties().next());
    let dated = text.body().iter().find(sets_day);
    let (lacking, consequence) = (text.with(Cue::Lacking), text.with(Cue::Consequence));
    let mut finding =
        Finding::new(Reason::Deadline, letter, Some(duty.or(dated).or(lacking).or(consequence)?));
    finding.add_if(duty.is_some(), 30, "It gives you something to do");
    finding.add_if(duty.is_none() && dated.is_some(), 12, "It may give you something to do");
    finding.add_if(lacking.is_some(), 18, "Something is still missing");
    finding.add_if(consequence.is_some(), 18, "It says what happens otherwise");
    finding.add_if(finding.due.is_some(), 14, "It names a day");
    finding.add_if(
        text.days().any(|named| named.is_deadline && named.day >= letter.day),
        8,
        "It sets a deadline",
    );
    finding.add_if(
        lacking.or(consequence.filter(|_| duty.is_some())).is_none()
            && text.stating(Cue::Automatic).is_some(),
        -30,
        "It happens automatically",
    );
    finding.add_if(
        lacking.or(consequence).is_none() && text.stating(Cue::Paid).is_some(),
        -15,
        "It is paid",
    );
    calm(&mut finding, -35);
    Some(finding)
}
