//! Splits an mbox into messages without ever holding more than one.

use std::io::{self, BufRead, Read};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::mail::{has_headers, is_header_line, without_preamble};

pub struct Message {
    /// `None` if it is larger than the reader's limit.
    pub raw: Option<Vec<u8>>,
    /// From the separator line.
    pub date: Option<Timestamp>,
    /// The offset just after it.
    pub end: u64,
}

pub fn starts(bytes: &[u8]) -> bool {
    let (first, rest) = bytes.split_at(memchr::memchr(b'\n', bytes).map_or(0, |end| end + 1));
    first.starts_with(b"From ") && (is_separator(first, rest) || has_headers(rest, 2))
}

fn opens_message(line: &[u8]) -> bool {
    is_header_line(line) || line.starts_with(b">From ")
}

/// Only a line with a sender and a date separates messages: many writers leave other lines that
/// start with `From ` unquoted. Thunderbird may write neither sender nor date.
fn is_separator(line: &[u8], next: &[u8]) -> bool {
    let bare = matches!(line.trim_ascii_end(), b"From" | b"From -") && next.starts_with(b"X-");
    opens_message(next) && (bare || separator_date(line).is_some())
}

/// Reads `Mon Mar  3 08:15:00 2025`, with or without a zone, and `Mon, 03 Mar 2025 08:15:00 GMT`.
fn separator_date(line: &[u8]) -> Option<Timestamp> {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let line = String::from_utf8_lossy(line);
    let words: Vec<&str> = line.split_whitespace().skip(1).collect();
    let month_of = |word: &&str| MONTHS.iter().position(|month| month.eq_ignore_ascii_case(word));
    let at = words
        .iter()
        .rposition(|word| month_of(word).is_some())
        .filter(|at| words.len() - at <= 6)?;
    let near = &words[at.saturating_sub(1)..];
    let number = |digits: std::ops::RangeInclusive<usize>| {
        near.iter()
            .filter(|word| digits.contains(&word.len()) && word.bytes().all(|b| b.is_ascii_digit()))
            .find_map(|word| word.parse::<i16>().ok())
    };
    let clock: Vec<i8> = near
        .iter()
        .find(|word| word.contains(':'))?
        .split(':')
        .map(|part| part.parse().ok())
        .collect::<Option<_>>()?;
    let (month, day) = (month_of(&words[at])? as i8 + 1, number(1..=2)? as i8);
    let time = DateTime::new(
        number(4..=4)?,
        month,
        day,
        *clock.first()?,
        *clock.get(1)?,
        clock.get(2).map_or(0, |&s| s.min(59)),
        0,
    )
    .ok()?;
    let zone: i32 = near
        .iter()
        .find(|word| word.starts_with(['+', '-']))
        .and_then(|word| word.parse::<i16>().ok())
        .unwrap_or(0)
        .into();
    Offset::from_seconds(zone / 100 * 3600 + zone % 100 * 60).ok()?.to_timestamp(time).ok()
}

/// If `line` is `From …` behind any number of `>`, that number.
pub(super) fn from_line_quotes(line: &[u8]) -> Option<usize> {
    let quotes = line.iter().take_while(|&&byte| byte == b'>').count();
    line[quotes..].starts_with(b"From ").then_some(quotes)
}

/// Appends one message, quoted so that reading gives the same bytes back (mboxrd).
pub fn write(out: &mut impl io::Write, raw: &[u8], date: Option<Timestamp>) -> io::Result<()> {
    writeln!(
        out,
        "From MAILER-DAEMON {}",
        date.unwrap_or(Timestamp::UNIX_EPOCH).strftime("%a %b %e %T %Y")
    )?;
    let raw = without_preamble(raw);
    if !is_header_line(raw) {
        // Without a header after it, the separator would not count as one.
        out.write_all(b"X-Unparsed: yes\n\n")?;
    }
    for line in raw.split_inclusive(|&byte| byte == b'\n') {
        out.write_all(if from_line_quotes(line).is_some() { b">" } else { b"" })?;
        out.write_all(line)?;
    }
    out.write_all(if raw.ends_with(b"\n") { b"\n" } else { b"\n\n" })
}

pub struct Reader<R> {
    input: R,
    limit: usize,
    /// The line being looked at and the one after it.
    line: Vec<u8>,
    next: Vec<u8>,
    /// Where `line` starts.
    offset: u64,
    started: bool,
}

impl<R: BufRead> Reader<R> {
    /// `input` must be at a separator line.
    pub fn new(input: R, limit: usize) -> Self {
        Self { input, limit, line: Vec::new(), next: Vec::new(), offset: 0, started: false }
    }

    fn step(&mut self) -> io::Result<()> {
        self.offset += self.line.len() as u64;
        std::mem::swap(&mut self.line, &mut self.next);
        self.next.clear();
        (&mut self.input).take(self.limit as u64 + 1).read_until(b'\n', &mut self.next).map(drop)
    }

    fn message(&mut self) -> io::Result<Option<Message>> {
        if !std::mem::replace(&mut self.started, true) {
            self.step()?;
            while !self.next.is_empty() && without_preamble(&self.line).is_empty() {
                self.step()?;
            }
        }
        if self.line.is_empty() {
            return Ok(None);
        }
        let date = separator_date(without_preamble(&self.line));
        let mut raw = Some(Vec::with_capacity(4096));
        loop {
            self.step()?;
            if self.line.is_empty()
                || (self.line.starts_with(b"From") && is_separator(&self.line, &self.next))
            {
                break;
            }
            let quoted = from_line_quotes(&self.line).is_some_and(|quotes| quotes > 0);
            raw.take_if(|raw| raw.len() + self.line.len() > self.limit);
            if let Some(raw) = &mut raw {
                raw.extend_from_slice(&self.line[usize::from(quoted)..]);
            }
        }
        // The blank line before the next separator belongs to the mbox.
        if let Some(raw) = &mut raw {
            let blank = [&b"\n\r\n"[..], b"\n\n"].into_iter().find(|end| raw.ends_with(end));
            raw.truncate(raw.len() - blank.map_or(0, |end| end.len() - 1));
        }
        Ok(Some(Message { raw, date, end: self.offset }))
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = io::Result<Message>;

    fn next(&mut self) -> Option<Self::Item> {
        self.message().transpose()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SEPARATOR: &str = "From ada@example.org Mon Mar  3 08:15:00 2025\n";

    fn read(mbox: &str, limit: usize) -> Vec<Message> {
        Reader::new(mbox.as_bytes(), limit).map(Result::unwrap).collect()
    }

    #[test]
    fn separators_are_dated_in_every_spelling() {
        for line in [
            SEPARATOR,
            "From 18@xxx Mon Mar 03 09:15:00 +0100 2025",
            "From - Mon, 03 Mar 2025 08:15:00 GMT",
        ] {
            assert_eq!(
                separator_date(line.as_bytes()).unwrap().to_string(),
                "2025-03-03T08:15:00Z",
                "{line}"
            );
        }
        assert_eq!(separator_date(b"From May to June we open at 9:30"), None);
    }

    #[test]
    fn an_oversized_message_costs_only_itself() {
        let mbox = format!("{SEPARATOR}A: {}\n\n{SEPARATOR}B: b\n", "a".repeat(500));
        let raws: Vec<_> = read(&mbox, 100).into_iter().map(|message| message.raw).collect();
        assert_eq!(raws, [None, Some(b"B: b\n".to_vec())]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn quoted_messages_come_back_whole_from_any_offset(
            bodies in prop::collection::vec("((>{0,2}From a Mon Mar  3 08:15:00 2025|To: a|[a-z ]{0,5})\n){0,6}", 1..5),
        ) {
            let raws: Vec<String> = bodies.iter().map(|body| format!("Subject: a\n\n{body}")).collect();
            let mut mbox = Vec::new();
            raws.iter().for_each(|raw| write(&mut mbox, raw.as_bytes(), None).unwrap());
            let mbox = String::from_utf8(mbox).unwrap();
            let texts = |messages: Vec<Message>| messages.into_iter().map(|m| String::from_utf8(m.raw.unwrap()).unwrap()).collect::<Vec<_>>();
            let resumed = read(&mbox[read(&mbox, 9999)[0].end as usize..], 9999);
            prop_assert_eq!(texts(resumed), &raws[1..]);
            prop_assert_eq!(texts(read(&mbox, 9999)), raws);
        }
    }
}
