//! The list of held packages, as dnf and zypper both give it.

use brine_runtime::prelude::*;
use brine_text::glob;
use brine_text::regex::{Flags, Regex};

use crate::arguments::warn_of_unused;
use crate::pkg::provider;

/// Lists the installed packages that are held: as `NAME-EPOCH:VERSION-RELEASE.*`, or with `full=False` by
/// name. `pattern` is a regular expression for the name.
///
///     salt '*' pkg.list_holds full=False
#[function]
pub fn list_holds(
    view: &View,
    pattern: Option<&str>,
    #[default(true)] full: bool,
    kwargs: Keywords,
) -> Result<List> {
    warn_of_unused(view, &kwargs);
    let pattern = Regex::new(pattern.unwrap_or(".*"), Flags::default())?;
    let (inventory, holds) = (provider(view)?.inventory(view)?, List::new());
    for (name, versions) in &inventory.installed {
        if !inventory.held.iter().any(|lock| glob::matches(lock, name)) || pattern.full_match(name)?.is_none()
        {
            continue;
        }
        let version = versions.rsplit(',').next().unwrap_or_default();
        let epoch = if version.contains(':') { "" } else { "0:" };
        holds.push(if full { format!("{name}-{epoch}{version}.*") } else { name.clone() });
    }
    Ok(holds)
}
