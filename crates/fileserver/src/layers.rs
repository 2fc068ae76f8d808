//! Several file servers as one.

use std::collections::BTreeSet;
use std::sync::Arc;

use brine_runtime::{Edition, FileServer, Listing, ServedFile};
use brine_value::Result;

/// A file comes from the first that has it. At most one of them has editions.
pub struct Layers(pub Vec<Arc<dyn FileServer>>);

impl FileServer for Layers {
    fn environments(&self) -> Result<Vec<String>> {
        let mut names = BTreeSet::new();
        for layer in &self.0 {
            names.extend(layer.environments()?);
        }
        Ok(names.into_iter().collect())
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<ServedFile>> {
        self.0.iter().find_map(|layer| layer.fetch(saltenv, path).transpose()).transpose()
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let mut all = Listing::default();
        for layer in &self.0 {
            let Listing { files, directories, empty_directories, symlinks } = layer.list(saltenv, prefix)?;
            all.files.extend(files);
            all.directories.extend(directories);
            all.empty_directories.extend(empty_directories);
            all.symlinks.extend(symlinks);
        }
        for paths in [&mut all.files, &mut all.directories, &mut all.empty_directories] {
            paths.sort();
            paths.dedup();
        }
        all.symlinks.sort_by(|one, other| one.0.cmp(&other.0));
        all.symlinks.dedup_by(|later, first| later.0 == first.0);
        Ok(all)
    }

    fn is_within_reach(&self, saltenv: &str, path: &str, bytes: u64) -> bool {
        self.0.iter().all(|layer| layer.is_within_reach(saltenv, path, bytes))
    }

    fn edition(&self, wanted: Option<u64>) -> Result<Option<Edition>> {
        for (position, layer) in self.0.iter().enumerate() {
            if let Some((number, fixed)) = layer.edition(wanted)? {
                let mut layers = self.0.clone();
                layers[position] = fixed;
                return Ok(Some((number, Arc::new(Self(layers)))));
            }
        }
        Ok(None)
    }
}
