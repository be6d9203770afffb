//! The threads that are judged, read and laid out side by side.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{LazyLock, mpsc};

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};

use super::WINDOW;
use super::owner::{Owner, name_words};
use super::rules::audience::{self, Addressee};
use super::rules::firm;
use super::wording::{Cue, Text};
use crate::mail::{self, Mail, Origin, Person};
use crate::store::{Arrival, Places, Store};
use crate::{Clock, Key, Kind, Result, Signal, label, quotes};

/// Of a longer thread, only the end is read.
const MOST_READ: usize = 25;

/// The names of mailboxes that stand for a firm.
const COUNTERS: &str = "info hello service services support help care team mail contact kontakt contacto office admin \
    account accounts book booking bookings reservations stay tickets boxoffice order orders shop store sales login \
    security verify auth invoice invoices bills statements payments renewals notices members appointments reminders \
    shipping tracking delivery docs sign welcome customerservice rechnung buchung versand termine sicherheit \
    compta facture factures commande reservas pedidos facturas";

/// One mail of a thread.
pub struct Letter {
    pub signal: Signal,
    pub mail: Mail,
    pub from: Person,
    pub date: Timestamp,
    /// The owner's day on which it was written.
    pub day: Date,
    pub arrival: Arrival,
    pub places: Places,
    /// Whether the owner wrote it.
    pub own: bool,
    /// Why it is part of the story, but no reason for an item.
    pub closed: Option<&'static str>,
    /// Without quotes and signature.
    pub typed: String,
    pub text: Text,
    /// One for each sentence of the text.
    pub addressees: Vec<Addressee>,
}

pub struct Thread {
    /// All of its mail up to now, oldest first.
    pub members: Vec<Signal>,
    /// The last of them, without drafts.
    pub letters: Vec<Letter>,
}

pub struct Desk<'a> {
    pub store: &'a Store,
    pub clock: &'a Clock,
    pub owner: Owner,
    pub threads: BTreeMap<Key, Thread>,
    /// How many mails are recent or still watched.
    pub checked: usize,
    /// In how many threads each keyword is.
    spread: OnceCell<HashMap<String, usize>>,
    /// Each letter as its thread and its place in it.
    piles: OnceCell<HashMap<Pile, Vec<(Key, usize)>>>,
}

/// The letters that have something in common, so that no rule has to look through them all.
#[derive(PartialEq, Eq, Hash)]
pub enum Pile {
    /// By the sender's firm.
    Received(String),
    /// By recipient.
    Sent(String),
    /// They say that something is paid, by firm and by sum.
    Paid(String),
    /// They say that something is settled, by sender.
    Resolved(String),
    Meeting(String),
}

/// Senders' clocks run a little fast.
pub fn latest(clock: &Clock) -> Timestamp {
    clock.now + SignedDuration::from_mins(15)
}

pub fn recent_mail(store: &Store, clock: &Clock) -> Result<Vec<Signal>> {
    store.dated_between(Kind::Mail, clock.now - WINDOW, latest(clock))
}

impl<'a> Desk<'a> {
    /// The threads with recent or watched mail, and the thread `also`.
    pub fn lay(
        store: &'a Store,
        clock: &'a Clock,
        addresses: &[String],
        also: Option<Key>,
    ) -> Result<Self> {
        let (mut current, watched) = (recent_mail(store, clock)?, store.watched()?);
        let recent: BTreeSet<Key> = current.iter().map(|signal| signal.key).collect();
        for &key in watched.keys().filter(|key| !recent.contains(key)) {
            current.push(store.signal(key)?);
        }
        let owner = Owner::learn(
            store,
            addresses,
            &current.iter().filter_map(Signal::mail).collect::<Vec<_>>(),
        )?;
        let documents: BTreeSet<Key> =
            current.iter().map(|signal| signal.document).chain(also).collect();
        let (finished, read) = mpsc::channel();
        // Other cores read the words while this one fetches the next thread.
        rayon::in_place_scope(|scope| {
            for document in documents {
                let mut members = store.members(document)?;
                members.retain(|signal| signal.instant().is_some_and(|date| date <= latest(clock)));
                members.sort_by_key(|signal| (signal.instant(), signal.key));
                let mut letters = Vec::new();
                for signal in &members[members.len().saturating_sub(MOST_READ)..] {
                    let arrival = watched.get(&signal.key);
                    let is_old = !recent.contains(&signal.key) && arrival.is_none();
                    letters.extend(Letter::new(store, clock, &owner, signal, arrival, is_old)?);
                }
                let (finished, owner) = (&finished, &owner);
                scope.spawn(move |_| {
                    letters.iter_mut().for_each(|letter| letter.read(owner));
                    _ = finished.send((document, Thread { members, letters }));
                });
            }
            Result::<()>::Ok(())
        })?;
        let threads = read.try_iter().collect();
        Ok(Self {
            store,
            clock,
            owner,
            threads,
            checked: current.len(),
            spread: OnceCell::new(),
            piles: OnceCell::new(),
        })
    }

    pub fn pile(&self, pile: Pile) -> impl Iterator<Item = &Letter> {
        let piles = self.piles.get_or_init(|| {
            let mut piles = HashMap::<_, Vec<_>>::new();
            for (document, thread) in &self.threads {
                for (at, letter) in thread.letters.iter().enumerate() {
                    letter
                        .piles()
                        .into_iter()
                        .for_each(|pile| piles.entry(pile).or_default().push((*document, at)));
                }
            }
            piles
        });
        piles
            .get(&pile)
            .into_iter()
            .flatten()
            .map(|(document, at)| &self.threads[document].letters[*at])
    }

    /// The mail in `pile` that was written after `letter`, in other threads.
    pub fn later_elsewhere(&self, letter: &Letter, pile: Pile) -> impl Iterator<Item = &Letter> {
        let (document, date) = (letter.signal.document, letter.date);
        self.pile(pile).filter(move |other| other.date >= date && other.signal.document != document)
    }

    /// Whether so few threads have a keyword that two with it may be about one matter.
    pub fn is_rare(&self, keyword: &str) -> bool {
        let spread = self.spread.get_or_init(|| {
            let mut spread = HashMap::new();
            for thread in self.threads.values() {
                let words: BTreeSet<&String> =
                    thread.letters.iter().flat_map(|letter| letter.text.keywords()).collect();
                words.into_iter().for_each(|word| *spread.entry(word.to_owned()).or_default() += 1);
            }
            spread
        });
        spread.get(keyword).is_none_or(|threads| *threads <= 3 + self.threads.len() / 100)
    }

    pub fn letters(&self) -> impl Iterator<Item = &Letter> {
        self.threads.values().flat_map(|thread| &thread.letters)
    }
}

impl Letter {
    fn new(
        store: &Store,
        clock: &Clock,
        owner: &Owner,
        signal: &Signal,
        arrival: Option<&Arrival>,
        is_old: bool,
    ) -> Result<Option<Self>> {
        let places = store.places(signal.key)?;
        let (Some(mail), Some(date), false) =
            (signal.mail(), signal.instant(), places.has(label::DRAFTS))
        else {
            return Ok(None);
        };
        let from =
            mail.from.clone().unwrap_or(Person { name: "Someone".into(), address: String::new() });
        let closed = [
            (is_old, "It was more than 14 days old when it was imported, or has long been settled"),
            (signal.removed, "It was deleted"),
            (places.discarded(), "It is in Spam or Trash"),
            (places.has(label::ANSWERED), "Your mail program marks it as answered"),
        ];
        Ok(Some(Self {
            own: owner.is(&from) && !mail.suspect,
            day: clock.dated(date).wall_clock().date(),
            arrival: arrival.copied().unwrap_or(Arrival { at: clock.now, is_backlog: true }),
            closed: closed.into_iter().find_map(|(is, why)| is.then_some(why)),
            typed: store.body(signal.key)?.text,
            text: Text::default(),
            addressees: Vec::new(),
            signal: signal.clone(),
            mail: mail.clone(),
            from,
            date,
            places,
        }))
    }

    fn read(&mut self, owner: &Owner) {
        if self.mail.origin != Origin::Bounce {
            self.typed = quotes::typed(&self.typed);
        }
        let forwarded = [
            "Forwarded message",
            "Begin forwarded message",
            "Weitergeleitete Nachricht",
            "Message transféré",
            "Mensaje reenviado",
        ];
        // `contains` is many times faster than `find`, and few mails have one.
        let present = forwarded.iter().filter(|mark| self.typed.contains(*mark));
        let start = present.filter_map(|mark| self.typed.find(mark)).min();
        // What was forwarded counts only if the note above it hands it over.
        if let Some(start) =
            start.filter(|&start| !hands_over(&Text::read("", &self.typed[..start], self.day)))
        {
            self.typed.truncate(start);
        }
        if self.is_personal() {
            self.typed = without_signature(&self.typed, &self.from);
        }
        // A reply's subject is what somebody else wrote.
        let subject = if self.is_reply() { "" } else { &self.signal.title };
        self.text = Text::read(subject, &self.typed, self.day);
        self.addressees = audience::addressees(self, owner);
    }

    fn piles(&self) -> Vec<Pile> {
        let mut piles = Vec::new();
        if self.is_doubtful() {
            return piles;
        }
        piles.extend(self.mail.meeting.iter().map(|meeting| Pile::Meeting(meeting.uid.clone())));
        if self.own {
            piles.extend(self.recipients().map(|to| Pile::Sent(to.address.clone())));
        } else {
            piles.push(Pile::Received(firm(&self.from)));
        }
        if self.text.stating(Cue::Paid).is_some() && self.text.stating(Cue::FailedPayment).is_none()
        {
            piles.extend(self.text.amounts().into_iter().chain([firm(&self.from)]).map(Pile::Paid));
        }
        piles.extend(
            self.text.stating(Cue::Resolved).map(|_| Pile::Resolved(self.from.address.clone())),
        );
        piles
    }

    /// Spam and forgeries settle nothing.
    pub fn is_doubtful(&self) -> bool {
        self.places.has(label::SPAM)
            || (self.mail.suspect && self.mail.origin != Origin::Discussion)
    }

    pub fn is_forward(&self) -> bool {
        let prefix = self.signal.title.split(':').next().unwrap_or_default().trim().to_lowercase();
        ["fwd", "fw", "wg", "tr", "rv"].contains(&prefix.as_str())
    }

    /// Whether a person wrote it from a mailbox of their own, and not a firm from its counter.
    pub fn is_personal(&self) -> bool {
        static WORDS: LazyLock<HashSet<&str>> =
            LazyLock::new(|| COUNTERS.split_whitespace().collect());
        let mailbox = self.from.address.split('@').next().unwrap_or_default();
        let is_counter = mailbox.split(['-', '_', '.', '+']).any(|word| WORDS.contains(word));
        matches!(self.mail.origin, Origin::Person | Origin::Discussion) && !is_counter
    }

    pub fn is_reply(&self) -> bool {
        mail::topic(&self.signal.title) != self.signal.title.trim()
    }

    pub fn recipients(&self) -> impl Iterator<Item = &Person> {
        self.mail.to.iter().chain(&self.mail.cc)
    }

    pub fn is_for(&self, person: &Person) -> bool {
        self.recipients().any(|to| to.address == person.address)
    }

    /// The first day that it names from the day of writing on.
    pub fn first_day(&self) -> Option<Date> {
        let coming = || self.text.days().filter(|named| named.day >= self.day);
        let deadline = coming().filter(|named| named.is_deadline).map(|named| named.day).min();
        deadline.or(coming().map(|named| named.day).min())
    }

    /// The last day that it names, if that is not before the day of writing.
    pub fn last_day(&self) -> Option<Date> {
        self.text.days().map(|named| named.day).max().filter(|day| *day >= self.day)
    }
}

/// Few people mark their signature. It starts at the line that starts with their whole name.
fn without_signature(typed: &str, author: &Person) -> String {
    let name = name_words(&author.name);
    let is_signature = |line: &str| {
        let words = name_words(&line[..line.floor_char_boundary(40)]);
        let opens_with_name = line
            .split([' ', ','])
            .next()
            .is_some_and(|first| !name_words(first).is_disjoint(&name));
        opens_with_name
            && name.intersection(&words).count() > 1
            && line.len() < 80
            && !line.ends_with(['.', '?', ':'])
    };
    let mut lines = typed.trim().lines();
    let first = lines.next();
    first
        .into_iter()
        .chain(lines.take_while(|line| !is_signature(line.trim())))
        .collect::<Vec<_>>()
        .join("\n")
}

fn hands_over(note: &Text) -> bool {
    let is_plain = [Cue::Social, Cue::NoAnswer, Cue::Courtesy, Cue::Intent]
        .into_iter()
        .all(|cue| note.with(cue).is_none());
    is_plain && note.sentences.len() < 4
}
