//! Listing a tree.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_host::{Links, metadata};
use brine_runtime::prelude::*;

pub struct Entry {
    pub path: PathBuf,
    /// Of a link, and not of what it points to.
    pub metadata: Metadata,
    /// 1 for what is directly in the root.
    pub depth: usize,
}

impl Entry {
    /// A folder, or a link to one.
    pub fn leads_to_directory(&self) -> bool {
        self.metadata.is_dir() || self.metadata.is_symlink() && self.path.is_dir()
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// Everything below `root`, a folder at a time: its files, its folders, then what those hold.
pub fn walk(view: &View, root: &Path, max_depth: Option<usize>, links: Links) -> Result<Vec<Entry>> {
    let (mut entries, mut entered) = (Vec::new(), HashSet::new());
    let mut pending = vec![(root.to_owned(), 1)];
    while let Some((folder, depth)) = pending.pop() {
        view.job().cancel.check()?;
        let Some(found) = metadata(&folder, Links::Follow)?.filter(Metadata::is_dir) else { continue };
        let is_loop = links == Links::Follow && !entered.insert((found.dev(), found.ino()));
        if is_loop || max_depth.is_some_and(|max_depth| depth > max_depth) {
            continue;
        }
        let children = list(&folder, depth)?;
        let is_entered =
            |child: &&Entry| child.metadata.is_dir() || links == Links::Follow && child.leads_to_directory();
        pending.extend(children.iter().rev().filter(is_entered).map(|child| (child.path.clone(), depth + 1)));
        entries.extend(children);
    }
    Ok(entries)
}

fn list(folder: &Path, depth: usize) -> Result<Vec<Entry>> {
    let failed = |error| Error::io(format_args!("list {}", folder.display()), error);
    let listing = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => {
            log::warn!("{}", failed(error));
            return Ok(Vec::new());
        }
        listing => listing.map_err(failed)?,
    };
    let mut children = Vec::new();
    for child in listing {
        let path = child.map_err(failed)?.path();
        // It may have gone since it was listed.
        children.extend(metadata(&path, Links::Keep)?.map(|metadata| Entry { path, metadata, depth }));
    }
    children.sort_by_cached_key(|child| (child.leads_to_directory(), child.path.clone()));
    Ok(children)
}
