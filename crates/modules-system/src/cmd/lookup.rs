//! Finding programs.

use std::path::PathBuf;

use brine_runtime::prelude::*;

/// Returns the path of a program, or `None`.
///
///     salt '*' cmd.which git
#[function]
pub fn which(view: &View, cmd: Option<&str>) -> Result<Option<PathBuf>> {
    Ok(cmd.and_then(|name| view.host().which(name)))
}

/// Returns the path of the first of these programs that is installed, or `None`.
///
///     salt '*' cmd.which_bin '[dnf, yum]'
#[function]
pub fn which_bin(view: &View, cmds: Vec<String>) -> Result<Option<PathBuf>> {
    Ok(cmds.iter().find_map(|name| view.host().which(name)))
}

/// Says whether a program is installed.
///
///     salt '*' cmd.has_exec git
#[function]
pub fn has_exec(view: &View, cmd: &str) -> Result<bool> {
    Ok(view.host().which(cmd).is_some())
}

/// Lists the login shells in `/etc/shells`.
///
///     salt '*' cmd.shells
#[function]
pub fn shells() -> Result<List> {
    let listing = std::fs::read_to_string("/etc/shells").unwrap_or_default();
    Ok(listing.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect())
}
