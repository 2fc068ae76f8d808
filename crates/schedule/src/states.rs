//! The `schedule` states.

use brine_runtime::prelude::*;

use crate::functions::{Manner, in_pillar};
use crate::item;

pub static MODULE: Module = Module::new("schedule", &[&ABSENT, &DISABLED, &ENABLED, &PRESENT]);

/// A change that a function of the module makes.
struct Change {
    function: &'static str,
    changes: Dict,
    preview: String,
    success: String,
}

impl Change {
    fn plan(self, name: &str, Keywords(arguments): &Keywords) -> Plan {
        let Self { function, changes, preview, success } = self;
        let warnings = item::unused(arguments);
        let outcome =
            move |comment| Outcome { warnings, ..Outcome::succeeded(comment).with_changes(changes) };
        let mut args = Args { positional: vec![name.into()], ..Args::from_dict(arguments) };
        args.take("test");
        // As in Salt, a dry run shows the change under a true result.
        Plan::change(outcome.clone()(preview), move |context| {
            let answer = context.call(function, args)?;
            Ok(match answer.get("result").is_some_and(|result| result.is_true()) {
                true => outcome(success),
                false => Outcome::failed(answer.get("comment").unwrap_or_default().to_string()),
            })
        })
    }
}

fn not_present(name: &str) -> Plan {
    Plan::satisfied(format!("Job {name} not present in schedule"))
}

/// Keeps a job in the minion's schedule, with the options that `schedule.add` takes.
///
///     highstate:
///       schedule.present:
///         - function: state.apply
///         - minutes: 30
///         - splay: 300
#[state]
fn present(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    let new = match item::build(view, name, &kwargs.0) {
        Ok(new) => item::listed(&new.into()),
        Err(error) => return Ok(Plan::failed(error.to_string())),
    };
    let change = match Manner::of(&kwargs).find(view, name)? {
        None => Change {
            function: "schedule.add",
            changes: dict! { name => "added" },
            preview: format!("Job: {name} would be added to schedule."),
            success: format!("Adding new job {name} to schedule"),
        },
        Some((old, _)) if item::listed(&old) == new => {
            let outcome = Outcome::succeeded(format!("Job {name} in correct state"));
            return Ok(Outcome { warnings: item::unused(&kwargs.0), ..outcome }.into());
        }
        Some((_, true)) => {
            return Ok(Plan::failed(in_pillar(&format!("Failed to modify job {name} in schedule."))));
        }
        Some((old, false)) => Change {
            function: "schedule.modify",
            changes: dict! { name => dict! { "old" => item::listed(&old), "new" => new } },
            preview: format!("Job: {name} would be modified in schedule."),
            success: format!("Modifying job {name} in schedule"),
        },
    };
    Ok(change.plan(name, &kwargs))
}

/// Keeps a job out of the minion's schedule.
///
///     highstate:
///       schedule.absent
#[state]
fn absent(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    Ok(match Manner::of(&kwargs).find(view, name)? {
        None => not_present(name),
        Some((_, true)) => Plan::failed(in_pillar(&format!("Failed to delete job {name} from schedule."))),
        Some(_) => Change {
            function: "schedule.delete",
            changes: dict! { name => "removed" },
            preview: format!("Job: {name} would be deleted from schedule."),
            success: format!("Removed job {name} from schedule"),
        }
        .plan(name, &kwargs),
    })
}

/// Keeps a scheduled job enabled, if there is one.
///
///     highstate:
///       schedule.enabled
#[state]
fn enabled(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    switched(view, name, true, &kwargs)
}

/// Keeps a scheduled job disabled, if there is one.
///
///     highstate:
///       schedule.disabled
#[state]
fn disabled(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    switched(view, name, false, &kwargs)
}

fn switched(view: &View, name: &str, is_enabled: bool, kwargs: &Keywords) -> Result<Plan> {
    let (function, verb, past) = match is_enabled {
        true => ("schedule.enable_job", "enable", "Enabled"),
        false => ("schedule.disable_job", "disable", "Disabled"),
    };
    let preview = format!("Job: {name} would be {verb}d in schedule.");
    let success = format!("{past} job {name} from schedule");
    Ok(match Manner::of(kwargs).find(view, name)? {
        None => not_present(name),
        Some((entry, _)) if item::is_enabled(&entry) == is_enabled => {
            Plan::satisfied(success).in_dry_run(preview)
        }
        Some((_, true)) => Plan::failed(in_pillar(&format!("Failed to {verb} job {name} in schedule."))),
        Some(_) => Change { function, changes: dict! { name => format!("{verb}d") }, preview, success }
            .plan(name, kwargs),
    })
}
