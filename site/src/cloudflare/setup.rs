//! Makes what the site needs, or finds it again by its name; and takes it all down.

use hub::{Result, files};
use net::{fault, secret};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Cloudflare, Settings, list, text};

const ONBOARDING: &str = "one step needs the dashboard. Open https://one.dash.cloudflare.com, choose a team name and the \
    Free plan (it asks for payment details, and charges nothing), then run `hub site setup` again. If that is done, \
    give the token the permission \"Access: Organizations, Identity Providers, and Groups: Edit\"";
const MONTH: &str = "730h";

impl Cloudflare {
    /// By the site's hostname, so that nothing else in the account has it.
    fn name(&self, what: &str) -> String {
        format!("hub-{}-{what}", self.settings.host.split('.').next().unwrap_or_default())
    }

    /// `None` if it is gone, or its name is now another's.
    pub(super) fn own_project(&self) -> Result<Option<Value>> {
        match self.api.get(&self.project("")) {
            Err(failure) if failure.status == 404 => Ok(None),
            project => Ok(Some(project?).filter(|project| {
                project["id"] == self.settings.project_id
                    && project["subdomain"] == self.settings.host
            })),
        }
    }

    /// `save` is called whenever the settings know more, so that a run which stops can be taken up.
    pub fn set_up(&mut self, save: &dyn Fn(&Settings) -> Result<()>) -> Result<()> {
        if self.settings.account.is_empty() {
            self.settings.account = match &self.api.list("/accounts")?[..] {
                [only] => text(&only["id"]).to_owned(),
                _ => {
                    return Err(fault(
                        "the token does not show exactly one account; give it the permission \
                         \"Account Settings: Read\", or give the id in the dashboard's address \
                         with --account",
                    ));
                }
            };
        }
        let organization = match self.api.get(&self.account("access/organizations")) {
            Err(failure) if failure.is_passing() || failure.status == 429 => {
                return Err(failure.into());
            }
            Err(failure) => {
                return Err(fault(format!(
                    "Cloudflare says “{}”. If the token and the account are right, {ONBOARDING}",
                    hub::text::shorten(&failure.message, 60)
                )));
            }
            Ok(organization) => organization,
        };
        self.settings.login_host = Some(text(&organization["auth_domain"]))
            .filter(|host| !host.is_empty())
            .ok_or_else(|| fault(ONBOARDING))?
            .into();
        let project = self.make_project(save)?;
        self.make_database()?;
        self.make_service_token()?;
        save(&self.settings)?;
        self.make_login()?;
        self.make_application(&project)?;
        self.forget_canaries()?;
        self.check_privacy(true).map(drop)
    }

    fn make_project(&mut self, save: &dyn Fn(&Settings) -> Result<()>) -> Result<Value> {
        let closed = json!({ "fail_open": false, "compatibility_date": "2026-04-01" });
        let mut settings =
            json!({ "deployment_configs": { "production": closed, "preview": closed } });
        let project = match self.api.get(&self.project("")) {
            Err(failure) if failure.code == 8_000_007 || failure.status == 404 => {
                save(&self.settings)?;
                (settings["name"], settings["production_branch"]) =
                    (json!(self.settings.project), json!("main"));
                self.api.create(&self.account("pages/projects"), &settings)?
            }
            found => {
                let found = found?;
                // Publishing deletes every other deployment, so it must never take over somebody's site.
                let is_ours = found["id"] == self.settings.project_id
                    || !found["deployment_configs"]["production"]["env_vars"]["FORM_KEYS"]
                        .is_null();
                if !is_ours && !self.api.list(&self.project("/deployments"))?.is_empty() {
                    return Err(fault(format!(
                        "the project {} holds another site; choose a new name with --name",
                        self.settings.project
                    )));
                }
                let is_closed =
                    |name: &str| found["deployment_configs"][name]["fail_open"] == false;
                if is_closed("production") && is_closed("preview") {
                    found
                } else {
                    self.api.set(Method::PATCH, &self.project(""), &settings)?
                }
            }
        };
        self.settings.host = text(&project["subdomain"]).to_owned();
        self.settings.project_id = text(&project["id"]).to_owned();
        save(&self.settings).map(|()| project)
    }

    fn find_database(&self) -> Result<Option<Value>> {
        let is_ours = |one: &Value| {
            one["uuid"] == self.settings.database || one["name"] == self.name("inbox")
        };
        Ok(self.api.list(&self.account("d1/database"))?.into_iter().find(is_ours))
    }

    fn make_database(&mut self) -> Result<()> {
        let (path, name) = (self.account("d1/database"), self.name("inbox"));
        let database = self
            .find_database()?
            .map_or_else(|| self.api.create(&path, &json!({ "name": name })), Ok)?;
        self.settings.database = text(&database["uuid"]).to_owned();
        self.create_tables()
    }

    fn make_service_token(&mut self) -> Result<()> {
        let (path, name) = (self.account("access/service_tokens"), self.name("service"));
        let is_good = |known: &Value| {
            let has_expired = text(&known["expires_at"])
                .parse()
                .is_ok_and(|end: jiff::Timestamp| end < jiff::Timestamp::now());
            self.service_secret.exists()
                && text(&known["id"]) == self.settings.service_token
                && !has_expired
        };
        let token = match self.api.find(&path, &name)? {
            Some(known) if is_good(&known) => return Ok(()),
            // Its secret is shown only once.
            Some(known) => {
                let path = format!("{path}/{}", text(&known["id"]));
                self.api.create(&format!("{path}/refresh"), &json!({}))?;
                self.api.create(&format!("{path}/rotate"), &json!({}))?
            }
            None => self.api.create(&path, &json!({ "name": name, "duration": "43800h" }))?,
        };
        secret::save(&self.service_secret, &secret::checked(text(&token["client_secret"]))?)?;
        (self.settings.service_token, self.settings.service_client_id) =
            (text(&token["id"]).into(), text(&token["client_id"]).into());
        Ok(())
    }

    /// A code by mail works for any address, where the default login takes a Cloudflare account.
    fn make_login(&self) -> Result<()> {
        let path = self.account("access/identity_providers");
        if !self.api.list(&path)?.iter().any(|provider| provider["type"] == "onetimepin") {
            self.api.create(
                &path,
                &json!({ "name": "One-time PIN", "type": "onetimepin", "config": {} }),
            )?;
        }
        Ok(())
    }

    /// Makes or overwrites the thing with the name in `wanted`, and gives its id.
    fn put(&self, collection: &str, wanted: &Value) -> Result<String, super::api::Failure> {
        let path = self.account(collection);
        let made = match self.api.find(&path, text(&wanted["name"]))? {
            Some(known) => {
                self.api.set(Method::PUT, &format!("{path}/{}", text(&known["id"])), wanted)?
            }
            None => self.api.create(&path, wanted)?,
        };
        Ok(text(&made["id"]).to_owned())
    }

    fn make_application(&self, project: &Value) -> Result<()> {
        let Settings { email, service_token, host, .. } = &self.settings;
        let owner = json!({
            "name": self.name("owner"),
            "decision": "allow",
            "session_duration": MONTH,
            "include": [{ "email": { "email": email } }],
        });
        let service = json!({
            "name": self.name("service"),
            "decision": "non_identity",
            "include": [{ "service_token": { "token_id": service_token } }],
        });
        let policies =
            [self.put("access/policies", &owner)?, self.put("access/policies", &service)?];
        if self.audit(project).is_ok()
            && self.api.find(&self.account("access/apps"), &self.name("site"))?.is_none()
        {
            return Ok(());
        }
        let hosts = self.hosts(project).into_iter().chain([format!("*.{host}")]);
        let destinations: Value =
            hosts.map(|uri| json!({ "type": "public", "uri": uri })).collect();
        let application = json!({
            "name": self.name("site"), "type": "self_hosted", "domain": host, "destinations": destinations,
            "session_duration": MONTH, "policies": policies,
        });
        match self.put("access/apps", &application) {
            Err(failure) if failure.status == 400 && failure.message.contains("domain") => {
                Err(fault(format!(
                    "one step needs the dashboard, since the API refused it ({}). Under Zero Trust > Access > Applications, add \
                 self-hosted applications for {host} and *.{host}, with a session of one month and only the policies {} and {}. \
                 Then run `hub site setup` again",
                    hub::text::shorten(&failure.message, 80),
                    owner["name"],
                    service["name"]
                )))
            }
            made => Ok(made.map(drop)?),
        }
    }

    /// Blanks the pages first, since data centres remember what they have served.
    pub fn remove_pages(&self) -> Result<()> {
        let Some(project) = self.own_project()? else { return Ok(()) };
        // A project that can no longer deploy must still be removable.
        let _ = self.withdraw();
        for domain in &self.hosts(&project)[1..] {
            self.api.delete(&self.project(&format!("/domains/{domain}")))?;
        }
        Ok(self.api.delete(&self.project(""))?)
    }

    pub fn has_inbox(&self) -> Result<bool> {
        Ok(!self.settings.database.is_empty() && self.find_database()?.is_some())
    }

    /// Access goes last, so that nothing is ever open on the way.
    pub fn remove_rest(&self) -> Result<()> {
        if let Some(database) = self.find_database()? {
            self.api.delete(&self.account(&format!("d1/database/{}", text(&database["uuid"]))))?;
        }
        let names = ["site", "owner", "service"].map(|what| self.name(what));
        let is_ours = |one: &Value| names.iter().any(|name| one["name"] == *name);
        for collection in ["access/apps", "access/policies", "access/service_tokens"] {
            let path = self.account(collection);
            for one in self.api.list(&path)? {
                // Those that the owner made by hand hold on to our policies.
                let is_handmade =
                    list(&one["policies"]).iter().any(is_ours) && self.guards_only_ours(&one);
                if is_ours(&one) || is_handmade {
                    self.api.delete(&format!("{path}/{}", text(&one["id"])))?;
                }
            }
        }
        files::remove(&self.service_secret).and(files::remove(&self.state))
    }
}
