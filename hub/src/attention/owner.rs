//! Which addresses are the owner's.

use std::collections::BTreeMap;

use crate::store::Store;
use crate::{Result, Signal, label};

/// The configured addresses, and those that `recent` mail shows to be the owner's.
pub fn addresses(store: &Store, configured: &[String], recent: &[Signal]) -> Result<Vec<String>> {
    let mut own = configured.to_vec();
    let mut received: BTreeMap<&str, usize> = BTreeMap::new();
    for signal in recent {
        let Some(mail) = signal.mail() else { continue };
        if store.places(signal.key)?.has(label::SENT) {
            own.extend(mail.from.iter().map(|from| from.address.clone()));
        } else {
            for address in mail.to.iter().map(|to| &to.address).chain(&mail.delivered_to) {
                *received.entry(address).or_default() += 1;
            }
        }
    }
    if configured.is_empty() {
        // With nothing to go by, the owner is whoever gets the most mail, and wherever it is delivered.
        let busiest = received
            .iter()
            .max_by_key(|(_, count)| **count)
            .map(|(address, _)| (*address).to_owned());
        let delivered = recent
            .iter()
            .filter_map(Signal::mail)
            .filter(|mail| mail.origin != crate::mail::Origin::Bulk);
        own.extend(
            busiest.into_iter().chain(delivered.filter_map(|mail| mail.delivered_to.clone())),
        );
    }
    own.sort();
    own.dedup();
    Ok(own)
}
