//! Gives each submitted form its one effect.

use anyhow::{Result, anyhow, ensure};
use forms::{Form, Keys, Submission};
use hub::Digest;
use hub::files::Lock;
use hub::store::Receipt;
use jiff::Timestamp;
use serde::Serialize;
use site::cloudflare::Cloudflare;

use crate::intake::take_in;
use crate::registry::{Caller, Class, allows};
use crate::{Context, cli};

/// On a page that gives no ids, the same form again within this many seconds is a double tap.
const DOUBLE_TAP: i64 = 60;
/// The ids of what failed its signature, which thus cannot take the id of a real submission.
pub const REFUSED: &str = "refused-";

#[derive(Default, Serialize)]
pub struct Drained {
    pub applied: usize,
    pub repeated: usize,
    /// Why, for each.
    pub set_aside: Vec<String>,
}

/// The class of the form's command. Fails unless it is one that a form may run.
pub fn check(form: &Form) -> Result<Class> {
    let words = form.command(&form.example()).map_err(anyhow::Error::msg)?;
    let (entry, _) = cli::parse(&words)
        .map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default()))?;
    ensure!(allows(Caller::Form, entry.class), "a form cannot run `{}`", entry.name);
    Ok(entry.class)
}

/// `unique` names a submission that has no id of its own.
pub fn receipt(submission: &Submission, unique: &str, received: Timestamp) -> Receipt {
    let digest = Digest::of(format!("{} {:?}", submission.form, submission.values).as_bytes());
    let id = submission
        .id
        .clone()
        .unwrap_or_else(|| Digest::of(unique.as_bytes()).hex()[..20].to_owned());
    Receipt { id, received, digest }
}

pub fn is_repeat(context: &Context, submission: &Submission, receipt: &Receipt) -> Result<bool> {
    let store = context.store()?;
    Ok(store.has_submission(&receipt.id)?
        || (submission.id.is_none() && store.has_twin(receipt, DOUBLE_TAP)?))
}

/// Runs the form's verb as of the time at which it was sent. The inner error is why that failed.
pub fn apply(
    context: &Context,
    submission: &Submission,
    receipt: &Receipt,
) -> Result<Result<(), String>> {
    let forms = forms::all(&context.config()?.forms).map_err(anyhow::Error::msg)?;
    let run = || {
        let form = forms.iter().find(|form| form.name == submission.form);
        let words = form
            .ok_or_else(|| anyhow!("there is no form called {} any more", submission.form))?
            .command(&submission.values);
        let mut then = Context::new(context.home.clone(), Some(submission.at));
        then.receipt = Some(receipt.clone());
        cli::call(Caller::Form, &words.map_err(anyhow::Error::msg)?, &then)
    };
    // A verb that writes to the store enters the receipt in the same transaction.
    match (run(), context.store()?.is_applied(&receipt.id)?) {
        (_, true) => Ok(Ok(())),
        (Ok(_), false) => Ok(Ok(context.store()?.settle_submission(receipt)?)),
        (Err(error), false) => Ok(Err(format!(
            "{}: {}",
            submission.form,
            format!("{error:#}").lines().next().unwrap_or_default()
        ))),
    }
}

/// Holds the right to apply forms while `work` does, then lets mirror and index catch up with them all.
pub fn alone<T>(context: &Context, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let _alone = Lock::wait(&context.home.lock("forms"))?;
    let outcome = work();
    take_in(context, |_, _| Ok(()))?;
    outcome
}

/// A row leaves the inbox only after its effect, or its whole content, is in the store.
pub fn drain(context: &Context, cloudflare: &Cloudflare) -> Result<Drained> {
    let (store, keys, mut drained) =
        (context.store()?, Keys::load(&context.home.form_keys())?, Drained::default());
    let now = context.clock()?.now;
    alone(context, || {
        loop {
            let rows = cloudflare.waiting()?;
            for row in &rows {
                let checked = keys.check_receipt(&row.id, &row.received, &row.body, &row.signature);
                let (receipt, failure) = match checked.and_then(|received| {
                    Ok((Submission::check(&row.body, received, &keys)?, received))
                }) {
                    Ok((submission, received)) => {
                        let receipt = receipt(&submission, &row.id, received);
                        if is_repeat(context, &submission, &receipt)? {
                            drained.repeated += 1;
                            continue;
                        }
                        let failure = apply(context, &submission, &receipt)?.err();
                        (receipt, failure)
                    }
                    Err(refusal) => {
                        let digest = Digest::of_parts(
                            &[&row.id, &row.received, &row.body].map(|part| part.as_bytes()),
                        );
                        let receipt = Receipt {
                            id: format!("{REFUSED}{}", &digest.hex()[..12]),
                            received: now,
                            digest,
                        };
                        (receipt, Some(format!("refused: {refusal}")))
                    }
                };
                match failure {
                    None => drained.applied += 1,
                    Some(reason) => {
                        store.set_aside(&receipt, &reason, &row.body)?;
                        drained.set_aside.push(reason);
                    }
                }
            }
            if !cloudflare.remove_rows(&rows)? {
                return Ok(keys.forget_old(&context.home.form_keys(), now)?);
            }
        }
    })?;
    Ok(drained)
}
