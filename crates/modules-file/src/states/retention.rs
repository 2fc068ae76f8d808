//! `file.retention_schedule`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use brine_host::Links;
use brine_runtime::prelude::*;
use brine_value::FromValue;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

use super::await_file;
use crate::paths;
use crate::walk::{Entry, walk};

/// The year that Python assumes where a format has none.
const DEFAULT_YEAR: i16 = 1900;

#[derive(Clone, Copy, PartialEq)]
enum Period {
    /// Each file has one of its own.
    Moment,
    Hour,
    Day,
    Week,
    Month,
    Year,
}

const RULES: [(&str, Period); 6] = [
    ("most_recent", Period::Moment),
    ("first_of_hour", Period::Hour),
    ("first_of_day", Period::Day),
    ("first_of_week", Period::Week),
    ("first_of_month", Period::Month),
    ("first_of_year", Period::Year),
];

/// Keeps the first file of each of the last `count` periods that have any.
struct Rule {
    period: Period,
    count: usize,
}

impl Rule {
    fn parse((name, count): (Value, Value)) -> Result<Self> {
        let Some(&(_, period)) = RULES.iter().find(|(known, _)| name == *known) else {
            let error = Error::new(ErrorKind::Invocation, format!("'retain' has no rule '{name}'"));
            return Err(error.with_hint(format!("the rules are {}", RULES.map(|(name, _)| name).join(", "))));
        };
        let wrong =
            |_| Error::new(ErrorKind::Invocation, format!("'{name}' must be a count or 'all', not {count}"));
        let count =
            if count == "all" { usize::MAX } else { usize::from_value(count.clone()).map_err(wrong)? };
        // As in Salt, the week that is still under way does not count.
        Ok(Self { period, count: count.saturating_add(usize::from(period == Period::Week)) })
    }

    /// `files` are sorted from the oldest.
    fn retained<'a>(&self, files: &'a [(DateTime, String)]) -> Vec<&'a String> {
        let mut firsts = BTreeMap::new();
        for (index, (time, name)) in files.iter().enumerate() {
            let (year, month, day, week) = (time.year(), time.month(), time.day(), time.iso_week_date());
            let period = match self.period {
                Period::Moment => (0, 0, 0, 0, index),
                Period::Hour => (year, month, day, time.hour(), 0),
                Period::Day => (year, month, day, 0, 0),
                Period::Week => (week.year(), week.week(), 0, 0, 0),
                Period::Month => (year, month, 0, 0, 0),
                Period::Year => (year, 0, 0, 0, 0),
            };
            firsts.entry(period).or_insert(name);
        }
        firsts.into_values().rev().take(self.count).collect()
    }
}

fn time_in_name(format: &str, name: &str) -> Option<DateTime> {
    let mut parts = strtime::parse(format, name).ok()?;
    if parts.to_date().is_err() {
        parts.set_year(parts.year().or(Some(DEFAULT_YEAR))).ok()?;
        parts.set_month(parts.month().or(Some(1))).ok()?;
        parts.set_day(parts.day().or(Some(1))).ok()?;
    }
    parts.to_datetime().ok()
}

fn time_of_change(entry: &Entry, zone: &TimeZone) -> Option<DateTime> {
    Some(zone.to_datetime(Timestamp::try_from(entry.metadata.modified().ok()?).ok()?))
}

/// Thins out a folder of backups, keeping only what a rule in `retain` asks for.
///
/// The rules are `most_recent`, `first_of_hour`, `first_of_day`, `first_of_week`, `first_of_month` and
/// `first_of_year`, each with a count or `all`. A file's time is that of its last change, in `timezone` or
/// the machine's. With `strptime_format` it is read from the name, and names that do not match are left alone.
///
///     /var/backups/db:
///       file.retention_schedule:
///         - strptime_format: db-%Y%m%d.sql.gz
///         - retain:
///             most_recent: 5
///             first_of_month: 12
#[state]
pub fn retention_schedule(
    view: &View,
    name: &str,
    retain: Dict,
    strptime_format: Option<&str>,
    timezone: Option<&str>,
) -> Result<Plan> {
    let name = paths::target(view, name, "retention_schedule")?;
    let rules = retain.pairs().into_iter().map(Rule::parse).collect::<Result<Vec<_>>>()?;
    let zone = timezone.map_or_else(|| Ok(TimeZone::system()), TimeZone::get);
    let zone =
        zone.map_err(|error| Error::new(ErrorKind::Invocation, format!("Invalid timezone: {error}")))?;
    if !Path::new(&name).is_dir() {
        return Ok(await_file(view, &name, "Name provided to file.retention must be a directory".into()));
    }
    let (mut dated, mut ignored) = (Vec::new(), BTreeSet::from([".".to_owned(), "..".to_owned()]));
    for entry in walk(view, Path::new(&name), Some(1), Links::Keep)? {
        let time = match strptime_format.filter(|format| !format.is_empty()) {
            Some(format) => time_in_name(format, &entry.name()),
            None => time_of_change(&entry, &zone),
        };
        match time {
            Some(time) => dated.push((time, entry.name())),
            None => drop(ignored.insert(entry.name())),
        }
    }
    dated.sort();
    let retained: BTreeSet<_> = rules.iter().flat_map(|rule| rule.retained(&dated)).collect();
    let surplus: BTreeSet<_> =
        dated.iter().map(|(_, name)| name).filter(|name| !retained.contains(name)).cloned().collect();
    let changes = dict! {
        "retained" => List::from_iter(retained.into_iter().rev()),
        "deleted" => List::from_iter(surplus.iter().rev()),
        "ignored" => List::from_iter(ignored.into_iter().rev()),
    };
    Ok(plan_removal(name, surplus, changes))
}

fn plan_removal(folder: String, surplus: BTreeSet<String>, changes: Dict) -> Plan {
    let [foreseen, done] = ["would have been", "were"]
        .map(|verb| format!("{} backups {verb} removed from {folder}.\n", surplus.len()));
    if surplus.is_empty() {
        return Plan::satisfied(done).in_dry_run(foreseen);
    }
    Plan::change(Outcome::pending(foreseen).with_changes(changes.copy()), move |context| {
        for name in surplus {
            context.writer().remove(Path::new(&folder).join(name))?;
        }
        Ok(Outcome::succeeded(done).with_changes(changes))
    })
}
