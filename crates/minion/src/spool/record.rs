//! One file of the spool: msgpack, with the version of its format.

use std::io::Write;
use std::path::Path;

use brine_host::{Access, Host, Links, Writer, read_regular};
use brine_protocol::frame::{encode, pack, unpack};
use brine_value::{Error, ErrorKind, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format: u32,
    content: T,
}

pub(super) fn write(path: &Path, content: &impl Serialize) -> Result<()> {
    replace(path, &pack(&Record { format: FORMAT, content })?)
}

/// The file appears whole or not at all.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let host = Host::default();
    let mut draft = Writer::new(&host).draft(path, Access::PRIVATE_FILE, Links::Keep)?;
    draft.write_all(bytes).map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))?;
    draft.commit_unsynced()
}

/// `None` for a file that is missing, or that a power cut has spoiled. One from a newer Brine is an error.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_regular(path).map_or(Ok(None), |bytes| decode(path, &bytes))
}

/// One entry of a journal: a record, after its length.
pub(super) fn frame(content: &impl Serialize) -> Result<Vec<u8>> {
    encode(&Record { format: FORMAT, content })
}

/// Each entry with its size, up to any that a crash has spoiled.
pub(super) fn read_journal<T: DeserializeOwned>(path: &Path) -> Result<Vec<(T, usize)>> {
    let (bytes, mut entries) = (read_regular(path).unwrap_or_default(), Vec::new());
    let mut rest = &bytes[..];
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((record, after)) = after.split_at_checked(u32::from_be_bytes(*length) as usize)
        && let Some(content) = decode(path, record)?
    {
        entries.push((content, rest.len() - after.len()));
        rest = after;
    }
    Ok(entries)
}

fn decode<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<Option<T>> {
    if let Ok(Record::<IgnoredAny> { format: newer, .. }) = unpack(bytes)
        && newer > FORMAT
    {
        let message = format!("{} is in format {newer}, and this Brine knows {FORMAT}", path.display());
        return Err(
            Error::new(ErrorKind::Config, message).with_hint("upgrade Brine; the spool has not been changed")
        );
    }
    Ok(unpack::<Record<T>>(bytes).ok().map(|record| record.content))
}
