//! The loop that starts what is due, and watches. It does no long work itself.

pub mod plan;
mod reminders;
pub mod watch;

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use chat::Ledger;
use hub::files::Lock;
use jiff::{SignedDuration, Timestamp};
use jobs::History;
use net::secret::Secret;
use plan::Job;
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::Context;
use crate::errand::{Done, Errand};
use crate::home::Home;
use crate::registry::Caller;
use crate::talk::Talk;

const LONGEST_SLEEP: Duration = Duration::from_secs(15);
/// How long a job waits for those whose results it works on.
const STAGE_PATIENCE: Duration = Duration::from_secs(20);
/// A long import changes the store all the time.
const PAGES_AT_MOST_EVERY: SignedDuration = SignedDuration::from_secs(30);
/// Telegram keeps a message for this long.
pub const LONG_OUTAGE: SignedDuration = SignedDuration::from_hours(24);
/// The ledger's fact with the start and end of an outage that the owner has not been told of.
pub const OUTAGE: &str = "outage";

pub fn log(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", hub::text::clean(line));
}

/// What all of the daemon's threads know.
pub struct Shared {
    pub home: Home,
    /// `HUB_NOW`, from which its clock then runs.
    origin: Option<Timestamp>,
    started: Instant,
    is_stopped: AtomicBool,
    events: mpsc::Sender<Event>,
}

pub enum Event {
    Ended(String, Done),
    /// The owner has changed something from chat.
    Changed,
    Stop,
}

impl Shared {
    pub fn fixed_now(&self) -> Option<Timestamp> {
        self.origin.map(|origin| origin + Duration::from_secs(self.started.elapsed().as_secs()))
    }

    pub fn now(&self) -> Timestamp {
        self.fixed_now().unwrap_or_else(Timestamp::now)
    }

    pub fn context(&self) -> Context {
        Context::new(self.home.clone(), self.fixed_now())
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    pub fn tell(&self, event: Event) {
        let _ = self.events.send(event);
    }
}

struct Running {
    job: Job,
    key: i64,
    since: Instant,
    /// Its last run hung, so nothing waits for it.
    is_suspect: bool,
}

pub struct Daemon {
    shared: Arc<Shared>,
    events: mpsc::Receiver<Event>,
    history: History,
    ledger: Ledger,
    running: BTreeMap<String, Running>,
    /// The store's sequence number when the pages were last begun. `None` if they are known to be behind.
    rendered: Option<hub::Seq>,
    /// The pages have been made, and no ping has said so yet.
    owes_ping: bool,
    ping: Option<thread::JoinHandle<()>>,
    _alone: Lock,
}

pub fn is_running(home: &Home) -> Result<bool> {
    Ok(Lock::attempt(&home.lock("daemon"))?.is_none())
}

impl Daemon {
    pub fn new(context: &Context) -> Result<Self> {
        context.require_home()?;
        crate::host::prefer_small_pages();
        let home = context.home.clone().unattended();
        // Whoever asks whether it runs holds the lock for an instant.
        let attempt = |_| {
            Lock::attempt(&home.lock("daemon")).transpose().or_else(|| {
                thread::sleep(Duration::from_millis(20));
                None
            })
        };
        let alone =
            (0..5).find_map(attempt).context("a daemon is already running for this home")??;
        let (sender, events) = mpsc::channel();
        let shared = Shared {
            home,
            origin: context.fixed_now,
            started: Instant::now(),
            is_stopped: false.into(),
            events: sender,
        };
        let (history, ledger) =
            (History::open(&shared.home.jobs())?, Ledger::open(&shared.home.chat())?);
        history.drop_unfinished()?;
        shared.context().clock()?;
        let rendered =
            shared.context().store().ok().and_then(|store| Some(store.position().ok()?.seq));
        Ok(Self {
            shared: Arc::new(shared),
            events,
            history,
            ledger,
            running: BTreeMap::new(),
            rendered,
            owes_ping: false,
            ping: None,
            _alone: alone,
        })
    }

    /// Until it is told to stop.
    pub fn run(mut self) -> Result<()> {
        let (shared, mut signals) = (
            Arc::clone(&self.shared),
            signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP])?,
        );
        thread::spawn(move || signals.forever().for_each(|_| shared.tell(Event::Stop)));
        let (alive, beats) = mpsc::channel();
        // launchd has no watchdog, but starts again what ends.
        thread::spawn(move || {
            loop {
                match beats.recv_timeout(20 * LONGEST_SLEEP) {
                    Ok(()) => drop(sd_notify::notify(&[NotifyState::Watchdog])),
                    Err(mpsc::RecvTimeoutError::Timeout) => std::process::abort(),
                    Err(_) => break,
                }
            }
        });
        let (mut talk, mut complaint) = (Talk::start(&self.shared), String::new());
        let mut reminders = reminders::Reminders::default();
        let _ = sd_notify::notify(&[NotifyState::Ready]);
        loop {
            // Chat that has come to a stop is mended by a restart.
            if talk.is_answering() {
                let _ = alive.send(());
            }
            let context = self.shared.context();
            let started = self.start_due(&context, &[]);
            let reminder = reminders.post_due(&context, &self.ledger);
            let watched = self.watch(&context).and(talk.follow(&context, &self.ledger));
            drop(context);
            let sleep = started.as_ref().map_or(LONGEST_SLEEP, |sleep| *sleep);
            let sleep = sleep.min(reminder.ok().flatten().unwrap_or(sleep));
            // A full disk fails every pass in the same words.
            let trouble =
                started.and(watched).err().map(|error| format!("{error:#}")).unwrap_or_default();
            if trouble != std::mem::replace(&mut complaint, trouble.clone()) && !trouble.is_empty()
            {
                log(&trouble);
            }
            let events = Vec::from_iter(
                self.events.recv_timeout(sleep).into_iter().chain(self.events.try_iter()),
            );
            for event in events {
                match event {
                    Event::Ended(name, done) => {
                        self.end(&name, &done).unwrap_or_else(|error| log(&format!("{error:#}")))
                    }
                    Event::Changed => self.rendered = None,
                    Event::Stop => {
                        let _ = sd_notify::notify(&[NotifyState::Stopping]);
                        self.shared.is_stopped.store(true, Ordering::Relaxed);
                        net::child::end_all();
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Runs what is due, sends what that gives, and ends. Gives the jobs that ran.
    pub fn once(mut self) -> Result<Vec<String>> {
        let mut ran = Vec::new();
        loop {
            let sleep = self.start_due(&self.shared.context(), &ran)?;
            if self.running.is_empty() {
                break;
            }
            if let Ok(Event::Ended(name, done)) = self.events.recv_timeout(sleep) {
                self.end(&name, &done)?;
                ran.push(name);
            }
        }
        let context = self.shared.context();
        reminders::Reminders::default().post_due(&context, &self.ledger)?;
        self.watch(&context)?;
        crate::talk::deliver_now(&context, &self.ledger)?;
        self.ping.take().map(thread::JoinHandle::join);
        Ok(ran)
    }

    /// Gives the time until the next is due.
    fn start_due(&mut self, context: &Context, except: &[String]) -> Result<Duration> {
        let (config, clock) = (context.config()?, context.clock()?);
        let mut jobs = plan::jobs(config);
        jobs.sort_by_key(|job| job.stage);
        self.pulse(clock.now, &jobs)?;
        let (seq, mut sleep) = (
            context.store().ok().and_then(|store| Some(store.position().ok()?.seq)),
            LONGEST_SLEEP,
        );
        for job in jobs.into_iter().filter(|job| !except.contains(&job.name)) {
            let (Ok(Some(mut next)), false) = (
                job.next(&self.history, &config.daemon, clock),
                self.running.contains_key(&job.name),
            ) else {
                continue;
            };
            let last = self.history.last_ended(&job.name)?;
            if let Some(last) =
                last.as_ref().filter(|_| job.name == plan::PAGES && seq != self.rendered)
            {
                next = next.min(last.started + PAGES_AT_MOST_EVERY);
            }
            let is_before = |other: &&Running| {
                other.job.stage.is_some() && other.job.stage < job.stage && !other.is_suspect
            };
            let held = self
                .running
                .values()
                .filter(is_before)
                .filter_map(|other| STAGE_PATIENCE.checked_sub(other.since.elapsed()))
                .max();
            // The clock counts whole seconds, and the sleep should end on one.
            let into_second = self
                .shared
                .origin
                .map_or(Timestamp::now().subsec_nanosecond().unsigned_abs(), |_| {
                    self.shared.started.elapsed().subsec_nanos()
                });
            let wait = (next > clock.now).then(|| {
                clock
                    .now
                    .duration_until(next)
                    .unsigned_abs()
                    .saturating_sub(Duration::from_nanos(into_second.into()))
            });
            if let Some(wait) = wait.or(held) {
                sleep = sleep.min(wait);
                continue;
            }
            if job.name == plan::PAGES {
                self.rendered = seq;
            }
            // A capture that a restart cut off from its answer is due again, and must not be made twice.
            let captures = crate::cli::parse(&job.words).is_ok_and(|(entry, _)| {
                entry.class == crate::registry::Class::Capture && entry.keeps_receipt
            });
            let errand = Errand {
                once: captures.then(|| format!("job {} {next}", job.name)),
                alone: Some(job.name.clone()),
                ..Errand::new(Caller::Schedule, &job.words, job.deadline, self.shared.fixed_now())
            };
            let (key, name, shared) = (
                self.history.start(&job.name, clock.now)?,
                job.name.clone(),
                Arc::clone(&self.shared),
            );
            thread::Builder::new()
                .spawn(move || shared.tell(Event::Ended(name, errand.send(&shared.home))))?;
            let is_suspect = last.is_some_and(|last| Done::is_late(last.error.as_deref()));
            self.running
                .insert(job.name.clone(), Running { job, key, since: Instant::now(), is_suspect });
        }
        Ok(sleep)
    }

    fn pulse(&self, now: Timestamp, jobs: &[Job]) -> Result<()> {
        let last = self.history.last_pulse()?;
        if let Some(last) = last.filter(|last| last.duration_until(now) > LONG_OUTAGE) {
            let earlier: Option<[Timestamp; 2]> = self.ledger.fact(OUTAGE)?;
            self.ledger.set_fact(OUTAGE, [earlier.map_or(last, |[start, _]| start), now])?;
        }
        if last.is_none_or(|last| last.duration_until(now).as_mins() != 0) {
            self.history.pulse(now)?;
            self.ledger.tidy(now)?;
        }
        Ok(self.history.meet(&Vec::from_iter(jobs.iter().map(|job| job.name.as_str())), now)?)
    }

    fn end(&mut self, name: &str, done: &Done) -> Result<()> {
        let Some(Running { job, key, since, .. }) = self.running.remove(name) else {
            return Ok(());
        };
        self.history.end(key, since.elapsed().as_secs_f64(), done.error.as_deref(), &done.log)?;
        self.owes_ping |= name == plan::PAGES && done.error.is_none();
        if job.send && done.error.is_none() {
            let (context, now) = (self.shared.context(), self.shared.now());
            self.ledger.post(
                &context.config()?.services(),
                &format!("job {name} {now}"),
                &done.message,
                now,
                Some(LONG_OUTAGE),
            )?;
        }
        Ok(())
    }

    fn watch(&mut self, context: &Context) -> Result<()> {
        let (problems, is_failing) =
            watch::problems(context, &self.history, &self.ledger, &plan::jobs(context.config()?))?;
        watch::tell(context, &self.history, &self.ledger, &problems)?;
        crate::work::reconcile(context, &self.history)?;
        let address = context.home.ping_address();
        if std::mem::take(&mut self.owes_ping) && !is_failing && address.exists() {
            let ping = move || {
                Secret::File
                    .read(&address)
                    .and_then(|url| watch::ping(&url))
                    .unwrap_or_else(|error| log(&format!("the ping failed: {error}")))
            };
            self.ping = Some(thread::spawn(ping));
        }
        Ok(())
    }
}
