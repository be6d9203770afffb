//! The `git` program, on a repository of the owner's own.

use std::path::Path;
use std::process::Command;

use hub::Result;

use crate::{PATIENCE, child, fault};

/// Before `--branches`: leaves out what agents have made and the owner has not merged.
pub const NO_JOBS: &str = "--exclude=hub/job-*";

/// What it prints, without its last line end. No hook runs.
pub fn run(repository: &Path, arguments: &[&str]) -> Result<String> {
    let mut git = Command::new("git");
    git.arg("-C")
        .arg(repository)
        .args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.quotePath=false",
            "--no-optional-locks",
        ])
        .args(arguments);
    // A hook of the owner's may have started this, with another repository in these.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let printed = child::run(&mut git, &[], 5 * PATIENCE, 256 << 20).map_err(|failure| {
        fault(format!(
            "git {failure}: {}",
            hub::text::shorten(&hub::text::one_line(&failure.stderr), 400)
        ))
    })?;
    Ok(String::from_utf8_lossy(&printed).trim_end_matches('\n').to_owned())
}
