//! The server's mailboxes, and what each one says about its own state.

use async_imap::imap_proto::{
    MailboxDatum, MailboxListData, NameAttribute, Response, StatusAttribute,
};
use hub::{Result, label};
use serde::{Deserialize, Serialize};

use super::connection::Connection;
use net::fault;

pub const GMAIL: &str = "X-GM-EXT-1";

pub struct Mailbox {
    /// As the server spells it.
    pub name: String,
    /// `None` for Gmail's All Mail, whose messages name their own labels.
    pub label: Option<String>,
    /// The error is why the server would not say.
    pub mark: Result<Mark, String>,
}

/// While this stays the same, no mail has come or gone. With a `modseq`, no flag has changed either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub validity: u32,
    pub next: u32,
    pub messages: u32,
    pub unseen: u32,
    /// 0 without CONDSTORE.
    pub modseq: u64,
}

impl Mailbox {
    pub fn quoted(&self) -> String {
        format!("\"{}\"", self.name.replace('\\', "\\\\").replace('"', "\\\""))
    }
}

/// The parser leaves a quoted string's backslashes in.
pub fn unescape(text: &str) -> String {
    text.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}

/// Modified UTF-7 as text. The library panics on bad base64, so that is left as it is.
pub fn decode(name: &str) -> String {
    let is_valid = |run: &str| {
        run.split_once('-').is_some_and(|(digits, _)| {
            use base64::Engine;
            base64::engine::general_purpose::STANDARD_NO_PAD
                .decode(digits.replace(',', "/"))
                .is_ok()
        })
    };
    if name.contains('&') && name.split('&').skip(1).all(is_valid) {
        utf7_imap::decode_utf7_imap(name.to_owned())
    } else {
        name.to_owned()
    }
}

/// Every mailbox worth reading, the inbox first.
pub fn list(connection: &mut Connection) -> Result<Vec<Mailbox>> {
    let with_roles = connection.has("LIST-EXTENDED") && connection.has("SPECIAL-USE");
    connection.send(if with_roles {
        r#"LIST "" "*" RETURN (SPECIAL-USE)"#
    } else {
        r#"LIST "" "*""#
    })?;
    let (mut mailboxes, is_gmail) = (Vec::new(), connection.has(GMAIL));
    connection
        .receive(|response| {
            if let Response::MailboxData(MailboxDatum::List(listed)) = response {
                mailboxes.extend(read(listed, is_gmail));
            }
            Ok(())
        })?
        .map_err(|reason| fault(format!("the mailboxes could not be listed: {reason}")))?;
    if is_gmail && mailboxes.iter().all(|mailbox| mailbox.label.is_some()) {
        return Err(fault(
            "Gmail hides All Mail, so archived mail would be missed; turn on \"Show in IMAP\" for \
             it under Settings > Labels",
        ));
    }
    if mailboxes.is_empty() {
        return Err(fault("the server listed no mailbox, not even INBOX"));
    }
    mailboxes.sort_by_key(|mailbox| {
        (
            mailbox.name != "INBOX",
            is_gmail && mailbox.label.is_some(),
            mailbox.label.as_deref() != Some(label::SENT),
            mailbox.name.clone(),
        )
    });
    mailboxes.dedup_by(|a, b| a.name == b.name);
    mailboxes.chunks_mut(100).try_for_each(|mailboxes| ask_status(connection, mailboxes))?;
    Ok(mailboxes)
}

fn read(listed: &MailboxListData<'_>, is_gmail: bool) -> Option<Mailbox> {
    // Gmail's folders are views of All Mail, which leaves out only Spam and Trash.
    let is_own = |role: &NameAttribute<'_>| {
        matches!(role, NameAttribute::All | NameAttribute::Junk | NameAttribute::Trash)
    };
    if is_gmail && !listed.name_attributes.iter().any(is_own) {
        return None;
    }
    let name = unescape(&listed.name);
    let mut label =
        Some(label::named(&decode(&name).replace(listed.delimiter.as_deref().unwrap_or("/"), "/")));
    for attribute in &listed.name_attributes {
        label = match attribute {
            NameAttribute::NoSelect => return None,
            NameAttribute::Extension(other) if other.eq_ignore_ascii_case("\\NonExistent") => {
                return None;
            }
            NameAttribute::All => None,
            NameAttribute::Sent => Some(label::SENT.into()),
            NameAttribute::Drafts => Some(label::DRAFTS.into()),
            NameAttribute::Junk => Some(label::SPAM.into()),
            NameAttribute::Trash => Some(label::TRASH.into()),
            _ => label,
        };
    }
    Some(Mailbox { name, label, mark: Err("the server gave no status".into()) })
}

fn ask_status(connection: &mut Connection, mailboxes: &mut [Mailbox]) -> Result<()> {
    let modseq = if connection.has("CONDSTORE") || connection.has("QRESYNC") {
        " HIGHESTMODSEQ"
    } else {
        ""
    };
    for mailbox in &*mailboxes {
        connection.send(&format!(
            "STATUS {} (MESSAGES UIDNEXT UIDVALIDITY UNSEEN{modseq})",
            mailbox.quoted()
        ))?;
    }
    for at in 0..mailboxes.len() {
        let verdict = connection.receive(|response| {
            if let Response::MailboxData(MailboxDatum::Status { mailbox: name, status }) = response
                && let Some(mailbox) =
                    mailboxes.iter_mut().find(|mailbox| mailbox.name == unescape(name))
            {
                mailbox.mark = mark(status).ok_or_else(|| "the server gave half a status".into());
            }
            Ok(())
        })?;
        if let (Err(reason), Err(unknown)) = (verdict, &mut mailboxes[at].mark) {
            *unknown = reason;
        }
    }
    Ok(())
}

fn mark(status: &[StatusAttribute]) -> Option<Mark> {
    let (mut mark, mut counted) = (Mark::default(), false);
    for attribute in status {
        match *attribute {
            StatusAttribute::UidValidity(validity) => mark.validity = validity,
            StatusAttribute::UidNext(next) => mark.next = next,
            StatusAttribute::Messages(messages) => (mark.messages, counted) = (messages, true),
            StatusAttribute::Unseen(unseen) => mark.unseen = unseen,
            StatusAttribute::HighestModSeq(modseq) => mark.modseq = modseq,
            _ => {}
        }
    }
    counted.then_some(mark)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_decoded_and_broken_ones_are_left_alone() {
        assert_eq!(decode("Entw&APw-rfe &- R&AOk-sum&AOk-s"), "Entwürfe & Résumés");
        assert_eq!(decode("Q&A - old"), "Q&A - old");
        assert_eq!(unescape(r#"a\"b\\c"#), r#"a"b\c"#);
    }
}
