//! Atomic replacement: new contents are written aside, synced, and given the name in one step.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use brine_value::{Error, Result};
use rustix::fs::{AtFlags, CWD, FallocateFlags, fallocate, linkat};
use rustix::io::Errno;

use super::access::descriptor_path;
use super::in_place::is_kernel_setting;
use super::read::require_regular;
use super::{Access, Links, attributes, metadata, resolve_links};
use crate::Writer;

/// A file name that nothing has, and that programs which read a whole folder skip.
pub fn temporary_name() -> String {
    format!(".brine-{:016x}~", fastrand::u64(..))
}

/// The next contents of a file. Nobody else can open them before [`Self::commit`], and dropping the
/// draft leaves no trace.
pub struct Draft {
    file: File,
    target: PathBuf,
    /// Its own name, while it has one. Where the file system allows, it has none until it is complete.
    temporary: Option<PathBuf>,
    access: Access,
    replaces_file: bool,
}

impl Writer<'_> {
    /// Replaces or creates a file atomically, through any links. It keeps its extended attributes,
    /// and its owner and mode unless `access` gives others.
    pub fn replace_file(
        &self,
        path: impl AsRef<Path>,
        contents: impl AsRef<[u8]>,
        access: Access,
    ) -> Result<()> {
        let mut draft = match self.draft(&path, access, Links::Follow) {
            Err(_) if is_kernel_setting(path.as_ref()) => {
                return self.overwrite(path.as_ref(), contents.as_ref());
            }
            draft => draft?,
        };
        draft.fill(&mut contents.as_ref())?;
        draft.commit()
    }

    /// As [`Self::replace_file`], for contents that come in pieces.
    pub fn draft(&self, path: impl AsRef<Path>, access: Access, links: Links) -> Result<Draft> {
        let mut target = path.as_ref().to_owned();
        let mut old = metadata(&target, Links::Keep)?;
        if old.as_ref().is_some_and(|old| old.is_symlink()) {
            old = None;
            if links == Links::Follow {
                target = resolve_links(&target)?;
                old = metadata(&target, Links::Keep)?;
            }
        }
        let access = access.or(match &old {
            Some(old) => require_regular("replace", &target, old).map(|()| Access::of(old))?,
            None => Access { mode: self.children.umask.map(|umask| 0o666 & !umask), ..Access::KEEP },
        });
        let (file, temporary) = create_beside(&target, access).map_err(|error| failure(&target, error))?;
        Ok(Draft { file, target, temporary, access, replaces_file: old.is_some() })
    }
}

pub(super) fn failure(target: &Path, error: io::Error) -> Error {
    Error::io(format_args!("write {}", target.display()), error)
}

fn create_beside(target: &Path, access: Access) -> io::Result<(File, Option<PathBuf>)> {
    let temporary = target.with_file_name(temporary_name());
    let mut options = File::options();
    // Without a mode, the umask and the folder's default ACL decide, as for any new file.
    options.read(true).write(true).mode(if access.mode.is_some() { 0o600 } else { 0o666 });
    match options.clone().custom_flags(libc::O_TMPFILE).open(temporary.with_file_name(".")) {
        Ok(file) => Ok((file, None)),
        Err(_) => Ok((options.create_new(true).open(&temporary)?, Some(temporary))),
    }
}

impl Draft {
    /// Adds all that `reader` gives.
    pub fn fill<R: Read + ?Sized>(&mut self, reader: &mut R) -> Result<u64> {
        io::copy(reader, &mut self.file).map_err(|error| failure(&self.target, error))
    }

    pub fn commit(mut self) -> Result<()> {
        let on_disk = self.seal().and_then(|()| self.file.sync_all());
        on_disk.and_then(|()| self.publish()).map_err(|error| failure(&self.target, error))
    }

    /// As [`Self::commit`], without waiting for the disk. For the thousands of files in an archive.
    pub fn commit_unsynced(mut self) -> Result<()> {
        self.seal().and_then(|()| self.publish()).map_err(|error| failure(&self.target, error))
    }

    /// Writing and changing the owner both clear set-id bits and capabilities, hence the order.
    fn seal(&self) -> io::Result<()> {
        self.access.set_owner_of(&self.file)?;
        if self.replaces_file {
            attributes::carry_over(&self.target, &self.file)?;
        }
        self.access.set_mode_of(&self.file)
    }

    fn publish(&mut self) -> io::Result<()> {
        let temporary = match &self.temporary {
            Some(temporary) => temporary,
            None if !self.replaces_file && self.link_as(&self.target).is_ok() => return Ok(()),
            None => {
                let temporary = self.target.with_file_name(temporary_name());
                self.link_as(&temporary)?;
                self.temporary.insert(temporary)
            }
        };
        match fs::rename(temporary, &self.target) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => self.overwrite_mounted_target(),
            result => result.map(|()| self.temporary = None),
        }
    }

    fn link_as(&self, name: &Path) -> io::Result<()> {
        match linkat(CWD, descriptor_path(&self.file), CWD, name, AtFlags::SYMLINK_FOLLOW) {
            // A chroot may have no /proc.
            Err(Errno::NOENT) => Ok(linkat(&self.file, "", CWD, name, AtFlags::EMPTY_PATH)?),
            result => Ok(result?),
        }
    }

    /// A mount point, such as /etc/hosts in a container, cannot be renamed over. Reserving the room
    /// first means that a full disk still leaves the old contents whole.
    fn overwrite_mounted_target(&mut self) -> io::Result<()> {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let mut target = File::options().write(true).custom_flags(flags).open(&self.target)?;
        let length = self.file.metadata()?.len();
        match fallocate(&target, FallocateFlags::KEEP_SIZE, 0, length.max(1)) {
            Ok(()) | Err(Errno::NOTSUP) => {}
            Err(error) => return Err(error.into()),
        }
        self.access.set_owner_of(&target)?;
        self.access.set_mode_of(&target)?;
        self.file.rewind()?;
        io::copy(&mut self.file, &mut target)?;
        target.set_len(length)?;
        target.sync_all()
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary
            && let Err(error) = fs::remove_file(temporary)
        {
            log::warn!("Cannot remove {}: {error}", temporary.display());
        }
    }
}
