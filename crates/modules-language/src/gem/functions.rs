//! The `gem` execution module.

use brine_runtime::prelude::*;
use brine_toolkit::tool::operand;

use super::{Gem, Install, rows, split_names};
use crate::tool::operands;

/// Installs gems, and returns what `gem` printed.
///
/// `gem_bin` is the program to run. Without it, `ruby` picks a Ruby of rvm or rbenv, if one is installed.
///
///     salt '*' gem.install rake version=13.0.6
#[function]
pub fn install(
    context: &Context,
    gems: Vec<String>,
    ruby: Option<String>,
    gem_bin: Option<String>,
    runas: Option<String>,
    #[group] options: Install,
) -> Result<String> {
    Gem { ruby, runas, gem_bin }.install(context, &split_names(&gems), &options)
}

/// Removes every version of some gems, with their programs.
///
///     salt '*' gem.uninstall rake
#[function]
pub fn uninstall(context: &Context, gems: Vec<String>, #[group] gem: Gem) -> Result<String> {
    gem.uninstall(context, &split_names(&gems))
}

/// Updates some gems.
///
///     salt '*' gem.update rake
#[function]
pub fn update(context: &Context, gems: Vec<String>, #[group] gem: Gem) -> Result<String> {
    gem.change(context, &[vec!["update"], operands(&split_names(&gems))?].concat())
}

/// Updates RubyGems itself, to `version` or the newest.
///
///     salt '*' gem.update_system
#[function]
pub fn update_system(context: &Context, #[default("")] version: &str, #[group] gem: Gem) -> Result<String> {
    let mut words = vec!["update", "--system", operand(version)?];
    words.retain(|word| !word.is_empty());
    gem.change(context, &words)
}

/// Gives the version of RubyGems.
///
///     salt '*' gem.version
#[function]
pub fn version(view: &View, #[group] gem: Gem) -> Result<Option<String>> {
    Ok(gem.ask(view, &["--version"])?.lines().find(|line| line.starts_with(char::is_numeric)).map(Into::into))
}

/// Gives the installed versions of each gem that matches `prefix`.
///
///     salt '*' gem.list
#[function]
pub fn list(view: &View, #[default("")] prefix: &str, #[group] gem: Gem) -> Result<Dict> {
    Ok(gem.list(view, prefix)?.into_iter().collect())
}

/// Gives the newest version of each outdated gem.
///
///     salt '*' gem.list_upgrades
#[function]
pub fn list_upgrades(view: &View, #[group] gem: Gem) -> Result<Dict> {
    let listing = gem.ask(view, &["outdated"])?;
    Ok(rows(&listing).filter_map(|(name, versions)| Some((name, versions.split_once(" < ")?.1))).collect())
}

/// Adds a server to install gems from.
///
///     salt '*' gem.sources_add https://gems.example.org/
#[function]
pub fn sources_add(context: &Context, source_uri: &str, #[group] gem: Gem) -> Result<String> {
    gem.change(context, &["sources", "--add", operand(source_uri)?])
}

/// Removes a server from those that gems are installed from.
///
///     salt '*' gem.sources_remove https://gems.example.org/
#[function]
pub fn sources_remove(context: &Context, source_uri: &str, #[group] gem: Gem) -> Result<String> {
    gem.change(context, &["sources", "--remove", operand(source_uri)?])
}

/// Lists the servers that gems are installed from.
///
///     salt '*' gem.sources_list
#[function]
pub fn sources_list(view: &View, #[group] gem: Gem) -> Result<Vec<String>> {
    gem.sources(view)
}
