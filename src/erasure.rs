//! Carries out `hub forget`. What is to go is written down first, so that any later run can finish.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use hub::AtPath;
use hub::files::{self, Lock};
use hub::store::Unwanted;
use serde::{Deserialize, Serialize};

use crate::Context;
use crate::config::Config;
use crate::follow::Followers;
use crate::home::Home;
use crate::registry::Verb;
use crate::verbs::publish::Publish;
use crate::verbs::render::Render;

#[derive(Serialize, Deserialize)]
pub struct Erasure {
    /// The store's before it. Erasing gives it another, under which the keys mean nothing.
    pub lineage: String,
    pub unwanted: Unwanted,
    /// Those sent to the bot.
    pub files: Vec<PathBuf>,
}

/// What is left to do.
#[derive(Serialize, Deserialize)]
enum Left {
    All(Erasure),
    Publishing,
}

impl Left {
    fn write(&self, home: &Home) -> Result<()> {
        Ok(files::replace_durably(&home.unfinished_erasure(), &serde_json::to_vec(self)?)?)
    }

    /// Does all but the publishing. The caller holds the lock.
    fn do_here(context: &Context) -> Result<()> {
        let note = context.home.unfinished_erasure();
        if note.exists()
            && let Self::All(erasure) = serde_json::from_slice(&std::fs::read(&note).at(&note)?)?
        {
            erasure.take_from_store(&context.anew())?;
            remove_traces(&context.anew())?;
            Self::Publishing.write(&context.home)?;
        }
        Ok(())
    }
}

fn alone(context: &Context) -> Result<Lock> {
    Ok(Lock::wait(&context.home.lock("erase"))?)
}

/// Finishes on this machine an erasure that was cut short, if there is one.
pub fn finish_here(context: &Context) -> Result<()> {
    context.require_home().and_then(|()| alone(context)).and_then(|_alone| Left::do_here(context))
}

/// The same, and on the published site.
pub fn finish(context: &Context) -> Result<()> {
    let (_alone, note) = (alone(context)?, context.home.unfinished_erasure());
    Left::do_here(context)?;
    if note.exists() && context.site_settings().is_ok() {
        Publish::forced().run(&context.anew()).context(
            "it is erased here, but still on the published site until `hub refresh` gets through",
        )?;
    }
    Ok(files::remove(&note)?)
}

impl Erasure {
    /// On this machine.
    pub fn carry_out(self, context: &Context) -> Result<()> {
        let _alone = alone(context)?;
        Left::do_here(context)?;
        ensure!(
            self.lineage == context.store()?.position()?.lineage,
            "something else was erased in the meantime; run it again"
        );
        Left::All(self).write(&context.home)?;
        Left::do_here(context)
    }

    fn take_from_store(&self, context: &Context) -> Result<()> {
        let (home, store) = (&context.home, context.store()?);
        if store.position()?.lineage != self.lineage {
            return Ok(());
        }
        let mut no_sync = Vec::new();
        if let Unwanted::Sources(names) = &self.unwanted {
            for name in names.iter().filter(|name| !name.contains('/')) {
                no_sync.push(Lock::wait(&home.source_lock(name))?);
                Config::remove_source(home, name)?;
            }
        }
        self.files.iter().try_for_each(|sent| files::remove(sent))?;
        // Either would write what it has read back into the store.
        let _no_writing = [Lock::wait(&home.lock("score"))?, Lock::wait(&home.lock("render"))?];
        context.mirror()?.erase(&store.ids_around(&store.extent(&self.unwanted)?.0)?)?;
        Ok(store.erase(&self.unwanted, context.clock()?.now)?)
    }
}

fn remove_traces(context: &Context) -> Result<()> {
    let (home, store) = (&context.home, context.store()?);
    Followers::new(context)?.start_over(store)?;
    Lock::wait(&home.lock("backup")).and_then(|_no_backup| files::remove(&home.scratch()))?;
    home.chat().exists().then(|| chat::Ledger::open(&home.chat())?.forget_texts()).transpose()?;
    home.jobs().exists().then(|| jobs::History::open(&home.jobs())?.forget_texts()).transpose()?;
    Render {}.run(context)?;
    Ok(store.scrub()?)
}
