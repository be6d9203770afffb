use anyhow::Result;
use reports::BriefingView;
use serde::Serialize;
use site::Site;

use super::briefing::Brief;
use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;

/// Write the briefing as a static web site
#[derive(clap::Args)]
pub struct Render {}
register!(Render);

#[derive(Serialize)]
pub struct Rendered {
    pub site: std::path::PathBuf,
    pages: Vec<String>,
}

/// The site as it is now.
pub fn site(context: &Context) -> Result<Site> {
    let view = BriefingView::new(&Brief {}.run(context)?, context.clock()?);
    Ok(Site::new(reports::pages(&view)?, &reports::content_policy()))
}

impl Verb for Render {
    const NAME: &'static str = "render";
    const CLASS: Class = Class::Maintain;
    type Output = Rendered;

    fn run(self, context: &Context) -> Result<Rendered> {
        let site = site(context)?;
        site.write(&context.home.site())?;
        Ok(Rendered { site: context.home.site(), pages: site.page_names() })
    }
}

impl Outcome for Rendered {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("The briefing is in {}", self.site.join("index.html").display()));
    }
}
