use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::import::Import;
use super::init::Init;
use super::render::Render;
use super::serve::{Serve, Serving};
use super::sync::Sync;
use crate::Context;
use crate::config::Config;
use crate::home::Home;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Try hub on an invented person's fortnight, in a temporary home of its own
#[derive(clap::Args)]
pub struct Demo {
    /// Only build it, and do not serve the briefing
    #[arg(long)]
    no_serve: bool,
}
register!(Demo);

#[derive(Serialize)]
pub struct Built {
    home: PathBuf,
    site: PathBuf,
    /// The ordinary files that were read.
    files: PathBuf,
    #[serde(flatten)]
    serving: Option<Serving>,
}

/// Fills `folder` with `files`, and with the `home` that has read them.
pub fn build(folder: &std::path::Path, now: Option<jiff::Timestamp>) -> Result<Context> {
    let (home, files) = (folder.join("home"), folder.join("files"));
    let context = Context::new(Home::at(&home)?, now);
    Init { zone: None, address: vec![crate::demo::OWNER.into()] }.run(&context)?;
    crate::demo::write(&files, context.clock()?)?;
    Config::edit(&context.home, |document| crate::demo::add_sources(&files, document))?;
    let context = Context::new(context.home, now);
    let imported =
        Import { paths: vec![files.join("exports")], ..Import::default() }.run(&context)?;
    let synced = Sync::default().run(&context)?;
    anyhow::ensure!(
        imported.succeeded() && synced.succeeded(),
        "the demo's files could not be read: {}",
        serde_json::json!([imported, synced])
    );
    for (days_ago, line) in crate::demo::COMMANDS {
        let then = Context::new(
            context.home.clone(),
            Some(context.clock()?.now - jiff::SignedDuration::from_hours(24 * days_ago)),
        );
        crate::cli::call(
            crate::registry::Caller::CommandLine,
            &Vec::from_iter(line.split(' ').map(Into::into)),
            &then,
        )?;
    }
    let context = Context::new(context.home, now);
    hub::files::create_folder(&context.home.pages())?;
    hub::files::replace(
        &context.home.pages().join("island-trip.md"),
        crate::demo::PAGE.as_bytes(),
    )?;
    Ok(context)
}

impl Verb for Demo {
    const NAME: &'static str = "demo";
    const CLASS: Class = Class::Local;
    type Output = Built;

    fn run(self, owners: &Context) -> Result<Built> {
        let folder = tempfile::Builder::new().prefix("hub-demo-").tempdir()?.keep();
        let (context, home, files) =
            (build(&folder, owners.fixed_now)?, folder.join("home"), folder.join("files"));
        let site = Render {}.run(&context)?.site;
        let serving = (!self.no_serve).then(|| Serve::default().run(&context)).transpose()?;
        Ok(Built { home, site, files, serving })
    }
}

impl Outcome for Built {
    fn show(&self, screen: &mut Screen<'_>) {
        let program = std::env::args().next().unwrap_or_else(|| "hub".into());
        screen.line(format!(
            "Imported an invented fortnight of mail, calendar, tasks and health from {}",
            self.files.display()
        ));
        screen.heading("Look around, in another terminal");
        screen.line(format!("  export HUB_HOME={}", self.home.display()));
        for example in ["briefing", "search ferry", "agenda", "tasks", "workouts", "metrics sleep"]
        {
            screen.line(format!("  {program} {example}"));
        }
        screen.line("  ls -R $HUB_HOME/mirror");
        screen.line("");
        match &self.serving {
            Some(serving) => serving.show(screen),
            None => screen
                .line(format!("The briefing is in {}", self.site.join("index.html").display())),
        }
    }

    fn carry_on(self) -> Result<()> {
        self.serving.map_or(Ok(()), Outcome::carry_on)
    }
}
