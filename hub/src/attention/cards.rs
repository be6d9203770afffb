//! The little that a model is shown of a thread or an article.

use std::path::Path;

use jiff::civil::Date;
use serde_json::{Value, json};

use super::Settings;
use super::desk::{Desk, Letter, Thread};
use super::wording::Cue;
use crate::store::{Places, Store};
use crate::{Article, Clock, Digest, Result, Signal, label, text};

const LONGEST_TEXT: usize = 900;
const LONGEST_EARLIER: usize = 240;

/// Cards of different sorts never share a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Found,
    NearMiss,
    Article,
}

#[derive(Clone, Debug)]
pub struct Card {
    /// Of the content.
    pub digest: Digest,
    pub sort: Sort,
    pub written: Date,
    pub content: Value,
}

impl Settings {
    /// Whether no model may see a signal with these places. An import is named by its file or a folder above it.
    pub fn excludes(&self, places: &Places) -> bool {
        places.0.iter().any(|place| {
            let source = Path::new(&place.source);
            // Loose files of one kind in one folder are one source, such as `mail/*.eml`.
            let is_among = |name: &Path| {
                source.file_stem() == Some("*".as_ref())
                    && name.with_file_name("*").with_extension(name.extension().unwrap_or_default())
                        == source
            };
            self.excluded.iter().any(|name| source.starts_with(name) || is_among(Path::new(name)))
        })
    }
}

impl Card {
    fn new(sort: Sort, written: Date, content: Value) -> Self {
        let digest = Digest::of(content.to_string().as_bytes());
        Self { digest, sort, written, content }
    }

    pub(super) fn of_thread(
        thread: &Thread,
        letter: &Letter,
        is_found: bool,
        settings: &Settings,
    ) -> Option<Self> {
        if thread.letters.iter().any(|one| settings.excludes(&one.places)) {
            return None;
        }
        let words = |one: &Letter, limit| {
            let sentences = one.text.body().iter().map(|sentence| sentence.text.as_str());
            text::without_links(&text::listed(sentences, " "), limit)
        };
        let author = |one: &Letter| {
            if one.own { "the owner".to_owned() } else { text::shorten(&one.from.to_string(), 100) }
        };
        let others = thread
            .letters
            .iter()
            .filter(|one| {
                one.signal.key != letter.signal.key
                    && (one.closed.is_none() || one.places.has(label::ANSWERED))
            })
            .rev()
            .take(2);
        let others = others.map(|one| {
            json!({
                "from": author(one),
                "date": one.day,
                "text": words(one, LONGEST_EARLIER),
            })
        });
        let mut content = json!({
            "from": author(letter),
            "date": letter.day.strftime("%A %Y-%m-%d").to_string(),
            "subject": text::without_links(&letter.signal.title, 160),
            "text": words(letter, LONGEST_TEXT),
        });
        if thread.letters.len() > 1 {
            content["thread"] = others.collect();
        }
        Some(Self::new(if is_found { Sort::Found } else { Sort::NearMiss }, letter.day, content))
    }

    pub fn of_article(signal: &Signal, article: &Article, body: &str, written: Date) -> Self {
        let start = &body[..body.floor_char_boundary(2000)];
        let content = json!({
            "feed": text::shorten(&article.feed, 80),
            "title": text::without_links(&signal.title, 160),
            "text": text::without_links(start, 300),
        });
        Self::new(Sort::Article, written, content)
    }
}

/// A recent mail that may hold a booking, and has no markup that says so.
pub struct BookingCard {
    pub signal: crate::Key,
    pub written: Date,
    pub text: String,
    /// The days that it names.
    pub days: Vec<Date>,
}

/// Those that no model has read yet.
pub fn of_bookings(store: &Store, clock: &Clock, settings: &Settings) -> Result<Vec<BookingCard>> {
    let (desk, mut cards) = (Desk::lay(store, clock, &settings.addresses, None)?, Vec::new());
    for letter in desk.letters().filter(|letter| {
        letter.closed.is_none() && !letter.own && !letter.is_personal() && !letter.is_doubtful()
    }) {
        let is_likely = letter.text.with(Cue::Booking).is_some()
            && letter.text.count(Cue::Promotion) < 2
            && letter.last_day() >= Some(clock.today());
        if is_likely
            && letter.mail.meeting.is_none()
            && !settings.excludes(&letter.places)
            && !store.is_searched_for_bookings(letter.signal.key)?
        {
            let text =
                text::without_links(&format!("{}: {}", letter.signal.title, letter.typed), 2500);
            cards.push(BookingCard {
                signal: letter.signal.key,
                written: letter.day,
                text,
                days: letter.text.days().map(|named| named.day).collect(),
            });
        }
    }
    Ok(cards)
}
