//! What is made from the registry for a shell and for `man`.

use anyhow::Result;
use serde::Serialize;

use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use crate::{Context, cli};

/// Print completions for a shell, as in: source <(hub completions bash)
#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}
register!(Completions);

/// Print the man page, as in: hub man | man -l -
#[derive(clap::Args)]
pub struct Man {
    /// Write a page for each verb too, into this folder
    #[arg(long, value_name = "FOLDER")]
    to: Option<std::path::PathBuf>,
}
register!(Man);

#[derive(Serialize)]
pub struct Generated {
    text: String,
}

impl Outcome for Generated {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(&self.text);
    }
}

impl Verb for Completions {
    const NAME: &'static str = "completions";
    const CLASS: Class = Class::Local;
    type Output = Generated;

    fn run(self, _: &Context) -> Result<Generated> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli::command(), "hub", &mut script);
        Ok(Generated { text: String::from_utf8(script)? })
    }
}

/// With a section for each verb, since nothing has installed their own pages.
fn whole_page() -> std::io::Result<Vec<u8>> {
    let (mut page, main) = (Vec::new(), clap_mangen::Man::new(cli::command()));
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    main.render_synopsis_section(&mut page)?;
    main.render_options_section(&mut page)?;
    for entry in crate::registry::entries() {
        let (mut section, verb) =
            (Vec::new(), clap_mangen::Man::new(entry.command().disable_help_flag(true)));
        verb.render_description_section(&mut section)?;
        verb.render_options_section(&mut section)?;
        let section = String::from_utf8_lossy(&section).replace(".SH OPTIONS\n", "");
        page.extend(
            section.replace(".SH DESCRIPTION", &format!(".SH \"hub {}\"", entry.name)).bytes(),
        );
    }
    Ok(page)
}

impl Verb for Man {
    const NAME: &'static str = "man";
    const CLASS: Class = Class::Local;
    type Output = Generated;

    fn run(self, _: &Context) -> Result<Generated> {
        let mut page = Vec::new();
        match self.to {
            Some(folder) => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(cli::command(), folder))?,
            None => page = whole_page()?,
        }
        Ok(Generated { text: String::from_utf8(page)? })
    }
}
