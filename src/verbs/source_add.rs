use std::path::PathBuf;

use anyhow::{Context as _, Result};
use collectors::net::oauth::{Application, MICROSOFT};
use collectors::net::secret::{self, Secret};
use collectors::sources::providers::{self, Provider};
use collectors::sources::{Access, Settings, imap, jmap, maildir};
use serde::Serialize;

use crate::config::Config;
use crate::intake::take_in;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;
use crate::{Context, prompt};

/// Add a source that `hub sync` keeps reading
///
/// It says where to get the credential, asks for it without echo, and tests it. hub only ever reads:
/// no mail is marked, moved or deleted. Adding a name again replaces its credential.
#[derive(clap::Args)]
pub struct SourceAdd {
    /// A provider, or a protocol for any other
    kind: SourceKind,
    /// Your name for it: letters, digits, `-` and `_`
    #[arg(value_parser = name)]
    name: String,
    /// The server: imaps://host, imap://host:port for STARTTLS, or a JMAP origin or session URL
    #[arg(long)]
    url: Option<String>,
    /// The login, usually your address. For JMAP, leave it out if the secret is a token
    #[arg(long)]
    user: Option<String>,
    /// The folder, for a Maildir or a tree of them
    #[arg(long)]
    path: Option<PathBuf>,
    /// Read the secret from this variable at each sync, and do not save it
    #[arg(long, value_name = "VAR", group = "secret")]
    secret_env: Option<String>,
    /// Run this shell command for the secret at each sync, such as 'pass show mail'
    #[arg(long, value_name = "COMMAND", group = "secret")]
    secret_command: Option<String>,
    /// The id of your registered application, for Outlook
    #[arg(long, value_name = "ID", group = "secret")]
    client_id: Option<String>,
    /// Where Outlook's sign-in is, if your organisation has its own
    #[arg(long, value_name = "URL", default_value = MICROSOFT)]
    authority: String,
    /// Save it without connecting
    #[arg(long)]
    no_test: bool,
}
register!(SourceAdd);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum SourceKind {
    Fastmail,
    Gmail,
    Icloud,
    Outlook,
    Imap,
    Jmap,
    Maildir,
}

fn name(text: &str) -> Result<String, &'static str> {
    if text == collectors::capture::SOURCE {
        return Err("that name belongs to your own notes and to-dos; choose another");
    }
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.len() <= 100
        && text.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c));
    is_plain.then(|| text.to_owned()).ok_or("use letters, digits, `-` and `_`")
}

#[derive(Serialize)]
pub struct Added {
    name: String,
    /// What the test saw there.
    found: Option<String>,
}

impl SourceAdd {
    fn provider(&self) -> Option<&'static Provider> {
        match self.kind {
            SourceKind::Fastmail => Some(&providers::FASTMAIL),
            SourceKind::Gmail => Some(&providers::GMAIL),
            SourceKind::Icloud => Some(&providers::ICLOUD),
            SourceKind::Outlook => Some(&providers::OUTLOOK),
            SourceKind::Imap | SourceKind::Jmap | SourceKind::Maildir => None,
        }
    }

    fn settings(&self) -> Result<Settings> {
        let needed = |given: &Option<String>, question: &str, option: &str| {
            let steps = self.provider().map_or("", |provider| provider.steps);
            given.clone().or_else(|| prompt::ask(question)).ok_or_else(|| {
                Usage(format!("this source needs {option}. {steps}").trim_end().into())
            })
        };
        let url = || {
            needed(
                &self.url.clone().or(self.provider().map(|provider| provider.url.into())),
                "Server URL",
                "--url",
            )
        };
        let secret = self
            .secret_env
            .clone()
            .map(Secret::Env)
            .or(self.secret_command.clone().map(Secret::Command))
            .unwrap_or_default();
        Ok(match self.kind {
            SourceKind::Maildir => {
                let path = self
                    .path
                    .as_ref()
                    .ok_or_else(|| Usage("a Maildir needs its folder; add --path FOLDER".into()))?;
                Settings::Maildir(maildir::Settings { path: std::path::absolute(path)? })
            }
            SourceKind::Fastmail => {
                Settings::Jmap(jmap::Settings { url: url()?, user: None, secret })
            }
            SourceKind::Jmap => {
                Settings::Jmap(jmap::Settings { url: url()?, user: self.user.clone(), secret })
            }
            _ => {
                let (url, user) = (url()?, needed(&self.user, "Your address or login", "--user")?);
                let uses_oauth = self.kind == SourceKind::Outlook || self.client_id.is_some();
                if uses_oauth && secret != Secret::File {
                    return Err(Usage("Outlook's token changes at every sync, so hub keeps it; give --client-id instead".into()).into());
                }
                let client_id = uses_oauth
                    .then(|| needed(&self.client_id, "Client id", "--client-id"))
                    .transpose()?;
                let oauth = client_id
                    .map(|client_id| Application { client_id, authority: self.authority.clone() });
                Settings::Imap(imap::Settings { url, user, secret, oauth })
            }
        })
    }

    fn obtain_secret(&self, settings: &Settings) -> Result<Access> {
        let given = match settings {
            Settings::Imap(imap::Settings { oauth: Some(application), .. }) => {
                Some(application.sign_in(|page, code| {
                    prompt::tell(&format!("Open {page} and enter the code {code}"))
                })?)
            }
            _ if settings.collector().secret() == Some(&Secret::File) => {
                let typed = prompt::ask_secret(
                    self.provider().map_or("Password or token", |provider| provider.secret),
                )?;
                let missing = |_| {
                    Usage("no secret was given; type or pipe it, or use --secret-env or --secret-command".into())
                };
                Some(secret::checked(&typed).map_err(missing)?)
            }
            _ => None,
        };
        Ok(Access { given, ..Access::default() })
    }

    /// iCloud takes either the part of the address before the `@` or all of it, depending on the account.
    fn test(&self, settings: &mut Settings, access: &Access) -> hub::Result<String> {
        let whole = settings.collector().test(access);
        let Settings::Imap(imap) = settings else { return whole };
        let Some((local, _)) =
            imap.user.split_once('@').filter(|_| whole.is_err() && self.kind == SourceKind::Icloud)
        else {
            return whole;
        };
        imap.user = local.to_owned();
        settings.collector().test(access).or(whole)
    }
}

impl Verb for SourceAdd {
    const NAME: &'static str = "source add";
    const CLASS: Class = Class::Local;
    type Output = Added;

    fn run(self, context: &Context) -> Result<Added> {
        if let Some(provider) = self.provider() {
            prompt::tell(provider.steps);
        }
        let mut settings = self.settings()?;
        if let Some(url) = &self.url {
            collectors::net::parse_url(url).map_err(|error| Usage(error.to_string()))?;
        }
        let access = self.obtain_secret(&settings)?;
        let found = (!self.no_test).then(|| self.test(&mut settings, &access)).transpose();
        let found = found.with_context(|| format!("{} was not added", self.name))?;

        take_in(context, |_, _| Ok(()))?;
        let known = context.config()?.sources.get(&self.name);
        if known
            .is_some_and(|known| known.collector().location() != settings.collector().location())
        {
            anyhow::bail!(
                "there is already a source called {0}; choose another name, or run `hub source remove {0}` first",
                self.name
            );
        }
        let file = context.access(&self.name).file;
        access
            .given
            .map_or_else(|| hub::files::remove(&file), |given| secret::save(&file, &given))?;
        Config::edit(&context.home, |config| {
            let mut sources = toml_edit::Table::new();
            sources.set_implicit(true);
            config["sources"].or_insert(sources.into())[&self.name] =
                toml_edit::ser::to_document(&settings)?.into_table().into();
            Ok(())
        })?;
        Ok(Added { name: self.name, found })
    }
}

impl Outcome for Added {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!(
            "Added the source {}{}.",
            self.name,
            self.found.as_ref().map(|found| format!(", with {found}")).unwrap_or_default()
        ));
        screen.hint("Next: `hub sync` reads it, newest first. You can search while it runs.");
    }
}
