//! iCalendar's times, zones, lengths and rules as the hub's.

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;

use calcard::common::timezone::Tz;
use calcard::common::{CalendarScale, PartialDateTime};
use calcard::icalendar::{
    ICalendar, ICalendarComponent as Component, ICalendarComponentType as ComponentType,
    ICalendarDuration, ICalendarFrequency, ICalendarMonth, ICalendarParameterName as Parameter,
    ICalendarPeriod as Period, ICalendarProperty as Property, ICalendarRecurrenceRule,
    ICalendarSkip, ICalendarValue as Value,
};
use hub::calendar::{Length, Observance, Rule, Time, Zone};
use hub::{Clock, Dated, text};
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

/// No event lasts longer, and the limit keeps later arithmetic in range.
const LONGEST_DAYS: i64 = 200 * 366;

pub struct Times<'a> {
    calendar: &'a ICalendar,
    zones: HashMap<String, Zone>,
    pub oddities: BTreeSet<String>,
}

impl<'a> Times<'a> {
    pub fn new(calendar: &'a ICalendar) -> Self {
        Self { calendar, zones: HashMap::new(), oddities: BTreeSet::new() }
    }

    pub fn first(&mut self, part: &Component, property: &Property) -> Option<Time> {
        self.all(part, property).into_iter().next().map(|(time, _)| time)
    }

    /// Every time in a property, with its length if it is a period.
    pub fn all(&mut self, part: &Component, property: &Property) -> Vec<(Time, Option<Length>)> {
        let mut found = Vec::new();
        for entry in part.properties(property) {
            let zone = entry
                .parameter(&Parameter::Tzid)
                .and_then(|name| name.as_text())
                .map_or(Zone::Floating, |name| self.zone(name));
            found.extend(entry.values.iter().filter_map(|value| match value {
                Value::PartialDateTime(at) => Some((time(at, &zone)?, None)),
                Value::Period(Period::Duration { start, duration }) => {
                    Some((time(start, &zone)?, Some(length(duration))))
                }
                Value::Period(Period::Range { start, end }) => {
                    let start = time(start, &zone)?;
                    Some((start.clone(), Some(between(&start, &time(end, &zone)?))))
                }
                _ => None,
            }));
        }
        found
    }

    fn zone(&mut self, name: &str) -> Zone {
        if !self.zones.contains_key(name) {
            let zone = self.resolve(name).unwrap_or_else(|| {
                self.oddities.insert(format!(
                    "the time zone {name:?} is unknown and undefined, so its times are read as \
                     local"
                ));
                Zone::Floating
            });
            self.zones.insert(name.to_owned(), zone);
        }
        self.zones[name].clone()
    }

    /// IANA and Windows names know a zone's whole history, which a VTIMEZONE rarely holds.
    /// For any other name, such as "EST" or "(UTC+01:00) Custom", the file's own definition is surer.
    fn resolve(&self, name: &str) -> Option<Zone> {
        let iana = |name: &str| {
            TimeZone::get(name).ok()?.iana_name().map(|name| Zone::Named(name.to_owned()))
        };
        let named = iana(name.trim()).or_else(|| iana(&Tz::from_str(name).ok()?.name()?));
        let is_sure =
            (name.contains('/') && !name.starts_with('(')) || name.ends_with("Standard Time");
        named
            .clone()
            .filter(|_| is_sure)
            .or_else(|| self.defined(name))
            .or_else(|| fixed(name).filter(|_| !name.starts_with("Etc/")))
            .or(named)
    }

    fn defined(&self, name: &str) -> Option<Zone> {
        let mut zones = self
            .calendar
            .components
            .iter()
            .filter(|part| part.component_type == ComponentType::VTimezone);
        let zone = zones.find(|zone| super::words(zone, &Property::Tzid) == name.trim())?;
        let observances: Vec<_> = zone
            .component_ids
            .iter()
            .filter_map(|&id| observance(self.calendar.component_by_id(id)?))
            .collect();
        (!observances.is_empty()).then(|| Zone::Custom { name: text::one_line(name), observances })
    }
}

/// A name such as "GMT+0530" or "UTC-03:00".
fn fixed(name: &str) -> Option<Zone> {
    let signed = name.strip_prefix("GMT").or(name.strip_prefix("UTC"))?.replace(':', "");
    let number: i32 = signed.parse::<i16>().ok().filter(|_| signed.starts_with(['+', '-']))?.into();
    let seconds =
        if signed.len() <= 3 { number * 3600 } else { number / 100 * 3600 + number % 100 * 60 };
    let always = Observance {
        start: Date::ZERO.into(),
        offset_from: seconds,
        offset_to: seconds,
        rule: None,
        extra: Vec::new(),
    };
    Some(Zone::Custom { name: name.to_owned(), observances: vec![always] })
}

fn observance(part: &Component) -> Option<Observance> {
    let values = |property: &'static Property| {
        part.properties(property)
            .flat_map(|entry| &entry.values)
            .filter_map(Value::as_partial_date_time)
    };
    let start = time(values(&Property::Dtstart).next()?, &Zone::Floating)?;
    Some(Observance {
        start: start.wall_clock(),
        offset_from: offset(values(&Property::Tzoffsetfrom).next()?)?,
        offset_to: offset(values(&Property::Tzoffsetto).next()?)?,
        rule: rules(part, &start).ok()?.pop(),
        extra: values(&Property::Rdate)
            .filter_map(|at| Some(time(at, &Zone::Floating)?.wall_clock()))
            .collect(),
    })
}

fn offset(at: &PartialDateTime) -> Option<i32> {
    let seconds = i32::from(at.tz_hour?) * 3600 + i32::from(at.tz_minute.unwrap_or(0)) * 60;
    Some(if at.tz_minus { -seconds } else { seconds })
}

fn time(at: &PartialDateTime, zone: &Zone) -> Option<Time> {
    let day = Date::new(at.year?.try_into().ok()?, at.month? as i8, at.day? as i8).ok()?;
    let Some(hour) = at.hour else { return Some(Time::Day(day)) };
    let clock = jiff::civil::Time::new(
        hour as i8,
        at.minute.unwrap_or(0) as i8,
        at.second.unwrap_or(0).min(59) as i8,
        0,
    )
    .ok()?;
    Some(match offset(at) {
        Some(seconds) => Time::At(
            day.to_datetime(clock).checked_sub(SignedDuration::from_secs(seconds.into())).ok()?,
            Zone::utc(),
        ),
        None => Time::At(day.to_datetime(clock), zone.clone()),
    })
}

/// Days and floating times are read as UTC: what is stored must not depend on where the owner is.
pub fn dated(time: &Time) -> Dated {
    let clock = Clock::new(Timestamp::UNIX_EPOCH, TimeZone::UTC);
    if let Time::Day(day) = time {
        return crate::formats::todo_txt::noon(*day).unwrap_or(Dated::utc(Timestamp::MAX));
    }
    let instant = time.instant(&clock);
    let ahead = instant.duration_until(clock.instant(time.wall_clock())).as_secs();
    Dated { instant, offset: Offset::from_seconds(ahead as i32).unwrap_or(Offset::UTC) }
}

pub fn between(start: &Time, end: &Time) -> Length {
    let on_the_wall = start.wall_clock().duration_until(end.wall_clock());
    let elapsed = match (start, end) {
        (Time::At(_, from), Time::At(_, to))
            if *from != Zone::Floating && *to != Zone::Floating =>
        {
            dated(start).instant.duration_until(dated(end).instant)
        }
        _ => on_the_wall,
    };
    Length { days: 0, seconds: elapsed.as_secs().clamp(0, LONGEST_DAYS * 86_400) }
}

pub fn length(duration: &ICalendarDuration) -> Length {
    let days = i64::from(duration.weeks) * 7 + i64::from(duration.days);
    let seconds = i64::from(duration.hours) * 3600
        + i64::from(duration.minutes) * 60
        + i64::from(duration.seconds);
    if duration.neg {
        Length::default()
    } else {
        Length { days: days.min(LONGEST_DAYS), seconds: seconds.min(LONGEST_DAYS * 86_400) }
    }
}

pub fn rules(part: &Component, start: &Time) -> Result<Vec<Rule>, String> {
    let values = part.properties(&Property::Rrule).flat_map(|entry| &entry.values);
    let rule = |value: &Value| match value {
        Value::RecurrenceRule(rule) => {
            let until = rule.until.as_ref().and_then(|until| time(until, &Zone::Floating));
            let mut pattern = ICalendarRecurrenceRule {
                until: None,
                count: None,
                rscale: None,
                skip: None,
                ..(**rule).clone()
            };
            if rule.rscale.as_ref().is_some_and(|scale| *scale != CalendarScale::Gregorian) {
                return Err("it repeats by a calendar other than the Gregorian one".to_owned());
            }
            // A month without the day takes its last day instead (RFC 7529).
            let first = start.wall_clock();
            if rule.skip == Some(ICalendarSkip::Backward)
                && first.day() > 28
                && rule.byday.is_empty()
            {
                (pattern.bymonthday, pattern.bysetpos) = ((28..=first.day()).collect(), vec![-1]);
                if rule.freq == ICalendarFrequency::Yearly && rule.bymonth.is_empty() {
                    pattern.bymonth = vec![ICalendarMonth::new(first.month() as u8, false)];
                }
            }
            Rule::new(pattern.to_string(), start, until, rule.count.map(|count| count as usize))
        }
        _ => Err("its RRULE cannot be read".to_owned()),
    };
    values
        .filter(|value| value.as_text().is_none_or(|text| !text.trim().is_empty()))
        .map(rule)
        .collect()
}
