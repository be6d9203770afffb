//! Pages' direct upload, as wrangler does it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hub::{Digest, Result};
use net::fault;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use secrecy::SecretString;
use serde_json::{Value, json};

use super::api::Answer;
use super::probe::patiently;
use super::{Cloudflare, list, text};

/// So that a slow line gets one through while its upload token lasts.
const BUCKET_BYTES: usize = 5 << 20;
const ATTEMPTS: usize = 3;

pub fn hash(name: &str, bytes: &[u8]) -> String {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    blake3::hash((STANDARD.encode(bytes) + extension).as_bytes()).to_hex()[..32].to_owned()
}

/// A part's name, its type if it is a file, and its content.
type Part<'a> = (&'a str, Option<&'a str>, &'a [u8]);

/// The boundary and the body. A worker's bundle is such a body inside another, which reqwest cannot give as bytes.
fn multipart(parts: &[Part<'_>]) -> (String, Vec<u8>) {
    let boundary = Digest::of_parts(&Vec::from_iter(parts.iter().map(|part| part.2))).hex();
    let mut body = Vec::new();
    for (name, kind, content) in parts {
        let file = kind
            .map(|kind| format!("; filename=\"{name}\"\r\nContent-Type: {kind}"))
            .unwrap_or_default();
        body.extend(
            format!(
                "--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n"
            )
            .bytes(),
        );
        body.extend_from_slice(content);
        body.extend(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    (boundary, body)
}

pub struct Upload<'a> {
    cloudflare: &'a Cloudflare,
    token: Option<SecretString>,
}

impl<'a> Upload<'a> {
    pub fn new(cloudflare: &'a Cloudflare) -> Self {
        Self { cloudflare, token: None }
    }

    fn call(&mut self, step: &str, body: &Value) -> Answer {
        let (api, mut attempt) = (&self.cloudflare.api, 1);
        loop {
            if self.token.is_none() {
                self.token =
                    Some(text(&api.get(&self.cloudflare.project("/upload-token"))?["jwt"]).into());
            }
            let request =
                api.request(Method::POST, &format!("/pages/assets/{step}"), self.token.as_ref());
            match api.send(request.json(body), true) {
                // The token has run out, which shows in several ways.
                Err(failure)
                    if attempt <= ATTEMPTS
                        && (failure.is_passing() || matches!(failure.status, 401 | 403)) =>
                {
                    self.token = None
                }
                answer => return answer,
            }
            attempt += 1;
        }
    }

    pub fn missing(&mut self, hashes: &[&String]) -> Result<Vec<String>> {
        let missing = self.call("check-missing", &json!({ "hashes": hashes }))?;
        Ok(list(&missing).iter().map(|hash| text(hash).to_owned()).collect())
    }

    /// `all` are the hashes of the whole site, which Cloudflare then keeps.
    pub fn send(&mut self, files: &[(&str, &[u8])], all: &[&String]) -> Result<()> {
        let mut rest = files;
        while !rest.is_empty() {
            let sizes = rest
                .iter()
                .scan(0, |sum, (_, bytes)| Some(std::mem::replace(sum, *sum + bytes.len())));
            let (bucket, later) =
                rest.split_at(sizes.take_while(|before| *before < BUCKET_BYTES).take(2000).count());
            let entry = |&(name, bytes): &(&str, &[u8])| {
                json!({
                    "key": hash(name, bytes),
                    "value": STANDARD.encode(bytes),
                    "metadata": { "contentType": crate::content_type(name) },
                    "base64": true,
                })
            };
            self.call("upload", &bucket.iter().map(entry).collect())?;
            rest = later;
        }
        // Its failure only costs uploading again.
        let _ = self.call("upsert-hashes", &json!({ "hashes": all }));
        Ok(())
    }
}

impl Cloudflare {
    /// Gives the deployment's id and its own hostname, once Cloudflare says that it is done.
    pub(super) fn deploy(
        &self,
        hashes: &BTreeMap<String, String>,
        rules: &[(&str, String)],
        worker: Option<&str>,
        run: &str,
    ) -> Result<(String, String)> {
        let manifest = json!(BTreeMap::from_iter(
            hashes.iter().map(|(name, hash)| (format!("/{name}"), hash))
        ))
        .to_string();
        let bundle = worker.map(|worker| {
            let module = ("worker.js", Some("application/javascript+module"), worker.as_bytes());
            multipart(&[("metadata", None, br#"{"main_module":"worker.js"}"#), module]).1
        });
        let file = Some("application/octet-stream");
        let mut parts: Vec<Part<'_>> =
            vec![("manifest", None, manifest.as_bytes()), ("commit_message", None, run.as_bytes())];
        parts.extend(rules.iter().map(|(name, text)| (*name, file, text.as_bytes())));
        parts.extend(bundle.iter().map(|bundle| ("_worker.bundle", file, &bundle[..])));
        let id = text(&self.start(multipart(&parts), run)?["id"]).to_owned();

        let path = self.project(&format!("/deployments/{id}"));
        let done = patiently(8, || {
            let deployment = self.api.get(&path)?;
            match (
                text(&deployment["latest_stage"]["name"]),
                text(&deployment["latest_stage"]["status"]),
            ) {
                ("deploy", "success") => Ok(Some(deployment)),
                (_, "failure" | "canceled") => {
                    let log = self.api.get(&format!("{path}/history/logs")).unwrap_or_default();
                    Err(fault(format!(
                        "Cloudflare could not deploy the site: {}",
                        list(&log["data"])
                            .last()
                            .map_or("it gave no reason", |last| text(&last["line"]))
                    )))
                }
                _ => Ok(None),
            }
        })?;
        let deployment = done.ok_or_else(|| {
            fault(
                "Cloudflare has not finished the deployment after a minute; publish again to see \
                 how it ended",
            )
        })?;
        let host = text(&deployment["url"]).trim_start_matches("https://").trim_end_matches('/');
        if !host.ends_with(&format!(".{}", self.settings.host)) {
            return Err(fault(format!(
                "the deployment is at {host}, which is not below {}",
                self.settings.host
            )));
        }
        Ok((id, host.to_owned()))
    }

    /// There is no key that makes this safe to repeat, so after a lost reply the list says whether it happened.
    fn start(&self, (boundary, body): (String, Vec<u8>), run: &str) -> Result<Value> {
        let (path, mut attempt) = (self.project("/deployments"), 1);
        loop {
            let request = self
                .api
                .request(Method::POST, &path, None)
                .header(CONTENT_TYPE, format!("multipart/form-data; boundary={boundary}"));
            match self.api.send(request.body(body.clone()), false) {
                Err(failure)
                    if attempt < ATTEMPTS && (failure.is_passing() || failure.status == 429) =>
                {
                    std::thread::sleep(std::time::Duration::from_secs(attempt as u64));
                    let is_ours = |one: &Value| {
                        one["deployment_trigger"]["metadata"]["commit_message"] == run
                    };
                    if let Some(made) = self.api.list(&path)?.into_iter().find(is_ours) {
                        return Ok(made);
                    }
                }
                answer => return Ok(answer?),
            }
            attempt += 1;
        }
    }

    /// Each old deployment keeps its pages at an address of its own.
    pub(super) fn prune(&self, kept: &str) -> Result<()> {
        for old in self
            .api
            .list(&self.project("/deployments"))?
            .iter()
            .map(|one| text(&one["id"]))
            .filter(|id| *id != kept)
        {
            self.api.delete(&self.project(&format!("/deployments/{old}?force=true")))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn hashes_are_wranglers() {
        assert_eq!(super::hash("a.html", b"foobar"), "d96fef225537c9f5e44a3cb27fd0b492");
        assert_eq!(super::hash("a.b.txt", b"foobar"), "1a98fb08af91aca4a7df1764a2c4ddb0");
        assert_eq!(super::hash("a.html", b""), "bc88d1b19523ba52d6a2959dd93cf9c8");
    }
}
