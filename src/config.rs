//! `config.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow};
use collectors::sources::Settings;
use hub::Trip;
use hub::files::{self, Lock};
use hub::metric::Units;
use hub::workouts::Exercises;
use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::Deserialize;
use toml_edit::DocumentMut;

use crate::daemon::plan;
use crate::home::Home;

const DEFAULT: &str = include_str!("config.default.toml");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    zone: Option<String>,
    pub addresses: Vec<String>,
    pub stale_after_hours: Option<u16>,
    /// Between these times of day, the agenda shows what is free.
    pub day_hours: Option<[Time; 2]>,
    pub units: Units,
    pub exercises: Exercises,
    travel: Vec<Travel>,
    /// What opens a mail, with `{id}` for its Message-ID.
    mail_link: Option<String>,
    pub mirror: MirrorConfig,
    pub models: models::Settings,
    forms: BTreeMap<String, forms::Form>,
    pub site: Option<site::cloudflare::Settings>,
    pub sources: BTreeMap<String, Settings>,
    pub daemon: plan::Hours,
    pub schedule: BTreeMap<String, plan::Entry>,
    pub chat: BTreeMap<chat::Service, chat::Settings>,
    pub voice: Option<models::speech::Voice>,
    pub routines: BTreeMap<String, hub::routines::Routine>,
    pub projects: BTreeMap<String, jobs::Project>,
    pub agent: jobs::Agent,
    pub tools: BTreeMap<String, crate::verbs::tool::OwnTool>,
    pub backup: Option<crate::verbs::backup::Settings>,
    pub limits: crate::registry::Limits,
    /// What is wrong with the file, if this is the last good one in its place.
    #[serde(skip)]
    pub mistake: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MirrorConfig {
    pub path: Option<PathBuf>,
    pub months: Option<u16>,
}

/// What `hub zone` writes. Past stays are kept, since old samples belong to the days there.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Travel {
    zone: String,
    from: Timestamp,
    until: Option<Timestamp>,
}

impl Config {
    /// With its saved secret.
    pub fn remove_source(home: &Home, name: &str) -> Result<()> {
        Self::edit(home, |document| remove(document, &["sources"], name))?;
        Ok(hub::files::remove(&home.secret(name))?)
    }
    pub fn load(home: &Home) -> Result<Self> {
        if home.is_unattended {
            return Self::in_force(home);
        }
        read(home)?.map_or_else(|| Ok(Self::default()), |text| Self::parse(&text, home))
    }

    /// The file if all of it is good, and otherwise the last that was.
    fn in_force(home: &Home) -> Result<Self> {
        let good = std::fs::read_to_string(home.last_good_config()).ok();
        let adopt = || {
            // An editor may leave the file missing or empty for a moment.
            let text = read(home)?
                .filter(|text| !text.trim().is_empty())
                .context("config.toml is missing or empty")?;
            let config = Self::parse(&text, home)?;
            if good.as_ref() != Some(&text) {
                config.check()?;
                let _ = files::replace(&home.last_good_config(), text.as_bytes());
            }
            anyhow::Ok(config)
        };
        adopt().or_else(|mistake| match &good {
            // The lines that an error quotes could hold a secret that was pasted there.
            Some(good) => Ok(Self {
                mistake: Some(hub::text::listed(
                    format!("{mistake:#}").lines().filter(|line| !line.contains(" |")),
                    " ",
                )),
                ..Self::parse(good, home)?
            }),
            None => Self::parse(&read(home)?.unwrap_or_default(), home),
        })
    }

    /// Finds the mistakes that would otherwise show only when their part is used.
    pub fn check(&self) -> Result<()> {
        self.zone().and(self.trips())?;
        if let Some(name) = self.tools.keys().find(|name| crate::cli::is_verb(name)) {
            return Err(anyhow!("[tools.{name}] has the name of a verb; give it another"));
        }
        plan::jobs(self).iter().try_for_each(|job| job.schedule().map(drop))
    }

    /// The built-in forms, the owner's, and one to check in by if there are routines.
    pub fn forms(&self) -> Result<Vec<forms::Form>> {
        let mut own = self.forms.clone();
        own.values_mut().for_each(|form| form.run = crate::cli::resolve(&form.run, self));
        if !self.routines.is_empty() && !own.contains_key("routine") {
            let choices = Vec::from_iter(self.routines.keys());
            let form = serde_json::json!({
                "run": ["did", "{routine}"],
                "fields": [{ "name": "routine", "label": "What did you do?", "kind": "choice", "choices": choices }],
            });
            own.insert("routine".into(), serde_json::from_value(form)?);
        }
        forms::all(&own).map_err(anyhow::Error::msg)
    }

    pub fn is_own_form(&self, name: &str) -> bool {
        self.forms.contains_key(name)
    }

    pub fn services(&self) -> Vec<chat::Service> {
        self.chat.keys().copied().collect()
    }

    fn parse(text: &str, home: &Home) -> Result<Self> {
        let mut config: Self = toml_edit::de::from_str(text)
            .with_context(|| format!("correct {}", home.config().display()))?;
        config.addresses.iter_mut().for_each(|address| *address = address.trim().to_lowercase());
        if let Some(rule) = config.units.mistake() {
            return Err(anyhow!("correct [units] in {}: {rule}", home.config().display()));
        }
        if !config.forms.is_empty() {
            forms::all(&config.forms)
                .map_err(|mistake| anyhow!("in {}, {mistake}", home.config().display()))?;
        }
        if let Some((name, mistake)) =
            config.routines.iter().find_map(|(name, routine)| Some((name, routine.mistake()?)))
        {
            return Err(anyhow!(
                "correct [routines.{name}] in {}: {mistake}",
                home.config().display()
            ));
        }
        if let Some(mistake) = config.models.mistake() {
            return Err(anyhow!("correct [models] in {}: {mistake}", home.config().display()));
        }
        Ok(config)
    }

    /// By source, the address that opens a mail on the web. "" is for any other source.
    pub fn mail_links(&self) -> BTreeMap<String, String> {
        let of_provider = |(name, source): (&String, &Settings)| {
            let (location, user) = (source.collector().location(), source.collector().owner());
            Some((name.clone(), collectors::sources::providers::mail_link(&location, user)?))
        };
        let chosen = self.mail_link.iter().map(|link| (String::new(), link.clone()));
        self.sources
            .iter()
            .filter(|_| self.mail_link.is_none())
            .filter_map(of_provider)
            .chain(chosen)
            .collect()
    }

    pub fn trips(&self) -> Result<Arc<[Trip]>> {
        let trip = |Travel { zone, from, until }: &Travel| {
            Ok(Trip {
                zone: zone_named(zone).context("correct [[travel]] in config.toml")?,
                from: *from,
                until: *until,
            })
        };
        self.travel.iter().map(trip).collect()
    }

    /// The configured addresses, and those that the owner logs in with.
    pub fn owner(&self) -> Vec<String> {
        let logins = self.sources.values().filter_map(|source| source.collector().owner());
        self.addresses
            .iter()
            .cloned()
            .chain(logins.filter(|login| login.contains('@')).map(str::to_lowercase))
            .collect()
    }

    pub fn zone(&self) -> Result<TimeZone> {
        self.zone.as_deref().map_or_else(
            || Ok(TimeZone::system()),
            |name| zone_named(name).context("correct `zone` in config.toml"),
        )
    }

    /// Changes the file, keeping its comments. It is created if it is missing, with the system's zone.
    pub fn edit(home: &Home, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
        let _alone = Lock::wait(&home.lock("config"))?;
        let old = read(home)?;
        let mut document: DocumentMut = old
            .as_deref()
            .unwrap_or(DEFAULT)
            .parse()
            .with_context(|| format!("correct {}", home.config().display()))?;
        if old.is_none() {
            document["zone"] = toml_edit::value(TimeZone::system().iana_name().unwrap_or("UTC"));
        }
        change(&mut document)?;
        let new = document.to_string();
        Self::parse(&new, home)?;
        if old.as_ref() != Some(&new) {
            files::replace_durably(&home.config(), new.as_bytes())?;
        }
        Ok(())
    }
}

/// The table at `path`, which is made if it is missing. It gets a heading only once it has values.
pub fn table<'a>(document: &'a mut DocumentMut, path: &[&str]) -> &'a mut toml_edit::Item {
    path.iter().fold(document.as_item_mut(), |item, name| {
        let mut table = toml_edit::Table::new();
        table.set_implicit(true);
        item[name].or_insert(table.into())
    })
}

/// Sets the table `name` inside the one at `path`.
pub fn put(
    document: &mut DocumentMut,
    path: &[&str],
    name: &str,
    value: &impl serde::Serialize,
) -> Result<()> {
    table(document, path)[name] = toml_edit::ser::to_document(value)?.into_table().into();
    Ok(())
}

pub fn remove(document: &mut DocumentMut, path: &[&str], name: &str) -> Result<()> {
    table(document, path).as_table_like_mut().map(|table| table.remove(name));
    Ok(())
}

fn read(home: &Home) -> Result<Option<String>> {
    match std::fs::read_to_string(home.config()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other
            .map(Some)
            .with_context(|| format!("{} could not be read", home.config().display())),
    }
}

pub fn zone_named(name: &str) -> Result<TimeZone> {
    // jiff would first list every zone that the system has, which costs each search twenty folders.
    let file =
        std::fs::read(format!("/usr/share/zoneinfo/{name}")).ok().filter(|_| !name.contains('.'));
    file.and_then(|data| TimeZone::tzif(name, &data).ok())
        .map_or_else(|| TimeZone::get(name), Ok)
        .map_err(|_| {
            anyhow!(
                "{name:?} is no time zone; use an IANA name such as Europe/Berlin or \
                 America/New_York"
            )
        })
}
