use anyhow::Result;
use hub::attention::{Attention, Evidence, Item, Standing, THRESHOLD, decisions};
use hub::{Details, Id, Signal, reading, text};
use serde::Serialize;

use super::decide::Decided;
use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Explain why something is in the briefing, or is not
#[derive(clap::Args)]
pub struct Why {
    /// Any signal's id
    id: String,
}
register!(Why);

#[derive(Serialize)]
pub struct Explained {
    id: Id,
    title: String,
    standing: Standing,
    why: String,
    /// What decides whether it is an item.
    evidence: Vec<Evidence>,
    /// What moves it up or down the list.
    ranking: Vec<Evidence>,
    item: Option<Item>,
    decisions: Vec<Decided>,
}

impl Verb for Why {
    const NAME: &'static str = "why";
    const CLASS: Class = Class::Read;
    type Output = Explained;

    fn run(self, context: &Context) -> Result<Explained> {
        let (store, clock, settings) = (context.store()?, context.clock()?, context.attention()?);
        let signal = store.find(&self.id)?;
        let attention = Attention::judge(store, clock, &settings, Some(&signal))?;
        let case = attention.case_of(signal.key);
        let standing = case.map_or(Standing::Quiet, |case| case.standing);
        let why = match (case, standing) {
            (None, _) => beside_the_list(context, &signal)?,
            (Some(case), Standing::NeedsYou) => format!("It needs you. {}.", case.item.why),
            (Some(case), Standing::Waiting) => format!("You are waiting. {}.", case.item.why),
            (Some(case), Standing::Later) => format!(
                "It comes up {}, unless it is settled first.",
                clock.name_day(clock.local(case.item.since).date())
            ),
            (_, Standing::Quiet) => format!("It is quiet: an item takes {THRESHOLD} points."),
            _ => "You have taken it off the briefing.".into(),
        };
        let decided = decisions::touching(store, &signal)?
            .into_iter()
            .map(|decision| Decided::new(context, &signal, decision));
        let is_listed = standing <= Standing::Waiting;
        Ok(Explained {
            id: signal.id,
            title: signal.title.clone(),
            standing,
            why,
            evidence: case.map(|case| case.evidence.clone()).unwrap_or_default(),
            ranking: case
                .filter(|_| is_listed)
                .map(|case| case.ranking.clone())
                .unwrap_or_default(),
            item: case.filter(|_| standing != Standing::Quiet).map(|case| case.item.clone()),
            decisions: decided.collect::<Result<_>>()?,
        })
    }
}

/// For what the rules do not weigh at all.
fn beside_the_list(context: &Context, signal: &Signal) -> Result<String> {
    Ok(match &signal.details {
        _ if signal.removed => "It is gone from its source.".into(),
        Details::Mail(_) => "It is a draft, or has no date before now.".into(),
        Details::Task(task) if task.done => "It is completed.".into(),
        Details::Task(_) => "It is neither due within three days nor of top priority.".into(),
        Details::Event(_) => "An event needs you only if it overlaps another, or you have not \
                              answered its invitation."
            .into(),
        Details::Feed(_) => {
            let candidates =
                reading::candidates(context.store()?, context.clock()?, &context.attention()?)?;
            let is_offered =
                reading::offered(candidates.clone()).iter().any(|one| one.id == signal.id);
            match candidates.into_iter().find(|one| one.id == signal.id) {
                Some(one) => format!(
                    "It scores {} against your profile, and is {}among the few that are offered. \
                     {}",
                    one.score,
                    if is_offered { "" } else { "not " },
                    one.note.unwrap_or_default()
                ),
                None => "It is not among the fresh articles that are considered.".into(),
            }
        }
        _ => "Only mail, tasks and events can need you.".into(),
    })
}

pub fn show_evidence(screen: &mut Screen<'_>, evidence: &[Evidence]) {
    let row = |one: &Evidence| {
        [
            dim(if one.points == 0 { String::new() } else { format!("{:+}", one.points) }),
            text::one_line(&one.says),
        ]
    };
    screen.table("  ", evidence.iter().map(row), &[0]);
}

impl Outcome for Explained {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.heading(&self.title);
        screen.line(&self.why);
        if let Some(item) = &self.item {
            let quote = (!item.quote.is_empty()).then(|| format!("“{}”", item.quote));
            quote.iter().chain(&item.note).for_each(|line| screen.line(dim(line)));
        }
        show_evidence(screen, &self.evidence);
        if !self.ranking.is_empty() {
            screen.heading("Its place in the list");
            show_evidence(screen, &self.ranking);
        }
        self.decisions.iter().for_each(|decided| screen.line(&decided.effect));
    }
}
