//! The `beacon` states. As in Salt, only a change to a beacon's configuration is listed under `changes`.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::warn_of_unused;

use crate::functions::{Edit, write_down};
use crate::table::{Request, Table};

pub static STATES: Module =
    Module::new("beacon", &[&PRESENT, &ABSENT, &ENABLED, &DISABLED]).failing_plainly();

/// Ensures that the running minion has a beacon, whose configuration is all the other arguments.
/// `save` also writes the minion's beacons to `minion.d/beacons.conf`.
///
///     watch_nginx:
///       beacon.present:
///         - beacon_module: service
///         - services:
///             nginx: {onchangeonly: True}
#[state]
pub fn present(view: &View, name: &str, #[default(false)] save: bool, kwargs: Keywords) -> Result<Plan> {
    let configuration: List =
        kwargs.0.pairs().into_iter().map(|(key, value)| dict! { key => value }).collect();
    let table = Table::of(view)?;
    let (edit, done) = match table.get(name) {
        Some(_) => (
            Edit::modifying(view, &table, name, configuration.into()),
            format!("Modifying {name} in beacons"),
        ),
        None => (Edit::adding(view, &table, name, configuration.into()), format!("Adding {name} to beacons")),
    };
    Ok(plan(edit, done, save.then_some(name)))
}

/// Ensures that the running minion has no such beacon. `save` also writes its other beacons to
/// `minion.d/beacons.conf`.
///
///     watch_nginx:
///       beacon.absent:
///         - save: True
#[state]
fn absent(view: &View, name: &str, #[default(false)] save: bool, kwargs: Keywords) -> Result<Plan> {
    warn_of_unused(view, &kwargs);
    let table = Table::of(view)?;
    let edit = match table.get(name) {
        Some(_) => Edit::deleting(&table, name),
        None => Edit::Needless(format!("{name} not configured in beacons")),
    };
    Ok(plan(edit, format!("Removed {name} from beacons"), save.then_some(name)))
}

/// Ensures that a beacon is enabled, if the minion has it.
///
///     watch_nginx: beacon.enabled
#[state]
fn enabled(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    let edit = switch(view, name, true, &kwargs)?;
    let edit = edit.unwrap_or_else(|| Edit::Needless(format!("{name} not a configured beacon")));
    Ok(plan(edit, format!("Enabled {name} from beacons"), None))
}

/// Ensures that a beacon is disabled, if the minion has it.
///
///     watch_nginx: beacon.disabled
#[state]
fn disabled(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    let edit = switch(view, name, false, &kwargs)?;
    let edit = edit.unwrap_or_else(|| Edit::Needless(format!("Job {name} is not configured.")));
    Ok(plan(edit, format!("Disabled beacon {name}."), None))
}

fn switch(view: &View, name: &str, is_enabled: bool, kwargs: &Keywords) -> Result<Option<Edit>> {
    warn_of_unused(view, kwargs);
    let table = Table::of(view)?;
    Ok(table.get(name).map(|_| Edit::switching(&table, name, is_enabled)))
}

/// `saved` is the beacon's name, if the table is to be written down afterwards.
fn plan(edit: Edit, done: String, saved: Option<&str>) -> Plan {
    let (request, foretold, done, changes): (Option<Request>, _, _, _) = match edit {
        Edit::Refused(comment) => return Plan::failed(comment),
        Edit::Needless(comment) if saved.is_none() => return Plan::satisfied(comment),
        Edit::Needless(comment) => (None, comment.clone(), comment, Dict::new()),
        Edit::Due { request, foretold, changes, .. } => (Some(request), foretold, done, changes),
    };
    let saving = |words| saved.map(|name| format!("\nBeacon {name} {words}")).unwrap_or_default();
    let preview = Outcome::new(changes.is_empty().then_some(true), foretold + &saving("would be saved"));
    let (outcome, saves) = (Outcome::succeeded(done + &saving("saved")), saved.is_some());
    Plan::change(preview.with_changes(changes.clone()), move |context| {
        request.map(|request| request.send(context)).transpose()?;
        if saves {
            write_down(context, &Table::of(context)?)?;
        }
        Ok(outcome.with_changes(changes))
    })
}
