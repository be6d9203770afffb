use anyhow::{Result, bail};
use hub::files::Lock;
use hub::text;
use serde::Serialize;

use site::cloudflare::{self, Plan, Publication};

use super::render::{Render, Rendered};
use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Render the site and put it on Cloudflare, once it is proved that only you can get in
#[derive(clap::Args, Default)]
pub struct Publish {
    /// List what would leave this machine, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Deploy even if today's deployments are used up
    #[arg(long)]
    force: bool,
}
register!(Publish);

#[derive(Serialize)]
pub struct Published {
    url: String,
    /// How many files were sent.
    uploaded: usize,
    deployed: bool,
    /// There are changes, which wait because today's deployments are used up.
    deferred: bool,
    /// With --dry-run.
    #[serde(flatten)]
    plan: Option<Plan>,
}

impl Verb for Publish {
    const NAME: &'static str = "publish";
    const CLASS: Class = Class::Maintain;
    type Output = Published;

    fn class(&self, _: &Context) -> Class {
        if self.force { Class::Local } else { Self::CLASS }
    }

    fn run(self, context: &Context) -> Result<Published> {
        context.site_settings()?;
        self.publish(context, &Render {}.run(context)?, false)
    }
}

impl Publish {
    pub fn forced() -> Self {
        Self { dry_run: false, force: true }
    }
    pub fn publish(
        &self,
        context: &Context,
        rendered: &Rendered,
        is_routine: bool,
    ) -> Result<Published> {
        let site = &rendered.files;
        let (clock, keys) = (context.clock()?, forms::Keys::load(&context.home.form_keys())?);
        if let Some((file, secret)) = site.file_with(&crate::secrets::all(context)?) {
            // What is already there must stay private all the same.
            if !self.dry_run {
                let _alone = Lock::wait(&context.home.lock("publish"))?;
                context.cloudflare()?.check_privacy(false)?;
            }
            bail!(
                "nothing was published: {file} holds the secret of {secret}; take it out of where \
                 it was written"
            );
        }
        let mut published = Published {
            url: context.site_settings()?.url(),
            uploaded: 0,
            deployed: false,
            deferred: false,
            plan: None,
        };
        if self.dry_run {
            published.plan = Some(cloudflare::plan(&context.home.site_state(), site, clock.now));
            return Ok(published);
        }
        let _alone = Lock::wait(&context.home.lock("publish"))?;
        if rendered.lineage != context.store()?.position()?.lineage {
            // These pages may show what has been erased since, and the erasure publishes its own.
            return Ok(published);
        }
        let publication = Publication {
            site,
            form_keys: keys.for_worker(clock.now),
            clock,
            is_routine,
            is_forced: self.force,
        };
        match context
            .cloudflare()?
            .publish(&publication)
            .map_err(|error| anyhow::anyhow!("publishing stopped: {error}"))?
        {
            cloudflare::Outcome::Unchanged => {}
            cloudflare::Outcome::Deferred => published.deferred = true,
            cloudflare::Outcome::Deployed(files) => {
                (published.deployed, published.uploaded) = (true, files.len());
                context.record(
                    "publish",
                    &format!("deployed, with {} uploaded", text::count(files.len(), "file")),
                )?;
            }
        }
        Ok(published)
    }
}

impl Outcome for Published {
    fn show(&self, screen: &mut Screen<'_>) {
        let url = &self.url;
        match &self.plan {
            Some(plan) if plan.changed.is_empty() => {
                screen.line(format!("Only the heartbeat would go to {url}"))
            }
            Some(plan) => {
                screen.line(format!("These would go to {url}, with the worker and the heartbeat:"));
                let row = |(name, size): (&String, &usize)| {
                    [
                        name.clone(),
                        text::count(*size, "byte"),
                        dim(if plan.blanked.contains(name) { "blank" } else { "" }),
                    ]
                };
                screen.table("  ", plan.changed.iter().map(row), &[1]);
            }
            None if self.deployed => screen
                .line(format!("Live at {url} ({} uploaded)", text::count(self.uploaded, "file"))),
            None if self.deferred => screen.line(format!(
                "Changes to {url} wait: the deployments for now are used up. `hub publish \
                 --force` sends them."
            )),
            None => screen.line(format!("Nothing has changed at {url}")),
        }
    }
}
