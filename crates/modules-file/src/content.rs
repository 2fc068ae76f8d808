//! The bytes that a file should hold. Those on disk are streamed, so size costs no memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use brine_host::{Access, Links, Writer, open_regular, read_start};
use brine_runtime::prelude::*;
use brine_text::codec;
use brine_text::hash::Algorithm;
use brine_value::limits::MAX_TEXT;

const BLOCK_SIZE: usize = 64 << 10;

/// How much of a file decides whether it is text.
const SAMPLE_SIZE: usize = 512;

pub enum Content {
    Bytes(Vec<u8>),
    File(PathBuf),
    /// A download that is kept nowhere.
    Unnamed(File),
}

impl Content {
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::File(path.into())
    }

    /// A reader from the start, with the size.
    fn open(&self) -> Result<(Box<dyn Read + '_>, u64)> {
        Ok(match self {
            Self::Bytes(bytes) => (Box::new(&bytes[..]), bytes.len() as u64),
            Self::File(path) => {
                let (file, metadata) = open_regular(path)?;
                (Box::new(file), metadata.len())
            }
            Self::Unnamed(file) => {
                let mut file = file;
                let size =
                    file.rewind().and_then(|()| file.metadata()).map_err(|error| self.failure(error))?;
                (Box::new(file), size.len())
            }
        })
    }

    fn failure(&self, error: io::Error) -> Error {
        match self {
            Self::File(path) => Error::io(format_args!("read {}", path.display()), error),
            _ => Error::io("read the download", error),
        }
    }

    /// A name by which a child process can open it.
    pub fn path(&self) -> Result<PathBuf> {
        match self {
            Self::File(path) => open_regular(path).map(|_| path.clone()),
            Self::Unnamed(file) => Ok(format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()),
            Self::Bytes(_) => bail!(Invocation, "These contents are in no file"),
        }
    }

    /// At most the first `limit` bytes.
    pub fn head(&self, limit: usize) -> Result<Cow<'_, [u8]>> {
        if let Self::Bytes(bytes) = self {
            return Ok(bytes.get(..limit).unwrap_or(bytes).into());
        }
        let mut bytes = Vec::new();
        self.open()?.0.take(limit as u64).read_to_end(&mut bytes).map_err(|error| self.failure(error))?;
        Ok(bytes.into())
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        let bytes = self.head(MAX_TEXT + 1)?;
        if bytes.len() > MAX_TEXT {
            bail!(Limit, "Cannot read a file of more than {} MiB whole", MAX_TEXT >> 20);
        }
        Ok(bytes)
    }

    pub fn is_binary(&self) -> Result<bool> {
        Ok(is_binary(&self.head(SAMPLE_SIZE)?))
    }

    pub fn hash(&self, algorithm: Algorithm) -> Result<String> {
        algorithm.hex_of_reader(self.open()?.0).map_err(|error| self.failure(error))
    }

    /// Compares byte for byte.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        if let (Self::Bytes(wanted), Self::File(path)) = (self, other) {
            return Ok(read_start(path, wanted.len() + 1)? == *wanted);
        }
        let ((left, left_size), (right, right_size)) = (self.open()?, other.open()?);
        // Files under /proc claim to be empty.
        if left_size != right_size && left_size != 0 && right_size != 0 {
            return Ok(false);
        }
        let capacity = left_size.clamp(SAMPLE_SIZE as u64, BLOCK_SIZE as u64) as usize;
        let (mut left, mut right) =
            (BufReader::with_capacity(capacity, left), BufReader::with_capacity(capacity, right));
        loop {
            let ours = left.fill_buf().map_err(|error| self.failure(error))?;
            let theirs = right.fill_buf().map_err(|error| other.failure(error))?;
            let length = ours.len().min(theirs.len());
            if length == 0 || ours[..length] != theirs[..length] {
                return Ok(ours == theirs);
            }
            left.consume(length);
            right.consume(length);
        }
    }

    /// Replaces or creates `path` atomically.
    pub fn write(&self, writer: Writer, path: impl AsRef<Path>, access: Access, links: Links) -> Result<()> {
        let mut draft = writer.draft(path, access, links)?;
        match self {
            // Between two plain files, the kernel does the copying.
            Self::File(source) => draft.fill(&mut open_regular(source)?.0)?,
            _ => draft.fill(&mut self.open()?.0)?,
        };
        draft.commit()
    }
}

pub fn is_binary(bytes: &[u8]) -> bool {
    codec::is_binary(bytes.get(..SAMPLE_SIZE).unwrap_or(bytes))
}
