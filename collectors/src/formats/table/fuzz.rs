use proptest::prelude::*;

use super::*;

const CELL: &str = r#"(date|steps|Weight \(kg\)|sleep|20[0-9]{2}-[01][0-9]-[0-3][0-9]|[0-9]{1,2}[./][0-9]{1,2}[./][0-9]{2,4}|-?[0-9]{1,20}([.,:][0-9]{0,3})?|1e999|NaN|"|é| |)"#;

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_layout_gives_finite_numbers_or_a_reason(rows in prop::collection::vec(prop::collection::vec(CELL, 0..5), 0..7), separator in "[,;\t|]") {
        let text = String::from_iter(rows.iter().map(|row| row.join(&separator) + "\n"));
        let clock = Clock::new("2025-03-12T07:00:00Z".parse().unwrap(), jiff::tz::TimeZone::UTC);
        let is_sound = match read(&text, "steps.csv", Options::default(), &clock) {
            Ok(table) => table.columns.iter().flat_map(|(_, samples)| samples).all(|sample| sample.value.is_finite()),
            Err(reason) => !reason.is_empty(),
        };
        prop_assert!(is_sound);
    }
}
