//! An agent's work on a repository. Git never runs outside the sandbox in a folder that the agent could write:
//! its commits come out as a bundle, on stdout.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hub::{Result, files, text};
use net::secret::Secret;
use net::{child, fault, git};
use serde::{Deserialize, Serialize};

use crate::Sandbox;

const QUICK: Duration = Duration::from_secs(300);
/// Tools that the owner may have run what these files say, unasked.
const RUN_UNASKED: &str = ".git .husky .githooks .git-hooks .gitmodules .gitconfig .pre-commit-config lefthook .lefthook lefthook-local .lefthook-local \
    .overcommit .envrc .mise mise .devcontainer .vscode .idea .zed .nvim .exrc .dir-locals .claude .mcp .cursor .codex .gemini .windsurf .continue .aider opencode .opencode";

/// `[agent]`.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// It gets the task on stdin.
    pub command: Option<Vec<String>>,
    /// The one credential that it gets, and the variable that it gets it in.
    pub secret: Option<Secret>,
    pub variable: String,
    pub read: Vec<PathBuf>,
    pub deadline: jiff::SignedDuration,
    /// In dollars, for each run.
    pub cost: f64,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            command: None,
            secret: None,
            variable: "CLAUDE_CODE_OAUTH_TOKEN".into(),
            read: Vec::new(),
            deadline: jiff::SignedDuration::from_hours(1),
            cost: 5.0,
        }
    }
}

impl Agent {
    pub fn words(&self) -> Vec<String> {
        let usual = || {
            format!("claude -p --dangerously-skip-permissions --max-budget-usd {}", self.cost)
                .split(' ')
                .map(Into::into)
                .collect()
        };
        self.command.clone().filter(|words| !words.is_empty()).unwrap_or_else(usual)
    }
}

/// `[projects.NAME]`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub path: PathBuf,
    /// A line for `sh`, which succeeds if all is well.
    pub test: String,
}

/// Where a job started from, and what has come of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub repository: PathBuf,
    /// The branch that it is meant for, and that branch's commit at the start.
    pub onto: String,
    pub base: String,
    pub commit: Option<String>,
    pub is_green: bool,
}

pub enum Step {
    Asks(String),
    /// With the end of what the agent said.
    Ended(String),
}

fn tail(printed: &[u8], secret: Option<(&str, &str)>) -> String {
    let said = text::clean(&String::from_utf8_lossy(printed));
    let said = secret.map_or(said.clone(), |(_, secret)| said.replace(secret, "[secret]"));
    said[said.ceil_char_boundary(said.len().saturating_sub(1200))..].trim().to_owned()
}

impl Change {
    pub fn start(path: &Path) -> Result<Self> {
        let repository = git::run(path, &["rev-parse", "--show-toplevel"])?.into();
        let onto = git::run(path, &["symbolic-ref", "--short", "HEAD"])
            .map_err(|_| fault("its repository is on no branch; check one out"))?;
        Ok(Self {
            repository,
            onto,
            base: git::run(path, &["rev-parse", "HEAD"])?,
            commit: None,
            is_green: false,
        })
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        git::run(&self.repository, arguments)
    }

    /// A copy that shares no file with the owner's, and has only this one branch.
    pub fn clone_into(&self, sandbox: &Sandbox, branch: &str, commit: &str) -> Result<()> {
        files::remove(&sandbox.folder)?;
        sandbox.prepare()?;
        let (from, to) = (self.repository.to_string_lossy(), sandbox.folder.join("repo"));
        git::run(
            &to,
            &[
                "clone",
                "--quiet",
                "--no-local",
                "--template=",
                "--single-branch",
                "--no-tags",
                "--branch",
                branch,
                "--",
                &from,
                ".",
            ],
        )?;
        git::run(&to, &["checkout", "--quiet", "-B", "work", commit])
            .and(git::run(&to, &["remote", "remove", "origin"]))
            .map(drop)
    }

    pub fn work(
        sandbox: &Sandbox,
        agent: &Agent,
        task: &str,
        secret: Option<(&str, &str)>,
    ) -> Result<Step> {
        let question = sandbox.inside().join("home/QUESTION").display().to_string();
        let prompt = format!(
            "Work in the git repository in this folder. If you cannot go on without asking its owner, write your question to {question} and stop: \
             you will be started again with the answer.\n\nThe task:\n{task}\n"
        );
        let said = sandbox.run(&agent.words(), &prompt, secret, agent.deadline.unsigned_abs());
        let said = said.map_err(|failure| {
            fault(format!(
                "the agent {failure} {}",
                tail(&[&failure.printed, failure.complaint.as_bytes()].concat(), secret)
            ))
        })?;
        let asked = sandbox.run(
            &["sh", "-c", r#"head -c 1000 "$0" && rm "$0""#, &question],
            "",
            None,
            QUICK,
        );
        Ok(asked.map_or_else(
            |_| Step::Ended(tail(&said, secret)),
            |asked| Step::Asks(tail(&asked, secret)),
        ))
    }

    /// Commits what the agent left uncommitted, and brings all of it into the owner's repository as `branch`.
    pub fn fetch(
        &mut self,
        sandbox: &Sandbox,
        branch: &str,
        subject: &str,
        secret: Option<&str>,
    ) -> Result<()> {
        let script = r#"rm -f .git/index.lock; git add -A && { git diff --cached --quiet || git commit -q --no-verify -m "$0" >&2; } && { [ "$(git rev-parse HEAD)" = "$1" ] || git bundle create -q - "$1..HEAD"; }"#;
        let failed = |failure: child::Failure| {
            fault(format!(
                "its work could not be packed: git {failure} {}",
                tail(failure.complaint.as_bytes(), secret.map(|secret| ("", secret)))
            ))
        };
        let bundle = sandbox
            .run(&["sh", "-c", script, subject, &self.base], "", None, QUICK)
            .map_err(failed)?;
        if bundle.is_empty() {
            return Err(fault("the agent changed nothing"));
        }
        let file = sandbox.folder.with_extension("bundle");
        files::replace(&file, &bundle)?;
        let fetched = self.git(&[
            "-c",
            "transfer.fsckObjects=true",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--",
            &file.to_string_lossy(),
            "HEAD",
        ]);
        files::remove(&file).and(fetched)?;
        let commit = self.git(&["rev-parse", "FETCH_HEAD^{commit}"])?;
        self.git(&["merge-base", "--is-ancestor", &self.base, &commit])
            .map_err(|_| fault("the agent rewrote the history that it was given"))?;
        let whole = self.git(&[
            "log",
            "--patch",
            "--text",
            "-m",
            "--no-ext-diff",
            "--no-textconv",
            &format!("{}..{commit}", self.base),
        ])?;
        if secret.is_some_and(|secret| whole.contains(secret)) {
            return Err(fault("the agent committed its credential, so its work was not kept"));
        }
        self.git(&["branch", "--", branch, &commit])?;
        self.commit = Some(commit);
        Ok(())
    }

    /// In a fresh clone, so that what passes is what would be merged. Gives the end of what the tests said.
    pub fn test(
        &mut self,
        sandbox: &Sandbox,
        branch: &str,
        line: &str,
        deadline: Duration,
    ) -> Result<String> {
        self.clone_into(sandbox, branch, self.commit.as_deref().unwrap_or(&self.base))?;
        let ran = sandbox.run(&["sh", "-c", &format!("exec 2>&1\n{line}")], "", None, deadline);
        self.is_green = ran.is_ok();
        Ok(tail(
            &ran.unwrap_or_else(|failure| {
                [failure.printed.clone(), format!("\nThe tests {failure}").into()].concat()
            }),
            None,
        ))
    }

    /// `form` is an option of `git diff`, such as `--stat`.
    pub fn diff(&self, form: &str) -> Result<String> {
        self.git(&[
            "diff",
            "--no-ext-diff",
            "--no-textconv",
            "--no-renames",
            "--no-color",
            form,
            &self.base,
            self.commit.as_deref().unwrap_or(&self.base),
        ])
    }

    /// The first changed file that would run on the owner's machine without their doing anything.
    fn planted(&self) -> Result<Option<String>> {
        let settings = self
            .git(&[
                "config",
                "--null",
                "--type=path",
                "--get-regexp",
                r"^(core\.hookspath|core\.fsmonitor|include\.path|includeif\..*\.path)$",
            ])
            .unwrap_or_default();
        let (own, values) =
            (self.repository.join(self.git(&["rev-parse", "--git-common-dir"])?), || {
                settings.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1))
            });
        let linked =
            own.join("hooks").read_dir().into_iter().flatten().flatten().map(|hook| hook.path());
        // A dotfiles repository holds the very files that git takes its settings from.
        let origins = self.git(&["config", "--list", "--show-origin", "--name-only", "--null"])?;
        let named = values()
            .chain(origins.split('\0').filter_map(|origin| origin.strip_prefix("file:")))
            .flat_map(|value| [self.repository.join(value), own.join(value)])
            .chain(linked)
            .chain([own.join("hooks")]);
        let live = Vec::from_iter(
            named
                .map(|path| path.canonicalize().unwrap_or(path))
                .map(|path| path.to_string_lossy().to_lowercase()),
        );
        let runs = |file: &&str| {
            let whole = self.repository.join(file).to_string_lossy().to_lowercase();
            let is_on_path = |path: &String| {
                Path::new(&whole).starts_with(path) || Path::new(path).starts_with(&whole)
            };
            let is_named = |part: &str| {
                RUN_UNASKED.split_whitespace().any(|name| {
                    part.strip_prefix(name)
                        .is_some_and(|ending| ending.is_empty() || ending.starts_with('.'))
                })
            };
            file.to_lowercase().split('/').any(is_named) || live.iter().any(is_on_path)
        };
        let files = self.git(&[
            "diff",
            "--no-renames",
            "--name-only",
            "-z",
            &self.base,
            self.commit.as_deref().unwrap_or(&self.base),
        ])?;
        Ok(files.split('\0').filter(|file| !file.is_empty()).find(runs).map(str::to_owned))
    }

    /// The commit, unless something stands against merging it.
    pub fn mergeable(&self) -> Result<&str> {
        let commit = self
            .commit
            .as_deref()
            .filter(|_| self.is_green)
            .ok_or_else(|| fault("its tests did not pass, so it is not merged"))?;
        if let Some(file) = self.planted()? {
            return Err(fault(format!(
                "it changes {file}, which would run outside the sandbox; read its branch, and \
                 merge that by hand"
            )));
        }
        // Neither ahead of what was tested, nor reset to before it.
        let tip = format!("refs/heads/{}", self.onto);
        let is_before =
            |one: &str, other: &str| self.git(&["merge-base", "--is-ancestor", one, other]);
        is_before(&self.base, &tip).and(is_before(&tip, commit)).map(|_| commit).map_err(|_| {
            fault(format!(
                "{} has moved on, so what was tested is not what you would get; run the task again",
                self.onto
            ))
        })
    }

    pub fn merge(&self) -> Result<()> {
        let commit = self.mergeable()?;
        if self.git(&["symbolic-ref", "--short", "HEAD"]).is_ok_and(|branch| branch == self.onto) {
            self.git(&["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", commit]).map(drop)
        } else {
            self.git(&["fetch", "--quiet", ".", &format!("{commit}:refs/heads/{}", self.onto)])
                .map(drop)
        }
    }
}
