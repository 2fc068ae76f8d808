//! The paths in one commit. Links are followed within it, so none can lead to a file of this machine.

use std::collections::BTreeMap;
use std::ops::Bound;

use brine_value::{Error, Result};

use super::objects::{Blob, Objects, run};

const MAX_LINKS: usize = 100;
const MAX_LINK_SIZE: u64 = 4096;

pub(super) enum Entry {
    Directory,
    File { blob: Blob, mode: u32 },
    Link { target: String },
}

pub(crate) struct Tree(BTreeMap<String, Entry>);

impl Tree {
    pub(super) fn read(objects: &Objects, commit: &str) -> Result<Self> {
        let listing = run(&objects.git().args(["ls-tree", "-r", "-t", "-l", "-z", "--full-tree", commit]))?;
        let (mut entries, mut links) = (BTreeMap::new(), Vec::<(&str, Blob)>::new());
        for record in listing.split(|&byte| byte == 0).filter(|record| !record.is_empty()) {
            let Some((fields, path)) = str::from_utf8(record).ok().and_then(|text| text.split_once('\t'))
            else {
                log::warn!(
                    "A file is not served, as its name is not UTF-8: {}",
                    String::from_utf8_lossy(record)
                );
                continue;
            };
            let [mode, kind, object, size] = fields.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            let blob = Blob { object: object.into(), size: size.parse().unwrap_or_default() };
            let entry = match (kind, mode) {
                _ if path.split('/').any(|part| matches!(part, "" | "." | "..")) => continue,
                ("tree", _) => Entry::Directory,
                ("blob", "120000") => {
                    links.extend((blob.size <= MAX_LINK_SIZE).then_some((path, blob)));
                    continue;
                }
                ("blob", "100755") => Entry::File { blob, mode: 0o755 },
                ("blob", _) => Entry::File { blob, mode: 0o644 },
                _ => continue,
            };
            entries.insert(path.to_owned(), entry);
        }
        objects.read_each(&Vec::from_iter(links.iter().map(|(_, blob)| blob)), &mut |index, content| {
            let (path, mut target) = (links[index].0, Vec::new());
            content
                .read_to_end(&mut target)
                .map_err(|cause| Error::io(format_args!("read the link {path}"), cause))?;
            entries.insert(path.to_owned(), Entry::Link { target: String::from_utf8_lossy(&target).into() });
            Ok(())
        })?;
        Ok(Self(entries))
    }

    /// The entries whose paths sort at or after `start`.
    pub(super) fn entries_from(&self, start: &str) -> impl Iterator<Item = (&String, &Entry)> {
        self.0.range::<str, _>((Bound::Included(start), Bound::Unbounded))
    }

    /// The regular file that `path` leads to, with its mode.
    pub(super) fn file(&self, path: &str) -> Option<(&Blob, u32)> {
        match self.0.get(&self.resolve(path)?)? {
            Entry::File { blob, mode } => Some((blob, *mode)),
            _ => None,
        }
    }

    /// `path` with no links in it, unless they leave the commit or go round in a circle.
    pub(super) fn resolve(&self, path: &str) -> Option<String> {
        let (mut ahead, mut behind): (Vec<&str>, Vec<&str>) = (path.rsplit('/').collect(), Vec::new());
        let mut links = 0;
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => _ = behind.pop()?,
                _ => behind.push(part),
            }
            if !behind.is_empty()
                && let Entry::Link { target } = self.0.get(&behind.join("/"))?
            {
                links += 1;
                if target.starts_with('/') || links > MAX_LINKS {
                    return None;
                }
                behind.pop();
                ahead.extend(target.rsplit('/'));
            }
        }
        Some(behind.join("/"))
    }
}
