//! Any JMAP mail server, read-only.

mod api;
mod downloads;
mod sync;

use api::Api;
use hub::Result;
use hub::store::Store;
use hub::text::count;
use serde::{Deserialize, Serialize};

use super::{Access, Audit, Collector, Given, NOT_FETCHED, Run, Setup, register, saved_cursor};
use net::secret::Secret;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The origin or the session URL.
    pub url: String,
    /// With a user the secret is a password. Without one it is a token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default)]
    pub secret: Secret,
}

impl Settings {
    fn connect(&self, access: &Access) -> Result<Api> {
        Api::connect(&self.url, self.user.as_deref(), &access.read(&self.secret)?)
    }
}

impl Setup for Settings {
    const KIND: &str = "jmap";
    const ABOUT: &str = "Mail from any JMAP server: --url with its origin or session URL, and \
                         --user unless the secret is a token";

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self { url: given.url()?, user: given.take("user"), secret: given.secret() })
    }
}
register!(Settings);

impl Collector for Settings {
    fn location(&self) -> String {
        self.user
            .as_ref()
            .map_or_else(|| self.url.clone(), |user| format!("{user} at {}", self.url))
    }

    fn secret(&self) -> Option<&Secret> {
        Some(&self.secret)
    }

    fn test(&self, access: &Access) -> Result<String> {
        let mut api = self.connect(access)?;
        let messages = api.total()?.map_or("mail".into(), |total| count(total, "message"));
        Ok(format!("{messages} in {}", count(api.labels()?.len(), "folder")))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        sync::sync(self.connect(run.access)?, run)
    }

    fn audit(&self, name: &str, access: &Access, store: &Store) -> Result<Option<Audit>> {
        let skipped = saved_cursor::<sync::Cursor>(store, name)?.unwrap_or_default().skipped;
        let mut missing = Vec::new();
        let all = sync::list_all(&mut self.connect(access)?, |_, ids| {
            for id in ids {
                if store.place_labels(name, id)?.is_none() {
                    missing.push((
                        id.clone(),
                        skipped.get(id).map_or(NOT_FETCHED, String::as_str).to_owned(),
                    ));
                }
            }
            Ok(())
        })?;
        Ok(Some(Audit { listed: all.len(), missing }))
    }
}
