//! What is kept of a mail's headers.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mail {
    pub from: Option<Person>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub to: Vec<Person>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cc: Vec<Person>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered_to: Option<String>,
    pub message_id: Option<String>,
    /// The ids in References and In-Reply-To.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    pub origin: Origin,
    /// Its List-Id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<String>,
    /// The owner's server took it for forged or for spam.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub suspect: bool,
    /// No server has passed it on, as with the copy that its author keeps.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_first_copy: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meeting: Option<Box<Meeting>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bookings: Vec<crate::bookings::Booking>,
}

/// The event that a mail invites to, cancels or answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meeting {
    pub uid: String,
    pub start: crate::calendar::Time,
    pub repeats: bool,
}

/// What sent a mail, as far as its headers tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    #[default]
    Person,
    /// A person writing to a mailing list.
    Discussion,
    /// A newsletter or campaign.
    Bulk,
    /// A program writing to this one reader: a receipt, an alert.
    Automated,
    AutoReply,
    Bounce,
    Invitation,
    Cancellation,
    /// A yes or no to an invitation.
    Response,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// In lower case.
    pub address: String,
}

impl Person {
    pub fn domain(&self) -> &str {
        self.address.rsplit_once('@').map_or("", |(_, domain)| domain)
    }
    /// The name, or the address of someone who gave none.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.address } else { &self.name }
    }
}

impl fmt::Display for Person {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name.is_empty() || self.address.is_empty() {
            out.write_str(self.label())
        } else {
            write!(out, "{} <{}>", self.name, self.address)
        }
    }
}

/// People as a header lists them.
pub fn list(people: &[Person]) -> String {
    people.iter().map(Person::to_string).collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub size: usize,
}

/// A subject without its leading "Re:", "Fwd:" and their translations.
pub fn topic(subject: &str) -> &str {
    const MARKS: [&str; 12] =
        ["re", "fw", "fwd", "aw", "wg", "sv", "vs", "tr", "rv", "res", "enc", "antw"];
    let mut rest = subject.trim();
    while let Some((mark, tail)) = rest.split_once(':')
        && MARKS.iter().any(|known| known.eq_ignore_ascii_case(mark.trim_end()))
    {
        rest = tail.trim_start();
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topic_drops_reply_marks_only() {
        assert_eq!(topic("RE: AW : Fwd: Bread: second try"), "Bread: second try");
        assert_eq!(topic("Review: chapter 2"), "Review: chapter 2");
    }
}
