//! The `cp` functions that list what the file server has.

use brine_runtime::Listing;
use brine_runtime::prelude::*;

use crate::source::environment;

pub static MODULE: Module =
    Module::new("cp", &[&ENVS, &LIST_MASTER, &LIST_MASTER_DIRS, &LIST_MASTER_SYMLINKS, &LIST_STATES]);

/// The environments of the file server.
///
///     salt '*' cp.envs
#[function]
pub fn envs(view: &View) -> Result<Vec<String>> {
    view.files().environments()
}

pub(super) fn listing(view: &View, saltenv: Option<&str>, prefix: &str) -> Result<Listing> {
    view.files().list(&environment(view, saltenv), prefix.trim_matches('/'))
}

/// The files on the file server whose paths start with `prefix`.
///
///     salt '*' cp.list_master prefix=nginx
#[function]
pub fn list_master(view: &View, saltenv: Option<&str>, #[default("")] prefix: &str) -> Result<Vec<String>> {
    Ok(listing(view, saltenv, prefix)?.files)
}

/// The folders on the file server whose paths start with `prefix`.
///
///     salt '*' cp.list_master_dirs
#[function]
pub fn list_master_dirs(
    view: &View,
    saltenv: Option<&str>,
    #[default("")] prefix: &str,
) -> Result<Vec<String>> {
    Ok(listing(view, saltenv, prefix)?.directories)
}

/// The symbolic links on the file server whose paths start with `prefix`, each with its target.
///
///     salt '*' cp.list_master_symlinks
#[function]
pub fn list_master_symlinks(view: &View, saltenv: Option<&str>, #[default("")] prefix: &str) -> Result<Dict> {
    Ok(listing(view, saltenv, prefix)?.symlinks.into_iter().collect())
}

/// The names of the SLS files on the file server.
///
///     salt '*' cp.list_states
#[function]
pub fn list_states(view: &View, saltenv: Option<&str>) -> Result<Vec<String>> {
    let name =
        |file: &String| Some(file.strip_suffix("/init.sls").or(file.strip_suffix(".sls"))?.replace('/', "."));
    let mut names: Vec<_> = listing(view, saltenv, "")?.files.iter().filter_map(name).collect();
    names.sort();
    names.dedup();
    Ok(names)
}
