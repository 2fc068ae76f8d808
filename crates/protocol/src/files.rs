//! Files on their way between a master and a minion.

use serde::{Deserialize, Serialize};

use crate::{Bytes, ContentHash, Environment, FileInfo, ServedPath};

/// The most files that one [`FileQuestion::Bundle`] gets an answer for, beyond its first.
pub const MAX_AHEAD: usize = 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FileQuestion {
    Environments {},
    Listing {
        saltenv: Environment,
        prefix: ServedPath,
    },
    /// A file that a job is waiting for, and others that it will probably need.
    Bundle {
        first: Wanted,
        ahead: Vec<Wanted>,
    },
    Chunk {
        saltenv: Environment,
        path: ServedPath,
        offset: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wanted {
    pub saltenv: Environment,
    pub path: ServedPath,
    /// The content that the minion had last time, which need not be sent again.
    pub held: Option<ContentHash>,
}

/// The answer for one file of a bundle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Delivery {
    Absent {},
    /// The content comes along if it is small and the minion does not hold it.
    Found {
        info: FileInfo,
        content: Option<Bytes>,
    },
    /// It is large or unreadable, so the master does nothing about it until a job is waiting for it.
    Deferred {},
}

/// A part of a file that a minion pushes. The parts come in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    /// Beneath the minion's own folder.
    pub path: ServedPath,
    /// Of the whole file, so that one that is too large is refused at once.
    pub size: u64,
    pub offset: u64,
    pub bytes: Bytes,
    /// Of the whole file. Only the last part has it.
    pub hash: Option<ContentHash>,
}
