//! The master's files on the minion's disk, as `served/HASH/NAME`. The content decides the folder, so
//! environments cannot collide and no file changes under a job; the name keeps its extension.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use brine_config::Config;
use brine_host::{Access, Host, Links, Writer, open_regular, private, temporary_name};
use brine_protocol::ContentHash;
use brine_text::hash::Algorithm;
use brine_text::path::basename;
use brine_value::{Error, Result};

const KEEP_UNUSED: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) struct Cache {
    root: PathBuf,
    host: Host,
}

impl Cache {
    pub fn new(config: &Config) -> Self {
        Self { root: config.path("cachedir").join("served"), host: Host::default() }
    }

    /// The file with this content, downloaded if need be. `None` if the download is some other content.
    pub fn get(
        &self,
        hash: &ContentHash,
        served_as: &str,
        download: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Option<PathBuf>> {
        let folder = self.root.join(&**hash);
        let path = folder.join(basename(served_as));
        // The name proves nothing: the file may have been damaged or edited since.
        if has_content(&path, hash) {
            // If this fails the file is pruned early, and fetched again.
            drop(File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now())));
            return Ok(Some(path));
        }
        private::create_directory(&self.root)?;
        private::create_directory(&folder)?;
        let (writer, unchecked) = (Writer::new(&self.host), folder.join(temporary_name()));
        let mut draft = writer.draft(&unchecked, Access::PRIVATE_FILE, Links::Keep)?;
        download(&mut draft)?;
        draft.commit()?;
        match has_content(&unchecked, hash) {
            true => writer.rename(&unchecked, &path).map(|()| Some(path)),
            false => writer.remove(&unchecked).map(|_| None),
        }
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

fn has_content(path: &Path, hash: &str) -> bool {
    open_regular(path)
        .is_ok_and(|(file, _)| Algorithm::Sha256.hex_of_reader(file).is_ok_and(|found| found == hash))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetch(cache: &Cache, expected: &str, sent: &str) -> Option<PathBuf> {
        let hash = ContentHash::new(&Algorithm::Sha256.hex(expected)).unwrap();
        cache
            .get(&hash, "app/motd.txt", |file| {
                file.write_all(sent.as_bytes()).map_err(|e| Error::io("write", e))
            })
            .unwrap()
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
