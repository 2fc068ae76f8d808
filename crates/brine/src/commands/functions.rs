//! `brine functions`: every built-in signature and help page, for tools.

use std::process::ExitCode;

use brine_runtime::{Function, Literal, Namespace, Param, ParamKind};
use brine_value::{Dict, Result, Value, dict, json};
use clap::Parser;

use crate::cli::{self, Invocation};
use crate::wiring;

/// Prints every built-in function and state as JSON, whether or not it works on this machine.
#[derive(Parser)]
struct Flags {}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags {} = invocation.parse()?;
    let registry = wiring::registry();
    let all = dict! { "functions" => describe_all(&registry.functions), "states" => describe_all(&registry.states),
    "runners" => describe_all(&registry.runners), "wheel" => describe_all(&registry.wheel) };
    cli::say(json::dump(&all.into(), &json::Style { indent: Some(2), ..json::Style::default() })?);
    Ok(ExitCode::SUCCESS)
}

fn describe_all(namespace: &Namespace) -> Dict {
    let mut all: Vec<_> = namespace.modules().iter().flat_map(|module| module.full_names()).collect();
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all.dedup_by(|a, b| a.0 == b.0);
    all.into_iter().map(|(name, function)| (name, describe(function))).collect()
}

fn describe(function: &'static Function) -> Dict {
    dict! { "params" => function.params().iter().map(describe_param).collect::<Vec<_>>(), "doc" => function.doc }
}

/// As Python spells it. A default that is not a plain value shows as `...`.
fn describe_param(param: &Param) -> Value {
    match param.kind {
        ParamKind::Optional(Literal::Unset) => format!("{}=...", param.name).into(),
        _ => param.to_string().into(),
    }
}
