//! Owners and modes.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use brine_value::{Error, Result};
use rustix::fs::{AtFlags, Gid, Uid};

use crate::Writer;

/// What to do when the last part of a path is a symbolic link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    Follow,
    /// Act on the link itself.
    Keep,
}

impl Links {
    pub fn follow_if(follow: bool) -> Self {
        if follow { Self::Follow } else { Self::Keep }
    }
}

/// The owner and mode that a file should have. What is left out stays as it is, or is the system's
/// default for a new file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub user: Option<u32>,
    pub group: Option<u32>,
    pub mode: Option<u32>,
}

impl Access {
    pub const KEEP: Self = Self { user: None, group: None, mode: None };
    pub const PRIVATE_FILE: Self = Self::mode(0o600);
    pub const PRIVATE_DIRECTORY: Self = Self::mode(0o700);

    pub const fn mode(mode: u32) -> Self {
        Self { mode: Some(mode), ..Self::KEEP }
    }

    pub fn of(metadata: &Metadata) -> Self {
        Self { user: Some(metadata.uid()), group: Some(metadata.gid()), mode: Some(metadata.mode() & 0o7777) }
    }

    /// Fills in what is left out.
    pub fn or(self, other: Self) -> Self {
        Self {
            user: self.user.or(other.user),
            group: self.group.or(other.group),
            mode: self.mode.or(other.mode),
        }
    }

    /// Works on any descriptor, `O_PATH` included. Asking for the present owner needs no privilege.
    pub(super) fn set_owner_of(self, file: &File) -> io::Result<()> {
        let now = file.metadata()?;
        // The largest id means "no change" to the kernel.
        let user = self.user.filter(|&id| id != now.uid() && id != u32::MAX).map(Uid::from_raw);
        let group = self.group.filter(|&id| id != now.gid() && id != u32::MAX).map(Gid::from_raw);
        if user.is_some() || group.is_some() {
            rustix::fs::chownat(file, "", user, group, AtFlags::EMPTY_PATH)?;
        }
        Ok(())
    }

    pub(super) fn set_mode_of(self, file: &File) -> io::Result<()> {
        self.mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode)))
    }
}

/// A path that names the open file itself, whatever has become of its own name.
pub(super) fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

impl Writer<'_> {
    pub fn set_mode(&self, path: impl AsRef<Path>, mode: u32) -> Result<()> {
        self.set_access(path, Access::mode(mode), Links::Follow)
    }

    pub fn set_owner(
        &self,
        path: impl AsRef<Path>,
        user: Option<u32>,
        group: Option<u32>,
        links: Links,
    ) -> Result<()> {
        self.set_access(path, Access { user, group, mode: None }, links)
    }

    /// Sets the owner, then the mode, of one and the same file. A link has no mode of its own.
    pub fn set_access(&self, path: impl AsRef<Path>, access: Access, links: Links) -> Result<()> {
        let path = path.as_ref();
        if access == Access::KEEP {
            return Ok(());
        }
        let failed = |what, error| Error::io(format_args!("change the {what} of {}", path.display()), error);
        let flags = libc::O_PATH | if links == Links::Keep { libc::O_NOFOLLOW } else { 0 };
        let file = File::options().read(true).custom_flags(flags).open(path);
        let file = file.map_err(|error| failed("permissions", error))?;
        access.set_owner_of(&file).map_err(|error| failed("owner", error))?;

        let Some(mode) = access.mode.map(Permissions::from_mode) else { return Ok(()) };
        if file.metadata().map_err(|error| failed("mode", error))?.is_symlink() {
            return Ok(());
        }
        match fs::set_permissions(descriptor_path(&file), mode.clone()) {
            // A chroot may have no /proc.
            Err(error) if error.kind() == io::ErrorKind::NotFound => fs::set_permissions(path, mode),
            result => result,
        }
        .map_err(|error| failed("mode", error))
    }
}
