//! One pass over all that waits for a model: opinions first, and then bookings.

use hub::attention::cards::{self, BookingCard, Card};
use hub::attention::{Attention, Settings};
use hub::store::Store;
use hub::{Clock, Result, reading};

use crate::score::{self, Scoring};
use crate::{Job, Models, Wire, bookings};

const MOST_BOOKINGS: usize = 5;

fn cards(store: &Store, clock: &Clock, settings: &Settings) -> Result<Vec<Card>> {
    let threads =
        Attention::judge(store, clock, settings, None)?.cases.into_iter().map(|case| case.card);
    let articles =
        reading::candidates(store, clock, settings)?.into_iter().map(|article| article.card);
    Ok(threads.chain(articles).flatten().collect())
}

fn booking_cards(
    models: &Models<'_>,
    settings: &Settings,
) -> Result<impl Iterator<Item = BookingCard>> {
    Ok(cards::of_bookings(models.store, models.clock, settings)?.into_iter().take(MOST_BOOKINGS))
}

/// `store` may be another than the one that pays.
pub fn opinions(
    models: &Models<'_>,
    store: &Store,
    clock: &Clock,
    settings: &Settings,
) -> Result<Scoring> {
    models.require(Job::Score)?;
    score::run(models, store, &cards(store, clock, settings)?, &settings.profile)
}

pub fn run(models: &Models<'_>, settings: &Settings) -> Result<Scoring> {
    let mut scoring = opinions(models, models.store, models.clock, settings)?;
    for card in booking_cards(models, settings)? {
        // A model that has just failed is not asked for more.
        if !scoring.problems.is_empty() {
            break;
        }
        match bookings::read(models, &card) {
            Ok(found) => models.store.keep_bookings(card.signal, &found)?,
            Err(error) => scoring.problems.push(error.to_string()),
        }
    }
    Ok(scoring)
}

/// What [`run`] would send.
pub fn preview(models: &Models<'_>, settings: &Settings) -> Result<(Scoring, Vec<Wire>)> {
    let (named, profile) = (models.require(Job::Score)?, &settings.profile);
    let cards = cards(models.store, models.clock, settings)?;
    let unscored = score::unscored(models.store, &cards, profile)?.len();
    let batches = score::batches(models.store, &cards, named, profile)?;
    let opinions = batches.iter().map(|batch| score::request(batch, profile));
    let bookings = booking_cards(models, settings)?.map(|card| bookings::request(&card));
    let requests = opinions.chain(bookings).map(|request| request.wire(named.1)).collect();
    Ok((Scoring { unscored, cached: cards.len() - unscored, ..Scoring::default() }, requests))
}
