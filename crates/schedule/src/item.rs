//! Entries as the `schedule` module builds them from arguments, and as it lists them.

use brine_runtime::prelude::*;
use brine_value::Data;

use crate::entry::{self, Entry, LISTED, SHARED, Surroundings, UNITS};

pub(crate) const NAME_REQUIRED: &str = "Job name is required.";
pub(crate) const INTERVAL_CONFLICT: &str =
    r#"Unable to use "seconds", "minutes", "hours", or "days" with "when" or "cron" options."#;
/// Arguments that say how to make a change, and are no part of an entry.
const MANNERS: [&str; 3] = ["offline", "persist", "test"];
/// Arguments, and the fields that they fill.
pub(crate) const RENAMED: [(&str, &str); 2] = [("job_args", "args"), ("job_kwargs", "kwargs")];

fn has(arguments: &Dict, name: &str) -> bool {
    arguments.get(name).is_some_and(|value| !value.is_none())
}

/// Salt's sentence for two kinds of time at once. Each function has its own for an interval.
pub(crate) fn conflict(arguments: &Dict, with_interval: &str) -> Option<String> {
    let (when, cron) = (has(arguments, "when"), has(arguments, "cron"));
    if (when || cron) && UNITS.iter().any(|(unit, _)| has(arguments, unit)) {
        return Some(with_interval.into());
    }
    (when && cron).then(|| r#"Unable to use "when" and "cron" options together.  Ignoring."#.into())
}

fn field_for(argument: &str) -> Option<&str> {
    match RENAMED.iter().find(|(name, field)| argument == *name || argument == *field) {
        Some((name, field)) => (argument == *name).then_some(*field),
        None => LISTED.contains(&argument).then_some(argument),
    }
}

/// A warning for each argument that [`build`] leaves out.
pub(crate) fn unused(arguments: &Dict) -> Vec<String> {
    let is_used = |name: &str| name.starts_with("__") || MANNERS.contains(&name) || field_for(name).is_some();
    let warning = |name: Str| match RENAMED.iter().find(|(_, field)| **field == *name) {
        Some((meant, _)) => {
            format!("A scheduled job has no use for the argument '{name}'; did you mean '{meant}'?")
        }
        None => format!("A scheduled job has no use for the argument '{name}'"),
    };
    arguments.keys().iter().map(Value::to_str).filter(|name| !is_used(name)).map(warning).collect()
}

/// An entry that the scheduler will take. The error is a comment for the user.
pub(crate) fn build(view: &View, name: &str, arguments: &Dict) -> Result<Dict> {
    if name.is_empty() {
        bail!(Invocation, "{NAME_REQUIRED}");
    }
    if SHARED.contains(&name) {
        bail!(Invocation, "A job cannot be named {name}, which is a setting of the whole schedule.");
    }
    if let Some(conflict) = conflict(arguments, INTERVAL_CONFLICT) {
        bail!(Invocation, "{conflict}");
    }
    let item = dict! { "maxrunning" => 1, "name" => name, "enabled" => true, "jid_include" => true };
    for (argument, value) in arguments.pairs().into_iter().filter(|(_, value)| !value.is_none()) {
        if let Some(field) = field_for(&argument.to_str()) {
            item.insert(field, value);
        }
    }
    check(view, name, &Value::from(&item).freeze()?)?;
    Ok(item)
}

fn check(view: &View, name: &str, item: &Data) -> Result<()> {
    if item.get("args").is_some_and(|args| args.as_list().is_none()) {
        bail!(Invocation, "job_args is not a list. please correct and try again.");
    }
    if item.get("kwargs").is_some_and(|kwargs| kwargs.as_map().is_none()) {
        bail!(Invocation, "job_kwargs is not a dict. please correct and try again.");
    }
    let mut whens = Vec::new();
    if let Some(times) = item.get("when") {
        for source in [view.pillar()?, view.grains()] {
            whens.push(source.get("whens").unwrap_or_default().freeze()?);
        }
        if let Some(time) = times.one_or_many().iter().find(|time| entry::named_phrase(time, &whens).is_err())
        {
            bail!(Invocation, "Schedule item {time} for \"when\" in invalid.");
        }
    }
    Entry::parse(name, item, &Surroundings { whens, ..Surroundings::default() }).map(drop)
}

/// Without the scheduler's notes and empty fields.
pub(crate) fn listed(entry: &Value) -> Value {
    let Some(fields) = entry.as_dict() else { return entry.clone() };
    let shown = dict! { "enabled" => true };
    for (name, value) in fields.pairs() {
        match value.as_str() {
            _ if value.is_none() || !LISTED.contains(&&*name.to_str()) => {}
            Some(word @ ("true" | "false")) => shown.insert(name, word == "true"),
            _ => shown.insert(name, &value),
        }
    }
    shown.into()
}

pub(crate) fn is_enabled(entry: &Value) -> bool {
    listed(entry).get("enabled").is_none_or(|enabled| enabled.is_true())
}
