use anyhow::{Result, anyhow, ensure};
use chat::{Ledger, Service};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use net::secret::{self, Secret};
use serde::Serialize;

use crate::config::{self, Config};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use crate::{Context, daemon, prompt};

#[derive(clap::Args)]
pub struct Which {
    /// The service
    #[arg(value_parser = PossibleValuesParser::new(["discord", "telegram"]).map(|name| if name == "discord" { Service::Discord } else { Service::Telegram }))]
    service: Service,
}

/// Connect a bot of your own, and get the code that pairs you with it
#[derive(clap::Args)]
pub struct ChatAdd {
    #[command(flatten)]
    which: Which,
    /// Read the bot's token from this variable at each start, instead of asking for it
    #[arg(long, value_name = "VAR")]
    secret_env: Option<String>,
    /// Another server than the service's own, such as a Bot API server of yours
    #[arg(long)]
    url: Option<String>,
}
register!(ChatAdd);

/// Get a new pairing code. Whoever sends it to the bot within the hour becomes its one owner
#[derive(clap::Args)]
pub struct ChatPair {
    #[command(flatten)]
    which: Which,
}
register!(ChatPair);

/// Disconnect a bot, and delete its token
#[derive(clap::Args)]
pub struct ChatRemove {
    #[command(flatten)]
    which: Which,
}
register!(ChatRemove);

#[derive(Serialize)]
pub struct Changed {
    service: Service,
    code: Option<String>,
    #[serde(skip)]
    message: String,
}

impl Outcome for Changed {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(&self.message);
    }
}

fn pair(context: &Context, service: Service, bot: &str) -> Result<Changed> {
    let code =
        Ledger::open(&context.home.chat())?.new_pairing_code(service, context.clock()?.now)?;
    let first = if daemon::is_running(&context.home)? {
        "Within"
    } else {
        "Start the daemon with `hub service install` or `hub daemon`. Then, within"
    };
    Ok(Changed {
        service,
        message: format!("{first} the hour, send this to {bot} in a direct message:\n\n  {code}"),
        code: Some(code),
    })
}

impl Verb for ChatAdd {
    const NAME: &'static str = "chat add";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        let (service, file) = (self.which.service, context.home.chat_token(self.which.service));
        let settings = chat::Settings {
            token: self.secret_env.map_or(Secret::File, Secret::Env),
            url: self.url,
        };
        let token = if settings.token == Secret::File {
            prompt::tell(match service {
                Service::Telegram => {
                    "In Telegram, send /newbot to @BotFather. It answers with the token."
                }
                Service::Discord => {
                    "At https://discord.com/developers/applications, make an application, install \
                     it to a server of your own with the scope `bot`, and copy the token under Bot."
                }
            });
            prompt::secret("The bot's token", "token", prompt::OR_VARIABLE)?
        } else {
            settings.token.read(&file)?
        };
        let (id, bot) = service
            .connect(&settings, token.clone())?
            .name()
            .map_err(|failure| anyhow!("it was not added: {failure}"))?;
        crate::intake::catch_up(context)?;
        let (ledger, known) =
            (Ledger::open(&context.home.chat())?, format!("{} bot", service.name()));
        // A new token for the same bot keeps its owner, and what waits to be sent.
        if ledger.fact(&known)?.as_ref() != Some(&id) {
            ledger.reset(service)?;
            ledger.set_fact(&known, &id)?;
        }
        if settings.token == Secret::File {
            secret::save(&file, &token)?;
        }
        Config::edit(&context.home, |document| {
            config::put(document, &["chat"], service.name(), &settings)
        })?;
        ledger.set_trouble(service, None)?;
        match ledger.owner(service)? {
            Some(_) => Ok(Changed {
                service,
                code: None,
                message: format!("{bot} has its new token, and is still paired with you."),
            }),
            None => pair(context, service, &bot),
        }
    }
}

impl Verb for ChatPair {
    const NAME: &'static str = "chat pair";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        let service = self.which.service;
        ensure!(
            context.config()?.chat.contains_key(&service),
            "run `hub chat add {}` first",
            service.name()
        );
        pair(context, service, "your bot")
    }
}

impl Verb for ChatRemove {
    const NAME: &'static str = "chat remove";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        let service = self.which.service;
        ensure!(
            context.config()?.chat.contains_key(&service),
            "there is no bot on {}",
            service.name()
        );
        Config::edit(&context.home, |document| {
            config::remove(document, &["chat"], service.name())
        })?;
        Ledger::open(&context.home.chat())?.reset(service)?;
        hub::files::remove(&context.home.chat_token(service))?;
        Ok(Changed {
            service,
            code: None,
            message: format!("Removed the bot on {}.", service.name()),
        })
    }
}
