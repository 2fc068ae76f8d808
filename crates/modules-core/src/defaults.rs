//! The `defaults` module: a formula's default values, and merging over them.

use brine_runtime::prelude::*;
use brine_value::{json, merge as merging, traverse};

use crate::text_file::read_text;

pub static MODULE: Module = Module::new("defaults", &[&GET, &MERGE, &DEEPCOPY, &UPDATE]);

/// Reads a value from a formula's `defaults.yaml` or `defaults.json`. `key` is the formula's name, then
/// the path to the value, with colons between.
///
///     salt '*' defaults.get core:users:root
#[function]
fn get(view: &View, key: &str, #[default("")] default: Value) -> Result<Value> {
    let (formula, path) = key.split_once(':').unwrap_or((key, ""));
    let defaults = load(view, formula)?;
    Ok(if path.is_empty() { defaults } else { traverse::get(&defaults, path, ":").unwrap_or(default) })
}

fn load(view: &View, formula: &str) -> Result<Value> {
    for extension in ["yaml", "json"] {
        let name = format!("{formula}/defaults.{extension}");
        let Some(file) = view.files().fetch("base", &name)? else { continue };
        let text = read_text(&file.local_path)?;
        let loaded = if extension == "yaml" { brine_yaml::load(&text) } else { json::load(&text) };
        let defaults = loaded.map_err(|mut error| {
            error.places_mut().iter_mut().for_each(|place| place.file = name.as_str().into());
            error
        })?;
        return Ok(if defaults.is_true() { defaults } else { Dict::new().into() });
    }
    Ok(Value::None)
}

/// Merges `src` into `dest` at every level, and returns `dest`. With `in_place=False` it merges into a
/// copy. With `convert_none`, `None` counts as an empty dict.
///
///     {% do salt['defaults.merge'](settings, pillar.get('nginx')) %}
#[function]
fn merge(
    dest: Value,
    src: Value,
    #[default(false)] merge_lists: bool,
    #[default(true)] in_place: bool,
    #[default(true)] convert_none: bool,
) -> Result<Dict> {
    if dest.is_none() && convert_none && in_place {
        bail!(Type, "Can't perform in-place merge into NoneType");
    }
    let dest = mergeable(&dest, convert_none)?;
    let merged = if in_place { dest } else { dest.deep_copy() };
    merging::update(&merged, &mergeable(&src, convert_none)?, merge_lists);
    Ok(merged)
}

/// Returns a copy that shares nothing with `source`.
///
///     {% set mine = salt['defaults.deepcopy'](shared) %}
#[function]
fn deepcopy(source: Value) -> Result<Value> {
    Ok(source.deep_copy())
}

/// Merges each value of `dest` over its own copy of `defaults`, and returns `dest`.
///
///     {% do salt['defaults.update'](sites, {'port': 80}) %}
#[function]
fn update(
    dest: Value,
    defaults: Value,
    #[default(true)] merge_lists: bool,
    #[default(true)] in_place: bool,
    #[default(true)] convert_none: bool,
) -> Result<Dict> {
    if dest.is_none() && in_place {
        bail!(Type, "Can't perform in-place update into NoneType");
    }
    let dest = mergeable(&dest, convert_none)?;
    let updated = if in_place { dest } else { dest.deep_copy() };
    for (name, own) in updated.pairs() {
        updated.insert(name, merge(defaults.clone(), own, merge_lists, false, convert_none)?);
    }
    Ok(updated)
}

/// The dict that takes part in a merge.
pub(crate) fn mergeable(value: &Value, convert_none: bool) -> Result<Dict> {
    match value {
        Value::Dict(dict) => Ok(dict.clone()),
        Value::None if convert_none => Ok(Dict::new()),
        _ => Err(Error::new(ErrorKind::Type, "Cannot update using non-dict types in dictupdate.update()")
            .with_hint(format!("one side of the merge is {}, not a dict", value.type_name()))),
    }
}
