//! Questions about what the state tree holds.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use brine_runtime::Listing;
use brine_runtime::prelude::*;
use brine_text::path;

/// Each environment is listed once a job, as templates ask in loops.
#[derive(Default)]
struct Listings(RefCell<HashMap<String, Rc<Listing>>>);

fn listing(view: &View, saltenv: &str) -> Result<Rc<Listing>> {
    let cache = view.cache::<Listings>();
    if let Some(listing) = cache.0.borrow().get(saltenv) {
        return Ok(listing.clone());
    }
    let listing = Rc::new(view.files().list(saltenv, "")?);
    cache.0.borrow_mut().insert(saltenv.into(), listing.clone());
    Ok(listing)
}

fn holds(sorted: &[String], path: &str) -> bool {
    sorted.binary_search_by(|known| known.as_str().cmp(path)).is_ok()
}

/// Says whether the state tree has this file.
///
///     salt '*' slsutil.file_exists nginx/defaults.yaml
#[function]
pub(super) fn file_exists(view: &View, path: &str, #[default("base")] saltenv: &str) -> Result<bool> {
    Ok(holds(&listing(view, saltenv)?.files, path))
}

/// Says whether the state tree has this directory.
///
///     salt '*' slsutil.dir_exists nginx/files
#[function]
pub(super) fn dir_exists(view: &View, path: &str, #[default("base")] saltenv: &str) -> Result<bool> {
    Ok(holds(&listing(view, saltenv)?.directories, path))
}

/// Says whether the state tree has this file or directory.
///
///     salt '*' slsutil.path_exists nginx/files
#[function]
pub(super) fn path_exists(view: &View, path: &str, #[default("base")] saltenv: &str) -> Result<bool> {
    Ok(file_exists(view, path, saltenv)? || dir_exists(view, path, saltenv)?)
}

/// Returns the nearest of `filenames` in the state tree, looking in `startpath` and then in each parent.
///
///     {% from salt['slsutil.findup'](tplfile, 'map.jinja') import settings %}
#[function]
pub(super) fn findup(
    view: &View,
    startpath: Value,
    filenames: Value,
    #[default("base")] saltenv: &str,
) -> Result<String> {
    let start = if startpath.is_true() { path::normalize(&startpath.to_str()) } else { String::new() };
    if !start.is_empty() && !path_exists(view, &start, saltenv)? {
        bail!(Invocation, "Starting path not found in the state tree: {start}");
    }
    let filenames = match filenames {
        Value::Str(_) => vec![filenames],
        Value::List(names) => names.to_vec(),
        _ => bail!(Invocation, "Filenames argument must be a string or list of strings"),
    };
    let parents = std::iter::successors(Some(&*start), |directory| {
        Some(path::dirname(directory)).filter(|parent| parent != directory)
    });
    for directory in parents {
        for name in &filenames {
            let candidate = path::normalize(&path::join(directory, &name.to_str()));
            if path_exists(view, &candidate, saltenv)? {
                return Ok(candidate);
            }
        }
    }
    bail!(Execution, "File pattern(s) not found in path ancestry")
}
