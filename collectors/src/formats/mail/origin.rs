//! Tells people's mail from machines' and forgers', by its headers.

use hub::Details;
use hub::mail::{Meeting, Origin, Person};
use mail_parser::{Message, MessagePart, MimeHeaders};

use super::header;
use crate::formats::ics;

/// Mailboxes that no person reads, by the words in their names.
const ROBOTS: &str = "noreply donotreply nepasrepondre noresponder notification notifications notify \
    alert alerts mailer bounce billing feedback receipts newsletter news automated system";
const AWAY: [&str; 9] = [
    "automatic reply",
    "auto-reply",
    "autoreply",
    "out of office",
    "out of the office",
    "automatische antwort",
    "abwesenheit",
    "réponse automatique",
    "respuesta automática",
];
/// An invitation is a few kilobytes. A whole calendar as an attachment is none.
const LARGEST_INVITATION: usize = 256 << 10;

pub fn of(message: &Message<'_>, from: Option<&Person>, subject: &str) -> Origin {
    let value = |name: &str| header(message, name).map(str::to_ascii_lowercase);
    let mailbox = from.and_then(|from| from.address.split('@').next()).unwrap_or_default();
    let automatic = value("Auto-Submitted").filter(|kind| kind != "no");
    let precedence = value("Precedence").unwrap_or_default();
    let is_report = |kind: &str| {
        message
            .content_type()
            .and_then(|found| found.attribute("report-type"))
            .is_some_and(|found| found.eq_ignore_ascii_case(kind))
    };
    let subject = subject.to_lowercase();

    if is_report("delivery-status")
        || mailbox == "mailer-daemon"
        || (mailbox == "postmaster" && subject.starts_with("undeliver"))
        || value("X-Failed-Recipients").is_some()
    {
        let says = |action: &str| {
            let line = format!("Action: {action}");
            memchr::memmem::find(&message.raw_message, line.as_bytes()).is_some()
        };
        let is_harmless = subject.contains("delay")
            || (["delayed", "delivered", "relayed"].into_iter().any(says) && !says("failed"));
        return if is_harmless { Origin::AutoReply } else { Origin::Bounce };
    }
    match calendar(message).and_then(method).as_deref() {
        Some("REQUEST") => return Origin::Invitation,
        Some("CANCEL") => return Origin::Cancellation,
        Some("REPLY") => return Origin::Response,
        _ => {}
    }
    let squeezed = mailbox.replace(['-', '_', '.'], "");
    let is_robot = || {
        squeezed.contains("noreply")
            || mailbox
                .split(['-', '_', '.', '+'])
                .chain([squeezed.as_str()])
                .any(|word| ROBOTS.split_whitespace().any(|robot| robot == word))
    };
    if automatic.as_ref().is_some_and(|kind| kind.starts_with("auto-replied"))
        || value("X-Autoreply").is_some()
        || precedence == "auto_reply"
        || is_report("disposition-notification")
        || AWAY.iter().any(|start| subject.starts_with(start))
    {
        Origin::AutoReply
    } else if (value("List-Post").is_some_and(|post| post != "no") || precedence == "list")
        && !is_robot()
    {
        Origin::Discussion
    } else if value("List-Id").or_else(|| value("List-Unsubscribe")).is_some()
        || matches!(precedence.as_str(), "bulk" | "list" | "junk")
    {
        Origin::Bulk
    } else if automatic.is_some() || is_robot() {
        Origin::Automated
    } else {
        Origin::Person
    }
}

pub fn list(message: &Message<'_>) -> Option<String> {
    let id = header(message, "List-Id")?;
    let id = id.rsplit_once('<').map_or(id, |(_, id)| id).trim_end_matches('>');
    Some(hub::text::one_line(id).to_lowercase()).filter(|id| !id.is_empty())
}

/// Only the topmost result counts, which is the owner's own server's.
pub fn is_suspect(message: &Message<'_>) -> bool {
    let has = |name: &str, word: &str| {
        header(message, name).is_some_and(|value| value.to_ascii_lowercase().contains(word))
    };
    let failed = |check: &str| has("Authentication-Results", check);
    failed("dmarc=fail")
        || ((failed("spf=fail") || failed("spf=softfail")) && !failed("dkim=pass"))
        || has("X-Spam-Flag", "yes")
}

/// Servers add these on the way, so the copy that its author kept has none.
pub fn has_travelled(message: &Message<'_>) -> bool {
    ["Received", "Delivered-To", "Authentication-Results", "Return-Path"]
        .iter()
        .any(|name| header(message, name).is_some())
}

fn calendar<'a>(message: &'a Message<'_>) -> Option<&'a MessagePart<'a>> {
    message.parts.iter().find(|part| {
        let is_named =
            part.attachment_name().is_some_and(|name| name.to_ascii_lowercase().ends_with(".ics"));
        (part.is_content_type("text", "calendar")
            || part.is_content_type("application", "ics")
            || is_named)
            && part.len() <= LARGEST_INVITATION
    })
}

fn method(part: &MessagePart<'_>) -> Option<String> {
    let written = || {
        let mut lines = part.contents().split(|&byte| byte == b'\n');
        std::str::from_utf8(lines.find_map(|line| line.strip_prefix(b"METHOD:"))?).ok()
    };
    let method = part.content_type()?.attribute("method").or_else(written)?;
    Some(method.trim().to_ascii_uppercase())
}

pub fn meeting(message: &Message<'_>) -> Option<Meeting> {
    let item = ics::split(calendar(message)?.contents()).ok()?.into_iter().next()?;
    let Details::Event(series) = ics::read(&item.text).ok()?.content.details else { return None };
    let entry = series.entries.into_iter().next()?;
    Some(Meeting { uid: series.uid, repeats: !entry.rules.is_empty(), start: entry.start })
}

/// An attached calendar that invites to nothing, as airlines and restaurants send, and whether it withdraws one.
pub fn published_calendar<'a>(message: &'a Message<'_>) -> Option<(&'a [u8], bool)> {
    let part = calendar(message)?;
    match method(part).as_deref() {
        None | Some("PUBLISH") => Some((part.contents(), false)),
        Some("CANCEL") => Some((part.contents(), true)),
        Some(_) => None,
    }
}
