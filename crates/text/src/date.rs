//! Dates as Salt reads them and as Python prints them: on the local clock, with no zone shown.

use brine_value::{Error, ErrorKind, Result, Value};
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::number::parse_float;

const DAY_FORMATS: [&str; 8] =
    ["%Y/%m/%d", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%Y-%m-%d"];
const TIME_FORMATS: [&str; 3] = ["", " %H:%M", " %H:%M:%S"];

/// Salt's `date_cast`: `None` for now, seconds since 1970, a date in a common notation, or words
/// such as `tomorrow` and `2 weeks ago`.
pub fn read(date: &Value) -> Result<ZonedDateTime> {
    let parsed = match date.as_str().map(str::trim) {
        Some(text) => absolute(text)
            .or_else(|| from_seconds(parse_float(text.trim_start_matches('@'))?))
            .or_else(|| relative(text)),
        None if date.is_none() => Some(ZonedDateTime::now()),
        None => date.as_float().and_then(from_seconds),
    };
    parsed.ok_or_else(|| {
        Error::new(ErrorKind::Value, format!("Unable to parse {date}")).with_hint(
            "give seconds since 1970, a date such as 2030-12-25 18:00, or words such as `2 days ago`",
        )
    })
}

fn from_seconds(seconds: f64) -> Option<ZonedDateTime> {
    let microseconds = Some(seconds * 1e6).filter(|count| count.is_finite())?.round() as i64;
    Some(Timestamp::from_microsecond(microseconds).ok()?.to_zoned_datetime(TimeZone::system()))
}

/// As in Salt, a zone in the text is dropped and the clock reading kept.
fn absolute(text: &str) -> Option<ZonedDateTime> {
    let in_other_notation = || {
        let text = text.replace(',', "");
        let mut formats = DAY_FORMATS.iter().flat_map(|day| TIME_FORMATS.map(|time| format!("{day}{time}")));
        formats.find_map(|format| DateTime::strptime(format, &text).ok())
    };
    let clock = text.trim_end_matches('Z').parse::<DateTime>().ok().or_else(in_other_notation)?;
    clock.to_zoned_datetime(TimeZone::system()).ok()
}

fn relative(text: &str) -> Option<ZonedDateTime> {
    let now = ZonedDateTime::now();
    let text = text.to_lowercase();
    let (start, span) = match text.split_once(' ').unwrap_or((&text, "")) {
        ("now", "") => return Some(now),
        ("today" | "midnight", "") => return now.start_of_day().ok(),
        ("tomorrow", "") => (now.start_of_day().ok()?, "1 day".into()),
        ("yesterday", "") => (now.start_of_day().ok()?, "-1 day".into()),
        ("next", unit) => (now, format!("1 {unit}")),
        ("last", unit) => (now, format!("-1 {unit}")),
        _ => (now, text.clone()),
    };
    start.checked_add(span.parse::<Span>().ok()?).ok()
}

/// Python's `strftime` in the C locale. What is not a directive stays as it is.
pub fn strftime(moment: &ZonedDateTime, format: &str) -> String {
    let mut out = String::new();
    let mut rest = format;
    while let Some(start) = rest.find('%') {
        out += &rest[..start];
        let letter_onwards = rest[start + 1..]
            .trim_start_matches(['-', '_', '^', '#', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9']);
        let mut chars = letter_onwards.chars();
        let letter = chars.next();
        let directive = &rest[start..rest.len() - chars.as_str().len()];
        let known = match letter {
            Some('z' | 'Z') => Some(""),
            Some('c') => Some("%a %b %e %H:%M:%S %Y"),
            Some('x') => Some("%m/%d/%y"),
            Some('X') => Some("%H:%M:%S"),
            Some('r') => Some("%I:%M:%S %p"),
            Some('f') => Some("%6f"),
            Some(letter) if "aAbBCdDeFgGhHIjklmMnpPRsStTuUVwWyY%".contains(letter) => Some(directive),
            _ => None,
        };
        out += known.and_then(|known| strtime::format(known, moment).ok()).as_deref().unwrap_or(directive);
        rest = chars.as_str();
    }
    out + rest
}
