//! Finds the roots of the tree that a path lies in, by the ways in which repositories are usually laid out.

use std::path::{Path, PathBuf};

/// Where a repository keeps its states, if not at its top.
const STATE_FOLDERS: [&str; 3] = ["salt", "srv/salt", "states"];
const PILLAR_FOLDERS: [&str; 2] = ["pillar", "pillars"];

/// The root of the states for a file or folder, which is given in full.
pub fn state_root(path: &Path, current: &Path) -> PathBuf {
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let found = folder.ancestors().find_map(|above| {
        if is_marked(above) && !is_for_pillar(above) {
            return Some(above.to_owned());
        }
        let is_repository = above.join(".git").exists();
        let is_ours = |root: &PathBuf| {
            (is_repository && !path.is_dir())
                || above == folder
                || path.starts_with(root)
                || pillar_folders(root).any(|it| path.starts_with(it))
        };
        let mut inner = STATE_FOLDERS.iter().map(|name| above.join(name)).filter(|root| is_inner_root(root));
        // A folder that was named, and is no package, is taken to be a tree itself.
        let fallback = if path.is_dir() && !path.join("init.sls").exists() { path } else { above };
        inner.find(is_ours).or_else(|| is_repository.then(|| fallback.to_owned()))
    });
    let found = found.unwrap_or_else(|| match folder.starts_with(current) && !path.is_dir() {
        true => outside_packages(current),
        false => outside_packages(folder),
    });
    match &tops_below(&found)[..] {
        [only] if !is_marked(&found) && !is_for_pillar(only) => only.clone(),
        _ => found,
    }
}

/// The folders with a top file, one or two levels down, but for those of tests.
fn tops_below(folder: &Path) -> Vec<PathBuf> {
    let inner = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let shown = entries.filter(|entry| !is_aside(&format!("{}/top.sls", entry.file_name().display())));
        Vec::from_iter(shown.map(|entry| entry.path()).filter(|path| path.is_dir()))
    };
    let near = inner(folder).into_iter().flat_map(|child| [inner(&child), vec![child]].concat());
    near.filter(|folder| folder.join("top.sls").is_file()).collect()
}

/// A folder with an `init.sls` is a part of a tree, not its top.
fn outside_packages(folder: &Path) -> PathBuf {
    folder.ancestors().find(|above| !above.join("init.sls").is_file()).unwrap_or(folder).to_owned()
}

fn is_marked(folder: &Path) -> bool {
    ["top.sls", "FORMULA"].iter().any(|name| folder.join(name).is_file())
}

/// As `pillar` and `pillar/prod` are.
fn is_for_pillar(folder: &Path) -> bool {
    folder.ancestors().take(2).filter_map(Path::file_name).any(|name| names_pillar(&name.to_string_lossy()))
}

/// As `pillars` and `salt-pillar` do, and `caterpillar` does not.
fn names_pillar(name: &str) -> bool {
    name.split(['-', '_', '.']).any(|word| word.starts_with("pillar"))
}

/// A formula for Salt itself has a `salt` folder too, which is a package.
fn is_inner_root(folder: &Path) -> bool {
    folder.is_dir() && (is_marked(folder) || !folder.join("init.sls").exists())
}

fn pillar_folders(root: &Path) -> impl Iterator<Item = PathBuf> {
    let has_sibling = STATE_FOLDERS.iter().any(|name| root.ends_with(name));
    let parents = [Some(root), root.parent().filter(|_| has_sibling)].into_iter().flatten();
    parents.flat_map(|parent| PILLAR_FOLDERS.map(|name| parent.join(name))).filter(|folder| folder.is_dir())
}

/// The pillar that lies in or beside a root of states.
pub fn pillar_root(root: &Path) -> Option<PathBuf> {
    // Where there are several, such as `pillar/dev` and `pillar/prod`, only the operator can choose.
    pillar_folders(root)
        .find(|it| is_marked(it) || (!it.join("init.sls").exists() && tops_below(it).is_empty()))
}

/// The pillar that a formula comes with.
pub fn example_pillar(root: &Path) -> Option<PathBuf> {
    Some(root.join("pillar.example")).filter(|file| file.is_file())
}

/// Whether a file under a root is there for tests, tools or other files, and not to be applied by name.
pub fn is_aside(relative: &str) -> bool {
    let (folders, file) = relative.rsplit_once('/').unwrap_or(("", relative));
    let is_aside = |folder: &str| {
        folder.contains('.')
            || folder.starts_with('_')
            || names_pillar(folder)
            || matches!(folder, "files" | "templates")
    };
    let is_test = matches!(folders.split('/').next(), Some("test" | "tests"));
    is_test || folders.split('/').any(is_aside) || file.matches('.').count() > 1 || file.starts_with("pillar")
}

/// Whether only a dot in its path keeps an SLS from being applied by name.
pub fn is_misnamed(relative: &str) -> bool {
    let stem = relative.trim_end_matches(".sls");
    stem.contains('.') && !is_aside(&format!("{}.sls", stem.replace('.', "-")))
}
