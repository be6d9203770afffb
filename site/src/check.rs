//! Checks a rendered site as it is on the disk.

use std::collections::BTreeMap;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use html5gum::{Token, Tokenizer};
use hub::{AtPath, Digest, Result};

use crate::{File, Site};

/// The faults of one page.
fn of_page(html: &str, files: &BTreeMap<String, File>) -> Vec<String> {
    let (mut faults, mut policy, mut is_inline) = (Vec::new(), String::new(), false);
    let mut emitter = html5gum::DefaultEmitter::default();
    emitter.naively_switch_states(true);
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => {
                let attribute = |name: &str| {
                    tag.attributes
                        .get(name.as_bytes())
                        .map(|value| String::from_utf8_lossy(value).into_owned())
                };
                if attribute("http-equiv")
                    .is_some_and(|name| name.eq_ignore_ascii_case("content-security-policy"))
                {
                    policy = attribute("content").unwrap_or_default();
                }
                is_inline = [&b"script"[..], b"style"].contains(&tag.name.as_slice());
                for address in ["href", "src"].into_iter().filter_map(attribute) {
                    let (name, is_outside) = (
                        address
                            .split(['#', '?'])
                            .next()
                            .unwrap_or_default()
                            .trim_start_matches("./"),
                        address.contains(':') || address.starts_with("//"),
                    );
                    if is_outside && tag.name.as_slice() != b"a" && !address.starts_with("data:") {
                        faults.push("loads something from outside".into());
                    } else if !is_outside
                        && !name.is_empty()
                        && !files.contains_key(name)
                        && !files.contains_key(&format!("{name}.html"))
                    {
                        faults.push(format!(
                            "links to {}, which is not there",
                            hub::text::shorten(name, 60)
                        ));
                    }
                }
            }
            Token::String(code)
                if is_inline && !policy.contains(&STANDARD.encode(Digest::of(&code).0)) =>
            {
                faults.push("has a script or a style that its security policy does not name".into())
            }
            _ => is_inline = false,
        }
    }
    faults.extend(
        (!policy.contains("default-src 'none'") || policy.contains("unsafe-"))
            .then(|| "lacks its security policy".into()),
    );
    faults.dedup();
    faults
}

/// How many pages there are, and the faults. Each of `secrets` comes after what it belongs to.
pub fn check(folder: &Path, secrets: &[(String, String)]) -> Result<(usize, Vec<String>)> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().at(folder)?.flatten().filter(|entry| entry.path().is_file()) {
        files.insert(
            entry.file_name().to_string_lossy().into_owned(),
            File::fixed(std::fs::read(entry.path()).at(&entry.path())?),
        );
    }
    let site = Site { files, content_policy: String::new(), worker: "", heartbeat: String::new() };
    let text = |name: &str| site.files.get(name).map(|file| String::from_utf8_lossy(&file.bytes));
    let mut faults = Vec::from_iter(
        ["index.html", "404.html", "_headers", "_worker.js"]
            .iter()
            .filter(|name| text(name).is_none())
            .map(|name| format!("site/{name} is missing")),
    );
    faults.extend(
        text("_headers")
            .filter(|headers| !headers.contains("Content-Security-Policy: default-src 'none'"))
            .map(|_| "site/_headers lacks the security policy".into()),
    );
    faults.extend(
        site.file_with(secrets)
            .map(|(file, secret)| format!("site/{file} holds the secret of {secret}")),
    );
    for name in site.page_names() {
        faults.extend(
            of_page(&text(&name).unwrap_or_default(), &site.files)
                .into_iter()
                .map(|fault| format!("site/{name} {fault}")),
        );
    }
    Ok((site.page_names().len(), faults))
}
