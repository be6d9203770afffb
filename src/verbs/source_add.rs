use std::io::IsTerminal;

use anyhow::{Context as _, Result};
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgMatches, Command};
use collectors::sources::providers::{PROVIDERS, Provider};
use collectors::sources::{self, Access, Given, Settings};
use net::secret::{self, Secret};
use serde::Serialize;

use crate::config::{self, Config};
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;
use crate::{Context, prompt};

/// Add a source that `hub sync` keeps reading
///
/// It says where to get the credential, asks for it without echo, and tests it. hub only ever reads:
/// nothing is marked, moved or deleted. Adding a name again replaces its credential.
#[derive(clap::Args)]
pub struct SourceAdd {
    /// A provider, or a kind of source
    #[arg(value_parser = kinds())]
    kind: String,
    /// Your name for it: letters, digits, `-` and `_`
    #[arg(value_parser = name)]
    name: String,
    #[command(flatten)]
    options: Options,
    /// Read the secret from this variable at each sync, and do not save it
    #[arg(long, value_name = "VAR", group = "secret")]
    secret_env: Option<String>,
    /// Run this shell command for the secret at each sync, such as 'pass show mail'
    #[arg(long, value_name = "COMMAND", group = "secret")]
    secret_command: Option<String>,
    /// For a provider: the variable that holds the calendar's own password or secret address
    #[arg(long, value_name = "VAR")]
    calendar_secret_env: Option<String>,
    /// For a provider: the server of calendars and contacts, if --url gives another for mail
    #[arg(long, value_name = "URL")]
    calendar_url: Option<String>,
    /// For a provider: add no calendar and no contacts
    #[arg(long)]
    mail_only: bool,
    /// Save it without connecting
    #[arg(long)]
    no_test: bool,
}
register!(SourceAdd);

fn kinds() -> PossibleValuesParser {
    let providers = PROVIDERS.iter().map(|provider| (provider.name, provider.about));
    let kinds = sources::kinds().into_iter().map(|kind| (kind.name, kind.about));
    PossibleValuesParser::new(
        providers.chain(kinds).map(|(name, about)| PossibleValue::new(name).help(about)),
    )
}

pub fn name(text: &str) -> Result<String, &'static str> {
    if text == collectors::capture::SOURCE {
        return Err("that name belongs to your own notes and to-dos; choose another");
    }
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.len() <= 100
        && text.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c));
    is_plain.then(|| text.to_owned()).ok_or("use letters, digits, `-` and `_`")
}

/// The options that the kinds of source declare.
struct Options(Given);

impl Options {
    fn all() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
        const COMMON: [(&str, &str); 3] = [
            ("url", "The server or address"),
            ("user", "The login, usually your address"),
            ("path", "The folder or file"),
        ];
        COMMON.iter().chain(sources::kinds().into_iter().flat_map(|kind| kind.options))
    }
}

impl clap::Args for Options {
    fn augment_args(command: Command) -> Command {
        command.args(Self::all().map(|&(name, help)| {
            Arg::new(name)
                .long(name)
                .value_name(name.to_uppercase())
                .help(help)
                .allow_hyphen_values(name == "place")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(Self::all().fold(Given::new(prompt::ask), |given, (name, _)| {
            given.with(name, matches.get_one::<String>(name).map(String::as_str))
        })))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

#[derive(Serialize)]
pub struct Added {
    #[serde(flatten)]
    source: Attempt,
    /// A provider's calendar and contacts.
    also: Vec<Attempt>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Attempt {
    name: String,
    /// What the test saw there.
    found: Option<String>,
    /// Why it was not added.
    error: Option<String>,
}

impl Verb for SourceAdd {
    const NAME: &'static str = "source add";
    const CLASS: Class = Class::Local;
    type Output = Added;

    fn run(self, context: &Context) -> Result<Added> {
        let mut given = self.options.0.clone();
        given.secret = self
            .secret_env
            .clone()
            .map(Secret::Env)
            .or(self.secret_command.clone().map(Secret::Command));
        if let Some(provider) = PROVIDERS.iter().find(|provider| provider.name == self.kind) {
            return self.add_account(provider, given, context);
        }
        let settings = Settings::new(&self.kind, &mut given).map_err(Usage)?;
        let access = obtain_secret(&settings, &given, settings.kind.secret)?;
        let warnings = given
            .unused()
            .map(|option| format!("a source of the kind {} has no use for --{option}", self.kind))
            .collect();
        Ok(Added {
            source: self.add(&self.name, &settings, &access, context)?,
            also: Vec::new(),
            warnings,
        })
    }
}

fn obtain_secret(settings: &Settings, given: &Given, question: &str) -> Result<Access> {
    let mut given = given
        .hidden
        .as_deref()
        .map(secret::checked)
        .transpose()?
        .or(settings.collector().sign_in(&prompt::tell)?);
    if given.is_none() && settings.collector().secret() == Some(&Secret::File) {
        given =
            Some(prompt::secret(question, "secret", ", or use --secret-env or --secret-command")?);
    }
    Ok(Access { given, ..Access::default() })
}

impl SourceAdd {
    /// Tests a source, then saves it and its secret.
    fn add(
        &self,
        name: &str,
        settings: &Settings,
        access: &Access,
        context: &Context,
    ) -> Result<Attempt> {
        let found = (!self.no_test).then(|| settings.collector().test(access)).transpose();
        let found = found.with_context(|| format!("{name} was not added"))?;
        crate::intake::catch_up(context)?;
        let place = |settings: &Settings| (settings.kind.name, settings.collector().location());
        if context.config()?.sources.get(name).is_some_and(|known| place(known) != place(settings))
        {
            anyhow::bail!(
                "there is already a source called {name}; choose another name, or run `hub source \
                 remove {name}` first"
            );
        }
        let file = context.access(name).file;
        access
            .given
            .as_ref()
            .map_or_else(|| hub::files::remove(&file), |given| secret::save(&file, given))?;
        Config::edit(&context.home, |document| {
            config::put(document, &["sources"], name, settings)
        })?;
        Ok(Attempt {
            name: name.into(),
            found: found.map(|found| hub::text::one_line(&found)),
            error: None,
        })
    }

    fn add_account(&self, provider: &Provider, given: Given, context: &Context) -> Result<Added> {
        prompt::tell(provider.credential.steps);
        let usage = |reason| Usage(format!("{reason}. {}", provider.credential.steps));
        let url = given.values.get("url").cloned();
        // A token goes without a user.
        let user =
            given.values.get("user").map(String::as_str).filter(|_| provider.mail.kind != "jmap");
        let mut mail =
            given.clone().with("url", url.as_deref().or(provider.mail.url)).with("user", user);
        if provider.name == "outlook" {
            mail.need("client-id", "Client id").map_err(usage)?;
        }
        let settings = Settings::new(provider.mail.kind, &mut mail).map_err(usage)?;
        let access = obtain_secret(&settings, &mail, provider.credential.name)?;
        let user = mail.values.get("user").or(given.values.get("user")).cloned();
        let mut source = self.add(&self.name, &settings, &access, context);
        // iCloud takes either the part of the address before the `@` or all of it, depending on the account.
        if let Some((local, _)) = user
            .as_deref()
            .and_then(|user| user.split_once('@'))
            .filter(|_| source.is_err() && provider.name == "icloud")
        {
            let settings = Settings::new(provider.mail.kind, &mut mail.with("user", Some(local)))
                .map_err(usage)?;
            source = self.add(&self.name, &settings, &access, context).or(source);
        }
        let mut added = Added { source: source?, also: Vec::new(), warnings: Vec::new() };
        // Credentials for another mail server must not go to the provider's calendar server.
        let is_elsewhere = url.is_some()
            && self.calendar_url.is_none()
            && provider.others.iter().any(|(_, service)| service.url.is_some());
        if !self.mail_only && !is_elsewhere {
            let mut shared = Given::new(prompt::ask).with("user", user.as_deref());
            shared.secret = given.secret;
            self.add_others(provider, shared, access, &mut added, context)?;
        }
        Ok(added)
    }

    /// `given` and `access` are the mail's.
    fn add_others(
        &self,
        provider: &Provider,
        mut given: Given,
        mut access: Access,
        added: &mut Added,
        context: &Context,
    ) -> Result<()> {
        if let Some(second) = &provider.second_secret {
            // A script that piped no secret must not be kept waiting for a second one.
            let can_ask = std::io::stdin().is_terminal()
                || (given.secret.is_none() && provider.name != "outlook");
            given.secret = self.calendar_secret_env.clone().map(Secret::Env);
            access.given = None;
            if given.secret.is_none() && can_ask {
                prompt::tell(second.steps);
                access.given = secret::checked(&prompt::ask_secret(&format!(
                    "{}, or Enter for none",
                    second.name
                ))?)
                .ok();
            }
            if given.secret.is_none() && access.given.is_none() {
                added.warnings.push(format!(
                    "no calendar was added; `hub source add {} NAME` adds one",
                    provider.others[0].1.kind
                ));
                return Ok(());
            }
        }
        for (word, service) in provider.others {
            let name = format!("{}-{word}", self.name);
            given = match service.url {
                Some(url) => given.with("url", Some(self.calendar_url.as_deref().unwrap_or(url))),
                None => given.with("user", None),
            };
            let settings = Settings::new(service.kind, &mut given).map_err(anyhow::Error::msg);
            let attempt =
                settings.and_then(|settings| self.add(&name, &settings, &access, context));
            added.also.push(attempt.unwrap_or_else(|error| Attempt {
                name,
                found: None,
                error: Some(format!("{error:#}")),
            }));
        }
        Ok(())
    }
}

impl Outcome for Added {
    fn show(&self, screen: &mut Screen<'_>) {
        for Attempt { name, found, error } in [&self.source].into_iter().chain(&self.also) {
            match error {
                Some(error) => screen.failed(error),
                None => screen.line(format!(
                    "Added the source {name}{}.",
                    found.as_ref().map(|found| format!(", with {found}")).unwrap_or_default()
                )),
            }
        }
        self.warnings.iter().for_each(|warning| screen.problem("warning", warning));
        screen.hint("Next: `hub sync` reads it. You can search while it runs.");
    }

    fn succeeded(&self) -> bool {
        self.also.iter().all(|attempt| attempt.error.is_none())
    }
}
