//! Paths as users write them.

use std::path::Path;

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_text::path;

/// Python's `os.path.expanduser`.
pub fn expand(view: &View, path: &str) -> String {
    let Some(rest) = path.strip_prefix('~') else { return path.into() };
    let (name, tail) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let accounts = view.host().accounts();
    let home = match name {
        "" => std::env::var("HOME").ok().or_else(|| Some(accounts.current_user()?.home.clone())),
        name => accounts.user_by_name(name).map(|user| user.home.clone()),
    };
    match home {
        Some(home) if tail.is_empty() => home,
        Some(home) => format!("{}{tail}", home.trim_end_matches('/')),
        None => path.into(),
    }
}

/// As [`expand`], and then Python's `os.path.expandvars`.
pub fn expand_with_variables(view: &View, path: &str) -> String {
    let path = expand(view, path);
    let mut pieces = path.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name_length = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or(piece.split_at(name_length));
        match view.host().child_variable(name) {
            Some(value) => expanded.extend([&value.to_string_lossy(), rest]),
            None => expanded.extend(["$", piece]),
        }
    }
    expanded
}

/// An expanded path that must be absolute, or else `complaint`.
pub fn absolute(view: &View, path: &str, complaint: &str) -> Result<String> {
    let path = expand(view, path);
    if !path::is_absolute(&path) {
        bail!(Invocation, "{complaint}");
    }
    Ok(path)
}

/// The path that the state `file.FUNCTION` is about.
pub fn target(view: &View, name: &str, function: &str) -> Result<String> {
    if name.is_empty() {
        bail!(Invocation, "Must provide name to file.{function}");
    }
    let name = expand(view, name);
    if !path::is_absolute(&name) {
        bail!(Invocation, "Specified file {name} is not an absolute path");
    }
    Ok(name)
}

pub fn parent(path: &str) -> &Path {
    Path::new(path).parent().unwrap_or(Path::new("/"))
}

/// Whether an earlier state of this dry run would, or might, have made `path`.
pub fn is_expected(view: &View, path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    view.expects(&Expected::Unknown)
        || view.expects(&Expected::File(path.into()))
        || view.expects(&Expected::Directory(path.into()))
}

/// What making `directory` with its parents would bring about.
pub fn missing_directories(directory: &Path) -> impl Iterator<Item = Expected> {
    directory.ancestors().take_while(|path| !path.is_dir()).map(|path| Expected::Directory(path.into()))
}

/// What making `file` with its parents would bring about.
pub fn new_file(file: &str) -> Vec<Expected> {
    missing_directories(parent(file)).chain([Expected::File(file.into())]).collect()
}
