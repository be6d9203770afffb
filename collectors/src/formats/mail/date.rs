//! When a mail was written, as far as its headers can be believed.

use hub::Dated;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use mail_parser::{HeaderName, Message};

/// How far ahead of its delivery a mail may be dated, in seconds. Servers' clocks are wrong too,
/// so only a date that is far off is overruled.
const CLOCK_ERROR: i64 = 10 * 365 * 86_400;
/// 1990. A mail that claims to be older, and was delivered later, came from a clock that was never set.
const UNSET_CLOCK: i64 = 631_152_000;

pub fn of(message: &Message<'_>) -> Option<Dated> {
    let mut stamps = message.headers().iter().filter(|header| header.name == HeaderName::Received);
    let received = stamps.find_map(|header| {
        convert(&mail_parser::DateTime::parse_rfc822(
            super::as_written(message, header)?.rsplit_once(';')?.1,
        )?)
    });
    let is_credible = |date: &Dated| {
        let second = date.instant.as_second();
        received.map(|received| received.instant.as_second()).is_none_or(|delivered| {
            second <= delivered + CLOCK_ERROR && (second >= UNSET_CLOCK || delivered < UNSET_CLOCK)
        })
    };
    message.date().and_then(convert).filter(is_credible).or(received)
}

fn convert(date: &mail_parser::DateTime) -> Option<Dated> {
    let [month, day, hour, minute, second] =
        [date.month, date.day, date.hour, date.minute, date.second.min(59)].map(|part| part as i8);
    let year = i16::try_from(date.year).ok().filter(|year| (1950..2200).contains(year))?;
    let seconds = i32::from(date.tz_hour) * 3600 + i32::from(date.tz_minute) * 60;
    let offset = Offset::from_seconds(if date.tz_before_gmt { -seconds } else { seconds }).ok()?;
    let instant =
        offset.to_timestamp(DateTime::new(year, month, day, hour, minute, second, 0).ok()?).ok()?;
    (instant.as_second().abs() > 86_400).then_some(Dated { instant, offset })
}

#[cfg(test)]
mod tests {
    fn date(headers: &str) -> Option<String> {
        let raw = format!("From: a@example.org\n{headers}\n\nHi");
        super::super::read(raw.as_bytes()).content.date.map(|date| date.instant.to_string())
    }

    #[test]
    fn a_bad_date_falls_back_on_the_delivery() {
        let received = "Received: from a by b;\n\tMon, 03 Mar 2025 09:15:00 +0100";
        for bad in [
            "Thu, 01 Jan 1970 00:00:00 +0000",
            "Wed, 32 Mar 2025 25:61:00 +9900",
            "1 Jan 2040 10:00:00 +0000",
            "soon",
        ] {
            assert_eq!(
                date(&format!("{received}\nDate: {bad}")).as_deref(),
                Some("2025-03-03T08:15:00Z"),
                "{bad}"
            );
        }
        assert_eq!(
            date(&format!("{received}\nDate: 1 Mar 2025 10:00:00 -0330")).as_deref(),
            Some("2025-03-01T13:30:00Z")
        );
        assert_eq!(date("Date: Fri, 31 Dec 9999 23:59:59 -1200"), None);
    }
}
