//! The kinds of source. Each is declared once, in its own module; `hub source add` and the
//! configuration are derived from that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::Collector;
use net::secret::Secret;

/// A kind of source. What it serializes to is its entry in the configuration.
pub trait Setup: Collector + Serialize + DeserializeOwned + 'static {
    const KIND: &str;
    /// One line of help, which names the options that it needs.
    const ABOUT: &str;
    /// Its options besides `url`, `user` and `path`, each with its help.
    const OPTIONS: &[(&str, &str)] = &[];
    /// What to call its secret when asking for it.
    const SECRET: &str = "Password or token";

    /// An error is wrong usage.
    fn new(given: &mut Given) -> Result<Self, String>;
}

pub struct Kind {
    pub name: &'static str,
    pub about: &'static str,
    pub options: &'static [(&'static str, &'static str)],
    pub secret: &'static str,
    new: fn(&mut Given) -> Result<Value, String>,
    load: fn(&Value) -> serde_json::Result<Arc<dyn Collector>>,
}

inventory::collect!(Kind);

/// Puts a kind of source in the registry.
macro_rules! register {
    ($settings:ty) => {
        inventory::submit!($crate::sources::Kind::of::<$settings>());
    };
}
pub(super) use register;

/// Every kind, by name.
pub fn kinds() -> Vec<&'static Kind> {
    let mut kinds: Vec<_> = inventory::iter::<Kind>.into_iter().collect();
    kinds.sort_by_key(|kind| kind.name);
    kinds
}

impl Kind {
    pub(super) const fn of<S: Setup>() -> Self {
        Self {
            name: S::KIND,
            about: S::ABOUT,
            options: S::OPTIONS,
            secret: S::SECRET,
            new: |given| serde_json::to_value(S::new(given)?).map_err(|error| error.to_string()),
            load: |fields| Ok(Arc::new(S::deserialize(fields)?)),
        }
    }

    fn named(name: &str) -> Result<&'static Self, String> {
        kinds().into_iter().find(|kind| kind.name == name).ok_or_else(|| {
            let known: Vec<_> = kinds().iter().map(|kind| kind.name).collect();
            format!("{name:?} is no kind of source; use one of {}", known.join(", "))
        })
    }
}

/// A source's entry in the configuration.
#[derive(Clone)]
pub struct Settings {
    pub kind: &'static Kind,
    fields: Value,
    collector: Arc<dyn Collector>,
}

impl Settings {
    pub fn new(kind: &str, given: &mut Given) -> Result<Self, String> {
        let kind = Kind::named(kind)?;
        Self::load(kind, (kind.new)(given)?)
    }

    fn load(kind: &'static Kind, fields: Value) -> Result<Self, String> {
        Ok(Self {
            kind,
            collector: (kind.load)(&fields).map_err(|error| error.to_string())?,
            fields,
        })
    }

    pub fn collector(&self) -> &dyn Collector {
        &*self.collector
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = Map::deserialize(deserializer)?;
        let kind = fields.remove("kind").ok_or_else(|| D::Error::missing_field("kind"))?;
        Kind::named(kind.as_str().unwrap_or_default())
            .and_then(|kind| Self::load(kind, fields.into()))
            .map_err(D::Error::custom)
    }
}

impl Serialize for Settings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kind = [("kind", &Value::from(self.kind.name))];
        let fields = self
            .fields
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), value));
        serializer.collect_map(kind.into_iter().chain(fields).filter(|(_, value)| !value.is_null()))
    }
}

/// The options of `hub source add`.
#[derive(Clone)]
pub struct Given {
    pub values: BTreeMap<String, String>,
    /// Where the secret is, if the owner has said.
    pub secret: Option<Secret>,
    /// An option that turned out to be a secret itself, and is kept as one.
    pub hidden: Option<String>,
    ask: fn(&str) -> Option<String>,
    used: BTreeSet<String>,
}

impl Given {
    /// `ask` puts a question to the owner, if they are there.
    pub fn new(ask: fn(&str) -> Option<String>) -> Self {
        Self { values: BTreeMap::new(), secret: None, hidden: None, ask, used: BTreeSet::new() }
    }

    pub fn with(mut self, option: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.values.insert(option.into(), value.into()),
            None => self.values.remove(option),
        };
        self
    }

    pub fn take(&mut self, option: &str) -> Option<String> {
        self.used.insert(option.into());
        self.values.get(option).cloned()
    }

    pub fn need(&mut self, option: &str, question: &str) -> Result<String, String> {
        let value = self
            .take(option)
            .or_else(|| (self.ask)(question))
            .ok_or_else(|| format!("this source needs --{option}"))?;
        self.values.insert(option.into(), value.clone());
        Ok(value)
    }

    /// An option that is one of a few words, or a number.
    pub fn parsed<T: DeserializeOwned>(&mut self, option: &str) -> Result<Option<T>, String> {
        let read = |word: String| {
            serde_json::from_value(word.parse::<u64>().map_or(word.into(), Value::from))
        };
        self.take(option).map(read).transpose().map_err(|error| format!("--{option}: {error}"))
    }

    pub fn url(&mut self) -> Result<String, String> {
        let url = self.need("url", "URL")?;
        net::parse_url(&url).map(|_| url).map_err(|error| error.to_string())
    }

    pub fn path(&mut self) -> Result<PathBuf, String> {
        std::path::absolute(hub::files::typed(&self.need("path", "Folder")?))
            .map_err(|error| format!("--path: {error}"))
    }

    pub fn secret(&self) -> Secret {
        self.secret.clone().unwrap_or_default()
    }

    /// The options that the source had no use for.
    pub fn unused(&self) -> impl Iterator<Item = &String> {
        self.values.keys().filter(|option| !self.used.contains(*option))
    }
}
