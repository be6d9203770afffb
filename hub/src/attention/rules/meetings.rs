//! Invitations, cancellations and bounces, which a mail's structure tells.

use jiff::SignedDuration;

use crate::attention::WINDOW;
use crate::attention::desk::{Desk, Letter, Pile};
use crate::attention::finding::{Finding, Reason};
use crate::mail::{Meeting, Origin};
use crate::{Details, Kind, Result};

pub fn find<'a>(desk: &Desk<'_>, letter: &'a Letter) -> Result<Finding<'a>> {
    let is_invitation = letter.mail.origin == Origin::Invitation;
    let mut finding = Finding::new(
        if is_invitation { Reason::Invitation } else { Reason::ChangedPlan },
        letter,
        None,
    );
    finding.add(
        if is_invitation { 62 } else { 66 },
        if is_invitation { "It is an invitation" } else { "It cancels an event" },
    );
    let Some(meeting) = letter.mail.meeting.as_deref() else { return Ok(finding) };
    finding.due = Some(meeting.start.day(desk.clock));
    let is_today =
        matches!(meeting.start, crate::calendar::Time::Day(day) if day == desk.clock.today());
    // A series that began long ago can be news all the same.
    let is_news = meeting.repeats
        && desk.clock.now - WINDOW < letter.date.max(meeting.start.instant(desk.clock));
    if meeting.start.instant(desk.clock) < desk.clock.now && !is_news && !is_today {
        finding.close("The event is over");
    }
    for other in
        desk.pile(Pile::Meeting(meeting.uid.clone())).filter(|other| other.date >= letter.date)
    {
        match other.mail.origin {
            Origin::Response if other.own => finding.close("You answered it"),
            Origin::Invitation | Origin::Cancellation
                if (other.date, other.signal.key) > (letter.date, letter.signal.key) =>
            {
                finding.close("A later mail replaces it")
            }
            _ => {}
        }
    }
    if is_invitation && is_answered_in_calendar(desk, meeting)? {
        finding.close("Your calendar shows it as answered");
    }
    Ok(finding)
}

fn is_answered_in_calendar(desk: &Desk<'_>, meeting: &Meeting) -> Result<bool> {
    let start = meeting.start.instant(desk.clock);
    let end = start.saturating_add(SignedDuration::from_secs(1)).unwrap_or(start);
    Ok(desk.store.current(Kind::Event, &(start..end))?.iter().any(|signal| match &signal.details {
        Details::Event(series) if series.uid == meeting.uid => !series
            .entries
            .iter()
            .flat_map(|entry| &entry.unanswered_by)
            .any(|invited| desk.owner.addresses.contains(invited)),
        _ => false,
    }))
}

pub fn bounce<'a>(desk: &'a Desk<'_>, letter: &'a Letter, thread: &'a [Letter]) -> Finding<'a> {
    let mut finding = Finding::new(Reason::Bounce, letter, None);
    finding.due = None;
    finding.add(80, "Your mail was not delivered");
    let report = letter.typed.to_lowercase();
    let named = report
        .split(|c: char| c.is_whitespace() || "<>():;,\"".contains(c))
        .map(|word| word.trim_end_matches('.'));
    let failed: Vec<&str> = named
        .filter(|word| word.contains('@') && !desk.owner.addresses.iter().any(|own| own == word))
        .collect();
    let own = || desk.letters().filter(|other| other.own);
    let sent = own()
        .filter(|other| other.date <= letter.date)
        .filter(|other| other.recipients().any(|to| failed.contains(&to.address.as_str())))
        .max_by_key(|other| other.date);
    let sent = sent.or(thread.iter().rfind(|other| other.own && other.date <= letter.date));
    if let Some(sent) = sent {
        finding.who = sent
            .recipients()
            .find(|to| failed.contains(&to.address.as_str()))
            .or(sent.recipients().next())
            .unwrap_or(finding.who);
    }
    let is_resent = |other: &Letter| {
        let is_alike = |to: &crate::mail::Person| {
            failed.iter().any(|wrong| strsim::levenshtein(wrong, &to.address) <= 3)
        };
        other.date > letter.date
            && (other.recipients().any(is_alike)
                || sent.is_some_and(|sent| {
                    crate::mail::topic(&sent.signal.title)
                        == crate::mail::topic(&other.signal.title)
                }))
    };
    if own().any(is_resent) {
        finding.close("You sent it again");
    }
    finding
}
