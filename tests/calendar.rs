use crate::harness::{Hub, OWNER, column};

fn calendar(events: &[&str]) -> String {
    let events: String =
        events.iter().map(|lines| format!("BEGIN:VEVENT\n{lines}\nEND:VEVENT\n")).collect();
    format!("BEGIN:VCALENDAR\n{events}END:VCALENDAR\n")
}

const DENTIST: &str = "UID:a\nSUMMARY:Dentist\nDTSTART:20250313T090000Z\nDTEND:20250313T100000Z";
const CHOIR: &str =
    "UID:b\nSUMMARY:Choir\nDTSTART;TZID=Europe/Berlin:20150106T190000\nRRULE:FREQ=WEEKLY";

fn week(hub: &Hub, field: &str) -> Vec<String> {
    column(&hub.json(&["agenda"])["occurrences"], field)
}

#[test]
fn importing_again_replaces_the_snapshot_and_keeps_ids() {
    let hub = Hub::new();
    hub.import("my.ics", calendar(&[DENTIST, CHOIR]));
    let ids = week(&hub, "id");
    assert_eq!(week(&hub, "start"), ["2025-03-13T09:00:00Z", "2025-03-18T18:00:00Z"]);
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
    assert_eq!(week(&hub, "id"), ids[..1]);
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
        assert_eq!(week(&hub, "title"), ["Dentist", "Choir"]);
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
    assert_eq!(week(&hub, "title"), ["Dentist"]);
}

#[test]
fn one_event_in_two_files_shows_once_as_its_newest_version() {
    let hub = Hub::new();
    hub.import("new.ics", calendar(&[&format!("{}\nSEQUENCE:1", DENTIST.replace("0313", "0314"))]));
    assert_eq!(hub.import("old.ics", calendar(&[DENTIST])), [0, 0, 1, 0]);
    assert_eq!(week(&hub, "start"), ["2025-03-14T09:00:00Z"]);
    hub.import("new.ics", calendar(&[]));
    hub.json(&["import", "old.ics"]);
    assert_eq!(week(&hub, "start"), ["2025-03-13T09:00:00Z"]);
}

#[test]
fn two_events_that_only_share_a_uid_are_both_kept() {
    let hub = Hub::new();
    hub.import("one.ics", calendar(&[DENTIST]));
    let other = calendar(&[&CHOIR.replace("UID:b", "UID:a")]);
    assert_eq!(hub.import("two.ics", &other), [1, 0, 0, 0]);
    assert_eq!(hub.import("two.ics", &other), [0, 0, 1, 0]);
    assert_eq!(week(&hub, "title"), ["Dentist", "Choir"]);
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
    assert_eq!(week(&hub, "start"), ["2025-03-10", "2025-03-14T12:00:00Z", "2025-03-18T19:00:00Z"]);
    assert_eq!(week(&hub, "end")[0], "2025-03-13");
    assert!(
        hub.text(&["agenda"])
            .contains("Tuesday, 18 March 2025\n  09:00–18:00  free\n  15:00        Choir")
    );
}

#[test]
fn outlook_days_offset_zones_and_leap_birthdays_land_right() {
    let hub = Hub::new();
    hub.import("my.ics", calendar(&[
        "UID:a\nDTSTART;VALUE=DATE:20240229\nRRULE:RSCALE=GREGORIAN;FREQ=YEARLY;SKIP=BACKWARD",
        "UID:b\nDTSTART;TZID=Eastern Standard Time:20250312T000000\nDTEND;TZID=Eastern Standard Time:20250313T000000\nX-MICROSOFT-CDO-ALLDAYEVENT:TRUE",
        "UID:c\nDTSTART;TZID=GMT+0530:20250320T090000",
    ]));
    let agenda = hub.json(&["agenda", "--from", "2025-01-01", "--to", "2026-01-01"]);
    assert_eq!(
        column(&agenda["occurrences"], "start"),
        ["2025-02-28", "2025-03-12", "2025-03-20T03:30:00Z"]
    );
}
