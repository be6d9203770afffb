//! Calendars over CalDAV and address books over CardDAV, read-only.

mod client;
mod discovery;
mod multistatus;
mod sync;

use client::Client;
use hub::Result;
use hub::store::Store;
use serde::{Deserialize, Serialize};

use super::{Access, Audit, Collector, Given, NOT_FETCHED, Run, Setup, register};
use crate::formats::{Item, ics, vcard};
use net::secret::Secret;

/// The words in which the two protocols differ.
pub struct Protocol {
    name: &'static str,
    namespace: &'static str,
    /// Its collections' resource type, with which its other names start.
    collection: &'static str,
    data: &'static str,
    /// What people call a collection.
    noun: &'static str,
    split: fn(&[u8]) -> Result<Vec<Item>, String>,
}

const CALDAV: Protocol = Protocol {
    name: "caldav",
    namespace: "urn:ietf:params:xml:ns:caldav",
    collection: "calendar",
    data: "calendar-data",
    noun: "calendar",
    split: ics::split,
};
const CARDDAV: Protocol = Protocol {
    name: "carddav",
    namespace: "urn:ietf:params:xml:ns:carddav",
    collection: "addressbook",
    data: "address-data",
    noun: "address book",
    split: vcard::split,
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Account<const CONTACTS: bool> {
    /// The server, for all collections, or one collection.
    url: String,
    user: String,
    #[serde(default)]
    secret: Secret,
}
register!(Account<false>);
register!(Account<true>);

impl<const CONTACTS: bool> Account<CONTACTS> {
    const PROTOCOL: &Protocol = if CONTACTS { &CARDDAV } else { &CALDAV };

    fn connect(&self, access: &Access) -> Result<Client> {
        Client::new(&self.url, &self.user, &access.read(&self.secret)?, Self::PROTOCOL)
    }
}

impl<const CONTACTS: bool> Setup for Account<CONTACTS> {
    const KIND: &str = Self::PROTOCOL.name;
    const ABOUT: &str = if CONTACTS {
        "People and birthdays: --url with the server or one address book, and --user"
    } else {
        "Events and to-dos: --url with the server or one calendar, and --user"
    };
    const SECRET: &str = "Password";

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self {
            url: given.url()?,
            user: given.need("user", "Your address or login")?,
            secret: given.secret(),
        })
    }
}

impl<const CONTACTS: bool> Collector for Account<CONTACTS> {
    fn location(&self) -> String {
        format!("{} at {}", self.user, self.url)
    }

    fn secret(&self) -> Option<&Secret> {
        Some(&self.secret)
    }

    fn owner(&self) -> Option<&str> {
        Some(&self.user)
    }

    fn test(&self, access: &Access) -> Result<String> {
        let names: Vec<_> = discovery::collections(&self.connect(access)?)?
            .into_iter()
            .map(|one| one.name)
            .collect();
        Ok(format!("{} ({})", hub::text::count(names.len(), Self::PROTOCOL.noun), names.join(", ")))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        sync::sync(&self.connect(run.access)?, run)
    }

    fn audit(&self, name: &str, access: &Access, store: &Store) -> Result<Option<Audit>> {
        let (client, mut audit) = (self.connect(access)?, Audit::default());
        let cursor: sync::Cursor = super::saved_cursor(store, name)?.unwrap_or_default();
        for collection in discovery::collections(&client)? {
            for path in client.list(&collection.url)?.changed.into_keys() {
                audit.listed += 1;
                let was_fetched = cursor
                    .get(&collection.path)
                    .is_some_and(|known| known.etags.contains_key(&path));
                audit.missing.extend((!was_fetched).then(|| (path, NOT_FETCHED.into())));
            }
        }
        Ok(Some(audit))
    }
}
