//! Readings of the local clock that recur, and the instants at which they fall.

mod cron;
mod phrase;

use std::iter::successors;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, TimeZone};

pub use self::cron::Cron;
pub use self::phrase::Phrase;

/// A pattern with no year that matches no day in this long never will.
const YEARS_AHEAD: i16 = 50;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

/// The place of a name, given in full or by its first three letters.
fn position(names: &[&str], word: &str) -> Option<i8> {
    names.iter().position(|name| *name == word || name[..3] == *word).map(|index| index as i8)
}

/// Each day from `first` to the end of `last_year`.
fn days(first: Date, last_year: Option<i16>) -> impl Iterator<Item = Date> {
    let last_year = last_year.unwrap_or(first.year() + YEARS_AHEAD);
    successors(Some(first), |day| day.tomorrow().ok()).take_while(move |day| day.year() <= last_year)
}

/// A reading that the clock skips falls where it skips, and one that it repeats falls the first time. Later
/// readings thus never fall earlier.
fn instant(reading: DateTime, zone: &TimeZone) -> Option<Timestamp> {
    let candidates = zone.to_ambiguous_timestamp(reading);
    let AmbiguousOffset::Gap { after, .. } = candidates.offset() else { return candidates.earlier().ok() };
    Some(zone.following(after.to_timestamp(reading).ok()?).next()?.timestamp())
}

fn first_instant(
    after: Timestamp,
    zone: &TimeZone,
    next_reading: impl Fn(DateTime) -> Option<DateTime>,
) -> Option<Timestamp> {
    let readings = successors(next_reading(zone.to_datetime(after)), |reading| next_reading(*reading));
    readings.filter_map(|reading| instant(reading, zone)).find(|instant| *instant > after)
}
