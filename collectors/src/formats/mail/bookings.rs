//! The bookings that a mail states for machines: in schema.org markup, or else in a calendar file.

use html5gum::{Token, Tokenizer};
use hub::bookings::Booking;
use hub::calendar::Time;
use hub::{Details, text};
use mail_parser::{Message, PartType};
use serde_json::{Value, json};

use crate::formats::{ics, iso_time};

const MOST: usize = 20;
const DEEPEST: usize = 200;

pub fn of(message: &Message<'_>) -> Vec<Booking> {
    let mut found = Vec::new();
    for part in &message.parts {
        // Few mails have any, and reading markup costs as much again as reading the text.
        if let PartType::Html(html) = &part.body
            && memchr::memmem::find(html.as_bytes(), b"schema.org").is_some()
            && html.contains("Reservation")
        {
            markup(html).iter().for_each(|item| gather(item, &mut found));
        }
    }
    if found.is_empty() {
        found.extend(
            super::origin::published_calendar(message).map(of_calendar).unwrap_or_default(),
        );
    }
    found.dedup();
    found.truncate(MOST);
    found
}

/// The JSON-LD of a page, and its microdata in the same shape.
fn markup(html: &str) -> Vec<Value> {
    /// An open element: its name, the property that it gives, and that property's value so far.
    type Open = (Vec<u8>, Option<String>, Value);
    fn close(open: &mut Vec<Open>, items: &mut Vec<Value>) {
        let Some((name, property, value)) = open.pop() else { return };
        match (property, open.iter_mut().rfind(|(.., around)| around.is_object())) {
            (Some(property), Some((.., around))) => around[property] = value,
            _ if name == b"script" => {
                items.extend(value.as_str().and_then(|json| serde_json::from_str(json).ok()))
            }
            _ => items.extend(value.is_object().then_some(value)),
        }
    }
    let (mut open, mut items) = (Vec::<Open>::new(), Vec::new());
    let mut emitter = html5gum::DefaultEmitter::default();
    emitter.naively_switch_states(true);
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) if open.len() < DEEPEST => {
                let attribute = |name: &str| {
                    tag.attributes
                        .get(name.as_bytes())
                        .map(|value| String::from_utf8_lossy(value).into_owned())
                };
                let (property, given) = (
                    attribute("itemprop"),
                    ["content", "datetime", "href"].into_iter().find_map(attribute),
                );
                let value = match attribute("itemtype") {
                    Some(kind) => json!({ "@type": kind }),
                    None if property.is_some() || tag.name.as_slice() == b"script" => {
                        given.clone().unwrap_or_default().into()
                    }
                    None => Value::Null,
                };
                let is_whole = value.is_string() && given.is_some()
                    || [&b"meta"[..], b"link", b"br", b"img", b"hr"].contains(&tag.name.as_slice());
                open.push((tag.name.to_vec(), property, value));
                is_whole.then(|| close(&mut open, &mut items));
            }
            Token::String(words) => {
                if let Some((.., Value::String(value))) =
                    open.iter_mut().rfind(|(.., value)| !value.is_null())
                {
                    value.push_str(&String::from_utf8_lossy(&words));
                }
            }
            Token::EndTag(tag) => {
                let at =
                    open.iter().rposition(|(name, ..)| *name == **tag.name).unwrap_or(open.len());
                (at..open.len()).for_each(|_| close(&mut open, &mut items));
            }
            _ => {}
        }
    }
    (0..open.len()).for_each(|_| close(&mut open, &mut items));
    items
}

fn gather(item: &Value, found: &mut Vec<Booking>) {
    let inner = [item, &item["@graph"], &item["subReservation"]]
        .into_iter()
        .filter_map(Value::as_array)
        .flatten();
    inner.for_each(|inner| gather(inner, found));
    found.extend(booking(item));
}

/// A text, a number, or the name of a thing.
fn name(value: &Value) -> String {
    let plain = value
        .as_str()
        .or(value["name"].as_str())
        .map(str::to_owned)
        .or(value.as_u64().map(|number| number.to_string()));
    text::shorten(&text::one_line(&plain.unwrap_or_default()), 80)
}

fn booking(item: &Value) -> Option<Booking> {
    let (kind, what) = (
        item["@type"].as_str()?.rsplit('/').next()?.strip_suffix("Reservation")?,
        &item["reservationFor"],
    );
    let first = |of: &Value, names: &str| {
        names
            .split(' ')
            .map(|field| name(&of[field]))
            .find(|value| !value.is_empty())
            .unwrap_or_default()
    };
    let time = |names: &str| [item, what].into_iter().find_map(|of| iso_time(&first(of, names)));
    let stop = |end: &str| {
        let places = ["Airport", "Station", "BusStop"].map(|place| &what[format!("{end}{place}")]);
        places
            .into_iter()
            .map(|place| {
                Some(name(&place["iataCode"]))
                    .filter(|code| !code.is_empty())
                    .unwrap_or(name(place))
            })
            .find(|name| !name.is_empty())
    };
    let (route, mut start, mut end) = (
        stop("departure").zip(stop("arrival")),
        time("departureTime checkinTime checkinDate pickupTime startTime startDate"),
        time("arrivalTime checkoutTime checkoutDate dropoffTime endTime endDate"),
    );
    if ["Lodging", "RentalCar"].contains(&kind) {
        // By the day as it is written, since the owner will be there by then.
        let day = |names: &str| Some(Time::Day(first(item, names).get(..10)?.parse().ok()?));
        (start, end) = (
            day("checkinTime checkinDate pickupTime"),
            day("checkoutTime checkoutDate dropoffTime"),
        );
    }
    let (airline, number) =
        (name(&what["airline"]["iataCode"]), first(what, "flightNumber trainNumber busNumber"));
    let number = if number.starts_with(char::is_alphabetic) { number } else { airline + &number };
    let title = match (kind, &route) {
        (_, Some((from, to))) => format!("{kind} {number} {from} → {to}"),
        ("Lodging", _) => format!("Stay at {}", name(what)),
        ("FoodEstablishment", _) => format!("Table at {}", name(what)),
        ("RentalCar", _) => format!("Rental car {}", name(what)),
        _ => Some(name(what)).filter(|name| !name.is_empty()).unwrap_or("Reservation".into()),
    };
    let booking = Booking {
        reference: first(item, "reservationNumber reservationId"),
        leg: route.map(|(from, to)| format!("{from}>{to}")).unwrap_or_default(),
        guest: text::fold(&name(&item["underName"])),
        title: text::one_line(&title),
        location: [
            &what["location"],
            &what["address"]["streetAddress"],
            &what["address"],
            &item["pickupLocation"],
        ]
        .map(name)
        .into_iter()
        .find(|name| !name.is_empty())
        .unwrap_or_default(),
        cancelled: name(&item["reservationStatus"]).contains("Cancel"),
        start,
        end,
    };
    (booking.start.is_some() || booking.cancelled).then_some(booking)
}

fn of_calendar((file, is_withdrawn): (&[u8], bool)) -> Vec<Booking> {
    let booking = |item: crate::formats::Item| {
        let Details::Event(series) = ics::read(&item.text).ok()?.content.details else {
            return None;
        };
        let entry = series.entries.into_iter().next().filter(|entry| entry.rules.is_empty())?;
        let days = entry.length.days - i64::from(matches!(entry.start, Time::Day(_)));
        let length = jiff::Span::new()
            .try_days(days)
            .and_then(|span| span.try_seconds(entry.length.seconds))
            .ok()?;
        let end = entry.start.with_wall_clock(entry.start.wall_clock().checked_add(length).ok()?);
        Some(Booking {
            reference: series.uid,

            title: entry.title,
            location: entry.location,
            start: Some(entry.start),
            end: Some(end),
            cancelled: entry.cancelled || is_withdrawn,
            ..Booking::default()
        })
    };
    // One with many events is a programme, of which nothing is booked.
    let items = ics::split(file).ok().filter(|items| items.len() <= 6);
    items.into_iter().flatten().filter_map(booking).collect()
}
