//! Gathers every report, and makes the site of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hub::briefing::Briefing;
use hub::{AtPath, Digest, text};
use jiff::ToSpan;
use reports::{BriefingView, Content, Extras, Press, Report};
use serde_json::json;
use site::{File, Site};

use crate::registry::{Caller, Verb};
use crate::verbs::briefing::Brief;
use crate::verbs::costs::Costs;
use crate::{Context, cli};

const ARCHIVED_DAYS: u32 = 30;
/// Until this hour, a later render takes the place of the day's briefing in the archive.
const MORNING_ENDS: i8 = 8;
const LARGEST_FILE: u64 = 1 << 20;
/// In the order in which they are listed.
const BUILT_IN: [&str; 8] =
    ["briefing", "week", "routines", "notebook", "archive", "capture", "health", "status"];
const OTHER_ADDRESSES: [&str; 6] = ["index", "404", "sent", "submit", "heartbeat", "alive"];

/// Whether no page of the owner's may have this slug.
pub fn is_taken(slug: &str) -> bool {
    BUILT_IN.contains(&slug) || OTHER_ADDRESSES.contains(&slug)
}

pub struct Pages {
    pub press: Press,
    pub reports: Vec<Report>,
    /// The owner's files that could not be used. None of them stops the briefing.
    pub problems: Vec<String>,
}

/// The files in a folder of the owner's, by path.
fn files_in(
    folder: &Path,
    endings: &[&str],
    problems: &mut Vec<String>,
) -> Result<BTreeMap<PathBuf, String>> {
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten() {
        let path = entry.at(folder)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.starts_with('.') || !endings.iter().any(|ending| name.ends_with(ending)) {
            continue;
        }
        match path
            .metadata()
            .and_then(|file| (file.len() <= LARGEST_FILE).then(|| std::fs::read(&path)).transpose())
        {
            Ok(Some(bytes)) => drop(files.insert(path, collectors::decode::text(&bytes))),
            Ok(None) => problems.push(format!("{}: it is larger than 1 MB", path.display())),
            Err(error) => problems.push(format!("{}: {error}", path.display())),
        }
    }
    Ok(files)
}

fn archive(context: &Context) -> Result<Report> {
    let mut past = context.store()?.past_briefings(context.clock()?.today(), ARCHIVED_DAYS)?;
    // A secret that once got into a briefing would stop publishing for as long as that is archived.
    let secrets = crate::secrets::all(context)?;
    past.retain(|(_, markdown)| {
        let text = markdown.replace('\\', "");
        !secrets.iter().any(|(_, secret)| text.contains(&secret.replace('\\', "")))
    });
    Ok(reports::archive(&past))
}

/// One of [`BUILT_IN`]. `None` if it would be empty.
fn built_in(
    slug: &str,
    context: &Context,
    briefing: &Briefing,
    forms: &[forms::Form],
) -> Result<Option<Report>> {
    let (store, clock, config) = (context.store()?, context.clock()?, context.config()?);
    Ok(match slug {
        "briefing" => Some(Report::built_in(slug, "Daily", BriefingView::new(briefing, clock))),
        "week" => Some(reports::week(store, briefing, clock)?),
        "routines" => reports::routines(&hub::routines::standings(store, &config.routines, clock)?),
        "notebook" => reports::notebook(store, clock)?,
        "archive" => Some(archive(context)?),
        "capture" => {
            let shown = Vec::from_iter(forms.iter().filter(|form| !form.hidden));
            let values = json!({ "forms": shown, "longest_text": forms::LONGEST_TEXT });
            Some(Report::built_in(slug, "Daily", values))
        }
        "health" => Some(reports::health(store, clock, &briefing.units, &config.exercises)?),
        _ => {
            let (sources, spent) =
                (crate::verbs::status::sources(context)?, Costs::default().run(context)?);
            Some(reports::status(
                store,
                clock,
                &sources,
                &briefing.stale,
                &spent.costs,
                &spent.today.describe(),
            )?)
        }
    })
}

/// The pages that no other links to.
fn unlisted() -> [Report; 2] {
    [("404", "Not found"), ("sent", "Sent")].map(|(slug, title)| Report {
        title: title.into(),
        content: Content::Values(json!({})),
        ..Report::built_in(slug, "", ())
    })
}

fn words_of_query(context: &Context, line: &str) -> Result<Vec<String>> {
    let words = cli::resolve(&cli::split(line), context.config()?);
    let entry = cli::parse(&words)?.0;
    anyhow::ensure!(entry.is_query, "`{}` cannot be run from here, as a saved query", entry.name);
    Ok(words)
}

fn query(context: &Context, line: &str) -> Result<serde_json::Value> {
    cli::call(Caller::Report, &words_of_query(context, line)?, context)?.json()
}

/// What is wrong with the owner's pages, as far as that shows without running their queries.
pub fn mistakes(context: &Context) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    let press = Press::new(
        &BTreeMap::new(),
        &Extras::default(),
        &context.clock_in(jiff::tz::TimeZone::UTC),
    )?;
    for (path, written) in files_in(&context.home.pages(), &[".md", ".markdown"], &mut problems)? {
        let checked = reports::own::check(&written, &press, |line| {
            words_of_query(context, line).map(drop).map_err(|error| format!("{error:#}"))
        });
        problems.extend(checked.err().map(|error| format!("{}: {error}", path.display())));
    }
    Ok(problems)
}

/// One of the owner's that could not be applied is hidden.
fn usable_forms(context: &Context, problems: &mut Vec<String>) -> Result<Vec<forms::Form>> {
    let mut forms = context.config()?.forms()?;
    for form in forms
        .iter_mut()
        .filter(|form| context.config().is_ok_and(|config| config.is_own_form(&form.name)))
    {
        if let Err(error) = crate::inbox::check(form) {
            problems.push(format!("correct [forms.{}] in config.toml: {error}", form.name));
            form.hidden = true;
        }
    }
    Ok(forms)
}

fn extras(
    context: &Context,
    briefing: &Briefing,
    forms: &[forms::Form],
    keys: Option<&forms::Keys>,
) -> Result<Extras> {
    let clock = context.clock()?;
    // The same all week, so that tokens cause one deployment a week.
    let expires = clock.start_of(hub::week_of(clock.today()).saturating_add(6.weeks()));
    let set_aside = context.store()?.all_set_aside()?.len();
    Ok(Extras {
        tokens: forms
            .iter()
            .map(|form| {
                (
                    form.name.clone(),
                    keys.map(|keys| keys.token(&form.name, expires)).unwrap_or_default(),
                )
            })
            .collect(),
        script: forms::PAGE_SCRIPT,
        forms_taken: crate::inbox::last_taken(context)?,
        stale: briefing.stale.iter().map(|stale| stale.describe(clock)).collect(),
        notice: (set_aside > 0).then(|| {
            format!(
                "{} that you sent could not be applied. `hub form inbox` says why.",
                text::count(set_aside, "form")
            )
        }),
    })
}

/// With the owner's templates if all of `reports` can be made with them, and else with the built-in ones.
fn press(
    context: &Context,
    extras: &Extras,
    reports: &[Report],
    problems: &mut Vec<String>,
) -> Result<Press> {
    let clock = context.clock()?;
    let folder = context.home.templates();
    let overrides = files_in(&folder, &[".html", ".md", ".css"], problems)?;
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let overrides: BTreeMap<_, _> =
        overrides.into_iter().map(|(path, source)| (name(&path), source)).collect();
    let tried = |press: Press| {
        for report in reports.iter().filter(|_| !overrides.is_empty()) {
            press.frame(report, &press.page(report)?, 1, reports).and(press.markdown(report))?;
        }
        unlisted().iter().try_for_each(|report| press.page(report).map(drop))?;
        Ok(press)
    };
    Ok(Press::new(&overrides, extras, clock).and_then(tried).or_else(|error| {
        problems.push(format!(
            "{}: {error}\nThe built-in templates were used instead",
            folder.display()
        ));
        Press::new(&BTreeMap::new(), extras, clock)
    })?)
}

impl Pages {
    /// Without `keys`, forms have no tokens and cannot be sent.
    pub fn gather(context: &Context, keys: Option<&forms::Keys>) -> Result<Self> {
        Self::including(None, context, keys)
    }

    /// If a built-in report is `wanted`, no other is made.
    pub fn including(
        wanted: Option<&str>,
        context: &Context,
        keys: Option<&forms::Keys>,
    ) -> Result<Self> {
        let only = wanted.filter(|slug| BUILT_IN.contains(slug));
        let (briefing, mut problems) = (Brief {}.run(context)?, Vec::new());
        let forms = usable_forms(context, &mut problems)?;
        let extras = extras(context, &briefing, &forms, keys)?;
        let mut reports = Vec::new();
        for slug in BUILT_IN.into_iter().filter(|slug| only.is_none_or(|only| only == *slug)) {
            reports.extend(built_in(slug, context, &briefing, &forms)?);
        }
        let press = press(context, &extras, &reports, &mut problems)?;
        if only.is_some() {
            return Ok(Self { press, reports, problems });
        }
        for (path, written) in
            files_in(&context.home.pages(), &[".md", ".markdown"], &mut problems)?
        {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let is_used =
                |slug: &str| is_taken(slug) || reports.iter().any(|other| other.slug == slug);
            match reports::own::report(&stem, &written, &press, |line| {
                query(context, line).map_err(|error| format!("{error:#}"))
            }) {
                Ok(report) if is_used(&report.slug) => problems.push(format!(
                    "{}: there is already a page called {}; rename the file",
                    path.display(),
                    report.slug
                )),
                Ok(report) => reports.push(report),
                Err(error) => problems.push(format!("{}: {error}", path.display())),
            }
        }
        Ok(Self { press, reports, problems })
    }

    /// With `is_kept`, new versions and the day's briefing are remembered.
    pub fn site(&self, context: &Context, is_kept: bool) -> Result<Site> {
        let (store, clock) = (context.store()?, context.clock()?);
        let (mut files, mut risen, mut live) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
        let others = unlisted();
        for report in self.reports.iter().chain(&others) {
            let page = self.press.page(report)?;
            let (version, is_new) = store.report_version(&report.slug, &page.digest)?;
            risen.extend(is_new.then_some((report.slug.as_str(), page.digest, version)));
            let html = self.press.frame(report, &page, version, &self.reports)?;
            let (stable, parts) = reports::live::split(&html);
            let edition = Digest::of(stable.as_bytes());
            live.extend(parts);
            let name =
                format!("{}.html", if report.slug == "briefing" { "index" } else { &report.slug });
            files.insert(
                name,
                File { bytes: reports::live::with_edition(&html, &edition).into(), edition },
            );
        }
        if is_kept && !risen.is_empty() {
            store.keep_report_versions(&risen)?;
        }
        let is_morning = clock.local(clock.now).hour() < MORNING_ENDS
            && risen.iter().any(|(slug, ..)| *slug == "briefing");
        if is_kept && (is_morning || store.past_briefing(clock.today())?.is_none()) {
            store.keep_briefing(clock.today(), &self.press.markdown(&self.reports[0])?)?;
        }
        let heartbeat = reports::live::heartbeat(files.values().map(|file| &file.edition), &live);
        files.extend(forms::APP_FILES.map(|(name, bytes)| (name.to_owned(), File::fixed(bytes))));
        Ok(Site {
            files,
            content_policy: self.press.content_policy().into(),
            worker: forms::WORKER,
            heartbeat,
        })
    }
}
