//! `file.directory`.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use brine_host::{Access, Links, metadata};
use brine_runtime::prelude::*;
use brine_value::FromValue;

use super::clean::{self, Keep};
use super::symlink::clear_backup;
use super::{Parent, WindowsOnly, preview};
use crate::paths;
use crate::patterns::Patterns;
use crate::permissions::{self, Account, Mode, Owner, Permissions};
use crate::walk::walk;

const RECURSE_WORDS: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];

#[derive(Params)]
pub struct Directory {
    name: String,
    #[group]
    ownership: Owner,
    #[default(None)]
    recurse: Value,
    max_depth: Option<usize>,
    dir_mode: Option<Mode>,
    file_mode: Option<Mode>,
    #[default(false)]
    makedirs: bool,
    #[default(false)]
    clean: bool,
    #[default(None)]
    require: Value,
    #[default(None)]
    exclude_pat: Patterns,
    #[default(false)]
    follow_symlinks: bool,
    #[default(false)]
    force: bool,
    backupname: Option<String>,
    #[default(true)]
    allow_symlink: bool,
    #[default(false)]
    children_only: bool,
    #[group]
    _windows: WindowsOnly,
    #[default(false)]
    _win_perms_reset: bool,
    mode: Option<Mode>,
    #[default(None)]
    owner: Account,
    _kwargs: Keywords,
}

/// The words of `recurse`.
struct Recursion(Vec<Str>);

/// One path whose owner or mode is wrong.
struct Repair {
    path: PathBuf,
    changes: Dict,
    /// `None` while an account is missing.
    access: Option<Access>,
}

/// Keeps a folder, with its owner and mode.
///
/// `recurse` lists what to enforce on all that it holds (`user`, `group`, `mode`), down to `max_depth`;
/// add `ignore_files`, `ignore_dirs` or `silent` to narrow that. `clean` removes whatever is not matched
/// by `exclude_pat` or managed by a `file` state that this one requires. A file in the way is replaced
/// with `force`, or moved to `backupname`.
///
///     /srv/www:
///       file.directory:
///         - user: www-data
///         - dir_mode: '0750'
///         - makedirs: True
#[state]
pub fn directory(view: &View, #[group] mut folder: Directory) -> Result<Plan> {
    folder.name = paths::target(view, &folder.name, "directory")?;
    folder.name.truncate(folder.name.trim_end_matches('/').len().max(1));
    if folder.max_depth.is_some() && folder.clean {
        bail!(Invocation, "Cannot specify both max_depth and clean");
    }
    let recursion = Recursion::parse(&folder.recurse)?;
    let owner = folder.ownership.clone().or_user(folder.owner.clone());
    let permissions = Permissions::new(view, owner, folder.dir_mode.or(folder.mode));
    let name = &folder.name;
    match metadata(name, Links::Keep)? {
        Some(found) if found.is_dir() => folder.plan_upkeep(view, permissions, recursion),
        Some(_) if folder.allow_symlink && !folder.force && Path::new(name).is_dir() => {
            folder.plan_upkeep(view, permissions, recursion)
        }
        found => folder.plan_creation(view, permissions, found),
    }
}

impl Recursion {
    fn parse(words: &Value) -> Result<Self> {
        if words.is_true() && words.as_list().is_none() {
            bail!(Invocation, "\"recurse\" must be formed as a list of strings");
        }
        let recursion = Self(words.to_vec().unwrap_or_default().iter().map(Value::to_str).collect());
        if !recursion.0.iter().all(|word| RECURSE_WORDS.contains(&&**word)) {
            bail!(Invocation, "Types for \"recurse\" limited to \"{}\".", RECURSE_WORDS.join("\", \""));
        }
        if recursion.has("ignore_files") && recursion.has("ignore_dirs") {
            bail!(
                Invocation,
                "Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same time."
            );
        }
        Ok(recursion)
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|given| &**given == word)
    }

    /// The first of `user` and `group` that is to be enforced, but is not given.
    fn unspecified(&self, owner: &Owner) -> Option<&'static str> {
        let accounts = [("group", &owner.group), ("user", &owner.user)];
        accounts
            .into_iter()
            .find(|(word, account)| self.has(word) && !account.is_given())
            .map(|(word, _)| word)
    }
}

impl Repair {
    fn find(path: &Path, found: &Metadata, wanted: &Permissions) -> Option<Self> {
        let current = permissions::current(found);
        let changes = wanted.drift(current);
        let access = || wanted.access().ok().map(|access| access.or(current));
        (!changes.is_empty()).then(|| Self { path: path.into(), changes, access: access() })
    }
}

/// Salt's list of what a dry run found.
fn list_changes(changes: &Dict) -> String {
    let mut comment = String::from("The following files will be changed:\n");
    for (path, change) in changes.pairs() {
        for (what, value) in Dict::from_value(change).unwrap_or_default().pairs() {
            comment += &format!("{path}: {what} - {value}\n");
        }
    }
    comment
}

impl Directory {
    fn links(&self) -> Links {
        Links::follow_if(self.follow_symlinks)
    }

    /// `obstacle` is whatever has the name now.
    fn plan_creation(
        self,
        view: &View,
        permissions: Permissions,
        obstacle: Option<Metadata>,
    ) -> Result<Plan> {
        let name = &self.name;
        let changes = dict! { name => dict! { "directory" => "new" } };
        let (foreseen, mut comment) = (changes.deep_copy(), list_changes(&changes));
        let is_link = obstacle.as_ref().is_some_and(Metadata::is_symlink) && !Path::new(name).is_file();
        match (&obstacle, &self.backupname) {
            (None, _) => {}
            (Some(_), Some(backup)) => {
                if metadata(backup, Links::Keep)?.is_some() {
                    if !self.force {
                        bail!(Execution, "File exists where the backup target {backup} should go");
                    }
                    foreseen
                        .insert("forced", format!("Existing file at backup path {backup} would be removed"));
                }
                foreseen.insert("backup", format!("{name} would be renamed to {backup}"));
                comment = format!("{name} would be backed up and replaced with a new directory");
            }
            (Some(_), None) if self.force => {
                let kind = if is_link { "Symlink" } else { "File" };
                foreseen.insert("forced", format!("{kind} would be forcibly replaced"));
                changes.insert("forced", format!("{kind} was forcibly replaced"));
            }
            (Some(_), None) => {
                bail!(
                    Execution,
                    "Specified location {name} exists and is a {}",
                    if is_link { "symlink" } else { "file" }
                )
            }
        }
        let parent = Parent::of(name, self.makedirs, format!("No directory to create {name} in"));
        let preview = preview(view, comment, &permissions, Some(&parent)).with_changes(foreseen);
        let expected: Vec<_> = paths::missing_directories(Path::new(name)).collect();
        let action = move |context: &Context| {
            let (writer, access) = (context.writer(), permissions.access()?);
            match (obstacle, &self.backupname) {
                (None, _) => parent.ensure(context, access)?,
                (Some(_), None) => _ = writer.remove(&self.name)?,
                (Some(_), Some(backup)) => {
                    clear_backup(context, &self.name, backup)?;
                    writer.rename(&self.name, backup)?;
                }
            }
            writer.create_directory(&self.name, access)?;
            Ok(Outcome::succeeded("").with_changes(changes))
        };
        Ok(Plan::change(preview, action).creating(expected))
    }

    fn plan_upkeep(self, view: &View, permissions: Permissions, recursion: Recursion) -> Result<Plan> {
        let name = Path::new(&self.name);
        let own = metadata(name, self.links())?.filter(|_| !self.children_only);
        let own = own.and_then(|found| Repair::find(name, &found, &permissions));
        let inner = self.inner_repairs(view, &permissions, &recursion)?;
        let strays = match self.clean {
            true => Keep::required(view, &self.name, &self.require)?.strays(view, &self.exclude_pat)?,
            false => Vec::new(),
        };
        let changes: Dict = inner.iter().chain(&own).map(|repair| (&*repair.path, &repair.changes)).collect();
        strays.iter().for_each(|path| changes.insert(&**path, dict! { "removed" => "Removed due to clean" }));
        if changes.is_empty() {
            return Ok(Plan::satisfied(format!("The directory {} is in the correct state", self.name)));
        }
        let preview =
            preview(view, list_changes(&changes), &permissions, None).with_changes(changes.deep_copy());
        Ok(Plan::change(preview, move |context| {
            permissions.access()?;
            self.repair(context, own.as_slice(), &changes)?;
            let changes = if recursion.has("silent") {
                dict! { "recursion" => "Changes silenced" }
            } else {
                changes
            };
            self.repair(context, &inner, &changes)?;
            let mut outcome = match recursion.unspecified(&permissions.owner) {
                Some(word) => Outcome::failed(format!(
                    "{word} not specified, but configured as a target for recursive ownership management"
                )),
                None if self.children_only => {
                    Outcome::succeeded(format!("Directory {}/* updated", self.name))
                }
                None => Outcome::succeeded(format!("Directory {} updated", self.name)),
            };
            if !strays.is_empty() {
                changes.insert("removed", clean::remove(context, strays)?);
                outcome.comment = format!("Files cleaned from directory {}", self.name);
            }
            Ok(outcome.with_changes(changes))
        }))
    }

    fn inner_repairs(&self, view: &View, own: &Permissions, recursion: &Recursion) -> Result<Vec<Repair>> {
        if recursion.0.is_empty() {
            return Ok(Vec::new());
        }
        let account =
            |word, account: &Account| if recursion.has(word) { account.clone() } else { Account::Any };
        let owner =
            Owner { user: account("user", &own.owner.user), group: account("group", &own.owner.group) };
        let for_folders = Permissions::new(view, owner, own.mode.filter(|_| recursion.has("mode")));
        let for_files = for_folders.with_mode(self.file_mode.or(own.mode).filter(|_| recursion.has("mode")));
        let mut repairs = Vec::new();
        for entry in walk(view, Path::new(&self.name), self.max_depth, Links::Keep)? {
            let (wanted, exemption) = if entry.leads_to_directory() {
                (&for_folders, "ignore_dirs")
            } else {
                (&for_files, "ignore_files")
            };
            let is_followed = self.follow_symlinks && entry.metadata.is_symlink();
            let found = if is_followed { entry.path.metadata().ok() } else { Some(entry.metadata) };
            if let Some(found) = found.filter(|_| !recursion.has(exemption)) {
                repairs.extend(Repair::find(&entry.path, &found, wanted));
            }
        }
        Ok(repairs)
    }

    /// Salt also reports each kind of change once, beside the paths.
    fn repair(&self, context: &Context, repairs: &[Repair], changes: &Dict) -> Result<()> {
        for repair in repairs {
            let changed =
                context.writer().set_access(&repair.path, repair.access.unwrap_or_default(), self.links());
            // Files come and go in a folder that is in use.
            if changed.is_err() && metadata(&repair.path, Links::Keep)?.is_some() {
                return changed;
            }
            changes.update(&repair.changes);
        }
        Ok(())
    }
}
