//! `clean`: finding what in a folder no state accounts for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use brine_host::Links;
use brine_runtime::prelude::*;
use brine_text::glob;

use super::recurse::Layout;
use crate::paths;
use crate::patterns::Patterns;
use crate::walk::walk;

pub struct Keep {
    root: PathBuf,
    /// With every folder above them.
    paths: HashSet<PathBuf>,
    /// Kept with all that they hold.
    trees: HashSet<PathBuf>,
}

impl Keep {
    /// Keeps what the `file` states that the running state requires are about.
    pub fn required(view: &View, root: &str, require: &Value) -> Result<Self> {
        let mut keep = Self { root: root.into(), paths: HashSet::new(), trees: HashSet::new() };
        let Some(running) = view.running_state() else { return Ok(keep) };
        let reference = |entry: Value| {
            if entry.as_dict().is_some() { entry.get("file").or(entry.get("id")) } else { Some(entry) }
        };
        let references = require.to_vec().unwrap_or_default().into_iter().filter_map(reference);
        let names: HashSet<_> = references.map(|name| name.to_str()).collect();
        let globs: Vec<_> = names.iter().filter(|name| glob::is_pattern(name)).collect();
        let is_named =
            |name: Str| names.contains(&name) || globs.iter().any(|glob| glob::matches(glob, &name));
        for low in running.all.iter() {
            let text = |key| low.get(key).unwrap_or_default().to_str();
            if is_named(text("name")) || is_named(text("__id__")) {
                keep.add_state(view, low, &paths::expand(view, &text("name")), &text("fun"))?;
            }
        }
        Ok(keep)
    }

    fn add_state(&mut self, view: &View, low: &Dict, name: &str, function: &str) -> Result<()> {
        let path = Path::new(name);
        if path.starts_with(&self.root) {
            self.add(path);
            if function == "recurse" {
                Layout::of_state(view, low)?.paths().for_each(|relative| self.add(&path.join(relative)));
            } else {
                self.trees.insert(path.into());
            }
        }
        Ok(())
    }

    pub fn add(&mut self, path: &Path) {
        for path in path.ancestors() {
            if !self.paths.insert(path.into()) {
                break;
            }
        }
    }

    /// All that is neither kept nor excluded, nor holds something that is. Folders precede their contents.
    pub fn strays(mut self, view: &View, exclude: &Patterns) -> Result<Vec<PathBuf>> {
        let entries = walk(view, &self.root, None, Links::Keep)?;
        for entry in &entries {
            let relative = entry.path.strip_prefix(&self.root).unwrap_or(&entry.path);
            let is_in_tree = entry.path.ancestors().any(|folder| self.trees.contains(folder));
            if is_in_tree || exclude.matches(&relative.to_string_lossy())? {
                self.add(&entry.path);
            }
        }
        Ok(entries.into_iter().map(|entry| entry.path).filter(|path| !self.paths.contains(path)).collect())
    }
}

/// Removes the strays, and lists those that did not go with a folder.
pub fn remove(context: &Context, strays: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut removed = Vec::new();
    for path in strays {
        if context.writer().remove(&path)? {
            removed.push(path);
        }
    }
    Ok(removed)
}
