//! Any IMAP server, read-only.

mod connection;
mod download;
mod fetch;
mod mailbox;
mod survey;
mod sync;

use connection::{Connection, Login};
use hub::Result;
use hub::store::Store;
use hub::text::count;
use serde::{Deserialize, Serialize};

use super::{Access, Audit, Collector, Given, NOT_FETCHED, Run, Setup, register, saved_cursor};
use net::secret::{self, Secret};
use net::{oauth, parse_url};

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

impl Setup for Settings {
    const KIND: &str = "imap";
    const ABOUT: &str =
        "Mail from any IMAP server: --url imaps://host or imap://host:port, and --user";
    const OPTIONS: &[(&str, &str)] = &[
        ("client-id", "For Outlook: the id of your registered application"),
        ("authority", "For Outlook: where the sign-in is, if your organisation has its own"),
    ];

    fn new(given: &mut Given) -> Result<Self, String> {
        let (url, user, secret) =
            (given.url()?, given.need("user", "Your address or login")?, given.secret());
        let authority = given.take("authority").unwrap_or(oauth::MICROSOFT.into());
        let oauth =
            given.take("client-id").map(|client_id| oauth::Application { client_id, authority });
        if oauth.is_some() && secret != Secret::File {
            return Err("Outlook's token changes at every sync, so hub keeps it; give \
                        --client-id alone"
                .into());
        }
        Ok(Self { url, user, secret, oauth })
    }
}
register!(Settings);

impl Collector for Settings {
    fn location(&self) -> String {
        format!("{} at {}", self.user, self.url)
    }

    fn secret(&self) -> Option<&Secret> {
        Some(&self.secret)
    }

    fn owner(&self) -> Option<&str> {
        Some(&self.user)
    }

    fn sign_in(&self, tell: &dyn Fn(&str)) -> Result<Option<secrecy::SecretString>> {
        let show = |page: &str, code: &str| tell(&format!("Open {page} and enter the code {code}"));
        self.oauth.as_ref().map(|application| application.sign_in(show)).transpose()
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

    fn audit(&self, name: &str, access: &Access, store: &Store) -> Result<Option<Audit>> {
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
        Ok(Some(audit))
    }
}
