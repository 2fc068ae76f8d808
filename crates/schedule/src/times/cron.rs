//! Cron strings, in croniter's syntax: five fields, then perhaps seconds and years.

use std::ops::RangeInclusive;

use brine_value::{Result, bail};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::TimeZone;

use super::{MONTHS, WEEKDAYS, days, first_instant, position};

#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    seconds: Vec<i16>,
    minutes: Vec<i16>,
    hours: Vec<i16>,
    months: Vec<i16>,
    /// In these three, `None` stands for a star.
    days: Option<Vec<Day>>,
    weekdays: Option<Vec<(i16, Week)>>,
    years: Option<Vec<i16>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Day {
    Numbered(i16),
    Last,
    WorkdayNearest(i16),
}

/// Which of a month's Mondays, say.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Week {
    Every,
    Numbered(i8),
    Last,
}

struct Field {
    name: &'static str,
    bounds: RangeInclusive<i16>,
    words: &'static [&'static str],
}

const SECOND: Field = Field { name: "second", bounds: 0..=59, words: &[] };
const MINUTE: Field = Field { name: "minute", bounds: 0..=59, words: &[] };
const HOUR: Field = Field { name: "hour", bounds: 0..=23, words: &[] };
const DAY: Field = Field { name: "day of the month", bounds: 1..=31, words: &[] };
const MONTH: Field = Field { name: "month", bounds: 1..=12, words: &MONTHS };
const WEEKDAY: Field = Field { name: "day of the week", bounds: 0..=6, words: &WEEKDAYS };
const YEAR: Field = Field { name: "year", bounds: 1970..=2099, words: &[] };

impl Cron {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.to_lowercase();
        let fields: Vec<_> = spelt_out(text.trim()).split_ascii_whitespace().collect();
        let (&[minutes, hours, days, months, weekdays, ref others @ ..], ..=7) = (&fields[..], fields.len())
        else {
            bail!(Value, "it needs 5 fields, or 6 with seconds, or 7 with years");
        };
        let is_narrowed = |field: &&str| *field != "?" && field.split(',').all(|item| item != "*");
        Ok(Self {
            seconds: SECOND.list(others.first().unwrap_or(&"0"))?,
            minutes: MINUTE.list(minutes)?,
            hours: HOUR.list(hours)?,
            months: MONTH.list(months)?,
            days: Some(days).filter(is_narrowed).map(read_days).transpose()?,
            weekdays: Some(weekdays).filter(is_narrowed).map(read_weekdays).transpose()?,
            years: others.get(1).filter(|years| **years != "*").map(|years| YEAR.list(years)).transpose()?,
        })
    }

    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        first_instant(after, zone, |reading| self.next_reading(reading))
    }

    fn next_reading(&self, after: DateTime) -> Option<DateTime> {
        let last_year = self.years.as_ref().and_then(|years| years.last().copied());
        days(after.date(), last_year).filter(|day| self.falls_on(*day)).find_map(|day| {
            Some(day.to_datetime(self.first_time((day == after.date()).then(|| after.time()))?))
        })
    }

    fn first_time(&self, after: Option<Time>) -> Option<Time> {
        let after = after.map(|time| [time.hour(), time.minute(), time.second()].map(i16::from));
        let is_later = |time: &[i16; 3]| Some(*time) > after;
        let minutes =
            self.hours.iter().flat_map(|&hour| self.minutes.iter().map(move |&minute| [hour, minute, 59]));
        let times = minutes
            .filter(is_later)
            .flat_map(|[hour, minute, _]| self.seconds.iter().map(move |&second| [hour, minute, second]));
        let [hour, minute, second] = times.into_iter().find(is_later)?;
        Time::new(hour as i8, minute as i8, second as i8, 0).ok()
    }

    fn falls_on(&self, date: Date) -> bool {
        let is_in_year = self.years.as_ref().is_none_or(|years| years.contains(&date.year()));
        if !is_in_year || !self.months.contains(&date.month().into()) {
            return false;
        }
        let by_day = self.days.as_ref().map(|days| days.iter().any(|day| day.is(date)));
        let Some(weekdays) = &self.weekdays else { return by_day.unwrap_or(true) };
        let today = i16::from(date.weekday().to_sunday_zero_offset());
        let by_weekday = weekdays.iter().any(|(weekday, week)| *weekday == today && week.holds(date));
        // Either field is enough, as in cron, unless the weekdays name their weeks.
        match weekdays.iter().all(|(_, week)| *week == Week::Every) {
            true => by_weekday || by_day.unwrap_or(false),
            false => by_weekday && by_day.unwrap_or(true),
        }
    }
}

fn spelt_out(text: &str) -> &str {
    match text {
        "@hourly" => "0 * * * *",
        "@daily" | "@midnight" => "0 0 * * *",
        "@weekly" => "0 0 * * 0",
        "@monthly" => "0 0 1 * *",
        "@yearly" | "@annually" => "0 0 1 1 *",
        fields => fields,
    }
}

fn read_days(field: &str) -> Result<Vec<Day>> {
    if let Some(day) = field.strip_suffix('w').or_else(|| field.strip_prefix('w')) {
        return Ok(vec![Day::WorkdayNearest(DAY.value(day)?)]);
    }
    let mut days = Vec::new();
    for item in field.split(',') {
        match item {
            "l" => days.push(Day::Last),
            "31-l" => days.push(Day::Numbered(31)),
            _ => days.extend(DAY.item(&item.replace("-l", "-31"))?.into_iter().map(Day::Numbered)),
        }
    }
    Ok(days)
}

fn read_weekdays(field: &str) -> Result<Vec<(i16, Week)>> {
    let mut weekdays = Vec::new();
    for item in field.split(',') {
        let (names, week) = match item.split_once('#').map(|(names, week)| (names, week.parse())) {
            Some((names, Ok(week @ 1..=5))) => (names, Week::Numbered(week)),
            Some(_) => bail!(Value, "the week in '{item}' is not from 1 to 5"),
            None => item.strip_prefix('l').map_or((item, Week::Every), |name| (name, Week::Last)),
        };
        weekdays.extend(WEEKDAY.item(names)?.into_iter().map(|weekday| (weekday, week)));
    }
    let plain = weekdays.iter().filter(|(_, week)| *week == Week::Every).count();
    if plain != 0 && plain != weekdays.len() {
        bail!(Value, "'{field}' mixes plain days of the week with those of a certain week");
    }
    Ok(weekdays)
}

impl Day {
    fn is(self, date: Date) -> bool {
        let last = date.days_in_month();
        match self {
            Self::Numbered(day) => day == i16::from(date.day()),
            Self::Last => date.day() == last,
            Self::WorkdayNearest(day) => {
                let day = last.min(day as i8);
                let shift = match date.weekday().wrapping_add(day - date.day()) {
                    Weekday::Saturday if day == 1 => 2,
                    Weekday::Saturday => -1,
                    Weekday::Sunday if day == last => -2,
                    Weekday::Sunday => 1,
                    _ => 0,
                };
                date.day() == day + shift
            }
        }
    }
}

impl Week {
    fn holds(self, date: Date) -> bool {
        match self {
            Self::Every => true,
            Self::Numbered(week) => (date.day() - 1) / 7 + 1 == week,
            Self::Last => date.day() + 7 > date.days_in_month(),
        }
    }
}

impl Field {
    /// In order.
    fn list(&self, field: &str) -> Result<Vec<i16>> {
        let mut values = field.split(',').map(|item| self.item(item)).collect::<Result<Vec<_>>>()?.concat();
        values.sort_unstable();
        values.dedup();
        Ok(values)
    }

    fn item(&self, item: &str) -> Result<Vec<i16>> {
        let (span, step) = match item.split_once('/').map(|(span, step)| (span, step.parse::<usize>())) {
            Some((span, Ok(step @ 1..))) => (span, Some(step)),
            Some(_) => bail!(Value, "the step in '{item}' is not a number above 0"),
            None => (item, None),
        };
        let (lowest, highest) = (*self.bounds.start(), *self.bounds.end());
        let values: Vec<_> = match span.split_once('-') {
            None if span == "*" => self.bounds.clone().collect(),
            None if step.is_some() => (self.value(span)?..=highest).collect(),
            None => vec![self.value(span)?],
            Some((first, last)) => match (self.value(first)?, self.value(last)?) {
                // A range that ends where it starts goes all the way round, as `0-7` does for weekdays.
                (first, last) if first == last && self.name != YEAR.name => self.bounds.clone().collect(),
                (first, last) if first > last => (first..=highest).chain(lowest..=last).collect(),
                (first, last) => (first..=last).collect(),
            },
        };
        Ok(values.into_iter().step_by(step.unwrap_or(1)).collect())
    }

    fn value(&self, text: &str) -> Result<i16> {
        let named = position(self.words, text).map(|index| i16::from(index) + self.bounds.start());
        match named.or_else(|| text.parse().ok()) {
            Some(7) if self.name == WEEKDAY.name => Ok(0),
            Some(value) if self.bounds.contains(&value) => Ok(value),
            _ => bail!(Value, "'{text}' is no {}", self.name),
        }
    }
}
