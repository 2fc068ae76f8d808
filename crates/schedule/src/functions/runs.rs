//! The functions that start, skip or move a single run.

use brine_runtime::prelude::*;
use brine_value::Data;

use super::{Manner, answer, in_pillar, missing};
use crate::book::Edit;
use crate::entry::{TIME_FORMAT, moment};
use crate::errand::Errand;
use crate::item;

/// Starts a job now, as far as its `maxrunning` allows. A disabled one needs `force`.
///
///     salt '*' schedule.run_job highstate
#[function]
pub fn run_job(context: &Context, name: &str, #[default(false)] force: bool) -> Result<Dict> {
    let Some((entry, _)) = Manner::ONLINE.find(context, name)? else {
        return Ok(answer(false, missing(name)));
    };
    if !force && !item::is_enabled(&entry) {
        return Ok(answer(true, format!("Job {name} is disabled.")));
    }
    let failure = format!("Failed to run job {name} on minion.");
    Ok(match (Errand::Run { key: name.into() }).ask(context) {
        Ok(Some(_)) => answer(true, format!("Scheduling Job {name} on minion.")),
        Ok(None) => answer(false, failure),
        Err(error) => answer(false, format!("{failure} {error}")),
    })
}

/// Leaves out the run that is due at `current_time`, which is read by `time_fmt`.
///
///     salt '*' schedule.skip_job backup 2030-12-25T03:00:00
#[function]
pub fn skip_job(context: &Context, name: &str, current_time: Value, kwargs: Keywords) -> Result<Dict> {
    let times = [("skip_explicit", "time", current_time)];
    note_times(context, name, &times, ["skip", "skipped", "Added Skip"], &kwargs)
}

/// Moves the run that is due at `current_time` to `new_time`. Both are read by `time_fmt`.
///
///     salt '*' schedule.postpone_job backup 2030-12-25T03:00:00 2030-12-25T05:00:00
#[function]
pub fn postpone_job(
    context: &Context,
    name: &str,
    current_time: Value,
    new_time: Value,
    kwargs: Keywords,
) -> Result<Dict> {
    let times = [("skip_explicit", "current time", current_time), ("run_explicit", "new_time", new_time)];
    note_times(context, name, &times, ["postpone", "postponed", "Postponed"], &kwargs)
}

/// Each of `times` is the list that it joins, what Salt calls it, and its text.
fn note_times(
    context: &Context,
    name: &str,
    times: &[(&str, &str, Value)],
    [verb, participle, done]: [&str; 3],
    kwargs: &Keywords,
) -> Result<Dict> {
    let format =
        kwargs.0.get("time_fmt").filter(Value::is_true).map_or_else(|| TIME_FORMAT.into(), |it| it.to_str());
    let mut edits = Vec::new();
    for (field, title, time) in times {
        if !time.is_true() {
            return Ok(answer(false, format!("Job {title} is required.")));
        }
        if let Err(error) = moment(&time.to_str(), Some(&format)) {
            log::error!("{error}");
            return Ok(answer(false, "Date string could not be parsed."));
        }
        let item = Data::map([("time", time.to_str()), ("time_fmt", format.clone())]);
        edits.push(Edit::Append { key: name.into(), field: (*field).into(), item });
    }
    let manner = Manner::of(kwargs).or_setting(context);
    if manner.is_test {
        return Ok(answer(true, format!("Job: {name} would be {participle} in schedule.")));
    }
    let failure = format!("Failed to {verb} job {name} in schedule.");
    Ok(match manner.find(context, name)? {
        None => answer(false, missing(name)),
        Some((_, true)) => answer(false, in_pillar(&failure)),
        Some(_) if manner.change(context, edits)? => answer(true, format!("{done} Job {name} in schedule.")),
        Some(_) => answer(false, failure),
    })
}
