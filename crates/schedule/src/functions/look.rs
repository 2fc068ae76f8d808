//! The functions that only look at the schedule.

use brine_runtime::prelude::*;
use brine_text::date::strftime;
use brine_yaml::Style;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Manner, answer};
use crate::book::Book;
use crate::entry::SHARED;
use crate::errand::Errand;
use crate::item;

const TIMES: [&str; 3] = ["_next_fire_time", "_last_run", "_skipped_time"];

/// Lists the schedule, as YAML or as data. `where` is `opts` or `pillar`, `show_all` adds the jobs whose names
/// start with `__`, and `offline` reads the saved file in place of asking the running minion.
///
///     salt '*' schedule.list
#[function]
pub fn list(
    view: &View,
    #[default(false)] show_all: bool,
    #[default(true)] show_disabled: bool,
    where_: Option<&str>,
    #[default(true)] return_yaml: bool,
    #[default(false)] offline: bool,
) -> Result<Value> {
    let book = Manner { is_offline: offline, ..Manner::ONLINE }.read(view)?;
    let schedule = match where_ {
        Some("opts") => book.own.thaw_dict(),
        Some("pillar") => book.pillar.thaw_dict(),
        _ => book.all(),
    };
    let saved = return_yaml.then(|| Book::saved(view.config())).transpose()?.map(|saved| saved.all());
    for (key, entry) in schedule.pairs().iter().filter(|(key, _)| !SHARED.contains(&&*key.to_str())) {
        if (key.to_str().starts_with("__") && !show_all) || !(show_disabled || item::is_enabled(entry)) {
            schedule.remove(key);
            continue;
        }
        let shown = item::listed(entry);
        if let Some((fields, saved)) = shown.as_dict().zip(saved.as_ref()) {
            fields.insert("saved", saved.contains(key));
        }
        schedule.insert(key, shown);
    }
    if !return_yaml {
        return Ok(schedule.into());
    }
    let style = Style { flow: Some(false), ..Style::default() };
    brine_yaml::dump(&dict! { "schedule" => schedule }.into(), &style).map(Value::from)
}

/// Gives a job's entry, whether or not it is enabled, or nothing if there is none. Without a name, it says whether
/// the schedule as a whole is enabled.
///
///     salt '*' schedule.is_enabled highstate
#[function]
pub fn is_enabled(view: &View, name: Option<&str>) -> Result<Value> {
    let schedule = list(view, false, true, None, false, false)?;
    Ok(match name.filter(|name| !name.is_empty()) {
        Some(name) => schedule.get(name).unwrap_or_else(|| Dict::new().into()),
        None => schedule.get("enabled").unwrap_or(true.into()),
    })
}

/// Gives the entry that `schedule.add` would make of these arguments.
///
///     salt '*' schedule.build_schedule_item ping function=test.ping minutes=5
#[function]
pub fn build_schedule_item(view: &View, name: &str, kwargs: Keywords) -> Result<Dict> {
    Ok(super::edit::build(view, name, &kwargs).unwrap_or_else(|error| answer(false, error.to_string())))
}

/// Says when a job is next due on the minion's clock, its splay included.
///
///     salt '*' schedule.show_next_fire_time highstate
#[function]
pub fn show_next_fire_time(view: &View, name: &str, _kwargs: Keywords) -> Result<Dict> {
    let status = job_status(view, name, crate::entry::TIME_FORMAT)?;
    Ok(dict! { "result" => true, "next_fire_time" => status.get("_next_fire_time") })
}

/// Gives a job's entry with the scheduler's notes: `_next_fire_time`, `_last_run`, `_skip_reason` if its last time
/// passed without a run, and `_error` if it cannot run.
///
///     salt '*' schedule.job_status highstate
#[function]
pub fn job_status(view: &View, name: &str, #[default("%Y-%m-%dT%H:%M:%S")] time_fmt: &str) -> Result<Dict> {
    let status = Errand::Status { key: name.into() }.ask(view)?.unwrap_or_default().thaw_dict();
    for note in TIMES {
        if let Some(time) = status.get(note).and_then(|time| Timestamp::from_second(time.as_int()?).ok()) {
            status.insert(note, strftime(&time.to_zoned_datetime(TimeZone::system()), time_fmt));
        }
    }
    Ok(status)
}
