//! Folders, links, renaming and removal.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use brine_value::{Error, Result, bail};
use rustix::fs::{AtFlags, CWD, Dev, FileType, Mode, Timespec, Timestamps, UTIME_NOW};

use super::{Access, Links, metadata, temporary_name};
use crate::Writer;

impl Writer<'_> {
    /// Makes a folder and any missing parents, all with `access`. Those that exist stay as they are.
    pub fn create_directory(&self, path: impl AsRef<Path>, access: Access) -> Result<()> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
        let missing: Vec<_> = path.as_ref().ancestors().take_while(is_missing).collect();
        missing.into_iter().rev().try_for_each(|folder| self.create_one_directory(folder, access))
    }

    fn create_one_directory(&self, path: &Path, mut access: Access) -> Result<()> {
        let failed = |error| Error::io(format_args!("create the directory {}", path.display()), error);
        let is_private = access.mode.or(self.children.umask).is_some();
        match DirBuilder::new().mode(if is_private { 0o700 } else { 0o777 }).create(path) {
            Err(_) if path.is_dir() => return Ok(()),
            result => result.map_err(failed)?,
        }
        if let (None, Some(umask)) = (access.mode, self.children.umask) {
            let inherited = fs::metadata(path).map_err(failed)?.mode() & libc::S_ISGID;
            access.mode = Some(0o777 & !umask | inherited);
        }
        self.set_access(path, access, Links::Keep)
    }

    /// Removes a file, a link or a whole tree, and says whether there was one. No link is followed.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<bool> {
        // A final slash would make the kernel follow a link.
        let path: PathBuf = path.as_ref().components().collect();
        let Some(found) = metadata(&path, Links::Keep)? else { return Ok(false) };
        if path.file_name().is_none() {
            bail!(Invocation, "Refusing to remove {}", path.display());
        }
        let removed = if found.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
        removed.map(|()| true).map_err(|error| Error::io(format_args!("remove {}", path.display()), error))
    }

    /// Removes a folder only if it is empty.
    pub fn remove_empty_directory(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        fs::remove_dir(path).map_err(|error| Error::io(format_args!("remove {}", path.display()), error))
    }

    /// Renames within one file system, replacing any file at `to`.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        let (from, to) = (from.as_ref(), to.as_ref());
        if !self.try_rename(from, to)? {
            bail!(
                Os,
                "Cannot rename {} to {}: they are on different file systems",
                from.display(),
                to.display()
            );
        }
        Ok(())
    }

    /// As [`Self::rename`], answering `false` if the names are on different file systems.
    pub fn try_rename(&self, from: &Path, to: &Path) -> Result<bool> {
        match fs::rename(from, to) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => Ok(false),
            Err(error) => {
                Err(Error::io(format_args!("rename {} to {}", from.display(), to.display()), error))
            }
        }
    }

    /// Makes `link` point to `target`, atomically replacing any file or link of that name.
    pub fn symlink(&self, target: impl AsRef<Path>, link: impl AsRef<Path>) -> Result<()> {
        place_link(link.as_ref(), |name| std::os::unix::fs::symlink(&target, name))
    }

    /// Makes `link` another name of `target`, atomically replacing any file or link of that name.
    pub fn hard_link(&self, target: impl AsRef<Path>, link: impl AsRef<Path>) -> Result<()> {
        place_link(link.as_ref(), |name| fs::hard_link(&target, name))
    }

    /// Makes a device or a FIFO, which is private until it has its owner.
    pub fn create_node(&self, path: &Path, kind: FileType, device: Dev, access: Access) -> Result<()> {
        rustix::fs::mknodat(CWD, path, kind, Mode::RUSR | Mode::WUSR, device)
            .map_err(|error| Error::io(format_args!("create {}", path.display()), error))?;
        self.set_access(path, access, Links::Keep)
    }

    /// Sets times in seconds since the epoch. `None` is the present.
    pub fn set_times(
        &self,
        path: impl AsRef<Path>,
        accessed: Option<i64>,
        modified: Option<i64>,
    ) -> Result<()> {
        let time = |seconds: Option<i64>| Timespec {
            tv_sec: seconds.unwrap_or(0),
            tv_nsec: if seconds.is_some() { 0 } else { UTIME_NOW },
        };
        let times = Timestamps { last_access: time(accessed), last_modification: time(modified) };
        rustix::fs::utimensat(CWD, path.as_ref(), &times, AtFlags::empty())
            .map_err(|error| Error::io(format_args!("set the times of {}", path.as_ref().display()), error))
    }
}

fn place_link(link: &Path, make: impl Fn(&Path) -> io::Result<()>) -> Result<()> {
    let placed = make(link).or_else(|error| {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        let temporary = link.with_file_name(temporary_name());
        make(&temporary)?;
        let renamed = fs::rename(&temporary, link);
        // It is still there after a failure, and when both names were already one file.
        fs::remove_file(&temporary).ok();
        renamed
    });
    placed.map_err(|error| Error::io(format_args!("create the link {}", link.display()), error))
}
