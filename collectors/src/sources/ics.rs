//! A calendar that is published as one ICS file.

use hub::Result;
use hub::text::count;
use serde::{Deserialize, Serialize};

use super::subscription::Address;
use super::{Access, Collector, Given, Run, Setup, register};
use crate::formats::ics;
use net::fault;
use net::secret::Secret;

#[derive(Serialize, Deserialize)]
struct Calendar(Address);
register!(Calendar);

impl Setup for Calendar {
    const KIND: &str = "ics";
    const ABOUT: &str = "A published calendar: its address, which is kept as a secret, or --path";
    const SECRET: &str = "The calendar's address, or with --user the password";

    fn new(given: &mut Given) -> Result<Self, String> {
        Address::new(given, true).map(Self)
    }
}

impl Collector for Calendar {
    fn location(&self) -> String {
        self.0.location()
    }

    fn secret(&self) -> Option<&Secret> {
        self.0.secret()
    }

    fn test(&self, access: &Access) -> Result<String> {
        Ok(count(ics::split(&self.0.get(access)?.bytes).map_err(fault)?.len(), "event"))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        self.0.collect(run, |document, run| {
            run.feed.snapshot(&run.source, ics::split(&document.bytes).map_err(fault)?)
        })
    }
}
