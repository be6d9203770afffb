//! The parts of a page that change with every sync, such as "as of 06:50". They are no reason for a
//! new version or a deployment: a published page reads them from the heartbeat.

use std::collections::BTreeMap;

use hub::Digest;

const OPENING: &str = "<span data-live=\"";

/// The page without its live parts, and those by name.
pub fn split(html: &str) -> (String, BTreeMap<String, String>) {
    let mut pieces = html.split(OPENING);
    let (mut stable, mut live) = (pieces.next().unwrap_or_default().to_owned(), BTreeMap::new());
    for piece in pieces {
        let (name, rest) = piece.split_once("\">").unwrap_or(("", piece));
        let (text, rest) = rest.split_once("</span>").unwrap_or(("", rest));
        live.insert(name.to_owned(), text.to_owned());
        stable.extend([name, rest]);
    }
    (stable, live)
}

fn name_of(edition: &Digest) -> String {
    edition.hex()[..16].to_owned()
}

/// The page with the name of its edition in it.
pub fn with_edition(html: &str, edition: &Digest) -> String {
    let slot = format!("{OPENING}edition\">");
    html.replacen(&slot, &(slot.clone() + &name_of(edition)), 1)
}

/// Says which editions are still current, and gives them their live parts.
pub fn heartbeat<'a>(
    editions: impl Iterator<Item = &'a Digest>,
    live: &BTreeMap<String, String>,
) -> String {
    serde_json::json!({ "editions": Vec::from_iter(editions.map(name_of)), "live": live })
        .to_string()
}
