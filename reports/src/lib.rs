//! The hub's views as reports: each a web page, and Markdown for the terminal and chat.

mod briefing;
mod chart;
mod health;
pub mod live;
mod markdown;
mod notebook;
pub mod own;
mod press;
mod status;
mod week;

pub use briefing::{BriefingView, EventView, ItemView, Listed};
pub use health::health;
pub use notebook::{notebook, routines};
pub use press::{Extras, Page, Press, built_in_templates};
use serde::Serialize;
use serde_json::Value;
pub use status::status;
pub use week::week;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// A page's content, before it has a form.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// In kebab-case. It names the page, and a built-in report's templates.
    pub slug: String,
    pub title: String,
    /// The home page groups by it.
    pub family: String,
    #[serde(skip)]
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// What the templates `SLUG.html` and `SLUG.md` are filled with.
    Values(Value),
    Markdown(String),
}

impl Report {
    pub fn built_in(slug: &str, family: &str, values: impl Serialize) -> Self {
        let content = Content::Values(serde_json::to_value(values).unwrap_or_default());
        Self {
            slug: slug.into(),
            title: hub::text::capitalize(slug),
            family: family.into(),
            content,
        }
    }
}

/// `past` has each day's Markdown, newest first.
pub fn archive(past: &[(jiff::civil::Date, String)]) -> Report {
    let day = |(date, written): &(jiff::civil::Date, String)| {
        let (heading, rest) = written.split_once('\n').unwrap_or_default();
        serde_json::json!({
            "date": date,
            "heading": heading.trim_start_matches("# "),
            "html": markdown::html(rest),
        })
    };
    Report::built_in(
        "archive",
        "Daily",
        serde_json::json!({ "days": Vec::from_iter(past.iter().map(day)) }),
    )
}
