//! Looking at files without ever waiting on one.

use std::fs::{self, File, FileType, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use brine_value::limits::MAX_TEXT;
use brine_value::{Error, Result, bail};

use rustix::buffer::spare_capacity;

use super::{Links, temporary_name};

/// The kernel's own bound on links that lead to links.
const MAX_LINKS: usize = 40;

/// What is at `path`, or `None` if nothing is.
pub fn metadata(path: impl AsRef<Path>, links: Links) -> Result<Option<Metadata>> {
    let path = path.as_ref();
    let found = if links == Links::Follow { fs::metadata(path) } else { fs::symlink_metadata(path) };
    match found {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR)) => Ok(None),
        Err(error) => Err(Error::io(format_args!("look at {}", path.display()), error)),
    }
}

/// A kind of file in plain words: `a FIFO`.
pub fn describe_kind(kind: FileType) -> &'static str {
    match kind {
        _ if kind.is_file() => "a regular file",
        _ if kind.is_dir() => "a directory",
        _ if kind.is_symlink() => "a symbolic link",
        _ if kind.is_fifo() => "a FIFO",
        _ if kind.is_socket() => "a socket",
        _ => "a device",
    }
}

pub(super) fn require_regular(verb: &str, path: &Path, metadata: &Metadata) -> Result<()> {
    if !metadata.is_file() {
        let kind = describe_kind(metadata.file_type());
        bail!(Os, "Cannot {verb} {}: it is {kind}, not a regular file", path.display());
    }
    Ok(())
}

/// Opens a regular file for reading, through any links. A FIFO or a device is refused at once.
pub fn open_regular(path: impl AsRef<Path>) -> Result<(File, Metadata)> {
    let path = path.as_ref();
    let failed = |error| Error::io(format_args!("read {}", path.display()), error);
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)
        .map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    require_regular("read", path, &metadata)?;
    Ok((file, metadata))
}

/// The whole of a regular file; see [`open_regular`].
pub fn read_regular(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    let path = path.as_ref();
    let (file, metadata) = open_regular(path)?;
    if metadata.len() <= MAX_TEXT as u64 {
        let bytes = read_opened(path, file, metadata.len(), MAX_TEXT + 1)?;
        if bytes.len() <= MAX_TEXT {
            return Ok(bytes);
        }
    }
    bail!(Limit, "Cannot read {} whole: it is larger than {} MiB", path.display(), MAX_TEXT >> 20)
}

/// At most the first `limit` bytes of a regular file.
pub fn read_start(path: impl AsRef<Path>, limit: usize) -> Result<Vec<u8>> {
    let (file, metadata) = open_regular(&path)?;
    read_opened(path.as_ref(), file, metadata.len(), limit)
}

fn read_opened(path: &Path, file: File, size: u64, limit: usize) -> Result<Vec<u8>> {
    let failed = |error| Error::io(format_args!("read {}", path.display()), error);
    let mut bytes = Vec::new();
    // Files under /proc claim to be empty. In others, a read that stops at the stated size has met the end.
    if size > 0 && size < limit as u64 {
        bytes.reserve_exact(size as usize + 1);
        let length = rustix::io::retry_on_intr(|| rustix::io::read(&file, spare_capacity(&mut bytes)));
        if length.map_err(|errno| failed(errno.into()))? as u64 == size {
            return Ok(bytes);
        }
    }
    file.take(limit.saturating_sub(bytes.len()) as u64).read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

/// Python's `os.path.realpath`: every link is resolved, and what does not exist is kept as written.
pub fn resolve_links(path: impl AsRef<Path>) -> Result<PathBuf> {
    let path = path.as_ref();
    let failed = |error| Error::io(format_args!("resolve {}", path.display()), error);
    let mut rest = std::path::absolute(path).map_err(failed)?;
    let (mut resolved, mut links) = (PathBuf::new(), 0);
    loop {
        let mut components = rest.components();
        let Some(component) = components.next() else { return Ok(resolved) };
        let mut next = PathBuf::new();
        if component == Component::ParentDir {
            resolved.pop();
        } else if component != Component::CurDir {
            resolved.push(component);
            if let Ok(target) = fs::read_link(&resolved) {
                resolved.pop();
                next = target;
                links += 1;
            }
        }
        if links > MAX_LINKS {
            return Err(failed(io::Error::from_raw_os_error(libc::ELOOP)));
        }
        rest = next.join(components.as_path());
    }
}

/// Room on disk that has no name and vanishes when it is closed, so a dry run may use it too.
pub fn scratch_file(directory: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).mode(0o600);
    let unnamed = options.clone().custom_flags(libc::O_TMPFILE).open(directory);
    let file = unnamed.or_else(|_| {
        let path = directory.join(temporary_name());
        let file = options.create_new(true).open(&path)?;
        fs::remove_file(path).map(|()| file)
    });
    file.map_err(|error| Error::io(format_args!("make a temporary file in {}", directory.display()), error))
}

/// Takes a leading `~/` for the home of the account that Brine runs as.
pub fn expand_home(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_to_its_end_whatever_size_it_states() {
        let own = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
        for path in [own, "/proc/version", "/sys/devices/system/cpu/online"] {
            let whole = fs::read(path).unwrap();
            assert_eq!(read_regular(path).unwrap(), whole, "{path}");
            assert_eq!(read_start(path, whole.len() + 1).unwrap(), whole, "{path}");
            assert_eq!(read_start(path, 1).unwrap(), whole[..1], "{path}");
        }
    }
}
