//! One commit as a file server: what lies under its `root`, shown under its `mountpoint`.

use std::sync::Arc;

use brine_runtime::{FileServer, Listing, ServedFile};
use brine_text::path::normalize;
use brine_value::Result;

use super::Remote;
use super::objects::{BATCH, Blob};
use super::repository::Repository;
use super::tree::{Entry, Tree};

/// Files up to this size are copied out along with a neighbour, which saves starting `git` for each.
const SMALL: u64 = 64 << 10;

pub(crate) struct Mount {
    repository: Arc<Repository>,
    tree: Arc<Tree>,
    saltenv: String,
    /// Each of these is empty or ends in a slash.
    root: String,
    mountpoint: String,
}

impl Mount {
    pub fn new(remote: &Remote, tree: Arc<Tree>, saltenv: &str) -> Self {
        let folder = |name: &str| {
            let written = remote.text_for(saltenv, name).or_else(|| remote.text(name)).unwrap_or_default();
            as_prefix(written.strip_prefix("salt://").unwrap_or(&written))
        };
        let (root, mountpoint) = (folder("root"), folder("mountpoint"));
        Self { repository: remote.repository.clone(), tree, saltenv: saltenv.into(), root, mountpoint }
    }

    /// The path in the commit, the content and the mode. Only a link may lead out of the root, as in Salt.
    fn find(&self, saltenv: &str, path: &str) -> Option<(String, &Blob, u32)> {
        let path = normalize(path);
        if saltenv != self.saltenv || path.starts_with('/') || path.split('/').next() == Some("..") {
            return None;
        }
        let inner = format!("{}{}", self.root, path.strip_prefix(&self.mountpoint)?);
        self.tree.file(&inner).map(|(blob, mode)| (inner, blob, mode))
    }

    /// Each file, with git's hash of its content. None is copied out.
    pub fn hashes(&self) -> Result<Vec<(String, String)>> {
        let with_hash = |path: String| {
            self.find(&self.saltenv, &path).map(|(_, blob, _)| (path, blob.object.to_string()))
        };
        Ok(self.list(&self.saltenv, "")?.files.into_iter().filter_map(with_hash).collect())
    }

    /// The mountpoint, and the folders on the way to it.
    fn leading_directories(&self) -> impl Iterator<Item = &str> {
        self.mountpoint.match_indices('/').map(|(end, _)| &self.mountpoint[..end])
    }
}

impl FileServer for Mount {
    fn environments(&self) -> Result<Vec<String>> {
        Ok(vec![self.saltenv.clone()])
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<ServedFile>> {
        let Some((inner, blob, mode)) = self.find(saltenv, path) else { return Ok(None) };
        let objects = &self.repository.objects;
        if !objects.is_copied(&inner, blob) {
            let mut files = vec![(inner.as_str(), blob)];
            for (path, entry) in self.tree.entries_from(&inner).take(BATCH).skip(1) {
                if let Entry::File { blob, .. } = entry
                    && blob.size <= SMALL
                    && !objects.is_copied(path, blob)
                {
                    files.push((path.as_str(), blob));
                }
            }
            objects.copy_out(&files)?;
        }
        Ok(Some(ServedFile { local_path: objects.place_of(&inner, blob), mode }))
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let (mut listing, prefix) = (Listing::default(), prefix.trim_start_matches('/'));
        let rest =
            prefix.strip_prefix(&self.mountpoint).or(self.mountpoint.starts_with(prefix).then_some(""));
        let (Some(rest), Some(root), true) = (rest, self.tree.resolve(&self.root), saltenv == self.saltenv)
        else {
            return Ok(listing);
        };
        listing
            .directories
            .extend(self.leading_directories().filter(|it| it.starts_with(prefix)).map(String::from));
        let root = as_prefix(&root);
        let start = format!("{root}{rest}");
        for (inner, entry) in
            self.tree.entries_from(&start).take_while(|(inner, _)| inner.starts_with(&start))
        {
            let path = format!("{}{}", self.mountpoint, &inner[root.len()..]);
            if let Entry::Link { target } = entry {
                listing.symlinks.push((path.clone(), target.clone()));
            }
            match entry {
                Entry::Directory => listing.directories.push(path),
                _ => listing.files.push(path),
            }
        }
        Ok(listing)
    }

    fn is_within_reach(&self, saltenv: &str, path: &str, bytes: u64) -> bool {
        let found = self.find(saltenv, path);
        found.is_none_or(|(inner, blob, _)| {
            blob.size <= bytes || self.repository.objects.is_copied(&inner, blob)
        })
    }
}

fn as_prefix(folder: &str) -> String {
    folder.split('/').filter(|part| !matches!(*part, "" | ".")).flat_map(|part| [part, "/"]).collect()
}
