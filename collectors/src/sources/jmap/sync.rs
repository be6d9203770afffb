//! One JMAP sync: replay the server's changes if it still knows our state, and otherwise list it all.

use std::collections::{BTreeMap, HashSet};

use hub::store::Change;
use hub::{Result, label};

use jmap_client::Get;
use jmap_client::email::Email;
use serde::{Deserialize, Serialize};

use super::api::Api;
use super::downloads::{Downloads, Wanted};

use crate::sources::{Run, saved_cursor};
use net::fault;

#[derive(Default, Serialize, Deserialize)]
pub struct Cursor {
    account: String,
    /// Everything up to this state is stored, or is in `skipped`.
    state: Option<String>,
    /// Renaming a mailbox changes no mail, so its mails are relabelled by listing again.
    labels: BTreeMap<String, String>,
    /// Why mails could not be fetched, by id. They are tried again at every run.
    pub skipped: BTreeMap<String, String>,
    /// Set once the server has said that we ask too fast.
    pub throttled: bool,
}

struct Sync<'a, 'b> {
    run: &'a mut Run<'b>,
    api: Api,
    cursor: Cursor,
    /// What this run has fed, and the store may not show yet.
    fetched: HashSet<String>,
    removed: HashSet<String>,
}

pub fn sync(mut api: Api, run: &mut Run<'_>) -> Result<()> {
    let saved: Cursor = saved_cursor(run.store, &run.source.name)?.unwrap_or_default();
    let labels = api.labels()?;
    let is_valid = saved.account == api.account
        && saved.labels.iter().all(|(id, old)| labels.get(id).is_none_or(|new| new == old));
    let held = run.store.count_places(&run.source.name)?;
    let cursor = Cursor {
        account: api.account.clone(),
        state: saved.state.filter(|_| is_valid),
        labels,
        skipped: saved.skipped,
        throttled: saved.throttled,
    };
    let mut sync = Sync { run, api, cursor, fetched: HashSet::new(), removed: HashSet::new() };
    let outcome = sync.all(held);
    if outcome.is_err() && sync.cursor.throttled {
        // Without a state the next run lists again, and so misses nothing that this one did.
        sync.run.save(&Cursor { state: None, ..sync.cursor });
    }
    outcome
}

/// Calls `visit` with each page of all the server's ids, newest first, and returns them all.
pub fn list_all(
    api: &mut Api,
    mut visit: impl FnMut(&mut Api, &[String]) -> Result<()>,
) -> Result<HashSet<String>> {
    let (mut all, mut anchors) = (HashSet::new(), Vec::new());
    loop {
        let page = api.page_after(&anchors)?;
        if page.is_empty() {
            return Ok(all);
        }
        if page.last() == anchors.last() {
            return Err(fault("the server keeps listing the same mail"));
        }
        let fresh: Vec<String> =
            page.iter().filter(|id| all.insert((*id).clone())).cloned().collect();
        visit(api, &fresh)?;
        anchors.drain(..anchors.len().saturating_sub(4096));
        anchors.extend(page);
    }
}

impl Sync<'_, '_> {
    /// `held` is how many of its mails the store had before.
    fn all(&mut self, held: usize) -> Result<()> {
        if self.replay()? {
            // A server restored from a backup may accept our state and have forgotten what it meant.
            let expected = (held + self.fetched.len() + self.cursor.skipped.len())
                .saturating_sub(self.removed.len());
            if self.api.total()?.is_none_or(|total| total == expected) {
                return Ok(());
            }
        }
        self.list()
    }

    /// False if the server cannot say what changed.
    fn replay(&mut self) -> Result<bool> {
        let Some(mut state) = self.cursor.state.clone() else { return Ok(false) };
        let mut ids: Vec<String> = std::mem::take(&mut self.cursor.skipped).into_keys().collect();
        loop {
            let Some(mut changes) = self.api.changes(&state)? else { return Ok(false) };
            ids.extend(changes.take_created().into_iter().chain(changes.take_updated()));
            ids.sort();
            ids.dedup();
            let emails = self.api.emails(&std::mem::take(&mut ids))?;
            // An id may be in several lists. What the server still has was not destroyed last.
            let alive: HashSet<&str> = emails.iter().filter_map(Email::id).collect();
            let destroyed: Vec<String> = changes
                .take_destroyed()
                .into_iter()
                .filter(|id| !alive.contains(id.as_str()))
                .collect();
            self.run.feed.expect(emails.len() as u64);
            start(&mut self.api, emails, self.run, &mut self.cursor, &self.fetched)?.finish(
                self.run,
                &mut self.fetched,
                &mut self.cursor,
            )?;
            for locator in destroyed {
                if self.fetched.contains(&locator)
                    || self.run.store.place_labels(&self.run.source.name, &locator)?.is_some()
                {
                    self.removed.insert(locator.clone());
                    self.run.queue(Change::Remove { locator })?;
                }
            }
            let is_stuck = changes.new_state() == state;
            state = changes.take_new_state();
            self.cursor.state = Some(state.clone());
            self.run.save(&self.cursor);
            if !changes.has_more_changes() || is_stuck {
                return Ok(true);
            }
        }
    }

    fn list(&mut self) -> Result<()> {
        // Taken before listing, so that replaying from it finds what arrives meanwhile.
        let state = self.api.state()?;
        self.cursor.skipped.clear();
        self.run.feed.expect(self.api.total()?.unwrap_or(0) as u64);
        let Self { run, api, cursor, fetched, .. } = self;
        // Each page downloads while the next is listed.
        let mut under_way: Option<Downloads> = None;
        let listed = list_all(api, |api, ids| {
            let emails = api.emails(ids)?;
            under_way.take().map_or(Ok(()), |page| page.finish(run, fetched, cursor))?;
            under_way = Some(start(api, emails, run, cursor, fetched)?);
            Ok(())
        });
        under_way.map_or(Ok(()), |page| page.finish(run, fetched, cursor))?;
        let mut all = listed?;
        all.extend(fetched.iter().cloned());
        self.run.change(Change::Retain(all));
        self.cursor.state = Some(state.clone());
        self.run.save(&self.cursor);
        // Replaying would try the mails that have just failed a second time.
        if self.cursor.skipped.is_empty() && self.api.state()? != state {
            self.replay()?;
        }
        Ok(())
    }
}

/// Relabels the mails that are stored, and starts downloading the others.
fn start(
    api: &mut Api,
    emails: Vec<Email<Get>>,
    run: &mut Run<'_>,
    cursor: &mut Cursor,
    fetched: &HashSet<String>,
) -> Result<Downloads> {
    if emails
        .iter()
        .flat_map(Email::<Get>::mailbox_ids)
        .any(|mailbox| !cursor.labels.contains_key(mailbox))
    {
        // Only the new mailboxes: a renamed one must still differ from the cursor at the next run.
        cursor.labels =
            api.labels()?.into_iter().chain(std::mem::take(&mut cursor.labels)).collect();
    }
    let mut wanted = Vec::new();
    for email in emails {
        let Some(id) = email.id().map(str::to_owned) else { continue };
        let folders = email
            .mailbox_ids()
            .into_iter()
            .filter_map(|mailbox| cursor.labels.get(mailbox).cloned());
        let mut labels: Vec<String> = folders.chain(label::of_flags(email.keywords())).collect();
        labels.sort();
        match run.store.place_labels(&run.source.name, &id)? {
            Some(held) if held.lines().eq(&labels) => {}
            None if !fetched.contains(&id) => {
                let received = email
                    .received_at()
                    .and_then(|second| jiff::Timestamp::from_second(second).ok());
                wanted.push((
                    Wanted { id, labels, received, size: email.size() },
                    api.download(email.blob_id().unwrap_or_default())?,
                ));
                continue;
            }
            _ => run.queue(Change::Relabel { locator: id, labels })?,
        }
        run.feed.advance(1);
    }
    Ok(Downloads::start(api, wanted, cursor.throttled))
}
