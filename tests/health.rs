//! Apple Health and Fitbit, and `hub metrics`.

use serde_json::json;

use crate::harness::{Hub, column, counts, zip};

fn record(kind: &str, source: &str, unit: &str, start: &str, end: &str, value: &str) -> String {
    format!(
        r#"<Record type="HKQuantityTypeIdentifier{kind}" sourceName="{source}" unit="{unit}" startDate="2025-03-{start}:00 +0000" endDate="2025-03-{end}:00 +0000" value="{value}"/>"#
    )
}

fn export(elements: &[String]) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<!DOCTYPE HealthData [\n<!ATTLIST Broken\n>\n>\n]>\n<HealthData locale=\"en_US\">\n{}\n</HealthData>\n",
        elements.join("\n")
    )
}

fn march() -> Vec<String> {
    vec![
        record("StepCount", "iPhone", "count", "10 08:00", "10 08:30", "3000"),
        record("BodyMass", "Scale \u{b}& Co", "lb\" unit=\"kg", "10 07:00", "10 07:00", "175"),
        record("StepCount", "Apple\u{a0}Watch", "count", "10 08:00", "10 08:10", "1100"),
        record("StepCount", "iPhone", "count", "10 23:30", "10 23:40", "70"),
        r#"<Workout workoutActivityType="HKWorkoutActivityTypeRunning" duration="30" durationUnit="min" startDate="2025-03-10 08:00:00 +0000" endDate="2025-03-10 08:30:00 +0000">
            <WorkoutStatistics type="HKQuantityTypeIdentifierDistanceWalkingRunning" sum="3" unit="mi"/>
            <WorkoutActivity><WorkoutStatistics type="HKQuantityTypeIdentifierDistanceWalkingRunning" sum="1" unit="mi"/></WorkoutActivity></Workout>"#.into(),
    ]
}

#[test]
fn next_months_export_adds_only_what_is_new_under_any_name_and_offset() {
    let hub = Hub::in_zone("Europe/Berlin");
    let pack = |text: &str| {
        zip(&[
            ("apple_health_export/export_cda.xml", "<ClinicalDocument/>"),
            ("apple_health_export/Export.xml", text),
        ])
    };
    assert_eq!(hub.import("export.zip", pack(&export(&march()))), [5, 0, 0, 0]);
    assert_eq!(
        (hub.days("steps"), hub.days("weight")),
        (vec!["03-10 3000".into(), "03-11 70".into()], vec!["03-10 79.38".into()])
    );
    assert_eq!(hub.json(&["workouts"])["workouts"][0]["km"], 4.828);

    let april = export(
        &[march(), vec![record("StepCount", "iPhone", "count", "11 12:00", "11 12:10", "500")]]
            .concat(),
    );
    let april =
        april.replace("10 08:00:00 +0000", "10 17:00:00 +0900").replace("iPhone", "New iPhone");
    assert_eq!(hub.import("export 2.zip", pack(&april)), [1, 0, 5, 0]);
    assert_eq!(hub.import("export.zip", pack(&april)), [1, 0, 5, 0]);
    assert_eq!(hub.days("steps"), ["03-10 3000", "03-11 570"]);
    assert!(hub.text(&["metrics", "weight"]).contains("175 lb"));
    assert_eq!(hub.json(&["log", "weight", "177"])["value"].as_f64().map(f64::round), Some(80.0));
    hub.verify_derivation();
}

#[test]
fn a_cut_export_changes_nothing_and_a_bad_record_costs_only_itself() {
    let (hub, whole) = (Hub::in_zone("UTC"), export(&march()));
    let utf16: Vec<u8> =
        format!("\u{feff}{whole}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    hub.import("export.xml", utf16);
    hub.write("export.xml", &whole[..whole.find("Apple").unwrap()]);
    assert!(hub.text(&["import", "export.xml"]).contains("cut short"));
    assert_eq!(
        (hub.days("steps"), hub.json(&["metrics"])["stale"].as_array().unwrap().len()),
        (vec!["03-10 3070".into()], 1)
    );
    hub.write("export.xml", whole.replace("\"70\"", "\"seventy\""));
    assert!(
        hub.exits(1, &["import", "export.xml"])["failed"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("seventy")
    );
    assert_eq!(hub.days("steps"), ["03-10 3000"]);
}

#[test]
fn a_fitbit_takeout_counts_its_two_spellings_once() {
    let steps = json!([{"dateTime": "03/09/25 15:00:00", "value": "40"}, {"dateTime": "03/11/25 02:00:00", "value": "90"}, {"dateTime": "03/11/25 15:00:00", "value": "0"}]).to_string();
    let files = [
        ("Takeout/Fitbit/Global Export Data/steps-2025-03-09.json", steps.as_str()),
        (
            "Takeout/Fitbit/Physical Activity_GoogleData/steps_2025-03-01.csv",
            "timestamp,steps,data source\n2025-03-11T02:00:00Z,90,Charge 6\n2025-03-11T02:00:00Z,85,MobileTrack\n2025-03-11T02:01:00Z,5,MobileTrack\n",
        ),
        (
            "Takeout/Fitbit/Global Export Data/weight-2025-03-09.json",
            r#"[{"logId": 1, "weight": 164.9, "date": "03/09/25", "time": "23:59:59"}]"#,
        ),
        (
            "Takeout/Fitbit/Global Export Data/sleep-2025-03-09.json",
            r#"[{"logId": 1, "endTime": "2025-03-10T01:30:00.000", "minutesAsleep": 268}, {"logId": 1, "endTime": "2025-03-10T01:30:00.000", "minutesAsleep": 268}]"#,
        ),
        (
            "Takeout/Fitbit/Global Export Data/resting_heart_rate-2025-03-09.json",
            r#"[{"dateTime": "03/09/25 00:00:00", "value": {"value": 61.5}}, {"dateTime": "03/10/25 00:00:00", "value": {"date": null, "value": 0.0}}]"#,
        ),
        (
            "Takeout/Fitbit/Global Export Data/calories-2025-03-09.json",
            r#"[{"dateTime": "03/09/25 01:00:00", "value": "1.2"}, {"dateTime": "03/28/25 01:00:00", "value": "1.2"}]"#,
        ),
        (
            "Takeout/Fitbit/Global Export Data/exercise-0.json",
            r#"[{"logId": 2, "activityName": "Walk", "startTime": "03/11/25 02:00:00", "duration": 600000, "distance": 0.5, "distanceUnit": "Mile"}]"#,
        ),
        ("Takeout/Fitbit/Your Profile/Profile.csv", "member_since,height\n2020-01-01,170\n"),
    ];
    let hub = Hub::in_zone("America/New_York");
    assert_eq!(hub.import("takeout.zip", zip(&files)), [8, 0, 0, 0]);
    files.iter().for_each(|(name, text)| hub.write(name, text));
    assert_eq!(counts(&hub.json(&["import", "Takeout"])), [0, 0, 8, 0]);
    let days = ["steps", "weight", "sleep", "resting-heart-rate", "calories", "height"]
        .map(|metric| hub.days(metric).join(", "));
    assert_eq!(
        days,
        ["03-09 40, 03-10 95", "03-09 74.8", "03-10 268", "03-09 61.5", "03-09 1.2", ""]
    );
    assert_eq!(column(&hub.json(&["workouts"])["workouts"], "date"), ["2025-03-10"]);
    hub.verify_derivation();
}

#[test]
fn health_auto_export_gives_the_same_metrics_as_apple_health() {
    let hub = Hub::in_zone("America/New_York");
    let point = |fields: serde_json::Value| json!([fields]);
    let file = json!({"data": {"metrics": [
        {"name": "step_count", "units": "count", "data": point(json!({"date": "2025-03-10 00:00:00 +1100", "qty": 8120}))},
        {"name": "weight_body_mass", "units": "lb", "data": point(json!({"date": "2025-03-10 00:00:00 +1100", "qty": 175}))},
        {"name": "sleep_analysis", "units": "hr", "data": point(json!({"date": "2025-03-09 23:00:00 +1100", "sleepEnd": "2025-03-10 07:00:00 +1100", "asleep": 0, "core": 5, "rem": 2, "inBed": 8}))},
    ], "workouts": [{"name": "Outdoor Run", "start": "2025-03-10 18:00:00 +0000", "end": "2025-03-10 18:30:00 +0000", "distance": {"qty": 5, "units": "km"}}]}});
    assert_eq!(hub.import("auto.json", file.to_string()), [4, 0, 0, 0]);
    assert_eq!(
        ["steps", "weight", "sleep"].map(|metric| hub.days(metric).concat()),
        ["03-10 8120", "03-10 79.38", "03-10 420"]
    );
    hub.verify_derivation();
}

#[test]
fn a_metric_shows_weeks_and_a_trend_in_the_owners_units() {
    let hub = Hub::in_zone("UTC");
    hub.write("home/config.toml", "[units]\nweight = \"st\"\n");
    let rows: String = (1..=14)
        .map(|day| format!("2025-02-{:02},{}\n", day + 2, if day <= 7 { 82 } else { 80 }))
        .collect();
    hub.import("scale.csv", format!("date,weight (kg)\n{rows}"));
    let weight = hub.json(&["metrics", "weight"]);
    assert_eq!(
        (&weight["trend"], &weight["sparkline"]),
        (&json!({"days": 7, "latest": 80.0, "before": 82.0}), &json!("███████▁▁▁▁▁▁▁"))
    );
    assert_eq!(column(&weight["weeks"], "start"), ["2025-02-03", "2025-02-10"]);
    assert!(
        hub.text(&["metrics", "weight"])
            .contains("12 st 8 lb over the latest 7 days, down from 12 st 13 lb")
    );
    hub.write("home/config.toml", "[units]\nweight = \"mi\"\n");
    assert!(hub.text(&["metrics"]).contains("weight is kg, lb or st"));
}

#[test]
fn a_newer_export_corrects_an_older_one_in_either_order_and_pieces_add_up() {
    let steps = |at: &str, value: &str| record("StepCount", "iPhone", "count", at, at, value);
    let (old, new) = (
        export(&[steps("10 08:00", "500"), steps("10 09:00", "50000")]),
        export(&[steps("10 08:00", "500"), steps("11 08:00", "7")]),
    );
    for files in [[&old, &new], [&new, &old]] {
        let hub = Hub::in_zone("UTC");
        for (number, file) in (1..).zip(files) {
            hub.import(&format!("export {number}.xml"), file);
        }
        assert_eq!(hub.days("steps"), ["03-10 500", "03-11 7"]);
    }
    let hub = Hub::in_zone("UTC");
    for (name, hour, steps) in
        [("a", "08", 3000), ("b", "18", 4000), ("b", "20", 10), ("day", "00", 6000)]
    {
        let metric = json!({"name": "step_count", "units": "count", "data": [{"date": format!("2025-03-10 {hour}:00:00 +0000"), "qty": steps}]});
        hub.import(&format!("{name}.json"), json!({"data": {"metrics": [metric]}}).to_string());
    }
    assert_eq!(hub.days("steps"), ["03-10 7010"]);
}
