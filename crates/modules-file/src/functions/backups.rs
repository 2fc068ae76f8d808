//! Functions on the copies that `backup: minion` keeps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brine_host::{Access, Links};
use brine_runtime::prelude::*;
use brine_text::path;
use jiff::civil::DateTime;

use crate::content::Content;
use crate::walk::{Entry, walk};
use crate::{backup, paths};

pub static MODULE: Module =
    Module::new("file", &[&DELETE_BACKUP, &LIST_BACKUPS, &LIST_BACKUPS_DIR, &RESTORE_BACKUP])
        .aliases(&[("list_backup", &LIST_BACKUPS), ("remove_backup", &DELETE_BACKUP)]);

type Backups = Vec<(DateTime, Entry)>;

/// Those of each file in the same folder as `path`, newest first.
fn backups_beside(view: &View, path: &str) -> Result<BTreeMap<String, Backups>> {
    let mut by_name = BTreeMap::<_, Backups>::new();
    for entry in walk(view, &backup::folder(view, Path::new(path)), Some(1), Links::Keep)? {
        if let Some((original, time)) = backup::parse_name(&entry.name()) {
            by_name.entry(original.to_owned()).or_default().push((time, entry));
        }
    }
    by_name.values_mut().for_each(|backups| backups.sort_by_key(|(time, _)| std::cmp::Reverse(*time)));
    Ok(by_name)
}

fn backups(view: &View, path: &str) -> Result<Backups> {
    Ok(backups_beside(view, path)?.remove(path::basename(path)).unwrap_or_default())
}

fn numbered(backups: Backups, limit: Option<usize>) -> Dict {
    let describe = |(time, entry): (DateTime, Entry)| {
        let time = time.strftime("%a %b %d %Y %H:%M:%S.%6f").to_string();
        dict! { "Backup Time" => time, "Size" => entry.metadata.len(), "Location" => entry.path }
    };
    backups.into_iter().take(limit.unwrap_or(usize::MAX)).map(describe).enumerate().collect()
}

/// The backups of a file, numbered from the newest.
///
///     salt '*' file.list_backups /etc/motd
#[function]
pub fn list_backups(view: &View, path: &str, limit: Option<usize>) -> Result<Dict> {
    Ok(numbered(backups(view, &paths::expand(view, path))?, limit))
}

/// As `file.list_backups`, for each file of a folder. End the path with a slash, or the folder above is meant.
///
///     salt '*' file.list_backups_dir /etc/nginx/
#[function]
pub fn list_backups_dir(view: &View, path: &str, limit: Option<usize>) -> Result<Dict> {
    let any_file = path::join(path::dirname(&paths::expand(view, path)), "file");
    Ok(backups_beside(view, &any_file)?
        .into_iter()
        .map(|(name, backups)| (name, numbered(backups, limit)))
        .collect())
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
