//! Proves that the site is private, and takes it down if it is not.

use std::collections::BTreeMap;

use hub::Result;
use jiff::Timestamp;
use net::fault;
use serde_json::Value;

use super::deploy::{Upload, hash};
use super::probe::{ALIVE, Seen};
use super::state::State;
use super::{Cloudflare, text};

pub const BLANK: &str = "<!doctype html><title>Gone</title>This page was withdrawn.\n";
/// Each is a deployment, and a scheduler would send one at every pass.
const DAILY_CANARIES: usize = 3;

fn fails_open(project: &Value) -> bool {
    ["production", "preview"]
        .iter()
        .any(|environment| project["deployment_configs"][environment]["fail_open"] != false)
}

impl Cloudflare {
    /// Gives the audiences of the project's Access applications.
    fn check_rules(&self, project: &Value) -> Result<Vec<String>> {
        if fails_open(project) {
            return Err(fault(
                "the project is set to fail open, which serves pages without the worker's check; \
                 run `hub site setup`",
            ));
        }
        self.audit(project)
    }

    /// If a stranger can get an answer from pages that hold data, those are taken down at once.
    pub(super) fn check_from_outside(
        &self,
        project: &Value,
        deployment: &str,
        pauses: usize,
        state: &mut State,
    ) -> Result<()> {
        let mut outcome = Ok(());
        for host in self
            .hosts(project)
            .iter()
            .map(String::as_str)
            .chain([deployment])
            .filter(|host| !host.is_empty())
        {
            match self.look_as_stranger(host, pauses) {
                Seen::Guarded => continue,
                Seen::Unclear(what) => {
                    outcome = Err(fault(format!(
                        "{host} does not send strangers to your login: {what}; try again, and if \
                         that fails run `hub site setup`"
                    )));
                    // Otherwise the worker stands guard only until the day's requests are used up.
                    if !fails_open(project) {
                        continue;
                    }
                }
                Seen::Exposed => {}
            }
            let had_pages = !state.files.is_empty();
            if had_pages {
                self.withdraw_from(state)?;
            }
            let done = if had_pages { ", so your pages were taken down" } else { "" };
            return Err(fault(format!("{host} is open to strangers{done}; run `hub site setup`")));
        }
        outcome
    }

    /// Deploys a random marker and blanks, with no worker. Gives the marker and the deployment's hostname.
    fn withdraw_from(&self, state: &mut State) -> Result<(String, String)> {
        let marker = hub::Digest::random_hex(32)?;
        let blanks = state
            .names
            .keys()
            .map(String::as_str)
            .chain(["index.html", "404.html"])
            .map(|name| (name, BLANK.as_bytes()));
        let files: BTreeMap<&str, &[u8]> = blanks.chain([(ALIVE, marker.as_bytes())]).collect();
        let hashes: BTreeMap<String, String> =
            files.iter().map(|(name, bytes)| ((*name).to_owned(), hash(name, bytes))).collect();
        state.is_withdrawing |= !state.files.is_empty();
        (state.proved, state.files) = Default::default();
        state.save(&self.state)?;
        Upload::new(self).send(&Vec::from_iter(files), &Vec::from_iter(hashes.values()))?;
        let (id, host) = self.deploy(&hashes, &[], None, &marker)?;
        self.prune(&id)?;
        state.is_withdrawing = false;
        state.save(&self.state)?;
        Ok((marker, host))
    }

    pub(super) fn withdraw(&self) -> Result<()> {
        self.withdraw_from(&mut State::load(&self.state)).map(drop)
    }

    /// The canary has no worker, so it tests Access alone, before there is anything to lose.
    fn send_canary(&self, project: &Value, state: &mut State) -> Result<()> {
        let now = Timestamp::now();
        state.canaries.retain(|at| at.duration_until(now).as_hours() < 24);
        if state.canaries.len() >= DAILY_CANARIES {
            return Err(fault(
                "the site has failed to prove itself private three times today; run `hub site \
                 setup`",
            ));
        }
        state.canaries.push(now);
        let (marker, deployment) = self.withdraw_from(state)?;
        self.check_from_outside(project, &deployment, 9, state)?;
        self.hosts(project)
            .iter()
            .chain([&deployment])
            .try_for_each(|host| self.await_marker(host, &marker))?;
        state.proved.clone_from(&self.settings.project_id);
        state.canaries.clear();
        state.save(&self.state)
    }

    pub(super) fn forget_canaries(&self) -> Result<()> {
        State { canaries: Vec::new(), ..State::load(&self.state) }.save(&self.state)
    }

    /// Fails unless the site is private. Sends a canary only if none has proved that yet, and `may_deploy`.
    /// Gives the project and the audiences of its Access applications.
    pub fn check_privacy(&self, may_deploy: bool) -> Result<(Value, Vec<String>)> {
        let mut state = State::load(&self.state);
        let project = self
            .own_project()?
            .ok_or_else(|| fault("the project that was set up is gone; run `hub site setup`"))?;
        if state.is_withdrawing {
            self.withdraw_from(&mut state)?;
        }
        let rules = self.check_rules(&project);
        if state.proved == self.settings.project_id {
            // Whatever is wrong with the rules, the look from outside must still take exposed pages down.
            let live = text(&project["canonical_deployment"]["url"]).trim_start_matches("https://");
            let outside = self.check_from_outside(&project, live, 3, &mut state);
            let audiences = if state.proved.is_empty() {
                outside.and(rules)
            } else {
                rules.and_then(|rules| outside.map(|()| rules))
            };
            return Ok((project, audiences?));
        }
        let audiences = rules?;
        if !may_deploy {
            return Err(fault("no canary has proved the site private yet; run `hub site setup`"));
        }
        self.send_canary(&project, &mut state)?;
        Ok((self.api.get(&self.project(""))?, audiences))
    }
}
