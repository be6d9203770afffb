//! OPML: the list of feeds that a feed reader exports.

use quick_xml::events::Event;

use super::xml;

/// Far above a heavy reader's few hundred.
const MOST_FEEDS: usize = 5000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subscription {
    pub title: String,
    pub url: String,
}

pub fn read(text: &str) -> Result<Vec<Subscription>, String> {
    let (mut reader, mut feeds) = (xml::reader(text.as_bytes()), Vec::new());
    loop {
        match reader.read_event().map_err(|error| format!("it is no valid OPML ({error})"))? {
            Event::Start(tag) | Event::Empty(tag) => {
                let [url, text, title] = xml::attributes(&tag, ["xmlUrl", "text", "title"])
                    .map(|value| hub::text::one_line(&xml::unescaped(&value)));
                if !url.is_empty() {
                    feeds.push(Subscription {
                        title: if text.is_empty() { title } else { text },
                        url,
                    });
                }
            }
            Event::End(tag) if tag.local_name().as_ref() == "opml" => break,
            Event::Eof => return Err("it is cut short; export it again".into()),
            _ => {}
        }
    }
    match feeds.len() {
        0 => Err("it lists no feed".into()),
        1..=MOST_FEEDS => Ok(feeds),
        _ => Err(format!("it lists more than {MOST_FEEDS} feeds")),
    }
}
