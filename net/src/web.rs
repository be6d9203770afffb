//! HTTP for the sources that ask one thing at a time.

use std::net::IpAddr;
use std::time::Duration;

use hub::Result;
use jiff::Timestamp;
use reqwest::{Client, RequestBuilder, Url};
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;

use super::http::{self, Reply};
use super::{fault, is_loopback};

pub const LARGEST_REPLY: usize = 64 << 20;
/// However slowly a server drips, a request ends after this long.
const DEADLINE: Duration = Duration::from_secs(300);

pub struct Web {
    pub runtime: Runtime,
    pub client: Client,
    start: Url,
}

impl Web {
    pub fn new(start: &Url) -> Result<Self> {
        if !["http", "https"].contains(&start.scheme()) {
            return Err(fault("its address has to start with https://"));
        }
        Ok(Self { runtime: super::runtime()?, client: http::client(start)?, start: start.clone() })
    }

    /// Sends `request` to `url`, and on to where that redirects. Returns who answered.
    pub fn send(
        &self,
        url: Url,
        request: impl Fn(&Client, &Url) -> Result<RequestBuilder>,
    ) -> Result<(Url, Reply)> {
        self.runtime.block_on(http::follow(url, LARGEST_REPLY, |url| {
            self.require_reachable(url)?;
            Ok(request(&self.client, url)?.timeout(DEADLINE))
        }))
    }

    /// A stranger's server must not send the hub into the owner's network, nor off TLS.
    pub fn require_reachable(&self, url: &Url) -> Result<()> {
        if self.start.scheme() == "https" && url.scheme() != "https" {
            return Err(fault("it redirects to an address without TLS"));
        }
        if is_private(url) && !is_private(&self.start) {
            return Err(fault("it redirects to an address in your own network"));
        }
        Ok(())
    }
}

/// Going by the address as it is written.
pub fn is_private(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.');
    match host.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(IpAddr::V4(address)) => {
            address.is_private()
                || address.is_link_local()
                || address.is_loopback()
                || address.is_unspecified()
        }
        Ok(IpAddr::V6(address)) => {
            address.is_unique_local()
                || address.is_unicast_link_local()
                || address.is_loopback()
                || address.is_unspecified()
        }
        Err(_) => {
            is_loopback(url)
                || !host.contains('.')
                || [".local", ".localhost", ".internal"].iter().any(|ending| host.ends_with(ending))
        }
    }
}

/// A server's wish to be left alone, which is kept in a cursor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    until: Timestamp,
    reason: String,
}

impl Pause {
    const LONGEST: Duration = Duration::from_secs(24 * 3600);

    pub fn new(now: Timestamp, length: Duration, reason: &hub::Error) -> Self {
        Self {
            until: now.saturating_add(length.min(Self::LONGEST)).unwrap_or(now),
            reason: reason.to_string(),
        }
    }

    /// Fails while it lasts.
    pub fn check(&self, now: Timestamp) -> Result<()> {
        if now < self.until {
            return Err(fault(format!(
                "{}; it is not asked again before {}",
                self.reason, self.until
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_server_cannot_redirect_inwards_or_off_tls() {
        let web = Web::new(&"https://example.org/feed".parse().unwrap()).unwrap();
        let allows = |url: &str| web.require_reachable(&url.parse().unwrap()).is_ok();
        assert!(allows("https://feeds.example.net/a"));
        for url in [
            "http://example.org/",
            "https://localhost/",
            "https://192.168.1.1/",
            "https://[::ffff:127.0.0.1]/",
            "https://nas.local/",
        ] {
            assert!(!allows(url), "{url}");
        }
    }
}
