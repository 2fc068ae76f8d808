//! The `salt` runner: execution functions, on the master itself or on minions.

use brine_runtime::prelude::*;

use crate::dispatch::Dispatch;
use crate::fleet::{self, Order};

pub static MODULE: Module = Module::new("salt", &[&CMD, &EXECUTE]);

/// Runs an execution function on the master's machine, which needs no minion.
/// It sees a pillar only if `with_pillar=True`.
///
///     salt-run salt.cmd cmd.run uptime
#[function]
fn cmd(context: &Context, fun: &str, args: Rest, kwargs: Keywords) -> Result<Value> {
    let function = match context.registry().functions.find(context, fun) {
        Ok(function) => function,
        Err(missing) => return Ok(missing.message().into()),
    };
    let context = match kwargs.0.remove("with_pillar").is_some_and(|wanted| wanted.is_true()) {
        true => context.clone(),
        false => context.with_pillar(Dict::new()),
    };
    context.call_with(function, fun, Args { positional: args.0, ..Args::from_dict(&kwargs.0) })
}

/// Runs a function on minions, and gives what each returned. `arg` is a list of arguments, and `kwarg` a dict
/// of named ones.
///
///     salt-run salt.execute 'web*' cmd.run arg='[uptime]'
#[function(order = "tgt fun arg timeout tgt_type ret jid kwarg")]
fn execute(
    context: &Context,
    #[group] order: Order,
    #[default("")] jid: &str,
    kwargs: Keywords,
) -> Result<Dict> {
    if !jid.is_empty() {
        bail!(Invocation, "Brine does not support the argument 'jid'");
    }
    Ok(fleet::values(order.run(context, &Dispatch::read(&kwargs)?)?.returns))
}
