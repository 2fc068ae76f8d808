//! `selinux`: calling its tools.

pub mod contexts;
pub mod ports;
pub mod switch_states;
pub mod switches;

use brine_runtime::prelude::*;
use brine_toolkit::tool::{self, operand};

fn is_installed(view: &View) -> Result<(), String> {
    let needs = |name| tool::needs(view, name, &format!("{name} is not in the path"));
    ["semanage", "setsebool", "semodule"].into_iter().try_for_each(needs)
}

fn has_functions(view: &View) -> Result<(), String> {
    is_installed(view).map_err(|_| "selinux module could not be loaded".into())
}

/// What a tool lists. A failure is an error, so that it is not taken for an empty list.
fn listing(view: &View, name: &str, arguments: &[&str]) -> Result<String> {
    let output = view.host().probe(&tool::command(view, name)?.args(arguments))?;
    if !output.succeeded() {
        bail!(Execution, "{name} failed: {}", tool::complaint(&output));
    }
    Ok(output.stdout_text())
}

/// Runs a tool, and answers as `cmd.run_all` does.
fn run_all(context: &Context, words: Vec<String>) -> Result<Value> {
    context.call("cmd.run_all", args![words; "python_shell" => false])
}

fn succeeded(report: &Value) -> bool {
    report.get("retcode").and_then(|code| code.as_int()) == Some(0)
}

/// The outcome of a state that ran `semanage`.
fn conclude(report: &Value, failure: &str, changes: Dict) -> Outcome {
    if succeeded(report) {
        Outcome::succeeded("").with_changes(changes)
    } else {
        Outcome::failed(format!("{failure}: {report}"))
    }
}

/// An argument as Salt's comments show it.
fn shown(argument: &Option<String>) -> &str {
    argument.as_deref().unwrap_or("None")
}
