use std::thread;
use std::time::Duration;

use anyhow::Result;
use hub::store::Store;
use hub::text::count;
use index::Index;
use serde::Serialize;

use crate::Context;
use crate::follow::Followers;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, verdict};

/// Check that store, mirror and index are whole and agree, without changing them
#[derive(clap::Args)]
pub struct Verify {
    /// Also list everything on each standing source, and name what the store lacks
    #[arg(long)]
    remote: bool,
}
register!(Verify);

const REBUILD: &str = "run `hub rebuild`";
const RESTORE: &str = "put back a copy of hub.db, or import into a new home";
/// How often the checks start over because another process changed the store under them.
const ATTEMPTS: usize = 3;

#[derive(Serialize)]
pub struct Verified {
    ok: bool,
    checks: Vec<Check>,
}

#[derive(Serialize)]
pub struct Check {
    name: String,
    ok: bool,
    detail: String,
    /// All of them, of which `detail` names the first few.
    faults: Vec<String>,
}

/// What to say if all is well, and the faults.
type Findings = Result<(String, Vec<String>)>;

impl Check {
    pub fn new(name: &str, fix: &str, findings: Findings) -> Self {
        const NAMED: usize = 5;
        let (well, faults) =
            findings.unwrap_or_else(|error| (String::new(), vec![format!("{error:#}")]));
        let more = faults
            .len()
            .checked_sub(NAMED)
            .filter(|&more| more > 0)
            .map(|more| format!(", and {more} more"));
        let named = faults[..faults.len().min(NAMED)].join(", ");
        let detail = if faults.is_empty() {
            well
        } else {
            format!("{named}{}; {fix}", more.unwrap_or_default())
        };
        Self {
            name: name.into(),
            ok: faults.is_empty(),
            detail: hub::text::one_line(&detail),
            faults,
        }
    }
}

impl Verified {
    pub fn of(checks: Vec<Check>) -> Self {
        Self { ok: checks.iter().all(|check| check.ok), checks }
    }
}

impl Verb for Verify {
    const NAME: &'static str = "verify";
    const CLASS: Class = Class::Maintain;
    type Output = Verified;

    fn run(self, context: &Context) -> Result<Verified> {
        context.require_home()?;
        let mut checks = vec![
            Check::new(
                "config",
                "then verify again",
                context
                    .config()
                    .and_then(|config| config.check())
                    .map(|()| ("valid".into(), Vec::new())),
            ),
            Check::new(
                "permissions",
                &format!("run `chmod 700 {}`", context.home.folder().display()),
                permissions(context),
            ),
        ];
        match context.store().and_then(|store| Ok((store, store.position()?))) {
            Ok((store, _)) => thread::scope(|scope| {
                let path = store.path();
                let own = scope.spawn(|| {
                    [
                        Check::new("store", RESTORE, structure(path)),
                        Check::new("originals", RESTORE, originals(path)),
                        Check::new("record", RESTORE, record(path)),
                    ]
                });
                let derived = checks[0].ok.then(|| settled(context, store)).transpose()?;
                checks.extend(hub::join(own));
                checks.extend(derived.into_iter().flatten());
                anyhow::Ok(())
            })?,
            Err(error) => checks.push(Check::new("store", RESTORE, Err(error))),
        }
        if context.home.vault().exists() {
            checks.push(Check::new("vault", "put it back from a backup", vault(context)));
        }
        for (name, tool) in context.config().iter().flat_map(|config| &config.tools) {
            let test = |arguments: &Vec<String>| {
                tool.run(arguments).map(|result| {
                    (
                        "its self-test passed".into(),
                        Vec::from_iter(
                            (result["ok"] == false).then(|| "its self-test failed".into()),
                        ),
                    )
                })
            };
            checks.extend(tool.self_test.as_ref().map(|arguments| {
                Check::new(
                    &format!("tool {name}"),
                    &format!("mend it, or [tools.{name}]"),
                    test(arguments),
                )
            }));
        }
        if self.remote {
            for (name, settings) in context.sources(&[])? {
                checks.push(Check::new(
                    &format!("remote {name}"),
                    &format!("run `hub sync {name}`"),
                    remote(context, name, settings),
                ));
            }
        }
        Ok(Verified::of(checks))
    }
}

fn remote(context: &Context, name: &str, settings: &collectors::sources::Settings) -> Findings {
    let Some(audit) = settings.collector().audit(name, &context.access(name), context.store()?)?
    else {
        return Ok(("it can be read; it has no listing to compare".into(), Vec::new()));
    };
    let faults = audit.missing.iter().map(|(id, reason)| format!("{id} is missing ({reason})"));
    Ok((format!("{} there, all in the store", count(audit.listed, "item")), faults.collect()))
}

fn permissions(context: &Context) -> Findings {
    let fault =
        context.home.is_exposed()?.then(|| "other users can open the home folder".to_owned());
    Ok(("only you can open the home folder".into(), fault.into_iter().collect()))
}

fn structure(path: &std::path::Path) -> Findings {
    Ok(("SQLite's integrity check passed".into(), Store::open(path)?.check_structure()?))
}

fn originals(path: &std::path::Path) -> Findings {
    Ok(("every original has its SHA-256".into(), Store::open(path)?.check_contents()?))
}

fn record(path: &std::path::Path) -> Findings {
    let (entries, faults) = Store::open(path)?.check_record()?;
    Ok((format!("its chain of {entries} is unbroken"), faults))
}

fn vault(context: &Context) -> Findings {
    let (vault, items) = (
        vault::Vault { folder: context.home.vault(), keys: Default::default() },
        super::vault::files(context)?,
    );
    let missing = items
        .iter()
        .filter(|(name, _)| vault.file(name).is_none())
        .map(|(name, _)| format!("vault/{name}.age is missing"));
    Ok((format!("{} there", count(items.len(), "item")), missing.collect()))
}

/// Checks mirror and index at a moment when no other process is changing them.
fn settled(context: &Context, store: &Store) -> Result<[Check; 2]> {
    let followers = Followers::new(context)?;
    let mut attempt = 1;
    loop {
        while followers.are_busy()? {
            thread::sleep(Duration::from_millis(50));
        }
        let before = (store.position()?, context.mirror()?.followed(&store.position()?));
        let checks = [
            Check::new("mirror", REBUILD, mirror(context, store)),
            Check::new("index", REBUILD, index(context, store)),
        ];
        let undisturbed = !followers.are_busy()?
            && before == (store.position()?, context.mirror()?.followed(&store.position()?));
        if undisturbed || attempt == ATTEMPTS || checks.iter().all(|check| check.ok) {
            return Ok(checks);
        }
        attempt += 1;
    }
}

fn mirror(context: &Context, store: &Store) -> Findings {
    let findings = context.mirror()?.check(store)?;
    let set_aside = findings.set_aside.first().map(|first| {
        format!(
            "; {} that you edited set aside, such as {}",
            count(findings.set_aside.len(), "file"),
            first.display()
        )
    });
    Ok((
        format!(
            "{} as the store has them{}",
            count(findings.files, "file"),
            set_aside.unwrap_or_default()
        ),
        findings.faults,
    ))
}

fn index(context: &Context, store: &Store) -> Findings {
    let folder = context.home.index();
    let index = Index::open(&folder, &store.position()?)
        .ok_or_else(|| anyhow::anyhow!("{} is missing or unreadable", folder.display()))?;
    let (indexed, faults) = index.check(store)?;
    Ok((format!("{} as the store has them", count(indexed, "signal")), faults))
}

impl Outcome for Verified {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.table(
            "",
            self.checks
                .iter()
                .map(|check| [verdict(check.ok), check.name.clone(), check.detail.clone()]),
            &[],
        );
    }

    fn succeeded(&self) -> bool {
        self.ok
    }
}
