//! Questions about files, put to a master of either version and answered from one edition of its files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use brine_protocol::files::{Delivery, FileQuestion, Wanted};
use brine_protocol::{Bytes, CHUNK_SIZE, FileInfo, MASTER_TOO_OLD, Reply, Request};
use brine_value::{Error, Result};
use parking_lot::Mutex;

use super::Place;
use crate::Upstream;
use crate::cache::Sink;

const CHUNKS_IN_FLIGHT: usize = 4;

pub(super) struct Channel {
    master: Arc<dyn Upstream>,
    edition: Mutex<Option<u64>>,
    is_old: AtomicBool,
}

impl Channel {
    pub fn new(master: Arc<dyn Upstream>) -> Self {
        Self { master, edition: Mutex::default(), is_old: AtomicBool::new(false) }
    }

    /// Whether the master has turned out to speak only version 1, which has no bundles or editions.
    pub fn is_old(&self) -> bool {
        self.is_old.load(Ordering::Relaxed)
    }

    pub fn ask(&self, question: FileQuestion) -> Result<Reply> {
        log::debug!("Asking the master about files");
        let plain = in_first_version(&question);
        if self.is_old() {
            return self.master.ask(plain);
        }
        let wanted = *self.edition.lock();
        match self.master.ask(Request::Files { edition: wanted, question })? {
            Reply::Files { edition, reply } => {
                if wanted.is_some() && wanted != edition {
                    log::warn!(
                        "The master has lost the git commits that this job began with; it uses newer ones"
                    );
                }
                *self.edition.lock() = edition;
                Ok(*reply)
            }
            Reply::Refused { message } if message == MASTER_TOO_OLD => {
                self.is_old.store(true, Ordering::Relaxed);
                self.master.ask(plain)
            }
            other => other.unexpected(),
        }
    }

    /// The deliveries for `first` and for a leading part of `ahead`, and the master's roots.
    pub fn bundle(&self, first: Wanted, ahead: Vec<Wanted>) -> Result<(Vec<Delivery>, Vec<String>)> {
        match self.ask(FileQuestion::Bundle { first, ahead })? {
            Reply::Bundle { files, roots } => Ok((files, roots)),
            Reply::File { info } => {
                let only = info.map_or(Delivery::Absent {}, |info| Delivery::Found { info, content: None });
                Ok((vec![only], Vec::new()))
            }
            other => other.unexpected(),
        }
    }

    /// Passes the file to `write` in order. Each of a few threads asks for every so-manyth chunk, and holds one.
    pub fn download(&self, place: &Place, info: &FileInfo, write: Sink) -> Result<()> {
        let offsets = (0..info.size).step_by(CHUNK_SIZE);
        if info.size == FileInfo::UNKNOWN_SIZE {
            for offset in offsets {
                let Bytes(chunk) = self.chunk(place, offset)?;
                write(&chunk)?;
                if chunk.len() < CHUNK_SIZE {
                    break;
                }
            }
            return Ok(());
        }
        if info.size <= CHUNK_SIZE as u64 {
            return write(&self.chunk(place, 0)?.0);
        }
        thread::scope(|scope| {
            let mut lanes = Vec::new();
            for lane in 0..CHUNKS_IN_FLIGHT {
                let (sender, chunks) = mpsc::sync_channel(0);
                let mut own = offsets.clone().skip(lane).step_by(CHUNKS_IN_FLIGHT);
                let fetch = move || own.all(|offset| sender.send(self.chunk(place, offset)).is_ok());
                let started = thread::Builder::new().spawn_scoped(scope, fetch);
                started.map_err(|cause| Error::io("start a thread", cause))?;
                lanes.push(chunks);
            }
            lanes.iter().cycle().map_while(|lane| lane.recv().ok()).try_for_each(|chunk| write(&chunk?.0))
        })
    }

    fn chunk(&self, (saltenv, path): &Place, offset: u64) -> Result<Bytes> {
        match self.ask(FileQuestion::Chunk { saltenv: saltenv.clone(), path: path.clone(), offset })? {
            Reply::Chunk { bytes } => Ok(bytes),
            other => other.unexpected(),
        }
    }
}

fn in_first_version(question: &FileQuestion) -> Request {
    match question {
        FileQuestion::Environments {} => Request::Environments {},
        FileQuestion::Listing { saltenv, prefix } => {
            Request::Listing { saltenv: saltenv.clone(), prefix: prefix.clone() }
        }
        FileQuestion::Bundle { first, .. } => {
            Request::File { saltenv: first.saltenv.clone(), path: first.path.clone() }
        }
        FileQuestion::Chunk { saltenv, path, offset } => {
            Request::Chunk { saltenv: saltenv.clone(), path: path.clone(), offset: *offset }
        }
    }
}
