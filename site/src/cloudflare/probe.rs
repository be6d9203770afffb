//! Looks at the site from outside, as a stranger would.

use std::time::Duration;

use hub::Result;
use net::fault;
use net::http::{self, Reply};
use net::secret::Secret;
use reqwest::Url;
use reqwest::header::{HeaderValue, LOCATION};
use secrecy::ExposeSecret;

use super::Cloudflare;

/// The file that says which deployment answers, and nothing else.
pub const ALIVE: &str = "alive.txt";
/// In seconds. A new hostname takes a minute or two to get its certificate.
pub const PAUSES: [f64; 9] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];

pub enum Seen {
    /// A stranger is sent to log in.
    Guarded,
    /// A stranger gets the files.
    Exposed,
    Unclear(String),
}

/// Tries until `attempt` gives something, for at most `pauses` more times.
pub fn patiently<T>(
    pauses: usize,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    for pause in &PAUSES[..pauses] {
        if let Some(outcome) = attempt()? {
            return Ok(Some(outcome));
        }
        std::thread::sleep(Duration::from_secs_f64(*pause));
    }
    attempt()
}

impl Cloudflare {
    fn visit(&self, host: &str, headers: &[(&'static str, HeaderValue)]) -> Result<Reply> {
        let url = net::parse_url(&format!("https://{host}/{ALIVE}"))?;
        let request =
            headers.iter().fold(self.api.web.client.get(url), |request, (name, value)| {
                request.header(*name, value)
            });
        self.api
            .web
            .runtime
            .block_on(http::fetch_once(request.timeout(Duration::from_secs(20)), 1 << 20))
    }

    /// Anything but a redirect to the owner's own login proves nothing. Only a server that is not up yet is waited for.
    pub(super) fn look_as_stranger(&self, host: &str, pauses: usize) -> Seen {
        let mut last = String::new();
        let seen = patiently(pauses, || {
            let reply = self.visit(host, &[]);
            last = reply
                .as_ref()
                .map_or_else(ToString::to_string, |reply| format!("it answers {}", reply.status));
            let Ok(reply) = reply else { return Ok(None) };
            let login = reply.header(LOCATION).and_then(|location| Url::parse(location).ok());
            let is_login = login.is_some_and(|url| {
                url.scheme() == "https" && url.host_str() == Some(&self.settings.login_host)
            });
            Ok(match reply.status.as_u16() {
                302 if is_login => Some(Seen::Guarded),
                200..300 => Some(Seen::Exposed),
                404 | 429 | 500.. => None,
                _ => Some(Seen::Unclear(last.clone())),
            })
        });
        seen.ok().flatten().unwrap_or(Seen::Unclear(last))
    }

    /// Waits until `host` gives `marker` to the service token, which proves that it is this site and is live.
    pub(super) fn await_marker(&self, host: &str, marker: &str) -> Result<()> {
        let header = |value: &str| {
            HeaderValue::from_str(value)
                .map_err(|_| fault("the service token is damaged; run `hub site setup`"))
        };
        let mut secret = header(Secret::File.read(&self.service_secret)?.expose_secret())?;
        secret.set_sensitive(true);
        let headers = [
            ("CF-Access-Client-Id", header(&self.settings.service_client_id)?),
            ("CF-Access-Client-Secret", secret),
        ];
        let has_marker = || {
            Ok(self
                .visit(host, &headers)
                .ok()
                .filter(|reply| reply.status.is_success() && reply.body == marker.as_bytes()))
        };
        let missing = || {
            fault(format!(
                "{host} does not serve the new deployment to hub's service token; try again, and \
                 if that fails run `hub site setup`"
            ))
        };
        patiently(7, has_marker)?.map(drop).ok_or_else(missing)
    }
}
