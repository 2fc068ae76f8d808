//! The `salt` runner: execution functions, on the master itself or on minions.

use brine_protocol::Call;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::warn_of_unused;

use crate::fleet;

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

/// Runs a function on minions, and gives what each returned, or `False` if it did not return.
/// `arg` is a list of arguments, and `kwarg` a dict of named ones.
///
///     salt-run salt.execute 'web*' cmd.run arg='[uptime]'
#[function]
fn execute(
    context: &Context,
    tgt: Value,
    fun: &str,
    arg: Option<Vec<Value>>,
    timeout: Option<u64>,
    #[default("glob")] tgt_type: &str,
    #[default("")] ret: &str,
    #[default("")] jid: &str,
    kwarg: Option<Dict>,
    kwargs: Keywords,
) -> Result<Dict> {
    if let Some((name, _)) = [("ret", ret), ("jid", jid)].iter().find(|(_, given)| !given.is_empty()) {
        bail!(Invocation, "Brine does not support the argument '{name}'");
    }
    warn_of_unused(context, &kwargs);
    let call = Call::new(fun, &fleet::arguments(arg.unwrap_or_default(), kwarg))?;
    fleet::run(context, fleet::target(&tgt, tgt_type)?, call, timeout).map(fleet::values)
}
