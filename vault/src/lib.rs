//! Files that only the owner's key opens. Each is an ordinary age file, so age 1.3 opens it too.

use std::path::{Path, PathBuf};

use age::pq::{Identity, Recipient};
use hub::files::{self, Lock};
use hub::{AtPath, Digest, Error, Result};
use secrecy::{ExposeSecret, SecretString};

/// A file is sealed and opened in memory.
pub const LARGEST: u64 = 100 << 20;

pub struct Vault {
    /// In the home. It holds the sealed files and the public half of the key.
    pub folder: PathBuf,
    /// Outside the home, so that no copy of the home holds both.
    pub keys: PathBuf,
}

fn refused(reason: impl ToString) -> Error {
    Error::Refused(reason.to_string())
}

impl Vault {
    fn recipient(&self) -> Result<Recipient> {
        let file = self.folder.join("recipient.txt");
        std::fs::read_to_string(&file)
            .at(&file)?
            .trim()
            .parse()
            .map_err(|_| Error::Damaged(format!("{} is no age recipient", file.display())))
    }

    pub fn key_file(&self) -> Result<PathBuf> {
        Ok(self.key_file_of(&self.recipient()?))
    }

    fn key_file_of(&self, recipient: &Recipient) -> PathBuf {
        self.keys.join(format!(
            "vault-{}.key",
            &Digest::of(recipient.to_string().as_bytes()).hex()[..12]
        ))
    }

    fn keep_key(&self, identity: &Identity) -> Result<()> {
        files::create_folder(&self.keys)?;
        files::replace_durably(
            &self.key_file_of(&identity.to_public()),
            format!("{}\n", identity.to_string().expose_secret()).as_bytes(),
        )
    }

    /// Makes the key if the vault is new, and then gives it: the one time that it is shown.
    pub fn prepare(&self) -> Result<Option<SecretString>> {
        files::create_folder(&self.folder)?;
        let (_alone, public) = (
            Lock::wait(&self.folder.with_file_name("locks").join("vault"))?,
            self.folder.join("recipient.txt"),
        );
        if public.exists() {
            return Ok(None);
        }
        let identity = Identity::generate();
        self.keep_key(&identity)?;
        files::replace_durably(&public, format!("{}\n", identity.to_public()).as_bytes())?;
        Ok(Some(identity.to_string()))
    }

    /// Puts the key back from its recovery copy.
    pub fn recover(&self, typed: &str) -> Result<()> {
        let typed = String::from_iter(typed.split_whitespace()).to_uppercase();
        let identity: Identity = typed.parse().map_err(|_| {
            refused(
                "that is no key; it starts with AGE-SECRET-KEY-PQ-1, and a letter may be mistyped",
            )
        })?;
        if identity.to_public().to_string() != self.recipient()?.to_string() {
            return Err(refused("that is the key of another vault"));
        }
        self.keep_key(&identity)
    }

    fn identity(&self) -> Result<Identity> {
        let file = self.key_file()?;
        let key = std::fs::read_to_string(&file).ok().and_then(|key| key.trim().parse().ok());
        key.ok_or_else(|| {
            refused(format!(
                "the vault's key is not in {}; `hub vault recover` takes its recovery copy",
                file.display()
            ))
        })
    }

    /// `ending` is the original's, and empty for typed text. Nothing is sealed that could not be opened again.
    pub fn seal(&self, name: &str, ending: &str, bytes: &[u8]) -> Result<()> {
        let sealed = age::encrypt(&self.identity()?.to_public(), bytes).map_err(refused)?;
        files::replace_durably(
            &self
                .folder
                .join(format!("{name}{}{ending}.age", if ending.is_empty() { "" } else { "." })),
            &sealed,
        )
    }

    pub fn file(&self, name: &str) -> Option<PathBuf> {
        let is_it = |path: &PathBuf| {
            path.file_prefix() == Some(name.as_ref()) && path.extension() == Some("age".as_ref())
        };
        self.folder.read_dir().ok()?.flatten().map(|entry| entry.path()).find(is_it)
    }

    /// What is wrong with the vault and these items, as far as that shows without the key.
    pub fn faults(&self, names: &[String]) -> Vec<String> {
        let fault = |name: &String| match self.file(name) {
            None => Some(format!("{}.age is missing", self.folder.join(name).display())),
            Some(file) => {
                let is_sealed =
                    std::fs::File::open(&file).is_ok_and(|file| age::Decryptor::new(file).is_ok());
                (!is_sealed).then(|| format!("{} is no age file", file.display()))
            }
        };
        let recipient = self.recipient().err().filter(|_| !names.is_empty());
        recipient.iter().map(Error::to_string).chain(names.iter().filter_map(fault)).collect()
    }

    /// Its ending and its bytes.
    pub fn open(&self, name: &str) -> Result<(String, Vec<u8>)> {
        let file = self
            .file(name)
            .ok_or_else(|| Error::Damaged(format!("the vault has no file {name}")))?;
        let bytes = age::decrypt(&self.identity()?, &std::fs::read(&file).at(&file)?)
            .map_err(|error| Error::Damaged(format!("{}: {error}", file.display())))?;
        Ok((
            file.file_stem()
                .map(Path::new)
                .and_then(Path::extension)
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            bytes,
        ))
    }
}
