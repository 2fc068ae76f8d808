//! Dates and times as people write them and dateutil reads them. What a phrase leaves out is taken from the day
//! on which it is read, so `5pm` comes daily and `Monday 5pm` weekly.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan};

use super::{MONTHS, WEEKDAYS, days, first_instant, instant, position};

const FILLERS: [&str; 16] =
    [".", ",", ";", "-", "/", "'", "at", "on", "and", "of", "m", "t", "st", "nd", "rd", "th"];
const LEAP_YEAR: i16 = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Phrase {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    weekday: Option<Weekday>,
    time: Time,
    offset: Option<Offset>,
}

impl Phrase {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let tokens = tokens(&text);
        let mut reader =
            Reader { rest: &tokens, phrase: Self::default(), numbers: Vec::new(), has_time: false };
        while let Some(token) = reader.take(|_| true) {
            match is_number(token) {
                true => reader.number(token)?,
                false => reader.word(token)?,
            }
        }
        reader.finish()
    }

    /// One moment, written in a `strptime` format.
    pub fn in_format(text: &str, format: &str) -> Option<Self> {
        let parts = strtime::parse(format, text).ok()?;
        let reading = parts.to_datetime().ok()?;
        let (year, month, day) = (Some(reading.year()), Some(reading.month()), Some(reading.day()));
        Some(Self { year, month, day, weekday: None, time: reading.time(), offset: parts.offset() })
    }

    /// What it means when it is read at `now`, which may be earlier than that.
    pub fn as_of(&self, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let zone = self.zone(zone);
        instant(self.date_as_of(zone.to_datetime(now).date())?.to_datetime(self.time), &zone)
    }

    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        first_instant(after, &self.zone(zone), |reading| self.next_reading(reading))
    }

    fn zone(&self, local: &TimeZone) -> TimeZone {
        self.offset.map_or_else(|| local.clone(), TimeZone::fixed)
    }

    fn next_reading(&self, after: DateTime) -> Option<DateTime> {
        let earliest = self.year.and_then(|year| Date::new(year, self.month.unwrap_or(1), 1).ok());
        let days = days(after.date().max(earliest.unwrap_or(Date::MIN)), self.year);
        let days = days.filter(|day| self.date_as_of(*day) == Some(*day));
        days.map(|day| day.to_datetime(self.time)).find(|reading| *reading > after)
    }

    fn date_as_of(&self, today: Date) -> Option<Date> {
        let (year, month) = (self.year.unwrap_or(today.year()), self.month.unwrap_or(today.month()));
        let last_day = Date::new(year, month, 1).ok()?.days_in_month();
        let date = Date::new(year, month, self.day.unwrap_or(today.day().min(last_day))).ok()?;
        let weekday = self.weekday.filter(|_| self.day.is_none());
        date.checked_add(weekday.map_or(0, |weekday| date.weekday().until(weekday)).days()).ok()
    }
}

/// Runs of digits, runs of letters, and single marks.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let goes_on = |next: char| match first {
            '0'..='9' => next.is_ascii_digit(),
            _ => first.is_alphabetic() && next.is_alphabetic(),
        };
        let end = rest.len() - rest[first.len_utf8()..].trim_start_matches(goes_on).len();
        tokens.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    tokens
}

fn is_number(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_digit())
}

fn is_half_of_day(token: &str) -> bool {
    matches!(token, "am" | "a" | "pm" | "p")
}

/// The digits of `1504` or `150405` in twos.
fn in_pairs(digits: &str) -> Option<[i8; 3]> {
    let pair = |index: usize| digits.get(index..index + 2).map_or(Some(0), |pair| pair.parse().ok());
    matches!(digits.len(), 2 | 4 | 6).then(|| Some([pair(0)?, pair(2)?, pair(4)?]))?
}

struct Reader<'a> {
    rest: &'a [&'a str],
    phrase: Phrase,
    /// Those of the date, whose meaning hangs on each other.
    numbers: Vec<&'a str>,
    has_time: bool,
}

impl<'a> Reader<'a> {
    fn take(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        let (first, rest) = self.rest.split_first().filter(|(first, _)| is_wanted(first))?;
        self.rest = rest;
        Some(first)
    }

    /// The number that follows a mark, or 0 without that mark.
    fn after_mark(&mut self, mark: &str) -> Option<i8> {
        match self.take(|token| token == mark) {
            Some(_) => self.take(is_number)?.parse().ok(),
            None => Some(0),
        }
    }

    fn word(&mut self, word: &str) -> Option<()> {
        if let Some(weekday) = position(&WEEKDAYS, word) {
            self.phrase.weekday = Weekday::from_sunday_zero_offset(weekday).ok();
        } else if let Some(month) = position(&MONTHS, if word == "sept" { "sep" } else { word }) {
            self.phrase.month = Some(month + 1);
        } else if self.has_time && matches!(word, "z" | "utc" | "gmt") {
            self.phrase.offset = Some(Offset::UTC);
        } else if !FILLERS.contains(&word) {
            return None;
        }
        Some(())
    }

    fn number(&mut self, digits: &'a str) -> Option<()> {
        let next = self.rest.first().copied().unwrap_or_default();
        if next == ":" || is_half_of_day(next) {
            let time = [digits.parse().ok()?, self.after_mark(":")?, self.after_mark(":")?];
            if let [".", fraction, rest @ ..] = self.rest
                && is_number(fraction)
            {
                self.rest = rest;
            }
            self.time(time)
        } else if self.take(|token| token == "h").is_some() {
            let minute = self.take(is_number).map_or(Some(0), |minute| minute.parse().ok())?;
            self.time([digits.parse().ok()?, minute, 0])
        } else if self.numbers.len() == 3 && !self.has_time {
            self.time(in_pairs(digits)?)
        } else {
            match digits.len() {
                8 => self.numbers.extend([&digits[..4], &digits[4..6], &digits[6..]]),
                _ => self.numbers.push(digits),
            }
            Some(())
        }
    }

    /// With the `pm` and the offset from UTC that may follow it.
    fn time(&mut self, [hour, minute, second]: [i8; 3]) -> Option<()> {
        let hour = match (self.take(is_half_of_day), hour) {
            (Some("pm" | "p"), ..12) => hour + 12,
            (Some("am" | "a"), 12) => 0,
            _ => hour,
        };
        (self.phrase.time, self.has_time) = (Time::new(hour, minute, second, 0).ok()?, true);
        if let [sign @ ("+" | "-"), digits, rest @ ..] = self.rest
            && is_number(digits)
        {
            self.rest = rest;
            let [hours, minutes, _] = in_pairs(digits)?.map(i32::from);
            let seconds = hours * 3600 + (minutes + i32::from(self.after_mark(":")?)) * 60;
            self.phrase.offset =
                Some(Offset::from_seconds(if *sign == "-" { -seconds } else { seconds }).ok()?);
        }
        Some(())
    }

    fn finish(self) -> Option<Phrase> {
        let Self { mut phrase, numbers, has_time, .. } = self;
        let is_above =
            |digits: &str, most: u8| digits.len() > 2 || digits.parse().is_ok_and(|it: u8| it > most);
        let (year, month, day) = match (&numbers[..], phrase.month.is_some()) {
            (&[], _) => (None, None, None),
            (&[year], _) if is_above(year, 31) => (Some(year), None, None),
            (&[day], _) => (None, None, Some(day)),
            (&[year, day], true) if is_above(year, 31) => (Some(year), None, Some(day)),
            (&[day, year], true) => (Some(year), None, Some(day)),
            (&[year, month] | &[month, year], false) if is_above(year, 31) => (Some(year), Some(month), None),
            (&[day, month], false) if is_above(day, 12) => (None, Some(month), Some(day)),
            (&[month, day], false) => (None, Some(month), Some(day)),
            (&[year, month, day], false) if is_above(year, 31) => (Some(year), Some(month), Some(day)),
            (&[day, month, year], false) if is_above(day, 12) => (Some(year), Some(month), Some(day)),
            (&[month, day, year], false) => (Some(year), Some(month), Some(day)),
            _ => return None,
        };
        let in_full = |year: i16| if year < 100 { 2000 + year } else { year };
        phrase.year = year.map(str::parse).transpose().ok()?.map(in_full);
        phrase.month = phrase.month.or(month.map(str::parse).transpose().ok()?);
        phrase.day = day.map(str::parse).transpose().ok()?;
        Date::new(phrase.year.unwrap_or(LEAP_YEAR), phrase.month.unwrap_or(1), phrase.day.unwrap_or(1))
            .ok()?;
        (has_time || phrase != Phrase::default()).then_some(phrase)
    }
}
