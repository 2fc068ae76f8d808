//! Starts a job from a line as `salt` takes it, and lists the functions with their help.

use std::collections::BTreeMap;

use brine_protocol::Call;
use brine_runtime::{Function, Literal, Param, ParamKind};
use brine_text::shell;
use brine_value::{Data, Result};
use brine_yaml::argument;

use crate::clients::carry_out;
use crate::content::Allowance;
use crate::gate::Login;
use crate::lowstate::{Order, with};
use crate::reply::{Outcome, Reply, to_json};
use crate::request::Request;

/// As `local_async`, which must be enabled. `line` stands for `arg`.
pub async fn start(request: Request, login: Login) -> Outcome {
    let mut allowance = Allowance::for_body(request.body.len());
    let mut chunk = with(&request.content().await?, "client", "local_async");
    if let Some(line) = chunk.get("line").and_then(Data::as_str) {
        let words = arguments(line, &mut allowance)?;
        let others =
            chunk.as_map().unwrap_or_default().iter().filter(|(name, _)| name.as_str() != Some("line"));
        chunk = with(&Data::map(others.cloned()), "arg", words);
    }
    let order = Order::read(&chunk, &request.site, &login.session.user, &mut allowance)?;
    let receipt = carry_out(order, &login, &request.site).await?.pop().unwrap_or_default();
    Ok(Reply::returning(receipt.get("jid").cloned().unwrap_or_default()))
}

/// The lowstate reads a keyword's value as YAML, but not a positional argument.
fn arguments(line: &str, allowance: &mut Allowance) -> Result<Data> {
    let read = |word: String| {
        if argument::split_keyword(&word).is_some() {
            return Ok(word.into());
        }
        let value = argument::parse(&word);
        allowance.spend(&value)?;
        value.freeze()
    };
    Ok(Data::list(shell::split(line)?.into_iter().map(read).collect::<Result<Vec<Data>>>()?))
}

/// A call's arguments, as they would be typed.
pub(super) fn line_of(call: &Call) -> String {
    let typed = |value: &Data| match value {
        Data::Str(text) if argument::parse(text).as_str() == Some(text) => text.to_string(),
        Data::Str(_) | Data::List(_) | Data::Map(_) => to_json(value).unwrap_or_default(),
        other => other.to_string(),
    };
    let named = call.named.iter().map(|(name, value)| format!("{name}={}", shell::quote(&typed(value))));
    Vec::from_iter(call.positional.iter().map(|value| shell::quote(&typed(value))).chain(named)).join(" ")
}

/// The built-in ones, whether or not they work on this machine.
pub async fn list_functions(request: Request, _: Login) -> Outcome {
    let modules = request.site.node.registry.functions.modules().iter().rev();
    let functions: BTreeMap<_, _> = modules.flat_map(|module| module.full_names()).collect();
    Ok(Reply::returning(Data::map(functions.into_iter().map(|(name, function)| (name, described(function))))))
}

fn described(function: &'static Function) -> Data {
    let spelled = |param: &Param| match param.kind {
        ParamKind::Optional(Literal::Unset) => format!("{}=...", param.name),
        _ => param.to_string(),
    };
    Data::map([("params", Data::list(function.params().iter().map(spelled))), ("doc", function.doc.into())])
}
