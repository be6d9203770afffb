//! One source's samples of one day, packed into one value. A watch gives thousands a day.

use std::cmp::Ordering;

use jiff::civil::Time;

use super::packed::{compress, decompress};
use crate::Result;
use crate::metric::Sample;

/// A sample as stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// Seconds since midnight.
    pub time: i32,
    /// In the metric's unit.
    pub value: f64,
}

impl Reading {
    pub fn of(sample: &Sample, factor: f64) -> Self {
        Self {
            time: Time::midnight().duration_until(sample.time).as_secs() as i32,
            // Rounded, so that a value is the same one whichever unit it came in.
            value: (sample.value * factor * 1e9).round() / 1e9,
        }
    }

    pub fn order(&self, other: &Self) -> Ordering {
        self.time.cmp(&other.time).then(self.value.total_cmp(&other.value))
    }
}

/// How many readings two ordered lists share.
pub fn in_common(one: &[Reading], other: &[Reading]) -> usize {
    let mut others = other.iter().peekable();
    let is_shared = |reading: &&Reading| {
        while others.next_if(|next| next.order(reading).is_lt()).is_some() {}
        others.next_if_eq(reading).is_some()
    };
    one.iter().filter(is_shared).count()
}

/// The schema describes the bytes.
pub fn pack(readings: &[Reading]) -> Result<Vec<u8>> {
    let (mut bytes, mut last) = (Vec::with_capacity(12 * readings.len()), 0);
    for reading in readings {
        bytes.extend((reading.time - std::mem::replace(&mut last, reading.time)).to_le_bytes());
    }
    bytes.extend(readings.iter().flat_map(|reading| reading.value.to_le_bytes()));
    compress(&bytes)
}

pub fn unpack(packed: &[u8]) -> Result<Vec<Reading>> {
    let bytes = decompress(packed)?;
    let (gaps, values) = bytes.split_at(bytes.len() / 3);
    let mut time = 0i32;
    let read = |(gap, value): (&[u8; 4], &[u8; 8])| {
        time = time.saturating_add(i32::from_le_bytes(*gap));
        Reading { time, value: f64::from_le_bytes(*value) }
    };
    Ok(gaps.as_chunks().0.iter().zip(values.as_chunks().0).map(read).collect())
}
