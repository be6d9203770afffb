//! Counting once what several devices saw.

use jiff::Timestamp;

/// Times are seconds since 1950, so that a span takes 16 bytes. An export has millions.
const EPOCH: i64 = -631_152_000;
/// Lying awake for up to this long does not end a night.
const LONGEST_WAKING: u32 = 3 * 3600;
/// How often one device may repeat itself at one time before further repeats are passed over.
const MOST_LAYERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: u32,
    /// After `start`: a moment lasts a second.
    end: u32,
    pub value: f64,
}

impl Span {
    pub fn new(start: Timestamp, seconds: i64, value: f64) -> Option<Self> {
        let start = start.as_second() - EPOCH;
        let (start, end) = (start.try_into().ok()?, (start + seconds.max(1)).try_into().ok()?);
        (value.abs() < 1e15).then_some(Self { start, end, value })
    }

    fn length(&self) -> f64 {
        f64::from(self.end - self.start)
    }
}

pub fn instant(second: u32) -> Timestamp {
    Timestamp::from_second(i64::from(second) + EPOCH).unwrap_or_default()
}

/// Moves the shorter list into the longer, so that the longer is not copied.
pub fn append(all: &mut Vec<Span>, mut more: Vec<Span>) {
    if more.len() > all.len() {
        std::mem::swap(all, &mut more);
    }
    all.extend(more);
}

/// By start, and the longest and largest first.
fn sort(spans: &mut [Span]) {
    spans.sort_unstable_by(|a, b| {
        (a.start, b.end).cmp(&(b.start, a.end)).then(b.value.total_cmp(&a.value))
    });
}

pub fn without_copies(devices: Vec<Vec<Span>>) -> Vec<Span> {
    let mut all = Vec::new();
    devices.into_iter().for_each(|spans| append(&mut all, spans));
    sort(&mut all);
    all.dedup();
    all
}

/// One span for each sleep, at the time of waking, with the minutes asleep as its value.
pub fn nights(devices: Vec<Vec<Span>>) -> Vec<Span> {
    let mut nights: Vec<Span> = Vec::new();
    for Span { start, end, .. } in without_copies(devices) {
        match nights.last_mut().filter(|night| start <= night.start.saturating_add(LONGEST_WAKING))
        {
            Some(night) => {
                night.value += f64::from(end.saturating_sub(start.max(night.start))) / 60.0;
                night.start = night.start.max(end);
            }
            None => nights.push(Span { start: end, end, value: f64::from(end - start) / 60.0 }),
        }
    }
    nights
}

/// `devices` come most trusted first. Each adds only what those before it did not see.
pub fn once(devices: Vec<Vec<Span>>, is_count: bool) -> Vec<Span> {
    // What has been counted, as spans that do not overlap.
    let (mut seen, mut counted) = (Vec::<Span>::new(), Vec::new());
    let mut devices = devices.into_iter().peekable();
    while let Some(spans) = devices.next() {
        let mut rest = without_copies(vec![spans]);
        // Some apps write a day's running total again and again, so a device can overlap itself.
        for _ in 0..MOST_LAYERS {
            let (mut layer, mut end) = (std::mem::take(&mut rest), 0);
            layer.retain(|span| {
                let fits = span.start >= end;
                if fits {
                    end = span.end
                } else {
                    rest.push(*span)
                }
                fits
            });
            let (mut gaps, is_last) = (Vec::new(), rest.is_empty() && devices.peek().is_none());
            layer.retain_mut(|span| {
                let is_new = keep_unseen(span, &seen, &mut gaps);
                gaps.truncate(if is_last { 0 } else { gaps.len() });
                span.value =
                    if is_count && is_new == Some(false) { span.value.round() } else { span.value };
                is_new.is_some()
            });
            append(&mut counted, layer);
            append(&mut seen, gaps);
            sort(&mut seen);
            if rest.is_empty() {
                break;
            }
        }
    }
    sort(&mut counted);
    counted
}

/// Reduces a span's value to its share outside `seen`, and adds those stretches to `gaps`.
/// `None` if nothing is left, and otherwise whether all is.
fn keep_unseen(span: &mut Span, seen: &[Span], gaps: &mut Vec<Span>) -> Option<bool> {
    let (first_gap, mut from, mut known) = (gaps.len(), span.start, 0.0);
    let first = seen.partition_point(|other| other.end <= span.start);
    for other in seen[first..].iter().take_while(|other| other.start < span.end) {
        let (start, end) = (other.start.max(span.start), other.end.min(span.end));
        known += other.value * f64::from(end - start) / other.length();
        gaps.extend((from < start).then_some(Span { start: from, end: start, value: 0.0 }));
        from = end;
    }
    gaps.extend((from < span.end).then_some(Span { start: from, ..*span }));
    let unseen: f64 = gaps[first_gap..].iter().map(Span::length).sum();
    let is_whole = unseen == span.length();
    if !is_whole {
        // A total for the whole day adds only what the watch missed, however few hours the watch covers.
        span.value = (span.value * unseen / span.length()).min(span.value - known).max(0.0);
    }
    gaps[first_gap..].iter_mut().for_each(|gap| gap.value = span.value * gap.length() / unseen);
    (is_whole || span.value > 0.0).then_some(is_whole)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn minutes(spans: &[(u32, u32, f64)]) -> Vec<Span> {
        spans
            .iter()
            .map(|&(start, end, value)| Span { start: 60 * start, end: 60 * end, value })
            .collect()
    }

    fn total(devices: Vec<Vec<Span>>) -> f64 {
        once(devices, false).iter().map(|span| span.value).sum()
    }

    #[test]
    fn a_days_total_from_an_app_does_not_double_the_watch() {
        let watch = minutes(&[(480, 540, 6000.0), (1020, 1080, 3500.0)]);
        assert_eq!(total(vec![watch, minutes(&[(0, 1440, 10_000.0)])]), 10_000.0);
        assert_eq!(
            total(vec![minutes(&[(0, 600, 3000.0), (0, 1080, 8000.0), (0, 1080, 8000.0)])]),
            8000.0
        );
    }

    #[test]
    fn a_night_is_the_union_of_its_parts_and_a_nap_is_apart() {
        let (watch, app) = (
            minutes(&[(1320, 1430, 0.0), (1500, 1800, 0.0), (2280, 2310, 0.0)]),
            minutes(&[(1400, 1440, 0.0), (1600, 1700, 0.0)]),
        );
        let found: Vec<_> =
            nights(vec![watch, app]).iter().map(|night| (night.start / 60, night.value)).collect();
        assert_eq!(found, [(1800, 420.0), (2310, 30.0)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn at_a_steady_pace_the_total_is_the_time_that_any_device_saw(
            devices in prop::collection::vec(prop::collection::vec((0..200u32, 1..30u32), 0..8), 1..4),
        ) {
            let seen: std::collections::HashSet<u32> = devices.iter().flatten().flat_map(|&(start, length)| start..start + length).collect();
            let walk = |&(start, length): &(u32, u32)| Span { start, end: start + length, value: 2.0 * f64::from(length) };
            let total = total(devices.iter().map(|spans| spans.iter().map(walk).collect()).collect());
            prop_assert!((total - 2.0 * seen.len() as f64).abs() < 1e-6, "{total} for {}", seen.len());
        }
    }
}
