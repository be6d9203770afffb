//! Tells people's mail from machines', by its headers.

use hub::mail::{Origin, Person};
use mail_parser::{Message, MimeHeaders};

use super::header;

/// Mailboxes that no person reads, by the words in their names.
const ROBOTS: &str = "noreply donotreply notification notifications notify alert alerts mailer bounce \
    billing feedback receipts newsletter news automated system";
const AWAY: [&str; 8] = [
    "automatic reply",
    "auto-reply",
    "autoreply",
    "out of office",
    "automatische antwort",
    "abwesenheit",
    "réponse automatique",
    "respuesta automática",
];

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
    let method = message
        .parts
        .iter()
        .filter(|part| part.is_content_type("text", "calendar"))
        .find_map(|part| part.content_type()?.attribute("method"));
    let subject = subject.to_lowercase();

    if is_report("delivery-status")
        || mailbox == "mailer-daemon"
        || value("X-Failed-Recipients").is_some()
    {
        return if subject.contains("delay") { Origin::AutoReply } else { Origin::Bounce };
    }
    match method.map(str::to_ascii_uppercase).as_deref() {
        Some("REQUEST") => return Origin::Invitation,
        Some("CANCEL") => return Origin::Cancellation,
        _ => {}
    }
    let squeezed = mailbox.replace(['-', '_', '.'], "");
    if automatic.as_ref().is_some_and(|kind| {
        kind.starts_with("auto-replied")
            || (value("In-Reply-To").is_some() && value("List-Unsubscribe").is_none())
    }) || value("X-Autoreply").is_some()
        || is_report("disposition-notification")
        || AWAY.iter().any(|start| subject.starts_with(start))
    {
        Origin::AutoReply
    } else if value("List-Id").or_else(|| value("List-Unsubscribe")).is_some()
        || matches!(precedence.as_str(), "bulk" | "list" | "junk")
    {
        Origin::Bulk
    } else if automatic.is_some()
        || squeezed.contains("noreply")
        || mailbox
            .split(['-', '_', '.', '+'])
            .chain([squeezed.as_str()])
            .any(|word| ROBOTS.split_whitespace().any(|robot| robot == word))
    {
        Origin::Automated
    } else {
        Origin::Person
    }
}
