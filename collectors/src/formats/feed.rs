//! RSS, Atom and JSON Feed.

use std::collections::HashMap;
use std::sync::LazyLock;

use feed_rs::model::{Entry, Feed, Link, Text};
use feed_rs::parser::{Builder, ParseFeedResult};
use hub::{Article, Body, Content, Dated, Details, Digest, Draft, Format, text};
use jiff::Timestamp;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::mail::append_html;

/// Entities and CDATA match whole, so that what matches alone is bare.
static AMPERSANDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)<!\[CDATA\[.*?\]\]>|&(#?[0-9A-Za-z]+;)?").expect("the tests use it")
});

/// An entry as it is stored, since a feed's bytes cannot be cut into entries.
#[derive(Serialize, Deserialize)]
struct Stored {
    id: String,
    feed: String,
    title: String,
    author: Option<String>,
    url: Option<String>,
    published: Option<Timestamp>,
    /// HTML or plain text, which feeds do not label reliably.
    content: String,
    media: Vec<String>,
}

/// The feed's title and its entries. `base` resolves relative links, and `now` dates undated entries.
pub fn drafts(
    bytes: &[u8],
    base: Option<&str>,
    now: Dated,
) -> Result<(String, Vec<Draft>), String> {
    let feed = parse(bytes, base)
        .or_else(|_| parse(well_formed(bytes).as_bytes(), base))
        .map_err(|error| format!("it is no whole RSS, Atom or JSON feed ({error})"))?;
    let title = feed.title.as_ref().map(plain).unwrap_or_default();
    // The same feed has the same entries whether it is fetched or imported.
    let site =
        page(&feed.links).map(|url| url.split_once("://").map_or(url, |(_, rest)| rest).to_owned());
    let site = site.unwrap_or_else(|| base.unwrap_or(&title).to_owned());
    let mut uses: HashMap<String, usize> = HashMap::new();
    feed.entries.iter().for_each(|entry| *uses.entry(key(entry).to_owned()).or_default() += 1);
    let draft = |entry: &Entry| {
        let stored = stored(entry, &title);
        // Careless feeds give all their entries one id or link, or none.
        let is_unique = !stored.id.is_empty() && uses.get(&stored.id) == Some(&1);
        let words = if stored.title.is_empty() { &stored.content } else { &stored.title };
        let more = if is_unique {
            String::new()
        } else {
            format!("{words} {:?} {:?}", stored.url, stored.published)
        };
        let identity = Digest::of_parts(&["feed", &site, &stored.id, &more].map(str::as_bytes));
        let raw = serde_json::to_vec(&stored).unwrap_or_default();
        Draft {
            found: Some(now),
            ..super::draft_by_content(identity, Format::Article, raw, content(stored))
        }
    };
    let drafts = feed.entries.iter().map(draft).collect();
    Ok((title, drafts))
}

/// With a new parser each time, since one that has failed panics when it is used again.
fn parse(bytes: &[u8], base: Option<&str>) -> ParseFeedResult<Feed> {
    // The library would make up an id from the title, or at random, and so store an entry twice.
    Builder::new().base_uri(base).id_generator(|_, _, _| String::new()).build().parse(bytes)
}

/// Without the stray bytes and bare ampersands for which XML refuses a whole feed.
fn well_formed(bytes: &[u8]) -> String {
    let text = text::clean(&crate::decode::text(bytes));
    let text = text
        .trim_start()
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split_once("?>"))
        .map_or(&*text, |(_, rest)| rest);
    let mend = |found: &Captures<'_>| {
        if &found[0] == "&" { "&amp;".to_owned() } else { found[0].to_owned() }
    };
    AMPERSANDS.replace_all(text, mend).into_owned()
}

fn key(entry: &Entry) -> &str {
    Some(entry.id.trim()).filter(|id| !id.is_empty()).or(page(&entry.links)).unwrap_or_default()
}

/// The link to the web page. No other scheme is kept, since a link may end up in a page.
fn page(links: &[Link]) -> Option<&str> {
    let is_page = |link: &&Link| {
        link.rel.as_deref().is_none_or(|rel| rel == "alternate") && is_web(&link.href)
    };
    links.iter().find(is_page).map(|link| link.href.trim())
}

pub(super) fn is_web(url: &str) -> bool {
    url.trim().split_once("://").is_some_and(|(scheme, _)| {
        ["http", "https"].iter().any(|web| web.eq_ignore_ascii_case(scheme))
    })
}

fn plain(words: &Text) -> String {
    let is_html = words.content_type.as_str().contains("html")
        || words
            .content
            .split('&')
            .skip(1)
            .any(|rest| rest.split_once(';').is_some_and(|(name, _)| !name.contains(' ')));
    text::one_line(&if is_html { html(&words.content).text } else { words.content.clone() })
}

fn html(markup: &str) -> Body {
    let mut body = Body::default();
    append_html(markup, &mut body);
    body
}

fn stored(entry: &Entry, feed: &str) -> Stored {
    let described = entry.media.iter().filter_map(|media| media.description.as_ref());
    let texts = entry.summary.iter().chain(described).map(|text| &text.content);
    let content = texts
        .chain(entry.content.iter().filter_map(|content| content.body.as_ref()))
        .max_by_key(|text| text.len());
    let media =
        entry.media.iter().flat_map(|media| &media.content).filter_map(|file| file.url.as_ref());
    let author =
        entry.authors.iter().find_map(|author| author.name.as_ref().or(author.email.as_ref()));
    Stored {
        id: key(entry).to_owned(),
        feed: feed.to_owned(),
        title: entry.title.as_ref().map(plain).unwrap_or_default(),
        author: author.map(|name| text::one_line(name)),
        url: page(&entry.links).map(text::one_line),
        published: entry
            .published
            .or(entry.updated)
            .and_then(|time| Timestamp::from_second(time.timestamp()).ok()),
        content: content.cloned().unwrap_or_default(),
        media: media.map(ToString::to_string).filter(|url| is_web(url)).collect(),
    }
}

pub fn read(original: &[u8]) -> Result<Content, String> {
    super::json(original, "stored entry").map(content)
}

fn content(entry: Stored) -> Content {
    let has_markup = ["</", "/>", "<br", "<p>", "<img", "&amp;", "&#", "&nbsp;"]
        .iter()
        .any(|mark| entry.content.contains(mark));
    let mut body = if has_markup { html(&entry.content) } else { Body::from(entry.content) };
    body.text = text::clean(body.text.trim());
    // Short posts have no title.
    let (mut title, length) =
        if entry.title.is_empty() { (text::one_line(&body.text), 80) } else { (entry.title, 300) };
    let byline =
        text::listed([Some(entry.feed.clone()), entry.author.clone()].into_iter().flatten(), ", ");
    body.text = text::listed([body.text, byline], "\n\n");
    let link = |label: &str, url: &String| hub::Link { label: label.into(), url: url.clone() };
    let own = entry
        .url
        .iter()
        .map(|url| link("Article", url))
        .chain(entry.media.iter().map(|url| link("Media", url)));
    body.links.splice(0..0, own);
    // Services that turn mail into a feed carry its codes and sign-in links too.
    crate::mask::secrets(&mut title, &mut body);
    let url = entry.url.filter(|url| body.links.first().is_some_and(|link| link.url == *url));
    let (title, article) =
        (text::shorten(&title, length), Article { feed: entry.feed, author: entry.author, url });
    Content { title, date: entry.published.map(Dated::utc), details: Details::Feed(article), body }
}
