use std::path::PathBuf;

use anyhow::{Result, ensure};
use hub::text;
use jiff::{SignedDuration, Timestamp};
use net::git;
use serde::Serialize;

use crate::config::{self, Config};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm, dim};
use crate::{Context, home};

/// Add a git repository: its commits become searchable, and `hub code` can work on it
#[derive(clap::Args)]
pub struct ProjectAdd {
    /// Your name for it
    #[arg(value_parser = super::source_add::name)]
    name: String,
    /// The repository
    path: PathBuf,
    /// The shell line that runs its tests
    #[arg(long, value_name = "LINE")]
    test: String,
}
register!(ProjectAdd);

/// Show what has moved in each project
#[derive(clap::Args)]
pub struct Projects {
    /// How far to look back
    #[arg(long, value_name = "N", default_value_t = 7)]
    days: u16,
}
register!(Projects);

#[derive(Serialize)]
pub struct Moved {
    projects: Vec<Project>,
}

#[derive(Default, Serialize)]
struct Project {
    name: String,
    branch: String,
    /// Newest first, on any of the owner's branches.
    commits: Vec<Commit>,
    /// How many files have changes that are not committed.
    changed_files: usize,
    error: Option<String>,
}

#[derive(Serialize)]
struct Commit {
    hash: String,
    date: Timestamp,
    subject: String,
}

impl Verb for ProjectAdd {
    const NAME: &'static str = "project add";
    const CLASS: Class = Class::Local;
    type Output = Moved;

    fn run(self, context: &Context) -> Result<Moved> {
        let path = PathBuf::from(git::run(&self.path, &["rev-parse", "--show-toplevel"])?);
        crate::intake::catch_up(context)?;
        ensure!(
            context
                .config()?
                .sources
                .get(&self.name)
                .is_none_or(|source| source.kind.name == "git"),
            "a source is called {}; choose another name",
            self.name
        );
        Config::edit(&context.home, |document| {
            config::put(
                document,
                &["sources"],
                &self.name,
                &serde_json::from_value::<collectors::sources::Settings>(
                    serde_json::json!({ "kind": "git", "path": path }),
                )?,
            )?;
            config::put(
                document,
                &["projects"],
                &self.name,
                &jobs::Project { path, test: self.test },
            )
        })?;
        let context = context.anew();
        super::sync::Sync { names: vec![self.name] }.run(&context)?;
        Projects { days: 7 }.run(&context)
    }
}

impl Verb for Projects {
    const NAME: &'static str = "projects";
    const CLASS: Class = Class::Read;
    const IS_SLOW: bool = true;
    type Output = Moved;

    fn run(self, context: &Context) -> Result<Moved> {
        let since = format!(
            "--since={}",
            context.clock()?.now - SignedDuration::from_hours(24 * i64::from(self.days))
        );
        let commit = |line: &str| {
            let [hash, date, subject] = Vec::from_iter(line.splitn(3, ' '))[..] else {
                return None;
            };
            Some(Commit {
                hash: hash.into(),
                date: date.parse().ok()?,
                subject: text::shorten(&text::one_line(subject), 100),
            })
        };
        let look = |path: &std::path::Path| -> hub::Result<Project> {
            let commits = git::run(
                path,
                &[
                    "log",
                    git::NO_JOBS,
                    "--branches",
                    &since,
                    "--max-count=500",
                    "--format=%h %cI %s",
                ],
            )?
            .lines()
            .filter_map(commit)
            .collect();
            let changed_files = git::run(path, &["status", "--porcelain"])?.lines().count();
            Ok(Project {
                branch: git::run(path, &["branch", "--show-current"])?,
                commits,
                changed_files,
                ..Project::default()
            })
        };
        let project = |(name, project): (&String, &jobs::Project)| Project {
            name: name.clone(),
            ..look(&home::expanded(&project.path)).unwrap_or_else(|error| Project {
                error: Some(error.to_string()),
                ..Project::default()
            })
        };
        Ok(Moved { projects: context.config()?.projects.iter().map(project).collect() })
    }
}

impl Outcome for Moved {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        for project in &self.projects {
            screen.heading(&format!("{}  {}", project.name, dim(&project.branch)));
            let state = format!(
                "{}, {} not committed",
                text::count(project.commits.len(), "commit"),
                text::count(project.changed_files, "file")
            );
            screen.line(format!("  {}", project.error.as_ref().map_or(state, alarm)));
            screen.table(
                "  ",
                project
                    .commits
                    .iter()
                    .take(5)
                    .map(|one| [dim(&one.hash), clock.name_instant(one.date), one.subject.clone()]),
                &[],
            );
        }
        if self.projects.is_empty() {
            screen.line("There are none. `hub project add` adds one.");
        }
    }
}
