//! A set of files as a private web site: in a folder, served on this machine, or on Cloudflare.

mod check;
pub mod cloudflare;
mod serve;

use std::collections::BTreeMap;
use std::path::Path;

pub use check::check;
use hub::{AtPath, Digest, Result, files};
pub use serve::{Host, Server};

/// The worker is asked about every path, so no file is ever served without it.
const ROUTES: &str = r#"{"version":1,"include":["/*"],"exclude":[]}"#;

pub struct Site {
    /// By name. There are no folders.
    pub files: BTreeMap<String, File>,
    pub content_policy: String,
    pub worker: &'static str,
    /// The JSON from which pages read how fresh they still are.
    pub heartbeat: String,
}

#[derive(Clone)]
pub struct File {
    pub bytes: Vec<u8>,
    /// Differs only if the file says something else, and not if just its times do.
    pub edition: Digest,
}

impl File {
    pub fn fixed(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { edition: Digest::of(&bytes), bytes }
    }
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript",
        Some("png") => "image/png",
        Some("webmanifest") => "application/manifest+json",
        _ => "text/plain; charset=utf-8",
    }
}

impl Site {
    pub fn page_names(&self) -> Vec<String> {
        self.files.keys().filter(|name| name.ends_with(".html")).cloned().collect()
    }

    /// Sent with every file, wherever it is served.
    fn headers(&self) -> BTreeMap<&'static str, String> {
        BTreeMap::from([
            ("Content-Security-Policy", format!("{}; frame-ancestors 'none'", self.content_policy)),
            ("Cache-Control", "private, no-store".into()),
            // With no referrer at all, a browser would not say where a form comes from.
            ("Referrer-Policy", "same-origin".into()),
            ("X-Content-Type-Options", "nosniff".into()),
            ("X-Frame-Options", "DENY".into()),
            ("X-Robots-Tag", "noindex, nofollow".into()),
        ])
    }

    /// The files that tell a host how to serve the others.
    fn rules(&self) -> [(&'static str, String); 2] {
        let headers =
            self.headers().into_iter().map(|(name, value)| format!("  {name}: {value}\n"));
        [
            ("_headers", format!("/*\n{}", String::from_iter(headers))),
            ("_routes.json", ROUTES.into()),
        ]
    }

    /// Writes the files that differ, and deletes the pages that are gone.
    pub fn write(&self, folder: &Path) -> Result<()> {
        files::create_folder(folder)?;
        let rules = self.rules();
        let special = rules
            .iter()
            .map(|(name, text)| (*name, text.as_bytes()))
            .chain([("_worker.js", self.worker.as_bytes())]);
        for (name, bytes) in
            self.files.iter().map(|(name, file)| (name.as_str(), &file.bytes[..])).chain(special)
        {
            let path = folder.join(name);
            if !std::fs::read(&path).is_ok_and(|old| old == bytes) {
                files::replace(&path, bytes)?;
            }
        }
        for entry in std::fs::read_dir(folder).at(folder)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(".html") && !self.files.contains_key(&name) {
                files::remove(&entry.path())?;
            }
        }
        Ok(())
    }

    /// The first file that holds one of the `secrets`, as it is or as a page would write it.
    pub fn file_with<'a>(&self, secrets: &'a [(String, String)]) -> Option<(&str, &'a str)> {
        secrets.iter().find_map(|(name, secret)| {
            let escaped = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            let quoted = escaped.replace('"', "&quot;").replace('\'', "&#39;");
            let holds = |file: &File| {
                [secret, &escaped, &quoted]
                    .iter()
                    .any(|form| memchr::memmem::find(&file.bytes, form.as_bytes()).is_some())
            };
            Some((self.files.iter().find(|(_, file)| holds(file))?.0.as_str(), name.as_str()))
        })
    }
}
