//! Which files, folders and links the sources of a `file.recurse` hold.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use brine_runtime::Listing;
use brine_runtime::prelude::*;
use brine_text::path;
use brine_value::FromValue;

use crate::patterns::Filter;
use crate::source::{Location, Source};

/// What to take from the sources.
pub struct Selection<'a> {
    pub filter: &'a Filter,
    pub maxdepth: Option<usize>,
    pub include_empty: bool,
    pub keep_symlinks: bool,
    /// Whether every source counts, or only the first that exists.
    pub merge: bool,
}

/// Paths are relative to the destination, which is itself the empty path.
#[derive(Default)]
pub struct Layout {
    pub directories: BTreeSet<String>,
    /// Each with its `salt://` address.
    pub files: BTreeMap<String, String>,
    /// Each with its target.
    pub links: BTreeMap<String, String>,
    /// The folders above all of those.
    parents: HashSet<String>,
}

impl Layout {
    pub fn new(view: &View, saltenv: &Str, sources: &[Str], selection: &Selection) -> Result<Self> {
        let (mut layout, mut is_found) = (Self::default(), false);
        for url in sources {
            let Ok(Location::Served { saltenv, path }) =
                Source::parse(url, saltenv).map(|source| source.location)
            else {
                bail!(
                    Execution,
                    "Recurse failed: Invalid source '{}' (must be a salt:// URI)",
                    url.trim_end_matches('/')
                );
            };
            if is_found && !selection.merge {
                continue;
            }
            let root = path.trim_end_matches('/');
            let listing = view.files().list(&saltenv, root)?;
            let prefix = if root.is_empty() { String::new() } else { format!("{root}/") };
            if listing
                .directories
                .iter()
                .chain(&listing.files)
                .any(|path| format!("{path}/").starts_with(&prefix))
                && !listing.files.iter().any(|file| file == root)
            {
                is_found = true;
                layout.add(&listing, &prefix, &saltenv, selection)?;
            }
        }
        if !is_found {
            bail!(Execution, "Recurse failed: none of the specified sources were found");
        }
        Ok(layout)
    }

    /// The layout of another state, from its low data.
    pub fn of_state(view: &View, low: &Dict) -> Result<Self> {
        let get = |name| low.get(name).unwrap_or_default();
        let filter = Filter::new(
            FromValue::from_value(get("include_pat"))?,
            FromValue::from_value(get("exclude_pat"))?,
        );
        let selection = Selection {
            filter: &filter,
            maxdepth: FromValue::from_value(get("maxdepth"))?,
            include_empty: get("include_empty").is_true(),
            keep_symlinks: get("keep_symlinks").is_true(),
            merge: get("merge").is_true(),
        };
        let saltenv =
            low.get("saltenv").or(low.get("__env__")).map_or_else(|| view.saltenv(), |name| name.to_str());
        Self::new(view, &saltenv, &Vec::from_value(get("source"))?, &selection)
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.directories.iter().chain(self.files.keys()).chain(self.links.keys())
    }

    fn add(&mut self, listing: &Listing, prefix: &str, saltenv: &str, selection: &Selection) -> Result<()> {
        if selection.include_empty {
            self.directories.insert(String::new());
        }
        // With `keep_symlinks`, nothing is taken from behind a link.
        let kept_links = listing.symlinks.iter().filter(|_| selection.keep_symlinks);
        let link_paths: HashSet<_> = kept_links.clone().map(|(link, _)| Path::new(link)).collect();
        let is_behind_link =
            |served: &str| Path::new(served).ancestors().any(|path| link_paths.contains(path));
        for (link, target) in kept_links.filter(|(link, _)| !is_behind_link(path::dirname(link))) {
            if let Some(relative) = self.claim(link, prefix, selection)? {
                self.links.insert(relative, target.clone());
            }
        }
        for file in listing.files.iter().filter(|file| !is_behind_link(file)) {
            if let Some(relative) = self.claim(file, prefix, selection)? {
                self.directories.insert(path::dirname(&relative).into());
                self.files.insert(relative, format!("salt://{file}?saltenv={saltenv}"));
            }
        }
        for folder in
            listing.directories.iter().filter(|folder| selection.include_empty && !is_behind_link(folder))
        {
            let relative = self.claim(folder, prefix, selection)?;
            self.directories.extend(relative);
        }
        Ok(())
    }

    /// Where a served path goes, if it is selected and an earlier source has not taken the place.
    fn claim(&mut self, served: &str, prefix: &str, selection: &Selection) -> Result<Option<String>> {
        let Some(relative) = served.strip_prefix(prefix) else { return Ok(None) };
        let is_plain = relative.split('/').all(|part| !matches!(part, "" | "." | ".."));
        let is_too_deep = selection.maxdepth.is_some_and(|depth| relative.matches('/').count() > depth);
        let parents = relative.match_indices('/').map(|(end, _)| &relative[..end]);
        let is_leaf = |path| self.files.contains_key(path) || self.links.contains_key(path);
        let is_taken = self.parents.contains(relative)
            || self.directories.contains(relative)
            || parents.clone().chain([relative]).any(is_leaf);
        if !is_plain || is_too_deep || is_taken || !selection.filter.admits(relative)? {
            return Ok(None);
        }
        self.parents.extend(parents.map(String::from));
        Ok(Some(relative.into()))
    }
}
