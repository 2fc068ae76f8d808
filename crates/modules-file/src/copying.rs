//! Copying and moving whole trees.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_host::{Access, Links, metadata, resolve_links};
use brine_runtime::prelude::*;

use crate::content::Content;
use crate::walk::walk;

/// Copies what is in the folder `from` into the folder `to`. Links stay links and files keep their
/// times; `access` gives each copy its owner and mode.
pub fn copy_children(
    context: &Context,
    from: &Path,
    to: &Path,
    access: &dyn Fn(&Metadata) -> Access,
) -> Result<()> {
    walk(context, from, None, Links::Keep)?.iter().try_for_each(|entry| {
        let copy = to.join(entry.path.strip_prefix(from).unwrap_or(&entry.path));
        copy_entry(context, &entry.path, &entry.metadata, &copy, access(&entry.metadata))
    })
}

fn copy_entry(context: &Context, from: &Path, kind: &Metadata, to: &Path, access: Access) -> Result<()> {
    let writer = context.writer();
    if kind.is_dir() {
        writer.create_directory(to, access)
    } else if kind.is_symlink() {
        writer.symlink(link_target(from)?, to)?;
        writer.set_access(to, access, Links::Keep)
    } else {
        Content::file(from).write(writer, to, access, Links::Keep)?;
        writer.set_times(to, Some(kind.atime()), Some(kind.mtime()))
    }
}

/// Renames, or across file systems copies and then removes.
pub fn move_path(context: &Context, from: &Path, to: &Path) -> Result<()> {
    if context.writer().try_rename(from, to)? {
        return Ok(());
    }
    let Some(kind) = metadata(from, Links::Keep)? else { bail!(Os, "Path not found: {}", from.display()) };
    copy_entry(context, from, &kind, to, Access::of(&kind))?;
    if kind.is_dir() {
        copy_children(context, from, to, &Access::of)?;
    }
    context.writer().remove(from).map(drop)
}

/// Clears the way for `source` to take the place of `target`, unless that would destroy `source`.
/// A file is left for the caller to replace atomically.
pub fn make_way(context: &Context, source: &Path, target: &Path, source_links: Links) -> Result<()> {
    let (Some(new), Some(old)) = (metadata(source, source_links)?, metadata(target, Links::Keep)?) else {
        return Ok(());
    };
    let place = if source_links == Links::Follow { source } else { source.parent().unwrap_or(source) };
    let is_same = (new.dev(), new.ino()) == (old.dev(), old.ino());
    if old.is_dir() && (is_same || resolve_links(place)?.starts_with(resolve_links(target)?)) {
        bail!(
            Invocation,
            "Refusing to remove {}, which holds the source {}",
            target.display(),
            source.display()
        );
    }
    if new.is_dir() || !(old.is_file() || old.is_symlink()) {
        context.writer().remove(target)?;
    }
    Ok(())
}

pub fn link_target(link: impl AsRef<Path>) -> Result<std::path::PathBuf> {
    let link = link.as_ref();
    fs::read_link(link).map_err(|error| Error::io(format_args!("read the link {}", link.display()), error))
}
