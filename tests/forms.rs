use std::process::Stdio;
use std::time::Duration;

use crate::harness::{NOW, Running, column, mail};
use crate::servers::cloudflare::{Cloudflare, token};

fn send(cloudflare: &Cloudflare, row: &str, form: &str, fields: &str) {
    let body = format!("token={}&{fields}", token(&cloudflare.page("capture.html"), form));
    cloudflare.state().receive(row, NOW, &body);
}

#[test]
fn forms_wait_for_months_and_are_dated_when_they_were_sent() {
    let Some((mut hub, cloudflare)) = Cloudflare::published() else { return };
    send(&cloudflare, "1", "note", "id=a&text=--format+json+walrus&at=2025-03-10T18:00:00Z");
    send(&cloudflare, "2", "todo", "id=b&text=Buy+fish&due=2025-03-20");
    send(&cloudflare, "3", "metric", "id=c&metric=weight&value=79,5&day=");
    send(&cloudflare, "4", "check-in", "id=d&mood=4&at=2031-01-01T00:00:00Z");
    hub.json(&["form", "rotate"]);
    hub.now = "2025-08-01T07:00:00Z".into();
    assert_eq!(hub.json(&["refresh"])["forms"]["applied"], 4);
    let note = hub.show("walrus");
    assert_eq!(
        (note["date"].as_str(), note["text"].as_str()),
        (Some("2025-03-10T18:00:00Z"), Some("--format json walrus"))
    );
    assert_eq!(hub.json(&["briefing"])["tasks"][0]["due"], "2025-03-20");
    assert_eq!([hub.days("weight"), hub.days("mood")], [["03-12 79.5"], ["03-12 4"]]);
    assert_eq!(cloudflare.state().waiting(), 0);
    hub.verify();
}

#[test]
fn a_page_from_before_a_rotation_still_works() {
    let Some((hub, cloudflare)) = Cloudflare::published() else { return };
    let old = token(&cloudflare.page("capture.html"), "note");
    hub.json(&["form", "rotate"]);
    hub.json(&["publish"]);
    let key = old.split('.').nth(2).unwrap();
    assert!(
        !cloudflare.page("capture.html").contains(key)
            && cloudflare.state().variable("FORM_KEYS").contains(&format!(",{key}:"))
    );
    cloudflare.state().receive("1", NOW, &format!("token={old}&text=walrus"));
    assert_eq!(hub.json(&["form", "inbox"])["applied"], 1);
}

#[test]
fn a_tap_on_an_old_page_does_not_hide_newer_mail() {
    let Some((hub, cloudflare)) = Cloudflare::published() else { return };
    hub.import(
        "1.eml",
        mail("1", 10, "ada@example.org", "Keys", "", "Could you drop off the keys?"),
    );
    let tap = format!(
        "id=a&item={}&seen=2025-03-10T06:00:00Z",
        hub.first_hit("keys")["id"].as_str().unwrap()
    );
    hub.import(
        "2.eml",
        mail(
            "2",
            11,
            "ada@example.org",
            "Re: Keys",
            "References: <1@example.org>\n",
            "Can you bring the ladder too?",
        ),
    );
    send(&cloudflare, "1", "done", &tap);
    assert_eq!(hub.json(&["form", "inbox"])["applied"], 1);
    assert_eq!(column(&hub.json(&["briefing"])["needs_you"], "title"), ["Keys"]);
}

#[test]
fn what_is_forged_or_cannot_be_applied_is_set_aside_and_blocks_nothing() {
    let Some((hub, cloudflare)) = Cloudflare::published() else { return };
    let note = token(&cloudflare.page("capture.html"), "note");
    send(&cloudflare, "altered", "note", "id=a&text=honest");
    cloudflare
        .state()
        .database
        .execute("UPDATE inbox SET body = replace(body, 'honest', 'forged')", [])
        .unwrap();
    cloudflare.state().receive(
        "other form",
        NOW,
        &format!("token={}&text=forged", note.replace("note.", "todo.")),
    );
    cloudflare.state().receive(
        "late",
        "2026-01-01T00:00:00Z",
        &format!("token={note}&text=forged"),
    );
    send(&cloudflare, "large", "note", &format!("text=forged{}", "x".repeat(200_000)));
    send(&cloudflare, "off the scale", "check-in", "mood=9");
    send(&cloudflare, "no number", "metric", "metric=weight&value=heavy");
    send(&cloudflare, "real", "note", "id=a&text=walrus");
    let inbox = hub.exits(1, &["form", "inbox"]);
    assert_eq!((inbox["applied"].as_u64(), inbox["kept"].as_array().unwrap().len()), (Some(1), 6));
    assert_eq!((hub.total("forged"), hub.total("walrus"), cloudflare.state().waiting()), (0, 1, 0));
    assert!(hub.text(&["form", "inbox"]).contains("value: heavy"));
    hub.json(&["publish"]);
    assert!(cloudflare.page("index.html").contains("6 forms that you sent could not be applied"));

    hub.configure(
        "[forms.check-in]\nrun = ['log', 'mood', '{mood}']\nfields = [{ name = 'mood', kind = 'scale', max = 10 }]\n",
    );
    let retried = hub.json(&["form", "inbox", "--retry"]);
    assert_eq!(
        (retried["applied"].as_u64(), hub.days("mood"), hub.total("forged")),
        (Some(1), vec!["03-12 9".to_owned()], 0)
    );
    let left =
        hub.json(&["form", "inbox", "--discard", retried["kept"][0]["id"].as_str().unwrap()]);
    assert_eq!(left["kept"].as_array().unwrap().len(), 4);
}

#[test]
fn an_own_form_runs_its_one_verb_and_only_one_that_forms_may_run() {
    let Some((hub, cloudflare)) = Cloudflare::published() else { return };
    hub.configure(
        "[forms.water]\nrun = ['log', 'water', '{glasses}']\nfields = [{ name = 'glasses', kind = 'number' }]\n\
         [forms.leak]\nrun = ['export', '{to}']\nfields = [{ name = 'to' }]\n",
    );
    assert!(hub.exits(1, &["render"])["problems"][0].as_str().unwrap().contains("[forms.leak]"));
    hub.json(&["publish"]);
    assert!(
        cloudflare.page("capture.html").contains("Glasses")
            && !cloudflare.page("capture.html").contains("Leak")
    );
    send(&cloudflare, "1", "water", "glasses=2&metric=weight");
    send(&cloudflare, "2", "leak", "to=out");
    assert_eq!(hub.exits(1, &["form", "inbox"])["applied"], 1);
    assert_eq!(hub.days("water"), ["03-12 2"]);
    assert!(hub.json(&["form", "token", "water"])["token"].as_str().unwrap().starts_with("water."));
    hub.exits(1, &["form", "token", "mute"]);
}

#[test]
fn a_thousand_submissions_with_duplicates_and_kills_have_a_thousand_effects() {
    let Some((hub, cloudflare)) = Cloudflare::published() else { return };
    let mut seed = 7_u64;
    let mut random = |below: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % below
    };
    // Steps add up, so one too many would show. Every tenth comes from a page without JavaScript.
    let submit = |number: u64, row: String| match number % 10 {
        0 => send(&cloudflare, &row, "note", &format!("text=walrus+{number}")),
        1..5 => send(&cloudflare, &row, "note", &format!("id={number}&text=walrus")),
        _ => send(&cloudflare, &row, "metric", &format!("id={number}&metric=steps&value=1")),
    };
    for round in 0..25 {
        (40 * round..40 * (round + 1)).for_each(|number| submit(number, number.to_string()));
        (0..15).for_each(|again| submit(random(40 * (round + 1)), format!("{round}-{again}")));
        let _killed =
            Running(hub.command(&["form", "inbox"]).stdout(Stdio::null()).spawn().unwrap());
        std::thread::sleep(Duration::from_millis(50 + random(300)));
    }
    hub.json(&["form", "inbox"]);
    assert_eq!(
        (hub.total("walrus"), hub.days("steps"), cloudflare.state().waiting()),
        (500, vec!["03-12 500".to_owned()], 0)
    );
    hub.verify();
}

#[test]
fn an_id_that_is_used_again_and_a_key_that_is_lost_lose_nothing() {
    let Some((hub, cloudflare)) = Cloudflare::published() else { return };
    send(&cloudflare, "1", "note", "id=today&text=walrus");
    send(&cloudflare, "2", "note", "id=today&text=seal");
    assert!(
        hub.exits(1, &["form", "inbox"])["kept"][0]["error"]
            .as_str()
            .unwrap()
            .contains("used before")
    );

    send(&cloudflare, "3", "note", "id=later&text=otter");
    std::fs::rename(hub.path("home/secrets/~forms"), hub.path("keys")).unwrap();
    hub.exits(1, &["form", "inbox"]);
    std::fs::rename(hub.path("keys"), hub.path("home/secrets/~forms")).unwrap();
    assert_eq!(hub.json(&["form", "inbox", "--retry"])["kept"], serde_json::json!([]));
    assert_eq!(["walrus", "seal", "otter"].map(|word| hub.total(word)), [1; 3]);
}
