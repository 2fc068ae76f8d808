//! Runs a function on minions, for a runner.

use std::collections::BTreeMap;

use brine_protocol::client::{Answer, Command};
use brine_protocol::{Call, JobReturn, TargetSpec};
use brine_runtime::prelude::*;
use brine_yaml::argument;

use crate::ask;

/// Each target's return, or `None` where it gave none.
pub(crate) type Returns = BTreeMap<Str, Option<JobReturn>>;

/// Salt's `tgt` and `tgt_type`.
pub fn target(expression: &Value, kind: &str) -> Result<TargetSpec> {
    Ok(TargetSpec { kind: kind.into(), expression: expression.freeze()?, delimiter: ":".into() })
}

/// Salt's `arg` and `kwarg`. A word such as `test=True` in `arg` is a keyword too.
pub(crate) fn arguments(positional: Vec<Value>, named: Option<Dict>) -> Args {
    let mut args = Args::from_dict(&named.unwrap_or_default());
    for value in positional {
        match value.as_str().and_then(argument::split_keyword) {
            Some((name, text)) => args.set(name, argument::parse(text)),
            None => args.positional.push(value),
        }
    }
    args
}

/// Waits for every target. `timeout` is as `salt -t`.
pub(crate) fn run(view: &View, target: TargetSpec, call: Call, timeout: Option<u64>) -> Result<Returns> {
    let configured = || view.config().seconds("timeout").unwrap_or_default().as_secs();
    let patience = Some(timeout.filter(|&seconds| seconds > 0).unwrap_or_else(configured));
    let user = view.config().text("user").unwrap_or_default();
    let mut returns = Returns::new();
    for answer in ask(view, Command::Publish { target, call, user, patience })? {
        match answer? {
            Answer::Return { id, result, .. } => returns.insert(id.to_str(), Some(result)),
            Answer::Missing { id, .. } => returns.insert(id.to_str(), None),
            _ => None,
        };
    }
    Ok(returns)
}

/// What each minion returned, with `False` for one that did not.
pub(crate) fn values(returns: Returns) -> Dict {
    let value = |result: Option<JobReturn>| result.map_or(false.into(), |result| result.value.thaw());
    returns.into_iter().map(|(id, result)| (id, value(result))).collect()
}

/// Runs a function without arguments on every minion.
pub(crate) fn run_everywhere(view: &View, function: &str) -> Result<Returns> {
    run(view, target(&"*".into(), "glob")?, Call::new(function, &args![])?, None)
}
