//! The `junos` states. Each reports its function's answer as its changes, unless there was nothing to do.

mod configure;
mod operate;

use brine_runtime::prelude::*;

use crate::TYPE;
use crate::functions::ALREADY_APPLIED;
use crate::options::Options;

pub static MODULE: Module = Module::new(
    "junos",
    &[
        &configure::COMMIT,
        &configure::COMMIT_CHECK,
        &configure::DIFF,
        &configure::INSTALL_CONFIG,
        &configure::LOAD,
        &configure::LOCK,
        &configure::ROLLBACK,
        &configure::SET_HOSTNAME,
        &configure::UNLOCK,
        &operate::CLI,
        &operate::FILE_COPY,
        &operate::GET_TABLE,
        &operate::INSTALL_OS,
        &operate::RPC,
        &operate::SHUTDOWN,
        &operate::ZEROIZE,
    ],
)
.when(|view| brine_proxy::require(view, &TYPE))
.failing_plainly();

fn arguments(positional: Args, Keywords(named): &Keywords) -> Args {
    Args { named: Args::from_dict(named).named, ..positional }
}

/// For checking a state's arguments, so that a dry run refuses what the function would.
fn to_check(kwargs: &Keywords) -> Options {
    let named = kwargs.0.copy();
    named.remove("test");
    Options::new(&Keywords(named))
}

fn call(context: &Context, function: &str, args: Args) -> Result<Outcome> {
    let answer = context.call(&format!("junos.{function}"), args)?;
    Ok(report(answer.as_dict().cloned().unwrap_or_default()))
}

/// The plan of a state that acts on every run.
fn always(preview: impl Into<String>, function: &'static str, args: Args) -> Result<Plan> {
    Ok(Plan::change(Outcome::pending(preview), move |context| call(context, function, args)))
}

fn report(answer: Dict) -> Outcome {
    let warnings = answer.remove("warnings").and_then(|list| list.to_vec()).unwrap_or_default();
    let message = answer.get("message").unwrap_or_default();
    let outcome = match answer.get("out").is_some_and(|out| out.is_true()) {
        true if message.as_str() == Some(ALREADY_APPLIED) => Outcome::succeeded(ALREADY_APPLIED),
        true => Outcome::succeeded("").with_changes(answer),
        false => Outcome::failed(message.to_string()).with_changes(answer),
    };
    Outcome { warnings: warnings.iter().map(Value::to_string).collect(), ..outcome }
}

/// Takes the changes from a success that turned out to make none.
fn unchanged(outcome: Outcome, comment: &str) -> Outcome {
    match outcome.result {
        Some(true) => Outcome { comment: comment.into(), changes: Dict::new(), ..outcome },
        _ => outcome,
    }
}
