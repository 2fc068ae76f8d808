//! One file of the spool: msgpack, with the version of its format.

use std::io::Write;
use std::path::Path;

use brine_host::{Access, Host, Links, Writer, read_regular};
use brine_protocol::frame::{pack, unpack};
use brine_value::{Error, ErrorKind, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format: u32,
    content: T,
}

/// The file appears whole or not at all.
pub(super) fn write(path: &Path, content: &impl Serialize) -> Result<()> {
    let host = Host::default();
    let mut draft = Writer::new(&host).draft(path, Access::PRIVATE_FILE, Links::Keep)?;
    let written = draft.write_all(&pack(&Record { format: FORMAT, content })?);
    written.map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))?;
    draft.commit_unsynced()
}

/// `None` for a file that is missing, or that a power cut has spoiled. One from a newer Brine is an error.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Ok(bytes) = read_regular(path) else { return Ok(None) };
    if let Ok(Record::<IgnoredAny> { format: newer, .. }) = unpack(&bytes)
        && newer > FORMAT
    {
        let message = format!("{} is in format {newer}, and this Brine knows {FORMAT}", path.display());
        return Err(
            Error::new(ErrorKind::Config, message).with_hint("upgrade Brine; the spool has not been changed")
        );
    }
    Ok(unpack::<Record<T>>(&bytes).ok().map(|record| record.content))
}
