//! The daemon's chat: for each service a thread that listens and one that sends, and one that answers for all.

mod command;
mod conversation;
pub mod layout;
mod reply;

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use chat::{Failure, Inbound, Ledger, Listener, Message, Service, Transport};
pub use command::words;
use reply::Exchange;

use crate::Context;
use crate::daemon::{Shared, log};

/// Before a file's name, in the note that it is found by.
pub const KEPT_AS: &str = "Kept as files/";

/// Slow requests beyond this many wait their turn. Quick ones never wait for them.
const MOST_AT_ONCE: usize = 4;
const MOST_TRIES: u32 = 3;

/// Wakes a thread. Rings that it has not heard yet count as one.
#[derive(Clone)]
struct Bell(mpsc::SyncSender<()>);

impl Bell {
    fn new() -> (Self, mpsc::Receiver<()>) {
        let (sender, receiver) = mpsc::sync_channel(1);
        (Self(sender), receiver)
    }

    fn ring(&self) {
        let _ = self.0.try_send(());
    }
}

/// One service, while its settings stay the same.
struct Line {
    shared: Arc<Shared>,
    transport: Box<dyn Transport>,
    inbox: Bell,
    outbox: Bell,
    is_closed: AtomicBool,
}

impl Listener for Line {
    fn now(&self) -> jiff::Timestamp {
        self.shared.now()
    }

    fn wake(&self) {
        self.inbox.ring();
    }

    fn is_stopped(&self) -> bool {
        self.shared.is_stopped() || self.is_closed.load(Ordering::Relaxed)
    }

    fn commands(&self) -> Vec<(String, String)> {
        command::menu()
    }
}

/// What the threads that answer have in common.
struct Switchboard {
    shared: Arc<Shared>,
    lines: Mutex<BTreeMap<Service, Arc<Line>>>,
    /// The ids of the slow requests that are under way.
    busy: Mutex<HashSet<String>>,
    inbox: Bell,
    /// When the thread that answers last finished with a message, or found none.
    answered: Mutex<Instant>,
    /// To the thread that enters each sent message in the record, which may have to wait for the store.
    sent: mpsc::Sender<String>,
}

fn hold<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A service's settings, and when its token was saved.
type Setup = (chat::Settings, Option<SystemTime>);

pub struct Talk {
    board: Arc<Switchboard>,
    listeners: BTreeMap<Service, (Setup, JoinHandle<()>)>,
}

pub fn connect(context: &Context, service: Service) -> Result<Box<dyn Transport>> {
    let settings = context.config()?.chat.get(&service);
    let settings =
        settings.ok_or_else(|| anyhow::anyhow!("run `hub chat add {}` first", service.name()))?;
    Ok(service.connect(settings, settings.token.read(&context.home.chat_token(service))?)?)
}

/// A message's name starts with what it is. That of a reply starts with its service.
fn for_record(service: Service, name: &str) -> String {
    let what = name.split(' ').next().filter(|what| *what != service.name());
    format!("{} on {}", what.unwrap_or("reply"), service.name())
}

/// For a run that has no threads to send.
pub fn deliver_now(context: &Context, ledger: &Ledger) -> Result<()> {
    for service in context.config()?.services() {
        if ledger.unsent(service)? > 0 {
            ledger.deliver(&*connect(context, service)?, context.clock()?.now, &|name| {
                drop(context.record("message", &for_record(service, name)))
            })?;
        }
    }
    Ok(())
}

fn spawn(
    shared: &Shared,
    work: impl FnOnce(&Ledger) -> Result<()> + Send + 'static,
) -> JoinHandle<()> {
    let file = shared.home.chat();
    thread::spawn(move || {
        let outcome = Ledger::open(&file).map_err(Into::into).and_then(|ledger| work(&ledger));
        outcome.unwrap_or_else(|error| log(&format!("chat: {error:#}")));
    })
}

impl Talk {
    pub fn start(shared: &Arc<Shared>) -> Self {
        let ((inbox, rings), (sent, unrecorded), recording) =
            (Bell::new(), mpsc::channel(), Arc::clone(shared));
        thread::spawn(move || {
            while let Ok(first) = unrecorded.recv() {
                thread::sleep(Duration::from_millis(200));
                let (context, details) = (
                    recording.context(),
                    Vec::from_iter([first].into_iter().chain(unrecorded.try_iter())),
                );
                context
                    .store()
                    .and_then(|store| Ok(store.record(recording.now(), "message", &details)?))
                    .unwrap_or_else(|error| log(&format!("the record: {error:#}")));
            }
        });
        let board = Arc::new(Switchboard {
            shared: Arc::clone(shared),
            lines: Mutex::default(),
            busy: Mutex::default(),
            answered: Instant::now().into(),
            sent,
            inbox,
        });
        let own = Arc::clone(&board);
        spawn(shared, move |ledger| {
            rings.iter().for_each(|()| {
                own.answer_all(ledger).unwrap_or_else(|error| log(&format!("chat: {error:#}")))
            });
            Ok(())
        });
        Self { board, listeners: BTreeMap::new() }
    }

    /// It is asked for work every few seconds, and no quick request takes two minutes.
    pub fn is_answering(&self) -> bool {
        hold(&self.board.answered).elapsed() < Duration::from_mins(2)
    }

    /// Opens and closes lines as the configuration has them, and has each look for work.
    pub fn follow(&mut self, context: &Context, ledger: &Ledger) -> Result<()> {
        let saved = |service| {
            context.home.chat_token(service).metadata().and_then(|file| file.modified()).ok()
        };
        let wanted = BTreeMap::from_iter(
            context
                .config()?
                .chat
                .iter()
                .map(|(&service, settings)| (service, (settings.clone(), saved(service)))),
        );
        self.listeners.retain(|service, (setup, thread)| {
            wanted.get(service) == Some(setup) && !thread.is_finished()
        });
        for (_, line) in hold(&self.board.lines)
            .extract_if(.., |service, _| !self.listeners.contains_key(service))
        {
            line.is_closed.store(true, Ordering::Relaxed);
            line.outbox.ring();
        }
        for (service, setup) in wanted {
            if self.listeners.contains_key(&service)
                || ledger.trouble(service)?.is_some_and(|(_, is_fatal)| is_fatal)
            {
                continue;
            }
            let board = Arc::clone(&self.board);
            self.listeners.insert(
                service,
                (setup, spawn(&self.board.shared, move |ledger| board.listen(service, ledger))),
            );
        }
        self.board.inbox.ring();
        Ok(())
    }
}

impl Switchboard {
    fn listen(&self, service: Service, ledger: &Ledger) -> Result<()> {
        let transport = match connect(&self.shared.context(), service) {
            Ok(transport) => transport,
            Err(error) => {
                return Ok(ledger
                    .set_trouble(service, Some(&Failure::Passing(format!("{error:#}"), None)))?);
            }
        };
        let (outbox, rings) = Bell::new();
        let line = Arc::new(Line {
            shared: Arc::clone(&self.shared),
            transport,
            inbox: self.inbox.clone(),
            outbox,
            is_closed: false.into(),
        });
        hold(&self.lines).insert(service, Arc::clone(&line));
        let (own, sent) = (Arc::clone(&line), self.sent.clone());
        spawn(&self.shared, move |ledger| {
            while !own.is_stopped() {
                match ledger
                    .deliver(&*own.transport, own.now(), &|name| {
                        drop(sent.send(for_record(service, name)))
                    })
                    .unwrap_or(Some(Duration::from_secs(15)))
                {
                    Some(pause) => thread::sleep(pause),
                    None => drop(rings.recv()),
                }
            }
            Ok(())
        });
        self.inbox.ring();
        Ok(chat::keep_listening(&*line.transport, ledger, &*line)?)
    }

    fn answer_all(self: &Arc<Self>, ledger: &Ledger) -> Result<()> {
        *hold(&self.answered) = Instant::now();
        // Read first: one that ends after this is no longer unhandled, or is passed over.
        let busy = hold(&self.busy).clone();
        for inbound in ledger.unhandled()?.into_iter().filter(|inbound| !busy.contains(&inbound.id))
        {
            let Some(line) = hold(&self.lines).get(&inbound.service).cloned() else { continue };
            if !(Exchange { line: &line, ledger, inbound: &inbound, is_again: false }).is_slow() {
                answer(&line, ledger, &inbound)?;
                *hold(&self.answered) = Instant::now();
            } else if hold(&self.busy).len() < MOST_AT_ONCE {
                hold(&self.busy).insert(inbound.id.clone());
                let board = Arc::clone(self);
                spawn(&self.shared, move |ledger| {
                    let outcome = answer(&line, ledger, &inbound);
                    hold(&board.busy).remove(&inbound.id);
                    outcome.map(|()| board.inbox.ring())
                });
            }
        }
        hold(&self.lines).values().for_each(|line| line.outbox.ring());
        Ok(())
    }
}

fn answer(line: &Line, ledger: &Ledger, inbound: &Inbound) -> Result<()> {
    let tries = ledger.begin(inbound)?;
    let exchange =
        std::panic::AssertUnwindSafe(Exchange { line, ledger, inbound, is_again: tries > 1 });
    let reply = match tries {
        ..=MOST_TRIES => std::panic::catch_unwind(move || {
            let exchange = exchange;
            exchange.reply()
        })
        .unwrap_or_else(|_| Err(anyhow::anyhow!("this brought out a fault in hub"))),
        _ => Err(anyhow::anyhow!(
            "hub stopped three times while it worked on this, and has given it up"
        )),
    };
    // What a shutdown cut short is taken up at the next start.
    if !line.shared.is_stopped() {
        let reply = reply.unwrap_or_else(|error| {
            Some(Message::plain(&hub::text::capitalize(&format!("{error:#}"))))
        });
        ledger.finish(inbound, reply.as_ref(), line.now())?;
        line.outbox.ring();
    }
    Ok(())
}
