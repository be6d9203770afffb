//! Publishing: prove that the site is private, upload what changed, and prove it again.

use std::collections::BTreeMap;
use std::path::Path;

use hub::{Clock, Digest, Result};
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::deploy::{Upload, hash};
use super::privacy::BLANK;
use super::probe::ALIVE;
use super::state::State;
use super::{Cloudflare, Settings, text};
use crate::{File, Site};

/// 31 times this is under the free plan's 500 a month.
const DAILY_DEPLOYMENTS: u16 = 15;
/// Data centres serve a deleted page from memory for up to a week.
const BLANK_FOR: SignedDuration = SignedDuration::from_hours(8 * 24);

pub struct Publication<'a> {
    pub site: &'a Site,
    pub form_keys: String,
    pub clock: &'a Clock,
    /// Nobody asked for this very one, so it leaves some of the day's deployments for later.
    pub is_routine: bool,
    /// Past the day's cap too.
    pub is_forced: bool,
}

/// What would leave the machine.
#[derive(Default, Serialize)]
pub struct Plan {
    /// Each with its size in bytes.
    pub changed: BTreeMap<String, usize>,
    pub blanked: Vec<String>,
    #[serde(skip)]
    files: BTreeMap<String, File>,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Unchanged,
    /// The day's deployments are used up.
    Deferred,
    /// With the names of the files that were uploaded.
    Deployed(Vec<String>),
}

pub fn plan(state: &Path, site: &Site, now: Timestamp) -> Plan {
    let (state, mut plan) =
        (State::load(state), Plan { files: site.files.clone(), ..Plan::default() });
    for (name, since) in state.names.iter().filter(|(name, _)| !site.files.contains_key(*name)) {
        if since.is_none_or(|since| now < since + BLANK_FOR) {
            plan.files.insert(name.clone(), File::fixed(BLANK));
            plan.blanked.push(name.clone());
        }
    }
    let is_changed = |(name, file): &(&String, &File)| {
        state.files.get(*name).is_none_or(|(edition, _)| *edition != file.edition.hex())
    };
    plan.changed = plan
        .files
        .iter()
        .filter(is_changed)
        .map(|(name, file)| (name.clone(), file.bytes.len()))
        .collect();
    plan
}

fn has_room(settings: &Settings, state: &State, publication: &Publication<'_>) -> bool {
    let (clock, cap) =
        (publication.clock, usize::from(settings.daily_deployments.unwrap_or(DAILY_DEPLOYMENTS)));
    let used =
        state.deployed_at.iter().filter(|at| clock.local(**at).date() == clock.today()).count();
    // A fifth is there from midnight, and the rest comes hour by hour from five to nine at night.
    let hours = clock.local(clock.now).hour().clamp(5, 21) as usize - 5;
    let early = cap.div_ceil(5);
    publication.is_forced
        || used < if publication.is_routine { early + (cap - early) * hours / 16 } else { cap }
}

impl Cloudflare {
    fn variables(&self, publication: &Publication<'_>, audiences: &[String]) -> Value {
        let plain = |value: &str| json!({ "type": "plain_text", "value": value });
        json!({
            "FORM_KEYS": { "type": "secret_text", "value": publication.form_keys },
            "ACCESS_DOMAIN": plain(&self.settings.login_host),
            "ACCESS_AUDIENCES": plain(&audiences.join(",")),
            "OWNER_EMAIL": plain(&self.settings.email),
            "SERVICE_CLIENT_ID": plain(&self.settings.service_client_id),
            "HEADERS": plain(&json!(publication.site.headers()).to_string()),
        })
    }

    pub fn publish(&self, publication: &Publication<'_>) -> Result<Outcome> {
        let (project, audiences) = self.check_privacy(true)?;
        let (site, now, mut state) =
            (publication.site, publication.clock.now, State::load(&self.state));
        let (plan, variables) =
            (plan(&self.state, site, now), self.variables(publication, &audiences));
        let frame = Digest::of_parts(
            &[site.worker, &variables.to_string(), &self.settings.database].map(str::as_bytes),
        )
        .hex();
        let is_live = text(&project["canonical_deployment"]["id"]) == state.deployment;
        // Taking a page down, a new key and a new owner are not put off, unless the last try failed.
        let withdraws = plan.blanked.iter().any(|name| plan.changed.contains_key(name));
        let is_urgent = !state.frame.is_empty() && (withdraws || frame != state.frame);
        let outcome = if plan.changed.is_empty() && frame == state.frame && is_live {
            Outcome::Unchanged
        } else if !is_urgent && !has_room(&self.settings, &state, publication) {
            Outcome::Deferred
        } else {
            let production = json!({
                "env_vars": variables,
                "d1_databases": { "INBOX": { "id": self.settings.database } },
            });
            if frame != state.frame || !is_live {
                self.api.set(
                    Method::PATCH,
                    &self.project(""),
                    &json!({ "deployment_configs": { "production": production } }),
                )?;
            }
            let uploaded = self.put_live(publication, &project, &plan, &mut state)?;
            state.frame = frame;
            state.save(&self.state)?;
            Outcome::Deployed(uploaded)
        };
        self.beat(&site.heartbeat)?;
        if state.has_old_deployments && outcome != Outcome::Deferred {
            self.prune(&state.deployment)?;
            state.has_old_deployments = false;
            state.save(&self.state)?;
        }
        Ok(outcome)
    }

    fn put_live(
        &self,
        publication: &Publication<'_>,
        project: &Value,
        plan: &Plan,
        state: &mut State,
    ) -> Result<Vec<String>> {
        let (site, now, run) =
            (publication.site, publication.clock.now, hub::Digest::random_hex(32)?);
        let mut files: BTreeMap<&str, &[u8]> =
            plan.files.iter().map(|(name, file)| (name.as_str(), &file.bytes[..])).collect();
        files.insert(ALIVE, run.as_bytes());
        // A page in which only the times differ stays as it is: the heartbeat has those.
        let old = |name: &str| {
            state
                .files
                .get(name)
                .filter(|_| !plan.changed.contains_key(name))
                .map(|(_, hash)| hash.clone())
        };
        let mut hashes: BTreeMap<String, String> = files
            .iter()
            .map(|(name, bytes)| {
                ((*name).to_owned(), old(name).unwrap_or_else(|| hash(name, bytes)))
            })
            .collect();
        let mut upload = Upload::new(self);
        let missing = upload.missing(&Vec::from_iter(hashes.values()))?;
        files.retain(|name, _| missing.contains(&hashes[*name]));
        hashes.extend(files.iter().map(|(name, bytes)| ((*name).to_owned(), hash(name, bytes))));

        // Noted first, so that after a crash these names are still blanked, and the deployment counted.
        state.names.retain(|name, _| plan.files.contains_key(name));
        state.names.extend(site.files.keys().map(|name| (name.clone(), None)));
        state.deployed_at.retain(|at| at.duration_until(now).as_hours() < 48);
        state.deployed_at.push(now);
        (state.has_old_deployments, state.frame) = (true, String::new());
        state.files.entry(ALIVE.into()).or_default();
        state.save(&self.state)?;
        upload.send(&Vec::from_iter(files.clone()), &Vec::from_iter(hashes.values()))?;
        let (id, deployment) = self.deploy(&hashes, &site.rules(), Some(site.worker), &run)?;

        self.check_from_outside(project, &deployment, 8, state)?;
        self.await_marker(&self.settings.host, &run).inspect_err(|_| drop(self.prune(&id)))?;
        state.deployment = id;
        state.files = plan
            .files
            .iter()
            .map(|(name, file)| (name.clone(), (file.edition.hex(), hashes[name].clone())))
            .collect();
        for name in &plan.blanked {
            state.names.entry(name.clone()).or_default().get_or_insert(now);
        }
        Ok(files.into_keys().filter(|name| *name != ALIVE).map(str::to_owned).collect())
    }
}
