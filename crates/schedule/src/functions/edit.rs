//! The functions that add, change, switch and remove entries.

use brine_runtime::prelude::*;

use super::{Manner, answer, answer_with, in_pillar, missing, unchanged};
use crate::book::Edit;
use crate::entry::SHARED;
use crate::item::{self, INTERVAL_CONFLICT};

pub(super) fn build(view: &View, name: &str, Keywords(arguments): &Keywords) -> Result<Dict> {
    if view.running_state().is_none() {
        item::unused(arguments).iter().for_each(|warning| log::warn!("{warning}"));
    }
    item::build(view, name, arguments)
}

fn put(name: &str, value: impl Into<Value>) -> Result<Vec<Edit>> {
    Ok(vec![Edit::Put { key: name.into(), value: value.into().freeze()? }])
}

/// Adds a job. It takes the options of an entry, with `job_args` and `job_kwargs` for the function's arguments.
/// With `persist=False` it is not saved, and with `offline=True` it is only saved, for a minion that is not running.
///
///     salt '*' schedule.add highstate function=state.apply minutes=30 splay=300
#[function]
pub fn add(context: &Context, name: &str, kwargs: Keywords) -> Result<Dict> {
    let manner = Manner::of(&kwargs);
    if manner.find(context, name)?.is_some() {
        return Ok(unchanged(false, format!("Job {name} already exists in schedule.")));
    }
    if let Some(conflict) = item::conflict(&kwargs.0, &format!("Error: {INTERVAL_CONFLICT}")) {
        return Ok(unchanged(false, conflict));
    }
    Ok(match build(context, name, &kwargs) {
        Err(error) => answer(false, error.to_string()),
        Ok(_) if manner.is_test => unchanged(true, format!("Job: {name} would be added to schedule.")),
        Ok(item) if manner.change(context, put(name, &item)?)? => {
            answer_with(dict! { name => "added" }, true, format!("Added job: {name} to schedule."))
        }
        Ok(_) => unchanged(false, format!("Failed to add job {name} to schedule.")),
    })
}

/// Replaces a job by one with these options, as `schedule.add` takes them. Only `function` carries over.
///
///     salt '*' schedule.modify highstate hours=1
#[function]
pub fn modify(context: &Context, name: &str, kwargs: Keywords) -> Result<Dict> {
    let with_interval =
        r#"Error: Unable to use "seconds", "minutes", "hours", or "days" with "when" option."#;
    if let Some(conflict) = item::conflict(&kwargs.0, with_interval) {
        return Ok(unchanged(false, conflict));
    }
    let manner = Manner::of(&kwargs);
    let Some((old, is_pillars)) = manner.find(context, name)? else {
        return Ok(unchanged(false, format!("Job {name} does not exist in schedule.")));
    };
    if !kwargs.0.contains("function") {
        kwargs.0.insert("function", old.get("function"));
    }
    let (old, new) = match build(context, name, &kwargs) {
        Ok(new) => (item::listed(&old), item::listed(&new.into())),
        Err(error) => return Ok(answer(false, error.to_string())),
    };
    let changes = dict! { name => dict! { "old" => &old, "new" => &new } };
    let failure = format!("Failed to modify job {name} in schedule.");
    Ok(if old == new {
        unchanged(true, format!("Job {name} in correct state"))
    } else if is_pillars {
        unchanged(false, in_pillar(&failure))
    } else if manner.is_test {
        answer_with(changes, true, format!("Job: {name} would be modified in schedule."))
    } else if manner.change(context, put(name, new)?)? {
        answer_with(changes, true, format!("Modified job: {name} in schedule."))
    } else {
        unchanged(false, failure)
    })
}

/// Removes a job, unless it is the pillar's.
///
///     salt '*' schedule.delete highstate
#[function]
pub fn delete(context: &Context, name: &str, kwargs: Keywords) -> Result<Dict> {
    let (manner, failure) = (Manner::of(&kwargs), format!("Failed to delete job {name} from schedule."));
    if manner.is_test {
        return Ok(unchanged(true, format!("Job: {name} would be deleted from schedule.")));
    }
    Ok(match manner.find(context, name)? {
        None => unchanged(false, missing(name)),
        Some((_, true)) => unchanged(false, in_pillar(&failure)),
        Some(_) if manner.change(context, vec![Edit::Remove { key: name.into() }])? => {
            answer_with(dict! { name => "removed" }, true, format!("Deleted Job {name} from schedule."))
        }
        Some(_) => unchanged(false, failure),
    })
}

/// Removes every job but the pillar's and those whose names start with `__`.
///
///     salt '*' schedule.purge
#[function]
pub fn purge(context: &Context, kwargs: Keywords) -> Result<Dict> {
    let manner = Manner::of(&kwargs);
    let book = manner.read(context)?;
    let (own, comments, changes, mut edits) = (book.own.thaw_dict(), List::new(), Dict::new(), Vec::new());
    let is_job = |key: &Str| !key.starts_with("__") && !SHARED.contains(&&**key);
    for key in book.all().keys().iter().map(Value::to_str).filter(is_job) {
        if !own.contains(&*key) {
            comments.push(format!("Failed to delete job {key} from schedule."));
        } else if manner.is_test {
            comments.push(format!("Job: {key} would be deleted from schedule."));
        } else {
            comments.push(format!("Deleted job: {key} from schedule."));
            changes.insert(&key, "removed");
            edits.push(Edit::Remove { key });
        }
    }
    Ok(match edits.is_empty() || manner.change(context, edits)? {
        true => answer_with(changes, true, comments),
        false => unchanged(false, list!["Failed to purge schedule."]),
    })
}

/// Lets a job run again.
///
///     salt '*' schedule.enable_job highstate
#[function]
pub fn enable_job(context: &Context, name: &str, kwargs: Keywords) -> Result<Dict> {
    switch_job(context, name, true, Manner::of(&kwargs).or_setting(context))
}

/// Keeps a job from running, and leaves it in the schedule.
///
///     salt '*' schedule.disable_job highstate
#[function]
pub fn disable_job(context: &Context, name: &str, kwargs: Keywords) -> Result<Dict> {
    switch_job(context, name, false, Manner::of(&kwargs))
}

/// The verb, and its past at the start of a sentence.
fn words(is_enabled: bool) -> (&'static str, &'static str) {
    if is_enabled { ("enable", "Enabled") } else { ("disable", "Disabled") }
}

fn switch_job(context: &Context, name: &str, is_enabled: bool, manner: Manner) -> Result<Dict> {
    let (verb, past) = words(is_enabled);
    if manner.is_test {
        return Ok(unchanged(true, format!("Job: {name} would be {verb}d in schedule.")));
    }
    let failure = format!("Failed to {verb} job {name} in schedule.");
    let edit = Edit::Switch { key: name.into(), is_enabled };
    Ok(match manner.find(context, name)? {
        None => unchanged(false, missing(name)),
        Some((entry, true)) if item::is_enabled(&entry) != is_enabled => {
            unchanged(false, in_pillar(&failure))
        }
        Some((_, false)) if !manner.change(context, vec![edit])? => unchanged(false, failure),
        Some(_) => {
            answer_with(dict! { name => format!("{verb}d") }, true, format!("{past} Job {name} in schedule."))
        }
    })
}

/// Lets the schedule run again.
///
///     salt '*' schedule.enable
#[function]
pub fn enable(context: &Context, kwargs: Keywords) -> Result<Dict> {
    switch_all(context, true, Manner::of(&kwargs))
}

/// Keeps all jobs from running, the pillar's too.
///
///     salt '*' schedule.disable
#[function]
pub fn disable(context: &Context, kwargs: Keywords) -> Result<Dict> {
    switch_all(context, false, Manner::of(&kwargs))
}

fn switch_all(context: &Context, is_enabled: bool, manner: Manner) -> Result<Dict> {
    let (verb, past) = words(is_enabled);
    Ok(if manner.is_test {
        unchanged(true, format!("Schedule would be {verb}d."))
    } else if manner.change(context, put("enabled", is_enabled)?)? {
        answer_with(dict! { "schedule" => format!("{verb}d") }, true, format!("{past} schedule on minion."))
    } else {
        unchanged(false, format!("Failed to {verb} schedule on minion."))
    })
}
