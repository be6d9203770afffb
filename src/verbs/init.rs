use anyhow::Result;
use serde::Serialize;

use crate::Context;
use crate::config::{Config, zone_named};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Create a home, or change its time zone and your addresses
///
/// On a terminal and with no options, it walks you through sources, model, site, chat and service.
#[derive(clap::Args)]
pub struct Init {
    /// Your time zone, such as Europe/Berlin [default: the system's]
    #[arg(long, value_parser = zone)]
    pub zone: Option<String>,
    /// An email address of yours. Repeat it for more
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub address: Vec<String>,
}
register!(Init);

pub fn zone(name: &str) -> Result<String> {
    Ok(zone_named(name)?.iana_name().unwrap_or(name).to_owned())
}

fn address(text: &str) -> Result<String, &'static str> {
    let is_plain = text.contains('@') && !text.contains([' ', ',', '<']);
    is_plain.then(|| text.to_lowercase()).ok_or("write one bare address, like ada@example.org")
}

#[derive(Serialize)]
pub struct Created {
    home: std::path::PathBuf,
    zone: Option<String>,
    addresses: Vec<String>,
}

impl Verb for Init {
    const NAME: &'static str = "init";
    const CLASS: Class = Class::Local;
    type Output = Created;

    fn run(self, context: &Context) -> Result<Created> {
        let is_tour =
            self.zone.is_none() && self.address.is_empty() && crate::prompt::is_at_terminal();
        context.home.create()?;
        Config::edit(&context.home, |config| {
            if let Some(zone) = self.zone {
                config["zone"] = toml_edit::value(zone);
            }
            if let Some(known) = config["addresses"]
                .or_insert(toml_edit::value(toml_edit::Array::new()))
                .as_array_mut()
            {
                for address in self.address {
                    known.retain(|held| held.as_str() != Some(&address));
                    known.push(address);
                }
                known.fmt();
            }
            Ok(())
        })?;
        crate::intake::catch_up(context)?;
        is_tour.then(|| crate::tour::give(context)).transpose()?;
        let context = &context.anew();
        Ok(Created {
            home: context.home.folder().to_owned(),
            zone: context.clock()?.home.iana_name().map(str::to_owned),
            addresses: context.config()?.addresses.clone(),
        })
    }
}

impl Outcome for Created {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!(
            "Your hub is in {}, on {} time.",
            self.home.display(),
            self.zone.as_deref().unwrap_or("local")
        ));
        screen.hint(
            "Next: `hub import PATH` takes in files, `hub sync` reads your sources, and `hub \
             briefing` says what needs you.",
        );
    }
}
