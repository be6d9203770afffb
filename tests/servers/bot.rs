//! What the stand-ins for Discord and Telegram have in common: the owner's side of a chat.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::Value;

use super::web::Web;
use crate::harness::{Hub, Running};

pub const TOKEN: &str = "4711:the-bot-token";
pub const OWNER: u64 = 1001;
pub const STRANGER: u64 = 2002;

#[derive(Clone, Debug, Default)]
pub struct Sent {
    pub id: u64,
    /// As the owner reads it.
    pub text: String,
    /// Each label with its data.
    pub buttons: Vec<(String, String)>,
}

pub enum Said<'a> {
    Text(&'a str),
    Forwarded(&'a str),
    Tap(&'a str),
    File(&'a str, &'a [u8]),
    Voice(&'a [u8]),
}

#[derive(Default)]
pub struct State {
    /// The messages and edits that the owner has not read yet.
    pub unread: VecDeque<Sent>,
    /// Telegram's updates, or the events of Discord's session.
    pub events: Vec<Value>,
    /// Discord's messages, the bot's too.
    pub history: Vec<Value>,
    pub files: Vec<Vec<u8>>,
    /// Each takes the place of the next request whose path ends so: its reply, and whether it is carried out.
    pub faults: Vec<(&'static str, Vec<u8>, bool)>,
    /// What the hub did against the contract.
    pub breaches: Vec<String>,
    pub identifies: usize,
    pub resumes: usize,
    /// The gateway's next close code. With 0 it just hangs up.
    pub closing: Option<u16>,
    pub last_id: u64,
    pub now: jiff::Timestamp,
}

pub type Shared = Arc<(Mutex<State>, Condvar)>;

pub struct Bot {
    pub service: &'static str,
    pub web: Web,
    pub shared: Shared,
    pub put: fn(&mut State, u64, &Said<'_>),
}

impl State {
    pub fn require(&mut self, holds: bool, rule: &str) {
        self.breaches.extend((!holds).then(|| rule.to_owned()));
    }

    pub fn fault(&mut self, path: &str) -> Option<(Vec<u8>, bool)> {
        let (_, reply, is_carried_out) =
            self.faults.remove(self.faults.iter().position(|(end, ..)| path.ends_with(end))?);
        Some((reply, is_carried_out))
    }
}

pub fn file_reply(bytes: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", bytes.len()).as_bytes(), bytes]
        .concat()
}

pub fn daemon(hub: &Hub) -> Running {
    let log =
        std::fs::File::options().create(true).append(true).open(hub.path("daemon.log")).unwrap();
    Running(hub.command(&["daemon"]).stdout(Stdio::null()).stderr(log).spawn().unwrap())
}

impl Bot {
    pub fn both() -> [Self; 2] {
        [super::telegram::start(), super::discord::start()]
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    /// Adds the bot, starts the daemon and pairs the owner.
    pub fn pair(&self, hub: &mut Hub) -> Running {
        self.state().now = hub.now.parse().unwrap();
        hub.variables.insert("BOT_TOKEN", TOKEN.into());
        let added = hub.json(&[
            "chat",
            "add",
            self.service,
            "--url",
            &self.web.url,
            "--secret-env",
            "BOT_TOKEN",
        ]);
        let daemon = daemon(hub);
        self.until(|state| self.service == "telegram" || state.identifies > 0);
        self.send(STRANGER, Said::Text("000000000000"));
        assert!(self.ask(added["code"].as_str().unwrap()).text.contains("paired"));
        // A daemon that is killed before it has noted this would send it again.
        let ledger = chat::Ledger::open(&hub.path("home/chat.db")).unwrap();
        crate::harness::until(|| {
            [chat::Service::Telegram, chat::Service::Discord]
                .iter()
                .all(|service| ledger.unsent(*service).unwrap() == 0)
        });
        daemon
    }

    pub fn send(&self, user: u64, said: Said<'_>) {
        (self.put)(&mut self.state(), user, &said);
        self.shared.1.notify_all();
    }

    #[track_caller]
    pub fn until(&self, holds: impl Fn(&State) -> bool) {
        let (state, waited) = self
            .shared
            .1
            .wait_timeout_while(self.state(), Duration::from_secs(60), |state| !holds(state))
            .unwrap();
        let breaches = state.breaches.clone();
        drop(state);
        assert!(!waited.timed_out() && breaches.is_empty(), "{}: {breaches:?}", self.service);
    }

    #[track_caller]
    pub fn next(&self) -> Sent {
        self.until(|state| !state.unread.is_empty());
        self.state().unread.pop_front().unwrap()
    }

    #[track_caller]
    pub fn ask(&self, text: &str) -> Sent {
        self.send(OWNER, Said::Text(text));
        self.next()
    }

    #[track_caller]
    pub fn tap(&self, message: &Sent, label: &str) -> Sent {
        self.send(OWNER, Said::Tap(message.data(label)));
        self.next()
    }

    /// Approves a card, and gives what it ends up saying.
    #[track_caller]
    pub fn approve(&self, card: &Sent) -> Sent {
        let mut edit = self.tap(card, "Approve");
        while edit.id == card.id && !edit.text.contains("\n\n") {
            edit = self.next();
        }
        edit
    }
}

impl Sent {
    #[track_caller]
    pub fn data(&self, label: &str) -> &str {
        &self
            .buttons
            .iter()
            .find(|(own, _)| own == label)
            .unwrap_or_else(|| panic!("no {label} on {self:?}"))
            .1
    }
}
