//! Training logs, GPX and FIT, and `hub workouts`.

use serde_json::json;

use crate::harness::{Hub, column};

const STRONG: &str = "Date,Workout Name,Duration,Exercise Name,Set Order,Weight,Reps,Distance,Seconds,Notes,Workout Notes,RPE
2025-03-03 18:10:07,Legs,1h 14m,Squat (Barbell),W,40,10,0,0,,,
2025-03-03 18:10:07,Legs,1h 14m,Squat (Barbell),1,82.5,5,0,0,\"Deep, slow\",,
2025-03-03 18:10:07,Legs,1h 14m,Squat (Barbell),Rest Timer,0,0,0,90,,,
2025-03-05 18:00:00,Push,38min,Bench Press (Barbell),1,60,8,0,0,,,
2025-03-10 18:00:00,Push,40min,Bench,1,65,3,0,0,,,
2025-03-10 18:00:00,Push,40min,Bench,F,70,0,0,0,,,
";

fn with_log() -> Hub {
    let hub = Hub::in_zone("UTC");
    hub.write("strong.csv", STRONG);
    assert!(
        hub.exits(1, &["import", "strong.csv"])["failed"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("--weight-unit kg or --weight-unit lb")
    );
    hub.json(&["import", "strong.csv", "--weight-unit", "kg"]);
    hub
}

#[test]
fn a_log_saved_another_way_is_the_same_log() {
    let hub = with_log();
    assert_eq!(hub.days("lifted"), ["03-03 412.5", "03-05 480", "03-10 195"]);
    let german = STRONG
        .replace("Deep, slow", "Deep# slow")
        .replace(',', ";")
        .replace(['.', '#'], ",")
        .replace('\n', "\r\n");
    let german = format!(
        "Mein Training\r\n\r\n{}",
        german
            .replace("Exercise Name", "Name der Übung")
            .replace(";Weight;", ";Gewicht (kg);")
            .replace(":07;", ";")
    );
    let utf16: Vec<u8> =
        format!("\u{feff}{german}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(hub.import("excel.csv", utf16), [0, 0, 6, 0]);
    assert_eq!(hub.show("deep slow")["minutes"], 74.0);
    hub.verify_derivation();
}

#[test]
fn a_bad_row_is_named_and_a_deleted_workout_goes() {
    let hub = with_log();
    hub.write("strong.csv", STRONG.replace("2025-03-05", "2025-13-05").replace(",65,", ",heavy,"));
    let reasons =
        column(&hub.exits(1, &["import", "strong.csv", "--weight-unit", "kg"])["failed"], "reason");
    assert!(reasons[0].starts_with("line 5") && reasons[1].contains("heavy"), "{reasons:?}");
    assert_eq!(
        column(&hub.json(&["workouts"])["workouts"], "date"),
        ["2025-03-10", "2025-03-05", "2025-03-03"]
    );
    hub.write(
        "strong.csv",
        STRONG.lines().filter(|line| !line.contains("03-05")).collect::<Vec<_>>().join("\n"),
    );
    hub.json(&["import", "strong.csv", "--weight-unit", "kg"]);
    assert_eq!((hub.total("kind:workout"), hub.days("lifted").len()), (2, 2));
}

#[test]
fn merging_names_joins_their_records_until_it_is_undone() {
    let hub = with_log();
    let records = || {
        let line = |record: &serde_json::Value| {
            format!(
                "{} {} {}",
                record["exercise"].as_str().unwrap(),
                record["best"]["kg"],
                record["workouts"]
            )
        };
        hub.json(&["workouts"])["records"].as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    let (apart, mirror) = (records(), hub.files("home/mirror"));
    assert_eq!(apart, ["Bench 65.0 1", "Bench Press (Barbell) 60.0 1", "Squat (Barbell) 82.5 1"]);
    hub.json(&["exercise", "merge", "bench", "bench press barbell"]);
    assert_eq!(records(), ["Bench Press (Barbell) 65.0 2", "Squat (Barbell) 82.5 1"]);
    hub.exits(2, &["exercise", "merge", "Bench Press (Barbell)", "Bench"]);
    assert_eq!(column(&hub.json(&["workouts"])["next"], "group"), ["legs", "chest"]);
    assert_eq!(
        hub.json(&["workouts", "squat"])["weeks"],
        json!([{"start": "2025-03-03", "workouts": 1, "minutes": 74.0, "km": 0.0, "volume": 412.5}])
    );
    hub.json(&["exercise", "split", "Bench"]);
    assert!(records() == apart && hub.files("home/mirror") == mirror);
}

/// A FIT file of one session: a run from 2025-03-10 07:00 UTC, of 20 minutes and 2,230 m.
fn fit() -> Vec<u8> {
    let definition =
        [0x40, 0, 0, 18, 0, 5, 2, 4, 0x86, 8, 4, 0x86, 9, 4, 0x86, 5, 1, 0, 11, 2, 0x84];
    let values =
        [1_741_590_000u32 - 631_065_600, 1_200_000, 223_000].map(u32::to_le_bytes).concat();
    let data = [&definition[..], &[0], &values, &[1, 150, 0]].concat();
    let file = [&[12, 16, 0, 0][..], &(data.len() as u32).to_le_bytes(), b".FIT", &data].concat();
    let crc = file.iter().fold(0u16, |crc, &byte| {
        (0..8).fold(crc ^ u16::from(byte), |crc, _| (crc >> 1) ^ ((crc & 1) * 0xa001))
    });
    [file, crc.to_le_bytes().into()].concat()
}

#[test]
fn one_run_from_two_devices_is_one_workout() {
    let hub = Hub::in_zone("UTC");
    let point = |north: f64, minute: u8| {
        format!(
            r#"<trkpt lat="{north}" lon="13"><time>2025-03-10T07:{minute:02}:30Z</time><extensions><x:hr>150</x:hr></extensions></trkpt>"#
        )
    };
    // The ride home between the segments is no part of it.
    let gpx = format!(
        "<gpx><trk><name>Fog &amp; frost</name><trkseg>{}{}</trkseg><trkseg>{}{}</trkseg></trk></gpx>",
        point(52.0, 0),
        point(52.01, 8),
        point(53.0, 12),
        point(53.01, 20)
    );
    hub.import("phone.gpx", &gpx);
    let alone = hub.show("fog frost");
    assert_eq!((&alone["km"], &alone["minutes"]), (&json!(2.224), &json!(16.0)));
    hub.import("watch.fit", fit());
    let all = hub.json(&["workouts"])["workouts"].take();
    assert_eq!(
        (all.as_array().unwrap().len(), &all[0]["activity"], &all[0]["km"], &all[0]["heart_rate"]),
        (1, &json!("running"), &json!(2.23), &json!(150.0))
    );
    for (name, cut) in [("cut.gpx", &gpx.as_bytes()[..200]), ("cut.fit", &fit()[..40])] {
        hub.write(name, cut);
        assert!(hub.text(&["import", name]).contains("cut short"), "{name}");
    }
    hub.verify_derivation();
}

#[test]
fn a_numbered_log_keeps_its_titles_and_one_cut_in_a_row_changes_nothing() {
    let hub = Hub::new();
    let log = "Workout #;Date;Workout Name;Duration (sec);Exercise Name;Set Order;Weight (kg);Reps;Notes\n\
        1;2025-03-03 18:00:00;Legs;1,800;Squat;1;82,5;12;\n1;2025-03-03 18:00:00;Legs;1,800;Squat;2;100;12;\n";
    hub.import("strong.csv", log);
    hub.write("strong.csv", &log[..log.len() - 3]);
    assert!(hub.text(&["import", "strong.csv"]).contains("cut short"));
    let workout = hub.json(&["workouts"])["workouts"][0].take();
    assert_eq!(
        [&workout["title"], &workout["minutes"], &workout["volume"]],
        [&json!("Legs"), &json!(30.0), &json!(2190.0)]
    );
}

#[test]
fn months_in_other_languages_and_outings_in_one_file_keep_their_days() {
    let hub = Hub::in_zone("UTC");
    let rows: String = ["21 marras 2024", "3 дек. 2024", "4 paź 2024", "10 3月 2025"]
        .map(|day| format!("\"{day}, 18:00\",Squat,50,5\n"))
        .concat();
    hub.import("hevy.csv", format!("start_time,exercise_title,weight_kg,reps\n{rows}"));
    let track = |day: u8| {
        format!(
            r#"<trk><trkseg><trkpt lat="1" lon="1"><time>2025-01-{day}T07:00:00Z</time></trkpt></trkseg></trk>"#
        )
    };
    hub.import("log.gpx", format!("<gpx>{}{}</gpx>", track(13), track(25)));
    assert_eq!(
        column(&hub.json(&["workouts"])["workouts"], "date"),
        ["2025-03-10", "2025-01-25", "2025-01-13", "2024-12-03", "2024-11-21", "2024-10-04"]
    );
}
