//! What an agent may see, and which repositories it may work on.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jobs::Sandbox;

use crate::home::expanded;
use crate::{Context, errand};

/// The file that a program's name, or its whole path, stands for.
fn installed(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders)
        .map(|folder| folder.join(program))
        .find(|path| path.is_absolute() && path.is_file())
}

/// What an agent must neither see nor change.
fn private_places(context: &Context) -> Result<Vec<PathBuf>> {
    let own = [
        context.home.folder().into(),
        context.home.config(),
        context.mirror()?.folder,
        context.vault()?.keys,
    ];
    Ok(own.iter().map(|path| expanded(path)).collect())
}

pub fn sandbox(context: &Context, number: i64) -> Result<Sandbox> {
    let (agent, hidden) = (&context.config()?.agent, private_places(context)?);
    let mut readable = Vec::from_iter(agent.read.iter().map(|path| expanded(path)));
    if let Some(path) = readable
        .iter()
        .find(|path| hidden.iter().any(|own| own.starts_with(path) || path.starts_with(own)))
    {
        anyhow::bail!(
            "`read` under [agent] has {}, which would show hub's own data; name something narrower",
            path.display()
        );
    }
    // The agent's own program, wherever it is installed, by the name that it is called by.
    let found = installed(&agent.words()[0]);
    readable.extend(found.filter(|path| {
        !path.starts_with("/usr")
            && !path.starts_with("/bin")
            && !readable.iter().any(|folder| path.starts_with(folder))
    }));
    Ok(Sandbox { folder: context.home.work(number), readable, hidden })
}

/// Fails for a repository through which an agent could change the hub itself.
pub fn require_foreign(context: &Context, repository: &Path) -> Result<()> {
    let (repository, mut own) = (expanded(repository), private_places(context)?);
    own.extend(
        [errand::program()?, context.home.pages(), context.home.templates()]
            .map(|path| expanded(&path)),
    );
    let tools = context.config()?.tools.values().flat_map(|tool| &tool.command);
    own.extend(tools.filter_map(|word| installed(word)).map(|path| expanded(&path)));
    let is_source = std::fs::read_to_string(repository.join("Cargo.toml")).is_ok_and(|manifest| {
        manifest.contains(concat!("name = \"", env!("CARGO_PKG_NAME"), "\""))
    });
    let overlaps =
        own.iter().any(|path| path.starts_with(&repository) || repository.starts_with(path));
    ensure!(
        !is_source && !overlaps,
        "that repository holds hub itself, its configuration, its data or one of its tools, which \
         no agent may change"
    );
    Ok(())
}
