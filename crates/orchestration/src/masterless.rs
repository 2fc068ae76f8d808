//! `state.orchestrate` as an execution function.

use brine_runtime::prelude::*;

use crate::runners::{Score, perform};

pub static MODULE: Module = Module::new("state", &[&ORCHESTRATE]);

/// Runs an orchestration on a minion. Without a master, each `salt.state` in it applies to this machine,
/// whatever its target. The `retcode` in the answer, and not the exit status, says whether a step failed.
///
///     salt-call --local state.orchestrate deploy
#[function(order = "mods saltenv test exclude pillar pillarenv")]
fn orchestrate(context: &Context, #[group] score: Score, exclude: Option<Value>) -> Result<Dict> {
    let mut args = score.arguments()?;
    args.set("exclude", exclude);
    perform(context, args)
}
