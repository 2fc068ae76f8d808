//! Proving, before anything is written, that an archive stays within its destination.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use brine_host::resolve_links;
use brine_runtime::prelude::*;

use super::reader::{Entry, Kind};

/// As many as the kernel follows for one path.
const MAX_LINKS: u32 = 40;

/// Plays the extraction through. `removed` is what will have been deleted by then.
pub fn check(entries: &[Entry], destination: &Path, removed: &[PathBuf]) -> Result<()> {
    let root = resolve_links(destination)?;
    let removed = removed.iter().filter_map(|path| Some(root.join(path.strip_prefix(destination).ok()?)));
    let mut tree = Tree { removed: removed.collect(), root, links: HashMap::new(), files: HashSet::new() };
    let refusal = |entry: &Entry, problem: &str| {
        let (name, destination) = (entry.path.display(), destination.display());
        Error::new(ErrorKind::Execution, format!("Refusing to extract to {destination}: '{name}' {problem}"))
    };
    let mut symlinks = Vec::new();
    for entry in entries {
        let place = tree.add(entry).ok_or_else(|| refusal(entry, "would be written outside it"))?;
        match &entry.kind {
            Kind::Symlink(_) => symlinks.push((entry, place)),
            Kind::HardLink(target) if !tree.place(target).is_some_and(|file| tree.files.contains(&file)) => {
                return Err(refusal(entry, "is a hard link to a file that is not in the archive"));
            }
            Kind::File | Kind::HardLink(_) => drop(tree.files.insert(place)),
            Kind::Directory | Kind::Special => {}
        }
    }
    // Where a link leads depends on the links that come after it.
    match symlinks.into_iter().find(|(_, place)| tree.resolve_inside(place).is_none()) {
        Some((entry, _)) => Err(refusal(entry, "is a link that leads outside it")),
        None => Ok(()),
    }
}

/// The destination as it would be after the entries so far.
struct Tree {
    root: PathBuf,
    removed: HashSet<PathBuf>,
    /// The target of each place that is a link, and `None` for each that is known not to be.
    links: HashMap<PathBuf, Option<PathBuf>>,
    /// The regular files that came from the archive.
    files: HashSet<PathBuf>,
}

impl Tree {
    /// Where the entry lands, unless that is outside.
    fn add(&mut self, entry: &Entry) -> Option<PathBuf> {
        let place = self.place(&entry.path)?;
        match &entry.kind {
            Kind::Directory => return self.resolve_inside(&place),
            _ if place == self.root => return None,
            Kind::Symlink(target) => {
                self.files.remove(&place);
                self.links.insert(place.clone(), Some(target.clone()))
            }
            _ => self.links.insert(place.clone(), None),
        };
        Some(place)
    }

    /// What a name in the archive stands for, with all links followed but the last.
    fn place(&mut self, name: &Path) -> Option<PathBuf> {
        if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return None;
        }
        let Some((parent, last)) = name.parent().zip(name.file_name()) else {
            return Some(self.root.clone());
        };
        Some(self.resolve_inside(parent)?.join(last))
    }

    fn resolve_inside(&mut self, path: &Path) -> Option<PathBuf> {
        self.resolve(self.root.clone(), path, &mut 0).filter(|place| place.starts_with(&self.root))
    }

    fn resolve(&mut self, mut place: PathBuf, path: &Path, followed: &mut u32) -> Option<PathBuf> {
        for part in path.components().filter(|part| *part != Component::CurDir) {
            if part == Component::ParentDir {
                place.pop();
                continue;
            }
            place.push(part);
            if let Some(target) = self.link_at(&place) {
                *followed = Some(*followed + 1).filter(|count| *count <= MAX_LINKS)?;
                place.pop();
                place = self.resolve(place, &target, followed)?;
            }
        }
        Some(place)
    }

    fn link_at(&mut self, place: &Path) -> Option<PathBuf> {
        if let Some(known) = self.links.get(place) {
            return known.clone();
        }
        let is_removed = || place.ancestors().any(|ancestor| self.removed.contains(ancestor));
        let target = place.read_link().ok().filter(|_| !is_removed());
        self.links.insert(place.into(), target.clone());
        target
    }
}

#[cfg(test)]
mod tests {
    use brine_host::Access;

    use super::*;

    /// Entries are written `name`, `name/`, `name -> target` or `name == target`.
    fn is_allowed(entries: &[&str]) -> bool {
        let entry = |text: &&str| {
            let (name, kind) = match text.split(' ').collect::<Vec<_>>()[..] {
                [name, "->", target] => (name, Kind::Symlink(target.into())),
                [name, "==", target] => (name, Kind::HardLink(target.into())),
                _ => (*text, if text.ends_with('/') { Kind::Directory } else { Kind::File }),
            };
            Entry { path: name.into(), kind, access: Access::KEEP, modified: None }
        };
        check(&entries.iter().map(entry).collect::<Vec<_>>(), Path::new("/nowhere/app"), &[]).is_ok()
    }

    #[test]
    fn links_within_the_destination_are_allowed() {
        assert!(is_allowed(&["./", "./lib/a", "bin/a -> ../lib/a", "b == lib/a", "l -> lib", "l/c"]));
        assert!(is_allowed(&["a -> /nowhere/app/b", "dangling -> missing"]));
    }

    #[test]
    fn every_way_out_is_refused() {
        let archives: [&[&str]; 11] = [
            &["../a"],
            &["a/../../b"],
            &["/a"],
            &["a -> /elsewhere"],
            &["a -> ../application"],
            &["a -> ..", "a/b", "a -> ."],
            &["b -> a/..", "a -> ."],
            &["a -> .", "a/b -> .."],
            &["a == ../b"],
            &["d/a -> ../b", "c == d/a"],
            &["a -> b", "b -> a"],
        ];
        for entries in archives {
            assert!(!is_allowed(entries), "{entries:?}");
        }
    }
}
