//! The owner's own pages: Markdown, which is a template if it names queries.

use std::collections::BTreeMap;

use hub::text;
use serde::Deserialize;
use serde_json::Value;

use crate::{Content, Error, Press, Report};

/// Notes often carry other front matter, which is none of our business.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Front {
    title: Option<String>,
    family: Option<String>,
    /// By the name that the template knows its result by, a verb that reads.
    queries: BTreeMap<String, String>,
}

fn split(written: &str) -> Result<(Front, &str), Error> {
    let (front, body) = text::split_front_matter(written);
    let read = || {
        serde_saphyr::from_str(front)
            .map_err(|error| Error(format!("correct its front matter: {error}")))
    };
    Ok((if front.trim().is_empty() { Front::default() } else { read()? }, body))
}

/// Checks its syntax, and has `check` look at each query.
pub fn check(
    written: &str,
    press: &Press,
    check: impl Fn(&str) -> Result<(), String>,
) -> Result<(), Error> {
    let written = text::clean(written);
    let (front, body) = split(&written)?;
    front.queries.iter().try_for_each(|(name, query)| {
        check(query).map_err(|reason| Error(format!("correct its query {name}: {reason}")))
    })?;
    if front.queries.is_empty() { Ok(()) } else { press.check_markdown(body) }
}

/// `run` gives a query's JSON.
pub fn report(
    name: &str,
    written: &str,
    press: &Press,
    run: impl Fn(&str) -> Result<Value, String>,
) -> Result<Report, Error> {
    let slug = text::slug(name, 60);
    if slug.is_empty() || !slug.is_ascii() {
        return Err(Error(
            "its name becomes its address, so give it one in Latin letters and digits".into(),
        ));
    }
    let written = text::clean(written);
    let (front, body) = split(&written)?;
    let mut values = serde_json::Map::new();
    for (name, query) in &front.queries {
        values.insert(
            name.clone(),
            run(query).map_err(|reason| Error(format!("its query {name} failed: {reason}")))?,
        );
    }
    let body = if values.is_empty() {
        body.to_owned()
    } else {
        // So that an error's line is the file's.
        let above = written[..written.len() - body.len()].matches('\n').count();
        press.fill_markdown(&("\n".repeat(above) + body), &values.into())?
    };
    let body = body.trim_start();
    let heading = body.lines().next().and_then(|line| line.strip_prefix("# "));
    let title = front
        .title
        .or(heading.map(str::to_owned))
        .unwrap_or_else(|| text::capitalize(&name.replace(['-', '_'], " ")));
    let markdown = if heading.is_some() { body.to_owned() } else { format!("# {title}\n\n{body}") };
    Ok(Report {
        slug,
        title,
        family: front.family.unwrap_or("Your pages".into()),
        content: Content::Markdown(markdown),
    })
}
