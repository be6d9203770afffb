//! Gives reports their form, with the built-in templates or the owner's in their place.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hub::{Clock, Digest, text};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use serde_json::{Value, json};
use tera::{Context, Kwargs, State, Tera};

use crate::{Content, Error, Report, live, markdown};

macro_rules! templates {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../templates/", $name)))),*] };
}

const TEMPLATES: &[(&str, &str)] = &templates![
    "style.css" "base.html" "parts.html" "404.html" "sent.html" "capture.html"
    "briefing.html" "week.html" "health.html" "status.html" "archive.html"
    "briefing.md" "week.md" "health.md" "status.md" "archive.md" "capture.md"
    "notebook.html" "notebook.md" "routines.html" "routines.md"
];

pub fn built_in_templates() -> &'static [(&'static str, &'static str)] {
    TEMPLATES
}

/// What every page has besides its report.
#[derive(Default)]
pub struct Extras {
    /// By form, the token that lets it be sent.
    pub tokens: BTreeMap<String, String>,
    pub script: &'static str,
    /// The stale sources, in words.
    pub stale: Vec<String>,
    /// Anything else that is wrong.
    pub notice: Option<String>,
    /// Every form that was sent before this has had its effect.
    pub forms_taken: Timestamp,
}

pub struct Press {
    html: Tera,
    markdown: Tera,
    policy: String,
}

/// A report's own part of its page.
pub struct Page {
    pub body: String,
    /// Of the body without its live parts.
    pub digest: Digest,
}

fn describe(error: tera::Error) -> Error {
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    Error(text::listed(causes.map(ToString::to_string), ": "))
}

fn engine(clock: &Clock) -> Tera {
    let mut tera = Tera::new();
    let local = |clock: &Clock, value: &str| -> Option<DateTime> {
        value
            .parse::<Timestamp>()
            .map(|at| clock.local(at))
            .or_else(|_| value.parse::<Date>().map(Into::into))
            .ok()
    };
    for (name, format) in [("day", "%a %-d %b %Y"), ("time", "%H:%M")] {
        let clock = clock.clone();
        tera.register_filter(name, move |value: tera::Value, _: Kwargs, _: &State<'_>| {
            let time = value.as_str().and_then(|value| local(&clock, value));
            time.map(|time| time.strftime(format).to_string()).unwrap_or_default()
        });
    }
    tera.register_filter("number", |value: tera::Value, _: Kwargs, _: &State<'_>| {
        value.as_f64().map_or("–".into(), text::number)
    });
    tera
}

impl Press {
    /// `overrides` are the owner's templates, by file name.
    pub fn new(
        overrides: &BTreeMap<String, String>,
        extras: &Extras,
        clock: &Clock,
    ) -> Result<Self, Error> {
        let mut all: BTreeMap<&str, &str> = TEMPLATES.iter().copied().collect();
        all.extend(overrides.iter().map(|(name, source)| (name.as_str(), source.as_str())));
        let (style, script) = (
            all["style.css"].replace("\r\n", "\n"),
            [include_str!("age.js"), extras.script].concat(),
        );
        let [style_hash, script_hash] =
            [&style, &script].map(|inline| STANDARD.encode(Digest::of(inline.as_bytes()).0));
        let policy = format!(
            "default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src 'self' data:; \
             connect-src 'self'; manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'self'"
        );
        let (mut html, mut markdown) = (engine(clock), engine(clock));
        markdown.autoescape_on([".md"]);
        markdown.set_escape_fn(markdown::escape);
        let tomorrow = clock.today().tomorrow().unwrap_or(clock.today());
        let site = json!({
            "style": style, "script": script, "policy": policy, "tokens": extras.tokens, "stale": extras.stale, "notice": extras.notice,
            "tokens_json": json!(extras.tokens).to_string(),
            "today": clock.today(), "made": clock.now, "forms_taken": extras.forms_taken, "made_at": clock.local(clock.now).strftime("%H:%M").to_string(),
            "expires": clock.start_of(tomorrow), "zone": clock.zone().iana_name().unwrap_or("local"),
            "utc_offset_minutes": clock.zone().to_offset(clock.now).seconds() / 60,
        });
        for (tera, ending) in [(&mut html, ".html"), (&mut markdown, ".md")] {
            tera.global_context().insert("site", &site);
            tera.add_raw_templates(all.iter().filter(|(name, _)| name.ends_with(ending)))
                .map_err(describe)?;
        }
        Ok(Self { html, markdown, policy })
    }

    /// Under it, pages have their own style and script, and can reach only their own site.
    pub fn content_policy(&self) -> &str {
        &self.policy
    }

    pub fn markdown(&self, report: &Report) -> Result<String, Error> {
        match &report.content {
            Content::Values(values) => {
                Ok(tidy(&fill(&self.markdown, &format!("{}.md", report.slug), values)?))
            }
            Content::Markdown(written) => Ok(written.clone()),
        }
    }

    /// Fills one of the owner's own templates with the results of its queries.
    pub fn fill_markdown(&self, template: &str, values: &Value) -> Result<String, Error> {
        let context = Context::from_serialize(values).map_err(describe)?;
        self.markdown.render_str(template, &context, true).map_err(describe)
    }

    pub fn check_markdown(&self, template: &str) -> Result<(), Error> {
        self.markdown.clone().add_raw_template("page.md", template).map_err(describe)
    }

    pub fn page(&self, report: &Report) -> Result<Page, Error> {
        let body = match &report.content {
            Content::Values(values) => fill(&self.html, &format!("{}.html", report.slug), values)?,
            Content::Markdown(written) => {
                format!("<article class=\"prose\">{}</article>", markdown::html(written))
            }
        };
        Ok(Page { digest: Digest::of(live::split(&body).0.as_bytes()), body })
    }

    /// The whole HTML of a page, which asks for nothing else.
    pub fn frame(
        &self,
        report: &Report,
        page: &Page,
        version: u32,
        all: &[Report],
    ) -> Result<String, Error> {
        let mut families: Vec<(&str, Vec<&Report>)> = Vec::new();
        for other in all.iter().filter(|other| other.slug != "briefing") {
            match families.iter_mut().find(|(family, _)| *family == other.family) {
                Some((_, members)) => members.push(other),
                None => families.push((&other.family, vec![other])),
            }
        }
        let families: Value =
            families.iter().map(|(name, pages)| json!({ "name": name, "pages": pages })).collect();
        let values = json!({ "report": report, "body": page.body, "version": version, "families": families });
        fill(&self.html, "base.html", &values)
    }
}

fn fill(tera: &Tera, template: &str, values: &Value) -> Result<String, Error> {
    tera.render(template, &Context::from_serialize(values).map_err(describe)?).map_err(describe)
}

/// A template's tags leave blank lines where a section is empty.
fn tidy(markdown: &str) -> String {
    let mut lines: Vec<&str> = markdown.trim().lines().map(str::trim_end).collect();
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    lines.join("\n") + "\n"
}
