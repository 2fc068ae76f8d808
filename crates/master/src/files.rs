//! Serves `salt://` files. A minion asks for a file's hash, and for its chunks only if it lacks that content.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_host::open_regular;
use brine_protocol::{Bytes, CHUNK_SIZE, ContentHash, Environment, FileInfo, Reply, ServedPath};
use brine_runtime::{FileServer, Listing};
use brine_text::hash::Algorithm;
use brine_value::{Error, Result, bail};

use crate::pool::Pool;

const POOL_SIZE: usize = 16;
const STACK_SIZE: usize = 2 << 20;
/// A smaller file is hashed each time.
const REMEMBERED_FROM_SIZE: u64 = 256 << 10;
const MAX_REMEMBERED: usize = 10_000;
/// A file changed this lately could change again without its times moving.
const SETTLING_SECONDS: i64 = 2;

pub(crate) struct Files {
    pool: Pool,
    source: Arc<Source>,
}

struct Source {
    server: Arc<dyn FileServer>,
    hashes: Mutex<HashMap<Version, ContentHash>>,
}

/// One state of one file. Unlike the modification time, the change time cannot be set back.
#[derive(PartialEq, Eq, Hash)]
struct Version {
    device: u64,
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Version {
    /// `None` for a file whose hash is not worth remembering, or not safe to.
    fn of(metadata: &Metadata) -> Option<Self> {
        let is_settled = metadata.ctime() + SETTLING_SECONDS < jiff::Timestamp::now().as_second();
        (is_settled && metadata.len() >= REMEMBERED_FROM_SIZE).then(|| Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

impl Files {
    pub fn new(server: Arc<dyn FileServer>) -> Self {
        let source = Arc::new(Source { server, hashes: Mutex::default() });
        Self { pool: Pool::new("files", POOL_SIZE, STACK_SIZE), source }
    }

    pub async fn environments(&self) -> Result<Reply> {
        self.serve(|source| Ok(Reply::Environments { names: source.server.environments()? })).await
    }

    pub async fn listing(&self, saltenv: Environment, prefix: ServedPath) -> Result<Reply> {
        self.serve(move |source| {
            let Listing { files, directories, empty_directories, symlinks } =
                source.server.list(&saltenv, &prefix)?;
            Ok(Reply::Listing { files, directories, empty_directories, symlinks })
        })
        .await
    }

    pub async fn describe(&self, saltenv: Environment, path: ServedPath) -> Result<Reply> {
        self.serve(move |source| Ok(Reply::File { info: source.describe(&saltenv, &path)? })).await
    }

    pub async fn chunk(&self, saltenv: Environment, path: ServedPath, offset: u64) -> Result<Reply> {
        self.serve(move |source| Ok(Reply::Chunk { bytes: source.chunk(&saltenv, &path, offset)? })).await
    }

    async fn serve(&self, work: impl FnOnce(&Source) -> Result<Reply> + Send + 'static) -> Result<Reply> {
        let source = self.source.clone();
        self.pool.run(move || work(&source)).await
    }
}

impl Source {
    fn describe(&self, saltenv: &str, path: &str) -> Result<Option<FileInfo>> {
        let Some(served) = self.server.fetch(saltenv, path)? else { return Ok(None) };
        let (file, metadata) = open_regular(&served.local_path)?;
        let info = |hash| Ok(Some(FileInfo { hash, size: metadata.len(), mode: served.mode }));
        let version = Version::of(&metadata);
        if let Some(hash) = version.as_ref().and_then(|version| self.hashes().get(version).cloned()) {
            return info(hash);
        }
        let hash = Algorithm::Sha256.hex_of_reader(file).map_err(|cause| unreadable(path, cause))?;
        let hash = ContentHash::new(&hash)?;
        if let Some(version) = version {
            let mut hashes = self.hashes();
            if hashes.len() >= MAX_REMEMBERED {
                hashes.clear();
            }
            hashes.insert(version, hash.clone());
        }
        info(hash)
    }

    fn chunk(&self, saltenv: &str, path: &str, offset: u64) -> Result<Bytes> {
        let Some(served) = self.server.fetch(saltenv, path)? else {
            bail!(NotFound, "salt://{path} was removed while it was being fetched");
        };
        let (mut file, _) = open_regular(&served.local_path)?;
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset))
            .and_then(|_| file.take(CHUNK_SIZE as u64).read_to_end(&mut bytes))
            .map_err(|cause| unreadable(path, cause))?;
        Ok(Bytes(bytes.into()))
    }

    fn hashes(&self) -> MutexGuard<'_, HashMap<Version, ContentHash>> {
        self.hashes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unreadable(path: &str, cause: std::io::Error) -> Error {
    Error::io(format_args!("read salt://{path} on the master"), cause)
}
