//! Any IMAP server, read-only.

mod connection;
mod fetch;
mod mailbox;
mod survey;
mod sync;

use connection::{Connection, Login};
use hub::Result;
use hub::store::Store;
use hub::text::count;
use serde::{Deserialize, Serialize};

use super::{Access, Audit, Collector, NOT_FETCHED, Run, saved_cursor};
use crate::net::secret::{self, Secret};
use crate::net::{oauth, parse_url};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub url: String,
    pub user: String,
    /// The password or, with `oauth`, the refresh token.
    #[serde(default)]
    pub secret: Secret,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oauth: Option<oauth::Application>,
}

impl Settings {
    fn connect(&self, access: &Access) -> Result<Connection> {
        let (url, secret) = (parse_url(&self.url)?, access.read(&self.secret)?);
        let Some(application) = &self.oauth else {
            return Connection::open(&url, &self.user, &Login::Password(secret));
        };
        let (token, renewed) = application.refresh(&secret)?;
        if let Some(renewed) = renewed.filter(|_| access.given.is_none()) {
            secret::save(&access.file, &renewed)?;
        }
        Connection::open(&url, &self.user, &Login::AccessToken(token))
    }
}

impl Collector for Settings {
    fn kind(&self) -> &'static str {
        "imap"
    }

    fn location(&self) -> String {
        format!("{} at {}", self.user, self.url)
    }

    fn secret(&self) -> Option<&Secret> {
        Some(&self.secret)
    }

    fn test(&self, access: &Access) -> Result<String> {
        let mailboxes = mailbox::list(&mut self.connect(access)?)?;
        let messages = mailboxes
            .iter()
            .filter_map(|mailbox| mailbox.mark.as_ref().ok())
            .map(|mark| mark.messages as usize)
            .sum();
        Ok(format!("{} in {}", count(messages, "message"), count(mailboxes.len(), "folder")))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        sync::sync(self.connect(run.access)?, run)
    }

    fn audit(&self, name: &str, access: &Access, store: &Store) -> Result<Audit> {
        let skipped = saved_cursor::<sync::Cursor>(store, name)?.unwrap_or_default().skipped;
        let (mut connection, mut audit) = (self.connect(access)?, Audit::default());
        for mailbox in mailbox::list(&mut connection)? {
            match survey::survey(&mut connection, &mailbox, None, name, store)? {
                Ok(found) => {
                    audit.listed += found.messages;
                    audit.missing.extend(found.gap.map(|reason| {
                        (format!("part of {}", mailbox::decode(&mailbox.name)), reason)
                    }));
                    let names =
                        found.new.iter().map(|message| sync::name_of(&mailbox, message.uid));
                    audit.missing.extend(names.map(|name| {
                        (
                            name.clone(),
                            skipped.get(&name).map_or(NOT_FETCHED, String::as_str).to_owned(),
                        )
                    }));
                }
                Err(reason) => audit
                    .missing
                    .push((format!("all of {}", mailbox::decode(&mailbox.name)), reason)),
            }
        }
        Ok(audit)
    }
}
