//! The hashes of served files, remembered for as long as each file stays as it is.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;

use brine_protocol::ContentHash;
use brine_text::hash::Algorithm;
use parking_lot::Mutex;

const MAX_REMEMBERED: usize = 200_000;
/// A file changed this lately could change again without its times moving.
const SETTLING_SECONDS: i64 = 2;

type Inode = (u64, u64);
/// The size and the change time. Unlike the modification time, that cannot be set back.
type Version = (u64, i64, i64);

#[derive(Default)]
pub(super) struct Hashes(Mutex<HashMap<Inode, (Version, ContentHash)>>);

impl Hashes {
    pub fn recall(&self, metadata: &Metadata) -> Option<ContentHash> {
        let (inode, version) = identify(metadata);
        self.0.lock().get(&inode).filter(|(known, _)| *known == version).map(|(_, hash)| hash.clone())
    }

    /// Hashes the content of the file that `metadata` has just described.
    pub fn learn(&self, metadata: &Metadata, content: impl Read) -> io::Result<ContentHash> {
        let is_settled = metadata.ctime() + SETTLING_SECONDS < crate::now();
        let hash = ContentHash::from_digest(&Algorithm::Sha256.hex_of_reader(content)?);
        if is_settled {
            let (mut known, (inode, version)) = (self.0.lock(), identify(metadata));
            if known.len() >= MAX_REMEMBERED {
                known.clear();
            }
            known.insert(inode, (version, hash.clone()));
        }
        Ok(hash)
    }
}

fn identify(metadata: &Metadata) -> (Inode, Version) {
    ((metadata.dev(), metadata.ino()), (metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
}
