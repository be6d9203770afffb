use jiff::tz::TimeZone;

use super::*;

fn table(text: &str, options: Options) -> Result<Table, String> {
    let clock = Clock::new(jiff::Timestamp::UNIX_EPOCH, TimeZone::get("America/New_York").unwrap());
    read(text, "file", options, &clock)
}

fn values(text: &str) -> Vec<String> {
    let table = table(text, Options::default()).unwrap_or_else(|reason| panic!("{reason}: {text}"));
    assert_eq!(table.faults, Vec::<String>::new(), "{text}");
    let line = |name: &Name, sample: &Sample| {
        format!(
            "{} {} {}{}",
            sample.day,
            name.name,
            sample.value,
            name.unit.as_deref().unwrap_or("")
        )
    };
    table
        .columns
        .iter()
        .flat_map(|(name, samples)| samples.iter().map(|sample| line(name, sample)))
        .collect()
}

#[test]
fn every_spelling_of_a_file_gives_the_same_values() {
    let spellings = [
        "date,steps,weight\n2025-03-02,8120,79.5\n2025-03-14,987,\n",
        "sep=;\r\nMy year;;\r\nExported;20.03.2025\r\n\r\nDatum;STEPS;Weight\r\n02.03.25;8.120;79,5\r\n;;\r\n14.03.25;987;-\r\nTotal;9.107;\r\n",
        "Steps\tWeight\tNote\tDay\n8 120\t79.5\tgood\tSunday, March 2nd, 2025\n987\t\t\tven. 14 mars 2025\n",
        "Date, Steps, Weight\n3/2/2025 11:00 PM,\"8,120\",79.50\n3/14/2025 1:00 AM, 987, n/a\n",
        "date,steps,weight\r２０２５／３／２,8120,７９．５\0\r2025-03-14,987,\r",
        "date|steps|weight\n45718|8120|79.5\n20250314|987|\n",
        "date,steps,weight\n2025-03-03T02:00:00Z,8120,79.5\n2025-03-14T00:00:00.000Z,987,\n",
        "date,metric,value\n2025/3/2,steps,8120\n2025/3/2,weight,79.5\n2025/3/14,steps,987\n",
    ];
    for text in spellings {
        assert_eq!(
            values(text),
            ["2025-03-02 steps 8120", "2025-03-14 steps 987", "2025-03-02 weight 79.5"],
            "{text}"
        );
    }
}

#[test]
fn units_come_from_the_header_or_the_cell() {
    assert_eq!(
        values("day,Sleep (h)\n2025-03-02,7.5\n2025-03-03,6:45\n"),
        ["2025-03-02 sleep 7.5h", "2025-03-03 sleep 6.75h"]
    );
    assert_eq!(values("day,weight\n2025-03-02,175 lb\n"), ["2025-03-02 weight 175lb"]);
}

#[test]
fn what_is_ambiguous_is_refused_until_an_option_settles_it() {
    let dates = "date,mood\n01/02/2025,3\n";
    assert!(table(dates, Options::default()).unwrap_err().contains("--date-order"));
    let settled =
        table(dates, Options { date_order: Some(DateOrder::MonthFirst), ..Options::default() });
    assert_eq!(settled.unwrap().columns[0].1[0].day.to_string(), "2025-01-02");
    assert!(
        table("date,mood\n13/02/2025,3\n02/14/2025,3\n", Options::default())
            .unwrap_err()
            .contains("mixed")
    );

    let numbers = "date;distance\n2025-03-02;1.234\n";
    assert!(table(numbers, Options::default()).unwrap_err().contains("--decimal-mark"));
    let settled =
        table(numbers, Options { decimal_mark: Some(DecimalMark::Comma), ..Options::default() });
    assert_eq!(settled.unwrap().columns[0].1[0].value, 1234.0);
    assert!(
        table("date,weight\n2025-03-02,79,5\n", Options::default())
            .unwrap_err()
            .contains("more cells")
    );
}

#[test]
fn a_bad_row_is_named_and_costs_nothing_else() {
    let table = table(
        "date,mood\n2025-02-30,3\n2025-03-01,good\n2025-03-02,4\n2025-03-03,5\n",
        Options::default(),
    )
    .unwrap();
    assert_eq!(table.columns[0].1.len(), 2);
    assert!(
        table.faults[0].starts_with("line 2") && table.faults[1].starts_with("line 3"),
        "{:?}",
        table.faults
    );
}

#[test]
fn nights_units_and_clock_values_are_read_as_meant() {
    assert_eq!(
        values("Start,End,Sleep\n2025-03-03 23:00,2025-03-04 07:00,7.5\n"),
        ["2025-03-04 sleep 450min"]
    );
    assert_eq!(
        values("Date,Weight,Unit\n2025-03-01,80,kg\n2025-03-02,1000,lb\n"),
        ["2025-03-01 weight 80kg", "2025-03-02 weight 453.59237kg"]
    );
    assert_eq!(values("Date,Run (min)\n2025-03-01,25:30\n"), ["2025-03-01 run 25.5min"]);
    let pressure =
        table("Date,Pressure,Pulse\n2025-03-01,120/80,60\n", Options::default()).unwrap();
    assert!(pressure.warnings[0].contains("120/80"));
}

#[test]
fn what_could_be_misread_is_refused_with_its_cause() {
    let cases = [
        (
            "Date,Steps\n2025-03-01,8120\n\nDate,Weight\n2025-03-01,80\n",
            "second table starts on line",
        ),
        ("Date,Steps\n25-03-13,100\n25-03-14,200\n", "four digits"),
        ("Date,Run time\n2025-03-01,25:30\n", "hours or minutes"),
    ];
    for (text, cause) in cases {
        assert!(table(text, Options::default()).unwrap_err().contains(cause), "{text}");
    }
}
