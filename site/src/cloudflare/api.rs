//! Calls to Cloudflare's API, and its envelope around every answer.

use hub::{Error, Result};
use net::web::Web;
use net::{fault, http};
use reqwest::header::AUTHORIZATION;
use reqwest::{Method, RequestBuilder};
use secrecy::SecretString;
use serde_json::Value;

use super::{list, text};

const LARGEST_REPLY: usize = 32 << 20;
/// Some listings refuse more.
const PER_PAGE: usize = 25;
const MOST_PAGES: usize = 400;

pub struct Api {
    pub web: Web,
    base: String,
    token: SecretString,
}

/// An answer that is no success, or none at all.
#[derive(Debug)]
pub struct Failure {
    /// 0 if no answer came.
    pub status: u16,
    pub code: u64,
    pub message: String,
}

impl Failure {
    /// Whether the request may have been carried out all the same, or may work the next time.
    pub fn is_passing(&self) -> bool {
        self.status == 0 || self.status >= 500 || self.code == 8_000_000
    }
}

impl From<Failure> for Error {
    fn from(Failure { status, message, .. }: Failure) -> Self {
        fault(match status {
            0 => format!("Cloudflare could not be reached: {message}"),
            401 | 403 => format!(
                "Cloudflare refused the API token ({message}); check its permissions against \
                 docs/publishing.md, and run `hub site setup` again"
            ),
            429 => "Cloudflare asks for a pause; try again in five minutes".into(),
            _ => format!("Cloudflare answered {status}: {message}"),
        })
    }
}

pub type Answer = Result<Value, Failure>;

impl Api {
    pub fn new(token: SecretString) -> Result<Self> {
        // The variable that wrangler reads.
        let base = std::env::var("CLOUDFLARE_API_BASE_URL")
            .unwrap_or("https://api.cloudflare.com/client/v4".into());
        let url = net::parse_url(&base)?;
        http::require_encryption(&url)?;
        http::authorization(None, &token)?;
        Ok(Self { web: Web::new(&url)?, base: base.trim_end_matches('/').into(), token })
    }

    /// With the API token, unless `bearer` is another.
    pub fn request(
        &self,
        method: Method,
        path: &str,
        bearer: Option<&SecretString>,
    ) -> RequestBuilder {
        let request = self
            .web
            .client
            .request(method, format!("{}{path}", self.base))
            .timeout(net::PATIENCE * 3);
        match http::authorization(None, bearer.unwrap_or(&self.token)) {
            Ok(authorization) => request.header(AUTHORIZATION, authorization),
            Err(_) => request,
        }
    }

    /// What `may_repeat` is sent again after a pause or a lost reply.
    pub fn send(&self, request: RequestBuilder, may_repeat: bool) -> Answer {
        let sent = async {
            if may_repeat {
                http::fetch(request, LARGEST_REPLY).await
            } else {
                http::fetch_once(request, LARGEST_REPLY).await
            }
        };
        let reply = self.web.runtime.block_on(sent).map_err(|error| Failure {
            status: 0,
            code: 0,
            message: error.to_string(),
        })?;
        let mut answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if reply.status.is_success() && answer["success"] == true {
            return Ok(answer["result"].take());
        }
        let (error, plain) = (&answer["errors"][0], String::from_utf8_lossy(&reply.body));
        let message = hub::text::shorten(error["message"].as_str().unwrap_or(&plain), 200);
        Err(Failure {
            status: reply.status.as_u16(),
            code: error["code"].as_u64().unwrap_or(0),
            message,
        })
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(self.request(Method::GET, path, None), true)
    }

    /// For what has the same effect however often it is sent.
    pub fn set(&self, method: Method, path: &str, body: &Value) -> Answer {
        self.send(self.request(method, path, None).json(body), true)
    }

    pub fn create(&self, path: &str, body: &Value) -> Answer {
        self.send(self.request(Method::POST, path, None).json(body), false)
    }

    /// What is not there counts as deleted.
    pub fn delete(&self, path: &str) -> Result<(), Failure> {
        match self.send(self.request(Method::DELETE, path, None), true) {
            Err(failure) if failure.status != 404 => Err(failure),
            _ => Ok(()),
        }
    }

    /// Every page of a listing.
    pub fn list(&self, path: &str) -> Result<Vec<Value>, Failure> {
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let listed = self.get(&format!("{path}?page={page}&per_page={PER_PAGE}"))?;
            // Some listings have no pages, and give everything each time.
            let new: Vec<Value> =
                list(&listed).iter().filter(|item| !all.contains(*item)).cloned().collect();
            let is_last = new.len() < PER_PAGE;
            all.extend(new);
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    pub fn find(&self, path: &str, name: &str) -> Result<Option<Value>, Failure> {
        Ok(self.list(path)?.into_iter().find(|item| text(&item["name"]) == name))
    }
}
