//! An archive's names, sorted into the groups that Salt reports.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use brine_runtime::prelude::*;

use super::reader::{Entry, Format, Kind};

/// The entries as tar's `--strip-components` leaves them.
pub fn strip(entries: Vec<Entry>, count: usize) -> Vec<Entry> {
    let shorten = |path: &Path| {
        let parts = path.as_os_str().as_bytes().split(|byte| *byte == b'/');
        let kept: PathBuf =
            parts.filter(|part| !part.is_empty()).skip(count).map(OsStr::from_bytes).collect();
        kept
    };
    if count == 0 {
        return entries;
    }
    let stripped = entries.into_iter().map(|entry| {
        let kind = match entry.kind {
            Kind::HardLink(target) => Kind::HardLink(shorten(&target)),
            kind => kind,
        };
        Entry { path: shorten(&entry.path), kind, ..entry }
    });
    stripped.filter(|entry| !entry.path.as_os_str().is_empty()).collect()
}

#[derive(Default)]
pub struct Listing {
    /// Each with a final slash.
    pub directories: BTreeSet<String>,
    pub files: BTreeSet<String>,
    pub links: BTreeSet<String>,
}

impl Listing {
    pub fn new(entries: &[Entry], format: Format) -> Self {
        let mut listing = Self::default();
        for entry in entries {
            let name = entry.name();
            match entry.kind {
                Kind::Directory => listing.directories.insert(format!("{}/", name.trim_end_matches('/'))),
                Kind::Symlink(_) => listing.links.insert(name),
                _ => {
                    let parent = name.rsplit_once('/').filter(|_| format == Format::Zip);
                    listing.directories.extend(parent.map(|(parent, _)| format!("{parent}/")));
                    listing.files.insert(name)
                }
            };
        }
        listing
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.directories.iter().chain(&self.files).chain(&self.links)
    }

    /// Those with an entry of their own, or else the one that holds everything.
    pub fn top_level_directories(&self) -> Vec<String> {
        let roots: BTreeSet<_> = self.names().filter_map(|name| name.split_inclusive('/').next()).collect();
        let counts =
            |root: &&&str| root.ends_with('/') && (roots.len() == 1 || self.directories.contains(**root));
        roots.iter().filter(counts).map(|root| root.to_string()).collect()
    }

    pub fn to_dict(&self) -> Dict {
        let all = |names: &BTreeSet<String>| Vec::from_iter(names.clone());
        dict! {
            "dirs" => all(&self.directories),
            "files" => all(&self.files),
            "links" => all(&self.links),
            "top_level_dirs" => self.top_level_directories(),
            "top_level_files" => top_level(&self.files),
            "top_level_links" => top_level(&self.links),
        }
    }
}

pub fn top_level(names: &BTreeSet<String>) -> Vec<String> {
    names.iter().filter(|name| !name.contains('/')).cloned().collect()
}
