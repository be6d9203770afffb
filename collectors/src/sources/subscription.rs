//! A document at an address that is fetched again and again: a calendar or a feed.

use std::path::PathBuf;
use std::time::Duration;

use hub::{Digest, Result};
use reqwest::header::{AUTHORIZATION, ETAG, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use reqwest::{StatusCode, Url};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use super::{Access, Given, Run};
use net::secret::Secret;
use net::web::{Pause, Web};
use net::{fault, http};

/// A `path`, a `url`, or neither: then the secret is the URL.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Address {
    path: Option<PathBuf>,
    url: Option<String>,
    /// With a user the secret is a password.
    user: Option<String>,
    secret: Option<Secret>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    /// A hash of the address that the rest holds for.
    address: String,
    etag: Option<String>,
    modified: Option<String>,
    /// A hash of the last document that was read, for servers that send neither.
    content: String,
    pause: Option<Pause>,
}

pub struct Document {
    pub bytes: Vec<u8>,
    /// Where it came from, unless that is a secret.
    pub url: Option<String>,
}

impl Address {
    /// `is_secret` if whoever knows such a URL can read the owner's data.
    pub fn new(given: &mut Given, is_secret: bool) -> Result<Self, String> {
        if given.values.contains_key("path") {
            return Ok(Self { path: Some(given.path()?), ..Self::default() });
        }
        let secret = Some(given.secret());
        if let Some(user) = given.take("user") {
            return Ok(Self { url: Some(given.url()?), user: Some(user), secret, path: None });
        }
        match given.take("url") {
            None => Ok(Self { secret, ..Self::default() }),
            Some(_) if given.secret.is_some() => Err("the secret of this source is its address; \
                                                      give --url or the secret, or add --user"
                .into()),
            Some(url) if is_secret => {
                given.hidden = Some(parse(&url).map_err(|error| error.to_string())?.into());
                Ok(Self { secret, ..Self::default() })
            }
            Some(_) => Ok(Self { url: Some(given.url()?), ..Self::default() }),
        }
    }

    pub fn location(&self) -> String {
        self.path
            .as_ref()
            .map(|path| path.display().to_string())
            .or(self.url.clone())
            .unwrap_or("a secret address".into())
    }

    pub fn secret(&self) -> Option<&Secret> {
        self.secret.as_ref()
    }

    pub fn get(&self, access: &Access) -> Result<Document> {
        let document = self.fetch(access, &mut Cursor::default(), jiff::Timestamp::now())?;
        document.ok_or_else(|| fault("the server sent nothing"))
    }

    /// Calls `read` if the document has changed since `read` last took it.
    pub fn collect(
        &self,
        run: &mut Run<'_>,
        read: impl FnOnce(Document, &mut Run<'_>) -> Result<()>,
    ) -> Result<()> {
        let saved: Cursor = run.cursor()?;
        let mut cursor = saved.clone();
        let fetched = self.fetch(run.access, &mut cursor, run.clock.now);
        if let Ok(Some(document)) = &fetched {
            cursor.content = Digest::of(&document.bytes).hex();
        }
        let outcome = match fetched {
            Ok(Some(document)) if cursor.content != saved.content => Ok(read(document, run)?),
            other => other.map(drop),
        };
        if cursor != saved {
            run.save(&cursor);
        }
        outcome
    }

    /// `None` if it has not changed.
    fn fetch(
        &self,
        access: &Access,
        cursor: &mut Cursor,
        now: jiff::Timestamp,
    ) -> Result<Option<Document>> {
        if let Some(path) = &self.path {
            let bytes = std::fs::File::open(path)
                .map_err(|error| error.to_string())
                .and_then(|file| crate::import::read(file, 0));
            return Ok(Some(Document {
                bytes: bytes.map_err(|reason| fault(format!("{}: {reason}", path.display())))?,
                url: None,
            }));
        }
        let secret = || access.read(&self.secret.clone().unwrap_or_default());
        let start = self.url.as_deref().map_or_else(|| parse(secret()?.expose_secret()), parse)?;
        let authorization = self
            .user
            .as_deref()
            .map(|user| http::authorization(Some(user), &secret()?))
            .transpose()?;
        let address = Digest::of(start.as_str().as_bytes()).hex();
        if cursor.address != address {
            *cursor = Cursor { address, ..Cursor::default() };
        }
        cursor.pause.as_ref().map_or(Ok(()), |pause| pause.check(now))?;
        let (url, reply) = Web::new(&start)?.send(start.clone(), |client, url| {
            let mut request = client.get(url.clone());
            if authorization.is_some() || url.password().is_some() {
                http::require_trusted(&start, url)?;
            }
            let validators = [(IF_NONE_MATCH, &cursor.etag), (IF_MODIFIED_SINCE, &cursor.modified)];
            for (name, value) in validators {
                request = value.iter().fold(request, |request, value| request.header(&name, value));
            }
            Ok(authorization
                .iter()
                .fold(request, |request, value| request.header(AUTHORIZATION, value)))
        })?;
        if reply.status == StatusCode::NOT_MODIFIED {
            return Ok(None);
        }
        let pause =
            reply.retry_after().or((reply.status == StatusCode::GONE).then_some(Duration::MAX));
        let validators = [ETAG, LAST_MODIFIED].map(|name| reply.header(name).map(str::to_owned));
        let bytes = reply.into_body("check its address or password");
        cursor.pause =
            bytes.as_ref().err().zip(pause).map(|(error, length)| Pause::new(now, length, error));
        let document = Document { bytes: bytes?, url: self.url.is_some().then(|| url.into()) };
        [cursor.etag, cursor.modified] = validators;
        Ok(Some(document))
    }
}

/// The error does not repeat the address, which may be a secret.
fn parse(text: &str) -> Result<Url> {
    let text = text.trim();
    let text = match text.split_once("://") {
        Some((scheme, rest))
            if ["webcal", "webcals", "feed"].contains(&scheme.to_lowercase().as_str()) =>
        {
            format!("https://{rest}")
        }
        _ => text.to_owned(),
    };
    Url::parse(&text).ok().filter(Url::has_host).ok_or_else(|| {
        fault(
            "its address is not valid; write it like https://example.org/calendar.ics, or give a \
             file with --path",
        )
    })
}
