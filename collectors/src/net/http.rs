//! HTTP with retries and a size cap. No error names a URL, since URLs may hold secrets.

use std::error::Error as _;
use std::time::Duration;

use hub::Result;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, StatusCode, Url};

use super::{CONNECT_PATIENCE, PATIENCE, fault, is_loopback};

const ATTEMPTS: u32 = 4;
/// A server that asks for a longer pause gets it by way of the next run.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A client that follows no redirect, so that the caller decides where credentials go.
pub fn client(url: &Url) -> Result<Client> {
    let builder = Client::builder()
        .user_agent(concat!("personal-hub/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_PATIENCE)
        .read_timeout(PATIENCE)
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

/// Sends a request that is safe to repeat. A reply above `limit` bytes is an error.
pub async fn fetch(request: RequestBuilder, limit: usize) -> Result<Reply> {
    let mut attempt = 1;
    loop {
        let outcome =
            once(request.try_clone().ok_or_else(|| fault("a request cannot be repeated"))?, limit)
                .await;
        let backoff = Duration::from_millis(250 << attempt);
        let pause = match &outcome {
            Ok(Some(reply)) if matches!(reply.status.as_u16(), 429 | 502..=504) => {
                let asked = reply
                    .headers
                    .get(RETRY_AFTER)
                    .and_then(|value| value.to_str().ok()?.parse().ok());
                Some(asked.map_or(backoff, Duration::from_secs))
            }
            // A pooled connection may have been closed by the server just as it was used.
            Err(error) if !error.is_connect() && !error.is_timeout() => Some(backoff / 10),
            _ => None,
        };
        match pause.filter(|pause| attempt < ATTEMPTS && *pause <= LONGEST_PAUSE) {
            Some(pause) => tokio::time::sleep(pause).await,
            None => {
                return outcome
                    .map_err(describe)?
                    .ok_or_else(|| fault(format!("the server sent more than {} MB", limit >> 20)));
            }
        }
        attempt += 1;
    }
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

fn describe(error: reqwest::Error) -> hub::Error {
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
    fn plain_http_is_for_loopback_only() {
        let allowed = |url: &str| require_encryption(&url.parse().unwrap()).is_ok();
        assert!(
            allowed("https://example.org")
                && allowed("http://127.0.0.1:8080")
                && !allowed("http://example.org")
        );
    }
}
