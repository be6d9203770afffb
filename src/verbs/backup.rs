use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use hub::files::{self, Lock};
use hub::store::Store;
use hub::{AtPath, text};
use net::secret::Secret;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::render::Render;
use crate::follow::Followers;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use crate::{Context, daemon, home, prompt};

const DATABASES: [&str; 2] = ["hub.db", "jobs.db"];
pub const FILES: [&str; 6] = ["config.toml", "profile.md", "pages", "templates", "vault", "files"];
/// The ledger's buttons and pairing are credentials too.
const CREDENTIALS: [&str; 2] = ["secrets", "chat.db"];

/// `[backup]`. With it, the daemon makes one each night.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    folder: PathBuf,
    keep: Option<std::num::NonZero<usize>>,
    pub passphrase: Option<Secret>,
}

/// Copy all of your data into one file, also while the daemon runs
///
/// Passwords and tokens go only into an encrypted one. The vault's key goes into none.
#[derive(clap::Args)]
pub struct Backup {
    /// A new file [default: one in the folder under [backup], where the oldest are then deleted]
    file: Option<PathBuf>,
    /// Encrypt it with a passphrase, which is asked for. A name that ends in .age does the same
    #[arg(long)]
    encrypt: bool,
    /// Encrypt it with the passphrase in this variable
    #[arg(long, value_name = "VAR")]
    secret_env: Option<String>,
}
register!(Backup);

/// Make a home from a backup
#[derive(clap::Args)]
pub struct Restore {
    /// The backup
    file: PathBuf,
    /// If there is a home already, move what it holds into a folder inside it
    #[arg(long)]
    replace: bool,
    /// Take the passphrase from this variable, instead of asking for it
    #[arg(long, value_name = "VAR")]
    secret_env: Option<String>,
}
register!(Restore);

#[derive(Serialize)]
pub struct Copied {
    path: PathBuf,
    /// Whether it holds passwords and tokens.
    credentials: bool,
    #[serde(skip)]
    message: String,
}

impl Outcome for Copied {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(&self.message);
    }
}

fn passphrase(variable: Option<&String>) -> hub::Result<SecretString> {
    match variable {
        Some(name) => Secret::Env(name.clone()).read(Path::new("")),
        None => prompt::secret("Passphrase", "passphrase", prompt::OR_VARIABLE).map_err(net::fault),
    }
}

fn tag(file: &Path) -> Result<String> {
    if !file.exists() {
        files::replace_durably(file, hub::Digest::random_hex(8)?.as_bytes())?;
    }
    Ok(std::fs::read_to_string(file).at(file)?.trim().into())
}

fn require_outside(folder: &Path, context: &Context) -> Result<()> {
    // A folder that is made unasked would hide that its disk is not mounted.
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    ensure!(
        !home::expanded(folder).starts_with(home::expanded(context.home.folder())),
        "a backup inside the home is lost with it; choose a place outside"
    );
    Ok(())
}

impl Settings {
    fn key(&self, context: &Context) -> Result<Option<SecretString>> {
        let key =
            self.passphrase.as_ref().map(|secret| secret.read(&context.home.backup_passphrase()));
        key.transpose().context("`passphrase` under [backup] gives nothing")
    }

    /// Fails if tonight's backup would.
    pub fn check(&self, context: &Context) -> Result<()> {
        require_outside(&home::expanded(&self.folder), context)?;
        self.key(context).map(drop)
    }
}

impl Backup {
    fn key(&self, settings: Option<&Settings>, context: &Context) -> Result<Option<SecretString>> {
        let is_named_so =
            self.file.as_ref().is_some_and(|file| file.extension() == Some("age".as_ref()));
        if !self.encrypt && !is_named_so && self.secret_env.is_none() {
            return settings.map_or(Ok(None), |settings| settings.key(context));
        }
        let key = passphrase(self.secret_env.as_ref())?;
        if self.secret_env.is_none() && prompt::is_at_terminal() {
            ensure!(
                key.expose_secret() == passphrase(None)?.expose_secret(),
                "the two passphrases differ"
            );
        }
        Ok(Some(key))
    }
}

impl Verb for Backup {
    const NAME: &'static str = "backup";
    const CLASS: Class = Class::Maintain;
    type Output = Copied;

    fn class(&self, _: &Context) -> Class {
        if self.file.is_some() || self.encrypt || self.secret_env.is_some() {
            Class::Local
        } else {
            Self::CLASS
        }
    }

    fn run(self, context: &Context) -> Result<Copied> {
        let (home, store) = (context.home.folder(), context.store()?);
        let settings = self
            .file
            .is_none()
            .then(|| {
                context
                    .config()?
                    .backup
                    .as_ref()
                    .context("name a file, or a `folder` under [backup] in config.toml")
            })
            .transpose()?;
        let key = self.key(settings, context)?;
        let _alone = Lock::wait(&context.home.lock("backup"))?;
        let (prefix, credentials) =
            (format!("hub-{}-", tag(&context.home.backup_tag())?), key.is_some());
        let name = format!(
            "{prefix}{}.tar.zst{}",
            context.clock_in(jiff::tz::TimeZone::UTC).now.strftime("%Y%m%dT%H%M%SZ"),
            if credentials { ".age" } else { "" }
        );
        let path = std::path::absolute(self.file.unwrap_or_else(|| {
            settings.map(|settings| home::expanded(&settings.folder).join(name)).unwrap_or_default()
        }))?;
        let folder = path.parent().unwrap_or(&path);
        require_outside(folder, context)?;
        ensure!(!path.exists(), "{} is there already; name a new file", path.display());

        let (scratch, partial) = (context.home.scratch(), folder.join(format!(".{prefix}partial")));
        files::remove(&scratch).and(files::create_folder(&scratch))?;
        let part = |name: &'static str| -> hub::Result<backup::Part> {
            let is_database = name.ends_with(".db") && home.join(name).exists();
            is_database
                .then(|| hub::sql::snapshot(&home.join(name), &scratch.join(name)))
                .transpose()?;
            Ok((if is_database { &scratch } else { home }.join(name), name))
        };
        let names = DATABASES
            .into_iter()
            .chain(FILES)
            .chain(CREDENTIALS.into_iter().filter(|_| credentials));
        let written = names
            .map(part)
            .collect::<hub::Result<Vec<_>>>()
            .and_then(|parts| backup::write(&parts, &partial, &path, key));
        files::remove(&scratch).and(store.settle())?;
        let size = written?;
        settings.map_or(Ok(()), |settings| {
            backup::thin_out(folder, &prefix, settings.keep.map_or(7, usize::from))
        })?;
        let kind = if credentials {
            "encrypted, with your passwords and tokens"
        } else {
            "not encrypted, and without passwords or tokens"
        };
        Ok(Copied {
            message: format!("Wrote {} ({:.1} MB), {kind}.", path.display(), size as f64 / 1e6),
            path,
            credentials,
        })
    }
}

impl Verb for Restore {
    const NAME: &'static str = "restore";
    const CLASS: Class = Class::Local;
    type Output = Copied;

    fn run(self, context: &Context) -> Result<Copied> {
        let (home, scratch) = (context.home.folder(), context.home.scratch());
        let held = || {
            Vec::from_iter(
                home.read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.file_name())
                    .filter(|name| {
                        !["locks", "scratch", "lost+found"].iter().any(|own| name == own)
                    }),
            )
        };
        ensure!(
            self.replace || held().is_empty(),
            "{} is not empty; set HUB_HOME to a new folder, or add --replace",
            home.display()
        );
        ensure!(self.file.is_file(), "there is no file {}", self.file.display());
        context.home.create()?;
        ensure!(!daemon::is_running(&context.home)?, "stop the daemon first");
        let _alone = Lock::wait(&context.home.lock("backup"))?;
        files::remove(&scratch).and(files::create_folder(&scratch))?;
        let unpacked =
            backup::unpack(&self.file, &scratch, || passphrase(self.secret_env.as_ref()))
                .and_then(|()| Store::open(&scratch.join("hub.db"))?.count_by_kind());
        let signals: usize =
            unpacked.inspect_err(|_| drop(files::remove(&scratch)))?.values().sum();

        let (credentials, aside) = (
            scratch.join("secrets").exists() || scratch.join("chat.db").exists(),
            home.join(format!("{}{}", home::REPLACED, jiff::Timestamp::now().as_millisecond())),
        );
        // Credentials that the backup lacks are better kept than lost.
        let is_kept = |name: &str| {
            name.starts_with(home::REPLACED)
                || (!credentials && CREDENTIALS.iter().any(|own| name.starts_with(own)))
        };
        for name in held().into_iter().filter(|name| !is_kept(&name.to_string_lossy())) {
            files::create_folder(&aside)?;
            std::fs::rename(home.join(&name), aside.join(&name)).at(&aside)?;
        }
        // The store last, since that is what makes it a home.
        for name in FILES
            .into_iter()
            .chain(CREDENTIALS)
            .chain(DATABASES.into_iter().rev())
            .filter(|name| scratch.join(name).exists())
        {
            std::fs::rename(scratch.join(name), home.join(name)).at(home)?;
        }
        files::remove(&scratch)?;
        let context = context.anew();
        Followers::new(&context)?.start_over(context.store()?)?;
        Render {}.run(&context)?;
        let notes = [
            Some(format!("Restored {} into {}.", text::count(signals, "signal"), home.display())),
            aside.exists().then(|| {
                format!("What was there is in {}; delete that when you are sure.", aside.display())
            }),
            (!credentials).then(|| {
                "The backup holds no passwords or tokens: `hub doctor` names any to add again."
                    .into()
            }),
            context
                .vault()
                .is_ok_and(|vault| vault.key_file().is_ok_and(|key| !key.exists()))
                .then(|| "`hub vault recover` takes the vault's key.".into()),
        ];
        Ok(Copied {
            path: home.into(),
            credentials,
            message: text::listed(notes.into_iter().flatten(), "\n"),
        })
    }
}
