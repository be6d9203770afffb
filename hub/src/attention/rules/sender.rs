//! What the owner's history says of a sender, and what strangers' mail gives away.

use crate::Result;
use crate::attention::desk::{Desk, Letter};
use crate::attention::finding::{Finding, Reason};
use crate::attention::owner::name_words;
use crate::attention::wording::Cue;
use crate::mail::{Origin, Person};

/// Anyone can have an address there, so it says nothing about who they are.
const PUBLIC: &str = "gmail googlemail outlook hotmail live msn yahoo ymail icloud me mac aol proton protonmail \
    pm fastmail gmx web t-online posteo mailbox freenet orange free laposte sfr wanadoo comcast bigpond mail";
/// Words that forgers add to a real firm's name.
const DISGUISES: [&str; 12] = [
    "verif", "secur", "sicher", "login", "account", "support", "update", "confirm", "alert",
    "quota", "-pay", "status",
];

/// How the mailboxes that send newsletters and offers start.
const CAMPAIGNS: &str = "news offer offre ofert angebot promo deal marketing editor digest weekly \
                         daily letter lettre boletin events give donat";

pub struct Sender {
    /// The owner has written to them, or they are at the owner's own firm.
    pub is_known: bool,
}

fn is_public(domain: &str) -> bool {
    let first = domain.split('.').next();
    PUBLIC.split_whitespace().any(|name| {
        first == Some(name) && domain.matches('.').count() < 2 + usize::from(name != "mail")
    })
}

/// The same for any two who are at one firm, and for few others.
pub fn firm(person: &Person) -> String {
    let domain = person.domain();
    if is_public(domain) {
        person.address.clone()
    } else {
        psl::domain_str(domain).unwrap_or(domain).to_owned()
    }
}

/// Whether two people are at one firm: the same domain, or one below the other.
pub fn is_same_firm(one: &Person, other: &Person) -> bool {
    let (a, b) = (one.domain(), other.domain());
    let is_below = |low: &str, high: &str| {
        low.strip_suffix(high)
            .is_some_and(|rest| rest.ends_with('.') && rest.matches('.').count() == 1)
    };
    one.address == other.address
        || (!is_public(a) && !is_public(b) && (a == b || is_below(a, b) || is_below(b, a)))
}

impl Sender {
    pub fn of(desk: &Desk<'_>, letter: &Letter) -> Result<Self> {
        let mut is_known = false;
        for own in &desk.owner.addresses {
            is_known |= desk.store.has_written(own, &letter.from.address)?
                || (own.ends_with(&format!("@{}", letter.from.domain()))
                    && is_same_firm(
                        &letter.from,
                        &Person { name: String::new(), address: own.clone() },
                    ));
        }
        Ok(Self { is_known: is_known && !letter.mail.suspect })
    }

    /// Takes points from what sellers and forgers write.
    pub fn doubt(&self, desk: &Desk<'_>, finding: &mut Finding<'_>) {
        let (letter, text) = (finding.letter, &finding.letter.text);
        // A seller's follow-up gives nothing away that their first mail did.
        let thread = &desk.threads[&letter.signal.document].letters;
        let earlier =
            || thread.iter().filter(|one| one.from == letter.from && one.date <= letter.date);
        let count = |cue| earlier().map(|one| one.text.count(cue)).sum::<usize>().min(3) as i32;
        let is_brief = letter.last_day().is_none_or(|day| day == letter.day);
        finding.add_if(
            text.with(Cue::SignIn).is_some()
                && !(letter.is_personal()
                    && text.with(Cue::SignIn).is_some_and(|about| {
                        finding
                            .quote
                            .is_some_and(|ask| !std::ptr::eq(ask, about) && ask.is_question())
                    }))
                && is_brief
                && finding.reason != Reason::Signature
                && finding.reason != Reason::FailedPayment,
            -35,
            "It is about signing in",
        );
        let mailbox = letter.from.address.split('@').next().unwrap_or_default();
        finding.add_if(
            CAMPAIGNS.split_whitespace().any(|name| mailbox.starts_with(name))
                && letter.mail.origin == Origin::Bulk,
            -30,
            "It comes from a campaign's address",
        );
        // Lists break the sender's signature, so there a failed check means little.
        finding.add_if(
            letter.mail.suspect && letter.mail.origin != Origin::Discussion,
            -60,
            "Your mail server took it for forged or for spam",
        );
        if letter.mail.origin != Origin::Person || !self.is_known {
            let each = match finding.reason {
                _ if letter.mail.origin == Origin::Bulk => -20,
                Reason::Question | Reason::Request => -18,
                _ => -10,
            };
            finding.add_if(
                count(Cue::Promotion) > 0,
                each * count(Cue::Promotion),
                "It reads like advertising",
            );
        }
        if self.is_known {
            return;
        }
        if letter.mail.origin != Origin::Automated
            && letter.mail.origin != Origin::Bulk
            && !matches!(finding.reason, Reason::Bill | Reason::FailedPayment | Reason::Signature)
        {
            finding.add_if(
                count(Cue::Pitch) > 0,
                -26 * count(Cue::Pitch),
                "It reads like a stranger's sales pitch",
            );
        }
        finding.add_if(
            count(Cue::Pitch) > 0 && earlier().count() > 1,
            -15,
            "A stranger follows up on their own pitch",
        );
        let is_disguised = letter
            .from
            .domain()
            .split('.')
            .any(|part| part.contains('-') && DISGUISES.iter().any(|word| part.contains(word)));
        let signs = count(Cue::Fraud) + i32::from(is_disguised);
        finding.add_if(signs > 0, 15 - 25 * signs, "It reads like fraud");
        if finding.points() > 0 && letter.mail.origin == Origin::Person && count(Cue::Fraud) > 0 {
            let name = name_words(&letter.from.name);
            let is_namesake = |other: &Letter| {
                other.from.address != letter.from.address
                    && !other.from.name.is_empty()
                    && name_words(&other.from.name) == name
            };
            finding.add_if(
                desk.letters().any(is_namesake),
                -40,
                "It uses a known name from another address",
            );
        }
    }
}
