//! The few changes that are made to a file itself, and not to a replacement for it.

use std::fs::{File, OpenOptions};
use std::io::{IsTerminal, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use brine_value::{Error, Result, bail};
use rustix::fs::{IFlags, ioctl_setflags};

use super::draft::failure;
use super::read::require_regular;
use super::{open_regular, resolve_links};
use crate::Writer;

/// Such a file can be written, but no other can take its place.
pub(super) fn is_kernel_setting(path: &Path) -> bool {
    resolve_links(path).is_ok_and(|path| path.starts_with("/proc") || path.starts_with("/sys"))
}

fn open_without_waiting(path: &Path, options: &mut OpenOptions) -> Result<File> {
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path).map_err(|error| failure(path, error))
}

/// The file, with its size.
fn open(path: &Path, options: &mut OpenOptions) -> Result<(File, u64)> {
    let file = open_without_waiting(path, options)?;
    let metadata = file.metadata().map_err(|error| failure(path, error))?;
    require_regular("write", path, &metadata)?;
    Ok((file, metadata.len()))
}

impl Writer<'_> {
    pub(super) fn overwrite(&self, path: &Path, contents: &[u8]) -> Result<()> {
        let (mut file, _) = open(path, File::options().write(true).truncate(true))?;
        file.write_all(contents).map_err(|error| failure(path, error))
    }

    /// Adds to an existing file in one write, so that other programs may be adding to it too.
    /// If the disk fills, the part that fitted is taken back.
    pub fn append(&self, path: impl AsRef<Path>, more: &[u8]) -> Result<()> {
        let path = path.as_ref();
        let (mut file, size) = open(path, File::options().append(true))?;
        file.write_all(more)
            .or_else(|error| file.set_len(size).and(Err(error)))
            .map_err(|error| failure(path, error))
    }

    /// Writes over part of an existing file.
    pub fn write_at(&self, path: impl AsRef<Path>, offset: u64, bytes: &[u8]) -> Result<()> {
        let path = path.as_ref();
        let (file, _) = open(path, File::options().write(true))?;
        file.write_all_at(bytes, offset).and_then(|()| file.sync_data()).map_err(|error| failure(path, error))
    }

    /// Fails, and does not wait, if the terminal takes no more.
    pub fn write_to_terminal(&self, path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let path = path.as_ref();
        let mut terminal = open_without_waiting(path, File::options().write(true))?;
        if !terminal.is_terminal() {
            bail!(Invocation, "{} is not a terminal", path.display());
        }
        terminal.write_all(bytes).map_err(|error| failure(path, error))
    }

    pub fn truncate(&self, path: impl AsRef<Path>, size: u64) -> Result<()> {
        let path = path.as_ref();
        open(path, File::options().write(true))?.0.set_len(size).map_err(|error| failure(path, error))
    }

    /// Sets the flags that `chattr` does.
    pub fn set_flags(&self, path: impl AsRef<Path>, flags: u32) -> Result<()> {
        let path = path.as_ref();
        ioctl_setflags(open_regular(path)?.0, IFlags::from_bits_retain(flags))
            .map_err(|error| Error::io(format_args!("change the attributes of {}", path.display()), error))
    }
}
