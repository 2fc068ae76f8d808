//! The steps of a change to the configuration, one by one.

use brine_runtime::prelude::*;

use super::{ALREADY_APPLIED, answer, failed, on_device, save, succeeded};
use crate::candidate::{Commit, Configuration, Edit};
use crate::client::{Client, Excused};
use crate::fault::Fault;
use crate::options::Options;

/// Whether to commit a candidate that changes nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Always,
    Changed,
}

/// If `work` fails, what this proxy loaded is discarded, and its lock is released.
fn or_abandon<T>(view: &View, options: &Options, work: impl FnOnce(&mut Client) -> Result<T>) -> Result<T> {
    on_device(view, options, |client| work(client).inspect_err(|_| client.abandon()))
}

/// As [`or_abandon`], for a step that failed before it reached the device.
pub fn abandon(view: &View) {
    // Without a device, there is nothing to give up.
    _ = on_device(view, &Options::new(&Keywords::default()), |client| {
        client.abandon();
        Ok(())
    });
}

/// Locks the candidate configuration, until `junos.unlock`, a failed change or the end of the connection.
///
///     salt 'device' junos.lock
#[function]
pub fn lock(context: &Context) -> Result<Dict> {
    answer("lock", &Keywords::default(), |options| {
        on_device(context, options, |client| {
            client.lock().map_err(|fault| fault.after("Could not gain lock due to :"))?;
            (client.link.is_locked, client.link.is_locked_by_run) = (true, context.running_state().is_some());
            Ok(succeeded("Successfully locked the configuration."))
        })
    })
}

/// Releases the lock, which discards uncommitted changes.
///
///     salt 'device' junos.unlock
#[function]
pub fn unlock(context: &Context) -> Result<Dict> {
    answer("unlock", &Keywords::default(), |options| {
        on_device(context, options, |client| {
            client.link.broken = None;
            client.unlock().map_err(|fault| fault.after("Could not unlock configuration due to :"))?;
            Ok(succeeded("Successfully unlocked the configuration."))
        })
    })
}

/// Renders a file with Jinja and loads it into the candidate, without a commit. It takes `format`,
/// `template_vars`, `ignore_warning`, and one of `merge`, `replace`, `overwrite`, `update` and `patch`.
///
///     salt 'device' junos.load salt://configs/ntp.set
#[function]
pub fn load(context: &Context, path: Option<&str>, kwargs: Keywords) -> Result<Dict> {
    answer("load", &kwargs, |options| {
        let configuration = Configuration::read(context, path, options)
            .and_then(|configuration| options.refuse_rest("load").map(|()| configuration))
            .inspect_err(|_| abandon(context))?;
        let loaded = on_device(context, options, |client| {
            let loaded = client.require_any_lock_intact().and_then(|()| client.load(configuration.edit()?));
            loaded.map_err(load_failure)
        });
        match loaded.inspect_err(|_| abandon(context)) {
            Ok(()) => Ok(succeeded("Successfully loaded the configuration.")),
            Err(error) => not_loaded(error, &configuration),
        }
    })
}

pub fn load_failure(fault: Fault) -> Error {
    fault.after("Could not load configuration due to :")
}

/// The answer names the format, since a wrong guess at that is the usual cause.
pub fn not_loaded(error: Error, configuration: &Configuration) -> Result<Dict> {
    if error.kind() != ErrorKind::Execution {
        return Err(error);
    }
    let answer = failed(error);
    answer.insert("format", &configuration.format);
    Ok(answer)
}

pub fn rollback_number(options: &Options) -> Result<i64> {
    Ok(options.take("id")?.or(options.take("d_id")?).unwrap_or(0))
}

/// Compares the candidate with the rollback numbered `id`, or else with the active configuration.
///
///     salt 'device' junos.diff id=1
#[function]
pub fn diff(view: &View, kwargs: Keywords) -> Result<Dict> {
    answer("diff", &kwargs, |options| {
        let number = rollback_number(options)?;
        on_device(view, options, |client| Ok(succeeded(client.diff(number).map_err(diff_failure)?)))
    })
}

pub fn diff_failure(fault: Fault) -> Error {
    fault.after("Could not get diff with error")
}

/// Has the device check the candidate. Junos takes this as the confirmation of a confirmed commit.
///
///     salt 'device' junos.commit_check
#[function]
pub fn commit_check(context: &Context) -> Result<Dict> {
    answer("commit_check", &Keywords::default(), |options| check(context, options, &Excused::None))
}

pub fn check(context: &Context, options: &Options, excused: &Excused) -> Result<Dict> {
    or_abandon(context, options, |client| {
        let checked = client.require_any_lock_intact().and_then(|()| client.check(excused));
        checked.map_err(|fault| fault.worded(|cause| format!("Commit check failed with {cause}")))?;
        Ok(succeeded("Commit check succeeded."))
    })
}

/// Checks the candidate and commits it. It takes `comment`, `confirm` (minutes), `sync`, `force_sync`, `full`
/// and `detail`.
///
///     salt 'device' junos.commit comment='New NTP servers' confirm=5
#[function]
pub fn commit(context: &Context, kwargs: Keywords) -> Result<Dict> {
    answer("commit", &kwargs, |options| {
        let commit = Commit::read(options)?;
        options.refuse_rest("commit")?;
        let is_detailed = commit.is_detailed;
        or_abandon(context, options, |client| {
            let checked = client.require_any_lock_intact().and_then(|()| client.check(&commit.excused));
            checked.map_err(|fault| fault.after("Could not perform commit check due to"))?;
            let reply = (client.commit(commit)).map_err(|fault| {
                fault.after_commit("Commit check succeeded but actual commit failed with")
            })?;
            Ok(succeeded(if is_detailed { reply.data() } else { "Commit Successful.".into() }))
        })
    })
}

/// Sets the device's host name and commits, with the options of `junos.commit`.
///
///     salt 'device' junos.set_hostname edge-1
#[function]
pub fn set_hostname(context: &Context, hostname: Option<&str>, kwargs: Keywords) -> Result<Dict> {
    name_host(context, hostname, &kwargs, When::Always)
}

pub fn name_host(context: &Context, hostname: Option<&str>, kwargs: &Keywords, when: When) -> Result<Dict> {
    answer("set_hostname", kwargs, |options| {
        let Some(name) = hostname else { bail!(Execution, "Please provide the hostname.") };
        let not_loaded = |fault: Fault| fault.after("Could not load configuration due to error");
        let (edit, commit) = (Edit::host_name(name).map_err(not_loaded)?, Commit::read(options)?);
        options.refuse_rest("set_hostname")?;
        or_abandon(context, options, |client| {
            client.require_any_lock_intact().and_then(|()| client.load(edit)).map_err(not_loaded)?;
            if when == When::Changed && client.diff(0).map_err(diff_failure)?.is_none() {
                return already_applied(client);
            }
            client
                .check(&commit.excused)
                .map_err(|fault| fault.after("Could not commit check due to error"))?;
            (client.commit(commit)).map_err(|fault| {
                fault.after_commit("Successfully loaded host-name but commit failed with")
            })?;
            Ok(succeeded("Successfully changed hostname."))
        })
    })
}

/// Goes back to the rollback numbered `id` and commits, with the options of `junos.commit`. `diffs_file` is a
/// file on the proxy's machine for the diff.
///
///     salt 'device' junos.rollback id=1
#[function]
pub fn rollback(context: &Context, kwargs: Keywords) -> Result<Dict> {
    roll_back(context, &kwargs, When::Always)
}

pub fn roll_back(context: &Context, kwargs: &Keywords, when: When) -> Result<Dict> {
    answer("rollback", kwargs, |options| {
        let not_loaded = |fault: Fault| fault.after("Rollback failed due to");
        let edit = Edit::rollback(rollback_number(options)?).map_err(not_loaded)?;
        let (commit, diffs_file) = (Commit::read(options)?, options.take::<String>("diffs_file")?);
        options.refuse_rest("rollback")?;
        or_abandon(context, options, |client| {
            client.require_any_lock_intact().and_then(|()| client.load(edit)).map_err(not_loaded)?;
            if when == When::Changed || diffs_file.is_some() {
                match (client.diff(0).map_err(diff_failure)?, &diffs_file) {
                    (None, _) if when == When::Changed => return already_applied(client),
                    (Some(diff), Some(path)) => save(context, path, &diff)?,
                    _ => {}
                }
            }
            client.check(&commit.excused).map_err(|fault| fault.after("Could not commit check due to"))?;
            client
                .commit(commit)
                .map_err(|fault| fault.after_commit("Rollback successful but commit failed with error"))?;
            Ok(succeeded("Rollback successful"))
        })
    })
}

/// Even a load that changes nothing can mark the candidate as modified, which bars locks.
fn already_applied(client: &mut Client) -> Result<Dict> {
    client.discard()?;
    Ok(succeeded(ALREADY_APPLIED))
}
