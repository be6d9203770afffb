use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;

use crate::Context;
use crate::day::Day;
use crate::pages::Pages;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Print a report as Markdown, or list the reports
#[derive(clap::Args)]
pub struct Report {
    /// Such as briefing, week, health, status, or one of your own
    slug: Option<String>,
    /// That morning's briefing, from the archive
    #[arg(long, value_name = "DAY")]
    day: Option<Day>,
}
register!(Report);

#[derive(Serialize)]
pub struct Printed {
    markdown: Option<String>,
    reports: Vec<Listed>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    report: reports::Report,
    version: u32,
}

impl Verb for Report {
    const NAME: &'static str = "report";
    const CLASS: Class = Class::Read;
    const IS_SLOW: bool = true;
    const IS_QUERY: bool = false;
    type Output = Printed;

    fn run(self, context: &Context) -> Result<Printed> {
        let store = context.store()?;
        if let Some(day) = self.day {
            let day = day.date(context.clock()?);
            let markdown = store
                .past_briefing(day)?
                .ok_or_else(|| anyhow!("no briefing was rendered on {day}"))?;
            return Ok(Printed {
                markdown: Some(markdown),
                reports: Vec::new(),
                problems: Vec::new(),
            });
        }
        let (keys, slug) =
            (context.home.form_keys(), self.slug.map(|slug| hub::text::slug(&slug, 60)));
        let Pages { press, mut reports, problems } = Pages::including(
            slug.as_deref(),
            context,
            keys.exists().then(|| forms::Keys::load(&keys)).transpose()?.as_ref(),
        )?;
        if let Some(slug) = slug {
            reports.retain(|report| report.slug == slug);
            ensure!(
                !reports.is_empty(),
                "there is no report called {slug}; `hub report` lists them. {}",
                problems.join("; ")
            );
        }
        let markdown = if let [only] = &reports[..] { Some(press.markdown(only)?) } else { None };
        let listed = |report: reports::Report| {
            Ok(Listed {
                version: store.report_version(&report.slug, &press.page(&report)?.digest)?.0,
                report,
            })
        };
        Ok(Printed {
            markdown,
            reports: reports.into_iter().map(listed).collect::<Result<_>>()?,
            problems,
        })
    }
}

impl Outcome for Printed {
    fn chat(&self, _: &hub::Clock) -> Option<chat::Message> {
        self.markdown.as_ref().map(chat::Message::new)
    }
    fn show(&self, screen: &mut Screen<'_>) {
        let row = |Listed { report, version }: &Listed| {
            [
                report.slug.clone(),
                report.title.clone(),
                dim(&report.family),
                dim(format!("version {version}")),
            ]
        };
        match &self.markdown {
            Some(markdown) => screen.line(markdown),
            None => screen.table("", self.reports.iter().map(row), &[]),
        }
        self.problems.iter().for_each(|problem| screen.problem("warning", problem));
    }
}

/// Copy a built-in template into your home, where your changes take its place
#[derive(clap::Args)]
pub struct Template {
    /// The file
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(reports::built_in_templates().iter().map(|(name, _)| name)))]
    name: String,
}
register!(Template);

#[derive(Serialize)]
pub struct Copied {
    path: PathBuf,
}

impl Verb for Template {
    const NAME: &'static str = "template";
    const CLASS: Class = Class::Local;
    type Output = Copied;

    fn run(self, context: &Context) -> Result<Copied> {
        context.require_home()?;
        let path = context.home.templates().join(&self.name);
        ensure!(!path.exists(), "{} is yours already; delete it to start again", path.display());
        hub::files::create_folder(&context.home.templates())?;
        for (_, source) in
            reports::built_in_templates().iter().filter(|(name, _)| *name == self.name)
        {
            hub::files::replace_durably(&path, source.as_bytes())?;
        }
        Ok(Copied { path })
    }
}

impl Outcome for Copied {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(format!("Edit {}", self.path.display()));
    }
}
