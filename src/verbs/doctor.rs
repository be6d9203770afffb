use std::thread;

use anyhow::{Result, anyhow, bail, ensure};
use chat::{Ledger, Service};
use hub::text;
use jobs::History;

use crate::checks::{Check, Verified};
use crate::daemon::{self, plan, watch};
use crate::host::Host;
use crate::registry::{Class, Verb, register};
use crate::{Context, secrets, talk};

/// Check the live set-up: daemon, sources, chat, models, site and voice, with the fix for each finding
///
/// What it prints holds no secret, address or path of yours, so it is safe to paste.
#[derive(clap::Args)]
pub struct Doctor {}
register!(Doctor);

/// Its name, its fix, and what says that it is well.
type Probe<'a> = (String, String, Box<dyn FnOnce(&Context) -> Result<String> + Send + 'a>);

fn probe<'a>(
    name: &str,
    fix: &str,
    look: impl FnOnce(&Context) -> Result<String> + Send + 'a,
) -> Probe<'a> {
    (name.into(), fix.into(), Box::new(look))
}

fn configuration(context: &Context) -> Result<String> {
    context.config()?.check()?;
    context
        .config()?
        .mistake
        .as_ref()
        .map_or(Ok("valid".into()), |mistake| Err(anyhow!("{mistake}")))
}

fn running(context: &Context) -> Result<String> {
    let pulse = History::open(&context.home.jobs())?.last_pulse()?;
    let is_fresh = pulse.is_some_and(|at| {
        at.duration_until(context.clock_in(jiff::tz::TimeZone::UTC).now).as_mins() < 15
    });
    match (daemon::is_running(&context.home)?, is_fresh) {
        (true, true) => Ok("running".into()),
        (false, true) => {
            Ok("it ran within the last quarter of an hour, and is not running now".into())
        }
        (true, false) => bail!("it is running, and has done nothing for a quarter of an hour"),
        (false, false) => bail!("it is not running"),
    }
}

fn work(context: &Context) -> Result<String> {
    let (history, ledger) =
        (History::open(&context.home.jobs())?, Ledger::open(&context.home.chat())?);
    let (problems, _) =
        watch::problems(context, &history, &ledger, &plan::jobs(context.config()?))?;
    ensure!(
        problems.is_empty(),
        "{}",
        text::listed(problems.into_iter().take(8).map(|problem| problem.says), "; ")
    );
    Ok("no source is stale, and no job fails".into())
}

fn bot(context: &Context, service: Service) -> Result<String> {
    let ledger = Ledger::open(&context.home.chat())?;
    talk::connect(context, service)?.name().map_err(|failure| anyhow!("{failure}"))?;
    ensure!(ledger.owner(service)?.is_some(), "nobody is paired with it");
    Ok(format!("paired, with {} to send", text::count(ledger.unsent(service)? as usize, "message")))
}

fn voice(voice: &models::speech::Voice) -> Result<String> {
    Ok(voice.check().map(|()| "its programs are there".into())?)
}

fn live_probes(context: &Context) -> Result<Vec<Probe<'_>>> {
    let config = context.config()?;
    let mut probes = vec![
        probe("daemon", "run `hub service install`", running),
        probe("work", "`hub jobs` has the logs", work),
    ];
    // Feeds are many, and `work` names those that fail.
    for (name, source) in config.sources.iter().filter(|(_, source)| source.kind.name != "feed") {
        let fix = format!("check the network, or add {name} again with `hub source add`");
        let look = move |context: &Context| {
            Ok(context.sources(std::slice::from_ref(name))?[0]
                .1
                .collector()
                .test(&context.access(name))
                .map(|_| "it answers".into())?)
        };
        probes.push(probe(&format!("{} {name}", source.kind.name), &fix, look));
    }
    let private_feeds = config.sources.iter().filter(|(_, source)| source.kind.name == "feed");
    for (name, secret) in
        private_feeds.filter_map(|(name, source)| Some((name, source.collector().secret()?)))
    {
        let look = move |context: &Context| {
            Ok(secret.read(&context.home.secret(name)).map(|_| "its address is there".into())?)
        };
        probes.push(probe(&format!("feed {name}"), "add it again with `hub source add`", look));
    }
    if let Some(settings) = &config.backup {
        let look = |context: &Context| settings.check(context).map(|()| "it can be made".into());
        probes.push(probe("backup", "correct [backup] in config.toml", look));
    }
    for service in config.services() {
        probes.push(probe(
            service.name(),
            &format!("run `hub chat add {}`", service.name()),
            move |context| bot(context, service),
        ));
    }
    for (name, backend) in &config.models.backends {
        let look = move |context: &Context| {
            Ok(context.models()?.test((name, backend), None).map(|()| "it answers".into())?)
        };
        probes.push(probe(&format!("model {name}"), "add it again with `hub model add`", look));
    }
    if config.site.is_some() {
        let look = |context: &Context| {
            let _alone = hub::files::Lock::wait(&context.home.lock("publish"))?;
            Ok(context
                .cloudflare()?
                .check_privacy(false)
                .map(|_| "it turns strangers away".into())?)
        };
        probes.push(probe("site", "see docs/publishing.md", look));
    }
    probes.extend(
        config
            .voice
            .as_ref()
            .map(|settings| probe("voice", "see docs/chat.md", move |_| voice(settings))),
    );
    Ok(probes)
}

/// Without secrets, addresses, hostnames, paths, or what a file's quoted line may hold.
fn for_pasting(said: &str, secrets: &[(String, String)]) -> String {
    let said = text::listed(said.lines().filter(|line| !line.contains(" |")), " ");
    let said = secrets.iter().fold(said, |said, (_, secret)| said.replace(secret, "[secret]"));
    let word = |word: &str| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '/');
        let is_own_file = [".toml", ".md", ".db"].iter().any(|ending| bare.ends_with(ending));
        let is_host = bare.rsplit_once('.').is_some_and(|(name, end)| {
            name.contains('.')
                || (name.len() > 1 && end.len() > 1 && end.chars().all(char::is_alphabetic))
        });
        match bare {
            _ if is_own_file && !bare.starts_with("docs/") => {
                word.replace(bare, bare.rsplit('/').next().unwrap_or(bare))
            }
            _ if is_own_file || bare.ends_with("cloudflare.com") || bare == "whisper.cpp's" => {
                word.to_owned()
            }
            _ if bare.contains('@') || bare.matches('/').count() > 1 || is_host => {
                word.replace(bare, "[…]")
            }
            _ => word.to_owned(),
        }
    };
    text::listed(said.split(' ').map(word), " ")
}

impl Verb for Doctor {
    const NAME: &'static str = "doctor";
    const CLASS: Class = Class::Maintain;
    type Output = Verified;

    fn run(self, context: &Context) -> Result<Verified> {
        context.require_home()?;
        let machine = |context: &Context| {
            let host = Host::look(&context.home);
            ensure!(
                context.home.exposed()?.is_empty(),
                "other users can open the home folder, or a secret in it"
            );
            host.lack_of_space().map_or(Ok(host.describe()), |says| Err(anyhow!("{says}")))
        };
        let mut probes = vec![
            probe("config", "then run this again", configuration),
            probe("machine", "the home needs room, and mode 700", machine),
        ];
        probes.extend(live_probes(context).unwrap_or_default());
        let (home, now, secrets) =
            (&context.home, context.fixed_now, &secrets::all(context).unwrap_or_default());
        let check = |(name, fix, look): Probe<'_>| {
            let seen = look(&Context::new(home.clone(), now))
                .map_err(|error| anyhow!(for_pasting(&format!("{error:#}"), secrets)));
            Check::new(&name, &fix, seen.map(|well| (well, Vec::new())))
        };
        Ok(Verified::of(thread::scope(|scope| {
            let looking =
                Vec::from_iter(probes.into_iter().map(|probe| scope.spawn(move || check(probe))));
            looking.into_iter().map(hub::join).collect()
        })))
    }
}
