//! Reads the Access rules back. A rule that lets everyone log in redirects strangers too, so no probe can tell.

use hub::Result;
use net::fault;
use serde_json::Value;

use super::{Cloudflare, Settings, list, text};

/// A hostname, perhaps with a `*` in its first label, and the path that an application is limited to.
fn destinations(app: &Value) -> Vec<(String, String)> {
    let uris = list(&app["destinations"])
        .iter()
        .map(|one| &one["uri"])
        .chain(list(&app["self_hosted_domains"]))
        .chain([&app["domain"]]);
    let split = |uri: &str| {
        let uri = uri.trim_start_matches("https://").to_lowercase();
        let (host, path) = uri.split_once('/').unwrap_or((&uri, ""));
        (host.to_owned(), path.trim_matches('*').to_owned())
    };
    uris.filter_map(Value::as_str).map(split).collect()
}

/// A `*` covers one label, and not its parent.
fn covers(pattern: &str, host: &str) -> bool {
    let is_match = |(pattern, label): (&str, &str)| match pattern.split_once('*') {
        Some((start, end)) => label.starts_with(start) && label.ends_with(end),
        None => pattern == label,
    };
    pattern.split('.').count() == host.split('.').count()
        && pattern.split('.').zip(host.split('.')).all(is_match)
}

fn admits_others(policy: &Value, settings: &Settings) -> bool {
    let is_ours = |rule: &Value| match text(&policy["decision"]) {
        "allow" => text(&rule["email"]["email"]).eq_ignore_ascii_case(&settings.email),
        "non_identity" => text(&rule["service_token"]["token_id"]) == settings.service_token,
        _ => false,
    };
    policy["decision"] != "deny"
        && !policy["include"]
            .as_array()
            .is_some_and(|rules| policy["decision"] != "bypass" && rules.iter().all(is_ours))
}

impl Cloudflare {
    /// The site's own hostname, and the custom domains that the project has.
    pub(super) fn hosts(&self, project: &Value) -> Vec<String> {
        let custom = list(&project["domains"]).iter().map(|domain| text(domain).to_lowercase());
        [self.settings.host.clone()]
            .into_iter()
            .chain(custom.filter(|domain| *domain != self.settings.host))
            .collect()
    }

    pub(super) fn guards_only_ours(&self, app: &Value) -> bool {
        destinations(app)
            .iter()
            .all(|(host, _)| host.trim_start_matches("*.") == self.settings.host)
    }

    /// Checks that only the owner can get to any of the site's hostnames. Gives the applications' audiences.
    pub(super) fn audit(&self, project: &Value) -> Result<Vec<String>> {
        let (settings, mut audiences) = (&self.settings, Vec::new());
        let mut open = self.hosts(project);
        open.push(format!("*.{}", settings.host));
        let needed = open.clone();
        let touches =
            |host: &str| needed.iter().any(|ours| covers(host, ours) || covers(ours, host));
        for app in self.api.list(&self.account("access/apps"))? {
            let ours: Vec<_> =
                destinations(&app).into_iter().filter(|(host, _)| touches(host)).collect();
            if ours.is_empty() {
                continue;
            }
            let policies = match app["policies"].as_array() {
                Some(policies) if policies.iter().all(|policy| policy["decision"].is_string()) => {
                    policies.clone()
                }
                _ => self
                    .api
                    .list(&self.account(&format!("access/apps/{}/policies", text(&app["id"]))))?,
            };
            let flaws = [
                (
                    policies.iter().any(|policy| admits_others(policy, settings)),
                    "lets others than you in",
                ),
                (
                    ours.iter().any(|(_, path)| !path.is_empty()),
                    "has rules of its own for a part of the site",
                ),
                (
                    list(&app["destinations"])
                        .iter()
                        .any(|one| !list(&one["overrides"]).is_empty()),
                    "has overrides",
                ),
            ];
            if let Some((_, flaw)) = flaws.iter().find(|(has, _)| *has) {
                let name = text(&app["name"]);
                return Err(fault(format!(
                    "the Access application {name:?} {flaw}; correct or delete it under Zero \
                     Trust > Access, and run `hub site setup`"
                )));
            }
            open.retain(|host| !ours.iter().any(|(pattern, _)| covers(pattern, host)));
            audiences.push(text(&app["aud"]).to_owned());
        }
        match open.first() {
            Some(host) => {
                Err(fault(format!("no Access application protects {host}; run `hub site setup`")))
            }
            None => Ok(audiences),
        }
    }
}
