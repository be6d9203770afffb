//! What reaches outside the process. Each connection dials out, with a deadline and a size cap.

pub mod child;
pub mod git;
pub mod http;
pub mod oauth;
pub mod secret;
pub mod web;

use std::time::Duration;

use hub::{Error, Result};
use reqwest::Url;
use tokio::runtime::Runtime;

/// How long a server may stay silent.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const CONNECT_PATIENCE: Duration = Duration::from_secs(20);

/// A failure of the source, which stops that source and nothing else.
pub fn fault(reason: impl ToString) -> Error {
    Error::Refused(hub::text::shorten(&hub::text::one_line(&reason.to_string()), 500))
}

/// One worker keeps transfers going while the calling thread waits for the store.
pub fn runtime() -> Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .map_err(fault)
}

/// An address from the configuration, which must not hold a secret.
pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(Url::has_host);
    let url = url.ok_or_else(|| {
        fault(
            "the URL is not valid; write it like https://example.org or, for IMAP, \
             imaps://imap.example.org",
        )
    })?;
    if url.password().is_some() || !url.username().is_empty() {
        return Err(fault(
            "the URL holds a user or password; give the user with --user, and the password when \
             asked",
        ));
    }
    Ok(url)
}

/// Whether traffic to `url` stays on this machine, and so may go unencrypted.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        let is = |text: &str| is_loopback(&parse_url(text).unwrap());
        assert!(is("imap://127.0.0.1:143") && is("http://[::1]/") && is("imap://LOCALHOST"));
        assert!(!is("imap://localhost.example.org") && !is("http://127.0.0.1.example.org"));
        assert!(parse_url("imaps://ada:secret@example.org").is_err());
    }
}
