//! CalDAV and CardDAV against a real Cyrus, and against a stand-in for what Cyrus never does.

use crate::harness::{Hub, calendar, column};
use crate::servers::cyrus::{Cyrus, PASSWORD};
use crate::servers::http_reply;
use crate::servers::relay::Relay;
use crate::servers::web::{Request, Web, ok};

const HOME: &str = "calendars/user/test";

fn event(uid: &str, title: &str, day: u8) -> String {
    let lines = format!(
        "UID:{uid}\nDTSTAMP:20250101T000000Z\nSUMMARY:{title}\nDTSTART:202503{day}T090000Z\nDURATION:PT1H"
    );
    calendar(&[&lines]).replacen('\n', "\nVERSION:2.0\nPRODID:test\n", 1)
}

fn add(hub: &Hub, kind: &str, url: &str) {
    hub.typing(PASSWORD, &["source", "add", kind, "dav", "--url", url, "--user", "test"]);
}

#[test]
fn calendars_are_discovered_and_followed_through_every_change() {
    let Some(cyrus) = Cyrus::start("") else { return };
    let put = |path: &str, text: &str| cyrus.dav("PUT", &format!("{HOME}/{path}"), text);
    cyrus.dav("MKCALENDAR", &format!("{HOME}/Work/"), "");
    put("Default/a%20b%40c.ics", &event("a", "Dentist & more", 13));
    put("Work/b.ics", &event("b", "Review", 14));
    put(
        "Work/t.ics",
        &event("t", "Send the report", 14)
            .replace("VEVENT", "VTODO")
            .replace("DTSTART", "DUE")
            .replace("DURATION:PT1H\n", ""),
    );
    let (hub, relay) = (Hub::new(), Relay::to(cyrus.http));
    add(&hub, "caldav", &format!("http://127.0.0.1:{}", relay.port));
    assert_eq!(
        (hub.sync(), hub.week("title")),
        ([3, 0, 0, 0], vec!["Dentist & more".into(), "Review".into()])
    );
    assert_eq!(column(&hub.json(&["tasks"])["upcoming"], "project"), ["Work"]);
    hub.json(&["verify", "--remote"]);
    relay.sent();
    assert!(hub.sync() == [0; 4] && !relay.sent().contains("REPORT"));

    let ids = hub.week("id");
    put("Default/a%20b%40c.ics", &event("a", "Teeth", 15));
    cyrus.dav("DELETE", &format!("{HOME}/Work/b.ics"), "");
    assert_eq!((hub.sync(), hub.week("id")), ([0, 1, 0, 1], ids[..1].to_vec()));

    // A refused token costs a listing, in which the deletion shows, and no second download.
    hub.store()
        .execute(
            "UPDATE cursors SET cursor = replace(cursor, '\"token\":\"data:,', \
             '\"token\":\"data:,9')",
            [],
        )
        .unwrap();
    put("Work/c.ics", &event("c", "Retro", 16));
    cyrus.dav("DELETE", &format!("{HOME}/Work/t.ics"), "");
    relay.sent();
    assert_eq!(hub.sync(), [1, 0, 0, 1]);
    assert!(relay.sent().contains("<d:sync-token></d:sync-token>"));

    cyrus.dav("DELETE", &format!("{HOME}/Work/"), "");
    assert_eq!((hub.sync(), hub.week("title")), ([0, 0, 0, 1], vec!["Teeth".into()]));
    hub.verify_derivation();
}

#[test]
fn a_line_that_breaks_at_any_point_empties_nothing_and_the_next_sync_catches_up() {
    let Some(cyrus) = Cyrus::start("") else { return };
    let put = |number: usize| {
        cyrus.dav(
            "PUT",
            &format!("{HOME}/Default/{number}.ics"),
            &event(&number.to_string(), "Meeting", 13),
        )
    };
    (0..210).for_each(put);
    let (hub, relay) = (Hub::new(), Relay::to(cyrus.http));
    add(&hub, "caldav", &format!("http://127.0.0.1:{}/dav/{HOME}/Default/", relay.port));
    assert_eq!(hub.sync()[0], 210);
    for (number, bytes) in (210..).zip([300, 1500, 2500]) {
        put(number);
        relay.cut_after(Some(bytes));
        hub.sync_fails();
        assert!(hub.week("title").len() >= 210);
    }
    relay.cut_after(None);
    hub.sync();
    assert_eq!(hub.week("title").len(), 213);
    hub.write("home/secrets/dav", "wrong");
    assert!(hub.sync_fails().contains("refused the login"));
}

#[test]
fn presets_add_calendars_and_contacts_beside_mail() {
    let Some(cyrus) = Cyrus::start("") else { return };
    let card = |birthday: &str| {
        format!(
            "BEGIN:VCARD\nVERSION:3.0\nUID:z\nN:Müller;Zoë;;;\nFN:Zoë Müller\nBDAY:{birthday}\nEND:VCARD\n"
        )
    };
    cyrus.dav("PUT", "addressbooks/user/test/Default/z.vcf", &card("1985-03-14"));
    cyrus.dav("PUT", &format!("{HOME}/Default/a.ics"), &event("a", "Dentist", 13));
    let (hub, mail, dav) = (
        Hub::new(),
        format!("imap://127.0.0.1:{}", cyrus.imap),
        format!("http://127.0.0.1:{}", cyrus.http),
    );
    hub.typing(
        PASSWORD,
        &[
            "source",
            "add",
            "icloud",
            "me",
            "--user",
            "test",
            "--url",
            &mail,
            "--calendar-url",
            &dav,
        ],
    );
    assert_eq!(
        column(&hub.json(&["sync"])["sources"], "name"),
        ["me", "me-calendar", "me-contacts"]
    );
    assert_eq!(hub.week("title"), ["Dentist", "Birthday: Zoë Müller (40)"]);
    cyrus.dav("PUT", "addressbooks/user/test/Default/z.vcf", &card("1985-04-14"));
    hub.json(&["sync"]);
    assert_eq!((hub.week("title").len(), hub.total("kind:person")), (1, 1));

    // Cyrus takes no token, so Fastmail's mail is not tested, and its second password is used alone.
    let hub = Hub::new();
    hub.typing(
        &format!("token\n{PASSWORD}\n"),
        &[
            "source",
            "add",
            "fastmail",
            "fm",
            "--user",
            "test",
            "--url",
            &dav,
            "--calendar-url",
            &dav,
            "--no-test",
        ],
    );
    hub.json(&["sync", "fm-calendar", "fm-contacts"]);
    assert_eq!(
        (hub.signals(), hub.holders(PASSWORD)),
        (2, vec!["secrets/fm-calendar".into(), "secrets/fm-contacts".into()])
    );
}

fn multistatus(inside: &str) -> Vec<u8> {
    http_reply(
        "207 Multi-Status",
        "",
        &format!(
            r#"<multistatus xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">{inside}</multistatus>"#
        ),
    )
}

fn response(href: &str, properties: &str) -> String {
    let missing =
        "<propstat><prop><displayname/></prop><status>HTTP/1.1 404 Not Found</status></propstat>";
    format!(
        "<response><href>{href}</href><propstat><prop>{properties}</prop><status>HTTP/1.1 200 OK</status></propstat>{missing}</response>"
    )
}

/// One calendar of the events with these names. It has no multiget, and sync tokens only if `paged`.
fn small_server(names: &'static [&str], paged: bool) -> impl Fn(&Request) -> Vec<u8> {
    move |request| {
        let own = response("/cal/", "<resourcetype><collection/><c:calendar/></resourcetype>");
        let member = |name: &&str| response(&format!("/cal/{name}.ics"), "<getetag>1</getetag>");
        let page = request.body.split("page-").nth(1).map_or(0, |rest| rest[..1].parse().unwrap());
        match (request.method.as_str(), request.header("depth")) {
            ("PROPFIND", Some("0")) => multistatus(&own),
            ("PROPFIND", _) => multistatus(&(own + &names.iter().map(member).collect::<String>())),
            ("REPORT", Some("0")) if paged => {
                let cut = if page + 1 < names.len() {
                    "<response><href>/cal/</href><status>HTTP/1.1 507 Insufficient Storage</status></response>"
                } else {
                    ""
                };
                multistatus(&format!(
                    "{}{cut}<sync-token>page-{}</sync-token>",
                    names.get(page).map(member).unwrap_or_default(),
                    page + 1
                ))
            }
            ("GET", _) if request.path.contains("locked") => {
                http_reply("500 Internal Server Error", "", "")
            }
            ("GET", _) => ok(&event(&request.path, &request.path[5..6], 13)),
            _ => http_reply("501 Not Implemented", "", ""),
        }
    }
}

#[test]
fn a_server_without_tokens_or_with_short_pages_gives_everything() {
    for paged in [true, false] {
        let (hub, web) = (Hub::new(), Web::new(small_server(&["a", "b", "c"], paged)));
        add(&hub, "caldav", &format!("{}/cal/", web.url));
        assert_eq!((hub.sync(), hub.sync()), ([3, 0, 0, 0], [0; 4]));
        web.handle(small_server(&["a", "d", "locked"], false));
        assert!(hub.sync_fails().contains("locked.ics"));
        assert_eq!(hub.week("title"), ["a", "d"]);
        for broken in [
            multistatus(""),
            ok("<html>Sign in</html>"),
            http_reply("207 Multi-Status", "", "<multistatus xmlns=\"DAV:\"><resp"),
        ] {
            let whole = small_server(&[], false);
            web.handle(move |request| {
                if request.body.contains("displayname") { whole(request) } else { broken.clone() }
            });
            hub.sync_fails();
            assert_eq!(hub.week("title"), ["a", "d"]);
        }
    }
}

#[test]
fn an_error_page_in_place_of_an_event_is_asked_for_again() {
    let whole = small_server(&["a"], true);
    let (hub, web) = (
        Hub::new(),
        Web::new(move |request| {
            if request.method == "GET" { ok("<html>Maintenance</html>") } else { whole(request) }
        }),
    );
    add(&hub, "caldav", &format!("{}/cal/", web.url));
    hub.sync_fails();
    web.handle(small_server(&["a"], true));
    assert_eq!(hub.sync(), [1, 0, 0, 0]);
}

#[test]
fn copies_in_two_calendars_of_one_account_show_once_and_an_old_export_keeps_none_alive() {
    let Some(cyrus) = Cyrus::start("") else { return };
    cyrus.dav("MKCALENDAR", &format!("{HOME}/Shared/"), "");
    for (path, text) in
        [("Default/b", event("b", "Lunch", 15)), ("Shared/c", event("c", "Lunch", 15))]
    {
        cyrus.dav("PUT", &format!("{HOME}/{path}.ics"), &text);
    }
    let hub = Hub::new();
    add(&hub, "caldav", &format!("http://127.0.0.1:{}", cyrus.http));
    hub.sync();
    assert_eq!(hub.week("title"), ["Lunch"]);
    hub.import("takeout.ics", event("b", "Lunch", 15));
    ["Default/b", "Shared/c"]
        .iter()
        .for_each(|path| cyrus.dav("DELETE", &format!("{HOME}/{path}.ics"), ""));
    assert_eq!((hub.sync(), hub.week("title").len()), ([0, 0, 0, 2], 0));
}
