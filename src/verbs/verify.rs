use std::thread;
use std::time::Duration;

use anyhow::Result;
use hub::store::Store;
use hub::text::count;
use index::Index;

use crate::Context;
use crate::checks::{Check, Findings, Verified};
use crate::follow::Followers;
use crate::pages::{self, Pages};
use crate::registry::{Class, Verb, register};

/// Check that configuration, store, mirror, index, record and site are whole and agree, offline and without changing them
#[derive(clap::Args)]
pub struct Verify {
    /// Also list everything on each standing source, and name what the store lacks
    #[arg(long)]
    remote: bool,
    /// Also fail if a source has not been read within this long, such as 2h or 1d
    #[arg(long, value_name = "AGE")]
    max_age: Option<jiff::Span>,
    /// Check only the configuration, templates and pages, as a repository would hold them
    #[arg(long, conflicts_with_all = ["remote", "max_age"])]
    config_only: bool,
}
register!(Verify);

const REBUILD: &str = "run `hub rebuild`";
const RESTORE: &str = "run `hub restore` with a backup";
/// How often the checks start over because another process changed the store under them.
const ATTEMPTS: usize = 3;

impl Verb for Verify {
    const NAME: &'static str = "verify";
    const CLASS: Class = Class::Maintain;
    type Output = Verified;

    fn run(self, context: &Context) -> Result<Verified> {
        let file = context.home.config();
        if self.config_only {
            anyhow::ensure!(
                file.is_file(),
                "there is no {}; set HUB_HOME to the folder that holds config.toml",
                file.display()
            );
        } else {
            context.require_home()?;
        }
        let valid = context
            .config()
            .and_then(|config| config.check())
            .map(|()| ("valid, with its schedules".into(), Vec::new()));
        let mut checks = vec![Check::new("config", &format!("edit {}", file.display()), valid)];
        checks.extend(
            checks[0]
                .ok
                .then(|| Check::new("forms", &format!("edit {}", file.display()), forms(context))),
        );
        if self.config_only {
            checks.push(Check::new("pages", "correct or delete it", pages_without_data(context)));
            return Ok(Verified::of(checks));
        }
        checks.push(Check::new("permissions", "run `chmod go=` on it", permissions(context)));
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
        // A page's queries would mend an index that is behind, and need a store that is whole.
        if checks.iter().all(|check| check.ok) {
            let problems = Pages::gather(context, None).map(|pages| {
                (format!("{} can be made", count(pages.reports.len(), "page")), pages.problems)
            });
            checks.push(Check::new("pages", "correct or delete it", problems));
        }
        if context.home.site().exists() {
            let site = site::check(
                &context.home.site(),
                &crate::secrets::all(context).unwrap_or_default(),
            )
            .map(|(pages, faults)| {
                (
                    format!(
                        "{} with sound links, their policy and no secret",
                        count(pages, "page")
                    ),
                    faults,
                )
            });
            checks.push(Check::new(
                "site",
                "correct what it came from, and run `hub render`",
                site.map_err(Into::into),
            ));
        }
        if context.home.unfinished_erasure().exists() {
            checks.push(Check::new(
                "erasure",
                "run `hub refresh`",
                Err(anyhow::anyhow!("`hub forget` was cut short")),
            ));
        }
        checks.extend(self.max_age.map(|age| {
            Check::new(
                "freshness",
                "run `hub sync`, and `hub doctor` if that fails",
                freshness(context, age),
            )
        }));
        let items = super::vault::files(context).unwrap_or_default();
        if !items.is_empty() {
            let vault = vault::Vault { folder: context.home.vault(), keys: Default::default() };
            let faults = vault.faults(&items);
            let findings = Ok((format!("{} there", count(items.len(), "item")), faults));
            checks.push(Check::new("vault", "put it back from a backup", findings));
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
    let faults = context
        .home
        .exposed()?
        .into_iter()
        .map(|path| format!("other users can open {}", path.display()));
    Ok(("only you can open the home and its secrets".into(), faults.collect()))
}

fn forms(context: &Context) -> Findings {
    let all = context.config()?.forms()?;
    let faults = all.iter().filter_map(|form| {
        Some(format!("[forms.{}]: {}", form.name, crate::inbox::check(form).err()?))
    });
    Ok((format!("{} can be applied", count(all.len(), "form")), faults.collect()))
}

/// Templates are filled with the demo's data. A page's queries and syntax are checked, since its data is not here.
fn pages_without_data(context: &Context) -> Findings {
    let folder = tempfile::tempdir()?;
    let demo = super::demo::build(folder.path(), context.fixed_now)?;
    hub::files::copy(&context.home.templates(), &demo.home.templates())?;
    let [theirs, ours] =
        [&demo.home, &context.home].map(|home| home.templates().display().to_string());
    let mut faults = Vec::from_iter(
        Pages::gather(&demo, None)?.problems.iter().map(|problem| problem.replace(&theirs, &ours)),
    );
    faults.extend(pages::mistakes(context)?);
    Ok(("the templates fill, and the pages' queries and syntax are valid".into(), faults))
}

fn freshness(context: &Context, age: jiff::Span) -> Findings {
    let (clock, names) = (context.clock()?, context.config()?.sources.keys());
    anyhow::ensure!(names.len() > 0, "no source is synced");
    let stale = context.store()?.stale(
        names.map(String::as_str),
        clock.now,
        age.to_duration(clock.today())?,
    )?;
    Ok((
        "every source was read within that".into(),
        stale.iter().map(|stale| stale.describe(clock)).collect(),
    ))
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
