//! Publishing: prove that the site is private, upload what changed, and prove it again.

use std::collections::BTreeMap;
use std::path::Path;

use hub::{Clock, Digest, Result, files};
use jiff::{SignedDuration, Timestamp};
use net::fault;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::deploy::{Upload, hash};
use super::probe::{ALIVE, Seen};
use super::{Cloudflare, Settings, text};
use crate::{File, Site};

/// 31 times this is under the free plan's 500 a month.
const DAILY_DEPLOYMENTS: u16 = 15;
/// Data centres serve a deleted page from memory for up to a week.
const BLANK_FOR: SignedDuration = SignedDuration::from_hours(8 * 24);
const BLANK: &str = "<!doctype html><title>Gone</title>This page was withdrawn.\n";

/// What is known of the live site. Losing it costs a new canary and one whole upload.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    /// The hostname on which a canary has shown that strangers are turned away.
    proved: String,
    /// By name, each file's edition and its hash at Cloudflare.
    files: BTreeMap<String, (String, String)>,
    /// The names that have been uploaded, with the time at which each was withdrawn, if it was.
    names: BTreeMap<String, Option<Timestamp>>,
    /// Of the worker, the headers and the variables.
    frame: String,
    deployment: String,
    deployed_at: Vec<Timestamp>,
    has_old_deployments: bool,
}

impl State {
    fn load(file: &Path) -> Self {
        std::fs::read(file)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    fn save(&self, file: &Path) -> Result<()> {
        files::replace_durably(file, json!(self).to_string().as_bytes())
    }
}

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

fn random() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(fault)?;
    Ok(hex::encode(bytes))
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
    /// Gives the project and the audiences of its Access applications.
    fn check_rules(&self) -> Result<(Value, Vec<String>)> {
        let project = self.api.get(&self.project(""))?;
        if text(&project["subdomain"]) != self.settings.host {
            return Err(fault(
                "the project is no longer at the address that was set up; run `hub site setup`",
            ));
        }
        if ["production", "preview"]
            .iter()
            .any(|environment| project["deployment_configs"][environment]["fail_open"] != false)
        {
            return Err(fault(
                "the project is set to fail open, which serves pages without the worker's check; run `hub site setup`",
            ));
        }
        let audiences = self.audit(&project)?;
        Ok((project, audiences))
    }

    /// If a stranger gets an answer from pages that hold data, those are taken down at once.
    fn check_from_outside(&self, hosts: &[String], pauses: usize, state: &mut State) -> Result<()> {
        for host in hosts {
            match self.look_as_stranger(host, pauses) {
                Seen::Guarded => {}
                Seen::Unclear(what) => {
                    return Err(fault(format!(
                        "{host} does not send strangers to your login: {what}; try again, and if that fails run `hub site setup`"
                    )));
                }
                Seen::Exposed => {
                    let had_pages = !state.files.is_empty();
                    if had_pages {
                        self.withdraw_from(state)?;
                    }
                    let done = if had_pages { ", so your pages were taken down" } else { "" };
                    return Err(fault(format!(
                        "{host} is open to strangers{done}; run `hub site setup`"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Deploys a random marker and blanks, with no worker. Gives the marker and the deployment's hostname.
    fn withdraw_from(&self, state: &mut State) -> Result<(String, String)> {
        let marker = random()?;
        let blanks = state
            .names
            .keys()
            .map(String::as_str)
            .chain(["index.html", "404.html"])
            .map(|name| (name, BLANK.as_bytes()));
        let files: BTreeMap<&str, &[u8]> = blanks.chain([(ALIVE, marker.as_bytes())]).collect();
        let hashes: BTreeMap<String, String> =
            files.iter().map(|(name, bytes)| ((*name).to_owned(), hash(name, bytes))).collect();
        (state.proved, state.files) = Default::default();
        state.save(&self.state)?;
        Upload::new(self).send(&Vec::from_iter(files), &Vec::from_iter(hashes.values()))?;
        let (id, host) = self.deploy(&hashes, &[], None, &marker)?;
        self.prune(&id)?;
        Ok((marker, host))
    }

    pub(super) fn withdraw(&self) -> Result<()> {
        self.withdraw_from(&mut State::load(&self.state)).map(drop)
    }

    /// The canary has no worker, so it tests Access alone, before there is anything to lose.
    fn send_canary(&self, project: &Value, state: &mut State) -> Result<()> {
        let (marker, deployment) = self.withdraw_from(state)?;
        let hosts = [self.hosts(project), vec![deployment]].concat();
        self.check_from_outside(&hosts, 9, state)?;
        hosts.iter().try_for_each(|host| self.await_marker(host, &marker))?;
        state.proved.clone_from(&self.settings.host);
        state.save(&self.state)
    }

    /// Fails unless the site is private. Sends a canary only if none has proved that yet, and `may_deploy`.
    pub fn check_privacy(&self, may_deploy: bool) -> Result<(Value, Vec<String>)> {
        let mut state = State::load(&self.state);
        // Whatever is wrong with the rules, the look from outside must still take exposed pages down.
        let rules = self.check_rules();
        if state.proved == self.settings.host {
            let live = rules.as_ref().ok().map(|(project, _)| {
                text(&project["canonical_deployment"]["url"])
                    .trim_start_matches("https://")
                    .to_owned()
            });
            let hosts = rules
                .as_ref()
                .map_or(vec![self.settings.host.clone()], |(project, _)| self.hosts(project));
            let outside = self.check_from_outside(
                &Vec::from_iter(hosts.into_iter().chain(live.filter(|host| !host.is_empty()))),
                3,
                &mut state,
            );
            return if state.proved.is_empty() {
                outside.and(rules)
            } else {
                rules.and_then(|rules| outside.map(|()| rules))
            };
        }
        let rules = rules?;
        if !may_deploy {
            return Err(fault("no canary has proved the site private yet; run `hub site setup`"));
        }
        self.send_canary(&rules.0, &mut state)?;
        Ok((self.api.get(&self.project(""))?, rules.1))
    }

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
        // Taking a page down is not put off.
        let withdraws = plan.blanked.iter().any(|name| plan.changed.contains_key(name));
        let outcome = if plan.changed.is_empty() && frame == state.frame && is_live {
            Outcome::Unchanged
        } else if !withdraws && !has_room(&self.settings, &state, publication) {
            Outcome::Deferred
        } else {
            let production = json!({ "env_vars": variables, "d1_databases": { "INBOX": { "id": self.settings.database } } });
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
        let (site, now, run) = (publication.site, publication.clock.now, random()?);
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

        self.check_from_outside(&[self.hosts(project), vec![deployment]].concat(), 8, state)?;
        self.await_marker(&self.settings.host, &run)?;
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
