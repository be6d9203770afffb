//! Flights, stays and reservations that mail tells of.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use crate::calendar::Time;
use crate::store::Store;
use crate::{Clock, Result, Signal, attention};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Booking {
    /// What a later mail names it by. Without one, it is never replaced.
    pub reference: String,
    /// Tells apart the journeys under one reference.
    pub leg: String,
    /// Whom it is for, if the mail says.
    pub guest: String,
    pub title: String,
    pub location: String,
    /// A cancellation may name no time.
    pub start: Option<Time>,
    /// Of a stay, the day of leaving.
    pub end: Option<Time>,
    pub cancelled: bool,
}

impl Booking {
    pub fn span(&self, clock: &Clock) -> Option<Range<Timestamp>> {
        let start = self.start.as_ref()?;
        let end = match (start, self.end.as_ref().unwrap_or(start)) {
            (Time::Day(_), end) => clock.start_of(end.day(clock).checked_add(1.day()).ok()?),
            (_, end) if end.instant(clock) > start.instant(clock) => end.instant(clock),
            _ => start.instant(clock).checked_add(1.hour()).ok()?,
        };
        Some(start.instant(clock)..end)
    }
}

/// Those that overlap `span`, each with its mail. Only the firm that made one can change or cancel it.
pub fn within(
    store: &Store,
    span: &Range<Timestamp>,
    clock: &Clock,
) -> Result<Vec<(Signal, Booking)>> {
    let (all, mut mails) = (store.bookings(span)?, Vec::new());
    let overlaps = |booking: &Booking| {
        booking.span(clock).is_some_and(|own| own.start < span.end && own.end > span.start)
    };
    let wanted = Vec::from_iter(
        all.iter()
            .flat_map(|(_, bookings)| bookings)
            .filter(|booking| overlaps(booking))
            .map(|booking| booking.reference.to_lowercase()),
    );
    for (key, bookings) in all.iter().filter(|(_, bookings)| {
        bookings.iter().any(|booking| wanted.contains(&booking.reference.to_lowercase()))
    }) {
        let signal = store.signal(*key)?;
        let is_muted = store
            .decisions_on(*key)?
            .iter()
            .any(|decision| decision.action == crate::store::Action::Mute);
        let from = signal.mail().filter(|mail| !mail.suspect).and_then(|mail| mail.from.as_ref());
        if let (Some(from), false) = (from, is_muted || store.places(*key)?.has(crate::label::SPAM))
        {
            mails.push((attention::firm(from), signal, bookings));
        }
    }
    mails.sort_by_key(|(_, signal, _)| (signal.instant(), signal.key));
    let mut current = BTreeMap::<_, Vec<Leg<'_>>>::new();
    for (firm, signal, bookings) in &mails {
        // Cancellations first, so that what the same mail confirms stays.
        let (cancelled, confirmed): (Vec<_>, Vec<_>) =
            bookings.iter().partition(|booking| booking.cancelled);
        for booking in cancelled.into_iter().chain(confirmed) {
            let name = if booking.reference.is_empty() {
                format!("{} {:?}", booking.title, booking.start)
            } else {
                booking.reference.to_lowercase()
            };
            apply(current.entry((firm, name)).or_default(), signal, booking, clock);
        }
    }
    let legs = current.into_values().flatten().filter(|leg| overlaps(leg.booking));
    Ok(legs.map(|leg| (leg.mail.clone(), leg.booking.clone())).collect())
}

/// What stands under one reference, by the latest mail that spoke of it.
struct Leg<'a> {
    mail: &'a Signal,
    booking: &'a Booking,
    guests: BTreeSet<&'a str>,
}

fn apply<'a>(legs: &mut Vec<Leg<'a>>, mail: &'a Signal, booking: &'a Booking, clock: &Clock) {
    let (mut guests, guest) = (BTreeSet::new(), booking.guest.as_str());
    for at in meant(legs, mail, booking, clock).into_iter().rev() {
        let others_go =
            booking.cancelled && legs[at].guests.remove(guest) && !legs[at].guests.is_empty();
        if !others_go {
            guests.extend(legs.remove(at).guests);
        }
    }
    if !booking.cancelled {
        guests.extend(Some(guest).filter(|guest| !guest.is_empty()));
        legs.push(Leg { mail, booking, guests });
    }
}

/// Which of `legs` a booking replaces or cancels.
fn meant(legs: &[Leg<'_>], mail: &Signal, new: &Booking, clock: &Clock) -> BTreeSet<usize> {
    let start = |booking: &Booking| booking.start.as_ref().map(|start| start.instant(clock));
    let distance = |at: &usize| Some(start(legs[*at].booking)?.duration_until(start(new)?).abs());
    let nearest = |fits: &dyn Fn(&Booking) -> bool| {
        (0..legs.len())
            .filter(|at| legs[*at].mail.key != mail.key && fits(legs[*at].booking))
            .min_by_key(distance)
    };
    let same =
        legs.iter().position(|old| old.booking.leg == new.leg && old.booking.start == new.start);
    if same.is_none() && new.leg.is_empty() && new.start.is_none() {
        return (0..legs.len()).collect();
    }
    if let Some(at) =
        same.or(nearest(&|old| old.leg == new.leg || old.leg.is_empty() || new.leg.is_empty()))
    {
        return [at].into();
    }
    // A journey that now goes another way still starts or ends where it did.
    (0..2)
        .filter_map(|end| {
            nearest(&|old| old.leg.split('>').nth(end) == new.leg.split('>').nth(end))
        })
        .collect()
}
