//! HTTP with retries and a size cap. No error names a URL, since URLs may hold secrets.

use std::error::Error as _;
use std::time::Duration;

use base64::Engine;
use hub::Result;
use reqwest::header::{AsHeaderName, HeaderMap, HeaderValue, LOCATION, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};

use super::{CONNECT_PATIENCE, PATIENCE, fault, is_loopback};

const ATTEMPTS: u32 = 4;
pub const MOST_REDIRECTS: usize = 8;
/// A server that asks for a longer pause gets it by way of the next run.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long the server asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header(RETRY_AFTER)?.trim();
        let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok();
        let left = || Duration::try_from(jiff::Timestamp::now().duration_until(until()?)).ok();
        value.parse().ok().map(Duration::from_secs).or_else(left)
    }

    /// The body of a success. `login_fix` says what to do if the login was refused.
    pub fn into_body(self, login_fix: &str) -> Result<Vec<u8>> {
        match self.status {
            status if status.is_success() => Ok(self.body),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(fault(format!("the server refused the login; {login_fix}")))
            }
            status => Err(fault(format!("the server answered {status}"))),
        }
    }
}

/// With a user the secret is a password; without one it is a token.
pub fn authorization(user: Option<&str>, secret: &SecretString) -> Result<HeaderValue> {
    let secret = secret.expose_secret();
    let credentials = match user {
        Some(user) => format!(
            "Basic {}",
            base64::engine::general_purpose::STANDARD.encode(format!("{user}:{secret}"))
        ),
        None => format!("Bearer {}", secret.trim()),
    };
    let mut value = HeaderValue::from_str(&credentials)
        .map_err(|_| fault("its token is not valid in a header"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// A client that follows no redirect, so that the caller decides where credentials go.
pub fn client(url: &Url) -> Result<Client> {
    patient_client(url, PATIENCE)
}

/// For a server that may stay silent for `patience` while it works.
pub fn patient_client(url: &Url, patience: Duration) -> Result<Client> {
    let builder = Client::builder()
        .user_agent(concat!("personal-hub/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_PATIENCE)
        .read_timeout(patience)
        .timeout(Duration::from_secs(3600));
    // On this machine, compressing costs more time than it saves.
    if is_loopback(url) { builder.no_proxy().no_gzip() } else { builder }.build().map_err(describe)
}

/// Refuses an address to which a credential would travel in the clear.
pub fn require_encryption(url: &Url) -> Result<()> {
    if url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)) {
        return Ok(());
    }
    Err(fault(format!(
        "{} would get the credential unencrypted; use https://",
        url.host_str().unwrap_or("the server")
    )))
}

/// Refuses to take the credential for `given` to `url`, unless that is the same host or beside
/// it in its domain, as `p12-caldav.icloud.com` is beside `caldav.icloud.com`.
pub fn require_trusted(given: &Url, url: &Url) -> Result<()> {
    require_encryption(url)?;
    let parent = given.domain().and_then(|host| host.split_once('.')).map(|(_, parent)| parent);
    // In `example.co.uk` the parent belongs to everybody.
    let parent =
        parent.filter(|parent| parent.split_once('.').is_some_and(|(name, _)| name.len() > 3));
    let is_below =
        |domain: &str| url.domain().is_some_and(|host| host.ends_with(&format!(".{domain}")));
    if url.host() == given.host() || parent.or(given.domain()).is_some_and(is_below) {
        return Ok(());
    }
    Err(fault(format!(
        "{} redirects to another host; if you trust it, use --url {}",
        given.host_str().unwrap_or_default(),
        url.origin().ascii_serialization() + url.path()
    )))
}

/// Sends `request` for `url`, and again for wherever that redirects to. Returns who answered.
pub async fn follow(
    mut url: Url,
    limit: usize,
    request: impl Fn(&Url) -> Result<RequestBuilder>,
) -> Result<(Url, Reply)> {
    for _ in 0..=MOST_REDIRECTS {
        let reply = fetch(request(&url)?, limit).await?;
        match reply
            .header(LOCATION)
            .filter(|_| reply.status.is_redirection())
            .and_then(|next| url.join(next).ok())
        {
            Some(next) => url = next,
            None => return Ok((url, reply)),
        }
    }
    Err(fault(format!("the server redirects more than {MOST_REDIRECTS} times")))
}

/// Sends a request that is safe to repeat. A reply above `limit` bytes is an error.
pub async fn fetch(request: RequestBuilder, limit: usize) -> Result<Reply> {
    let mut attempt = 1;
    loop {
        let outcome =
            once(request.try_clone().ok_or_else(|| fault("a request cannot be repeated"))?, limit)
                .await;
        let backoff = Duration::from_millis(250 << attempt);
        let pause = match &outcome {
            Ok(Some(reply)) if matches!(reply.status.as_u16(), 429 | 502..=504 | 529) => {
                Some(reply.retry_after().unwrap_or(backoff))
            }
            // A pooled connection may have been closed by the server just as it was used.
            Err(error) if !error.is_connect() && !error.is_timeout() => Some(backoff / 10),
            _ => None,
        };
        match pause.filter(|pause| attempt < ATTEMPTS && *pause <= LONGEST_PAUSE) {
            Some(pause) => tokio::time::sleep(pause).await,
            None => {
                return whole(outcome, limit);
            }
        }
        attempt += 1;
    }
}

/// Sends a request that is not safe to repeat.
pub async fn fetch_once(request: RequestBuilder, limit: usize) -> Result<Reply> {
    whole(once(request, limit).await, limit)
}

fn whole(outcome: reqwest::Result<Option<Reply>>, limit: usize) -> Result<Reply> {
    outcome
        .map_err(describe)?
        .ok_or_else(|| fault(format!("the server sent more than {} MB", limit >> 20)))
}

async fn once(request: RequestBuilder, limit: usize) -> reqwest::Result<Option<Reply>> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(Reply {
        status: response.status(),
        headers: std::mem::take(response.headers_mut()),
        body,
    }))
}

pub fn describe(error: reqwest::Error) -> hub::Error {
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    fault(format!(
        "the connection failed: {}",
        root.map_or_else(|| error.to_string(), ToString::to_string)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_stays_in_its_domain() {
        let goes = |from: &str, to: &str| {
            require_trusted(
                &format!("https://{from}").parse().unwrap(),
                &format!("https://{to}").parse().unwrap(),
            )
            .is_ok()
        };
        assert!(
            goes("caldav.icloud.com", "p12-caldav.icloud.com:443")
                && goes("example.org", "dav.example.org")
        );
        assert!(
            !goes("example.org", "other.org")
                && !goes("example.co.uk", "other.co.uk")
                && !goes("dav.example.org", "notexample.org")
        );
    }

    #[test]
    fn plain_http_is_for_loopback_only() {
        let allowed = |url: &str| require_encryption(&url.parse().unwrap()).is_ok();
        assert!(
            allowed("https://example.org")
                && allowed("http://127.0.0.1:8080")
                && !allowed("http://example.org")
        );
    }
}
