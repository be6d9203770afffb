//! GPX. A file with times in its tracks is a workout; a planned route or a list of places is a note.

use hub::metric::Units;
use hub::workouts::{self, Route, Workout};
use hub::{Body, Content, Details, text};
use jiff::Timestamp;
use quick_xml::events::Event;

use crate::formats::xml;

const EARTH_RADIUS_KM: f64 = 6371.0088;
/// A rise counts once it is this many metres, since GPS heights jitter.
const LEAST_RISE: f64 = 5.0;
/// Tracks that are more seconds apart are two outings.
const LONGEST_BREAK: i64 = 6 * 3600;

#[derive(Default)]
struct Walk {
    route: Route,
    km: f64,
    seconds: f64,
    ascent: f64,
    pulses: (f64, f64),
    start: Option<Timestamp>,
    /// The latest position, time and settled height of the segment being read.
    last: (Option<[f64; 2]>, Option<Timestamp>, Option<f64>),
}

impl Walk {
    fn reach(&mut self, [latitude, longitude]: [f64; 2]) {
        if let Some([north, east]) = self.last.0.replace([latitude, longitude]) {
            let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
            let arc = haversine(latitude - north)
                + north.cos() * latitude.cos() * haversine(longitude - east);
            self.km += 2.0 * EARTH_RADIUS_KM * arc.sqrt().min(1.0).asin();
        }
    }

    fn note(&mut self, element: &str, value: &str) -> Option<()> {
        match element {
            "time" => {
                // GPX times are in UTC, whether they say so or not.
                let time: Timestamp =
                    value.parse().or_else(|_| format!("{value}Z").parse()).ok()?;
                self.start = Some(self.start.map_or(time, |start| start.min(time)));
                self.seconds +=
                    self.last.1.replace(time)?.duration_until(time).as_secs_f64().max(0.0);
            }
            "ele" => {
                let height: f64 = value.parse().ok()?;
                let settled = self.last.2.get_or_insert(height);
                if (height - *settled).abs() >= LEAST_RISE {
                    self.ascent += (height - std::mem::replace(settled, height)).max(0.0);
                }
            }
            "hr" | "heartrate" => {
                self.pulses = (
                    self.pulses.0 + value.parse().ok().filter(|pulse: &f64| *pulse > 0.0)?,
                    self.pulses.1 + 1.0,
                );
            }
            _ => {}
        }
        Some(())
    }
}

/// A handheld logs many outings in one file. Each becomes a file of its own.
pub fn outings(gpx: &str) -> Vec<String> {
    let (mut reader, mut tracks, mut open) = (xml::reader(gpx.as_bytes()), Vec::new(), 0);
    loop {
        let at = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Start(tag)) if tag.local_name().as_ref() == "trk" => open = at,
            Ok(Event::End(tag)) if tag.local_name().as_ref() == "trk" => {
                tracks.push(open..reader.buffer_position() as usize)
            }
            Ok(Event::Eof) | Err(_) => break,
            _ => {}
        }
    }
    let (mut cuts, mut end) = (vec![0], None::<i64>);
    for track in tracks.iter().filter(|_| tracks.len() > 1) {
        let Some(Ok((Some(start), Content { details: Details::Workout(workout), .. }))) =
            gpx.get(track.clone()).map(|track| read(&format!("<gpx>{track}</gpx>"), ""))
        else {
            continue;
        };
        cuts.extend(
            end.is_some_and(|end| (start.as_second() - end).abs() > LONGEST_BREAK)
                .then_some(track.start),
        );
        end = Some(start.as_second() + 60 * workout.minutes.unwrap_or(0.0) as i64);
    }
    let piece = |(at, &start): (usize, &usize)| {
        let (head, end) = (if at == 0 { "" } else { "<gpx>" }, cuts.get(at + 1));
        format!(
            "{head}{}{}",
            &gpx[start..end.copied().unwrap_or(gpx.len())],
            end.map_or("", |_| "</gpx>")
        )
    };
    cuts.iter().enumerate().map(piece).collect()
}

/// When it began, if it was travelled, and what it holds. `name` is the title of a note that has none.
pub fn read(gpx: &str, name: &str) -> Result<(Option<Timestamp>, Content), String> {
    let (mut reader, mut walk, mut value) =
        (xml::reader(gpx.as_bytes()), Walk::default(), String::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut title, mut kind, mut notes) = (String::new(), String::new(), Vec::new());
    // The point that the reader is in, and how deep it is.
    let (mut point, mut depth) = (None::<bool>, 0usize);
    loop {
        match reader
            .read_event()
            .map_err(|error| format!("it is cut short or damaged ({error})"))?
        {
            Event::Start(tag) => {
                value.clear();
                depth += 1;
                match tag.local_name().as_ref() {
                    "trk" => walk.route.tracks += 1,
                    // Between segments the recording was paused.
                    "trkseg" | "rte" => walk.last = Default::default(),
                    element @ ("trkpt" | "rtept" | "wpt") => {
                        point = Some(element == "trkpt");
                        walk.route.track_points += usize::from(element == "trkpt");
                        walk.route.waypoints += usize::from(element == "wpt");
                        let degrees = xml::attributes(&tag, ["lat", "lon"]).map(|value| {
                            value
                                .trim()
                                .parse::<f64>()
                                .ok()
                                .filter(|degrees| degrees.abs() <= 180.0)
                        });
                        // A receiver without a fix writes 0, 0.
                        if let ("trkpt", [Some(north), Some(east)]) = (element, degrees)
                            && (north, east) != (0.0, 0.0)
                        {
                            walk.reach([north, east].map(f64::to_radians));
                        }
                    }
                    _ => {}
                }
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                match (tag.local_name().as_ref(), point) {
                    ("gpx", _) => break,
                    ("trkpt" | "rtept" | "wpt", _) => point = None,
                    (element, Some(true)) => drop(walk.note(element, value.trim())),
                    // Deeper ones belong to the author or a link.
                    ("name", None) if depth <= 2 && title.is_empty() => {
                        title = text::one_line(&value)
                    }
                    ("type", None) if depth <= 2 => kind = text::one_line(&value),
                    ("name" | "desc", _) if depth <= 3 && (point.is_some() || depth <= 2) => {
                        notes.push(text::one_line(&value))
                    }
                    _ => {}
                }
            }
            Event::Eof => {
                return Err(
                    "it is cut short, as it does not end with </gpx>; export it again".into()
                );
            }
            event => xml::push_text(&event, &mut value),
        }
    }
    notes.dedup();
    notes.retain(|note| *note != title);
    let (Walk { route, km, .. }, notes) = (&walk, text::listed(notes, "\n"));
    let counts = [
        (route.tracks, "track"),
        (route.track_points, "track point"),
        (route.waypoints, "waypoint"),
    ];
    let counts = text::listed(
        counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| text::count(count, what)),
        ", ",
    );
    if walk.start.is_none() {
        let length =
            if *km > 0.0 { Units::default().display(*km, Some("km"), None) } else { String::new() };
        let body = Body::from(text::listed([length, counts, notes], "\n\n"));
        let title = text::shorten(if title.is_empty() { name } else { &title }, 200);
        return Ok((None, Content { title, date: None, details: Details::Text, body }));
    }
    let workout = Workout {
        activity: workouts::activity(&kind),
        minutes: Some(walk.seconds / 60.0),
        km: Some(*km),
        heart_rate: Some(walk.pulses.0 / walk.pulses.1),
        ascent_meters: Some(walk.ascent),
        route: Some(*route),
        ..Workout::default()
    };
    Ok((walk.start, workout.content(&title, &text::listed([counts, notes], "\n\n"))))
}
