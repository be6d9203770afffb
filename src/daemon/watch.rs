//! What the daemon finds wrong, and how it tells the owner.

use anyhow::Result;
use chat::{Ledger, Message};
use hub::{Details, Kind, text};
use jiff::{SignedDuration, ToSpan};
use jobs::{History, Notice, Problem};

use super::plan::{self, Job};
use crate::Context;
use crate::errand::Done;
use crate::host::Host;

/// A network that is down for a moment is no news.
const GRACE: SignedDuration = SignedDuration::from_mins(15);
/// One feed among many is less of it.
const FEED_GRACE: SignedDuration = SignedDuration::from_hours(48);

const URL_GRACE: SignedDuration = SignedDuration::from_mins(6);
const INBOX: &str = "The form inbox";

/// The problems, and whether they are such that the hub is not doing its work.
pub fn problems(
    context: &Context,
    history: &History,
    ledger: &Ledger,
    jobs: &[Job],
) -> Result<(Vec<Problem>, bool)> {
    let (config, clock, mut all) = (context.config()?, context.clock()?, Vec::<Problem>::new());
    let mut add = |name: &str, grace, says: String| {
        if all.iter().all(|known| known.name != name) {
            all.push(Problem {
                name: name.into(),
                says: text::shorten(&text::one_line(&says), 400),
                grace,
            });
        }
    };
    if let Some(mistake) = &config.mistake {
        add(
            "The configuration",
            SignedDuration::ZERO,
            format!("The last good configuration stays in force. {mistake}"),
        );
    }
    if let Some(says) = Host::look(&context.home).lack_of_space() {
        add("The disk", SignedDuration::ZERO, says);
    }
    let mut in_store = || -> Result<()> {
        let store = context.store()?;
        for stale in context.stale()? {
            let Some(source) = config.sources.get(&stale.source) else { continue };
            let says = text::listed(
                [Some(stale.describe(clock)), stale.error].into_iter().flatten(),
                ": ",
            );
            add(
                &format!("sync {}", stale.source),
                if source.kind.name == "feed" { FEED_GRACE } else { GRACE },
                says,
            );
        }
        for signal in store.all_of(Kind::Uptime)?.iter().filter(|signal| !signal.removed) {
            let Details::Uptime(check) = &signal.details else { continue };
            if let Some(fault) = check
                .changes
                .last()
                .and_then(|turn| turn.fault.as_ref())
                .filter(|_| config.sources.contains_key(&check.name))
            {
                add(
                    &format!("URL {}", check.name),
                    URL_GRACE,
                    format!("{} is down: {fault}", check.name),
                );
            }
        }
        let spent = store.spending(
            clock.today().saturating_sub(2.days())..clock.today().saturating_add(1.day()),
        )?;
        for name in config.models.backends.keys() {
            let calls = || spent.iter().filter(|calls| calls.backend == *name);
            if calls().any(|calls| calls.failed >= 3)
                && calls().all(|calls| calls.failed == calls.calls)
            {
                add(
                    &format!("Model {name}"),
                    GRACE,
                    format!("Every call to the model {name} fails. `hub doctor` says why"),
                );
            }
        }
        if let count @ 1.. = store.all_set_aside()?.len() {
            add(
                INBOX,
                SignedDuration::ZERO,
                format!(
                    "{} could not be applied. /form inbox says why",
                    text::count(count, "form")
                ),
            );
        }
        Ok(())
    };
    if let Err(error) = in_store() {
        add("The store", GRACE, format!("The store cannot be read: {error:#}"));
    }
    for job in jobs {
        let error = match job.schedule() {
            Ok(jobs::When::Off) => None,
            Ok(_) => history.last_ended(&job.name)?.and_then(|run| run.error),
            Err(mistake) => Some(mistake.to_string()),
        };
        // Each feed that fails is a problem of its own.
        if let Some(error) =
            error.filter(|error| job.name != plan::FEEDS || Done::is_of_process(error))
        {
            add(&job.name, GRACE, format!("The job {} fails: {error}", job.name));
        }
    }
    for &service in config.chat.keys() {
        if let Some((trouble, _)) = ledger.trouble(service)? {
            add(
                &format!("Chat on {}", service.name()),
                GRACE,
                format!("Chat on {} is in trouble: {trouble}", service.name()),
            );
        }
    }
    let is_elsewhere = |problem: &Problem| {
        [FEED_GRACE, URL_GRACE].contains(&problem.grace) || problem.name == INBOX
    };
    let is_failing = !all.iter().all(is_elsewhere);
    Ok((all, is_failing))
}

/// Posts the alerts, reminders and all-clears that are due, as one message. In quiet hours they wait.
pub fn tell(
    context: &Context,
    history: &History,
    ledger: &Ledger,
    problems: &[Problem],
) -> Result<()> {
    let (config, clock) = (context.config()?, context.clock()?);
    let line = |notice: &Notice| match notice {
        Notice::Started(says) => format!("⚠️ {says}"),
        Notice::Lasts(says) => format!("⚠️ Still: {says}"),
        Notice::Over(name) => format!("✅ {} is fine again", text::capitalize(name)),
    };
    Ok(history.watch(problems, clock.now, |notices| {
        if config.daemon.is_quiet(clock) {
            return Ok(false);
        }
        let lines = text::listed(notices.iter().map(line), "\n");
        super::log(&lines);
        let name = format!("alert {} {}", clock.now, hub::Digest::of(lines.as_bytes()).short());
        ledger
            .post(
                &config.services(),
                &name,
                &Message::plain(&lines),
                clock.now,
                Some(config.daemon.until_quiet(clock)),
            )
            .map(|()| true)
    })?)
}

/// Tells an outside service that all is well, so that it can raise the alarm when that stops.
pub fn ping(url: &secrecy::SecretString) -> hub::Result<()> {
    let url = net::parse_url(secrecy::ExposeSecret::expose_secret(url))
        .map_err(|_| net::fault("it is no web address"))?;
    let request = net::http::client(&url)?.get(url).timeout(net::CONNECT_PATIENCE);
    net::runtime()?
        .block_on(net::http::fetch(request, 1 << 16))?
        .into_body("check the address")
        .map(drop)
}
