//! Flights, stays and reservations that mail tells of.

use std::collections::BTreeMap;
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
            .map(|booking| &booking.reference),
    );
    for (key, bookings) in all
        .iter()
        .filter(|(_, bookings)| bookings.iter().any(|booking| wanted.contains(&&booking.reference)))
    {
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
    let mut current = BTreeMap::<_, Vec<(&Signal, &Booking)>>::new();
    for (firm, signal, bookings) in &mails {
        for booking in bookings.iter() {
            let name = if booking.reference.is_empty() {
                format!("{} {:?}", booking.title, booking.start)
            } else {
                booking.reference.to_lowercase()
            };
            let legs = current.entry((firm, name)).or_default();
            // A journey that now goes another way still starts or ends where it did.
            let shares_end = |old: &Booking| {
                old.leg.split('>').zip(booking.leg.split('>')).any(|(one, other)| one == other)
            };
            let is_replaced = |(mail, old): &(&Signal, &Booking)| match mail.key == signal.key {
                true => old.leg == booking.leg && old.start == booking.start,
                false => booking.leg.is_empty() || old.leg.is_empty() || shares_end(old),
            };
            legs.retain(|leg| !is_replaced(leg));
            legs.extend((!booking.cancelled).then_some((signal, booking)));
        }
    }
    Ok(current
        .into_values()
        .flatten()
        .filter(|(_, booking)| overlaps(booking))
        .map(|(signal, booking)| (signal.clone(), booking.clone()))
        .collect())
}
