//! The `pkg` functions that only zypper has.

use brine_runtime::prelude::*;

use super::{LOCKS, real_name};
use crate::arguments::{Switch, entries, warn_of_unused};
use crate::pkg::transaction::refresh_if_older;

/// Returns the settings of each lock, by the name that it locks. `root` is another system's root directory.
///
///     salt '*' pkg.list_locks
#[function]
pub fn list_locks(root: Option<&str>) -> Result<Dict> {
    let text = std::fs::read_to_string(format!("{}{LOCKS}", root.unwrap_or_default())).unwrap_or_default();
    let lock = |paragraph: &str| {
        let fields = paragraph.lines().filter_map(|line| line.split_once(':'));
        let settings: Dict = fields.map(|(name, value)| (name.trim(), value.trim())).collect();
        Some((settings.remove("solvable_name")?, settings))
    };
    Ok(text.split("\n\n").filter_map(lock).collect())
}

/// With `resolve_capabilities=True`, replaces each capability in `pkgs` by the one package that provides it.
///
///     salt '*' pkg.resolve_capabilities '[w3m_ssl]' resolve_capabilities=True
#[function(name = "resolve_capabilities")]
pub fn real_names(
    context: &Context,
    pkgs: Value,
    #[default(false)] refresh: Switch,
    #[default(false)] resolve_capabilities: bool,
    kwargs: Keywords,
) -> Result<List> {
    warn_of_unused(context, &kwargs);
    let Some(packages) = entries(&pkgs) else { bail!(Invocation, "'pkgs' must be a list of packages") };
    if refresh.0 {
        refresh_if_older(context, None, false)?;
    }
    let resolve = |(name, version): (Value, Value)| {
        let name = if resolve_capabilities { real_name(context, &name.to_str())? } else { name.to_string() };
        Ok(if version.is_true() { Value::from(dict! { name => version }) } else { name.into() })
    };
    packages.into_iter().map(resolve).collect()
}
