//! `salt.function`.

use brine_runtime::prelude::*;
use brine_value::FromValue;

use crate::targets::{Replies, Reply, Step, Targets};

#[derive(Params)]
pub struct Arguments {
    arg: Option<Value>,
    kwarg: Option<Dict>,
}

/// Runs an execution function on minions, with the list `arg` and the dict `kwarg`.
///
/// A minion has failed if its exit status is not 0, if it returns `False`, or if the execution function
/// `fail_function`, given its return, answers `False`. The other arguments are as for `salt.state`.
///
///     cmd.run:
///       salt.function:
///         - tgt: db*
///         - arg: [pg_ctlcluster 17 main reload]
#[state(
    order = "name tgt ssh tgt_type ret ret_config ret_kwargs expect_minions fail_minions fail_function arg \
                 kwarg timeout batch subset failhard"
)]
pub fn function(
    _view: &View,
    name: Str,
    #[group] targets: Targets,
    #[default(false)] expect_minions: bool,
    fail_function: Option<Str>,
    #[group] arguments: Arguments,
    _kwargs: Keywords,
) -> Result<Plan> {
    let mut warnings = Vec::new();
    let arg = match arguments.arg {
        Some(Value::Str(words)) => {
            warnings.push("Please specify 'arg' as a list of arguments.".into());
            words.split_whitespace().map(Value::from).collect()
        }
        other => other.map(Vec::from_value).transpose()?.unwrap_or_default(),
    };
    let preview = Outcome::pending(format!("Function {name} would be executed on target {}", targets.tgt));
    Ok(Plan::change(Outcome { warnings: warnings.clone(), ..preview }, move |context| {
        if let Some(judge) = &fail_function {
            context.registry().functions.find(context, judge)?;
        }
        let kwarg = arguments.kwarg.unwrap_or_default();
        let step = Step { kind: "function", name: &name, function: &name, arg, kwarg, expect_minions };
        let (replies, excused) = (targets.run(context, step)?, targets.excused(&mut warnings));
        let mut failed = Vec::new();
        for (id, reply) in replies.by_minion.iter().filter(|(id, _)| !excused.contains(id)) {
            if !has_succeeded(context, reply.as_ref(), fail_function.as_deref())? {
                failed.push(id.as_str());
            }
        }
        Ok(replies.sign(Outcome { warnings, ..report(&name, &replies, &failed) }))
    }))
}

fn has_succeeded(context: &Context, reply: Option<&Reply>, judge: Option<&str>) -> Result<bool> {
    match (reply, judge) {
        (None, _) => Ok(false),
        (Some(Reply { value, retcode }), _) if *retcode != 0 || matches!(value, Value::Bool(false)) => {
            Ok(false)
        }
        (Some(reply), Some(judge)) => Ok(context.call(judge, args![&reply.value])?.is_true()),
        (Some(_), None) => Ok(true),
    }
}

fn report(name: &str, replies: &Replies, failed: &[&str]) -> Outcome {
    if replies.by_minion.is_empty() {
        return Outcome::failed("No minions responded");
    }
    let verdict = match failed {
        [] => "Function ran successfully.".into(),
        _ => format!("Running function {name} failed on minions: {}", failed.join(", ")),
    };
    let ids = Vec::from_iter(replies.by_minion.keys().map(String::as_str)).join(", ");
    let value_of = |reply: &Option<Reply>| reply.as_ref().map_or(false.into(), |reply| reply.value.clone());
    let returns: Dict = replies.by_minion.iter().map(|(id, reply)| (id, value_of(reply))).collect();
    Outcome::new(Some(failed.is_empty()), format!("{verdict} Function {name} ran on {ids}."))
        .with_changes(dict! { "ret" => returns })
}
