//! The functions that watch, hold or bar state runs.

use brine_runtime::prelude::*;

use super::lock;
use super::session::split_names;
use crate::run::pause::{self as orders, EVERY_STATE};
use crate::{run, store};

const GRAIN: &str = "state_runs_disabled";

/// Lists the state run that is under way, if there is one.
///
///     salt '*' state.running
#[function]
pub fn running(view: &View, #[default(false)] concurrent: bool) -> Result<Vec<String>> {
    let holder = lock::holder(view).filter(|holder| !concurrent && !holder.is(view));
    Ok(holder.iter().map(lock::Holder::describe).collect())
}

/// Holds a run before its next state, or before the one with `state_id`, until `state.resume` or for
/// `duration` seconds.
///
///     salt '*' state.pause 20260101120000123456 nginx duration=60
#[function]
pub fn pause(context: &Context, jid: &str, state_id: Option<&str>, duration: Option<u64>) -> Result<()> {
    give_order(
        context,
        jid,
        state_id,
        duration.filter(|&seconds| seconds > 0).map(|it| ("duration", it.into())),
    )
}

/// Ends a run before its next state, or before the one with `state_id`. The state under way finishes.
///
///     salt '*' state.soft_kill 20260101120000123456
#[function]
pub fn soft_kill(context: &Context, jid: &str, state_id: Option<&str>) -> Result<()> {
    give_order(context, jid, state_id, Some(("kill", true.into())))
}

fn give_order(
    context: &Context,
    jid: &str,
    state_id: Option<&str>,
    detail: Option<(&str, Value)>,
) -> Result<()> {
    let (path, state_id) = (orders::path(context, jid)?, state_id.unwrap_or(EVERY_STATE));
    let all = store::read(&path)?.unwrap_or_default();
    let order = all.get(state_id).and_then(|order| order.as_dict().cloned()).unwrap_or_default();
    order.update(&detail.into_iter().collect());
    all.insert(state_id, order);
    store::write(context, &path, &all)
}

/// Lifts the pause before one state, or all the pauses of a run.
///
///     salt '*' state.resume 20260101120000123456
#[function]
pub fn resume(context: &Context, jid: &str, state_id: Option<&str>) -> Result<()> {
    let path = orders::path(context, jid)?;
    match (state_id.filter(|id| *id != EVERY_STATE), store::read(&path)) {
        (Some(state_id), Ok(Some(all))) if all.len() > 1 || !all.contains(state_id) => {
            all.remove(state_id);
            store::write(context, &path, &all)
        }
        _ => context.writer().remove(&path).map(drop),
    }
}

/// Shows the pauses of the run under way, and clears away those of other runs. `jid` is one id or a list.
///
///     salt '*' state.get_pauses
#[function]
pub fn get_pauses(context: &Context, jid: Option<Vec<String>>) -> Result<Dict> {
    let (active, pauses) = (lock::holder(context).map(|holder| holder.jid), Dict::new());
    let stored = || store::names_in(&orders::directory(context));
    for jid in jid.map_or_else(stored, Ok)?.into_iter().filter(|name| !name.starts_with('.')) {
        let path = orders::path(context, &jid)?;
        if active.as_ref() == Some(&jid) {
            pauses.insert(jid, store::read(&path)?.unwrap_or_default());
        } else {
            context.writer().remove(&path)?;
        }
    }
    Ok(pauses)
}

/// Bars `highstate`, SLS files or state functions from running on this minion, until `state.enable`.
///
///     salt '*' state.disable highstate,cmd.run,'web.*'
#[function]
pub fn disable(context: &Context, states: Value) -> Result<Dict> {
    set_disabled(context, &states, true)
}

/// Undoes `state.disable`.
///
///     salt '*' state.enable highstate
#[function]
pub fn enable(context: &Context, states: Value) -> Result<Dict> {
    set_disabled(context, &states, false)
}

fn set_disabled(context: &Context, names: &Value, disables: bool) -> Result<Dict> {
    let before = run::disabled_patterns(context);
    let (mut disabled, mut lines) = (before.clone(), Vec::new());
    for name in split_names(names) {
        let already = if disabled.contains(&name) == disables { "already " } else { "" };
        lines.push(format!("Info: {name} state {already}{}.", if disables { "disabled" } else { "enabled" }));
        if !disables {
            disabled.retain(|other| *other != name);
        } else if already.is_empty() {
            disabled.push(name);
        }
    }
    if disabled != before {
        context.call("grains.setval", args![GRAIN, disabled])?;
    }
    Ok(dict! { "res" => true, "msg" => lines.join("\n") })
}

/// Lists what `state.disable` has barred.
///
///     salt '*' state.list_disabled
#[function]
pub fn list_disabled(view: &View) -> Result<Value> {
    Ok(view.grains().get(GRAIN).unwrap_or_else(|| "".into()))
}
