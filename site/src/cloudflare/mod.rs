//! The site on Cloudflare Pages, behind Access, with its inbox in D1.

mod access;
mod api;
mod deploy;
mod inbox;
mod privacy;
mod probe;
mod publish;
mod setup;
mod state;

use std::path::PathBuf;

use api::Api;
use hub::Result;
pub use inbox::Row;
pub use publish::{Outcome, Plan, Publication, plan};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

/// `[site]` in the configuration. `hub site setup` writes it, step by step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub account: String,
    pub project: String,
    /// Tells it from a later project of the same name.
    pub project_id: String,
    /// The one person who may log in.
    pub email: String,
    /// As Cloudflare gave it. A guessed one could be a stranger's.
    pub host: String,
    /// Where Access sends people to log in.
    pub login_host: String,
    pub database: String,
    pub service_token: String,
    pub service_client_id: String,
    /// The most deployments in a day.
    pub daily_deployments: Option<u16>,
}

impl Settings {
    pub fn is_complete(&self) -> bool {
        [&self.host, &self.login_host, &self.database, &self.service_client_id]
            .iter()
            .all(|value| !value.is_empty())
    }

    pub fn url(&self) -> String {
        format!("https://{}/", self.host)
    }
}

pub struct Cloudflare {
    pub settings: Settings,
    api: Api,
    /// Holds the service token's secret.
    service_secret: PathBuf,
    /// Remembers what is deployed.
    state: PathBuf,
}

impl Cloudflare {
    pub fn new(
        settings: Settings,
        token: SecretString,
        service_secret: PathBuf,
        state: PathBuf,
    ) -> Result<Self> {
        Ok(Self { settings, api: Api::new(token)?, service_secret, state })
    }

    fn account(&self, rest: &str) -> String {
        format!("/accounts/{}/{rest}", self.settings.account)
    }

    fn project(&self, rest: &str) -> String {
        self.account(&format!("pages/projects/{}{rest}", self.settings.project))
    }
}

fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
