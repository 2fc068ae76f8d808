//! A whole change to the configuration, in one transaction.

use brine_runtime::prelude::*;

use super::configure::{load_failure, not_loaded};
use super::{answer, on_device, save, succeeded};
use crate::candidate::{Commit, Configuration, Mode};
use crate::client::Client;
use crate::fault::Fault;

pub const ALREADY_APPLIED: &str = "Configuration already applied!";
const DRY_RUN: &str = "Commit check passed, but skipping commit for dry-run and rolling back configuration.";
const UNCHECKED_DRY_RUN: &str =
    "The configuration loaded, and was not committed. This mode has no commit check.";

/// Renders a file with Jinja, loads it under a lock, and commits it if it changes anything. It takes the options
/// of `junos.load` and `junos.commit`, `diffs_file`, and a `mode` of `exclusive`, `private`, `batch`, `dynamic`
/// or `ephemeral`. With `test=True` it returns the device's diff and commits nothing.
///
///     salt 'device' junos.install_config salt://configs/ntp.conf comment='NTP' confirm=5
///     salt 'device' junos.install_config salt://configs/uplink.set template_vars='{mtu: 9000}' test=True
#[function]
pub fn install_config(context: &Context, path: Option<&str>, kwargs: Keywords) -> Result<Dict> {
    answer("install_config", &kwargs, |options| {
        let configuration = Configuration::read(context, path, options)?;
        let (mode, mut commit, is_test) =
            (Mode::read(options)?, Commit::read(options)?, options.flag("test")?);
        commit.excused = configuration.excused.clone();
        let diffs_file = options.take::<String>("diffs_file")?.filter(|path| !path.is_empty());
        options.refuse_rest("install_config")?;
        if diffs_file.is_some() && !mode.has_history() {
            bail!(Execution, "Write diff is not supported with dynamic/ephemeral configuration mode");
        }
        let edit = match configuration.edit() {
            Ok(edit) => edit,
            Err(fault) => return not_loaded(load_failure(fault), &configuration),
        };
        let install = |client: &mut Client| {
            if let Err(fault) = client.load(edit) {
                return not_loaded(load_failure(fault), &configuration);
            }
            let mut diff = None;
            if mode.has_history() {
                diff = client.diff(0).map_err(failure)?;
                let Some(diff) = &diff else { return Ok(succeeded(ALREADY_APPLIED)) };
                client
                    .check(&commit.excused)
                    .map_err(|fault| fault.after("Commit check threw the following exception:"))?;
                // Before the commit, so that a failure here means that nothing changed.
                diffs_file.map(|path| save(context, &path, diff)).transpose().map_err(|error| {
                    error.reword(ErrorKind::Execution, |cause| {
                        format!("Could not write into diffs_file due to: '{cause}'")
                    })
                })?;
            }
            if is_test {
                mode.has_history().then(|| client.discard()).transpose().map_err(failure)?;
                let message = if mode.has_history() { DRY_RUN } else { UNCHECKED_DRY_RUN };
                return Ok(dict! { "message" => message, "out" => true, "diff" => diff });
            }
            client
                .commit(commit)
                .map_err(|fault| fault.after_commit("Commit check successful but commit failed with"))?;
            Ok(succeeded("Successfully loaded and committed!"))
        };
        on_device(context, options, |client| client.transaction(&mode, install).map_err(failure)?)
    })
}

fn failure(fault: Fault) -> Error {
    fault.worded(|fault| match (fault.to_string(), fault.refusal()) {
        (cause, Some(refusal)) if cause.starts_with("LockError") => refusal.message(),
        (cause, _) if cause.starts_with("RpcTimeoutError") => {
            format!("install_config failed due to timeout error : {cause}")
        }
        (cause, _) => format!("install_config failed due to exception: '{cause}'"),
    })
}
