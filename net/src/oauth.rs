//! Microsoft's OAuth device flow, for Outlook over IMAP.

use std::time::{Duration, Instant};

use hub::Result;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{fault, http, parse_url, runtime, secret};

pub const MICROSOFT: &str = "https://login.microsoftonline.com/common";
const SCOPE: &str = "https://outlook.office.com/IMAP.AccessAsUser.All offline_access";

/// The owner's registered application.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Application {
    pub client_id: String,
    pub authority: String,
}

#[derive(Deserialize)]
struct DeviceCode {
    device_code: String,
    user_code: String,
    verification_uri: String,
    expires_in: u64,
    interval: Option<u64>,
}

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    refresh_token: Option<String>,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
    #[serde(default)]
    error_description: String,
}

impl From<Refusal> for hub::Error {
    fn from(refusal: Refusal) -> Self {
        let cause = refusal.error_description.lines().next().unwrap_or_default();
        fault(format!(
            "Microsoft refused the sign-in ({}: {cause}); add the source again to sign in anew",
            refusal.error
        ))
    }
}

impl Application {
    /// Has the owner sign in elsewhere, and returns the refresh token. `show` gets the page and the code.
    pub fn sign_in(&self, show: impl FnOnce(&str, &str)) -> Result<SecretString> {
        let device: DeviceCode = self.post("devicecode", &[("scope", SCOPE)])??;
        show(&device.verification_uri, &device.user_code);
        let (start, mut interval) = (Instant::now(), device.interval.unwrap_or(5).clamp(1, 60));
        while start.elapsed().as_secs() < device.expires_in.min(1800) {
            std::thread::sleep(Duration::from_secs(interval));
            let grant = [
                ("grant_type", "urn:ietf:params:oauth:grant-type:device_code"),
                ("device_code", &device.device_code),
            ];
            match self.post::<Tokens>("token", &grant)? {
                Ok(tokens) => return secret::checked(&tokens.refresh_token.unwrap_or_default()),
                Err(refusal) if refusal.error == "authorization_pending" => {}
                Err(refusal) if refusal.error == "slow_down" => interval += 5,
                Err(refusal) => return Err(refusal.into()),
            }
        }
        Err(fault("the code expired before it was entered; add the source again"))
    }

    /// An access token, and the refresh token to keep in place of this one, which ages out in 90 days.
    pub fn refresh(&self, token: &SecretString) -> Result<(SecretString, Option<SecretString>)> {
        let tokens: Tokens = self.post(
            "token",
            &[
                ("grant_type", "refresh_token"),
                ("refresh_token", token.expose_secret()),
                ("scope", SCOPE),
            ],
        )??;
        Ok((
            secret::checked(&tokens.access_token)?,
            tokens.refresh_token.as_deref().map(secret::checked).transpose()?,
        ))
    }

    fn post<T: DeserializeOwned>(
        &self,
        endpoint: &str,
        fields: &[(&str, &str)],
    ) -> Result<Result<T, Refusal>> {
        let url =
            parse_url(&format!("{}/oauth2/v2.0/{endpoint}", self.authority.trim_end_matches('/')))?;
        http::require_encryption(&url)?;
        let request = http::client(&url)?
            .post(url)
            .form(&[fields, &[("client_id", &self.client_id)]].concat());
        let reply = runtime()?.block_on(http::fetch(request, 1 << 20))?;
        let parsed = if reply.status.is_success() {
            serde_json::from_slice(&reply.body).map(Ok)
        } else {
            serde_json::from_slice(&reply.body).map(Err)
        };
        parsed.map_err(|_| {
            fault(format!("the sign-in service gave an unreadable answer ({})", reply.status))
        })
    }
}
