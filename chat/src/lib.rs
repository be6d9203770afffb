//! Chat with the owner. Each service only carries messages: what they mean is decided once, elsewhere.

mod discord;
mod inbox;
mod ledger;
mod message;
mod outbox;
mod telegram;

use std::time::Duration;

use hub::Result;
pub use inbox::{Attachment, Content, Inbound};
pub use ledger::{Action, Ledger};
use message::Part;
pub use message::{Button, Message, escape};
use net::secret::Secret;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

/// The largest file that is taken from a chat. Telegram hands out no larger one.
pub const LARGEST_FILE: usize = 20 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Discord,
    Telegram,
}

/// `[chat.SERVICE]` in the configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub token: Secret,
    /// Another server than the service's own, such as a Bot API server of one's own.
    pub url: Option<String>,
}

#[derive(Debug)]
pub enum Failure {
    /// It is worth another try, after the pause if the service named one.
    Passing(String, Option<Duration>),
    /// This request will never work.
    Refused(String),
    /// Nothing will work until the owner acts.
    Fatal(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Passing(reason, _) | Self::Refused(reason) | Self::Fatal(reason)) = self;
        out.write_str(reason)
    }
}

impl From<hub::Error> for Failure {
    fn from(error: hub::Error) -> Self {
        Self::Passing(error.to_string(), None)
    }
}

/// What a listener needs of the daemon.
pub trait Listener: Sync {
    fn now(&self) -> jiff::Timestamp;
    /// Something is in the inbox, or in the outbox.
    fn wake(&self);
    fn is_stopped(&self) -> bool;
    /// Each verb that chat can run, with what it does.
    fn commands(&self) -> Vec<(String, String)>;
}

pub trait Transport: Send + Sync {
    fn service(&self) -> Service;

    /// The bot's id and name, which show that the token is good.
    fn name(&self) -> Result<(String, String), Failure>;

    /// Gives the message's id. `nonce` is the same for each try, and an earlier try since `tried_since` may have worked, under an id
    /// that is none of those beside it.
    fn send(
        &self,
        chat: &str,
        part: &Part,
        nonce: &str,
        tried_since: Option<(jiff::Timestamp, &[String])>,
    ) -> Result<String, Failure>;

    fn edit(&self, chat: &str, id: &str, part: &Part) -> Result<(), Failure>;

    fn send_file(&self, chat: &str, name: &str, bytes: &[u8]) -> Result<(), Failure>;

    fn download(&self, chat: &str, attachment: &Attachment) -> Result<Vec<u8>, Failure>;

    /// Puts what arrives into the inbox, until it is stopped or fails.
    fn listen(&self, ledger: &Ledger, listener: &dyn Listener) -> Result<(), Failure>;
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Discord => "discord",
            Self::Telegram => "telegram",
        }
    }

    pub fn connect(self, settings: &Settings, token: SecretString) -> Result<Box<dyn Transport>> {
        let base = |usual: &str| {
            let url = net::parse_url(settings.url.as_deref().unwrap_or(usual))?;
            net::http::require_encryption(&url)
                .and(Ok((net::web::Web::new(&url)?, url.as_str().trim_end_matches('/').to_owned())))
        };
        Ok(match self {
            Self::Discord => {
                Box::new(discord::Discord::new(base("https://discord.com/api/v10")?, token)?)
            }
            Self::Telegram => {
                Box::new(telegram::Telegram::new(base("https://api.telegram.org")?, token))
            }
        })
    }
}

/// Listens until it is stopped, through every failure that can pass. The ledger knows how that goes.
pub fn keep_listening(
    transport: &dyn Transport,
    ledger: &Ledger,
    listener: &dyn Listener,
) -> Result<()> {
    let (service, mut failures) = (transport.service(), 0);
    while !listener.is_stopped() && ledger.trouble(service)?.is_none_or(|(_, is_fatal)| !is_fatal) {
        let start = std::time::Instant::now();
        let Err(failure) = transport.listen(ledger, listener) else { continue };
        // On a full disk this fails too, and that is no reason to stop.
        let _ = ledger.set_trouble(service, Some(&failure));
        failures = if start.elapsed().as_secs() > 60 { 0 } else { failures + 1 };
        let asked = if let Failure::Passing(_, pause) = failure { pause } else { None };
        std::thread::sleep(asked.unwrap_or(Duration::from_millis(250 << failures.min(8))));
    }
    Ok(())
}

fn download(web: &net::web::Web, url: &str) -> Result<Vec<u8>, Failure> {
    let request = web.client.get(url).timeout(net::PATIENCE * 5);
    Ok(web.runtime.block_on(net::http::fetch(request, LARGEST_FILE))?.into_body("")?)
}
