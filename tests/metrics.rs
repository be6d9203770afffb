use serde_json::json;

use crate::harness::{Hub, counts};

fn values(hub: &Hub, name: &str) -> Vec<f64> {
    hub.json(&["metrics", name])["days"]
        .as_array()
        .unwrap()
        .iter()
        .map(|day| day["value"].as_f64().unwrap())
        .collect()
}

#[test]
fn a_copy_never_doubles_a_day_and_a_correction_replaces_it() {
    let hub = Hub::new();
    let hourly = "date,steps\n2025-03-01 09:00,1000\n2025-03-01 10:00,500\n2025-03-02 09:00,700\n";
    assert_eq!(hub.import("a.csv", hourly), [3, 0, 0, 0]);
    assert_eq!(hub.import("copy.csv", hourly), [0, 0, 3, 0]);
    hub.import("daily.csv", "date,steps\n2025-03-01,1500\n2025-03-03,9000\n");
    assert_eq!(
        hub.import("daily.csv", "date,steps\n2025-03-03,900\n2025-03-04,50\n"),
        [1, 1, 0, 0]
    );
    assert_eq!(values(&hub, "Steps"), [1500.0, 700.0, 900.0, 50.0]);
    assert_eq!(
        hub.json(&["metrics", "steps", "--from", "2025-03-02", "--to", "2025-03-03"])["days"],
        json!([{"date": "2025-03-02", "value": 700.0}])
    );
    hub.verify();
}

#[test]
fn values_are_in_kilograms_and_minutes_whatever_was_given() {
    let hub = Hub::new();
    hub.import("a.csv", "date,Weight (lb),Sleep (h)\n2025-03-01,200,7.5\n");
    hub.json(&["log", "weight", "190"]);
    hub.json(&["log", "sleep", "6:45"]);
    assert_eq!(
        (values(&hub, "weight"), values(&hub, "sleep")),
        (vec![90.718474, 86.18255], vec![450.0, 405.0])
    );
    assert_eq!(hub.json(&["metrics", "weight"])["unit"], "kg");
}

#[test]
fn logged_amounts_add_up_levels_average_and_units_never_mix() {
    let hub = Hub::new();
    for (metric, value) in [
        ("water", "2"),
        ("water", "1"),
        ("temperature", "-2,5"),
        ("temperature", "3.5"),
        ("water", "500ml"),
    ] {
        assert!(hub.json(&["log", metric, value])["id"].is_string());
    }
    assert_eq!(
        [values(&hub, "water"), values(&hub, "temperature"), values(&hub, "water-in-ml")],
        [[3.0], [0.5], [500.0]]
    );
    hub.exits(2, &["log", "mood", "fine"]);
    hub.exits(2, &["log", "mood", "NaN"]);
}

#[test]
fn a_day_stays_put_when_the_owner_moves() {
    let hub = Hub::in_zone("Pacific/Honolulu");
    hub.json(&["log", "mood", "4"]);
    hub.json(&["init", "--zone", "Asia/Tokyo"]);
    assert_eq!(hub.json(&["metrics", "mood"])["days"][0]["date"], "2025-03-11");
    hub.verify();
}

#[test]
fn a_file_from_a_spreadsheet_is_read_and_an_ambiguous_one_needs_its_option() {
    let hub = Hub::new();
    let utf16: Vec<u8> = "\u{feff}Datum\tGröße\r\n01.02.2025\t1,5\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    hub.write("a.txt", utf16);
    assert!(
        hub.exits(1, &["import", "a.txt"])["failed"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("--date-order day-first")
    );
    assert_eq!(counts(&hub.json(&["import", "a.txt", "--date-order", "day-first"])), [1, 0, 0, 0]);
    assert_eq!(
        hub.json(&["metrics", "Größe"])["days"],
        json!([{"date": "2025-02-01", "value": 1.5}])
    );
}

#[test]
fn a_wrong_row_or_file_can_be_taken_back() {
    let hub = Hub::new();
    hub.import("a.csv", "date,mood\n2025-03-01,1\n2025-03-02,2\n2025-03-03,3\n2025-03-05,5\n");
    assert_eq!(
        hub.import("a.csv", "date,mood\n2025-03-02,2\n2025-03-04,3\n2025-03-05,5\n"),
        [1, 0, 2, 1]
    );
    assert_eq!(values(&hub, "mood"), [1.0, 2.0, 3.0, 5.0]);
    hub.json(&["source", "remove", "a.csv"]);
    assert_eq!(values(&hub, "mood"), [0.0; 0]);
    hub.verify();
}

#[test]
fn bare_numbers_take_the_unit_that_their_size_shows() {
    let hub = Hub::new();
    hub.import("a.csv", "date,weight\n2025-03-01,200\n");
    assert_eq!(hub.json(&["log", "weight", "200", "lb"])["metric"], "weight");
    assert_eq!(values(&hub, "weight"), [90.718474; 2]);
    hub.verify();
}

#[test]
fn bare_numbers_are_not_misread_in_another_files_unit() {
    let hub = Hub::new();
    hub.import("scale.csv", "date,weight\n2025-03-01,80\n");
    hub.import("clinic.csv", "date,Weight (lb)\n2025-03-02,176\n");
    assert_eq!(
        hub.import("scale.csv", "date,weight\n2025-03-01,80\n2025-03-03,81\n"),
        [1, 0, 1, 0]
    );
    hub.json(&["log", "weight", "177", "--day", "2025-03-04"]);
    assert_eq!(hub.days("weight"), ["03-01 80", "03-02 79.83", "03-03 81", "03-04 80.29"]);
}
