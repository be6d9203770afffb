//! Turns what the rules find in a thread into its one case.

use super::cards::Card;
use super::desk::{Desk, Letter, Thread};
use super::finding::{Evidence, Finding, Reason, THRESHOLD};
use super::wording::Cue;
use super::{Case, Item, Scored, Settings, Standing, decisions, rules};
use crate::store::{Opinion, Scope};
use crate::{Kind, Result, mail, text};

/// With these points a thread is worth a model's look, though the rules pass it over.
const NEAR_MISS: i32 = 25;
/// With this score from a model, such a thread is an item.
const PROMOTED_AT: u8 = 70;

pub fn case(desk: &Desk<'_>, thread: &Thread, settings: &Settings) -> Result<Option<Case>> {
    let Some(newest) = thread.letters.last() else { return Ok(None) };
    let standing = |finding: &Finding<'_>| match finding.reason {
        _ if finding.points() < THRESHOLD => Standing::Quiet,
        _ if finding.opens > desk.clock.now
            && (finding.letter.own || finding.opens > finding.letter.arrival.at) =>
        {
            Standing::Later
        }
        Reason::Waiting => Standing::Waiting,
        _ => Standing::NeedsYou,
    };
    let mut findings = rules::findings(desk, &thread.letters)?;
    let mut muted = Vec::new();
    for finding in findings.iter_mut().filter(|finding| finding.points() >= THRESHOLD) {
        let about = desk.store.decisions_about(&finding.who.address)?;
        muted.extend(about.iter().any(|one| one.scope == Scope::Sender).then_some(finding.who));
        finding.evidence.extend(decisions::lesson(&about, finding));
    }
    // Of what is closed, the strongest explains best why the thread is quiet.
    let strength =
        |finding: &Finding<'_>| finding.evidence.iter().map(|one| one.points.max(0)).sum::<i32>();
    let best = findings.into_iter().min_by_key(|one| {
        {
            // What a notice is about says more than that it asks for something.
            let is_plain_ask = matches!(one.reason, Reason::Question | Reason::Request)
                && !one.letter.is_personal()
                || one.reason == Reason::Request
                    && one.letter.text.stating(Cue::Signature).is_some();
            (
                if muted.contains(&one.who) {
                    standing(one).max(Standing::Muted)
                } else {
                    standing(one)
                },
                one.points() < NEAR_MISS,
                is_plain_ask && one.points() >= THRESHOLD,
                -one.points().max(NEAR_MISS),
                -strength(one),
            )
        }
    });
    let finding = best.unwrap_or_else(|| {
        let mut finding = Finding::new(Reason::Request, newest, None);
        finding.add(
            0,
            if newest.own {
                "You wrote last, and asked for nothing"
            } else {
                "It is an automatic reply"
            },
        );
        finding
    });
    let signals = thread.members.iter().map(|signal| signal.key).collect();
    let mut case = Case::new(
        item(&finding, thread, settings),
        standing(&finding),
        finding.evidence.clone(),
        signals,
    );
    decisions::apply_to_thread(desk, thread, &finding, &mut case)?;

    let is_near_miss =
        case.standing == Standing::Quiet && finding.points() >= NEAR_MISS && !finding.letter.own;
    if settings.has_model && (case.standing == Standing::NeedsYou || is_near_miss) {
        case.card = Card::of_thread(thread, finding.letter, !is_near_miss, settings);
    }
    if let Some(card) = &case.card {
        case.item.scored = Scored::Unscored;
        if let Some(opinion) = desk.store.opinion(&card.digest)? {
            heed(&mut case, opinion);
        }
    }
    Ok(Some(case.ranked(desk.clock)))
}

/// A model has read strangers' words. So it may add an item and reorder the list, but never take one off.
fn heed(case: &mut Case, opinion: Opinion) {
    let says = format!("{} scores it {}", opinion.model, opinion.score);
    if case.standing == Standing::NeedsYou {
        case.ranking.push(Evidence::new(((i32::from(opinion.score) - 60) / 2).max(-10), says));
    } else if opinion.score >= PROMOTED_AT {
        case.evidence.push(Evidence::new(THRESHOLD - super::finding::total(&case.evidence), says));
        case.standing = Standing::NeedsYou;
        case.item.why = format!("{} may need you, a model thinks", case.item.who);
    } else {
        case.evidence.push(Evidence::new(0, says));
    }
    case.item.scored = Scored::Model;
    case.item.note = Some(opinion.reason).filter(|reason| !reason.is_empty());
    case.item.due = case.item.due.or(opinion.due);
}

fn item(finding: &Finding<'_>, thread: &Thread, settings: &Settings) -> Item {
    let (letter, who) = (finding.letter, text::shorten(finding.who.label(), 60));
    let why = match finding.reason {
        Reason::FailedPayment => format!("{who} could not take a payment"),
        Reason::ChangedPlan => format!("{who} changed a plan"),
        Reason::Bounce if *finding.who == letter.from => "Your mail was not delivered".to_owned(),
        Reason::Bounce => format!("Your mail did not reach {who}"),
        Reason::Question => format!("{who} asked you a question"),
        Reason::Invitation => format!("{who} invited you"),
        Reason::Bill => format!("{who} sent a bill"),
        Reason::Deadline => format!("{who} needs you to act"),
        Reason::Signature => format!("{who} needs your signature"),
        Reason::Promise => format!("You promised {who}"),
        Reason::Reminder => "A note to yourself".to_owned(),
        Reason::Waiting => format!("No answer from {who}"),
        _ => format!("{who} asked you for something"),
    };
    // A bounce's own subject says nothing about which mail it was.
    let sent = thread.letters.iter().find(|sent| sent.own && finding.reason == Reason::Bounce);
    let title = mail::topic(&sent.unwrap_or(letter).signal.title);
    let quote =
        finding.quote.map(|sentence| sentence.text.as_str()).filter(|quote| *quote != title);
    Item {
        why,
        who,
        quote: text::shorten(quote.unwrap_or_default(), 180),
        date: letter.date,
        latest: thread.letters.last().unwrap_or(letter).date,
        due: finding.due,
        url: link(letter, settings),
        message_ids: thread
            .members
            .iter()
            .filter_map(|one| one.mail()?.message_id.clone())
            .collect(),
        ..Item::new(letter.signal.id, Kind::Mail, title, finding.reason, finding.opens)
    }
}

fn link(letter: &Letter, settings: &Settings) -> Option<String> {
    let sources = letter.places.0.iter().map(|place| place.source.as_str()).chain([""]);
    let pattern = sources.into_iter().find_map(|source| settings.mail_links.get(source))?;
    let id = percent_encoding::utf8_percent_encode(
        letter.mail.message_id.as_ref()?,
        percent_encoding::NON_ALPHANUMERIC,
    );
    Some(pattern.replace("{id}", &id.to_string()))
}
