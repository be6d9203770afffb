//! Gives each submitted form its one effect.

use anyhow::{Result, anyhow, ensure};
use forms::{Form, Keys, Submission};
use hub::Digest;
use hub::files::Lock;
use hub::store::Receipt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use site::cloudflare::Cloudflare;

use crate::registry::{Caller, Class, allows};
use crate::{Context, cli};

/// On a page that gives no ids, the same form again within this many seconds is a double tap.
const DOUBLE_TAP: i64 = 60;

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
    // Which decision it takes back would depend on when it arrives.
    ensure!(
        allows(Caller::Form, entry.class) && entry.name != "undo",
        "a form cannot run `{}`",
        entry.name
    );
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
    Ok(store.submission_digest(&receipt.id)? == Some(receipt.digest.short())
        || (submission.id.is_none() && store.has_twin(receipt, DOUBLE_TAP)?))
}

/// Runs the form's verb as of the time at which it was sent. The inner error is why that failed.
pub fn apply(
    context: &Context,
    submission: &Submission,
    receipt: &Receipt,
) -> Result<Result<(), String>> {
    let forms = context.config()?.forms()?;
    let run = || {
        let form = forms.iter().find(|form| form.name == submission.form);
        let form =
            form.ok_or_else(|| anyhow!("there is no form called {} any more", submission.form))?;
        let words = check(form).map(|_| form.command(&submission.values))?;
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
    crate::intake::catch_up(context)?;
    outcome
}

/// What the worker added to a submission.
#[derive(Serialize, Deserialize)]
struct Proof {
    id: String,
    received: String,
    signature: String,
}

/// Applies one submission, passes over it, or sets it aside. False if it failed its signature.
fn take(
    context: &Context,
    keys: &Keys,
    proof: &Proof,
    body: &str,
    drained: &mut Drained,
) -> Result<bool> {
    let store = context.store()?;
    let checked = keys.check_receipt(&proof.id, &proof.received, body, &proof.signature);
    let (submission, received) = match checked
        .and_then(|received| Ok((Submission::check(body, received, keys)?, received)))
    {
        Ok(checked) => checked,
        Err(refusal) => {
            let digest = Digest::of_parts(&[&proof.id, &proof.received, body].map(str::as_bytes));
            let receipt = Receipt {
                id: format!("refused-{}", &digest.hex()[..12]),
                received: context.clock()?.now,
                digest,
            };
            let reason = format!("refused: {refusal}");
            store.set_aside(&receipt, &reason, body, Some(&serde_json::to_string(proof)?))?;
            drained.set_aside.push(reason);
            return Ok(false);
        }
    };
    let mut receipt = receipt(&submission, &proof.id, received);
    let is_reused =
        store.submission_digest(&receipt.id)?.is_some_and(|known| known != receipt.digest.short());
    let follows_effect = is_reused && store.is_applied(&receipt.id)?;
    if is_reused {
        receipt.id =
            Digest::of_parts(&[receipt.id.as_bytes(), &receipt.digest.0]).hex()[..20].to_owned();
    }
    let failure = if is_repeat(context, &submission, &receipt)? {
        drained.repeated += 1;
        return Ok(true);
    } else if follows_effect {
        Some(format!("{}: its id was used before, for other values", submission.form))
    } else {
        apply(context, &submission, &receipt)?.err()
    };
    match failure {
        None => drained.applied += 1,
        Some(reason) => {
            store.set_aside(&receipt, &reason, body, None)?;
            drained.set_aside.push(reason);
        }
    }
    Ok(true)
}

/// A row leaves the inbox only after its effect, or its whole content, is in the store.
pub fn drain(context: &Context, cloudflare: &Cloudflare) -> Result<Drained> {
    let (keys, now, mut drained) =
        (Keys::load(&context.home.form_keys())?, context.clock()?.now, Drained::default());
    alone(context, || {
        loop {
            let rows = cloudflare.waiting()?;
            for row in &rows {
                let proof = Proof {
                    id: row.id.clone(),
                    received: row.received.clone(),
                    signature: row.signature.clone(),
                };
                take(context, &keys, &proof, &row.body, &mut drained)?;
            }
            if !cloudflare.remove_rows(&rows)? {
                break;
            }
        }
        if context.store()?.all_set_aside()?.is_empty() {
            keys.forget_old(&context.home.form_keys(), now)?;
        }
        Ok(hub::files::replace(&context.home.forms_taken(), now.to_string().as_bytes())?)
    })?;
    Ok(drained)
}

/// Every form that was sent before this has had its effect.
pub fn last_taken(context: &Context) -> Result<Timestamp> {
    if context.config()?.site.is_none() {
        return Ok(context.clock()?.now);
    }
    let written = std::fs::read_to_string(context.home.forms_taken());
    Ok(written.ok().and_then(|instant| instant.parse().ok()).unwrap_or_default())
}

/// Tries all that is set aside again, and gives how many had their effect.
pub fn retry(context: &Context) -> Result<usize> {
    let (store, keys, mut drained) =
        (context.store()?, Keys::load(&context.home.form_keys())?, Drained::default());
    for one in store.all_set_aside()? {
        if let Some(proof) = &one.proof {
            if take(context, &keys, &serde_json::from_str(proof)?, &one.body, &mut drained)? {
                store.give_up_submission(&one.id)?;
            }
        } else if let Ok(submission) = Submission::check(&one.body, one.received, &keys) {
            let receipt = Receipt { id: one.id, ..receipt(&submission, "", one.received) };
            match apply(context, &submission, &receipt)? {
                Ok(()) => drained.applied += 1,
                Err(reason) => store.set_aside(&receipt, &reason, &one.body, None)?,
            }
        }
    }
    Ok(drained.applied)
}
