use anyhow::Result;

use crate::Context;
use crate::mcp::Server;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Let Claude and other agents read and capture, by MCP on stdin and stdout
#[derive(clap::Args)]
pub struct Mcp {
    /// Leave out note, todo and log
    #[arg(long)]
    read_only: bool,
}
register!(Mcp);

#[derive(serde::Serialize)]
pub struct Serving {
    #[serde(skip)]
    server: Server,
}

impl Verb for Mcp {
    const NAME: &'static str = "mcp";
    const CLASS: Class = Class::Local;
    type Output = Serving;

    fn run(self, context: &Context) -> Result<Serving> {
        context.require_home()?;
        Ok(Serving {
            server: Server {
                home: context.home.clone(),
                now: context.fixed_now,
                is_read_only: self.read_only,
            },
        })
    }
}

impl Outcome for Serving {
    /// Stdout is the protocol's.
    fn show(&self, _: &mut Screen<'_>) {}

    fn carry_on(self) -> Result<()> {
        self.server.run()
    }
}
