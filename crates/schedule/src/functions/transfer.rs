//! The functions that carry entries to and from files, and to other minions.

use brine_runtime::prelude::*;

use super::{Manner, answer, in_pillar, missing};
use crate::book::{self, Edit};
use crate::errand::Errand;
use crate::item::{self, RENAMED};

/// Writes the schedule, without the pillar's jobs, to `minion.d/_schedule.conf`.
///
///     salt '*' schedule.save
#[function]
pub fn save(context: &Context, kwargs: Keywords) -> Result<Dict> {
    Ok(if Manner::of(&kwargs).is_test {
        answer(true, "Schedule would be saved.")
    } else if Manner::ONLINE.change(context, Vec::new())? {
        answer(true, "Schedule (non-pillar items) saved.")
    } else {
        answer(false, "Failed to save schedule.")
    })
}

/// Refreshes the pillar if it holds a schedule, and takes in the jobs of `minion.d/schedule.conf`.
///
///     salt '*' schedule.reload
#[function]
pub fn reload(context: &Context) -> Result<Dict> {
    let mut steps = Vec::new();
    let step = |is_done, what| {
        (is_done, format!("{} {what}", if is_done { "Reloaded" } else { "Failed to reload" }))
    };
    if context.pillar()?.contains("schedule") {
        steps.push(step(Errand::RefreshPillar {}.ask(context)?.is_some(), "schedule from pillar on minion."));
    }
    if let Some(schedule) = book::read(&book::included_file(context.config(), "schedule.conf"))? {
        let entries = schedule.as_map().unwrap_or_default().iter();
        let edits: Vec<_> = entries
            .map(|(key, value)| Edit::Put { key: key.to_string().into(), value: value.clone() })
            .collect();
        let unsaved = Manner { persists: false, ..Manner::ONLINE };
        steps.push(match edits.is_empty() {
            true => step(false, "schedule on minion.  Saved file is empty or invalid."),
            false => step(unsaved.change(context, edits)?, "schedule on minion from schedule.conf."),
        });
    }
    let (results, comments): (Vec<bool>, Vec<String>) = steps.into_iter().unzip();
    Ok(answer(!results.contains(&false), comments))
}

/// Adds a job to the schedules of other minions. The master's `peer` must allow `schedule.add`.
///
///     salt web1 schedule.copy backup 'web*'
#[function]
pub fn copy(context: &Context, name: &str, target: Value, kwargs: Keywords) -> Result<Dict> {
    if Manner::of(&kwargs).is_test {
        return Ok(answer(true, format!("Job: {name} would be copied from schedule.")));
    }
    let Some((entry, _)) = Manner::ONLINE.find(context, name)? else {
        return Ok(answer(false, missing(name)));
    };
    send(context, name, &entry, target, format!("Copied Job {name} from schedule to minion(s)."))
}

/// As `schedule.copy`, and removes the job here once every target has added it.
///
///     salt web1 schedule.move backup web2
#[function]
pub fn move_(context: &Context, name: &str, target: Value, kwargs: Keywords) -> Result<Dict> {
    if Manner::of(&kwargs).is_test {
        return Ok(answer(true, format!("Job: {name} would be moved from schedule.")));
    }
    let sent = match Manner::ONLINE.find(context, name)? {
        None => answer(false, missing(name)),
        Some((_, true)) => answer(false, in_pillar(&format!("Failed to move job {name} from schedule."))),
        Some((entry, false)) => {
            send(context, name, &entry, target, format!("Moved Job {name} from schedule."))?
        }
    };
    if sent.get("result").is_some_and(|result| result.is_true()) {
        Manner::ONLINE.change(context, vec![Edit::Remove { key: name.into() }])?;
    }
    Ok(sent)
}

fn send(context: &Context, name: &str, entry: &Value, target: Value, success: String) -> Result<Dict> {
    let options = item::listed(entry).as_dict().cloned().unwrap_or_default();
    options.remove("name");
    for (argument, field) in RENAMED {
        if let Some(value) = options.remove(field) {
            options.insert(argument, value);
        }
    }
    options.insert("__kwarg__", true);
    let returns = context.call("publish.publish", args![target, "schedule.add", list![name, options]])?;
    let returns = returns.as_dict().map(Dict::pairs).unwrap_or_default();
    let has_failed =
        |(_, added): &&(Value, Value)| !added.get("result").is_some_and(|result| result.is_true());
    let (failed, served): (Vec<_>, Vec<_>) = returns.iter().partition(has_failed);
    let (sent, minions) = match (failed.is_empty(), served.is_empty()) {
        (true, true) => return Ok(answer(false, "no servers answered the published schedule.add command")),
        (true, false) => (answer(true, success), served),
        (false, _) => (answer(false, "the following minions return False"), failed),
    };
    sent.insert("minions", minions.into_iter().map(|(id, _)| id).collect::<List>());
    Ok(sent)
}
