use serde_json::json;

use crate::harness::{Hub, OWNER, calendar, column};

const DENTIST: &str = "UID:a\nSUMMARY:Dentist\nDTSTART:20250313T090000Z\nDTEND:20250313T100000Z";
const CHOIR: &str =
    "UID:b\nSUMMARY:Choir\nDTSTART;TZID=Europe/Berlin:20150106T190000\nRRULE:FREQ=WEEKLY";

#[test]
fn importing_again_replaces_the_snapshot_and_keeps_ids() {
    let hub = Hub::new();
    hub.import("my.ics", calendar(&[DENTIST, CHOIR]));
    let ids = hub.week("id");
    assert_eq!(hub.week("start"), ["2025-03-13T09:00:00Z", "2025-03-18T18:00:00Z"]);
    assert_eq!(
        hub.import("my.ics", calendar(&[&format!("{DENTIST}\nDTSTAMP:20250312T000000Z"), CHOIR])),
        [0, 0, 2, 0]
    );
    assert_eq!(
        hub.import(
            "my.ics",
            calendar(&[&DENTIST.replace("0313", "0314").replace("Dentist", "Teeth")])
        ),
        [0, 1, 0, 1]
    );
    assert_eq!(hub.week("id"), ids[..1]);
    assert_eq!((hub.total("choir"), hub.total("choir in:anywhere")), (0, 1));
    hub.verify();
}

#[test]
fn a_broken_download_never_empties_the_calendar() {
    let hub = Hub::new();
    let whole = calendar(&[DENTIST, CHOIR]);
    hub.import("my.ics", &whole);
    for broken in [&whole[..whole.len() / 2], "<html>Sign in</html>", ""] {
        hub.write("my.ics", broken);
        hub.exits(1, &["import", "my.ics"]);
        assert_eq!(hub.week("title"), ["Dentist", "Choir"]);
        assert_eq!(hub.json(&["agenda"])["stale"].as_array().unwrap().len(), 1);
    }
    hub.import("my.ics", &whole);
    assert_eq!(hub.json(&["agenda"])["stale"].as_array().unwrap().len(), 0);
}

#[test]
fn a_broken_event_is_named_and_costs_nothing_else() {
    let hub = Hub::new();
    let flood = "UID:c\nSUMMARY:Flood\nDTSTART:20250313T090000Z\nRRULE:FREQ=SECONDLY";
    hub.write("my.ics", calendar(&[flood, "UID:d\nSUMMARY:Sometime", DENTIST]));
    let reasons = column(&hub.exits(1, &["import", "my.ics"])["failed"], "reason");
    assert!(reasons[0].contains("Flood") && reasons[1].contains("Sometime"), "{reasons:?}");
    assert_eq!(hub.week("title"), ["Dentist"]);
}

#[test]
fn one_event_in_two_files_shows_once_as_its_newest_version() {
    let hub = Hub::new();
    hub.import("new.ics", calendar(&[&format!("{}\nSEQUENCE:1", DENTIST.replace("0313", "0314"))]));
    assert_eq!(hub.import("old.ics", calendar(&[DENTIST])), [0, 0, 1, 0]);
    assert_eq!(hub.week("start"), ["2025-03-14T09:00:00Z"]);
    hub.import("new.ics", calendar(&[]));
    hub.json(&["import", "old.ics"]);
    assert_eq!(hub.week("start"), ["2025-03-13T09:00:00Z"]);
}

#[test]
fn two_events_that_only_share_a_uid_are_both_kept() {
    let hub = Hub::new();
    hub.import("one.ics", calendar(&[DENTIST]));
    let other = calendar(&[&CHOIR.replace("UID:b", "UID:a")]);
    assert_eq!(hub.import("two.ics", &other), [1, 0, 0, 0]);
    assert_eq!(hub.import("two.ics", &other), [0, 0, 1, 0]);
    assert_eq!(hub.week("title"), ["Dentist", "Choir"]);
}

#[test]
fn times_follow_their_zone_and_declined_events_stay_out() {
    let hub = Hub::in_zone("America/New_York");
    let declined = format!("{DENTIST}\nATTENDEE;PARTSTAT=DECLINED:mailto:{OWNER}");
    let floating = "UID:c\nSUMMARY:Pills\nDTSTART:20250314T080000";
    let later =
        "UID:b\nRECURRENCE-ID;RANGE=THISANDFUTURE:20250204T180000Z\nDTSTART:20250204T190000Z";
    let days = "UID:d\nSUMMARY:Trip\nDTSTART;VALUE=DATE:20250310\nDTEND;VALUE=DATE:20250313";
    hub.import("my.ics", calendar(&[&declined, floating, CHOIR, later, days]));
    assert_eq!(hub.week("start"), ["2025-03-10", "2025-03-14T12:00:00Z", "2025-03-18T19:00:00Z"]);
    assert_eq!(hub.week("end")[0], "2025-03-13");
    assert!(
        hub.text(&["agenda"])
            .contains("Tuesday, 18 March 2025\n  09:00–18:00  free\n  15:00        Choir")
    );
}

#[test]
fn outlook_days_offset_zones_and_leap_birthdays_land_right() {
    let hub = Hub::new();
    hub.import(
        "my.ics",
        calendar(&[
            "UID:a\nDTSTART;VALUE=DATE:20240229\nRRULE:RSCALE=GREGORIAN;FREQ=YEARLY;SKIP=BACKWARD",
            "UID:b\nDTSTART;TZID=Eastern Standard Time:20250312T000000\nDTEND;TZID=Eastern Standard Time:20250313T000000\nX-MICROSOFT-CDO-ALLDAYEVENT:TRUE",
            "UID:c\nDTSTART;TZID=GMT+0530:20250320T090000",
        ]),
    );
    let agenda = hub.json(&["agenda", "--from", "2025-01-01", "--to", "2026-01-01"]);
    assert_eq!(
        column(&agenda["occurrences"], "start"),
        ["2025-02-28", "2025-03-12", "2025-03-20T03:30:00Z"]
    );
}

#[test]
fn an_event_that_another_calendar_republishes_shows_once_and_clashes_with_nothing() {
    let hub = Hub::new();
    hub.import("own.ics", calendar(&[DENTIST]));
    hub.import("shared.ics", calendar(&[&DENTIST.replace("UID:a", "UID:040000008200")]));
    let agenda = hub.json(&["agenda"]);
    assert_eq!(
        (column(&agenda["occurrences"], "title"), &agenda["conflicts"]),
        (vec!["Dentist".into()], &json!([]))
    );
}

#[test]
fn the_agenda_takes_words_and_shows_conflicts_and_free_time() {
    let hub = Hub::in_zone("UTC");
    let call = "UID:c\nSUMMARY:Call\nDTSTART:20250313T094500Z\nDTEND:20250313T110000Z";
    let hint = "UID:d\nSUMMARY:Parcel due\nDTSTART:20250313T080000Z\nDTEND:20250313T160000Z\nTRANSP:TRANSPARENT";
    let lunch = "UID:e\nSUMMARY:Lunch\nDTSTART:20250313T112000Z\nDTEND:20250313T130000Z";
    hub.import("my.ics", calendar(&[DENTIST, call, hint, lunch, CHOIR]));
    let tomorrow = hub.json(&["agenda", "tomorrow"]);
    assert_eq!(tomorrow["conflicts"][0]["titles"], json!(["Dentist", "Call"]));
    assert_eq!(
        tomorrow["free"],
        json!([{"start": "2025-03-13T13:00:00Z", "end": "2025-03-13T18:00:00Z"}])
    );
    assert_eq!(column(&hub.json(&["agenda", "next", "week"])["occurrences"], "title"), ["Choir"]);
    hub.exits(2, &["agenda", "sometime"]);
}

#[test]
fn a_trip_moves_the_agenda_until_it_ends_and_leaves_stored_days_alone() {
    let mut hub = Hub::in_zone("Europe/Berlin");
    hub.import("my.ics", calendar(&[DENTIST, CHOIR]));
    hub.import("old.csv", "time,steps\n2025-03-01T20:00:00Z,5\n");
    assert_eq!(hub.json(&["zone", "tokyo", "--until", "saturday"])["until"], "2025-03-15");
    let agenda = hub.text(&["agenda"]);
    assert!(
        agenda.contains("18:00–19:00  Dentist") && agenda.contains("19:00        Choir"),
        "{agenda}"
    );

    hub.now = "2025-03-15T15:00:00Z".into();
    assert_eq!(hub.json(&["zone"])["zone"], "Europe/Berlin");
    hub.import(
        "old.csv",
        "time,steps\n2025-03-01T20:00:00Z,5\n2025-03-13T20:00:00Z,7\n2025-03-16T20:00:00Z,9\n",
    );
    assert_eq!(hub.days("steps"), ["03-01 5", "03-14 7", "03-16 9"]);

    hub.json(&["zone", "America/New_York"]);
    hub.now = "2026-01-01T00:00:00Z".into();
    assert_eq!(hub.json(&["zone"])["zone"], "America/New_York");
    assert_eq!(hub.json(&["zone", "home"])["zone"], "Europe/Berlin");
    hub.exits(2, &["zone", "Atlantis"]);
    hub.exits(2, &["zone", "UTC", "--until", "2025-01-01"]);
}

#[test]
fn cards_give_people_and_birthdays_and_a_cut_file_changes_nothing() {
    let hub = Hub::new();
    let cards = "BEGIN:VCARD\nVERSION:2.1\nN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BCller;Zo=C3=AB\nTEL:+49 30 1234\nBDAY:19850314\nEND:VCARD\n\
        BEGIN:VCARD\nVERSION:4.0\nFN:Leap Day\nBDAY:--0229\nEND:VCARD\nBEGIN:VCARD\nVERSION:4.0\nKIND:group\nFN:Choir\nEND:VCARD\n";
    assert_eq!(hub.import("all.vcf", cards), [2, 0, 0, 0]);
    hub.import("copy.vcf", cards.replace("TEL:", "UID:1\nTEL:"));
    assert_eq!(hub.week("title"), ["Birthday: Zoë Müller (40)"]);
    assert_eq!(column(&hub.json(&["people", "leap"])["people"], "next_birthday"), ["2026-02-28"]);
    assert_eq!(hub.titles("kind:person muller source:all.vcf"), ["Zoë Müller"]);
    hub.write("all.vcf", &cards[..cards.len() - 12]);
    hub.exits(1, &["import", "all.vcf"]);
    assert_eq!(hub.total("source:all.vcf"), 2);
    hub.verify_derivation();
}

#[test]
fn mailed_updates_change_what_they_name_and_nothing_else() {
    let hub = Hub::in_zone("UTC");
    let daily = "UID:d\nSUMMARY:Standup\nDTSTART:20250313T080000Z\nRRULE:FREQ=DAILY;COUNT=3";
    let declined = format!(
        "UID:e\nSUMMARY:Party\nDTSTART:20250313T180000Z\nATTENDEE;EMAIL={OWNER};PARTSTAT=DECLINED:/aMTIz/principal/"
    );
    hub.import("all.ics", calendar(&[daily, DENTIST, CHOIR, &declined]));
    hub.import(
        "moved.ics",
        calendar(&["UID:d\nSEQUENCE:1\nRECURRENCE-ID:20250314T080000Z\nSUMMARY:Standup\nDTSTART:20250414T080000Z"]),
    );
    hub.import(
        "renamed.ics",
        calendar(&["UID:a\nSEQUENCE:1\nSUMMARY:Teeth\nDTSTART:20250316T090000Z"]),
    );
    hub.import(
        "cancelled.ics",
        calendar(&[&format!("{CHOIR}\nSEQUENCE:1")]).replacen('\n', "\nMETHOD:CANCEL\n", 1),
    );
    assert_eq!(
        hub.week("start"),
        ["2025-03-13T08:00:00Z", "2025-03-15T08:00:00Z", "2025-03-16T09:00:00Z"]
    );
    assert_eq!(column(&hub.json(&["agenda", "april"])["occurrences"], "title"), ["Standup"]);
}

#[test]
fn an_agenda_of_millennia_is_refused() {
    let hub = Hub::in_zone("UTC");
    hub.import(
        "a.ics",
        calendar(&["UID:a\nDTSTART:20250312T000000Z\nRRULE:FREQ=MINUTELY;INTERVAL=5"]),
    );
    assert!(
        hub.text(&["agenda", "--from", "2025-03-12", "--to", "9000-01-01"]).contains("fewer days")
    );
}
