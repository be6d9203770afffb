//! Where a source's password or token is kept. It is never in the configuration itself.

use std::path::Path;
use std::process::Command;

use hub::{Result, files};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::{PATIENCE, fault};
use crate::child;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", remote = "Self")]
pub enum Secret {
    /// In a file of the home that only the owner can read.
    #[default]
    File,
    Env(String),
    /// A shell command whose first line of output is the secret, such as `pass show mail`.
    Command(String),
}

impl Serialize for Secret {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// What stands there by mistake is mostly the secret itself, which no error may repeat.
impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let advice = r#"a secret does not go in this file; write "file", { env = "NAME" } or { command = "…" }"#;
        Self::deserialize(deserializer).map_err(|_| serde::de::Error::custom(advice))
    }
}

impl Secret {
    pub fn read(&self, file: &Path) -> Result<SecretString> {
        let text = match self {
            Self::File => std::fs::read_to_string(file).map_err(|error| {
                fault(format!(
                    "its secret in {} cannot be read ({error}); add it again",
                    file.display()
                ))
            })?,
            Self::Env(name) => std::env::var(name).map_err(|_| {
                fault(format!("its secret is in the variable {name}, which is not set"))
            })?,
            Self::Command(line) => {
                let output =
                    child::run(Command::new("sh").args(["-c", line]), &[], PATIENCE, 1 << 16);
                String::from_utf8_lossy(
                    &output
                        .map_err(|reason| fault(format!("the command for its secret {reason}")))?,
                )
                .into_owned()
            }
        };
        checked(&text)
    }
}

/// The first line of `text`. Anything more could be read as a second command or header.
pub fn checked(text: &str) -> Result<SecretString> {
    let line = text.lines().next().unwrap_or_default();
    if line.trim().is_empty() || line.contains(char::is_control) {
        return Err(fault("its secret is empty, or holds a control character"));
    }
    Ok(line.into())
}

pub fn save(file: &Path, secret: &SecretString) -> Result<()> {
    file.parent().map_or(Ok(()), files::create_folder)?;
    files::replace_durably(file, secret.expose_secret().as_bytes())
}
