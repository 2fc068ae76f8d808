//! The `config` runner: the master's settings.

use brine_runtime::prelude::*;
use brine_value::traverse;

pub static MODULE: Module = Module::new("config", &[&GET]);

/// Returns a setting of the master's, or a part of one.
///
///     salt-run config.get file_roots:base
#[function]
fn get(
    view: &View,
    key: &str,
    #[default("")] default: Value,
    #[default(":")] delimiter: &str,
) -> Result<Value> {
    Ok(traverse::get(&view.opts().into(), key, delimiter).unwrap_or(default))
}
