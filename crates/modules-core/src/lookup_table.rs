//! Choosing an entry of a table by a grain or a pillar value, as `map.jinja` files do.

use brine_runtime::prelude::*;
use brine_text::glob;
use brine_value::{merge, traverse};

/// The arguments that `grains.filter_by` and `pillar.filter_by` share.
#[derive(Params)]
pub struct Layers {
    merge: Option<Value>,
    #[default("default")]
    default: Value,
    base: Option<Value>,
}

/// The first entry whose key, as a glob, matches the value at `key` in `data`, or any item of that value.
pub(crate) fn choose(table: &Dict, data: &Dict, key: &Value, layers: &Layers) -> Result<Value> {
    let candidates = match traverse::get_by(&data.into(), key, ":") {
        Some(Value::List(items)) => items.to_vec(),
        found => found.into_iter().collect(),
    };
    let entries = table.pairs();
    let entry_for = |candidate: &Value| {
        let text = candidate.to_str();
        let (_, entry) = entries.iter().find(|(pattern, _)| glob::matches(&pattern.to_str(), &text))?;
        (!entry.is_none()).then(|| entry.clone())
    };
    let chosen =
        candidates.iter().find_map(entry_for).or_else(|| table.get(&layers.default)).unwrap_or_default();

    let base = layers.base.as_ref().filter(|name| name.is_true()).and_then(|name| table.get(name));
    let chosen = match (base, chosen) {
        (Some(base), Value::None) => base,
        (Some(Value::Dict(base)), Value::Dict(chosen)) => {
            merge::merge(&base, &chosen, merge::Strategy::Recurse, false).into()
        }
        (Some(Value::Dict(_)), _) => {
            bail!(Execution, "filter_by default and look-up values must both be dictionaries.")
        }
        (_, chosen) => chosen,
    };
    overlay(chosen, layers.merge.as_ref(), false)
}

/// `extra` merged into `chosen`. As in Salt, that changes the table's own entry.
pub(crate) fn overlay(chosen: Value, extra: Option<&Value>, merge_lists: bool) -> Result<Value> {
    let Some(extra) = extra.filter(|extra| extra.is_true()) else { return Ok(chosen) };
    let Value::Dict(additions) = extra else {
        bail!(Execution, "filter_by merge argument must be a dictionary.")
    };
    match &chosen {
        Value::None => return Ok(extra.clone()),
        Value::Dict(entry) => merge::update(entry, &additions.deep_copy(), merge_lists),
        other => {
            bail!(Type, "filter_by cannot merge a dictionary into the {} that it chose", other.type_name())
        }
    }
    Ok(chosen)
}
