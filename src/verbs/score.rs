use anyhow::Result;
use hub::files::Lock;
use hub::text;
use models::score::Scoring;
use models::{Wire, pass};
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

impl Verb for Score {
    const NAME: &'static str = "score";
    const CLASS: Class = Class::Maintain;
    type Output = Scored;

    fn run(self, context: &Context) -> Result<Scored> {
        let (models, settings) = (context.models()?, context.attention()?);
        if self.dry_run {
            let (scoring, requests) = pass::preview(&models, &settings)?;
            return Ok(Scored { scoring, requests: Some(requests) });
        }
        let _alone = Lock::wait(&context.home.lock("score"))?;
        Ok(Scored { scoring: pass::run(&models, &settings)?, requests: None })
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
