use anyhow::Result;
use forms::Keys;
use serde::Serialize;
use site::Site;

use crate::Context;
use crate::pages::Pages;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Write the briefing, the other reports and the forms as a static web site
#[derive(clap::Args)]
pub struct Render {}
register!(Render);

#[derive(Serialize)]
pub struct Rendered {
    pub site: std::path::PathBuf,
    pages: Vec<String>,
    /// Your own pages, templates and forms that could not be used.
    problems: Vec<String>,
    #[serde(skip)]
    pub files: Site,
    /// Of the store that it shows.
    #[serde(skip)]
    pub lineage: String,
}

impl Verb for Render {
    const NAME: &'static str = "render";
    const CLASS: Class = Class::Maintain;
    type Output = Rendered;

    fn run(self, context: &Context) -> Result<Rendered> {
        context.require_home()?;
        let _alone = hub::files::Lock::wait(&context.home.lock("render"))?;
        let pages = Pages::gather(context, Some(&Keys::load(&context.home.form_keys())?))?;
        let files = pages.site(context, true)?;
        files.write(&context.home.site())?;
        Ok(Rendered {
            site: context.home.site(),
            pages: files.page_names(),
            problems: pages.problems,
            files,
            lineage: context.store()?.position()?.lineage,
        })
    }
}

impl Outcome for Rendered {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("The briefing is in {}", self.site.join("index.html").display()));
        self.problems.iter().for_each(|problem| screen.failed(problem));
    }

    fn succeeded(&self) -> bool {
        self.problems.is_empty()
    }
}
