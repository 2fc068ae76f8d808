//! Serves `salt://` files: small ones in bundles, large ones in chunks, and neither if the minion holds them.

mod hashes;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use brine_host::open_regular;
use brine_protocol::files::{Delivery, FileQuestion, MAX_AHEAD, Wanted};
use brine_protocol::{Bytes, CHUNK_SIZE, Environment, FileInfo, Reply, ServedPath};
use brine_runtime::{FileServer, Listing, Node};
use brine_value::{Error, Result, bail};
use tokio::sync::Semaphore;

use self::hashes::Hashes;
use crate::pool::in_place;

const MAX_AT_ONCE: usize = 16;
/// A larger file travels in chunks, and is hashed only for a job that is waiting for it.
const MAX_BUNDLED_SIZE: u64 = 256 << 10;

pub struct Files {
    places: Semaphore,
    server: Arc<dyn FileServer>,
    shared: Arc<Shared>,
}

struct Shared {
    hashes: Hashes,
    /// The folders of `file_roots`.
    roots: Vec<String>,
}

/// One edition of the files, for one request.
struct Source {
    server: Arc<dyn FileServer>,
    shared: Arc<Shared>,
}

impl Files {
    pub fn new(node: &Node) -> Self {
        let roots = node.config.file_roots().into_iter().flat_map(|(_, roots)| roots);
        let fixed_part = |root: &str| root.split("__env__").next().unwrap_or_default().to_owned();
        let roots = roots.map(|root| fixed_part(&root.to_string_lossy())).collect();
        let shared = Arc::new(Shared { hashes: Hashes::default(), roots });
        Self { places: Semaphore::new(MAX_AT_ONCE), server: node.files.clone(), shared }
    }

    /// Answers from the newest edition, as version 1 of the protocol does.
    pub async fn answer(&self, question: FileQuestion) -> Result<Reply> {
        Ok(self.serve(None, move |source| source.answer(question)).await?.1)
    }

    pub async fn answer_from(&self, edition: Option<u64>, question: FileQuestion) -> Result<Reply> {
        let (edition, reply) = self.serve(edition, move |source| source.answer(question)).await?;
        Ok(Reply::Files { edition, reply: Box::new(reply) })
    }

    /// As [`Self::answer_from`], on the calling thread.
    pub fn answer_here(&self, wanted: Option<u64>, question: FileQuestion) -> Result<Reply> {
        let (edition, source) = Source::open(self.server.clone(), self.shared.clone(), wanted)?;
        Ok(Reply::Files { edition, reply: Box::new(source.answer(question)?) })
    }

    pub async fn describe(&self, saltenv: Environment, path: ServedPath) -> Result<Reply> {
        let describe = move |source: &Source| {
            Ok(match source.deliver(&Wanted { saltenv, path, held: None }, true)? {
                Delivery::Found { info, .. } => Reply::File { info: Some(info) },
                _ => Reply::File { info: None },
            })
        };
        Ok(self.serve(None, describe).await?.1)
    }

    /// The hash of any file on this machine, which is read only if it has changed. It blocks.
    pub(crate) fn hash_of(&self, path: &std::path::Path) -> Result<brine_protocol::ContentHash> {
        let ((file, metadata), hashes) = (open_regular(path)?, &self.shared.hashes);
        let hash = hashes.recall(&metadata).map_or_else(|| hashes.learn(&metadata, file), Ok);
        hash.map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))
    }

    async fn serve(
        &self,
        wanted: Option<u64>,
        work: impl FnOnce(&Source) -> Result<Reply>,
    ) -> Result<(Option<u64>, Reply)> {
        let _place = self.places.acquire().await;
        in_place(|| {
            let (edition, source) = Source::open(self.server.clone(), self.shared.clone(), wanted)?;
            Ok((edition, work(&source)?))
        })
    }
}

impl Source {
    fn open(
        server: Arc<dyn FileServer>,
        shared: Arc<Shared>,
        wanted: Option<u64>,
    ) -> Result<(Option<u64>, Self)> {
        let (edition, fixed) = server.edition(wanted)?.unzip();
        Ok((edition, Self { server: fixed.unwrap_or(server), shared }))
    }

    fn answer(&self, question: FileQuestion) -> Result<Reply> {
        Ok(match question {
            FileQuestion::Environments {} => Reply::Environments { names: self.server.environments()? },
            FileQuestion::Listing { saltenv, prefix } => {
                let Listing { files, directories, empty_directories, symlinks } =
                    self.server.list(&saltenv, &prefix)?;
                Reply::Listing { files, directories, empty_directories, symlinks }
            }
            FileQuestion::Bundle { first, ahead } => {
                Reply::Bundle { files: self.bundle(&first, &ahead)?, roots: self.shared.roots.clone() }
            }
            FileQuestion::Chunk { saltenv, path, offset } => {
                Reply::Chunk { bytes: self.chunk(&saltenv, &path, offset)? }
            }
        })
    }

    /// Stops early once it holds a chunk's worth of content.
    fn bundle(&self, first: &Wanted, ahead: &[Wanted]) -> Result<Vec<Delivery>> {
        let (mut files, mut size) = (vec![self.deliver(first, true)?], 0);
        for wanted in ahead.iter().take(MAX_AHEAD) {
            if let Some(Delivery::Found { content: Some(content), .. }) = files.last() {
                size += content.0.len();
            }
            if size >= CHUNK_SIZE {
                break;
            }
            files.push(self.deliver(wanted, false).unwrap_or(Delivery::Deferred {}));
        }
        Ok(files)
    }

    fn deliver(&self, Wanted { saltenv, path, held }: &Wanted, is_awaited: bool) -> Result<Delivery> {
        let limit = if is_awaited { u64::MAX } else { MAX_BUNDLED_SIZE };
        if !self.server.is_within_reach(saltenv, path, limit) {
            return Ok(Delivery::Deferred {});
        }
        let Some(served) = self.server.fetch(saltenv, path)? else { return Ok(Delivery::Absent {}) };
        let (file, metadata) = open_regular(&served.local_path)?;
        let (hashes, is_small) = (&self.shared.hashes, metadata.len() <= MAX_BUNDLED_SIZE);
        let found = |hash, size, content| {
            Ok(Delivery::Found { info: FileInfo { hash, size, mode: served.mode }, content })
        };
        match hashes.recall(&metadata) {
            Some(hash) if !is_small || held.as_ref() == Some(&hash) => found(hash, metadata.len(), None),
            _ if is_small => {
                let content = read(&file, path, metadata.len())?;
                let hash = hashes.learn(&metadata, &*content.0).map_err(|cause| unreadable(path, cause))?;
                let (size, is_held) = (content.0.len() as u64, held.as_ref() == Some(&hash));
                found(hash, size, (!is_held).then_some(content))
            }
            _ if is_awaited => {
                let hash = hashes.learn(&metadata, file).map_err(|cause| unreadable(path, cause))?;
                found(hash, metadata.len(), None)
            }
            _ => Ok(Delivery::Deferred {}),
        }
    }

    fn chunk(&self, saltenv: &str, path: &str, offset: u64) -> Result<Bytes> {
        let Some(served) = self.server.fetch(saltenv, path)? else {
            bail!(NotFound, "salt://{path} was removed while it was being fetched");
        };
        let (mut file, metadata) = open_regular(&served.local_path)?;
        file.seek(SeekFrom::Start(offset)).map_err(|cause| unreadable(path, cause))?;
        read(&file, path, metadata.len().saturating_sub(offset).min(CHUNK_SIZE as u64))
    }
}

fn read(file: &File, path: &str, length: u64) -> Result<Bytes> {
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut bytes).map_err(|cause| unreadable(path, cause))?;
    Ok(Bytes(bytes.into()))
}

fn unreadable(path: &str, cause: std::io::Error) -> Error {
    Error::io(format_args!("read salt://{path} on the master"), cause)
}
