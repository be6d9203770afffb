//! The keys, and the two things that they sign: a form's token and the worker's receipt.

use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use hub::files::{self, Lock};
use hub::{AtPath, Digest, Error, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::Refusal;

/// For this long, the worker still takes the tokens of pages that were opened before a rotation.
const GRACE: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Longer than any page's token lasts.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(60 * 24);

/// The current one first.
#[derive(Serialize, Deserialize)]
pub struct Keys(Vec<Key>);

#[derive(Serialize, Deserialize)]
struct Key {
    /// The key is the bytes of this text.
    secret: String,
    retired: Option<Timestamp>,
}

impl Key {
    fn new() -> Result<Self> {
        Ok(Self { secret: Digest::random()?.hex(), retired: None })
    }

    fn id(&self) -> String {
        Digest::of(self.secret.as_bytes()).hex()[..8].to_owned()
    }

    /// Each part follows its length in bytes, so no two lists of parts give one message.
    fn mac(&self, parts: &[&str]) -> Hmac<Sha256> {
        let mut mac =
            Hmac::new_from_slice(self.secret.as_bytes()).expect("HMAC takes a key of any length");
        parts.iter().for_each(|part| mac.update(format!("{}:{part}", part.len()).as_bytes()));
        mac
    }

    fn sign(&self, parts: &[&str]) -> String {
        format!("{}.{}", self.id(), hex::encode(self.mac(parts).finalize().into_bytes()))
    }

    fn is_in_use(&self, now: Timestamp) -> bool {
        self.retired.is_none_or(|retired| now < retired + GRACE)
    }
}

impl Keys {
    /// Makes the first key if there is none.
    pub fn load(file: &Path) -> Result<Self> {
        match std::fs::read(file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Self::change(file, |_| Ok(()))
            }
            bytes => Self::parse(&bytes.at(file)?, file),
        }
    }

    fn parse(bytes: &[u8], file: &Path) -> Result<Self> {
        let keys = serde_json::from_slice::<Self>(bytes).ok().filter(|keys| !keys.0.is_empty());
        keys.ok_or_else(|| {
            Error::Refused(format!("{} is damaged; delete it, and publish again", file.display()))
        })
    }

    fn change(file: &Path, change: impl FnOnce(&mut Vec<Key>) -> Result<()>) -> Result<Self> {
        let _alone = Lock::wait(&file.with_extension("lock"))?;
        let mut keys = if file.exists() {
            Self::parse(&std::fs::read(file).at(file)?, file)?
        } else {
            Self(vec![Key::new()?])
        };
        change(&mut keys.0)?;
        files::replace_durably(file, &serde_json::to_vec(&keys).unwrap_or_default())?;
        Ok(keys)
    }

    pub fn rotate(file: &Path, now: Timestamp) -> Result<Self> {
        Self::change(file, |keys| {
            keys[0].retired = Some(now);
            keys.insert(0, Key::new()?);
            Ok(())
        })
    }

    /// Only for when the inbox is empty, so that nothing which they signed is left.
    pub fn forget_old(&self, file: &Path, now: Timestamp) -> Result<()> {
        let is_kept = |key: &Key| key.retired.is_none_or(|retired| now < retired + KEPT_FOR);
        if !self.0.iter().all(is_kept) {
            Self::change(file, |keys| {
                keys.retain(is_kept);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// `ID:KEY,ID:KEY`, the signing key first.
    pub fn for_worker(&self, now: Timestamp) -> String {
        let in_use = self.0.iter().filter(|key| key.is_in_use(now));
        hub::text::listed(in_use.map(|key| format!("{}:{}", key.id(), key.secret)), ",")
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|key| key.secret.as_str())
    }

    /// `FORM.EXPIRES.KEY-ID.MAC`.
    pub fn token(&self, form: &str, expires: Timestamp) -> String {
        let expires = expires.as_second().to_string();
        format!("{form}.{expires}.{}", self.0[0].sign(&["token", form, &expires]))
    }

    /// In constant time.
    fn has_signed(&self, signature: &str, parts: &[&str]) -> bool {
        let Some((id, Ok(mac))) = signature.split_once('.').map(|(id, mac)| (id, hex::decode(mac)))
        else {
            return false;
        };
        self.0.iter().any(|key| key.id() == id && key.mac(parts).verify_slice(&mac).is_ok())
    }

    /// The form that a token names, if it held when it was `received`.
    pub fn check_token<'a>(&self, token: &'a str, received: Timestamp) -> Result<&'a str, Refusal> {
        let [form, expires, signature] = token.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return Err(Refusal::Forged);
        };
        match expires.parse::<i64>() {
            _ if !self.has_signed(signature, &["token", form, expires]) => Err(Refusal::Forged),
            Ok(expires) if received.as_second() < expires => Ok(form),
            _ => Err(Refusal::Expired),
        }
    }

    pub fn check_receipt(
        &self,
        id: &str,
        received: &str,
        body: &str,
        signature: &str,
    ) -> Result<Timestamp, Refusal> {
        let instant = received.parse().ok().and_then(|second| Timestamp::from_second(second).ok());
        instant
            .filter(|_| self.has_signed(signature, &["receipt", id, received, body]))
            .ok_or(Refusal::Forged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The worker's tests read the same file.
    #[test]
    fn signatures_match_the_shared_vectors() {
        let vectors: serde_json::Value =
            serde_json::from_str(include_str!("../web/vectors.json")).unwrap();
        let key = Key { secret: vectors["key"].as_str().unwrap().into(), retired: None };
        for vector in vectors["signed"].as_array().unwrap() {
            let parts: Vec<&str> = vector["parts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|part| part.as_str().unwrap())
                .collect();
            assert_eq!(key.sign(&parts), vector["signature"]);
        }
    }

    #[test]
    fn a_token_holds_for_its_form_until_it_expires() {
        let (keys, at) =
            (Keys(vec![Key::new().unwrap()]), |second| Timestamp::from_second(second).unwrap());
        let token = keys.token("note", at(100));
        assert_eq!(keys.check_token(&token, at(99)), Ok("note"));
        assert_eq!(keys.check_token(&token, at(100)), Err(Refusal::Expired));
        for altered in [
            token.replace("note", "mute"),
            token.replace(".100.", ".900."),
            token[..token.len() - 2].into(),
            String::new(),
        ] {
            assert_eq!(keys.check_token(&altered, at(99)), Err(Refusal::Forged));
        }
    }
}
