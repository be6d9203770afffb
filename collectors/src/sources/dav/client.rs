//! The requests that a sync makes.

use std::collections::BTreeMap;

use hub::Result;
use quick_xml::escape::escape;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use secrecy::SecretString;

use super::Protocol;
use super::multistatus::{self, Multistatus, Resource, path};
use net::web::Web;
use net::{fault, http};

const LOGIN_FIX: &str = "check --user and the password, which may have to be an app password";
/// The most pages of one list of changes.
const MOST_PAGES: usize = 10_000;

pub struct Client {
    pub start: Url,
    pub protocol: &'static Protocol,
    web: Web,
    authorization: HeaderValue,
}

/// What a collection holds, or what has changed in it. Resources go by their [`path`].
#[derive(Default)]
pub struct Listing {
    /// Each with its URL and ETag.
    pub changed: BTreeMap<String, (Url, Option<String>)>,
    /// `None` if `changed` is all that there is.
    pub deleted: Option<Vec<String>>,
    pub token: Option<String>,
}

impl Listing {
    /// True if the server has held some back.
    fn add(&mut self, resources: Vec<Resource>, collection: &Url) -> bool {
        let mut is_cut = false;
        for resource in resources {
            let name = path(&resource.url);
            if name == path(collection) || resource.is("collection") {
                is_cut |= resource.status == 507;
            } else if resource.status == 404 {
                self.changed.remove(&name);
                self.deleted.iter_mut().for_each(|deleted| deleted.push(name.clone()));
            } else {
                let etag = resource.get("getetag").map(str::to_owned);
                self.changed.insert(name, (resource.url, etag));
            }
        }
        is_cut
    }
}

impl Client {
    pub fn new(
        url: &str,
        user: &str,
        password: &SecretString,
        protocol: &'static Protocol,
    ) -> Result<Self> {
        let start = net::parse_url(url)?;
        Ok(Self {
            web: Web::new(&start)?,
            start,
            protocol,
            authorization: http::authorization(Some(user), password)?,
        })
    }

    fn send(&self, method: &str, url: &Url, depth: u8, body: &str) -> Result<(Url, http::Reply)> {
        let method = Method::from_bytes(method.as_bytes()).map_err(fault)?;
        self.web.send(url.clone(), |client, url| {
            http::require_trusted(&self.start, url)?;
            let request = client
                .request(method.clone(), url.clone())
                .header(AUTHORIZATION, &self.authorization);
            Ok(if body.is_empty() {
                request
            } else {
                request
                    .header("Depth", depth.to_string())
                    .header(CONTENT_TYPE, "application/xml; charset=utf-8")
                    .body(body.to_owned())
            })
        })
    }

    /// `root` and `inside` may use `d:` for WebDAV, `p:` for the protocol and `s:` for Apple's additions.
    /// The inner error is a refusal of this request, and not of the login.
    fn ask(
        &self,
        method: &str,
        url: &Url,
        depth: u8,
        root: &str,
        inside: &str,
    ) -> Result<Result<Multistatus, StatusCode>> {
        let namespace = self.protocol.namespace;
        let body = format!(
            r#"<?xml version="1.0" encoding="utf-8"?><{root} xmlns:d="DAV:" xmlns:p="{namespace}" xmlns:s="http://calendarserver.org/ns/">{inside}</{root}>"#
        );
        match self.send(method, url, depth, &body)? {
            (from, reply) if reply.status == StatusCode::MULTI_STATUS => {
                multistatus::parse(&reply.body, &from, namespace).map(Ok)
            }
            (_, reply) if matches!(reply.status.as_u16(), 401 | 429 | 502..=504) => {
                reply.into_body(LOGIN_FIX).map(|_| Err(StatusCode::OK))
            }
            (_, reply) => Ok(Err(reply.status)),
        }
    }

    pub fn properties(
        &self,
        url: &Url,
        depth: u8,
        properties: &str,
    ) -> Result<Result<Vec<Resource>, StatusCode>> {
        Ok(self
            .ask("PROPFIND", url, depth, "d:propfind", &format!("<d:prop>{properties}</d:prop>"))?
            .map(|reply| reply.resources))
    }

    /// What has changed since `token` or, without one, everything. `None` if the server will not say.
    pub fn changes(&self, collection: &Url, token: Option<&str>) -> Result<Option<Listing>> {
        let mut listing = Listing {
            deleted: token.map(|_| Vec::new()),
            token: token.map(str::to_owned),
            ..Listing::default()
        };
        for _ in 0..MOST_PAGES {
            let inside = format!(
                "<d:sync-token>{}</d:sync-token><d:sync-level>1</d:sync-level><d:prop><d:getetag/></d:prop>",
                escape(listing.token.as_deref().unwrap_or_default())
            );
            let Ok(Multistatus { resources, token: token @ Some(_) }) =
                self.ask("REPORT", collection, 0, "d:sync-collection", &inside)?
            else {
                return Ok(None);
            };
            let has_moved = std::mem::replace(&mut listing.token, token) != listing.token;
            match listing.add(resources, collection) {
                false => return Ok(Some(listing)),
                true if has_moved => {}
                true => break,
            }
        }
        Ok(None)
    }

    /// Everything, from a server that has no sync tokens.
    pub fn list(&self, collection: &Url) -> Result<Listing> {
        let resources =
            self.properties(collection, 1, "<d:getetag/><d:resourcetype/>")?.map_err(refused)?;
        let mut listing = Listing::default();
        // Even an empty collection lists itself.
        if resources.is_empty() || listing.add(resources, collection) {
            return Err(fault("the server's listing is not complete"));
        }
        Ok(listing)
    }

    /// The resources that the server gives when asked for all of `urls` at once, by their paths.
    pub fn fetch_all<'a>(
        &self,
        collection: &Url,
        urls: impl Iterator<Item = &'a Url>,
    ) -> Result<BTreeMap<String, String>> {
        let Protocol { collection: kind, data, .. } = self.protocol;
        let links: String =
            urls.map(|url| format!("<d:href>{}</d:href>", escape(url.path()))).collect();
        let reply = self.ask(
            "REPORT",
            collection,
            1,
            &format!("p:{kind}-multiget"),
            &format!("<d:prop><d:getetag/><p:{data}/></d:prop>{links}"),
        )?;
        let resources = reply.map_err(refused)?.resources;
        Ok(resources
            .iter()
            .filter_map(|resource| Some((path(&resource.url), resource.get(data)?.to_owned())))
            .collect())
    }

    /// `None` if it is no longer there. The inner error is why the server does not give it.
    pub fn fetch(&self, url: &Url) -> Result<Result<Option<Vec<u8>>, String>> {
        match self.send("GET", url, 0, "")?.1 {
            reply if reply.status == StatusCode::NOT_FOUND => Ok(Ok(None)),
            reply if matches!(reply.status.as_u16(), 200 | 401 | 429 | 502..=504) => {
                Ok(Ok(Some(reply.into_body(LOGIN_FIX)?)))
            }
            reply => Ok(Err(refused(reply.status).to_string())),
        }
    }
}

pub fn refused(status: StatusCode) -> hub::Error {
    fault(format!("the server answered {status}"))
}
