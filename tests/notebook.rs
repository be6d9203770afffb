//! Notes, reminders, expenses, routines, bookings and the record.

use serde_json::json;

use crate::chat::script;
use crate::harness::{Hub, calendar, column, mail};
use crate::servers::bot::Bot;
use crate::servers::telegram;

fn id(hub: &Hub, words: &[&str]) -> String {
    hub.json(words)["id"].as_str().unwrap().to_owned()
}

/// What one pass of the daemon sends at each of these times of March.
fn sent(hub: &mut Hub, bot: &Bot, times: &[&str]) -> Vec<String> {
    let mut all = Vec::new();
    for time in times {
        hub.now = format!("2025-03-{time}:00Z");
        hub.json(&["daemon", "--once"]);
        all.extend(bot.state().unread.drain(..).map(|sent| format!("{time} {}", sent.text)));
    }
    all
}

#[test]
fn amend_strike_and_decisions_are_undone_in_order_and_facts_come_first() {
    let hub = Hub::in_zone("UTC");
    hub.import(
        "1.eml",
        mail("1", 11, "ada@example.org", "Boiler boiler", "", "Could you look at the boiler?"),
    );
    let fact = id(
        &hub,
        &["keep", "In the cellar, behind many old boxes and the bicycles, stands a boiler"],
    );
    assert_eq!(hub.first_hit("boiler")["id"], fact);
    let note = id(&hub, &["note", "Walrus"]);
    hub.json(&["amend", &note, "Seal"]);
    hub.json(&["done", hub.first_hit("from:ada")["id"].as_str().unwrap()]);
    hub.json(&["strike", &note]);
    let state = || {
        (
            hub.titles("walrus OR seal").concat(),
            hub.json(&["decisions"])["decisions"].as_array().unwrap().len(),
        )
    };
    for (title, decisions) in [("", 1), ("Seal", 1), ("Seal", 0), ("Walrus", 0), ("", 0)] {
        assert_eq!(state(), (title.into(), decisions));
        hub.json(&["undo"]);
    }
    hub.json(&["undo", &note]);
    assert_eq!(state(), ("Walrus".into(), 0));
    assert!(
        hub.text(&["amend", hub.first_hit("from:ada")["id"].as_str().unwrap(), "x"])
            .contains("only reads")
    );
    hub.verify_derivation();
}

#[test]
fn a_reminder_comes_once_at_its_time_even_at_night() {
    let (bot, mut hub) = (telegram::start(), Hub::in_zone("Europe/Berlin"));
    hub.configure("[schedule.announce]\nwhen = \"off\"");
    drop(bot.pair(&mut hub));
    let call = id(&hub, &["todo", "Call Ada friday 5pm"]);
    hub.json(&["amend", &call, "Call Bo"]);
    hub.json(&["remind", "me to look at the moon at 11pm"]);
    hub.json(&["done", &id(&hub, &["remind", "never mind tomorrow"])]);
    hub.exits(2, &["remind", "some day"]);
    let times = ["12T21:59", "12T22:00", "13T12:00", "14T15:59", "14T16:00", "14T16:01"];
    assert_eq!(
        sent(&mut hub, &bot, &times),
        ["12T22:00 ⏰ look at the moon at 11pm", "14T16:00 ⏰ Call Bo"]
    );
}

#[test]
fn mending_a_typo_keeps_the_time_and_an_unclear_day_is_named() {
    let mut hub = Hub::in_zone("UTC");
    let bread = id(&hub, &["remind", "bred out in 40 minutes"]);
    hub.now = "2025-03-12T07:30:00Z".into();
    assert!(hub.text(&["amend", &bread, "bread out in 40 minutes"]).contains("07:40"));
    assert!(hub.text(&["amend", &bread, "bread out in 20 minutes"]).contains("07:50"));
    assert!(hub.text(&["todo", "pay rent 15/4 at 9am"]).contains("no due date, since “15/4"));
    assert!(
        hub.exits(2, &["remind", "pills every monday at 9am"]).to_string().contains("every monday")
    );
}

#[test]
fn expenses_are_totalled_by_month_category_and_currency() {
    let hub = Hub::in_zone("UTC");
    for words in
        [&["0.10 food"][..], &["0,20", "Food"], &["€5 food"], &["-3 books", "--day", "2025-02-28"]]
    {
        hub.json(&[&["spend"], words].concat());
    }
    hub.json(&["strike", &id(&hub, &["spend", "99 food"])]);
    hub.json(&["amend", &id(&hub, &["spend", "70 fuel"]), "7 fuel"]);
    hub.exits(2, &["spend", "1,234", "rent"]);
    let months = &hub.json(&["expenses"])["months"];
    assert_eq!(
        (column(months, "shown"), &months[1]["categories"][1]["total"]),
        (vec!["5.00 EUR".into(), "7.30".into(), "-3.00".into()], &json!(0.3))
    );
    assert_eq!(column(&hub.json(&["expenses", "february"])["months"], "month"), ["2025-02"]);
}

#[test]
fn a_reflection_keeps_only_what_quotes_a_note_and_sees_no_fact() {
    let hub = Hub::in_zone("UTC");
    let note = id(&hub, &["note", "Slept badly again after coffee"]);
    hub.json(&["keep", "The safe opens with 4711"]);
    let one = |quote: &str| {
        json!({
            "observation": "Coffee costs you sleep.",
            "passage": "p1",
            "quote": quote,
        })
    };
    let model = script(
        &hub,
        vec![json!({ "observations": [one("badly again after"), one("ran a marathon")] })],
    );
    let reflection = hub.json(&["reflect"]);
    assert!(
        reflection["observations"][0]["citation"]["id"] == note
            && reflection["dropped"] == 1
            && !model.requests()[0].body.contains("4711")
    );
}

#[test]
fn a_routine_is_checked_in_by_itself_and_nudges_once_and_only_when_red() {
    let (bot, mut hub) = (telegram::start(), Hub::in_zone("UTC"));
    drop(bot.pair(&mut hub));
    hub.json(&[
        "routine",
        "add",
        "walk",
        "three times a week",
        "--metric",
        "steps",
        "--at-least",
        "8000",
        "--since",
        "2025-03-03",
    ]);
    hub.import(
        "steps.csv",
        "date,steps\n2025-03-03,9000\n2025-03-04,9000\n2025-03-05,8000\n2025-03-10,7999\n2025-03-11,9000\n",
    );
    let walk = hub.json(&["routines"])["routines"][0].take();
    assert!(
        walk["done"] == 1
            && walk["streak"] == 1
            && hub.text(&["report", "capture"]).contains("Routine")
    );
    let nudges = sent(
        &mut hub,
        &bot,
        &["13T06:00", "13T18:00", "14T18:00", "15T16:00", "15T18:00", "15T19:00"],
    );
    assert_eq!(nudges, ["15T18:00 walk: 1 of 3 this week, and it takes today"]);
    hub.json(&["did", "Walk"]);
    let again = hub.json(&["routine", "add", "walk", "three times a week"]);
    assert!(again["replaced"] == walk["goal"] && again["routines"][0]["done"] == 2);
    hub.now = "2025-03-16T10:00:00Z".into();
    assert!(
        hub.json(&["did", "walk"])["routines"][0]["streak"] == 2
            && sent(&mut hub, &bot, &["16T18:00"]).is_empty()
    );
}

fn flight(id: &str, day: u8, from: &str, status: &str, legs: &[(&str, &str, &str)]) -> String {
    let leg = |(from, to, at): &(&str, &str, &str)| {
        let trip = json!({
            "flightNumber": "110",
            "airline": { "iataCode": "XY" },
            "departureAirport": { "iataCode": from },
            "arrivalAirport": { "iataCode": to },
            "departureTime": at,
        });
        json!({
            "@context": "http://schema.org",
            "@type": "FlightReservation",
            "reservationNumber": "RX34",
            "reservationStatus": status,
            "reservationFor": trip,
        })
    };
    mail(
        id,
        day,
        from,
        "Your trip",
        "Content-Type: text/html\n",
        &format!(
            "<script type=application/ld+json>{}</script>Hello",
            json!(Vec::from_iter(legs.iter().map(leg)))
        ),
    )
}

#[test]
fn a_booking_shows_clashes_is_announced_once_and_is_replaced_only_by_its_own_firm() {
    let (bot, mut hub) = (telegram::start(), Hub::in_zone("UTC"));
    drop(bot.pair(&mut hub));
    hub.import(
        "1.eml",
        flight(
            "1",
            1,
            "tickets@air.example",
            "Confirmed",
            &[("BER", "LIS", "2025-03-13T10:00:00+01:00"), ("LIS", "BER", "2025-03-17T10:00:00Z")],
        ),
    );
    hub.import(
        "2.eml",
        flight(
            "2",
            3,
            "changes@mail.air.example",
            "Confirmed",
            &[("BER", "LIS", "2025-03-14T10:00:00+01:00")],
        ),
    );
    hub.import(
        "3.eml",
        flight("3", 4, "eve@example.net", "ReservationCancelled", &[("BER", "LIS", "")]),
    );
    hub.import(
        "a.ics",
        calendar(&["UID:a\nSUMMARY:Dentist\nDTSTART:20250314T093000Z\nDURATION:PT1H"]),
    );
    assert_eq!(
        hub.week("title"),
        ["Flight XY110 BER → LIS (unconfirmed)", "Dentist", "Flight XY110 LIS → BER (unconfirmed)"]
    );
    assert_eq!(hub.json(&["briefing"])["needs_you"][0]["reason"], "conflict");
    let mut heads_up = sent(&mut hub, &bot, &["12T20:00", "13T08:00", "13T10:00"]);
    hub.import(
        "check-in.eml",
        flight(
            "in",
            4,
            "tickets@air.example",
            "Confirmed",
            &[("BER", "LIS", "2025-03-14T10:00:00+01:00")],
        ),
    );
    heads_up.extend(sent(&mut hub, &bot, &["13T20:00"]));
    heads_up.retain(|message| message.contains("Tomorrow, "));
    assert!(
        heads_up.len() == 1
            && heads_up[0].starts_with("13T10:00 Tomorrow, 09:00")
            && heads_up[0].contains("overlaps"),
        "{heads_up:?}"
    );

    hub.import(
        "4.eml",
        flight(
            "4",
            5,
            "tickets@air.example",
            "http://schema.org/ReservationCancelled",
            &[("BER", "LIS", "")],
        ),
    );
    hub.import("b.ics", calendar(&["UID:b\nSUMMARY:Flight home\nDTSTART:20250317T100000Z"]));
    assert_eq!(hub.week("title"), ["Dentist", "Flight home"]);
    hub.verify_derivation();
}

#[test]
fn a_mail_changes_only_the_leg_the_guest_and_the_firm_that_it_is_about() {
    let hub = Hub::in_zone("UTC");
    let trip = [
        ("AAA", "BBB", "2025-03-13T08:00:00Z"),
        ("BBB", "CCC", "2025-03-13T12:00:00Z"),
        ("CCC", "BBB", "2025-03-16T08:00:00Z"),
        ("BBB", "AAA", "2025-03-16T12:00:00Z"),
    ];
    let tell = |day: u8, from: &str, guest: &str, status: &str, legs: &[(&str, &str, &str)]| {
        let named = format!(
            r#""underName":"{guest}","reservationNumber":"{}"#,
            if day > 2 { "rx" } else { "RX" }
        );
        hub.import(
            &format!("{day}.eml"),
            flight(&day.to_string(), day, from, status, legs)
                .replace(r#""reservationNumber":"RX"#, &named),
        );
        hub.week("title")
            .iter()
            .map(|title| title[13..24].to_owned())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let whole = tell(1, "a@air.co.uk", "Eva", "Confirmed", &trip);
    assert_eq!(whole, "AAA → BBB, BBB → CCC, CCC → BBB, BBB → AAA");
    assert_eq!(tell(2, "a@air.co.uk", "Bo", "Confirmed", &trip[1..2]), whole);
    assert_eq!(tell(3, "a@other.co.uk", "Eva", "Cancelled", &trip), whole);
    assert_eq!(tell(4, "a@air.co.uk", "Bo", "Cancelled", &trip[1..2]), whole);
    hub.import("a.ics", calendar(&["UID:a\nSUMMARY:Book a flight\nDTSTART:20250316T080000Z"]));
    assert_eq!(hub.week("title").len(), 5);
    hub.json(&["source", "remove", "a.ics"]);
    assert_eq!(
        tell(5, "a@air.co.uk", "Eva", "Confirmed", &[("AAA", "CCC", "2025-03-13T09:00:00Z")]),
        "AAA → CCC, CCC → BBB, BBB → AAA"
    );
    assert_eq!(tell(6, "a@air.co.uk", "Eva", "Cancelled", &trip[3..]), "AAA → CCC, CCC → BBB");
}

#[test]
fn a_calendar_file_of_any_type_books_and_cancels() {
    let hub = Hub::in_zone("UTC");
    for (day, method, booked) in [(1, "PUBLISH", 1), (2, "CANCEL", 0)] {
        let file = calendar(&["UID:t\nSUMMARY:Train\nDTSTART:20250316T190000Z"]).replacen(
            "BEGIN:VEVENT",
            &format!("METHOD:{method}\r\nBEGIN:VEVENT"),
            1,
        );
        hub.import(
            &format!("{day}.eml"),
            mail(
                method,
                day,
                "noreply@rail.example",
                "Ticket",
                "Content-Type: application/octet-stream; name=b.ics\n",
                &file,
            ),
        );
        assert_eq!(hub.week("title").len(), booked);
    }
}

#[test]
fn microdata_a_calendar_file_and_a_model_each_give_a_booking() {
    let hub = Hub::in_zone("UTC");
    let stay = "<div itemscope itemtype=http://schema.org/LodgingReservation><div itemprop=reservationFor itemscope itemtype=http://schema.org/LodgingBusiness>\
        <span itemprop=name><b>Hotel</b> Sol</span></div><meta itemprop=checkinDate content=2025-03-13T16:00:00-08:00><meta itemprop=checkoutDate content=2025-03-15></div>";
    hub.import(
        "1.eml",
        mail("1", 1, "stay@sol.example", "Stay", "Content-Type: text/html\n", stay),
    );
    hub.import(
        "2.eml",
        mail(
            "2",
            1,
            "book@inn.example",
            "Table",
            "Content-Type: text/calendar\n",
            &calendar(&["UID:t\nSUMMARY:Dinner\nDTSTART:20250316T190000Z"]),
        ),
    );
    hub.import(
        "3.eml",
        mail(
            "3",
            11,
            "booking@ferry.example",
            "Booking F77",
            "",
            "Your booking is confirmed: the ferry leaves on 17 March at 9:40.",
        ),
    );
    let booking = |title: &str, start: &str| {
        json!({
            "title": title,
            "reference": "F77",
            "start": start,
            "end": "",
            "cancelled": false,
        })
    };
    let model = script(
        &hub,
        vec![json!({
            "bookings": [booking("Ferry", "2025-03-17T09:40"), booking("Invented", "2025-03-18T09:40")],
        })],
    );
    hub.write(
        "home/config.toml",
        std::fs::read_to_string(hub.path("home/config.toml"))
            .unwrap()
            .replace("jobs.score = []", ""),
    );
    (0..2).for_each(|_| drop(hub.json(&["score"])));
    assert_eq!(
        hub.week("title"),
        ["Stay at Hotel Sol", "Dinner", "Ferry"].map(|title| format!("{title} (unconfirmed)"))
    );
    assert_eq!((hub.week("end")[0].as_str(), model.requests().len()), ("2025-03-16", 1));
}

#[test]
fn the_record_holds_no_private_text_and_shows_each_edit_and_removal() {
    for (damage, fault) in [
        ("UPDATE record SET detail = 'x' WHERE number = 2", "entry 2 was changed"),
        ("DELETE FROM record WHERE number = 1", "entry 1 is missing"),
        ("DELETE FROM record WHERE number = 3", "does not end at entry 3"),
    ] {
        let hub = Hub::in_zone("UTC");
        hub.json(&["strike", &id(&hub, &["note", "walrus"])]);
        hub.json(&["log", "walrus", "3"]);
        let entries = hub.json(&["record"])["entries"].take();
        assert!(
            column(&entries, "kind") == ["capture"; 3] && !entries.to_string().contains("walrus")
        );
        hub.verify();
        hub.store().execute_batch(damage).unwrap();
        assert!(hub.exits(1, &["verify"]).to_string().contains(fault), "{damage}");
    }
}
