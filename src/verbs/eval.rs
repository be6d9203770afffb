use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use hub::attention::measure::{Accuracy, Judged, Label, Labelled, judged};
use hub::attention::{Attention, Standing};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::import::Import;
use crate::Context;
use crate::config::Config;
use crate::home::Home;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Measure the briefing on a labelled mailbox
///
/// The folder holds mail.mbox, owner.json and labels.jsonl, as docs/attention.md describes. Your
/// own data is not read or changed.
#[derive(clap::Args)]
pub struct Eval {
    /// The labelled mailbox
    folder: PathBuf,
    /// Also score with your configured model, within your budget
    #[arg(long)]
    model: bool,
    /// List each thread that was judged wrongly, with the points that it got
    #[arg(long)]
    errors: bool,
}
register!(Eval);

#[derive(Deserialize)]
struct Owner {
    addresses: Vec<String>,
    zone: String,
    now: Timestamp,
    #[serde(default)]
    profile: String,
}

#[derive(Serialize)]
pub struct Measured {
    threads: usize,
    needs_you: Accuracy,
    waiting: Accuracy,
    secrets: usize,
    secrets_shown: usize,
    /// With --model: how many threads it gave no opinion on.
    unscored: Option<usize>,
    errors: Vec<Judged>,
    #[serde(skip)]
    lists_errors: bool,
}

impl Verb for Eval {
    const NAME: &'static str = "eval";
    const CLASS: Class = Class::Local;
    type Output = Measured;

    fn run(self, own: &Context) -> Result<Measured> {
        let read = |name: &str| {
            let bytes = std::fs::read(self.folder.join(name));
            let bytes = bytes.with_context(|| {
                format!("{} has no {name} that can be read", self.folder.display())
            })?;
            anyhow::Ok(collectors::decode::text(&bytes))
        };
        let owner: Owner =
            serde_json::from_str(&read("owner.json")?).context("correct owner.json")?;
        let labels = read("labels.jsonl")?;
        let lines = (1..).zip(labels.lines()).filter(|(_, line)| !line.trim().is_empty());
        let parse = |(number, line)| {
            serde_json::from_str(line)
                .with_context(|| format!("correct line {number} of labels.jsonl"))
        };
        let mut labels: Vec<Labelled> = lines.map(parse).collect::<Result<_>>()?;
        for id in labels.iter_mut().flat_map(|thread| &mut thread.message_ids) {
            *id = id.trim().trim_matches(['<', '>']).to_owned();
        }

        let scratch = tempfile::tempdir()?;
        let context = Context::new(Home::at(scratch.path())?, Some(owner.now));
        Config::edit(&context.home, |config| {
            config["zone"] = toml_edit::value(&owner.zone);
            config["addresses"] = toml_edit::value(toml_edit::Array::from_iter(&owner.addresses));
            Ok(())
        })?;
        let imported = Import { paths: vec![self.folder.join("mail.mbox")], ..Import::default() }
            .run(&context)?;
        if !imported.succeeded() || labels.is_empty() {
            bail!(
                "{} needs a mail.mbox that `hub import` can read, and a label for each thread",
                self.folder.display()
            );
        }
        let (store, clock) = (context.store()?, context.clock()?);
        let settings = hub::attention::Settings {
            profile: owner.profile,
            has_model: self.model,
            ..context.attention()?
        };
        let unscored = self
            .model
            .then(|| anyhow::Ok(models::pass::opinions(&own.models()?, store, clock, &settings)?))
            .transpose()?;
        let attention = Attention::judge(store, clock, &settings, None)?;

        let mut seen = format!(
            "{:?}",
            attention.cases.iter().map(|case| (&case.item, &case.card)).collect::<Vec<_>>()
        );
        for signal in store.all_of(hub::Kind::Mail)? {
            seen += &format!("{} {:?}", signal.title, store.body(signal.key)?);
        }
        let secrets: Vec<&String> =
            labels.iter().filter_map(|thread| thread.secret.as_ref()).collect();
        let judged: Vec<_> = labels.iter().map(|thread| judged(thread, &attention)).collect();
        let accuracy =
            |label, standing| Accuracy::of(label, &judged, attention.listed(standing).len());
        Ok(Measured {
            threads: labels.len(),
            needs_you: accuracy(Label::NeedsYou, Standing::NeedsYou),
            waiting: accuracy(Label::Waiting, Standing::Waiting),
            secrets: secrets.len(),
            secrets_shown: secrets.iter().filter(|secret| seen.contains(secret.as_str())).count(),
            unscored: unscored.map(|scored| scored.unscored),
            errors: judged.into_iter().filter(|one| one.got != one.label).collect(),
            lists_errors: self.errors,
        })
    }
}

impl Outcome for Measured {
    fn show(&self, screen: &mut Screen<'_>) {
        for miss in self.errors.iter().filter(|_| self.lists_errors) {
            screen.heading(&format!("{:?}, judged {:?}: {}", miss.label, miss.got, miss.title));
            screen.line(format!("  {} {}", miss.why, dim(format!("“{}”", miss.quote))));
            super::why::show_evidence(screen, &miss.evidence);
        }
        screen.heading(&hub::text::count(self.threads, "thread"));
        let share = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.2}"));
        let rows =
            [("needs you", &self.needs_you), ("waiting", &self.waiting)].map(|(name, one)| {
                let counts = format!(
                    "{} right of {} shown and {} labelled",
                    one.right, one.shown, one.labelled
                );
                [
                    name.into(),
                    format!("precision {}", share(one.precision)),
                    format!("recall {}", share(one.recall)),
                    dim(counts),
                ]
            });
        screen.table("  ", rows, &[]);
        screen.line(format!("  {} of {} secrets shown", self.secrets_shown, self.secrets));
        if let Some(unscored @ 1..) = self.unscored {
            screen.problem("warning", &format!("the model left {unscored} unscored"));
        }
    }

    fn succeeded(&self) -> bool {
        self.secrets_shown == 0
    }
}
