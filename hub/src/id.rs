use std::fmt;
use std::ops::RangeInclusive;

use serde::{Serialize, Serializer};
use sha2::{Digest as _, Sha256};

/// A SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// What a signal with this identity is called in a source that gives it no name.
    pub fn locator(&self) -> String {
        self.hex()[..20].to_owned()
    }
    /// From the system's source for secrets.
    pub fn random() -> crate::Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|error| {
            crate::Error::Refused(format!("the system gave no random bytes: {error}"))
        })?;
        Ok(Self(bytes))
    }

    /// At most 64 `digits`.
    pub fn random_hex(digits: usize) -> crate::Result<String> {
        Ok(Self::random()?.hex()[..digits].into())
    }

    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Hashes each part with its length, so that no two lists give the same input.
    pub fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.len() as u64).to_be_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }

    /// The first 64 bits, for look-ups that need no more.
    pub fn short(&self) -> i64 {
        let [a, b, c, d, e, f, g, h, ..] = self.0;
        i64::from_be_bytes([a, b, c, d, e, f, g, h])
    }

    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }
}

/// A signal's short, stable name: 60 bits of its identity as twelve characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub(crate) i64);

/// Crockford's base 32, which leaves out the letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH: usize = 12;
const SHORTEST_PREFIX: usize = 4;
const MASK: i64 = (1 << (5 * LENGTH)) - 1;

impl Id {
    pub fn of(identity: &Digest) -> Self {
        Self(identity.short() & MASK)
    }

    /// The id to try when this one belongs to another identity.
    pub(crate) fn next(self) -> Self {
        Self((self.0 + 1) & MASK)
    }

    /// All ids that start with `prefix`, or `None` if no id can.
    pub(crate) fn starting_with(prefix: &str) -> Option<RangeInclusive<i64>> {
        if !(SHORTEST_PREFIX..=LENGTH).contains(&prefix.len()) {
            return None;
        }
        let value = prefix.bytes().try_fold(0, |value, byte| {
            let digit = ALPHABET.iter().position(|&c| c == byte.to_ascii_lowercase())?;
            Some(value << 5 | digit as i64)
        })?;
        let free = 5 * (LENGTH - prefix.len());
        Some(value << free..=((value + 1) << free) - 1)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |place: usize| char::from(ALPHABET[(self.0 >> (5 * place)) as usize & 31]);
        out.pad(&(0..LENGTH).rev().map(digit).collect::<String>())
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_by_itself_and_by_its_start_in_any_case() {
        let id = Id::of(&Digest::of(b"anything"));
        let text = id.to_string();
        assert_eq!(Id::starting_with(&text), Some(id.0..=id.0));
        assert!(Id::starting_with(&text[..5].to_uppercase()).unwrap().contains(&id.0));
        assert_eq!(Id::starting_with(&text[..3]), None);
        assert_eq!(Id::starting_with("not an id"), None);
    }

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(Digest::of_parts(&[b"ab", b"c"]), Digest::of_parts(&[b"a", b"bc"]));
    }
}
