//! Functions that make, copy, move and remove files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_host::{Access, Links, metadata};
use brine_runtime::prelude::*;
use brine_text::path;

use super::MUST_BE_ABSOLUTE;
use super::inspect::valid_directory;
use crate::content::Content;
use crate::copying::{copy_children, link_target, make_way, move_path};
use crate::paths;
use crate::permissions::{Mode, Owner, Permissions};
use crate::walk::walk;

const SECONDS_A_DAY: u64 = 24 * 60 * 60;

pub static MODULE: Module = Module::new(
    "file",
    &[
        &COPY,
        &LINK,
        &MAKEDIRS,
        &MAKEDIRS_PERMS,
        &MKDIR,
        &MOVE,
        &REMOVE,
        &RENAME,
        &RMDIR,
        &SEEK_WRITE,
        &SYMLINK,
        &TOUCH,
        &TRUNCATE,
    ],
);

/// Creates an empty file, or sets the times of one that exists: to the present, or to `atime` and `mtime`
/// in seconds since the epoch.
///
///     salt '*' file.touch /var/lib/app/.reload
#[function]
pub fn touch(context: &Context, name: &str, atime: Option<i64>, mtime: Option<i64>) -> Result<bool> {
    let name = paths::expand(context, name);
    if !Path::new(&name).exists() {
        context.writer().replace_file(&name, "", Access::KEEP)?;
    }
    context.writer().set_times(name, atime, mtime).map(|()| true)
}

/// Cuts a file down, or pads it out, to `length` bytes.
///
///     salt '*' file.truncate /var/log/app.log 0
#[function]
pub fn truncate(context: &Context, path: &str, length: u64) -> Result<()> {
    context.writer().truncate(paths::expand(context, path), length)
}

/// Writes `data` over a file's contents from `offset`, and returns the number of bytes.
///
///     salt '*' file.seek_write /srv/app/state.bin ok 4096
#[function]
pub fn seek_write(context: &Context, path: &str, data: Value, offset: u64) -> Result<usize> {
    let bytes = data.as_bytes().map_or_else(|| data.to_string().into_bytes(), Vec::from);
    context.writer().write_at(paths::expand(context, path), offset, &bytes).map(|()| bytes.len())
}

/// Makes a folder and any missing parents.
///
///     salt '*' file.mkdir /srv/app/logs user=app mode=750
#[function]
pub fn mkdir(context: &Context, dir_path: &str, #[group] owner: Owner, mode: Option<Mode>) -> Result<bool> {
    let access = Permissions::new(context, owner, mode).access()?;
    context
        .writer()
        .create_directory(path::normalize(&paths::expand(context, dir_path)), access)
        .map(|()| true)
}

/// Makes the folders that a file at `path` needs. End the path with a slash to make all of it.
///
///     salt '*' file.makedirs /srv/app/logs/
#[function]
pub fn makedirs(
    context: &Context,
    path: &str,
    #[group] owner: Owner,
    mode: Option<Mode>,
) -> Result<Option<String>> {
    let folder = path::normalize(path::dirname(&paths::expand(context, path)));
    match metadata(&folder, Links::Follow)? {
        Some(found) if found.is_dir() => Ok(Some(format!("Directory '{folder}' already exists"))),
        Some(_) => Ok(Some(format!("The path '{folder}' already exists and is not a directory"))),
        None => mkdir(context, &folder, owner, mode).map(|_| None),
    }
}

/// As `file.mkdir`, with a mode of 755 unless another is given.
///
///     salt '*' file.makedirs_perms /srv/app/logs user=app
#[function]
pub fn makedirs_perms(
    context: &Context,
    name: &str,
    #[group] owner: Owner,
    #[default("0755")] mode: Option<Mode>,
) -> Result<()> {
    mkdir(context, name, owner, mode).map(drop)
}

/// Removes a file, a link, or a folder with all that it holds, and says whether there was one.
///
///     salt '*' file.remove /tmp/build
#[function]
pub fn remove(context: &Context, path: &str, _kwargs: Keywords) -> Result<bool> {
    let path = paths::absolute(context, path, &format!("File path must be absolute: {path}"))?;
    context.writer().remove(path)
}

/// Removes an empty folder; with `recurse`, the empty folders below it first. `older_than` spares those
/// changed within that many days, and `verbose` lists what was removed and what could not be.
///
///     salt '*' file.rmdir /srv/app/old
#[function]
pub fn rmdir(
    context: &Context,
    path: &str,
    #[default(false)] recurse: bool,
    #[default(false)] verbose: bool,
    older_than: Option<u32>,
) -> Result<Value> {
    let path = valid_directory(context, path, MUST_BE_ABSOLUTE)?;
    let pruning = Pruning::carry_out(context, &path, recurse, older_than)?;
    if !verbose {
        return Ok(pruning.succeeded.into());
    }
    let report = pruning.report();
    report.insert("result", pruning.succeeded);
    Ok(report.into())
}

/// What came of removing empty folders.
pub struct Pruning {
    pub deleted: Vec<PathBuf>,
    errors: List,
    pub succeeded: bool,
}

impl Pruning {
    pub fn carry_out(context: &Context, path: &str, recurse: bool, older_than: Option<u32>) -> Result<Self> {
        let below = walk(context, Path::new(path), (!recurse).then_some(0), Links::Keep)?.into_iter().rev();
        let folders =
            below.filter(|entry| entry.metadata.is_dir()).map(|entry| entry.path).chain([path.into()]);
        let age = Duration::from_secs(u64::from(older_than.unwrap_or(0)) * SECONDS_A_DAY);
        let is_old = |folder: &Path| {
            let changed = folder.metadata().and_then(|found| found.modified());
            changed.is_ok_and(|time| time.elapsed().unwrap_or_default() >= age)
        };
        let (mut deleted, errors) = (Vec::new(), List::new());
        for folder in folders.filter(|folder| is_old(folder)) {
            match context.writer().remove_empty_directory(&folder) {
                Ok(()) => deleted.push(folder),
                Err(error) => errors.push(list![folder, error.message()]),
            }
        }
        Ok(Self { succeeded: errors.is_empty() && (recurse || !deleted.is_empty()), deleted, errors })
    }

    pub fn report(&self) -> Dict {
        dict! { "deleted" => self.deleted.clone(), "errors" => &self.errors }
    }
}

fn because(sentence: String) -> impl FnOnce(Error) -> Error {
    |cause| Error::new(ErrorKind::Execution, sentence).with_hint(cause.message())
}

/// Renames a file or a folder within one file system.
///
///     salt '*' file.rename /etc/motd /etc/motd.old
#[function]
pub fn rename(context: &Context, src: &str, dst: &str) -> Result<bool> {
    let (src, dst) = (paths::absolute(context, src, MUST_BE_ABSOLUTE)?, paths::expand(context, dst));
    context
        .writer()
        .rename(&src, &dst)
        .map(|()| true)
        .map_err(because(format!("Could not rename '{src}' to '{dst}'")))
}

/// Moves a file or a folder, into `dst` if that is a folder. Between file systems it is copied and then
/// removed, unless `disallow_copy_and_unlink` is set.
///
///     salt '*' file.move /tmp/app.tgz /srv/releases
#[function]
pub fn r#move(
    context: &Context,
    src: &str,
    dst: &str,
    #[default(false)] disallow_copy_and_unlink: bool,
) -> Result<Value> {
    if disallow_copy_and_unlink {
        return rename(context, src, dst).map(Value::from);
    }
    let src = paths::absolute(context, src, "Source path must be absolute.")?;
    let dst = paths::absolute(context, dst, "Destination path must be absolute.")?;
    let unable = |cause: &str| format!("Unable to move '{src}' to '{dst}': {cause}");
    let mut target = dst.clone();
    if Path::new(&dst).is_dir() {
        target = path::join(&dst, path::basename(src.trim_end_matches('/')));
        if Path::new(&target).exists() {
            bail!(Execution, "{}", unable(&format!("Destination path '{target}' already exists")));
        }
    }
    move_path(context, Path::new(&src), Path::new(&target))
        .map_err(|error| error.reword(ErrorKind::Execution, unable))?;
    Ok(dict! { "result" => true, "comment" => format!("'{src}' moved to '{dst}'") }.into())
}

/// Copies a file with its owner and mode. With `recurse` it copies a folder's contents into `dst`, which
/// `remove_existing` empties first.
///
///     salt '*' file.copy /etc/motd /etc/motd.old
#[function]
pub fn copy(
    context: &Context,
    src: &str,
    dst: &str,
    #[default(false)] recurse: bool,
    #[default(false)] remove_existing: bool,
) -> Result<bool> {
    let (src, dst) = (paths::absolute(context, src, MUST_BE_ABSOLUTE)?, paths::expand(context, dst));
    let (writer, from, to) = (context.writer(), Path::new(&src), Path::new(&dst));
    let Some(original) = metadata(from, Links::Follow)? else {
        bail!(Execution, "No such file or directory '{src}'")
    };
    if !recurse && (original.is_dir() || to.is_dir()) {
        bail!(Invocation, "Cannot copy overwriting a directory without recurse flag set to true!");
    }
    let copy_folder = || {
        if remove_existing {
            make_way(context, from, to, Links::Follow)?;
        }
        writer.create_directory(to, Access::of(&original))?;
        writer.set_access(to, Access::of(&original), Links::Follow)?;
        copy_children(context, from, to, &|child| Access::mode(Mode::of(child).0))
    };
    let copied = match original.is_dir() {
        true => copy_folder(),
        false => Content::file(from).write(writer, to, Access::of(&original), Links::Follow),
    };
    copied.map(|()| true).map_err(because(format!("Could not copy '{src}' to '{dst}'")))
}

/// Makes `path` a symbolic link to `src`. A file or another link there is replaced, atomically, only with
/// `force` or `atomic`.
///
///     salt '*' file.symlink /srv/releases/42 /srv/current force=True
#[function]
pub fn symlink(
    context: &Context,
    src: &str,
    path: &str,
    #[default(false)] force: bool,
    #[default(false)] atomic: bool,
    #[default(true)] _follow_symlinks: bool,
) -> Result<bool> {
    let path = paths::absolute(context, path, &format!("Link path must be absolute: {path}"))?;
    match metadata(&path, Links::Keep)?.map(|found| found.is_symlink()) {
        Some(true) if path::normalize(&link_target(&path)?.to_string_lossy()) == path::normalize(src) => {
            Ok(true)
        }
        Some(true) if !force && !atomic => bail!(Execution, "Found existing symlink: {path}"),
        Some(false) if !force && !atomic => bail!(Execution, "Existing path is not a symlink: {path}"),
        _ => context
            .writer()
            .symlink(src, &path)
            .map(|()| true)
            .map_err(because(format!("Could not create '{path}'"))),
    }
}

/// Makes `path` a hard link to `src`.
///
///     salt '*' file.link /etc/localtime /srv/chroot/etc/localtime
#[function]
pub fn link(context: &Context, src: &str, path: &str) -> Result<bool> {
    let src = paths::absolute(context, src, MUST_BE_ABSOLUTE)?;
    if metadata(path, Links::Keep)?.is_some() {
        bail!(Execution, "Could not create '{path}': [Errno 17] File exists: '{src}' -> '{path}'");
    }
    context
        .writer()
        .hard_link(src, path)
        .map(|()| true)
        .map_err(because(format!("Could not create '{path}'")))
}
