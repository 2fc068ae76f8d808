//! The `mine` runner: what minions publish for each other.

use brine_protocol::Call;
use brine_protocol::client::Cached;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_value::{Data, FromValue};

use crate::cache::Minions;
use crate::fleet;

pub static MODULE: Module = Module::new("mine", &[&GET, &UPDATE]);

/// Has minions renew their mine, as their own `mine.update` does.
///
///     salt-run mine.update 'web*'
#[function]
fn update(
    context: &Context,
    tgt: Value,
    #[default("glob")] tgt_type: &str,
    #[default(false)] clear: bool,
    mine_functions: Option<Value>,
) -> Result<Dict> {
    let args = Args::from_dict(&dict! { "clear" => clear, "mine_functions" => mine_functions });
    fleet::run(context, fleet::target(&tgt, tgt_type)?, Call::new("mine.update", &args)?).map(fleet::values)
}

/// Returns a function's entry in the mine of each minion that matches. Several functions, as a list or with
/// commas between, give a dict by function. An entry with `allow_tgt` is for the minions that it names alone.
///
///     salt-run mine.get 'web*' network.ip_addrs
#[function]
fn get(view: &View, tgt: Value, fun: Value, #[default("glob")] tgt_type: Str) -> Result<Dict> {
    let minions = Minions { tgt: Some(tgt), tgt_type };
    let entries = |function: &str| -> Result<Dict> {
        let found = minions.read(view, Cached::MineEntry(function.into()))?;
        Ok(found.iter().filter_map(|(id, entry)| Some((id, unrestricted(entry)?))).collect())
    };
    let CommaList(functions) = CommaList::from_value(fun.clone())?;
    if let ([function], None) = (&functions[..], fun.to_vec()) {
        return entries(function);
    }
    let all =
        functions.iter().map(|function| Ok((function, entries(function)?))).collect::<Result<Vec<_>>>()?;
    Ok(all.into_iter().filter(|(_, entries)| !entries.is_empty()).collect())
}

fn unrestricted(entry: &Data) -> Option<&Data> {
    match entry.get("__saltmine_acl__") {
        Some(_) => entry.get("__data__").filter(|_| entry.get("allow_tgt").is_none()),
        None => Some(entry),
    }
}
