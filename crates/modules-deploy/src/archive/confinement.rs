//! Proving, before anything is written, that an archive stays within its destination.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use brine_host::resolve_links;
use brine_runtime::prelude::*;

use super::reader::{Entry, Kind};

/// As many as the kernel follows for one path.
const MAX_LINKS: u32 = 40;

const WRITTEN_OUTSIDE: &str = "would be written outside it";

/// Plays the extraction through. Links may lead anywhere, but nothing is written through one that leads out.
///
/// `removed` is what will have been deleted by then, and `chowned` a path whose owner is set afterwards.
pub fn check(
    entries: &[Entry],
    destination: &Path,
    removed: &[PathBuf],
    chowned: Option<&Path>,
) -> Result<()> {
    let root = resolve_links(destination)?;
    let removed = removed.iter().filter_map(|path| Some(root.join(path.strip_prefix(destination).ok()?)));
    let mut tree = Tree { removed: removed.collect(), root, ..Tree::default() };
    let refusal = |name: &Path, problem: &str| {
        let (name, destination) = (name.display(), destination.display());
        Error::new(ErrorKind::Execution, format!("Refusing to extract to {destination}: '{name}' {problem}"))
    };
    let chowned = chowned.and_then(|path| path.strip_prefix(destination).ok());
    let chowned = chowned.filter(|name| tree.place(name).is_some());
    for entry in entries {
        let place = tree.add(entry).ok_or_else(|| refusal(&entry.path, WRITTEN_OUTSIDE))?;
        match &entry.kind {
            Kind::HardLink(target) if !tree.place(target).is_some_and(|file| tree.files.contains(&file)) => {
                return Err(refusal(&entry.path, "is a hard link to a file that is not in the archive"));
            }
            Kind::File | Kind::HardLink(_) => drop(tree.files.insert(place)),
            Kind::Directory | Kind::Symlink(_) | Kind::Special => {}
        }
    }
    // Folders get their owners, modes and times last, when later links may have moved them.
    let mut directories = entries.iter().filter(|entry| entry.kind == Kind::Directory);
    if let Some(moved) = directories.find(|entry| tree.resolve_inside(&entry.path).is_none()) {
        return Err(refusal(&moved.path, WRITTEN_OUTSIDE));
    }
    match chowned.filter(|name| tree.place(name).is_none()) {
        Some(name) => Err(refusal(name, "is named by 'enforce_ownership_on', and would lie outside it")),
        None => Ok(()),
    }
}

/// The destination as it would be after the entries so far.
#[derive(Default)]
struct Tree {
    root: PathBuf,
    removed: HashSet<PathBuf>,
    /// The target of each place that is a link, and `None` for each that is known not to be.
    links: HashMap<PathBuf, Option<PathBuf>>,
    /// The regular files that came from the archive.
    files: HashSet<PathBuf>,
    /// Links that led out and were replaced. Some options of `tar` and `unzip` would keep them.
    barred: HashSet<PathBuf>,
}

impl Tree {
    /// Where the entry lands, unless that is outside.
    fn add(&mut self, entry: &Entry) -> Option<PathBuf> {
        let place = self.place(&entry.path)?;
        let resolved = self.resolve_inside(&place);
        if resolved.is_none() {
            self.barred.insert(place.clone());
        }
        match &entry.kind {
            Kind::Directory => return resolved,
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
            if self.barred.contains(&place) {
                return None;
            }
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
        check(&entries.iter().map(entry).collect::<Vec<_>>(), Path::new("/nowhere/app"), &[], None).is_ok()
    }

    #[test]
    fn links_may_lead_anywhere() {
        assert!(is_allowed(&["./", "./lib/a", "bin/a -> ../lib/a", "b == lib/a", "l -> lib", "l/c"]));
        assert!(is_allowed(&["a -> /nowhere/app/b", "dangling -> missing"]));
        assert!(is_allowed(&[
            "bin/",
            "bin/python -> /usr/bin/python3",
            "up -> ../other",
            "a -> b",
            "b -> a"
        ]));
        assert!(is_allowed(&["a -> /elsewhere", "a -> /further", "a"]));
    }

    #[test]
    fn every_way_out_is_refused() {
        let archives: [&[&str]; 15] = [
            &["../a"],
            &["a/../../b"],
            &["/a"],
            &["a -> /elsewhere", "a/b"],
            &["a -> /elsewhere", "a/"],
            &["a -> ../application", "a/b -> c"],
            &["a -> ..", "a/b", "a -> ."],
            &["a -> ..", "a -> .", "a/b"],
            &["a -> .", "a/b/", "a -> /elsewhere"],
            &["b -> a/..", "a -> .", "b/c"],
            &["a -> .", "a/b -> ..", "b/c"],
            &["a == ../b"],
            &["d/a -> ../b", "c == d/a"],
            &["a -> /elsewhere", "c == a/b"],
            &["a -> b", "b -> a", "a/c"],
        ];
        for entries in archives {
            assert!(!is_allowed(entries), "{entries:?}");
        }
    }
}
