use anyhow::{Context as _, Result};
use forms::{Keys, Submission};
use jiff::Timestamp;
use serde::Serialize;
use site::{Host, Server, Site};

use crate::home::Home;
use crate::pages::Pages;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use crate::{Context, inbox};

/// Serve the pages and their forms to a browser on this machine, until Ctrl-C
///
/// It listens on loopback only, and the address holds a secret that is new at each start.
#[derive(clap::Args, Default)]
pub struct Serve {
    /// The port [default: 47420, or any free one]
    #[arg(long)]
    port: Option<u16>,
}
register!(Serve);

#[derive(Serialize)]
pub struct Serving {
    url: String,
    #[serde(skip)]
    server: Server,
}

const USUAL_PORT: u16 = 47_420;

#[derive(Clone)]
struct Hub {
    home: Home,
    now: Option<Timestamp>,
}

impl Hub {
    fn open(&self) -> Result<(Context, Keys)> {
        Ok((Context::new(self.home.clone(), self.now), Keys::load(&self.home.form_keys())?))
    }
}

impl Host for Hub {
    fn site(&self) -> Result<Site, String> {
        let site = self.open().and_then(|(context, keys)| {
            Pages::gather(&context, Some(&keys))?.site(&context, false)
        });
        site.map_err(|error| format!("{error:#}"))
    }

    /// The owner is there to be told what is wrong, so nothing is set aside.
    fn submit(&self, body: &str) -> Result<(), (u16, String)> {
        let apply = |(context, keys): (Context, Keys)| {
            let now = context.clock()?.now;
            let submission = match Submission::check(body, now, &keys) {
                Ok(submission) => submission,
                Err(refusal) => return Ok(Err((refusal.status(), refusal.to_string()))),
            };
            let receipt = inbox::receipt(&submission, &format!("{now} {body}"), now);
            inbox::alone(&context, || match inbox::is_repeat(&context, &submission, &receipt)? {
                true => Ok(Ok(())),
                false => Ok(inbox::apply(&context, &submission, &receipt)?
                    .map_err(|reason| (422, format!("{reason}.")))),
            })
        };
        self.open().and_then(apply).unwrap_or_else(|error| Err((503, format!("{error:#}"))))
    }
}

impl Verb for Serve {
    const NAME: &'static str = "serve";
    const CLASS: Class = Class::Local;
    type Output = Serving;

    fn run(self, context: &Context) -> Result<Serving> {
        context.require_home()?;
        let hub = Hub { home: context.home.clone(), now: context.fixed_now };
        hub.site().map_err(anyhow::Error::msg)?;
        // A browser keeps what it could not send by port.
        let usual = Server::bind(self.port.unwrap_or(USUAL_PORT), hub.clone());
        let server =
            if self.port.is_some() { usual } else { usual.or_else(|_| Server::bind(0, hub)) }
                .context("the port could not be opened; leave out --port to take a free one")?;
        Ok(Serving { url: server.url(), server })
    }
}

impl Outcome for Serving {
    fn show(&self, screen: &mut Screen<'_>) {
        screen
            .line(format!("The briefing is at {}", console::style(&self.url).cyan().underlined()));
        screen.hint("Ctrl-C stops it.");
    }

    fn carry_on(self) -> Result<()> {
        Ok(self.server.run()?)
    }
}
