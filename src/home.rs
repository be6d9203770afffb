//! Where everything is inside the home folder.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use etcetera::BaseStrategy;

/// How the name of a folder starts that `hub restore --replace` has set aside.
pub const REPLACED: &str = "replaced-";

#[derive(Clone, Debug)]
pub struct Home {
    folder: PathBuf,
    /// Nobody is there to correct a mistake in the configuration, so the last good one holds.
    pub is_unattended: bool,
}

impl Home {
    pub fn at(folder: &Path) -> Result<Self> {
        Ok(Self { folder: std::path::absolute(folder)?, is_unattended: false })
    }

    /// `HUB_HOME`, or `personal-hub` in the user's data directory.
    pub fn from_environment() -> Result<Self> {
        match std::env::var_os("HUB_HOME").filter(|folder| !folder.is_empty()) {
            Some(folder) => Self::at(Path::new(&folder)),
            None => {
                let folders = etcetera::choose_base_strategy()
                    .context("there is no home directory; set HUB_HOME")?;
                Self::at(&folders.data_dir().join("personal-hub"))
            }
        }
    }

    pub fn unattended(self) -> Self {
        Self { is_unattended: true, ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn config(&self) -> PathBuf {
        self.folder.join("config.toml")
    }

    pub fn last_good_config(&self) -> PathBuf {
        self.folder.join("config.last-good.toml")
    }

    pub fn jobs(&self) -> PathBuf {
        self.folder.join("jobs.db")
    }

    pub fn chat(&self) -> PathBuf {
        self.folder.join("chat.db")
    }

    /// What the owner has sent to the bot.
    pub fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    pub fn vault(&self) -> PathBuf {
        self.folder.join("vault")
    }

    /// A long job's clone, while it runs.
    pub fn work(&self, job: i64) -> PathBuf {
        self.folder.join("work").join(job.to_string())
    }

    /// Tells this home from the owner's others, in names outside it.
    pub fn tag(&self) -> String {
        hub::Digest::of(self.folder.as_os_str().as_encoded_bytes()).hex()[..6].to_owned()
    }

    /// For a backup on its way out or in.
    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    /// What `hub restore --replace` has set aside.
    pub fn replaced(&self) -> Vec<PathBuf> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(REPLACED))
            .map(|entry| entry.path())
            .collect()
    }

    /// Holds a random word that tells this home's backups from any other's.
    pub fn backup_tag(&self) -> PathBuf {
        self.folder.join("backup-tag")
    }

    /// It is there for as long as traces of something erased may be.
    pub fn unfinished_erasure(&self) -> PathBuf {
        self.folder.join("erasing")
    }

    pub fn profile(&self) -> PathBuf {
        self.folder.join("profile.md")
    }

    /// The owner's own pages and reports.
    pub fn pages(&self) -> PathBuf {
        self.folder.join("pages")
    }

    /// Those that take the place of the built-in ones.
    pub fn templates(&self) -> PathBuf {
        self.folder.join("templates")
    }

    pub fn store(&self) -> PathBuf {
        self.folder.join("hub.db")
    }

    pub fn index(&self) -> PathBuf {
        self.folder.join("index")
    }

    pub fn mirror_state(&self) -> PathBuf {
        self.folder.join("mirror.json")
    }

    pub fn site(&self) -> PathBuf {
        self.folder.join("site")
    }

    pub fn secret(&self, source: &str) -> PathBuf {
        self.folder.join("secrets").join(source)
    }

    // No source's name starts with a tilde.
    pub fn model_keys(&self) -> PathBuf {
        self.secret("~models")
    }

    pub fn voice_key(&self) -> PathBuf {
        self.model_keys().join("~voice")
    }

    pub fn backup_passphrase(&self) -> PathBuf {
        self.secret("~backup")
    }

    pub fn agent_secret(&self) -> PathBuf {
        self.secret("~agent")
    }

    pub fn chat_token(&self, service: chat::Service) -> PathBuf {
        self.secret(&format!("~{}", service.name()))
    }

    pub fn ping_address(&self) -> PathBuf {
        self.secret("~ping")
    }

    pub fn form_keys(&self) -> PathBuf {
        self.secret("~forms")
    }

    pub fn site_token(&self) -> PathBuf {
        self.secret("~cloudflare")
    }

    pub fn site_service_secret(&self) -> PathBuf {
        self.secret("~cloudflare-service")
    }

    pub fn site_state(&self) -> PathBuf {
        self.folder.join("published.json")
    }

    pub fn forms_taken(&self) -> PathBuf {
        self.folder.join("forms-taken.txt")
    }

    pub fn lock(&self, name: &str) -> PathBuf {
        self.folder.join("locks").join(name)
    }

    pub fn source_lock(&self, source: &str) -> PathBuf {
        self.lock(&format!("source-{source}"))
    }

    /// Creates the folder if it is missing, and closes it to everyone but the owner.
    pub fn create(&self) -> Result<()> {
        hub::files::create_folder(&self.folder)?;
        #[cfg(unix)]
        std::fs::set_permissions(&self.folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .with_context(|| format!("{} could not be made private", self.folder.display()))?;
        Ok(())
    }

    /// The home, and the secrets in it, if other users may open them.
    pub fn exposed(&self) -> Result<Vec<PathBuf>> {
        let secrets = [self.secret(""), self.model_keys()]
            .into_iter()
            .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let mut exposed = Vec::new();
        for path in [self.folder.clone()].into_iter().chain(secrets.map(|entry| entry.path())) {
            exposed.extend(
                (std::os::unix::fs::PermissionsExt::mode(&path.metadata()?.permissions()) & 0o077
                    != 0)
                    .then_some(path),
            );
        }
        Ok(exposed)
    }
}

/// Without `~`, and with its links followed if it exists.
pub fn expanded(path: &Path) -> PathBuf {
    let whole = hub::files::without_tilde(path);
    whole.canonicalize().unwrap_or(whole)
}
