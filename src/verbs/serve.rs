use anyhow::{Context as _, Result};
use serde::Serialize;
use site::Server;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Serve the briefing to a browser on this machine, until Ctrl-C
///
/// It listens on loopback only, and the address holds a secret that is new at each start.
#[derive(clap::Args, Default)]
pub struct Serve {
    /// The port [default: any free one]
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

impl Verb for Serve {
    const NAME: &'static str = "serve";
    const CLASS: Class = Class::Local;
    type Output = Serving;

    fn run(self, context: &Context) -> Result<Serving> {
        super::render::site(context)?;
        let (home, now) = (context.home.clone(), context.fixed_now);
        let render = move || {
            super::render::site(&Context::new(home.clone(), now))
                .map_err(|error| format!("{error:#}"))
        };
        let server = Server::bind(self.port.unwrap_or(0), render)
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
