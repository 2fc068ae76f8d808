//! The `npm` execution module.

use brine_runtime::prelude::*;
use brine_toolkit::tool::{flags, operand, printed, run};

use super::{Install, Npm};

/// Installs packages: globally, or into the project in `dir`. With none named, it installs what that
/// project's `package.json` asks for.
///
///     salt '*' npm.install typescript@5.4.5
#[function]
pub fn install(
    context: &Context,
    pkg: Option<String>,
    pkgs: Option<Vec<String>>,
    dir: Option<String>,
    runas: Option<String>,
    registry: Option<String>,
    env: Option<Value>,
    #[default(false)] dry_run: bool,
    #[default(true)] silent: bool,
) -> Result<Value> {
    let packages = pkg.map(|pkg| vec![pkg]).or(pkgs).unwrap_or_default();
    Npm { dir, runas, env }.install(context, &packages, &Install { registry, dry_run, silent })
}

/// Removes a package, globally or from the project in `dir`, and says whether that worked.
///
///     salt '*' npm.uninstall typescript
#[function]
pub fn uninstall(context: &Context, pkg: &str, #[group] npm: Npm) -> Result<bool> {
    Ok(npm.uninstall(context, pkg)?.succeeded())
}

/// Describes the global packages, or those of the project in `dir`, down to `depth`.
///
///     salt '*' npm.list depth=0
#[function]
pub fn list(view: &View, pkg: Option<&str>, #[group] npm: Npm, depth: Option<u32>) -> Result<Dict> {
    npm.list(view, pkg, depth)
}

/// Empties npm's cache, or one entry of it, and says whether that worked. npm wants `force` for the whole.
///
///     salt '*' npm.cache_clean force=True
#[function]
pub fn cache_clean(
    context: &Context,
    path: Option<&str>,
    runas: Option<String>,
    env: Option<Value>,
    #[default(false)] force: bool,
) -> Result<bool> {
    let clean = Npm { dir: None, runas, env }.command(context, &["cache", "clean"])?;
    let clean = clean.args(path.map(operand).transpose()?).args(flags([("--force", force)]));
    Ok(run(context, &clean)?.succeeded())
}

/// Shows what npm's cache holds.
///
///     salt '*' npm.cache_list
#[function]
pub fn cache_list(
    view: &View,
    path: Option<&str>,
    runas: Option<String>,
    env: Option<Value>,
) -> Result<String> {
    let list = Npm { dir: None, runas, env }.command(view, &["cache", "ls"])?;
    printed(&view.host().probe(&list.args(path.map(operand).transpose()?))?)
}

/// Gives the folder of npm's cache.
///
///     salt '*' npm.cache_path
#[function]
pub fn cache_path(view: &View, runas: Option<String>, env: Option<Value>) -> Result<String> {
    printed(&view.host().probe(&Npm { dir: None, runas, env }.command(view, &["config", "get", "cache"])?)?)
}
