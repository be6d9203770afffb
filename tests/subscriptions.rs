//! What is fetched from the web: calendars, feeds, weather and uptime.

use serde_json::json;

use crate::harness::{Hub, calendar, column};
use crate::servers::http_reply;
use crate::servers::web::{Request, Web, ok};

#[test]
fn a_published_calendar_is_a_snapshot_that_no_bad_reply_empties() {
    let whole = calendar(&[
        "UID:a\nSUMMARY:Dentist\nDTSTART:20250313T090000Z",
        "UID:b\nSUMMARY:Choir\nDTSTART:20250314T090000Z",
    ]);
    let (mut hub, web) =
        (Hub::new(), Web::serving(http_reply("200 OK", "ETag: \"1\"\r\n", &whole)));
    hub.json(&["source", "add", "ics", "work", "--url", &format!("{}/private-4711.ics", web.url)]);
    assert_eq!(hub.sync(), [2, 0, 0, 0]);
    let with_new_tag = |body: &str| http_reply("200 OK", "ETag: \"2\"\r\n", body);
    for broken in [
        with_new_tag("<html>Sign in</html>"),
        with_new_tag(""),
        with_new_tag(&whole[..80]),
        http_reply("500 Oops", "", ""),
        Vec::new(),
    ] {
        web.serve(broken);
        assert!(!hub.sync_fails().contains("4711"));
        assert_eq!(hub.week("title"), ["Dentist", "Choir"]);
    }
    web.serve(http_reply("304 Not Modified", "", ""));
    assert_eq!(
        (hub.sync(), web.requests().last().unwrap().header("if-none-match")),
        ([0; 4], Some("\"1\""))
    );

    web.serve(http_reply("429 Too Many Requests", "Retry-After: 3600\r\n", ""));
    hub.sync_fails();
    web.serve(ok(&calendar(&["UID:a\nSUMMARY:Dentist\nDTSTART:20250313T090000Z"])));
    assert!(hub.sync_fails().contains("not asked again"));
    hub.now = "2025-03-12T08:01:00Z".into();
    assert_eq!(
        (hub.sync(), hub.holders("private-4711")),
        ([0, 0, 1, 1], vec!["secrets/work".into()])
    );
}

fn rss(items: &[&str]) -> String {
    format!(
        "<rss version=\"2.0\"><channel><title>Tide</title><link>https://example.net/</link><item>{}</item></channel></rss>",
        items.join("</item><item>")
    )
}

#[test]
fn feed_entries_are_kept_once_through_retitling_and_stay_text() {
    let first = "<title>Salt</title><link>https://example.net/salt</link><description>&lt;p&gt;Enamel&lt;/p&gt;&lt;script&gt;steal()&lt;/script&gt;![x](https://example.net/x)</description>";
    let (hub, web) = (
        Hub::new(),
        Web::serving(ok(&rss(&[first, "<description>No title, no link</description>"]))),
    );
    let opml = format!(
        "<opml><body><outline text=\"News\"><outline text=\"Type & Tide\" xmlUrl=\"{}/feed\"/></outline></body></opml>",
        web.url
    );
    assert_eq!(
        (hub.import("feeds.opml", &opml), hub.import("feeds.opml", &opml)),
        ([1, 0, 0, 0], [0, 0, 1, 0])
    );
    assert_eq!(hub.sync(), [2, 0, 0, 0]);
    web.serve(ok(&rss(&[
        &first.replace("Salt", "Salt air"),
        "<guid>7</guid><title>One & caf&eacute;</title><link>https://example.net/?a&b</link>",
        "<guid>7</guid><title>Your verification code is 482913</title>",
    ])));
    assert_eq!((hub.sync(), hub.total("kind:feed source:type-tide")), ([2, 1, 0, 0], 4));
    assert_eq!(
        (hub.show("enamel")["url"].take(), hub.total("steal OR 482913")),
        (json!("https://example.net/salt"), 0)
    );
    assert!(
        hub.holders("![x]").iter().all(|path| !path.starts_with("mirror"))
            && !hub.holders("!\\[x]").is_empty()
    );
    assert_eq!(hub.titles("one"), ["One & café"]);
    web.serve(ok("<html>Moved</html>"));
    hub.sync_fails();
    hub.verify_derivation();
}

/// Open-Meteo on a day of March 2025. Each day's high is `warmth`, and the far past is null.
fn open_meteo(today: i8, warmth: f64) -> impl Fn(&Request) -> Vec<u8> {
    move |request| {
        let (fields, refuse) = (request.fields(), |reason: &str| {
            http_reply("400 Bad Request", "", &json!({"error": true, "reason": reason}).to_string())
        });
        let paris = |region: &str, latitude: f64| json!({"name": "Paris", "admin1": region, "latitude": latitude, "longitude": 2.3, "timezone": "America/Chicago"});
        match request.path.as_str() {
            "/v1/search" if fields["name"] == "Paris" => {
                return ok(
                    &json!({"results": [paris("Île-de-France", 48.9), paris("Texas", 33.7)]})
                        .to_string(),
                );
            }
            "/v1/search" => return ok(r#"{"generationtime_ms": 0.4}"#),
            _ => assert_eq!(
                (request.path.as_str(), fields["latitude"].as_str(), fields["timezone"].as_str()),
                ("/v1/forecast", "33.7", "America/Chicago")
            ),
        }
        let [past, coming]: [i64; 2] =
            ["past_days", "forecast_days"].map(|field| fields[field].parse().unwrap());
        if past > 92 || coming > 16 {
            return refuse("Past days is invalid");
        }
        let mut daily = json!({"time": Vec::from_iter((-past..coming).map(|days| jiff::civil::date(2025, 3, today) + jiff::Span::new().days(days)))});
        for variable in fields["daily"].split(',') {
            let value = match variable {
                "weather_code" => json!(61),
                "temperature_2m_max" => json!(warmth),
                "temperature_2m_min" | "precipitation_sum" | "wind_speed_10m_max" => json!(0.0),
                "precipitation_probability_max" => json!(null),
                _ => return refuse("Cannot initialize from invalid String value"),
            };
            daily[variable] = (-past..coming)
                .map(|days| if days < -60 { json!(null) } else { value.clone() })
                .collect();
        }
        ok(&json!({"daily": daily}).to_string())
    }
}

#[test]
fn weather_keeps_its_history_and_its_credit() {
    let (mut hub, web) = (Hub::in_zone("America/Chicago"), Web::new(open_meteo(12, 10.0)));
    let add = |code, place| {
        hub.exits(code, &["source", "add", "weather", "sky", "--url", &web.url, "--place", place])
    };
    assert!(add(1, "Atlantis")["error"].as_str().unwrap().contains("knows no place"));
    assert_eq!(add(0, "Paris, texas")["found"], "the weather of Paris, Texas");
    hub.sync();
    hub.now = "2025-03-20T18:00:00Z".into();
    web.handle(open_meteo(20, 20.0));
    hub.sync();
    let days =
        hub.json(&["weather", "--from", "2024-01-01", "--to", "2026-01-01"])["places"][0]["days"]
            .take();
    let warmer = days.as_array().unwrap().iter().find(|day| day["high"] == 20.0).unwrap();
    assert_eq!(
        (&days[0]["date"], &days[0]["high"], &warmer["date"]),
        (&json!("2025-01-11"), &json!(10.0), &json!("2025-03-11"))
    );
    hub.json(&["render"]);
    for shown in [
        hub.text(&["weather"]),
        hub.text(&["briefing"]),
        String::from_utf8(
            hub.files("home/site").remove(std::path::Path::new("index.html")).unwrap(),
        )
        .unwrap(),
    ] {
        assert!(
            ["32 to 68 °F", "light rain", "Weather data by Open-Meteo.com", "open-meteo.com"]
                .iter()
                .all(|words| shown.contains(words)),
            "{shown}"
        );
    }
    assert!(hub.text(&["search", "rain", "march"]).contains("Weather data by Open-Meteo.com"));
    web.serve(ok(r#"{"daily": {"time": []}}"#));
    hub.sync_fails();
    hub.verify_derivation();
}

#[test]
fn a_url_that_is_down_is_news_and_no_failed_sync() {
    let (hub, web) = (
        Hub::new(),
        Web::new(|request| {
            if request.path == "/" {
                http_reply("301 Moved", "Location: /home\r\n", "")
            } else {
                ok("")
            }
        }),
    );
    hub.json(&["source", "add", "uptime", "blog", "--url", &web.url]);
    for (reply, state) in [
        (None, "blog is up"),
        (Some(http_reply("503 Unavailable", "", "")), "blog is down"),
        (Some(Vec::new()), "blog is down"),
        (Some(ok("")), "blog is up"),
    ] {
        reply.into_iter().for_each(|reply| web.serve(reply));
        hub.sync();
        assert_eq!(hub.titles("kind:uptime"), [state]);
    }
    assert_eq!(
        (hub.days("availability-of-blog"), hub.days("latency-of-blog").len()),
        (vec!["03-12 50".into()], 1)
    );
    assert_eq!(
        (hub.total("503"), column(&hub.json(&["briefing"])["health"], "name").len()),
        (1, 0)
    );
    hub.verify_derivation();
}
