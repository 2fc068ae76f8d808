//! Copying a tree's `_modules`, `_states` and the like to the folder that they are loaded from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use brine_config::Role;
use brine_host::{Access, read_regular};
use brine_runtime::Kind;
use brine_runtime::prelude::*;
use brine_text::path;

const PYTHON_EXTENSIONS: [&str; 4] = [".py", ".pyx", ".so", ".zip"];

/// Which of the tree's modules a sync leaves in or out: names with commas between, or a dict by kind.
#[derive(Params)]
pub struct SyncFilter {
    extmod_whitelist: Option<Value>,
    extmod_blacklist: Option<Value>,
}

impl SyncFilter {
    fn admits(&self, view: &View, kind: &str, name: &str) -> bool {
        let lists_it = |given: &Option<Value>, setting| {
            let names = match given.clone().or_else(|| view.opts().get(setting))? {
                Value::Str(names) => names.split(',').map(Value::from).collect(),
                by_kind => by_kind.get(kind)?.to_vec()?,
            };
            Some(names.contains(&name.into()))
        };
        lists_it(&self.extmod_whitelist, "extmod_whitelist") != Some(false)
            && lists_it(&self.extmod_blacklist, "extmod_blacklist") != Some(true)
    }
}

/// The Python in some environments: each path with the last environment that has it.
pub struct Offer(BTreeMap<String, Str>);

impl Offer {
    /// With no `saltenv`, from the environments that the top file gives this minion.
    pub fn of(context: &Context, saltenv: Option<Vec<Str>>) -> Result<Self> {
        let environments: Vec<Str> = match saltenv {
            Some(names) => names.iter().flat_map(|names| names.split(',')).map(Str::from).collect(),
            None => top_environments(context)?,
        };
        let mut files = BTreeMap::new();
        for environment in environments {
            let listed = context.files().list(&environment, "_")?.files.into_iter();
            let python = listed.filter(|file| PYTHON_EXTENSIONS.contains(&path::split_extension(file).1));
            files.extend(python.map(|file| (file, environment.clone())));
        }
        files.iter().for_each(|(file, environment)| context.files().expect(environment, file));
        Ok(Self(files))
    }

    /// Makes the folder for `kind` hold what is offered, and names what it had to copy.
    pub fn sync(&self, context: &Context, kind: &str, filter: &SyncFilter) -> Result<Vec<String>> {
        let (folder, prefix) = (context.config().path("extension_modules").join(kind), format!("_{kind}/"));
        let (mut copied, mut wanted) = (Vec::new(), Vec::new());
        for (file, environment) in &self.0 {
            let Some(inner) = file.strip_prefix(&prefix) else { continue };
            let name = path::split_extension(inner).0.replace('/', ".");
            if !filter.admits(context, kind, &name) || inner.split('/').any(|part| matches!(part, "" | ".."))
            {
                continue;
            }
            let Some(served) = context.files().fetch(environment, file)? else { continue };
            let destination = folder.join(inner);
            if copy_if_changed(context, &served.local_path, &destination)? {
                copied.push(format!("{kind}.{name}"));
            }
            wanted.push(destination);
        }
        let has_removed = context.config().flag("clean_dynamic_modules") && prune(context, &folder, &wanted)?;
        if has_removed || !copied.is_empty() {
            context.reload_extensions();
            if kind == Kind::BEACONS.folder && context.config().role() == Role::Minion {
                _ = context
                    .call("saltutil.refresh_beacons", args![])
                    .inspect_err(|error| log::warn!("{error}"));
            }
        }
        if !copied.is_empty() && !Kind::ALL.iter().any(|known| known.folder == kind) {
            log::warn!("Brine does not run the tree's _{kind}: {}", copied.join(", "));
        }
        Ok(copied)
    }
}

/// The names of the synced files, up to their first dot, by kind.
pub fn synced(view: &View) -> Dict {
    let kinds = entries(&view.config().path("extension_modules")).map(|kind| {
        let mut names = BTreeSet::new();
        collect_names(&kind.path(), &mut names);
        (kind.file_name().to_string_lossy().into_owned(), Vec::from_iter(names))
    });
    kinds.collect()
}

fn collect_names(folder: &Path, names: &mut BTreeSet<String>) {
    for entry in entries(folder) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            collect_names(&entry.path(), names);
        } else {
            names.extend(entry.file_name().to_string_lossy().split('.').next().map(str::to_owned));
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

fn top_environments(context: &Context) -> Result<Vec<Str>> {
    let assigned = brine_pillar::top::state_matches(context, None, None).map_err(|error| {
        error.reword(ErrorKind::Execution, |cause| format!("Unable to render top file(s): {cause}"))
    })?;
    let matched: Vec<_> = assigned.matches.into_iter().map(|(environment, _)| environment).collect();
    Ok(if matched.is_empty() { vec!["base".into()] } else { matched })
}

fn copy_if_changed(context: &Context, source: &Path, destination: &Path) -> Result<bool> {
    let contents = read_regular(source)?;
    if read_regular(destination).is_ok_and(|present| present == contents) {
        return Ok(false);
    }
    context.writer().create_directory(destination.with_file_name(""), Access::PRIVATE_DIRECTORY)?;
    context.writer().replace_file(destination, contents, Access::PRIVATE_FILE).map(|()| true)
}

/// Removes all else from `folder`, and says whether that included a module.
/// Bytecode always goes, since Python trusts it by timestamp.
fn prune(context: &Context, folder: &Path, wanted: &[PathBuf]) -> Result<bool> {
    let mut has_removed = false;
    for entry in entries(folder) {
        let path = entry.path();
        if !wanted.iter().any(|file| file.starts_with(&path)) {
            has_removed |= context.writer().remove(&path)? && entry.file_name() != "__pycache__";
        } else if path.is_dir() {
            has_removed |= prune(context, &path, wanted)?;
        }
    }
    Ok(has_removed)
}
