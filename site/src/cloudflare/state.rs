//! `published.json`.

use std::collections::BTreeMap;
use std::path::Path;

use hub::{Result, files};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// What is known of the live site. Losing it costs a new canary and one whole upload.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The hostname on which a canary has shown that strangers are turned away.
    pub proved: String,
    /// By name, each file's edition and its hash at Cloudflare.
    pub files: BTreeMap<String, (String, String)>,
    /// The names that have been uploaded, with the time at which each was withdrawn, if it was.
    pub names: BTreeMap<String, Option<Timestamp>>,
    /// Of the worker, the headers and the variables.
    pub frame: String,
    pub deployment: String,
    pub deployed_at: Vec<Timestamp>,
    pub has_old_deployments: bool,
    /// Pages are being taken down, and may still be there.
    pub is_withdrawing: bool,
    /// When canaries were sent, since the last that proved anything.
    pub canaries: Vec<Timestamp>,
}

impl State {
    pub fn load(file: &Path) -> Self {
        std::fs::read(file)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        files::replace_durably(file, json!(self).to_string().as_bytes())
    }
}
