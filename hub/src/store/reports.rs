//! What is remembered of rendered pages: their versions, and each day's briefing.

use aho_corasick::AhoCorasick;
use jiff::civil::Date;
use rusqlite::params;

use super::Store;
use super::metrics::{day_number, numbered_day};
use crate::{Digest, Key, Kind, Result};

/// A briefing may cut a title short, but not shorter than this.
const TITLE_SHOWN: usize = 30;

impl Store {
    /// The version that a report with this content has, and whether that is a new one.
    pub fn report_version(&self, slug: &str, content: &Digest) -> Result<(u32, bool)> {
        let sql =
            "SELECT version + (digest != ?1), digest != ?1 FROM report_versions WHERE slug = ?2";
        let known =
            self.row(sql, params![content.0, slug], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(known.unwrap_or((1, true)))
    }

    pub fn keep_report_versions(&self, versions: &[(&str, Digest, u32)]) -> Result<()> {
        self.write(|| {
            versions.iter().try_for_each(|(slug, content, version)| {
                let sql = "INSERT OR REPLACE INTO report_versions VALUES (?, ?, ?)";
                self.run(sql, params![slug, content.0, version]).map(drop)
            })
        })
    }

    /// Up to `limit` briefings from before `day`, newest first.
    pub fn past_briefings(&self, day: Date, limit: u32) -> Result<Vec<(Date, String)>> {
        let sql =
            "SELECT day, markdown FROM past_briefings WHERE day < ? ORDER BY day DESC LIMIT ?";
        self.rows(sql, params![day_number(day), limit], |row| {
            Ok((numbered_day(row.get(0)?)?, row.get(1)?))
        })
    }

    pub fn past_briefing(&self, day: Date) -> Result<Option<String>> {
        self.value("SELECT markdown FROM past_briefings WHERE day = ?", [day_number(day)])
    }

    pub fn keep_briefing(&self, day: Date, markdown: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO past_briefings VALUES (?, ?)";
        self.write(|| self.run(sql, params![day_number(day), markdown]).map(drop))
    }

    /// Drops the lines that show any of `signals`. Weather and health name none, so those go as sections.
    pub(super) fn erase_from_briefings(&self, signals: &[Key], is_health_too: bool) -> Result<()> {
        let (ids, mut titles) = (self.ids_around(signals)?, Vec::new());
        let mut sections = Vec::from_iter(is_health_too.then_some("## Health"));
        for &key in signals {
            let booked = "SELECT value ->> 'title' FROM bookings, json_each(bookings.bookings) \
                          WHERE signal = ?";
            titles.extend(self.rows(booked, [key], |row| Ok(row.get::<_, String>(0)?))?);
            let signal = self.signal(key)?;
            match signal.details.kind() {
                // These are shown without their ids.
                Kind::Event | Kind::Feed | Kind::Person => titles.push(signal.title),
                Kind::Weather if !sections.contains(&"## Weather") => sections.push("## Weather"),
                _ => {}
            }
        }
        let titles = titles.iter().map(|title| {
            String::from_iter(title.replace('\\', "").trim().chars().take(TITLE_SHOWN))
        });
        let titles =
            AhoCorasick::new(titles.filter(|title| !title.is_empty())).map_err(super::damaged)?;
        let shows_one = |line: &str| {
            let line = line.replace('\\', "");
            line.split('`').any(|part| ids.contains(part))
                || titles.find_overlapping_iter(&line).any(|found| {
                    let is_cut = line[found.range()].chars().count() == TITLE_SHOWN;
                    !line[..found.start()].ends_with(|c: char| c.is_ascii_alphanumeric())
                        && (is_cut
                            || !line[found.end()..]
                                .starts_with(|c: char| c.is_ascii_alphanumeric()))
                })
        };
        for (day, markdown) in self.past_briefings(Date::MAX, u32::MAX)? {
            let mut is_inside = false;
            let kept = markdown.split_inclusive('\n').filter(|line| {
                if line.starts_with('#') {
                    is_inside = sections.contains(&line.trim_end());
                }
                !is_inside && (line.starts_with('#') || !shows_one(line))
            });
            let sql = "UPDATE past_briefings SET markdown = ? WHERE day = ?";
            self.run(sql, params![String::from_iter(kept), day_number(day)])?;
        }
        Ok(())
    }
}
