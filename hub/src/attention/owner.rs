//! Who the owner is: their addresses, and the names that people call them by.

use std::collections::{BTreeMap, BTreeSet};

use crate::mail::{Mail, Origin, Person};
use crate::store::Store;
use crate::{Result, text};

#[derive(Default)]
pub struct Owner {
    pub addresses: Vec<String>,
    /// The folded words of their display names.
    pub names: BTreeSet<String>,
}

/// The folded words of a display name, without initials.
pub fn name_words(name: &str) -> BTreeSet<String> {
    let folded = text::fold(name);
    folded
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| word.len() > 1)
        .map(str::to_owned)
        .collect()
}

impl Owner {
    /// From the configured addresses, those in Sent folders, and what `recent` mail shows.
    pub fn learn(store: &Store, configured: &[String], recent: &[&Mail]) -> Result<Self> {
        let mut owner =
            Self { addresses: [configured, &store.own_addresses()?].concat(), ..Self::default() };
        if configured.is_empty() {
            // With nothing to go by, the owner is whoever gets the most mail, and wherever it is delivered.
            let mut received: BTreeMap<&str, usize> = BTreeMap::new();
            for mail in
                recent.iter().filter(|mail| mail.from.as_ref().is_none_or(|from| !owner.is(from)))
            {
                for address in mail.to.iter().map(|to| &to.address).chain(&mail.delivered_to) {
                    *received.entry(address).or_default() += 1;
                }
            }
            let busiest = received.into_iter().max_by_key(|(_, count)| *count);
            let direct =
                recent.iter().filter(|mail| mail.list.is_none() && mail.origin != Origin::Bulk);
            owner.addresses.extend(busiest.map(|(address, _)| address.to_owned()));
            owner.addresses.extend(direct.filter_map(|mail| mail.delivered_to.clone()));
        }
        let mut spellings: BTreeMap<BTreeSet<String>, usize> = BTreeMap::new();
        for mail in recent {
            for person in mail
                .from
                .iter()
                .chain(&mail.to)
                .filter(|person| owner.is(person) && !person.name.contains('@'))
            {
                *spellings.entry(name_words(&person.name)).or_default() +=
                    if mail.from.as_ref() == Some(person) { 3 } else { 1 };
            }
        }
        // One stranger's "Valued Customer" is no name of theirs.
        let most =
            spellings.iter().filter(|(words, _)| !words.is_empty()).map(|(_, count)| *count).max();
        spellings.retain(|_, count| *count >= 3 || Some(*count) == most);
        // Mail under their full name that no server has handled is their own, from another address.
        for mail in recent
            .iter()
            .filter(|mail| mail.is_first_copy && !mail.to.iter().any(|to| owner.is(to)))
            .collect::<Vec<_>>()
        {
            let is_named = |from: &&Person| {
                Some(name_words(&from.name))
                    .is_some_and(|words| words.len() > 1 && spellings.contains_key(&words))
            };
            owner
                .addresses
                .extend(mail.from.iter().filter(is_named).map(|from| from.address.clone()));
        }
        owner.names = spellings.into_keys().flatten().collect();
        owner.addresses.sort();
        owner.addresses.dedup();
        let mailboxes =
            owner.addresses.iter().filter_map(|address| address.split(['@', '.', '+']).next());
        if owner.names.is_empty() {
            owner.names = mailboxes.flat_map(name_words).collect();
        }
        Ok(owner)
    }

    pub fn is(&self, person: &Person) -> bool {
        let untagged = person
            .address
            .split_once('+')
            .map(|(mailbox, _)| format!("{mailbox}@{}", person.domain()));
        self.addresses.iter().any(|own| *own == person.address || Some(own) == untagged.as_ref())
    }

    /// Also by a short form: Dani for Daniela.
    pub fn is_called(&self, word: &str) -> bool {
        self.names.contains(word)
            || (word.len() > 2 && self.names.iter().any(|name| name.starts_with(word)))
    }
}
