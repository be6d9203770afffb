use crate::harness::{Hub, column, mail, many_mails, mbox};

fn page(hub: &Hub, name: &str) -> String {
    std::fs::read_to_string(hub.path(&format!("home/site/{name}.html"))).unwrap()
}

#[test]
fn a_report_of_ones_own_is_a_template_and_queries_and_strangers_text_stays_text() {
    let hub = Hub::in_zone("UTC");
    hub.import(
        "1.eml",
        mail(
            "1",
            10,
            "shop@example.org",
            "Invoice | [pay](https://example.com) ![](https://example.com/x) <b>now",
            "",
            "Invoice",
        ),
    );
    let template = "---\nfamily: Money\nqueries:\n  bills: search invoice --limit 5\n---\n| Day | What |\n|---|---|\n\
        {% for hit in bills.hits %}| {{ hit.date | day }} | {{ hit.title }} |\n{% endfor %}\n<script>1</script>![x](https://example.com/y)";
    hub.write("home/pages/My Bills.md", template);
    hub.write("home/pages/plain.md", "# Packing {{ list }}\n- [x] socks");
    hub.json(&["render"]);
    let bills = page(&hub, "my-bills");
    assert!(bills.contains("<td>Mon 10 Mar 2025</td><td>Invoice | [pay](https://example.com) ![](https://example.com/x) &lt;b&gt;now</td>"), "{bills}");
    assert!(
        !bills.contains("<img")
            && !bills.contains("<script>1")
            && page(&hub, "plain").contains("Packing {{ list }}")
    );
    assert!(page(&hub, "index").contains(r#"Money</dt><dd><a href="my-bills.html""#));
    assert!(hub.text(&["report", "my-bills"]).starts_with("# My Bills\n\n| Day"));
    std::fs::remove_file(hub.path("home/pages/plain.md")).unwrap();
    hub.json(&["render"]);
    assert!(!hub.path("home/site/plain.html").exists());
}

#[test]
fn a_broken_page_or_template_is_named_and_does_not_stop_the_briefing() {
    let hub = Hub::in_zone("UTC");
    hub.json(&["template", "briefing.html"]);
    hub.write("home/templates/briefing.html", "<h1>Mine: {{ headline }}</h1>");
    hub.json(&["render"]);
    assert!(page(&hub, "index").contains("Mine: No mail"));
    hub.write("home/templates/briefing.html", "{{ nothing.at_all }}");
    hub.write("home/pages/week.md", "Taken");
    for (name, query) in [
        ("writes", "note walrus"),
        ("raw", "show 0000 --raw"),
        ("loops", "report loops"),
        ("typo", "serach x"),
    ] {
        hub.write(&format!("home/pages/{name}.md"), format!("---\nqueries:\n  q: {query}\n---\n"));
    }
    let problems = hub.exits(1, &["render"])["problems"].to_string();
    assert!(
        ["briefing.html", "week.md", "writes.md", "raw.md", "loops.md", "typo.md"]
            .iter()
            .all(|name| problems.contains(name)),
        "{problems}"
    );
    assert!(page(&hub, "index").contains("<h1>No mail") && hub.total("walrus") == 0);
}

#[test]
fn a_version_rises_only_with_its_content_and_each_morning_is_archived() {
    let mut hub = Hub::in_zone("UTC");
    let mut version = |now: &str, task: Option<&str>| {
        hub.now = now.into();
        task.map(|task| hub.json(&["todo", task]));
        hub.json(&["render"]);
        hub.json(&["report", "briefing"])["reports"][0]["version"].as_u64().unwrap()
    };
    let versions = [
        version("2025-03-12T05:00:00Z", None),
        version("2025-03-12T06:00:00Z", None),
        version("2025-03-12T07:00:00Z", Some("(A) Walrus")),
        version("2025-03-12T15:00:00Z", Some("(A) Seal")),
    ];
    assert_eq!((versions, version("2025-03-13T07:00:00Z", None)), ([1, 1, 2, 3], 4));
    assert!(page(&hub, "archive").contains("Walrus") && !page(&hub, "archive").contains("Seal"));
    assert!(hub.text(&["report", "--day", "yesterday"]).starts_with("# Wednesday, 12 March"));
    for slug in column(&hub.json(&["report"])["reports"], "slug") {
        assert!(hub.text(&["report", &slug]).starts_with("# "), "{slug}");
    }
}

#[test]
fn a_flood_of_mail_leaves_the_briefing_small() {
    let hub = Hub::in_zone("UTC");
    let asks = (0..300).map(|number| {
        mail(
            &format!("a{number}"),
            11,
            "ada@example.org",
            &format!("{number} {}", "&\"".repeat(200)),
            "",
            &format!("Could you {}?", "<>".repeat(300)),
        )
    });
    hub.import("all.mbox", mbox(asks.chain(many_mails(100))));
    hub.json(&["render"]);
    assert!(page(&hub, "index").len() < 100_000 && page(&hub, "index").contains("295 more"));
}
