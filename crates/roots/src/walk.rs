//! Listing what lies under the roots of an environment.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirEntry};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_runtime::Listing;
use brine_text::path;
use brine_value::{Error, Result, bail};

use crate::{Roots, beneath_root, leads_into};

/// Links to directories can multiply a small tree without ever forming a loop.
const MAX_ENTRIES: usize = 5_000_000;

pub(crate) fn list(server: &Roots, roots: &[PathBuf], prefix: &str) -> Result<Listing> {
    let mut found = Found::default();
    for root in roots {
        Walk { server, root, prefix, found: &mut found, ancestors: Vec::new() }.directory("")?;
    }
    Ok(Listing {
        files: found.files.into_iter().collect(),
        directories: found.directories.into_iter().collect(),
        empty_directories: found.empty_directories.into_iter().collect(),
        symlinks: found.symlinks.into_iter().collect(),
    })
}

#[derive(Default)]
struct Found {
    files: BTreeSet<String>,
    directories: BTreeSet<String>,
    empty_directories: BTreeSet<String>,
    symlinks: BTreeMap<String, String>,
    entries_seen: usize,
}

struct Walk<'a> {
    server: &'a Roots,
    root: &'a Path,
    prefix: &'a str,
    found: &'a mut Found,
    /// The device and inode of each directory on the way here, to stop at a link back to one.
    ancestors: Vec<(u64, u64)>,
}

impl Walk<'_> {
    /// Visits a directory, and tells whether it is empty. `relative` is empty or ends in a slash.
    fn directory(&mut self, relative: &str) -> Result<bool> {
        let directory = self.root.join(relative);
        let failed = |cause| Error::io(format_args!("list {}", directory.display()), cause);
        let identity = match fs::metadata(&directory) {
            Ok(metadata) => (metadata.dev(), metadata.ino()),
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => return Ok(false),
            Err(cause) => return Err(failed(cause)),
        };
        if self.ancestors.contains(&identity) {
            return Ok(false);
        }
        let entries: Vec<_> = match fs::read_dir(&directory).and_then(Iterator::collect) {
            Ok(entries) => entries,
            Err(cause) => {
                log::warn!("{}", failed(cause));
                return Ok(false);
            }
        };
        self.ancestors.push(identity);
        entries.iter().try_for_each(|entry| self.entry(relative, entry))?;
        self.ancestors.pop();
        Ok(entries.is_empty())
    }

    fn entry(&mut self, parent: &str, entry: &DirEntry) -> Result<()> {
        self.found.entries_seen += 1;
        if self.found.entries_seen > MAX_ENTRIES {
            bail!(Limit, "{} holds more than {MAX_ENTRIES} files", self.root.display());
        }
        let (name, Ok(own_type)) = (entry.file_name(), entry.file_type()) else { return Ok(()) };
        let Some(name) = name.to_str() else {
            log::warn!("{} is not served: its name is not UTF-8", entry.path().display());
            return Ok(());
        };
        let (relative, inside) = (format!("{parent}{name}"), format!("{parent}{name}/"));
        let (is_link, is_wanted) = (own_type.is_symlink(), relative.starts_with(self.prefix));
        if !is_wanted && !self.prefix.starts_with(&inside) {
            return Ok(());
        }
        let target_type = match is_link {
            true => fs::metadata(entry.path()).ok().map(|target| target.file_type()),
            false => Some(own_type),
        };
        let is_directory = target_type.is_some_and(|target| target.is_dir());
        let is_empty = is_directory && (!is_link || self.server.follow_links) && self.directory(&inside)?;
        if !is_wanted || (is_link && !self.server.list_links) || self.server.ignored()?.covers(&relative)? {
            return Ok(());
        }
        if is_link {
            self.link(parent, &relative);
        }
        if is_empty {
            self.found.empty_directories.insert(relative.clone());
        }
        if is_directory {
            self.found.directories.insert(relative);
        } else if target_type.is_none_or(|target| target.is_file()) {
            self.found.files.insert(relative);
        }
        Ok(())
    }

    /// A link that is followed out of the root is served as the file that it leads to, not as a link.
    fn link(&mut self, parent: &str, relative: &str) {
        let link = self.root.join(relative);
        let Ok(target) = fs::read_link(&link) else { return };
        let target = target.to_string_lossy().into_owned();
        let dangles_inside = || !link.exists() && beneath_root(&path::join(parent, &target)).is_some();
        if !self.server.follow_links || leads_into(self.root, &link) || dangles_inside() {
            self.found.symlinks.entry(relative.to_owned()).or_insert(target);
        }
    }
}
