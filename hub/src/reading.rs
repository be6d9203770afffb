//! The few feed articles that the briefing offers.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::attention::cards::Card;
use crate::attention::{Settings, decisions};
use crate::store::Store;
use crate::{Clock, Details, Id, Kind, Result, text};

const FRESH_FOR: SignedDuration = SignedDuration::from_hours(36);
const MOST_OFFERED: usize = 3;
/// A model is shown only the likeliest, however many feeds there are.
const MOST_CONSIDERED: usize = 40;
/// What an article scores of which nothing is known. One that a model puts lower is not offered.
const NEUTRAL: usize = 40;

#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    pub id: Id,
    pub title: String,
    pub feed: String,
    pub url: Option<String>,
    pub date: Timestamp,
    pub score: usize,
    /// A model's reason, in one line.
    pub note: Option<String>,
    #[serde(skip)]
    pub card: Option<Card>,
}

fn keywords(words: &str) -> BTreeSet<String> {
    let long = text::words(words).into_iter().filter(|word| word.len() > 3);
    long.filter(|word| !text::is_filler(word))
        .map(|word| word[..word.floor_char_boundary(6)].to_owned())
        .collect()
}

/// The fresh articles, best first: by a model's score, or else by the words that they share with the profile.
pub fn candidates(store: &Store, clock: &Clock, settings: &Settings) -> Result<Vec<Suggestion>> {
    let interests = keywords(&settings.profile);
    let score =
        |title: &str| NEUTRAL + 10 * keywords(title).intersection(&interests).count().min(3);
    let mut fresh = store.dated_between(Kind::Feed, clock.now - FRESH_FOR, clock.now)?;
    fresh.sort_by_cached_key(|signal| Reverse((score(&signal.title), signal.instant())));
    let mut found = Vec::new();
    for signal in &fresh {
        let (Details::Feed(article), Some(date)) = (&signal.details, signal.instant()) else {
            continue;
        };
        if found.len() == MOST_CONSIDERED {
            break;
        } else if !decisions::touching(store, signal)?.is_empty() {
            continue;
        }
        let mut suggestion = Suggestion {
            id: signal.id,
            title: text::shorten(&signal.title, 140),
            feed: text::shorten(&article.feed, 60),
            url: article.url.clone(),
            date,
            score: score(&signal.title),
            note: None,
            card: None,
        };
        if settings.has_model
            && !interests.is_empty()
            && !settings.excludes(&store.places(signal.key)?)
        {
            let card = Card::of_article(
                signal,
                article,
                &store.body(signal.key)?.text,
                clock.local(date).date(),
            );
            if let Some(opinion) = store.opinion(&card.digest)? {
                (suggestion.score, suggestion.note) = (opinion.score.into(), Some(opinion.reason));
            }
            suggestion.card = Some(card);
        }
        found.push(suggestion);
    }
    found.sort_by_key(|one| Reverse((one.score, one.date)));
    Ok(found)
}

/// The best, and no two from one feed.
pub fn offered(mut candidates: Vec<Suggestion>) -> Vec<Suggestion> {
    let mut feeds = BTreeSet::new();
    candidates.retain(|one| one.score >= NEUTRAL && feeds.insert(one.feed.clone()));
    candidates.truncate(MOST_OFFERED);
    candidates
}
