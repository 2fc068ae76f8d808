//! From the name of an SLS to its file.

use std::collections::BTreeSet;

use brine_runtime::{FileServer, Rendered, ServedFile, Source, Template, View};
use brine_text::{glob, suggest};
use brine_value::{Dict, Result, Str};

/// The file of `app.config`, `app/config.sls` or else `app/config/init.sls`, with that path.
pub fn locate(files: &dyn FileServer, saltenv: &str, sls: &str) -> Result<Option<(String, ServedFile)>> {
    for path in paths(sls) {
        if let Some(file) = files.fetch(saltenv, &path)? {
            return Ok(Some((path, file)));
        }
    }
    Ok(None)
}

/// Tells the file server that an SLS is about to be located.
pub fn expect(files: &dyn FileServer, saltenv: &str, sls: &str) {
    if !glob::is_pattern(sls) {
        paths(sls).iter().for_each(|path| files.expect(saltenv, path));
    }
}

fn paths(sls: &str) -> [String; 2] {
    let stem = sls.replace('.', "/");
    [format!("{stem}.sls"), format!("{stem}/init.sls")]
}

/// The name of every SLS in an environment, sorted.
pub fn list(files: &dyn FileServer, saltenv: &str) -> Result<Vec<Str>> {
    expand(files, saltenv, "*")
}

/// The names that a glob matches, sorted. A name that is no glob stands for itself, found or not.
pub fn expand(files: &dyn FileServer, saltenv: &str, pattern: &str) -> Result<Vec<Str>> {
    if !glob::is_pattern(pattern) {
        return Ok(vec![pattern.into()]);
    }
    // A dot may stand for a slash or for itself, so only what precedes it narrows the listing.
    let prefix = pattern.split(['.', '*', '?', '[']).next().unwrap_or_default();
    let names: BTreeSet<String> = (files.list(saltenv, prefix)?.files.iter())
        .filter_map(|path| path.strip_suffix("/init.sls").or_else(|| path.strip_suffix(".sls")))
        .map(|stem| stem.replace('/', "."))
        .collect();
    Ok(names.into_iter().filter(|name| glob::matches(pattern, name)).map(Str::from).collect())
}

/// What may have been meant by a name that [`locate`] does not find. `available` is from [`list`].
pub fn advice_on_missing(
    files: &dyn FileServer,
    saltenv: &str,
    sls: &str,
    available: &[Str],
) -> Option<String> {
    let is_available = |name: &str| available.iter().any(|known| &**known == name);
    if is_available(sls) {
        return Some("a dot in an SLS name means a folder, so rename the file without one".into());
    }
    let path = sls.strip_suffix("/init.sls").or_else(|| sls.strip_suffix(".sls")).unwrap_or(sls);
    let dotted = path.trim_start_matches("salt://").trim_matches('/').replace('/', ".");
    if is_available(&dotted) {
        return Some(format!("did you mean '{dotted}'?"));
    }
    for suffix in [".yaml", ".yml", "/init.yaml", "/init.yml"] {
        let file = dotted.replace('.', "/") + suffix;
        if files.fetch(saltenv, &file).is_ok_and(|found| found.is_some()) {
            return Some(format!("rename {file} to end in .sls"));
        }
    }
    if available.is_empty() {
        return Some(format!("the roots of '{saltenv}' do not exist, or hold no SLS file"));
    }
    suggest::closest(&dotted, available).map(|known| format!("did you mean '{known}'?"))
}

/// Renders a file as [`locate`] gives it. A top file has no `sls`.
pub(crate) fn render(
    view: &View,
    (path, file): &(String, ServedFile),
    saltenv: &str,
    sls: Option<&str>,
    variables: Dict,
) -> Result<Rendered> {
    view.render_data(
        &Template { name: path, source: Source::File(&file.local_path), saltenv, sls, variables },
        None,
    )
}
