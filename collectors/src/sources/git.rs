//! The commits of a repository's own branches, as notes. It is only read.

use std::path::PathBuf;

use hub::Result;
use serde::{Deserialize, Serialize};

use super::command::Output;
use super::{Access, Collector, Given, Run, Setup, register};

/// A first sync takes this many, and each later one what is new among the latest.
const FIRST: &str = "--max-count=20000";
const LATER: &str = "--max-count=2000";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Git {
    path: PathBuf,
}
register!(Git);

impl Setup for Git {
    const KIND: &str = "git";
    const ABOUT: &str = "The commits of a git repository: --path";

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self { path: given.path()? })
    }
}

impl Collector for Git {
    fn location(&self) -> String {
        self.path.display().to_string()
    }

    fn test(&self, _: &Access) -> Result<String> {
        net::git::run(&self.path, &["rev-parse", "--git-dir"]).map(|_| "a repository".into())
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        let tips = net::git::run(&self.path, &["rev-parse", net::git::NO_JOBS, "--branches"])?;
        let (tips, known) = (hub::Digest::of(tips.as_bytes()).hex(), run.cursor::<String>()?);
        if tips == known {
            return Ok(());
        }
        let log = net::git::run(
            &self.path,
            &[
                "log",
                net::git::NO_JOBS,
                "--branches",
                "-z",
                "--format=%H%n%aI%n%an%n%s%n%b",
                if known.is_empty() { FIRST } else { LATER },
            ],
        )?;
        let line = |commit: &str| {
            let [id, date, author, subject, body] = Vec::from_iter(commit.splitn(5, '\n'))[..]
            else {
                return None;
            };
            let text = format!("{}\n\n{author}, commit {id}", body.trim());
            Some(
                serde_json::json!({ "id": id, "date": date, "title": subject, "text": text.trim() })
                    .to_string() + "\n",
            )
        };
        Output::read(
            &String::from_iter(log.split('\0').filter_map(line)),
            &run.source.name,
            run.clock,
        )
        .feed(false, &run.source, run.feed)?;
        run.save(&tips);
        Ok(())
    }
}
