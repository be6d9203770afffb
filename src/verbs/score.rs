use anyhow::Result;
use hub::attention::cards::{self, Card};
use hub::attention::{Attention, Settings};
use hub::store::Store;
use hub::{Clock, reading, text};
use models::score::{self, Scoring};
use models::{Job, Models, Wire};
use serde::Serialize;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Have your model score what the rules found, what they nearly found, and new articles
///
/// Each is scored once. `hub refresh` does this too.
#[derive(clap::Args, Default)]
pub struct Score {
    /// Print exactly what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
}
register!(Score);

#[derive(Serialize)]
pub struct Scored {
    #[serde(flatten)]
    scoring: Scoring,
    /// With --dry-run.
    #[serde(skip_serializing_if = "Option::is_none")]
    requests: Option<Vec<Wire>>,
}

fn cards(store: &Store, clock: &Clock, settings: &Settings) -> Result<Vec<Card>> {
    let threads =
        Attention::judge(store, clock, settings, None)?.cases.into_iter().map(|case| case.card);
    let articles =
        reading::candidates(store, clock, settings)?.into_iter().map(|article| article.card);
    Ok(threads.chain(articles).flatten().collect())
}

fn booking_cards(models: &Models<'_>, settings: &Settings) -> Result<Vec<cards::BookingCard>> {
    const MOST_IN_RUN: usize = 5;
    Ok(cards::of_bookings(models.store, models.clock, settings)?
        .into_iter()
        .take(MOST_IN_RUN)
        .collect())
}

pub fn score(
    models: &Models<'_>,
    store: &Store,
    clock: &Clock,
    settings: &Settings,
) -> Result<Scoring> {
    require_model(models, Job::Score)?;
    Ok(score::run(models, store, &cards(store, clock, settings)?, &settings.profile)?)
}

pub fn require_model<'a>(models: &Models<'a>, job: Job) -> Result<models::Named<'a>> {
    let first = models.settings.chain(job).into_iter().next();
    first.ok_or_else(|| anyhow::anyhow!("no model is set up, so nothing is sent anywhere; `hub model add --help` lists the kinds"))
}

impl Verb for Score {
    const NAME: &'static str = "score";
    const CLASS: Class = Class::Maintain;
    type Output = Scored;

    fn run(self, context: &Context) -> Result<Scored> {
        let (models, settings) = (context.models()?, context.attention()?);
        if !self.dry_run {
            let _alone = hub::files::Lock::wait(&context.home.lock("score"))?;
            let mut scoring = score(&models, models.store, models.clock, &settings)?;
            // A model that has just failed is not asked for more.
            for card in booking_cards(&models, &settings)?
                .iter()
                .filter(|_| scoring.problems.is_empty())
                .collect::<Vec<_>>()
            {
                match models::bookings::read(&models, card) {
                    Ok(found) => models.store.keep_bookings(card.signal, &found)?,
                    Err(error) => {
                        scoring.problems.push(error.to_string());
                        break;
                    }
                }
            }
            return Ok(Scored { scoring, requests: None });
        }
        let named = require_model(&models, Job::Score)?;
        let cards = cards(models.store, models.clock, &settings)?;
        let unscored = score::unscored(models.store, &cards, &settings.profile)?.len();
        let scoring = Scoring { unscored, cached: cards.len() - unscored, ..Scoring::default() };
        let batches = score::batches(models.store, &cards, named, &settings.profile)?;
        let requests =
            batches.iter().map(|batch| score::request(batch, &settings.profile).wire(named.1));
        let bookings = booking_cards(&models, &settings)?
            .into_iter()
            .map(|card| models::bookings::request(&card).wire(named.1));
        Ok(Scored { scoring, requests: Some(requests.chain(bookings).collect()) })
    }
}

impl Outcome for Scored {
    fn show(&self, screen: &mut Screen<'_>) {
        let Scoring { scored, cached, unscored, calls, problems } = &self.scoring;
        let Some(requests) = &self.requests else {
            screen.line(format!(
                "{scored} scored in {}, {cached} known already, {unscored} unscored",
                text::count(*calls, "call")
            ));
            return problems.iter().for_each(|problem| screen.problem("warning", problem));
        };
        for request in requests {
            screen.heading(&format!("To {}", request.to));
            screen.line(format!("{:#}", request.body));
        }
        screen.hint(&format!(
            "{} would be sent. Nothing was.",
            text::count(requests.len(), "request")
        ));
    }

    fn succeeded(&self) -> bool {
        self.requests.is_some() || self.scoring.unscored == 0 || self.scoring.problems.is_empty()
    }
}
