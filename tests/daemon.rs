//! The scheduler, and how the daemon watches itself.

use std::process::Command;

use jiff::{SignedDuration, Timestamp};

use crate::harness::{Hub, calendar, column, mail, until};
use crate::servers::bot::daemon;
use crate::servers::web::{Web, ok};
use crate::servers::{http_reply, telegram};

#[test]
fn thirty_days_with_a_failure_a_hang_a_clock_change_and_an_outage_give_exactly_these_messages() {
    let (bot, mut hub, empty) = (
        telegram::start(),
        Hub::in_zone("Europe/Berlin"),
        ok(&calendar(&["UID:a\nDTSTART:20200101T090000Z"])),
    );
    let [failing, hanging, dead_man] = [(); 3].map(|()| Web::serving(empty.clone()));
    hub.now = "2025-03-15T04:00:00Z".into();
    hub.write("box/cur/0:2,S", mail("0", 1, "shop@example.org", "Receipt", "", "Thanks."));
    hub.json(&["source", "add", "maildir", "box", "--path", "box"]);
    hub.json(&["source", "add", "ics", "work", "--url", &failing.url]);
    hub.json(&["source", "add", "ics", "club", "--url", &hanging.url]);
    hub.typing(&dead_man.url, &["service", "ping"]);
    hub.configure(
        "[schedule.\"sync club\"]\ndeadline = \"6s\"\n[schedule.night]\nrun = \"note nightly\"\nwhen = \"30 2 * * *\"",
    );
    drop(bot.pair(&mut hub));

    let (start, mut messages, mut unpinged) =
        ("2025-03-15T00:00:00Z".parse::<Timestamp>().unwrap(), Vec::new(), Vec::new());
    let ticks = (0..30).filter(|day| !(18..25).contains(day)).flat_map(|day| {
        [300, 360, 720, 740].map(|minutes| start + SignedDuration::from_mins(day * 1440 + minutes))
    });
    for now in ticks {
        hub.now = now.to_string();
        let tick = now.strftime("%m-%d %H:%M").to_string();
        let arrives = |day: u8, subject, body| {
            hub.write(
                &format!("box/cur/{day}:2,S"),
                mail(&day.to_string(), day, "ada@example.org", subject, "", body),
            )
        };
        let done = |query| drop(hub.json(&["done", hub.first_hit(query)["id"].as_str().unwrap()]));
        match tick.as_str() {
            "03-16 12:00" => arrives(16, "Keys", "Could you bring the keys?"),
            "03-17 12:00" => done("keys"),
            "03-19 12:00" => failing.serve(http_reply("401 Unauthorized", "", "")),
            "03-20 12:00" => failing.serve(empty.clone()),
            "03-24 12:00" => hanging.handle(|_| {
                std::thread::sleep(std::time::Duration::from_secs(60));
                Vec::new()
            }),
            "03-25 05:00" => hanging.serve(empty.clone()),
            "03-26 12:00" => {
                arrives(26, "Dentist", "Sorry, your appointment today at 17:00 is cancelled.")
            }
            "03-28 12:00" => arrives(28, "Ladder", "Could you lend me the ladder?"),
            "03-30 12:00" => done("ladder"),
            _ => {}
        }
        hub.json(&["daemon", "--once"]);
        unpinged.extend(dead_man.requests().is_empty().then(|| tick.clone()));
        for sent in bot.state().unread.drain(..) {
            messages
                .push(format!("{tick} {}", sent.text.replace("\n\n", " | ").replace('\n', " ")));
        }
    }
    let expected = [
        "03-17 06:00 One thing needs you | 1. Keys (new)",
        "03-19 12:20 ⚠️ work was last read 07:00: ",
        "03-20 06:00 Something may be missing | ⚠️ work was last read yesterday 07:00",
        "03-20 06:00 ⚠️ Still: work was last read",
        "03-20 12:00 ✅ Sync work is fine again",
        "03-24 12:20 ⚠️ The job sync club fails: it did not finish in time",
        "03-25 06:00 ✅ Sync club is fine again",
        "03-26 12:00 This cannot wait | 1. Dentist",
        "03-29 06:00 One thing needs you | 1. Ladder (new)",
        "03-30 05:00 One thing needs you | 1. Ladder ada",
        "04-09 05:00 No new mail since 12 days ago | hub was off from Tue 1 Apr 14:20 to Wed 9 \
         Apr 07:00. Telegram has dropped whatever you sent between Tue 1 Apr 14:20 and Tue 8 Apr \
         07:00",
    ];
    assert!(
        messages.len() == expected.len()
            && messages.iter().zip(expected).all(|(message, start)| message.starts_with(start)),
        "{messages:#?}"
    );
    assert_eq!(
        unpinged,
        ["03-19 12:00", "03-19 12:20", "03-20 05:00", "03-20 06:00", "03-24 12:00", "03-24 12:20"]
    );
    assert_eq!(hub.total("nightly"), 17 + 5);
}

#[test]
fn at_most_three_pushes_a_day_and_none_in_quiet_hours() {
    let (bot, mut hub) = (telegram::start(), Hub::in_zone("UTC"));
    hub.now = "2025-03-12T05:00:00Z".into();
    drop(bot.pair(&mut hub));
    let mut pushes = Vec::new();
    for (number, now) in
        ["12T07", "12T08", "12T09", "12T10", "12T11", "13T07", "13T23"].iter().enumerate()
    {
        hub.now = format!("2025-03-{now}:00:00Z");
        if !now.ends_with("07") {
            let body = "Sorry, your appointment tomorrow at 17:00 is cancelled.";
            hub.import(
                &format!("{number}.eml"),
                mail(
                    &number.to_string(),
                    now[..2].parse().unwrap(),
                    &format!("p{number}@example.org"),
                    &format!("Visit {number}"),
                    "",
                    body,
                ),
            );
        }
        hub.json(&["daemon", "--once"]);
        pushes.extend(
            bot.state()
                .unread
                .drain(..)
                .filter(|sent| sent.text.starts_with("This cannot wait"))
                .map(|_| *now),
        );
    }
    assert_eq!(pushes, ["12T08", "12T09", "12T10"]);
}

#[test]
fn a_hang_delays_nothing_a_bad_edit_changes_nothing_and_a_shutdown_leaves_nothing() {
    let mut hub = Hub::in_zone("UTC");
    hub.variables.insert("PATH", "/usr/bin:/bin".into());
    let pid_file = hub.path("pid").display().to_string();
    hub.configure(&format!(
        "[schedule.tick]\nrun = [\"log\", \"ticks\", \"1\"]\nwhen = \"every 1s\"\n[sources.stuck]\nkind = \"command\"\ncommand = \"echo $$ > {pid_file}; exec sleep 600\""
    ));
    let mut running = daemon(&hub);
    let ticks = || {
        hub.json(&["jobs"])["jobs"]
            .as_array()
            .unwrap()
            .iter()
            .find(|job| job["job"] == "tick")
            .map_or(0, |job| job["runs"].as_u64().unwrap())
    };
    until(|| ticks() >= 2 && hub.path("pid").exists());
    assert!(
        hub.exits(1, &["daemon"])["error"].as_str().unwrap().contains("already running")
            && hub.json(&["schedule"])["running"] == true
    );

    let config = std::fs::read_to_string(hub.path("home/config.toml")).unwrap();
    hub.write("home/config.toml", config.replace("every 1s", "every blue moon"));
    until(|| hub.json(&["jobs"])["problems"].to_string().contains("every blue moon"));
    let before = ticks();
    until(|| ticks() > before + 1);
    assert_eq!(hub.json(&["jobs"])["runs"], serde_json::json!([]));

    let signal = |name: &str, pid: &str| {
        Command::new("kill").args([name, pid.trim()]).output().unwrap().status.success()
    };
    assert!(signal("-TERM", &running.0.id().to_string()) && running.0.wait().unwrap().success());
    assert!(!signal("-0", &std::fs::read_to_string(pid_file).unwrap()));
}

#[test]
fn a_job_that_is_written_wrong_is_named_and_stops_no_other() {
    let hub = Hub::in_zone("UTC");
    hub.configure(
        "[schedule.a]\nrun = \"mute abcd\"\nwhen = \"every 1h\"\n[schedule.b]\nrun = \"note fine\"\nwhen = \"every 1h\"",
    );
    let mut ran = hub.json(&["daemon", "--once"])["ran"].as_array().unwrap().clone();
    ran.sort_by_key(ToString::to_string);
    assert!(
        ran == ["b", "pages"]
            && hub.text(&["schedule"]).contains("a schedule cannot run `mute`")
            && hub.text(&["jobs", "b"]).contains("Saved")
    );
    hub.exits(1, &["verify"]);
}

#[test]
fn the_doctor_names_each_fix_and_nothing_private() {
    let (mut hub, server) = (Hub::in_zone("UTC"), Web::serving(ok(&calendar(&[]))));
    hub.variables.insert("KEY", "the-secret-key".into());
    hub.json(&["source", "add", "ics", "work", "--url", &server.url]);
    hub.json(&["daemon", "--once"]);
    assert_eq!(hub.json(&["doctor"])["ok"], true);

    hub.json(&["model", "add", "openai", "--url", &server.url, "--secret-env", "KEY", "--no-test"]);
    server.serve(http_reply(
        "500 -",
        "",
        r#"{"error": "mira@example.org at mail.example.org in /home/mira/x"}"#,
    ));
    hub.now = "2025-03-20T07:00:00Z".into();
    let checks = hub.exits(1, &["doctor"])["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["ok"] == false)
        .cloned()
        .collect();
    assert_eq!(column(&checks, "name"), ["daemon", "work", "ics work", "model openai"]);
    let said = hub.text(&["doctor"]);
    assert!(
        said.contains("hub service install")
            && ["example.org", "mira", "secret-key", "127.0"]
                .iter()
                .all(|private| !said.contains(private)),
        "{said}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_service_is_written_and_handed_to_systemd() {
    let mut hub = Hub::in_zone("UTC");
    for program in ["systemctl", "loginctl"] {
        hub.write(
            &format!("bin/{program}"),
            format!("#!/bin/sh\necho {program} \"$@\" >> {}\n", hub.path("calls").display()),
        );
        std::fs::set_permissions(
            hub.path("bin").join(program),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }
    hub.variables.extend([
        ("PATH", format!("{}:/100%", hub.path("bin").display())),
        ("HOME", hub.path("user").display().to_string()),
    ]);
    let path = hub.json(&["service", "install"])["path"].as_str().unwrap().to_owned();
    let (unit, calls) = (
        std::fs::read_to_string(&path).unwrap(),
        std::fs::read_to_string(hub.path("calls")).unwrap(),
    );
    assert!(
        ["Type=notify", "WatchdogSec=", "Restart=always", ":/100%%\""]
            .iter()
            .all(|line| unit.contains(line))
            && calls.contains("--user restart personal-hub-")
    );
    hub.json(&["service", "remove"]);
    assert!(hub.files("user").is_empty());

    let socket = std::os::unix::net::UnixDatagram::bind(hub.path("notify")).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    hub.variables.insert("NOTIFY_SOCKET", hub.path("notify").display().to_string());
    let _daemon = daemon(&hub);
    for expected in ["READY=1\n", "WATCHDOG=1\n"] {
        let mut said = [0; 64];
        let length = socket.recv(&mut said).unwrap();
        assert_eq!(&said[..length], expected.as_bytes());
    }
}
