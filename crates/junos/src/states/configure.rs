//! States that change the configuration.
//!
//! Only the device can tell what a file would change. So a dry run loads it under a lock, takes the diff and
//! discards it. It asks for no commit check, which Junos would take as the confirmation of a confirmed commit.

use std::cell::Cell;

use brine_runtime::prelude::*;

use super::{always, arguments, call, report, to_check, unchanged};
use crate::candidate::{Commit, Configuration, Edit, Mode};
use crate::client::Client;
use crate::fault::Fault;
use crate::functions::configure::{
    When, abandon, check, diff_failure, load_failure, name_host, roll_back, rollback_number,
};
use crate::functions::{ALREADY_APPLIED, answer, on_device};
use crate::options::Options;

const NOTHING_TO_COMMIT: &str = "There are no changes to commit.";
const NOT_LOCKED: &str = "The configuration is not locked.";
const WOULD_COMMIT: &str = "The configuration would be changed.";

/// What earlier states of a dry run would have left on the device.
#[derive(Default)]
struct Foreseen {
    is_locked: Cell<bool>,
    is_edited: Cell<bool>,
}

fn pending(comment: &str, diff: String) -> Outcome {
    Outcome::pending(comment).with_changes(dict! { "diff" => diff })
}

/// With no `mode`, the real run would take no lock, so one that is refused foretells no failure.
fn rehearse(
    view: &View,
    options: &Options,
    edit: Edit,
    mode: Option<Mode>,
    comment: &str,
) -> Result<Outcome> {
    let unknown = |cause: &str| Ok(Outcome::pending(format!("{comment} There is no diff to show: {cause}")));
    if mode.as_ref().is_some_and(|mode| !mode.has_history()) {
        return unknown("this mode has none");
    }
    on_device(view, options, |client| {
        if client.link.is_locked {
            return unknown("junos.lock holds the candidate");
        }
        let try_out = |client: &mut Client| {
            client.load(edit).map_err(load_failure)?;
            let diff = client.diff(0).map_err(diff_failure)?;
            Ok(diff.map_or_else(|| Outcome::succeeded(ALREADY_APPLIED), |diff| pending(comment, diff)))
        };
        // A dry run's lock starts no new sequence.
        let broken = client.link.broken;
        let outcome = client.transaction(mode.as_ref().unwrap_or(&Mode::Exclusive), try_out);
        client.link.broken = broken;
        match outcome {
            Err(Fault::Refused(refusal)) if mode.is_none() => unknown(&refusal.message()),
            outcome => outcome?,
        }
    })
}

/// Renders a file with Jinja, and commits it if it changes the configuration. It takes the options of
/// `junos.install_config`. A dry run shows the device's diff.
///
///     salt://configs/ntp.conf:
///       junos.install_config:
///         - comment: NTP servers
///         - template_vars:
///             servers: [192.0.2.1, 192.0.2.2]
#[state]
pub fn install_config(_view: &View, name: Str, kwargs: Keywords) -> Result<Plan> {
    let plan = always(WOULD_COMMIT, "install_config", arguments(args![&name], &kwargs))?;
    Ok(plan.rehearsed_by(move |context| {
        let options = to_check(&kwargs);
        let edit = Configuration::read(context, Some(&name), &options)?.edit().map_err(load_failure)?;
        let mode = Mode::read(&options)?;
        Commit::read(&options)?;
        options.take::<String>("diffs_file")?;
        options.refuse_rest("install_config")?;
        rehearse(context, &options, edit, Some(mode), WOULD_COMMIT)
    }))
}

/// Commits the host name, unless the device has it.
///
///     edge-1:
///       junos.set_hostname:
///         - comment: Renamed
#[state]
pub fn set_hostname(_view: &View, name: Str, kwargs: Keywords) -> Result<Plan> {
    let (edit, options) = (Edit::host_name(&name)?, to_check(&kwargs));
    Commit::read(&options)?;
    options.refuse_rest("set_hostname")?;
    let apply = move |context: &Context| name_host(context, Some(&name), &kwargs, When::Changed).map(report);
    let plan = Plan::change(Outcome::pending(WOULD_COMMIT), apply);
    Ok(plan.rehearsed_by(move |context| rehearse(context, &options, edit, None, WOULD_COMMIT)))
}

/// Commits the rollback numbered `d_id`, unless it equals the active configuration.
///
///     undo:
///       junos.rollback:
///         - d_id: 1
#[state]
pub fn rollback(_view: &View, _name: Value, d_id: i64, kwargs: Keywords) -> Result<Plan> {
    let (edit, options) = (Edit::rollback(d_id)?, to_check(&kwargs));
    Commit::read(&options)?;
    rollback_number(&options)?;
    options.take::<String>("diffs_file")?;
    options.refuse_rest("rollback")?;
    kwargs.0.insert("d_id", d_id);
    let apply = move |context: &Context| roll_back(context, &kwargs, When::Changed).map(report);
    let plan = Plan::change(Outcome::pending(WOULD_COMMIT), apply);
    Ok(plan.rehearsed_by(move |context| rehearse(context, &options, edit, None, WOULD_COMMIT)))
}

/// How the candidate differs from the active configuration, within the state's time limit.
fn uncommitted(view: &View, kwargs: &Keywords) -> Result<Option<String>> {
    on_device(view, &Options::new(kwargs), |client| client.diff(0).map_err(diff_failure))
}

/// Loads, and leaves no trace of a load that changed nothing: a later failure would discard others' edits for it.
fn load_if_new(context: &Context, args: Args, kwargs: &Keywords) -> Result<Outcome> {
    let (before, was_edited) = on_device(context, &Options::new(kwargs), |client| {
        Ok((client.diff(0).map_err(diff_failure)?, client.link.is_edited))
    })?;
    let outcome = call(context, "load", args)?;
    if outcome.result != Some(true) {
        return Ok(outcome);
    }
    on_device(context, &Options::new(kwargs), |client| {
        match client.diff(0).map_err(diff_failure)? {
            after if after != before => return Ok(outcome),
            None => client.discard()?,
            Some(_) => client.link.is_edited = was_edited,
        }
        Ok(unchanged(outcome, ALREADY_APPLIED))
    })
}

/// Loads a file into the candidate, for a later `junos.commit`. It takes the options of `junos.load`.
///
///     salt://configs/snmp.set:
///       junos.load: []
#[state]
pub fn load(_view: &View, name: Str, kwargs: Keywords) -> Result<Plan> {
    const WOULD_LOAD: &str = "The configuration would be loaded.";
    let (args, options) = (arguments(args![&name], &kwargs), to_check(&kwargs));
    let plan = Plan::change(Outcome::pending(WOULD_LOAD), move |context| {
        load_if_new(context, args, &kwargs).inspect_err(|_| abandon(context))
    });
    Ok(plan.rehearsed_by(move |context| {
        let edit = Configuration::read(context, Some(&name), &options)?.edit().map_err(load_failure)?;
        options.refuse_rest("load")?;
        let outcome = rehearse(context, &options, edit, None, WOULD_LOAD)?;
        context.cache::<Foreseen>().is_edited.update(|earlier| earlier || outcome.result.is_none());
        Ok(outcome)
    }))
}

/// Commits the candidate, with the options of `junos.commit`. If it holds no changes it is only checked, which
/// confirms a confirmed commit; `full`, `sync` and `force_sync` commit it regardless.
///
///     commit the changes:
///       junos.commit:
///         - comment: SNMP
#[state]
pub fn commit(view: &View, _name: Value, kwargs: Keywords) -> Result<Plan> {
    let options = to_check(&kwargs);
    let Commit { is_insisted, excused, .. } = Commit::read(&options)?;
    options.refuse_rest("commit")?;
    let args = arguments(args![], &kwargs);
    if let Some(diff) = uncommitted(view, &kwargs)? {
        return Ok(Plan::change(pending(WOULD_COMMIT, diff), |context| call(context, "commit", args)));
    }
    let preview = match view.cache::<Foreseen>().is_edited.take() || is_insisted {
        true => Outcome::pending(WOULD_COMMIT),
        false => Outcome::succeeded(NOTHING_TO_COMMIT),
    };
    Ok(Plan::change(preview, move |context| match is_insisted {
        true => call(context, "commit", args),
        false => {
            let checked = answer("commit", &Keywords::default(), |_| {
                on_device(context, &Options::new(&kwargs), |client| {
                    // Whatever was loaded changed nothing.
                    Ok(client.link.is_edited.then(|| client.discard()).transpose()?)
                })?;
                check(context, &options, &excused)
            })?;
            Ok(unchanged(report(checked), NOTHING_TO_COMMIT))
        }
    }))
}

/// Has the device check the candidate.
///
///     check the changes:
///       junos.commit_check: []
#[state]
pub fn commit_check(_view: &View, _name: Value) -> Result<Plan> {
    always("The candidate would be checked.", "commit_check", args![])
}

/// Reports how the candidate differs from the rollback numbered `d_id`.
///
///     what the last commit did:
///       junos.diff:
///         - d_id: 1
#[state]
pub fn diff(view: &View, _name: Value, #[default(0)] d_id: i64, kwargs: Keywords) -> Result<Plan> {
    kwargs.0.insert("d_id", d_id);
    let answer = view.query("junos.diff", arguments(args![], &kwargs))?;
    let outcome = report(answer.as_dict().cloned().unwrap_or_default());
    Ok(match answer.get("message").unwrap_or_default() {
        Value::None => unchanged(outcome, "There is no difference.").into(),
        _ if outcome.result == Some(false) => outcome.into(),
        _ => Plan::change(Outcome { result: None, ..outcome.clone() }, |_| Ok(outcome)),
    })
}

fn is_locked(view: &View) -> Result<bool> {
    on_device(view, &Options::new(&Keywords::default()), |client| Ok(client.link.is_locked))
}

/// Locks the candidate, unless this proxy has.
///
///     lock the configuration:
///       junos.lock: []
#[state]
pub fn lock(view: &View, _name: Value) -> Result<Plan> {
    const WOULD_LOCK: &str = "The configuration would be locked.";
    if is_locked(view)? {
        return Ok(Plan::satisfied("The configuration is already locked."));
    }
    Ok(always(WOULD_LOCK, "lock", args![])?.rehearsed_by(|context| {
        context.cache::<Foreseen>().is_locked.set(true);
        Ok(Outcome::pending(WOULD_LOCK))
    }))
}

/// Releases this proxy's lock, if it has one.
///
///     unlock the configuration:
///       junos.unlock: []
#[state]
pub fn unlock(view: &View, _name: Value) -> Result<Plan> {
    const WOULD_UNLOCK: &str = "The configuration would be unlocked.";
    if is_locked(view)? {
        return always(WOULD_UNLOCK, "unlock", args![]);
    }
    let preview = match view.cache::<Foreseen>().is_locked.take() {
        true => Outcome::pending(WOULD_UNLOCK),
        false => Outcome::succeeded(NOT_LOCKED),
    };
    Ok(Plan::change(preview, |context| {
        let broken =
            on_device(context, &Options::new(&Keywords::default()), |client| Ok(client.link.broken.take()))?;
        Ok(broken.map_or_else(|| Outcome::succeeded(NOT_LOCKED), |broken| Outcome::failed(broken.cause())))
    }))
}
