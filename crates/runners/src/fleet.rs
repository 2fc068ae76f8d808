//! Runs a function on minions, for a runner.

use std::collections::BTreeMap;

use brine_protocol::client::{Answer, Command, Submission};
use brine_protocol::{Batch, Call, JobReturn, TargetSpec};
use brine_runtime::prelude::*;
use brine_yaml::argument;

use crate::{ask, no_return};

/// Each target's return, or why it gave none.
pub(crate) type Returns = BTreeMap<Str, JobReturn>;

/// Salt's `tgt` and `tgt_type`.
pub fn target(expression: &Value, kind: &str) -> Result<TargetSpec> {
    Ok(TargetSpec { kind: kind.into(), expression: expression.freeze()?, delimiter: ":".into() })
}

pub(crate) fn everyone() -> Result<TargetSpec> {
    target(&"*".into(), "glob")
}

/// A job, in the parameters that Salt's functions give it.
#[derive(Params)]
pub(crate) struct Order {
    tgt: Value,
    fun: Str,
    arg: Option<Vec<Value>>,
    timeout: Option<u64>,
    #[default("glob")]
    tgt_type: Str,
    #[default("")]
    ret: Str,
    kwarg: Option<Dict>,
}

impl Order {
    pub(crate) fn run(self, view: &View, batch: Option<Batch>) -> Result<Returns> {
        if !self.ret.is_empty() {
            bail!(Invocation, "Brine does not support the argument 'ret': it has no returners");
        }
        let call = Call::new(&self.fun, &arguments(self.arg.unwrap_or_default(), self.kwarg))?;
        let job = submission(view, target(&self.tgt, &self.tgt_type)?, call);
        let patience = self.timeout.filter(|&seconds| seconds > 0).or(job.patience);
        collect(view, Submission { patience, batch, ..job })
    }
}

/// Salt's `arg` and `kwarg`. A word such as `test=True` in `arg` is a keyword too.
pub fn arguments(positional: Vec<Value>, named: Option<Dict>) -> Args {
    let mut args = Args::from_dict(&named.unwrap_or_default());
    for value in positional {
        match value.as_str().and_then(argument::split_keyword) {
            Some((name, text)) => args.set(name, argument::parse(text)),
            None => args.positional.push(value),
        }
    }
    args
}

pub(crate) fn run(view: &View, target: TargetSpec, call: Call) -> Result<Returns> {
    collect(view, submission(view, target, call))
}

/// Runs a function without arguments on every minion.
pub(crate) fn run_everywhere(view: &View, function: &str) -> Result<Returns> {
    run(view, everyone()?, Call::new(function, &args![])?)
}

pub(crate) fn values(returns: Returns) -> Dict {
    returns.into_iter().map(|(id, result)| (id, result.value.thaw())).collect()
}

fn submission(view: &View, target: TargetSpec, call: Call) -> Submission {
    let patience = Some(view.config().seconds("timeout").unwrap_or_default().as_secs());
    let user = view.config().text("user").unwrap_or_default();
    Submission::new(target, call, user, patience)
}

fn collect(view: &View, job: Submission) -> Result<Returns> {
    let (mut answers, mut returns) = (ask(view, Command::Submit { job })?, Returns::new());
    let Some(Answer::Published { jid, .. }) = answers.next().transpose()? else { return Ok(returns) };
    for answer in answers {
        let (id, result) = match answer? {
            Answer::Return { id, result } => (id, result),
            Answer::Missing { id, absence, last_seen } => (id, no_return(&jid, absence, last_seen)),
            _ => continue,
        };
        returns.insert(id.to_str(), result);
    }
    Ok(returns)
}
