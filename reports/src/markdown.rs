//! Into Markdown and out of it, with outside text staying text.

use std::io::{self, Write};
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag};

/// For a value in a Markdown template, where it may also stand in a table or a link.
pub fn escape(value: &str, out: &mut dyn Write) -> io::Result<()> {
    let escaped = hub::mirror::markdown::escape(&hub::text::one_line(value));
    out.write_all(escaped.replace('|', "\\|").replace(']', "\\]").replace('>', "\\>").as_bytes())
}

/// With no script, style or picture, so a page asks nobody for anything.
pub fn html(markdown: &str) -> String {
    static CLEANER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
        let mut cleaner = ammonia::Builder::default();
        cleaner
            .rm_tags(["img", "map", "area", "header", "footer", "nav", "aside"])
            .add_url_schemes(["message", "mid"]);
        cleaner
    });
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events = Parser::new_ext(markdown, options).map(|event| match event {
        Event::TaskListMarker(is_ticked) => Event::Text(if is_ticked { "☑ " } else { "☐ " }.into()),
        Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
            let page = dest_url.strip_suffix(".md").filter(|name| !name.contains(':'));
            let page = page.map(|name| hub::text::slug(&name.replace("%20", " "), 60) + ".html");
            Event::Start(Tag::Link {
                link_type,
                dest_url: page.map_or(dest_url, Into::into),
                title,
                id,
            })
        }
        other => other,
    });
    let mut raw = String::new();
    pulldown_cmark::html::push_html(&mut raw, events);
    CLEANER.clean(&raw).to_string()
}
