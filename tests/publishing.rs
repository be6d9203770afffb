use serde_json::json;

use crate::harness::{Hub, mail};
use crate::servers::cloudflare::{Cloudflare, HOST, State, TOKEN};
use crate::servers::http_reply;

fn error(hub: &Hub, arguments: &[&str]) -> String {
    hub.exits(1, arguments)["error"].as_str().unwrap().to_owned()
}

#[test]
fn setup_names_the_dashboard_step_proves_privacy_and_can_be_run_again() {
    let mut hub = Hub::in_zone("UTC");
    let Some(cloudflare) = Cloudflare::start(&mut hub) else { return };
    assert!(error(&hub, &["publish"]).contains("hub site setup"));
    hub.json(&["todo", "(A) Feed the walrus"]);
    cloudflare.state().has_team = false;
    assert!(
        Cloudflare::set_up(&hub, 1)["error"].as_str().unwrap().contains("one.dash.cloudflare.com")
    );
    cloudflare.state().has_team = true;

    assert_eq!(Cloudflare::set_up(&hub, 0)["url"], format!("https://{HOST}/"));
    let made = cloudflare.state().collections.clone();
    assert_eq!(made["access/apps"][0]["session_duration"], "730h");
    assert!(
        !cloudflare.has_seen("walrus")
            && !cloudflare.state().live().parts.contains_key("worker.js")
    );
    assert_eq!(hub.holders(TOKEN), ["secrets/~cloudflare"]);
    hub.json(&["publish"]);
    hub.json(&["site", "setup"]);
    assert!(
        cloudflare.state().collections == made && cloudflare.page("index.html").contains("walrus")
    );

    // A new machine has neither the service token's secret nor what was published.
    ["home/secrets/~cloudflare-service", "home/published.json"]
        .iter()
        .for_each(|file| std::fs::remove_file(hub.path(file)).unwrap());
    hub.json(&["site", "setup"]);
    assert_eq!(hub.json(&["publish"])["deployed"], true);

    hub.json(&["site", "remove"]);
    let state = cloudflare.state();
    let left: Vec<_> = state
        .collections
        .iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(name, _)| name)
        .collect();
    assert!(
        state.project.is_null()
            && left == ["access/identity_providers"]
            && hub.holders(TOKEN).is_empty()
    );
}

#[test]
fn setup_does_not_take_over_another_site() {
    let Some((first, cloudflare)) = Cloudflare::published() else { return };
    cloudflare.state().project["deployment_configs"]["production"]["env_vars"] = json!({});
    let mut hub = Hub::in_zone("UTC");
    hub.variables = first.variables.clone();
    assert!(Cloudflare::set_up(&hub, 1)["error"].as_str().unwrap().contains("holds another site"));
    assert_eq!(cloudflare.state().deployed, 2);
}

#[test]
fn only_changes_are_uploaded_and_time_alone_is_none() {
    let Some((mut hub, cloudflare)) = Cloudflare::published() else { return };
    hub.import("1.eml", mail("1", 11, "shop@example.org", "Receipt", "", "Thanks for your order."));
    hub.json(&["publish"]);
    hub.now = "2025-03-12T09:30:00Z".into();
    hub.import("2.eml", mail("2", 12, "shop@example.org", "Shipped", "", "It is on its way."));
    let deployed = cloudflare.state().deployed;
    let again = hub.json(&["publish"]);
    assert_eq!((&again["uploaded"], cloudflare.state().deployed), (&json!(0), deployed));
    let beat: String = cloudflare
        .state()
        .database
        .query_row("SELECT beat FROM heartbeat", [], |row| row.get(0))
        .unwrap();
    assert!(beat.contains("2025-03-12T09:30:00Z") && beat.contains("2 messages checked"), "{beat}");

    hub.json(&["todo", "(A) Feed the walrus"]);
    cloudflare.web.requests();
    let planned = hub.json(&["publish", "--dry-run"]);
    assert!(
        Vec::from_iter(planned["changed"].as_object().unwrap().keys()) == ["index.html"]
            && cloudflare.web.requests().is_empty()
    );
    assert_eq!(hub.json(&["publish"])["uploaded"], 1);
    assert_eq!(cloudflare.state().deployments.len(), 1);
    assert!(cloudflare.state().live().parts["_routes.json"].contains(r#""exclude":[]"#));
}

#[test]
fn a_withdrawn_page_is_blank_for_eight_days() {
    let Some((mut hub, cloudflare)) = Cloudflare::published() else { return };
    hub.write("home/pages/Diary.md", "Dear walrus");
    hub.json(&["publish"]);
    std::fs::remove_file(hub.path("home/pages/Diary.md")).unwrap();
    for (now, is_there) in [
        ("2025-03-12T08:00:00Z", true),
        ("2025-03-20T07:00:00Z", true),
        ("2025-03-21T07:00:00Z", false),
    ] {
        hub.now = now.into();
        hub.json(&["publish"]);
        let page = cloudflare.state().live().files.get("diary.html").cloned();
        assert_eq!(
            page.map(|bytes| String::from_utf8(bytes).unwrap().contains("withdrawn")),
            is_there.then_some(true),
            "{now}"
        );
    }
}

#[test]
fn a_day_has_its_cap_and_routine_passes_leave_some_for_later() {
    let Some((mut hub, _cloudflare)) = Cloudflare::published() else { return };
    hub.now = "2025-03-13T02:00:00Z".into();
    let deployments = |verb: &str, tries: usize| {
        let deploys = |_: &usize| {
            hub.json(&["todo", "(A) One more"]);
            let done = hub.json(&[verb]);
            done["deployed"] == true || done["published"]["deployed"] == true
        };
        (0..tries).filter(deploys).count()
    };
    assert_eq!((deployments("refresh", 5), deployments("publish", 14)), (3, 12));
    assert_eq!(hub.json(&["publish", "--force"])["deployed"], true);
}

#[test]
fn each_way_of_exposing_the_site_stops_publishing() {
    fn rule(state: &mut State, rule: serde_json::Value) {
        state.first("access/policies")["include"].as_array_mut().unwrap().push(rule);
    }
    fn app(state: &mut State, destination: serde_json::Value) {
        state
            .collections
            .get_mut("access/apps")
            .unwrap()
            .push(json!({ "name": "other", "destinations": [destination] }));
    }
    type Way = (&'static str, fn(&mut State));
    let ways: [Way; 14] = [
        ("no Access application protects mira", |state| {
            state.collections.get_mut("access/apps").unwrap().clear()
        }),
        ("no Access application protects *.", |state| {
            state.first("access/apps")["destinations"] = json!([{ "uri": HOST }])
        }),
        ("no Access application protects hub.example.org", |state| {
            state.project["domains"] = json!([HOST, "hub.example.org"])
        }),
        ("lets others", |state| rule(state, json!({ "everyone": {} }))),
        ("lets others", |state| {
            rule(state, json!({ "email_domain": { "domain": "example.org" } }))
        }),
        ("lets others", |state| rule(state, json!({ "email": { "email": "bo@example.org" } }))),
        ("lets others", |state| state.first("access/policies")["decision"] = json!("bypass")),
        ("a part of the site", |state| app(state, json!({ "uri": format!("{HOST}/week") }))),
        ("has overrides", |state| {
            app(state, json!({ "uri": HOST, "overrides": [{ "path_pattern": "/*" }] }))
        }),
        ("fail open", |state| {
            state.project["deployment_configs"]["production"]["fail_open"] = json!(true)
        }),
        ("fail open", |state| state.project["deployment_configs"]["preview"] = json!({})),
        ("does not send strangers", |state| state.unguarded = |host| host == HOST),
        ("does not send strangers", |state| state.unguarded = |host| host != HOST),
        ("does not send strangers", |state| state.login = "team.cloudflareaccess.com.example.org"),
    ];
    for (reason, expose) in ways {
        let Some((hub, cloudflare)) = Cloudflare::published() else { return };
        hub.json(&["todo", "(A) Feed the walrus"]);
        expose(&mut cloudflare.state());
        let said = error(&hub, &["publish"]);
        assert!(said.contains(reason) && !cloudflare.has_seen("walrus"), "{reason}: {said}");
    }
}

#[test]
fn a_canary_that_strangers_can_read_stops_everything_and_exposed_pages_come_down() {
    let mut hub = Hub::in_zone("UTC");
    let Some(cloudflare) = Cloudflare::start(&mut hub) else { return };
    hub.json(&["todo", "(A) Feed the walrus"]);
    cloudflare.state().unguarded = |host| host != HOST;
    Cloudflare::set_up(&hub, 1);
    assert!(
        error(&hub, &["publish"]).contains("open to strangers") && !cloudflare.has_seen("walrus")
    );

    cloudflare.state().unguarded = |_| false;
    hub.json(&["publish"]);
    cloudflare.state().runs_worker = false;
    cloudflare.state().collections.get_mut("access/apps").unwrap().clear();
    assert!(error(&hub, &["publish"]).contains("taken down"));
    assert!(
        !cloudflare.page("index.html").contains("walrus")
            && cloudflare.state().deployments.len() == 1
    );
}

#[test]
fn a_site_with_a_secret_in_it_is_refused() {
    let Some((mut hub, cloudflare)) = Cloudflare::published() else { return };
    hub.json(&["todo", &format!("(A) Keep {TOKEN} safe")]);
    assert!(
        error(&hub, &["publish"]).contains("index.html holds the secret of Cloudflare")
            && !cloudflare.has_seen(TOKEN)
    );
    // The archived briefing does not hold publishing up once the to-do is gone.
    hub.json(&["done", hub.first_hit("safe")["id"].as_str().unwrap()]);
    hub.now = "2025-03-14T07:00:00Z".into();
    assert!(hub.json(&["publish"])["deployed"] == true && !cloudflare.has_seen(TOKEN));
}

#[test]
fn it_survives_rate_limits_expired_tokens_and_lost_replies_and_reports_a_failed_deployment() {
    let Some((hub, cloudflare)) = Cloudflare::published() else { return };
    let mut faults = vec![
        ("/check-missing", http_reply("429 Too Many Requests", "Retry-After: 1\r\n", ""), false),
        ("/upload", http_reply("403 Forbidden", "", "Expired JWT"), false),
        ("/upload", http_reply("524 Timeout", "", "<html>"), false),
        ("/deployments", Vec::new(), true),
    ];
    cloudflare.state().fault = Box::new(move |request| {
        let at = faults
            .iter()
            .position(|(path, ..)| request.method == "POST" && request.path.ends_with(path))?;
        let (_, reply, is_carried_out) = faults.remove(at);
        Some((reply, is_carried_out))
    });
    hub.json(&["todo", "(A) Feed the walrus"]);
    // Cloudflare has also forgotten the files that did not change.
    cloudflare.state().assets.clear();
    hub.json(&["publish"]);
    assert!(
        cloudflare.page("index.html").contains("walrus")
            && cloudflare.page("week.html").contains("seven days")
    );
    assert_eq!(cloudflare.state().deployed, 3);

    hub.json(&["todo", "(A) Feed the seal"]);
    cloudflare.state().stage = "failure";
    assert!(error(&hub, &["publish"]).contains("the worker is too large"));
    cloudflare.state().stage = "success";
    assert_eq!(hub.json(&["publish"])["deployed"], true);
}

#[test]
fn a_take_down_that_fails_is_tried_again_and_covers_a_site_that_fails_open() {
    let Some((hub, cloudflare)) = Cloudflare::published() else { return };
    cloudflare.state().project["deployment_configs"]["production"]["fail_open"] = json!(true);
    cloudflare.state().unguarded = |host| host != HOST;
    cloudflare.state().fault = Box::new(|request| {
        request.path.ends_with("/upload").then(|| (http_reply("400 Bad", "", ""), false))
    });
    error(&hub, &["publish"]);
    assert!(!cloudflare.page("index.html").contains("withdrawn"));
    cloudflare.state().fault = Box::new(|_| None);
    error(&hub, &["publish"]);
    assert!(
        cloudflare.page("index.html").contains("withdrawn")
            && cloudflare.state().deployments.len() == 1
    );
}

#[test]
fn what_only_has_the_same_name_is_left_alone() {
    let mut hub = Hub::in_zone("UTC");
    let Some(cloudflare) = Cloudflare::start(&mut hub) else { return };
    let other =
        json!({ "id": "other", "name": "mira", "destinations": [{ "uri": "wiki.example.org" }] });
    cloudflare.state().collections.insert("access/apps".into(), vec![other.clone()]);
    Cloudflare::set_up(&hub, 0);
    hub.json(&["publish"]);
    cloudflare.state().project["id"] = json!("a later project");
    cloudflare.state().unguarded = |_| true;
    assert!(error(&hub, &["publish"]).contains("is gone"));
    hub.json(&["site", "remove"]);
    let state = cloudflare.state();
    assert!(
        state.collections["access/apps"] == [other]
            && state.deployed == 2
            && !state.project.is_null()
    );
}

#[test]
fn failing_canaries_do_not_use_up_the_month() {
    let mut hub = Hub::in_zone("UTC");
    let Some(cloudflare) = Cloudflare::start(&mut hub) else { return };
    cloudflare.state().unguarded = |_| true;
    Cloudflare::set_up(&hub, 1);
    (0..5).for_each(|_| drop(error(&hub, &["publish"])));
    assert_eq!(cloudflare.state().deployed, 3);
}
