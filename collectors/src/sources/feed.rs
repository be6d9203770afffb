//! An RSS, Atom or JSON feed. Entries that leave it stay.

use hub::text::count;
use hub::{Dated, Result};
use serde::{Deserialize, Serialize};

use super::subscription::Address;
use super::{Access, Collector, Given, Run, Setup, register};
use crate::formats::feed;
use net::fault;
use net::secret::Secret;

#[derive(Serialize, Deserialize)]
struct Feed(Address);
register!(Feed);

impl Setup for Feed {
    const KIND: &str = "feed";
    const ABOUT: &str = "An RSS, Atom or JSON feed: --url. Leave that out for a private one, and \
                         its address is kept as a secret";
    const SECRET: &str = "The feed's address, or with --user the password";

    fn new(given: &mut Given) -> Result<Self, String> {
        Address::new(given, false).map(Self)
    }
}

impl Collector for Feed {
    fn location(&self) -> String {
        self.0.location()
    }

    fn secret(&self) -> Option<&Secret> {
        self.0.secret()
    }

    fn test(&self, access: &Access) -> Result<String> {
        let (title, drafts) =
            feed::drafts(&self.0.get(access)?.bytes, None, Dated::utc(Default::default()))
                .map_err(fault)?;
        Ok(format!("{} of {title:?}", count(drafts.len(), "article")))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        self.0.collect(run, |document, run| {
            let (_, drafts) = feed::drafts(
                &document.bytes,
                document.url.as_deref(),
                run.clock.dated(run.clock.now),
            )
            .map_err(fault)?;
            drafts.into_iter().try_for_each(|draft| run.feed.put(&run.source, None, draft))
        })
    }
}
