use anyhow::{Context as _, Result, ensure};
use hub::{files, text};
use jobs::{State, Work};

use super::job::Shown;
use crate::registry::{Class, Usage, Verb, register};
use crate::{Context, work};

/// Have a model write a page from your data, or revise one that it wrote. It is a draft until you approve it
#[derive(clap::Args)]
pub struct Page {
    /// The page's name and address, such as lisbon-trip
    slug: String,
    /// What it should hold, or what to change
    #[arg(required = true)]
    request: Vec<String>,
}
register!(Page);

/// Put a job's draft among your pages. The next publish takes it along
#[derive(clap::Args)]
pub struct Approve {
    /// The job's number
    job: i64,
}
register!(Approve);

/// The latest version that a model wrote. Fails if the name is that of a page which none did.
fn earlier(context: &Context, slug: &str) -> Result<Option<String>> {
    let all = work::history(context)?.latest_work(1000)?;
    let mut versions = all.iter().filter(|work| {
        work.change.is_none()
            && work.name == slug
            && matches!(work.state, State::Ready | State::Applied)
    });
    let namesakes =
        context.home.pages().read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for path in namesakes.filter(|path| {
        text::slug(&path.file_stem().unwrap_or_default().to_string_lossy(), 60) == slug
    }) {
        let is_models = std::fs::read_to_string(&path)
            .is_ok_and(|page| versions.clone().any(|work| work.output == page));
        ensure!(
            is_models,
            "{slug} is a page that you wrote or edited yourself; choose another name"
        );
    }
    Ok(versions.next().map(|work| work.output.clone()))
}

impl Page {
    fn plan(&self, context: &Context) -> Result<Work> {
        let name = text::slug(&self.slug, 60);
        ensure!(
            !name.is_empty() && name.is_ascii() && !crate::pages::is_taken(&name),
            Usage("name it in Latin letters and digits, and not as a built-in page".into())
        );
        context.models()?.require(models::Job::Chat)?;
        let output = earlier(context, &name)?.unwrap_or_default();
        Ok(Work { output, ..Work::new(name, self.request.join(" "), context.clock()?.now) })
    }
}

impl Verb for Page {
    const NAME: &'static str = "page";
    const CLASS: Class = Class::Consequential;
    type Output = Shown;

    fn describe(&self, context: &Context) -> Result<String> {
        Ok(format!(
            "A model reads your data, and {} the page. You see it before it is published.",
            if self.plan(context)?.output.is_empty() { "drafts" } else { "revises" }
        ))
    }

    fn run(self, context: &Context) -> Result<Shown> {
        let work = work::history(context)?.add_work(self.plan(context)?)?;
        work::detach(context, &work).map(|()| Shown::brief(work))
    }
}

impl Verb for Approve {
    const NAME: &'static str = "approve";
    const CLASS: Class = Class::Consequential;
    type Output = Shown;

    fn describe(&self, context: &Context) -> Result<String> {
        let work = work::history(context)?.work(self.job)?;
        ensure!(
            work.state == State::Ready && work.change.is_none(),
            "job {} has no draft that waits",
            self.job
        );
        earlier(context, &work.name)?;
        Ok(format!("This publishes {}:\n\n{}", work.name, text::shorten(&work.output, 900)))
    }

    fn run(self, context: &Context) -> Result<Shown> {
        let history = work::history(context)?;
        let draft = history.work(self.job)?;
        files::create_folder(&context.home.pages())?;
        files::replace_durably(
            &context.home.pages().join(format!("{}.md", draft.name)),
            draft.output.as_bytes(),
        )?;
        let work = history.change_work(self.job, &[State::Ready], |work| {
            (work.state, work.status) = (State::Applied, "It is among your pages".into())
        })?;
        let work = work.context("it was cancelled meanwhile")?;
        work::report(context, &work, true).map(|()| Shown::brief(work))
    }
}
