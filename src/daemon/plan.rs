//! The jobs: those that every hub has, and `[schedule]`.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use hub::Clock;
use jiff::Timestamp;
use jiff::civil::{Time, time};
use jobs::{History, When};
use serde::Deserialize;

use crate::cli;
use crate::config::Config;
use crate::registry::{Caller, allows};

pub const PAGES: &str = "pages";
pub const ANNOUNCE: &str = "announce";
pub const FEEDS: &str = "sync feeds";

/// `[daemon]`.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hours {
    pub morning: Time,
    pub quiet: [Time; 2],
    /// From this time on, a routine that is red is nudged about.
    pub nudge: Time,
}

impl Default for Hours {
    fn default() -> Self {
        Self {
            morning: time(7, 0, 0, 0),
            nudge: time(17, 0, 0, 0),
            quiet: [time(22, 0, 0, 0), time(7, 0, 0, 0)],
        }
    }
}

impl Hours {
    pub fn is_quiet(&self, clock: &Clock) -> bool {
        let (now, [from, to]) = (clock.local(clock.now).time(), self.quiet);
        if from <= to { (from..to).contains(&now) } else { !(to..from).contains(&now) }
    }

    pub fn morning(&self, clock: &Clock) -> Timestamp {
        clock.instant(clock.today().to_datetime(self.morning))
    }

    /// How long a message that is posted now may wait to be sent.
    pub fn until_quiet(&self, clock: &Clock) -> jiff::SignedDuration {
        let days = clock.today().series(jiff::Span::new().days(1)).take(2);
        let next = days
            .map(|day| clock.instant(day.to_datetime(self.quiet[0])))
            .find(|start| *start > clock.now);
        next.map(|start| clock.now.duration_until(start)).unwrap_or_default()
    }
}

/// `[schedule.NAME]`. With a built-in job's name, it changes that job.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    run: Option<Words>,
    when: Option<String>,
    deadline: Option<jiff::SignedDuration>,
    send: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    Line(String),
    List(Vec<String>),
}

#[derive(Clone)]
pub struct Job {
    pub name: String,
    pub words: Vec<String>,
    pub when: String,
    pub deadline: Duration,
    /// Its result goes to the owner's chat.
    pub send: bool,
    /// It works on what the jobs of lower stages bring, and waits a moment for them.
    pub stage: Option<u8>,
}

impl Job {
    fn new(name: &str, words: &[&str], when: &str, minutes: u64, stage: Option<u8>) -> Self {
        let words = words.iter().map(|&word| word.to_owned()).collect();
        Self {
            name: name.into(),
            words,
            when: when.into(),
            deadline: Duration::from_mins(minutes),
            send: false,
            stage,
        }
    }

    pub fn schedule(&self) -> Result<When> {
        let named = |error: anyhow::Error| {
            anyhow!(
                "correct [schedule.{:?}]: {}",
                self.name,
                error.to_string().lines().next().unwrap_or_default()
            )
        };
        let check = || {
            ensure!(!self.words.is_empty(), "it is no built-in job, so it needs `run`");
            let (entry, _) = cli::parse(&self.words)?;
            ensure!(
                allows(Caller::Schedule, entry.class),
                "a schedule cannot run `{}`",
                entry.name
            );
            self.when.parse().map_err(anyhow::Error::msg)
        };
        check().map_err(named)
    }

    /// `None` if it is off.
    pub fn next(
        &self,
        history: &History,
        hours: &Hours,
        clock: &Clock,
    ) -> Result<Option<Timestamp>> {
        let last = history.runs(Some(&self.name), 1)?.pop().map(|run| run.started);
        let next =
            self.schedule()?.next(last, history.known(&self.name)?.unwrap_or(clock.now), clock);
        let morning = Some(hours.morning(clock))
            .filter(|morning| self.stage.is_some() && last < Some(*morning));
        Ok(next.map(|next| next.min(morning.unwrap_or(next))))
    }
}

pub fn jobs(config: &Config) -> Vec<Job> {
    let (feeds, others): (Vec<_>, Vec<_>) =
        config.sources.iter().partition(|(_, source)| source.kind.name == "feed");
    // A first sync that is cut off goes on where it stopped.
    let sync =
        |name: &str| Job::new(&format!("sync {name}"), &["sync", name], "every 5m", 30, Some(0));
    let mut jobs: Vec<Job> = others.iter().map(|(name, _)| sync(name)).collect();
    if !feeds.is_empty() {
        let words =
            Vec::from_iter(["sync"].into_iter().chain(feeds.iter().map(|(name, _)| name.as_str())));
        match jobs.iter_mut().find(|job| job.name == FEEDS) {
            Some(namesake) => namesake.words.extend(words[1..].iter().map(|&name| name.to_owned())),
            None => jobs.push(Job::new(FEEDS, &words, "every 10m", 30, None)),
        }
    }
    jobs.push(Job::new(PAGES, &["refresh", "--no-sync"], "every 5m", 20, Some(1)));
    jobs.extend(
        (!config.chat.is_empty())
            .then(|| Job::new(ANNOUNCE, &["announce"], "every 5m", 5, Some(2))),
    );
    jobs.extend(
        config.backup.is_some().then(|| Job::new("backup", &["backup"], "03:30", 180, None)),
    );
    // What changed the job of a source or a chat that is gone has nothing left to change.
    let is_left_over = |name: &str, entry: &Entry| {
        entry.run.is_none() && (name.starts_with("sync ") || [ANNOUNCE, "backup"].contains(&name))
    };
    for (name, entry) in &config.schedule {
        if jobs.iter().all(|job| job.name != *name) && !is_left_over(name, entry) {
            jobs.push(Job::new(name, &[], "", 30, None));
        }
        for job in jobs.iter_mut().filter(|job| job.name == *name) {
            match &entry.run {
                Some(Words::Line(line)) => job.words = cli::split(line),
                Some(Words::List(words)) => job.words.clone_from(words),
                None => {}
            }
            job.words = cli::resolve(&job.words, config);
            // A time that the owner chose is kept to.
            if let Some(when) = &entry.when {
                job.stage = job.stage.filter(|stage| *stage > 0 || when.starts_with("every"));
                job.when.clone_from(when);
            }
            job.deadline = entry.deadline.map_or(job.deadline, |deadline| {
                deadline.unsigned_abs().min(Duration::from_hours(48))
            });
            job.send = entry.send;
        }
    }
    jobs
}
