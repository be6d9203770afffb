//! What a page sent, once its token has been checked.

use std::collections::BTreeMap;

use hub::Digest;
use jiff::{SignedDuration, Timestamp};

use crate::Keys;

/// In bytes. The longest text fits in any script. The worker has the same limit.
pub const LARGEST_BODY: usize = 128 << 10;
/// A phone whose clock is further behind than this is wrong, and was not offline.
const LONGEST_OFFLINE: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("This form's signature is not valid. Reload the page and send it again.")]
    Forged,
    #[error("This form has expired. Reload the page and send it again.")]
    Expired,
    #[error("This is too long to send. Shorten it.")]
    TooLarge,
}

impl Refusal {
    pub fn status(self) -> u16 {
        match self {
            Self::Forged => 403,
            Self::Expired => 410,
            Self::TooLarge => 413,
        }
    }
}

#[derive(Debug)]
pub struct Submission {
    /// The page's own, which it keeps for every try. A page without JavaScript has none.
    pub id: Option<String>,
    pub form: String,
    pub values: BTreeMap<String, String>,
    /// When the owner sent it.
    pub at: Timestamp,
}

impl Submission {
    pub fn check(body: &str, received: Timestamp, keys: &Keys) -> Result<Self, Refusal> {
        if body.len() > LARGEST_BODY {
            return Err(Refusal::TooLarge);
        }
        let mut values = Self::values(body);
        let form =
            keys.check_token(&values.remove("token").unwrap_or_default(), received)?.to_owned();
        let typed = values.remove("at").and_then(|at| at.parse::<Timestamp>().ok());
        let at = typed
            .filter(|at| (received - LONGEST_OFFLINE..received).contains(at))
            .unwrap_or(received);
        // Automations make up ids of any shape, and may use one for two forms.
        let id = values.remove("id").filter(|id| !id.is_empty());
        let id =
            id.map(|id| Digest::of_parts(&[form.as_bytes(), id.as_bytes()]).hex()[..20].to_owned());
        Ok(Self { id, form, values, at })
    }

    /// Of two fields with one name the first counts, as in the worker.
    pub fn values(body: &str) -> BTreeMap<String, String> {
        let mut values = BTreeMap::new();
        for (name, value) in form_urlencoded::parse(body.as_bytes()) {
            values.entry(name.into_owned()).or_insert_with(|| value.replace("\r\n", "\n"));
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn only_a_true_token_passes_whatever_is_around_it(rest in "(&(at|id|token|text|é)?=?[-0-9a-zTZ:%+.é]{0,24}){0,6}") {
            let keys: Keys = serde_json::from_str(r#"[{"secret": "k"}]"#).unwrap();
            let now = Timestamp::from_second(1_000_000_000).unwrap();
            let sent = Submission::check(&format!("token={}{rest}", keys.token("note", Timestamp::MAX)), now, &keys).unwrap();
            prop_assert!(sent.form == "note" && sent.at <= now && Submission::check(&rest, now, &keys).is_err());
        }
    }
}
