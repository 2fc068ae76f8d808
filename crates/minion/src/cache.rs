//! The master's files on the minion's disk, as `served/HASH/NAME`. The content decides the folder, so
//! environments cannot collide and no file changes under a job; the name keeps its extension.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use brine_config::Config;
use brine_host::{Access, Host, Links, Writer, open_regular, private};
use brine_protocol::ContentHash;
use brine_text::hash::{Algorithm, to_hex};
use brine_text::path::basename;
use brine_value::{Error, Result};
use sha2::{Digest, Sha256};

const KEEP_UNUSED: Duration = Duration::from_secs(7 * 24 * 3600);
const MARK_EVERY: Duration = Duration::from_secs(3600);

/// Takes the next bytes of a file.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

pub(crate) struct Cache {
    root: PathBuf,
    host: Host,
}

impl Cache {
    pub fn new(config: &Config) -> Self {
        Self { root: config.path("cachedir").join("served"), host: Host::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether some file has the place of this content. Only [`Self::find`] looks inside it.
    pub fn has(&self, hash: &ContentHash, served_as: &str) -> bool {
        self.path(hash, served_as).exists()
    }

    /// The name proves nothing: the file may have been edited, or cut short by a power failure.
    pub fn find(&self, hash: &ContentHash, served_as: &str) -> Option<PathBuf> {
        let path = self.path(hash, served_as);
        let found = Algorithm::Sha256.hex_of_reader(open_regular(&path).ok()?.0).ok()?;
        mark_used(path.parent()?);
        (found == **hash).then_some(path)
    }

    /// Keeps what `supply` writes. `None`, and no file, if that is some other content.
    pub fn store(
        &self,
        hash: &ContentHash,
        served_as: &str,
        supply: impl FnOnce(Sink) -> Result<()>,
    ) -> Result<Option<PathBuf>> {
        let (path, mut hasher) = (self.path(hash, served_as), Sha256::new());
        private::create_directory(&self.root)?;
        private::create_directory(&self.root.join(&**hash))?;
        let mut draft = Writer::new(&self.host).draft(&path, Access::PRIVATE_FILE, Links::Keep)?;
        supply(&mut |bytes| {
            hasher.update(bytes);
            let failed =
                |cause| Error::io(format_args!("cache salt://{served_as} in {}", self.root.display()), cause);
            draft.write_all(bytes).map_err(failed)
        })?;
        if to_hex(&hasher.finalize()) != **hash {
            return Ok(None);
        }
        draft.commit_unsynced().map(|()| Some(path))
    }

    fn path(&self, hash: &ContentHash, served_as: &str) -> PathBuf {
        self.root.join(&**hash).join(basename(served_as))
    }

    /// Removes what no job has used for a week.
    pub fn prune(&self) -> Result<()> {
        if !self.root.exists() {
            return Ok(());
        }
        let unreadable = |cause| Error::io(format_args!("read {}", self.root.display()), cause);
        for entry in fs::read_dir(&self.root).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let used = entry.metadata().and_then(|metadata| metadata.modified()).map_err(unreadable)?;
            if used.elapsed().is_ok_and(|idle| idle > KEEP_UNUSED) {
                Writer::new(&self.host).remove(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Spares an entry of the cache for another week. If this fails it is pruned early, and fetched again.
pub(crate) fn mark_used(entry: &Path) {
    let used = fs::metadata(entry).and_then(|metadata| metadata.modified());
    if !used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle < MARK_EVERY)) {
        drop(File::open(entry).and_then(|entry| entry.set_modified(SystemTime::now())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetch(cache: &Cache, expected: &str, sent: &str) -> Option<PathBuf> {
        let hash = ContentHash::new(&Algorithm::Sha256.hex(expected)).unwrap();
        let store = || cache.store(&hash, "app/motd.txt", |write| write(sent.as_bytes())).unwrap();
        cache.find(&hash, "app/motd.txt").or_else(store)
    }

    #[test]
    fn only_the_promised_content_is_kept_and_only_while_it_is_used() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { root: folder.path().join("served"), host: Host::default() };
        assert_eq!(fetch(&cache, "one", "changed meanwhile"), None);
        let (one, two) = (fetch(&cache, "one", "one").unwrap(), fetch(&cache, "two", "two").unwrap());
        assert_eq!(fetch(&cache, "one", "not downloaded again").as_ref(), Some(&one));

        fs::write(&one, "edited").unwrap();
        assert_eq!(fs::read_to_string(fetch(&cache, "one", "one").unwrap()).unwrap(), "one");
        assert_eq!(fs::read_dir(one.parent().unwrap()).unwrap().count(), 1);

        File::open(two.parent().unwrap()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        cache.prune().unwrap();
        assert!(one.exists() && !two.exists());
    }
}
