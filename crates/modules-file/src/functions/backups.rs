//! Functions on the copies that `backup: minion` keeps.

use std::path::{Path, PathBuf};

use brine_host::{Access, Links};
use brine_runtime::prelude::*;
use brine_text::path;
use jiff::civil::DateTime;

use crate::content::Content;
use crate::walk::{Entry, walk};
use crate::{backup, paths};

pub static MODULE: Module = Module::new("file", &[&DELETE_BACKUP, &LIST_BACKUPS, &RESTORE_BACKUP])
    .aliases(&[("list_backup", &LIST_BACKUPS), ("remove_backup", &DELETE_BACKUP)]);

/// Newest first.
fn backups(view: &View, path: &str) -> Result<Vec<(DateTime, Entry)>> {
    let prefix = format!("{}_", path::basename(path));
    let dated = |entry: Entry| Some((backup::time_of(entry.name().strip_prefix(&prefix)?)?, entry));
    let entries = walk(view, &backup::folder(view, Path::new(path)), Some(1), Links::Keep)?;
    let mut backups: Vec<_> = entries.into_iter().filter_map(dated).collect();
    backups.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    Ok(backups)
}

/// The backups of a file, numbered from the newest.
///
///     salt '*' file.list_backups /etc/motd
#[function]
pub fn list_backups(view: &View, path: &str, limit: Option<usize>) -> Result<Dict> {
    let describe = |(time, entry): (DateTime, Entry)| {
        let time = time.strftime("%a %b %d %Y %H:%M:%S.%6f").to_string();
        dict! { "Backup Time" => time, "Size" => entry.metadata.len(), "Location" => entry.path }
    };
    let backups = backups(view, &paths::expand(view, path))?;
    Ok(backups.into_iter().take(limit.unwrap_or(usize::MAX)).map(describe).enumerate().collect())
}

/// Acts on the backup with a number. `act` gives the comment.
fn with_backup(
    view: &View,
    path: &str,
    id: &str,
    act: impl FnOnce(PathBuf) -> Result<String>,
) -> Result<Dict> {
    let (result, comment) =
        match id.parse().map(|number| backups(view, path).map(|all| all.into_iter().nth(number))) {
            Err(_) => (false, format!("Invalid backup_id '{id}'")),
            Ok(found) => match found? {
                Some((_, entry)) => (true, act(entry.path)?),
                None => (false, format!("backup_id '{id}' does not exist for {path}")),
            },
        };
    Ok(dict! { "result" => result, "comment" => comment })
}

/// Puts back a backup, numbered as by `file.list_backups`. The present file is backed up first.
///
///     salt '*' file.restore_backup /etc/motd 0
#[function]
pub fn restore_backup(context: &Context, path: &str, backup_id: &str) -> Result<Dict> {
    let path = paths::expand(context, path);
    with_backup(context, &path, backup_id, |copy| {
        let mut access = Access::of(&brine_host::open_regular(&copy)?.1);
        if Path::new(&path).exists() {
            backup::keep(context, Path::new(&path))?;
            access = Access::KEEP;
        }
        Content::file(&copy).write(context.writer(), &path, access, Links::Follow)?;
        Ok(format!("Successfully restored {} to {path}", copy.display()))
    })
}

/// Removes a backup, numbered as by `file.list_backups`.
///
///     salt '*' file.delete_backup /etc/motd 0
#[function]
pub fn delete_backup(context: &Context, path: &str, backup_id: &str) -> Result<Dict> {
    with_backup(context, &paths::expand(context, path), backup_id, |copy| {
        context.writer().remove(&copy).map(|_| format!("Successfully removed {}", copy.display()))
    })
}
