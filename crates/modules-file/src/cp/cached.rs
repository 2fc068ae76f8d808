//! The `cp` functions about what the cache holds.

use std::path::{Path, PathBuf};

use brine_host::Links;
use brine_runtime::prelude::*;
use brine_text::path;

use super::{cache_path, path_or, store_in_cache};
use crate::content::Content;
use crate::source::{Location, Source, environment, web};
use crate::walk::walk;

pub static MODULE: Module = Module::new("cp", &[&CACHE_DEST, &CACHE_LOCAL_FILE, &LIST_MINION]);

const LOCAL_FILES: &str = "localfiles";

/// The place of `path` within one folder of the cache, which it cannot leave.
fn within(view: &View, folder: &str, path: &str) -> PathBuf {
    view.config()
        .path("cachedir")
        .join(folder)
        .join(path::normalize(&format!("/{path}")).trim_start_matches('/'))
}

/// Where a copy of any source would be.
pub fn copy_of(view: &View, source: &Source, saltenv: &str) -> Result<PathBuf> {
    match &source.location {
        Location::Served { .. } => cache_path(view, source),
        Location::Local(path) => Ok(within(view, LOCAL_FILES, &path.to_string_lossy())),
        Location::Web => Ok(web::cache_path_in(view, saltenv, &source.url)),
    }
}

/// Where `cp.cache_file` would put a file. Nothing is fetched.
///
///     salt '*' cp.cache_dest https://example.com/app.tgz
#[function]
pub fn cache_dest(view: &View, url: Str, saltenv: Option<&str>) -> Result<PathBuf> {
    let saltenv = environment(view, saltenv);
    match Source::parse(&url, &saltenv)? {
        Source { location: Location::Local(path), .. } => Ok(path),
        source => copy_of(view, &source, &saltenv),
    }
}

/// Copies a file of this machine into the cache, and returns the copy's path, or an empty string if there is
/// no such file.
///
///     salt '*' cp.cache_local_file /etc/hosts
#[function]
pub fn cache_local_file(context: &Context, path: &str) -> Result<Value> {
    let store = || store_in_cache(context, &Content::file(path), within(context, LOCAL_FILES, path));
    Ok(path_or(Path::new(path).exists().then(store).transpose()?, ""))
}

/// The paths of the cached files of an environment, and of those from this machine.
///
///     salt '*' cp.list_minion
#[function]
pub fn list_minion(view: &View, saltenv: Option<&str>) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for folder in [within(view, "files", &environment(view, saltenv)), within(view, LOCAL_FILES, "")] {
        let entries = walk(view, &folder, None, Links::Follow)?.into_iter();
        paths.extend(entries.filter(|entry| !entry.leads_to_directory()).map(|entry| entry.path));
    }
    paths.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    Ok(paths)
}
