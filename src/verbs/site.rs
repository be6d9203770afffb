use anyhow::{Result, anyhow, ensure};
use hub::files::Lock;
use net::secret::{self, Secret};
use serde::Serialize;
use site::cloudflare::{Cloudflare, Settings};

use crate::config::Config;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;
use crate::{Context, inbox, prompt};

const TOKEN_STEPS: &str = "At https://dash.cloudflare.com/profile/api-tokens, create a custom token with Edit on these account \
    permissions: Cloudflare Pages; D1; Access: Apps and Policies; Access: Service Tokens; Access: Organizations, Identity \
    Providers, and Groups. Add Account Settings with Read.";

/// Make a private site on Cloudflare, or repair it
///
/// It creates the Pages project, the login that lets only you in, and the inbox for forms, and then
/// proves from outside that strangers are turned away. It is safe to run again.
#[derive(clap::Args)]
pub struct SiteSetup {
    /// The address that you log in with
    #[arg(long, value_name = "ADDR")]
    email: Option<String>,
    /// The project, and so the start of the site's address [default: a random one]
    #[arg(long, value_parser = project_name)]
    name: Option<String>,
    /// The account's id, if the token has several
    #[arg(long, value_name = "ID", value_parser = project_name)]
    account: Option<String>,
    /// Take the API token from this variable, instead of asking for it
    #[arg(long, value_name = "VAR")]
    secret_env: Option<String>,
    /// Ask for the API token although one is kept
    #[arg(long)]
    new_token: bool,
}
register!(SiteSetup);

fn project_name(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.is_empty()
        && text.len() <= 50
        && hub::text::slug(text, 50) == text
        && text.is_ascii();
    is_plain.then(|| text.to_owned()).ok_or("use small letters, digits and `-`")
}

#[derive(Serialize)]
pub struct Changed {
    url: String,
    #[serde(skip)]
    message: String,
}

impl Outcome for Changed {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(&self.message);
    }
}

impl Verb for SiteSetup {
    const NAME: &'static str = "site setup";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        crate::intake::catch_up(context)?;
        let (home, mut settings) =
            (&context.home, context.config()?.site.clone().unwrap_or_default());
        let is_same = |given: &Option<String>, known: &str| {
            settings.host.is_empty() || given.as_ref().is_none_or(|given| given == known)
        };
        ensure!(
            is_same(&self.name, &settings.project) && is_same(&self.account, &settings.account),
            "there is already a site at {}; run `hub site remove` first",
            settings.url()
        );
        let known = Some(settings.email.clone()).filter(|email| !email.is_empty());
        let email = self
            .email
            .or(known)
            .or_else(|| prompt::ask("The email address that you will log in with"));
        let is_address = |email: &String| {
            email
                .split_once('@')
                .is_some_and(|(name, domain)| !name.is_empty() && domain.contains('.'))
                && !email.contains([' ', ','])
        };
        let email = email.map(|email| email.trim().to_lowercase()).filter(is_address);
        settings.email = email
            .ok_or_else(|| Usage("give the one address that may log in, with --email".into()))?;
        settings.account = self.account.unwrap_or(settings.account);
        settings.project = self.name.unwrap_or(settings.project);
        if settings.project.is_empty() {
            settings.project = format!("hub-{}", hub::Digest::random_hex(10)?);
        }
        let token = match self.secret_env {
            Some(variable) => Secret::Env(variable).read(&home.site_token())?,
            None if home.site_token().exists() && !self.new_token => {
                Secret::File.read(&home.site_token())?
            }
            None => {
                prompt::tell(TOKEN_STEPS);
                prompt::secret("API token", "token", prompt::OR_VARIABLE)?
            }
        };
        let save = |settings: &Settings| {
            secret::save(&home.site_token(), &token)?;
            let written =
                Config::edit(home, |document| crate::config::put(document, &[], "site", settings));
            written.map_err(|error| net::fault(format!("{error:#}")))
        };
        let _alone = Lock::wait(&home.lock("publish"))?;
        let mut cloudflare = Cloudflare::new(
            settings,
            token.clone(),
            home.site_service_secret(),
            home.site_state(),
        )?;
        prompt::tell("Setting up. A new address can take two minutes to answer.");
        cloudflare.set_up(&save)?;
        let url = cloudflare.settings.url();
        let message = format!(
            "{url} turns strangers away, and lets {} in. Next: `hub publish`.\nThe token's three Access permissions can now be set to Read.",
            cloudflare.settings.email
        );
        Ok(Changed { url, message })
    }
}

/// Take the site down, with its inbox and its login
///
/// Forms that are still waiting are taken in first.
#[derive(clap::Args)]
pub struct SiteRemove {}
register!(SiteRemove);

impl Verb for SiteRemove {
    const NAME: &'static str = "site remove";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        let home = &context.home;
        let settings =
            context.config()?.site.clone().ok_or_else(|| anyhow!("there is no site to remove"))?;
        let _alone = Lock::wait(&home.lock("publish"))?;
        let cloudflare = Cloudflare::new(
            settings,
            Secret::File.read(&home.site_token())?,
            home.site_service_secret(),
            home.site_state(),
        )?;
        // Once no page can send any more, the inbox is emptied for good.
        cloudflare.remove_pages()?;
        if cloudflare.has_inbox()? {
            inbox::drain(context, &cloudflare)?;
        }
        cloudflare.remove_rest()?;
        context.record("erasure", "the site")?;
        Config::edit(home, |document| {
            document.remove("site");
            Ok(())
        })?;
        hub::files::remove(&home.site_token())?;
        let url = cloudflare.settings.url();
        Ok(Changed {
            message: format!("{url} is gone. You can delete the API token at Cloudflare."),
            url,
        })
    }
}
