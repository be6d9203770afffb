//! What every verb runs in. Each part is opened when it is first asked for.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use collectors::sources::{Access, Settings};
use hub::metric::{Unit, Units};
use hub::mirror::Mirror;
use hub::store::{Receipt, Stale, Store};
use hub::{AtPath, Clock, attention, text};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp};
use models::{Job, Models};
use net::secret::Secret;
use site::cloudflare::{self, Cloudflare};

use crate::config::Config;
use crate::home::Home;

const STALE_AFTER_HOURS: u16 = 24;
const LONGEST_PROFILE: usize = 2000;

pub struct Context {
    pub(crate) home: Home,
    /// Set by `HUB_NOW`.
    pub(crate) fixed_now: Option<Timestamp>,
    /// Whether stdout is a pipe or file that a verb may stream its data into.
    pub(crate) has_pipe: bool,
    /// The form that this call comes from.
    pub(crate) receipt: Option<Receipt>,
    /// The chat in which the owner asked for this call, or approved it.
    pub(crate) chat: Option<chat::Service>,
    config: OnceCell<Config>,
    clock: OnceCell<Clock>,
    store: OnceCell<Store>,
}

impl Context {
    pub(crate) fn new(home: Home, fixed_now: Option<Timestamp>) -> Self {
        Self {
            home,
            fixed_now,
            has_pipe: false,
            receipt: None,
            chat: None,
            config: OnceCell::new(),
            clock: OnceCell::new(),
            store: OnceCell::new(),
        }
    }

    /// The same home, with its configuration and the time read again.
    pub(crate) fn anew(&self) -> Self {
        Self::new(self.home.clone(), self.fixed_now)
    }

    pub fn at(home: &std::path::Path) -> Result<Self> {
        Ok(Self::new(Home::at(home)?, None))
    }

    pub fn from_environment() -> Result<Self> {
        let given = std::env::var("HUB_NOW").ok().filter(|now| !now.is_empty());
        let now = given.map(|now| {
            now.parse()
                .ok()
                .with_context(|| format!("HUB_NOW is {now:?}; write it like 2025-03-03T08:00:00Z"))
        });
        Ok(Self::new(Home::from_environment()?, now.transpose()?))
    }

    pub(crate) fn config(&self) -> Result<&Config> {
        cached(&self.config, || Config::load(&self.home))
    }

    pub(crate) fn clock(&self) -> Result<&Clock> {
        cached(&self.clock, || {
            Ok(Clock { trips: self.config()?.trips()?, ..self.clock_in(self.config()?.zone()?) })
        })
    }

    pub(crate) fn clock_in(&self, zone: TimeZone) -> Clock {
        let now = self.fixed_now.unwrap_or_else(Timestamp::now);
        Clock::new(Timestamp::from_second(now.as_second()).unwrap_or(now), zone)
    }

    pub(crate) fn require_home(&self) -> Result<()> {
        if !self.home.store().exists() {
            bail!(
                "there is no hub in {}; start one with `hub import PATH`, or look around with \
                 `hub demo`",
                self.home.folder().display()
            );
        }
        Ok(())
    }

    /// The store of an existing home.
    pub(crate) fn store(&self) -> Result<&Store> {
        cached(&self.store, || {
            self.require_home()?;
            Store::open(&self.home.store())
                .with_context(|| format!("{} could not be opened", self.home.store().display()))
        })
    }

    /// The store, in a home that is created if it is missing.
    pub(crate) fn create_store(&self) -> Result<&Store> {
        if !self.home.store().exists() {
            self.home.create()?;
            Config::edit(&self.home, |_| Ok(()))?;
            cached(&self.store, || Ok(Store::create(&self.home.store())?))?;
        }
        self.store()
    }

    pub(crate) fn mirror(&self) -> Result<Mirror> {
        let settings = &self.config()?.mirror;
        let since = settings.months.map(|months| {
            anyhow::Ok(
                self.clock()?.today().first_of_month().saturating_sub(Span::new().months(months)),
            )
        });
        let path = settings.path.as_deref().unwrap_or("mirror".as_ref());
        Ok(Mirror {
            folder: self.home.folder().join(hub::files::without_tilde(path)),
            since: since.transpose()?,
            state: self.home.mirror_state(),
        })
    }

    /// The folders that no source may read: the home and the mirror.
    pub(crate) fn own_folders(&self) -> Result<Vec<PathBuf>> {
        Ok(vec![self.home.folder().to_owned(), self.mirror()?.folder])
    }

    /// The owner's units. Temperatures come in no unit of the owner's, so their home decides.
    pub(crate) fn units(&self) -> Result<Units> {
        const UNITED_STATES: &str = "New_York Chicago Denver Los_Angeles Phoenix Anchorage \
                                     Detroit Boise Honolulu Indianapolis Louisville";
        let zone = self.clock()?.home.iana_name().unwrap_or_default();
        let is_american =
            zone.starts_with("US/") || UNITED_STATES.split(' ').any(|city| zone.ends_with(city));
        let units = self.config()?.units;
        Ok(Units { temperature: units.temperature.or(is_american.then_some(Unit::F)), ..units })
    }

    /// The standing sources with these names, or all of them.
    pub(crate) fn sources(&self, names: &[String]) -> Result<Vec<(&str, &Settings)>> {
        self.require_home()?;
        let configured = &self.config()?.sources;
        if let Some(unknown) = names.iter().find(|name| !configured.contains_key(*name)) {
            bail!("there is no source called {unknown}; `hub source list` lists them");
        }
        Ok(configured
            .iter()
            .filter(|(name, _)| names.is_empty() || names.contains(name))
            .map(|(name, settings)| (name.as_str(), settings))
            .collect())
    }

    pub(crate) fn attention(&self) -> Result<attention::Settings> {
        let config = self.config()?;
        Ok(attention::Settings {
            addresses: config.owner(),
            mail_links: config.mail_links(),
            profile: self.profile()?,
            has_model: !config.models.chain(Job::Score).is_empty(),
            excluded: config.models.exclude.clone(),
        })
    }

    fn profile(&self) -> Result<String> {
        let written = match std::fs::read(self.home.profile()) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(String::new()),
            bytes => collectors::decode::text(&bytes.at(&self.home.profile())?),
        };
        let uncommented =
            written.split("<!--").map(|part| part.split_once("-->").map_or(part, |(_, rest)| rest));
        Ok(text::shorten(&text::one_line(&String::from_iter(uncommented)), LONGEST_PROFILE))
    }

    pub(crate) fn models(&self) -> Result<Models<'_>> {
        let (store, settings) = (self.store()?, &self.config()?.models);
        // A misspelt name would send what was meant to stay.
        let sources = store.sources()?;
        let is_known = |name: &&String| {
            self.config().is_ok_and(|config| config.sources.contains_key(*name))
                || *name == collectors::capture::SOURCE
                || std::path::Path::new(name).is_absolute()
                || sources.iter().any(|source| source.name == **name)
        };
        if let Some(unknown) = settings.exclude.iter().find(|name| !is_known(name)) {
            bail!(
                "[models] excludes {unknown:?}, which is no source; give a name from `hub \
                 status`, or an import's whole path"
            );
        }
        Ok(Models {
            settings,
            store,
            clock: self.clock()?,
            secrets: self.home.model_keys(),
            locks: self.home.lock(""),
        })
    }

    pub(crate) fn site_settings(&self) -> Result<&cloudflare::Settings> {
        let settings = self.config()?.site.as_ref().filter(|settings| settings.is_complete());
        settings.context(
            "there is no site to publish to yet; `hub site setup` makes one, and `hub serve` \
             shows the pages here",
        )
    }

    pub(crate) fn cloudflare(&self) -> Result<Cloudflare> {
        let (settings, home) = (self.site_settings()?.clone(), &self.home);
        let token = Secret::File.read(&home.site_token()).context("run `hub site setup`")?;
        Ok(Cloudflare::new(settings, token, home.site_service_secret(), home.site_state())?)
    }

    pub(crate) fn vault(&self) -> Result<vault::Vault> {
        let folders = etcetera::choose_base_strategy()
            .context("there is no home directory to keep the vault's key in")?;
        let keys = etcetera::BaseStrategy::config_dir(&folders).join("personal-hub-keys");
        anyhow::ensure!(
            !keys.starts_with(self.home.folder()),
            "the vault's key would be inside the home; set XDG_CONFIG_HOME to a folder outside it"
        );
        Ok(vault::Vault { folder: self.home.vault(), keys })
    }

    pub(crate) fn record(&self, kind: &str, detail: &str) -> Result<()> {
        Ok(self.store()?.record(self.clock()?.now, kind, &[detail])?)
    }

    pub(crate) fn access(&self, source: &str) -> Access {
        Access { file: self.home.secret(source), given: None }
    }

    pub(crate) fn stale(&self) -> Result<Vec<Stale>> {
        let config = self.config()?;
        let patience = SignedDuration::from_hours(
            config.stale_after_hours.unwrap_or(STALE_AFTER_HOURS).into(),
        );
        Ok(self.store()?.stale(
            config.sources.keys().map(String::as_str),
            self.clock()?.now,
            patience,
        )?)
    }
}

fn cached<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
