//! Functions about paths, and about what is at them.

use std::collections::HashSet;
use std::fs::{self, FileType, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use brine_host::{Links, metadata, resolve_links};
use brine_runtime::prelude::*;
use brine_text::{glob, path};
use brine_value::FromValue;
use rustix::fs::Access;

use super::{MUST_BE_ABSOLUTE, reading};
use crate::copying::link_target;
use crate::paths;
use crate::permissions::{Mode, Owner};
use crate::walk::walk;

pub static MODULE: Module = Module::new(
    "file",
    &[
        &ACCESS,
        &BASENAME,
        &DIRECTORY_EXISTS,
        &DIRNAME,
        &DISKUSAGE,
        &FILE_EXISTS,
        &IS_BLKDEV,
        &IS_CHRDEV,
        &IS_FIFO,
        &IS_HARDLINK,
        &IS_LINK,
        &JOIN,
        &LSTAT,
        &NORMPATH,
        &PARDIR,
        &PATH_EXISTS_GLOB,
        &READDIR,
        &READLINK,
        &STATS,
        &STATVFS,
    ],
);

/// The name by which a path refers to the folder above.
///
///     salt '*' file.pardir
#[function]
pub fn pardir() -> Result<&'static str> {
    Ok("..")
}

/// The last part of a path.
///
///     salt '*' file.basename /etc/hosts
#[function]
pub fn basename(path: &str) -> Result<String> {
    Ok(path::basename(path).into())
}

/// A path without its last part.
///
///     salt '*' file.dirname /etc/hosts
#[function]
pub fn dirname(path: &str) -> Result<String> {
    Ok(path::dirname(path).into())
}

/// A path without `.`, `..` and doubled slashes. Links are not looked at.
///
///     salt '*' file.normpath /etc/nginx/../hosts
#[function]
pub fn normpath(path: &str) -> Result<String> {
    Ok(path::normalize(path))
}

/// Joins parts into a path. An absolute part starts afresh.
///
///     salt '*' file.join /etc nginx nginx.conf
#[function]
pub fn join(args: Rest) -> Result<String> {
    args.0
        .into_iter()
        .try_fold(String::new(), |joined, part| Ok(path::join(&joined, &Str::from_value(part)?)))
}

fn is_kind(view: &View, path: &str, links: Links, test: fn(&FileType) -> bool) -> Result<bool> {
    let found = metadata(paths::expand(view, path), links).ok().flatten();
    Ok(found.is_some_and(|found| test(&found.file_type())))
}

/// Whether a path is a regular file, or a link to one.
///
///     salt '*' file.file_exists /etc/hosts
#[function]
pub fn file_exists(view: &View, path: &str) -> Result<bool> {
    is_kind(view, path, Links::Follow, FileType::is_file)
}

/// Whether a path is a folder, or a link to one.
///
///     salt '*' file.directory_exists /etc
#[function]
pub fn directory_exists(view: &View, path: &str) -> Result<bool> {
    is_kind(view, path, Links::Follow, FileType::is_dir)
}

/// Whether a path is a symbolic link. `nostat` makes no difference.
///
///     salt '*' file.is_link /etc/localtime
#[function]
pub fn is_link(view: &View, path: &str, #[default(false)] _nostat: bool) -> Result<bool> {
    is_kind(view, path, Links::Keep, FileType::is_symlink)
}

/// Whether a path is a named pipe.
///
///     salt '*' file.is_fifo /run/initctl
#[function]
pub fn is_fifo(view: &View, name: &str) -> Result<bool> {
    is_kind(view, name, Links::Follow, FileType::is_fifo)
}

/// Whether a path is a block device.
///
///     salt '*' file.is_blkdev /dev/sda
#[function]
pub fn is_blkdev(view: &View, name: &str) -> Result<bool> {
    is_kind(view, name, Links::Follow, FileType::is_block_device)
}

/// Whether a path is a character device.
///
///     salt '*' file.is_chrdev /dev/null
#[function]
pub fn is_chrdev(view: &View, name: &str) -> Result<bool> {
    is_kind(view, name, Links::Follow, FileType::is_char_device)
}

/// Whether a file has more than one name.
///
///     salt '*' file.is_hardlink /usr/bin/gunzip
#[function]
pub fn is_hardlink(view: &View, path: &str) -> Result<bool> {
    let path = paths::absolute(view, path, "Path to file must be absolute.")?;
    Ok(metadata(path, Links::Keep)?.is_some_and(|found| found.nlink() > 1))
}

/// Whether any path matches a glob.
///
///     salt '*' file.path_exists_glob '/etc/nginx/conf.d/*.conf'
#[function]
pub fn path_exists_glob(view: &View, path: &str) -> Result<bool> {
    Ok(!glob::expand(paths::expand(view, path)).is_empty())
}

/// Whether a path exists (`f`), or may be read (`r`), written (`w`) or run (`x`).
///
///     salt '*' file.access /etc/shadow r
#[function]
pub fn access(view: &View, path: &str, mode: &str) -> Result<bool> {
    let path = paths::absolute(view, path, "Path to link must be absolute.")?;
    let wanted = match mode {
        "f" | "0" => Access::EXISTS,
        "r" | "4" => Access::READ_OK,
        "w" | "2" => Access::WRITE_OK,
        "x" | "1" => Access::EXEC_OK,
        _ => bail!(Invocation, "Invalid mode specified."),
    };
    Ok(rustix::fs::access(path, wanted).is_ok())
}

/// What is at a path. A link that leads nowhere is described itself.
pub fn look(view: &View, path: &str, follow_symlinks: bool) -> Result<Metadata> {
    let path = paths::expand(view, path);
    let followed = if follow_symlinks { metadata(&path, Links::Follow).ok().flatten() } else { None };
    match followed.map_or_else(|| metadata(&path, Links::Keep), |found| Ok(Some(found)))? {
        Some(found) => Ok(found),
        None => bail!(Execution, "Path not found: {path}"),
    }
}

/// The times of access, modification and change, in seconds.
fn times(found: &Metadata) -> [f64; 3] {
    let pairs = [
        (found.atime(), found.atime_nsec()),
        (found.mtime(), found.mtime_nsec()),
        (found.ctime(), found.ctime_nsec()),
    ];
    pairs.map(|(seconds, nanoseconds)| seconds as f64 + nanoseconds as f64 * 1e-9)
}

/// The type, owner, mode, size and times of a file, and with `hash_type` its hash as `sum`.
///
///     salt '*' file.stats /etc/hosts
#[function]
pub fn stats(
    view: &View,
    path: &str,
    hash_type: Option<&str>,
    #[default(true)] follow_symlinks: bool,
) -> Result<Dict> {
    let (found, path) = (look(view, path, follow_symlinks)?, paths::expand(view, path));
    let (owner, [atime, mtime, ctime]) = (Owner::of(view, &found), times(&found));
    let stats = dict! {
        "inode" => found.ino(),
        "uid" => found.uid(),
        "gid" => found.gid(),
        "group" => &owner.group,
        "user" => &owner.user,
        "atime" => atime,
        "mtime" => mtime,
        "ctime" => ctime,
        "size" => found.len(),
        "mode" => Mode::of(&found),
    };
    if let Some(form) = hash_type {
        stats.insert("sum", reading::hash(&path, form)?);
    }
    stats.insert("type", kind(found.file_type()).0);
    stats.insert(
        "target",
        if follow_symlinks { Value::from(resolve_links(&path)?) } else { path::normalize(&path).into() },
    );
    Ok(stats)
}

/// A kind of file as `file.stats` names it, and as `file.find` does.
pub fn kind(kind: FileType) -> (&'static str, char) {
    match kind {
        _ if kind.is_dir() => ("dir", 'd'),
        _ if kind.is_symlink() => ("link", 'l'),
        _ if kind.is_char_device() => ("char", 'c'),
        _ if kind.is_block_device() => ("block", 'b'),
        _ if kind.is_fifo() => ("pipe", 'p'),
        _ if kind.is_socket() => ("socket", 's'),
        _ => ("file", 'f'),
    }
}

/// The fields of `lstat(2)`, or nothing if the path does not exist.
///
///     salt '*' file.lstat /etc/localtime
#[function]
pub fn lstat(view: &View, path: &str) -> Result<Dict> {
    let path = paths::absolute(view, path, "Path to file must be absolute.")?;
    let Ok(Some(found)) = metadata(path, Links::Keep) else { return Ok(Dict::new()) };
    let [atime, mtime, ctime] = times(&found);
    Ok(dict! {
        "st_atime" => atime,
        "st_ctime" => ctime,
        "st_gid" => found.gid(),
        "st_mode" => found.mode(),
        "st_mtime" => mtime,
        "st_nlink" => found.nlink(),
        "st_size" => found.len(),
        "st_uid" => found.uid(),
    })
}

/// The fields of `statvfs(3)` for the file system that holds a path.
///
///     salt '*' file.statvfs /var
#[function]
pub fn statvfs(view: &View, path: &str) -> Result<Dict> {
    let path = paths::absolute(view, path, MUST_BE_ABSOLUTE)?;
    let Ok(found) = rustix::fs::statvfs(&path) else { bail!(Execution, "Could not statvfs '{path}'") };
    Ok(dict! {
        "f_bavail" => found.f_bavail,
        "f_bfree" => found.f_bfree,
        "f_blocks" => found.f_blocks,
        "f_bsize" => found.f_bsize,
        "f_favail" => found.f_favail,
        "f_ffree" => found.f_ffree,
        "f_files" => found.f_files,
        "f_flag" => found.f_flag.bits(),
        "f_frsize" => found.f_frsize,
        "f_namemax" => found.f_namemax,
    })
}

/// Where a symbolic link points; with `canonicalize`, where it leads in the end.
///
///     salt '*' file.readlink /etc/localtime
#[function]
pub fn readlink(view: &View, path: &str, #[default(false)] canonicalize: bool) -> Result<PathBuf> {
    let path = paths::expand_with_variables(view, path);
    if !path::is_absolute(&path) {
        bail!(Invocation, "Path to link must be absolute: {path}");
    }
    if !Path::new(&path).is_symlink() {
        bail!(Invocation, "A valid link was not specified: {path}");
    }
    if canonicalize { resolve_links(path) } else { link_target(path) }
}

/// An absolute path that is a folder.
pub fn valid_directory(view: &View, path: &str, complaint: &str) -> Result<String> {
    let path = paths::absolute(view, path, complaint)?;
    if !Path::new(&path).is_dir() {
        bail!(Invocation, "A valid directory was not specified: {path}");
    }
    Ok(path)
}

/// The names in a folder, sorted, after `.` and `..`.
///
///     salt '*' file.readdir /etc/nginx
#[function]
pub fn readdir(view: &View, path: &str) -> Result<Vec<PathBuf>> {
    let path = valid_directory(view, path, "Dir path must be absolute.")?;
    let names =
        fs::read_dir(&path).and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into())).collect());
    let mut names: Vec<PathBuf> = names.map_err(|error| Error::io(format_args!("list {path}"), error))?;
    names.sort();
    Ok([".".into(), "..".into()].into_iter().chain(names).collect())
}

/// The bytes in a file, or in all the files below a folder. A file with several names counts once.
///
///     salt '*' file.diskusage /var/log
#[function]
pub fn diskusage(view: &View, path: PathBuf) -> Result<u64> {
    let below = walk(view, &path, None, Links::Keep)?.into_iter().map(|entry| entry.path);
    let mut seen = HashSet::new();
    let files = below.chain([path]).filter_map(|path| path.metadata().ok()).filter(|found| !found.is_dir());
    Ok(files
        .filter(|found| seen.insert((found.dev(), found.ino())))
        .fold(0, |total, found| total.saturating_add(found.len())))
}
