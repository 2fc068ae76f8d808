//! The dated copies that `backup: minion` keeps under the cache folder.

use std::path::{Path, PathBuf};

use brine_host::{Access, Links, open_regular};
use brine_runtime::prelude::*;
use jiff::ZonedDateTime;
use jiff::civil::DateTime;

use crate::content::Content;

/// What follows the file's own name and an underscore.
const STAMP: &str = "%a_%b_%d_%H:%M:%S_%6f_%Y";

/// The name of the original, and when the copy was made.
pub fn parse_name(name: &str) -> Option<(&str, DateTime)> {
    let (start, _) = name.rmatch_indices('_').nth(STAMP.matches('_').count())?;
    Some((&name[..start], DateTime::strptime(STAMP, &name[start + 1..]).ok()?))
}

/// The folder that holds the backups of `path`.
pub fn folder(view: &View, path: &Path) -> PathBuf {
    let mut folder = view.config().path("cachedir").join("file_backup");
    folder.extend(path.parent().into_iter().flatten().filter(|&part| part != "/" && part != ".."));
    folder
}

/// Keeps a copy if a state's `backup` argument, or else the `backup_mode` setting, asks for one.
pub fn keep_if_asked(context: &Context, path: &Path, backup: &Value) -> Result<()> {
    let mode = if backup.is_true() { Some(backup.to_str()) } else { context.config().text("backup_mode") };
    match mode.as_deref() {
        Some("minion" | "both") => keep(context, path),
        None | Some("") => Ok(()),
        Some(other) => {
            log::warn!("No backup of {} is kept: 'backup' is '{other}', and not 'minion'", path.display());
            Ok(())
        }
    }
}

pub fn keep(context: &Context, path: &Path) -> Result<()> {
    let (folder, name) = (folder(context, path), path.file_name().unwrap_or_default());
    // The folders of the original may have been all that kept it private.
    context.writer().create_directory(&folder, Access::PRIVATE_DIRECTORY)?;
    let copy = folder.join(format!("{}_{}", name.display(), ZonedDateTime::now().strftime(STAMP)));
    let access = Access::of(&open_regular(path)?.1);
    Content::file(path).write(context.writer(), copy, access, Links::Keep)
}
