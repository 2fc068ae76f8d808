//! The `environ` module: the environment that the minion gives its commands.

use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("environ", &[&GET, &HAS_VALUE, &ITEM, &ITEMS]);

/// Returns a variable, or `default` if it is not set.
///
///     salt '*' environ.get HOME
#[function]
fn get(view: &View, key: Value, #[default("")] default: Value) -> Result<Value> {
    Ok(key.as_str().map_or(false.into(), |name| variable(view, name).unwrap_or(default)))
}

/// Says whether a variable is set, and to `value` if that is given.
///
///     salt '*' environ.has_value LANG C.UTF-8
#[function]
fn has_value(view: &View, key: &str, value: Option<Value>) -> Result<bool> {
    Ok(variable(view, key).is_some_and(|present| value.is_none_or(|value| value == present)))
}

/// Returns one variable, or a list of them, by name.
///
///     salt '*' environ.item '[HOME, PATH]'
#[function]
fn item(view: &View, keys: Vec<Str>, #[default("")] default: Value) -> Result<Dict> {
    Ok(keys.iter().map(|name| (name, variable(view, name).unwrap_or_else(|| default.clone()))).collect())
}

/// Returns every variable.
///
///     salt '*' environ.items
#[function]
fn items(view: &View) -> Result<Dict> {
    Ok(view.host().child_variables().into_iter().collect())
}

fn variable(view: &View, name: &str) -> Option<Value> {
    view.host().child_variable(name).map(|value| value.to_string_lossy().as_ref().into())
}
