//! The bookings that mail holds, whether its markup says so or a model.

use std::ops::Range;

use jiff::Timestamp;
use rusqlite::params;

use super::{Store, damaged};
use crate::bookings::Booking;
use crate::{Key, Result};

impl Store {
    pub(super) fn enter_bookings(&self, signal: Key, bookings: &[Booking]) -> Result<()> {
        let day = bookings
            .iter()
            .filter_map(|booking| booking.end.as_ref().or(booking.start.as_ref()))
            .map(|time| time.wall_clock().date())
            .max();
        let sql = "INSERT OR REPLACE INTO bookings VALUES (?, ?, ?)";
        let json = serde_json::to_string(bookings).map_err(damaged)?;
        self.run(sql, params![signal, day.map(super::metrics::day_number), json]).map(drop)
    }

    /// An empty list says that the mail has been looked at.
    pub fn keep_bookings(&self, signal: Key, bookings: &[Booking]) -> Result<()> {
        self.write(|| self.enter_bookings(signal, bookings))
    }

    pub fn is_searched_for_bookings(&self, signal: Key) -> Result<bool> {
        Ok(self.value::<Key>("SELECT signal FROM bookings WHERE signal = ?", [signal])?.is_some())
    }

    /// Each mail with its bookings: those that may touch `span`, and those that may have replaced them.
    pub fn bookings(&self, span: &Range<Timestamp>) -> Result<Vec<(Key, Vec<Booking>)>> {
        let since = jiff::tz::Offset::UTC
            .to_datetime(span.start)
            .date()
            .saturating_sub(jiff::Span::new().years(1));
        let sql = "SELECT signal, bookings FROM bookings WHERE bookings != '[]' AND (last_day IS \
                   NULL OR last_day >= ?)";
        self.rows(sql, [super::metrics::day_number(since)], |row| {
            Ok((row.get(0)?, serde_json::from_str(&row.get::<_, String>(1)?).map_err(damaged)?))
        })
    }
}
