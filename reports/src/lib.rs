//! The hub's views as web pages.

mod briefing;
mod chart;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
pub use briefing::{BriefingView, EventView, ItemView, Listed};
use hub::Digest;
use tera::{Context, Tera};

const STYLE: &str = include_str!("../templates/style.css");
const SCRIPT: &str = include_str!("../templates/age.js");
const TEMPLATES: [(&str, &str); 3] = [
    ("base.html", include_str!("../templates/base.html")),
    ("index.html", include_str!("../templates/briefing.html")),
    ("404.html", include_str!("../templates/404.html")),
];

#[derive(Debug, thiserror::Error)]
#[error("a page could not be rendered: {0}")]
pub struct Error(#[from] tera::Error);

/// Each page's path and HTML. A page is whole in itself and asks for nothing else.
pub fn pages(briefing: &BriefingView) -> Result<Vec<(String, String)>, Error> {
    let mut tera = Tera::new();
    tera.add_raw_templates(TEMPLATES)?;
    let mut context = Context::from_serialize(briefing)?;
    context.insert("style", STYLE);
    context.insert("script", SCRIPT);
    context.insert("policy", &content_policy());
    ["index.html", "404.html"]
        .into_iter()
        .map(|page| Ok((page.to_owned(), tera.render(page, &context)?)))
        .collect()
}

/// The content security policy under which the pages work: their own style and script, and nothing else.
pub fn content_policy() -> String {
    let [style, script] =
        [STYLE, SCRIPT].map(|inline| STANDARD.encode(Digest::of(inline.as_bytes()).0));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; base-uri 'none'; form-action 'none'"
    )
}
