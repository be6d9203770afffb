//! An item of the vault is a sealed file, and a note with its title.

use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, ensure};
use collectors::capture::Entry;
use hub::{AtPath, Id, Signal, label, notebook, text};
use jiff::civil::Date;
use secrecy::ExposeSecret;
use serde::Serialize;

use crate::intake::take_in;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::{Screen, dim};
use crate::{Context, prompt};

#[derive(clap::Args)]
pub struct Which {
    /// Its id, or words of its title
    #[arg(required = true)]
    item: Vec<String>,
}

/// Seal a document, or a number that you type. Only its title can be searched
#[derive(clap::Args)]
pub struct VaultAdd {
    /// What it is, such as Passport
    #[arg(required = true)]
    title: Vec<String>,
    /// The document. It is left where it is [default: a line that you type, or all that you pipe in]
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
}
register!(VaultAdd);

/// List the titles in the vault
#[derive(clap::Args)]
pub struct VaultList {}
register!(VaultList);

/// Print a number from the vault, or save a document
#[derive(clap::Args)]
pub struct VaultOpen {
    #[command(flatten)]
    which: Which,
    /// The folder to save a document in
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    to: PathBuf,
}
register!(VaultOpen);

/// Send an item of the vault to your chat, whose service can then read it
#[derive(clap::Args)]
pub struct VaultSend {
    #[command(flatten)]
    which: Which,
}
register!(VaultSend);

/// Delete an item of the vault for good
#[derive(clap::Args)]
pub struct VaultRemove {
    #[command(flatten)]
    which: Which,
}
register!(VaultRemove);

/// Put the vault's key on this machine, from its recovery copy
#[derive(clap::Args)]
pub struct VaultRecover {}
register!(VaultRecover);

#[derive(Default, Serialize)]
pub struct Handled {
    id: Option<Id>,
    /// Only when the vault is new.
    recovery_key: Option<String>,
    text: Option<String>,
    path: Option<PathBuf>,
    #[serde(skip)]
    message: String,
}

impl Outcome for Handled {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(text::clean(self.text.as_ref().unwrap_or(&self.message)));
        if let Some(key) = &self.recovery_key {
            screen.line(format!(
                "\nThis is the vault's key, and it is shown only now. No backup holds it, so write it down\nor put it in your password manager:\n\n  {key}"
            ));
        }
    }
}

pub fn items(context: &Context) -> Result<Vec<Signal>> {
    Ok(notebook::entries(context.store()?, label::VAULT, Date::MIN..Date::MAX, context.clock()?)?
        .into_iter()
        .map(|(_, signal)| signal)
        .collect())
}

/// The name of each item's file.
pub fn files(context: &Context) -> Result<Vec<String>> {
    items(context)?.iter().map(|item| Ok(context.store()?.identity(item.key)?.locator())).collect()
}

impl Which {
    /// With the name of its file.
    fn find(&self, context: &Context) -> Result<(Signal, String)> {
        let (asked, mut all) = (text::fold(&self.item.join(" ")), items(context)?);
        let is_exact = |item: &Signal| {
            text::fold(&item.title) == asked
                || (asked.len() >= 4 && item.id.to_string().starts_with(&asked))
        };
        let has_exact = all.iter().any(is_exact);
        all.retain(|item| {
            if has_exact {
                is_exact(item)
            } else {
                asked.split(' ').all(|word| text::fold(&item.title).contains(word))
            }
        });
        ensure!(
            all.len() < 2,
            "that could be {}; give its id",
            text::listed(all.iter().map(|item| format!("{} ({})", item.title, item.id)), " or ")
        );
        let item =
            all.pop().context("the vault has nothing of that name; `hub vault list` lists it")?;
        let name = context.store()?.identity(item.key)?.locator();
        Ok((item, name))
    }

    /// With a name for it as a file, which typed text has none of.
    fn open(&self, context: &Context, purpose: &str) -> Result<(Signal, Option<String>, Vec<u8>)> {
        let (item, name) = self.find(context)?;
        let (ending, bytes) = context.vault()?.open(&name)?;
        context.record("vault", &format!("{purpose} {}", item.id))?;
        let file =
            (!ending.is_empty()).then(|| format!("{}.{ending}", text::slug(&item.title, 60)));
        Ok((item, file, bytes))
    }
}

/// All of stdin, with the ending of a file unless it is text.
fn piped() -> Result<(String, Vec<u8>)> {
    let mut bytes = Vec::new();
    std::io::stdin().take(vault::LARGEST + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= vault::LARGEST, "what is piped in is larger than 100 MB");
    Ok(match str::from_utf8(&bytes) {
        Ok(text) if !text.contains('\0') => (String::new(), text.trim().into()),
        _ => ("bin".into(), bytes),
    })
}

impl Verb for VaultAdd {
    const NAME: &'static str = "vault add";
    const CLASS: Class = Class::Local;
    type Output = Handled;

    fn run(self, context: &Context) -> Result<Handled> {
        let title = text::one_line(&super::note::given(&self.title)?);
        let (ending, bytes) = match &self.file {
            Some(path) => {
                ensure!(
                    path.metadata().at(path)?.len() <= vault::LARGEST,
                    "{} is larger than 100 MB",
                    path.display()
                );
                let ending = path
                    .extension()
                    .map(|ending| text::slug(&ending.to_string_lossy(), 10))
                    .filter(|ending| !ending.is_empty());
                (ending.unwrap_or("bin".into()), std::fs::read(path).at(path)?)
            }
            None if std::io::stdin().is_terminal() => {
                (String::new(), prompt::ask_secret(&title)?.trim().into())
            }
            None => piped()?,
        };
        ensure!(
            !bytes.is_empty(),
            Usage("there is nothing to seal; type or pipe it, or give --file".into())
        );
        context.create_store()?;
        let (vault, clock) = (context.vault()?, context.clock()?);
        let (recovery_key, entry) =
            (vault.prepare()?, Entry::note(&title, label::VAULT, clock.dated(clock.now))?);
        vault.seal(&entry.identity.locator(), &ending, &bytes)?;
        let id = super::note::capture(context, &entry)?.id;
        let message = format!(
            "Sealed {id}  {title}{}",
            if self.file.is_some() { "\nThe original is still where it was." } else { "" }
        );
        Ok(Handled {
            id: Some(id),
            recovery_key: recovery_key.map(|key| key.expose_secret().into()),
            message,
            ..Handled::default()
        })
    }
}

impl Verb for VaultOpen {
    const NAME: &'static str = "vault open";
    const CLASS: Class = Class::Local;
    type Output = Handled;

    fn run(self, context: &Context) -> Result<Handled> {
        let (item, name, bytes) = self.which.open(context, "opened")?;
        let Some(name) = name else {
            return Ok(Handled {
                id: Some(item.id),
                text: Some(String::from_utf8_lossy(&bytes).into()),
                ..Handled::default()
            });
        };
        let (path, mut file) = hub::files::create_named(&self.to, &name)?;
        file.write_all(&bytes).at(&path)?;
        Ok(Handled {
            id: Some(item.id),
            message: format!("Saved {}", path.display()),
            path: Some(std::path::absolute(path)?),
            ..Handled::default()
        })
    }
}

impl Verb for VaultSend {
    const NAME: &'static str = "vault send";
    const CLASS: Class = Class::Consequential;
    type Output = Handled;

    fn describe(&self, context: &Context) -> Result<String> {
        Ok(format!(
            "This sends “{}” out of the vault, to this chat.",
            self.which.find(context)?.0.title
        ))
    }

    /// As a file, and straight to the service, so that no outbox or conversation ever holds it.
    fn run(self, context: &Context) -> Result<Handled> {
        let ledger = chat::Ledger::open(&context.home.chat())?;
        let mut services = context.chat.into_iter().chain(context.config()?.services());
        let (service, owner) = services
            .find_map(|service| Some((service, ledger.owner(service).ok()??)))
            .context("no chat is paired; `hub chat add` connects one")?;
        let (item, name, bytes) = self.which.open(context, "sent")?;
        let name = name.unwrap_or(format!("{}.txt", text::slug(&item.title, 60)));
        crate::talk::connect(context, service)?
            .send_file(&owner.chat, &name, &bytes)
            .map_err(|failure| anyhow!("it was not sent: {failure}"))?;
        Ok(Handled {
            id: Some(item.id),
            message: format!("Sent {name}. Delete it there once you have used it."),
            ..Handled::default()
        })
    }
}

impl Verb for VaultRemove {
    const NAME: &'static str = "vault remove";
    const CLASS: Class = Class::Local;
    type Output = Handled;

    fn run(self, context: &Context) -> Result<Handled> {
        let (item, name) = self.which.find(context)?;
        let entry = Entry::of(context.store()?, &item)?;
        take_in(context, |_, feed| {
            entry.iter().for_each(|entry| entry.strike(feed));
            Ok(())
        })?;
        context.vault()?.file(&name).map_or(Ok(()), |file| hub::files::remove(&file))?;
        context.record("erasure", &format!("vault item {}", item.id))?;
        Ok(Handled {
            id: Some(item.id),
            message: format!("Deleted {}", item.title),
            ..Handled::default()
        })
    }
}

impl Verb for VaultRecover {
    const NAME: &'static str = "vault recover";
    const CLASS: Class = Class::Local;
    type Output = Handled;

    fn run(self, context: &Context) -> Result<Handled> {
        let vault = context.vault()?;
        let path = vault.key_file().context("this home has no vault")?;
        vault.recover(&prompt::ask_secret("The vault's key")?)?;
        Ok(Handled {
            message: format!("The vault opens again. Its key is in {}", path.display()),
            path: Some(path),
            ..Handled::default()
        })
    }
}

#[derive(Serialize)]
pub struct Listed {
    items: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    id: Id,
    title: String,
}

impl Verb for VaultList {
    const NAME: &'static str = "vault list";
    const CLASS: Class = Class::Read;
    type Output = Listed;

    fn run(self, context: &Context) -> Result<Listed> {
        Ok(Listed {
            items: items(context)?
                .into_iter()
                .map(|item| Item { id: item.id, title: item.title })
                .collect(),
        })
    }
}

impl Outcome for Listed {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.table("", self.items.iter().map(|item| [dim(item.id), item.title.clone()]), &[]);
        if self.items.is_empty() {
            screen.line("It is empty. `hub vault add` seals something.");
        }
    }
}
