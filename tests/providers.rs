//! What only Gmail and Outlook do, against stand-ins, and how secrets are kept.

use std::io::{Read, Write};

use std::sync::{Arc, Mutex};

use crate::harness::{Hub, OWNER, calendar, column, counts, mail};
use crate::servers::gmail::{self, ALL, Account, Message, TRASH};
use crate::servers::relay::Relay;
use crate::servers::web::{Web, ok};
use crate::servers::{http_reply, listen};

fn message(uid: u32, word: &str, labels: &'static str) -> Message {
    let raw = mail(word, 3, "ada@example.org", word, "", "Hello");
    Message { mailbox: ALL, uid, labels, size: raw.len(), raw }
}

fn serve(messages: Vec<Message>) -> (Arc<Mutex<Account>>, String) {
    let account = Arc::new(Mutex::new(Account { messages, ..Account::default() }));
    (Arc::clone(&account), format!("imap://127.0.0.1:{}", gmail::start(account)))
}

/// Adds a Gmail source, typing its password. Returns what was printed on stderr.
fn add_gmail(hub: &Hub, url: &str) -> String {
    hub.typing("app-password\n", &["source", "add", "gmail", "home", "--url", url, "--user", OWNER])
}

#[test]
fn gmail_gives_each_mail_once_with_its_labels_and_its_trash() {
    let trashed = Message { mailbox: TRASH, ..message(1, "sandals", "") };
    let (account, url) = serve(vec![
        message(1, "ferry", r#""\\Inbox" "\\Important" "Trips/Z&APw-rich""#),
        message(2, "keys", r#""\\Sent""#),
        trashed,
    ]);
    let hub = Hub::new();
    assert!(add_gmail(&hub, &url).contains("myaccount.google.com/apppasswords"));
    assert_eq!(counts(&hub.json(&["sync"])["sources"][0]), [3, 0, 0, 0]);
    assert_eq!(
        (hub.titles("in:inbox is:important label:trips-zurich"), hub.titles("in:trash")),
        (vec!["ferry".into()], vec!["sandals".into()])
    );

    {
        let messages = &mut account.lock().unwrap().messages;
        messages[0].labels = "Work Junk";
        (messages[1].mailbox, messages[1].uid) = (TRASH, 2);
    }
    assert_eq!(counts(&hub.json(&["sync"])["sources"][0]), [0, 2, 0, 0]);
    assert_eq!(
        (
            hub.total("label:work -in:inbox"),
            hub.total("in:trash"),
            account.lock().unwrap().bodies_sent
        ),
        (1, 2, 3)
    );
}

#[test]
fn gmails_daily_limit_delays_old_mail_and_an_oversized_mail_is_named() {
    let large = |uid: u32, size| Message { size, ..message(uid, &format!("mail{uid}"), "") };
    let (account, url) = serve((1..=9).map(|uid| large(uid, 240_000_000)).collect());
    let mut hub = Hub::new();
    // By now, the first nine days of March are history and the tenth is recent.
    hub.now = "2025-04-08T12:00:00Z".into();
    add_gmail(&hub, &url);
    assert!(hub.text(&["sync"]).contains("2 messages must wait"));
    assert_eq!((hub.signals(), hub.total("mail9"), hub.total("mail2")), (7, 1, 0));
    account.lock().unwrap().messages.push(large(10, 240_000_000));
    assert_eq!(
        (hub.json(&["sync"])["sources"][0]["added"].take(), hub.total("mail10")),
        (1.into(), 1)
    );
    hub.now = "2025-04-09T14:00:00Z".into();
    assert_eq!(hub.json(&["sync"])["sources"][0]["added"], 2);

    let (hub, (_, url)) = (Hub::new(), serve(vec![large(1, 300 << 20), large(2, 100)]));
    add_gmail(&hub, &url);
    assert_eq!(hub.exits(1, &["sync"])["sources"][0]["added"], 1);
    assert!(
        hub.text(&["verify", "--remote"]).contains("UID 1 is missing (it is larger than 256 MB)")
    );
}

#[test]
fn a_message_that_the_server_cannot_read_holds_up_no_other() {
    for gives_up in ["", "* BYE cannot read it\r\n"] {
        let (account, url) =
            serve((1..=4).map(|uid| message(uid, &format!("mail{uid}"), "")).collect());
        account.lock().unwrap().broken = Some((2, gives_up));
        let hub = Hub::new();
        add_gmail(&hub, &url);
        hub.exits(1, &["sync"]);
        hub.exits(1, &["sync"]);
        assert_eq!((hub.signals(), hub.total("mail2")), (3, 0), "{gives_up}");
        assert!(hub.text(&["verify", "--remote"]).contains("UID 2 is missing (the server"));
        account.lock().unwrap().broken = None;
        hub.json(&["sync"]);
        hub.json(&["verify", "--remote"]);
    }
}

#[test]
fn a_large_mailbox_gives_its_newest_mail_before_it_is_listed() {
    let copy = |uid| Message { uid, ..message(1, "ferry", "") };
    let (account, url) = serve((1..=10_001).map(copy).collect());
    let (hub, relay) = (Hub::new(), Relay::to(url.rsplit(':').next().unwrap().parse().unwrap()));
    add_gmail(&hub, &format!("imap://127.0.0.1:{}", relay.port));
    hub.json(&["sync"]);
    let sent = relay.sent();
    assert!(sent.find("BODY.PEEK[]").unwrap() < sent.find("FETCH 1:*").unwrap());
    assert_eq!(account.lock().unwrap().bodies_sent, 10_001);
}

#[test]
fn a_typed_secret_is_only_in_its_own_private_file_until_the_source_is_removed() {
    let (hub, (_, url)) = (Hub::new(), serve(vec![message(1, "ferry", "")]));
    add_gmail(&hub, &url);
    hub.json(&["refresh"]);
    assert_eq!(hub.holders("app-password"), ["secrets/home"]);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(
            &hub.path("home/secrets/home").metadata().unwrap().permissions()
        ) & 0o777,
        0o600
    );
    hub.json(&["source", "remove", "home"]);
    assert!(hub.holders("app-password").is_empty());
}

#[test]
fn outlook_signs_in_by_device_code_and_keeps_the_newest_refresh_token() {
    let requests = Arc::new(Mutex::new(Vec::<String>::new()));
    let seen = Arc::clone(&requests);
    let authority = listen(move |mut stream| {
        let (mut request, mut buffer) = (String::new(), [0; 4096]);
        while !request.ends_with("client_id=my-app") {
            let length = stream.read(&mut buffer).unwrap();
            assert!(length > 0);
            request += &String::from_utf8_lossy(&buffer[..length]);
        }
        let mut seen = seen.lock().unwrap();
        let (status, body) = match seen.len() {
            0 if request.starts_with("POST /oauth2/v2.0/devicecode") && request.contains("offline_access") => {
                ("200 OK", r#"{"device_code":"device","user_code":"ABCD","verification_uri":"https://example.org/link","expires_in":60,"interval":1}"#.into())
            }
            1 => ("400 Bad Request", r#"{"error":"authorization_pending"}"#.into()),
            5.. => ("400 Bad Request", r#"{"error":"invalid_grant","error_description":"Expired."}"#.into()),
            number => ("200 OK", format!(r#"{{"access_token":"access","refresh_token":"refresh{number}"}}"#)),
        };
        seen.push(request);
        stream.write_all(&http_reply(status, "Connection: close\r\n", &body)).unwrap();
    });
    let (hub, (_, url)) = (Hub::new(), serve(vec![message(1, "ferry", "")]));
    let add = [
        "source",
        "add",
        "outlook",
        "work",
        "--url",
        &url,
        "--user",
        OWNER,
        "--authority",
        &format!("http://127.0.0.1:{authority}"),
    ];
    assert!(hub.exits(2, &add)["error"].as_str().unwrap().contains("App registrations"));
    assert!(
        hub.text(&[&add[..], &["--client-id", "my-app"]].concat())
            .contains("Open https://example.org/link and enter the code ABCD")
    );
    assert_eq!(hub.json(&["sync"])["sources"][0]["added"], 1);
    assert!(hub.text(&["sync"]).contains("invalid_grant"));
    assert!(requests.lock().unwrap()[5].contains("refresh_token=refresh4"));
    assert_eq!(std::fs::read_to_string(hub.path("home/secrets/work")).unwrap(), "refresh4");
}

#[test]
fn a_credential_is_never_sent_on_to_another_host() {
    let elsewhere = listen(|_| panic!("the redirect was followed"));
    let port = listen(move |mut stream| {
        assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
        stream
            .write_all(&http_reply(
                "302 Found",
                &format!("Location: http://localhost:{elsewhere}/jmap\r\n"),
                "",
            ))
            .unwrap();
    });
    let refusal = Hub::new().exits(
        1,
        &[
            "source",
            "add",
            "jmap",
            "a",
            "--url",
            &format!("http://127.0.0.1:{port}"),
            "--secret-command",
            "echo token",
        ],
    );
    assert!(refusal["error"].as_str().unwrap().contains("redirects to another host"), "{refusal}");
}

#[test]
fn gmail_takes_its_calendars_secret_address_beside_the_password() {
    let (hub, (_, url)) = (Hub::new(), serve(vec![message(1, "ferry", "")]));
    let web = Web::serving(ok(&calendar(&["UID:a\nSUMMARY:Dentist\nDTSTART:20250313T090000Z"])));
    let typed = format!("app-password\n{}/private-4711/basic.ics\n", web.url);
    assert!(
        hub.typing(&typed, &["source", "add", "gmail", "home", "--url", &url, "--user", OWNER])
            .contains("Secret address in iCal format")
    );
    assert_eq!(column(&hub.json(&["sync"])["sources"], "name"), ["home", "home-calendar"]);
    assert_eq!(
        (hub.week("title"), hub.holders("private-4711")),
        (vec!["Dentist".into()], vec!["secrets/home-calendar".into()])
    );
}
