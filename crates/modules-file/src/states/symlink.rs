//! `file.symlink`.

use std::fs::Metadata;
use std::path::Path;

use brine_host::{Access, Links, metadata};
use brine_runtime::prelude::*;
use brine_text::path;

use super::{Parent, WindowsOnly};
use crate::copying::{link_target, move_path};
use crate::paths;
use crate::permissions::{self, Account, Mode, Owner, Permissions};

#[derive(Params)]
pub struct Link {
    name: String,
    target: String,
    #[default(false)]
    force: bool,
    backupname: Option<String>,
    #[default(false)]
    makedirs: bool,
    #[group]
    ownership: Owner,
    mode: Option<Mode>,
    #[group]
    _windows: WindowsOnly,
    #[default(false)]
    atomic: bool,
    #[default(false)]
    disallow_copy_and_unlink: bool,
    #[default(false)]
    inherit_user_and_group: bool,
    /// A link at `name` is always looked at itself.
    #[default(true)]
    _follow_symlinks: bool,
    #[default(None)]
    owner: Account,
    _kwargs: Keywords,
}

/// Makes `name` a symbolic link to `target`. A link that points elsewhere is replaced atomically.
///
/// A file in the way is replaced with `force`, or moved to `backupname`. `mode` is for the folders that
/// `makedirs` creates.
///
///     /etc/nginx/sites-enabled/app:
///       file.symlink:
///         - target: ../sites-available/app
#[state(order = "name target force backupname makedirs user group mode win_owner win_perms win_deny_perms \
             win_inheritance=None")]
pub fn symlink(view: &View, #[group] mut link: Link) -> Result<Plan> {
    link.name = paths::target(view, &link.name, "symlink")?;
    let found = metadata(&link.name, Links::Keep)?;
    let mut owner = link.ownership.clone().or_user(link.owner.clone());
    if let Some(present) = found.as_ref().filter(|found| found.is_symlink() && link.inherit_user_and_group) {
        let present = Owner::of(view, present);
        owner = Owner { user: owner.user.or(present.user), group: owner.group.or(present.group) };
    }
    let permissions = Permissions::new(view, owner.or_default(view), None);
    require_accounts(view, &permissions)?;

    let (name, target) = (&link.name, &link.target);
    let (mut comment, changes) = match &found {
        None => (format!("Symlink {name} to {target} is set for creation"), dict! { "new" => name }),
        Some(found) if !found.is_symlink() => {
            if let Some(refusal) = link.refusal(found)? {
                return Ok(refusal);
            }
            let way = format!("to make way for a new symlink targeting {target}");
            (format!("The file or directory {name} is set for removal {way}"), Dict::new())
        }
        Some(found) if path::normalize(&link_target(name)?.to_string_lossy()) == path::normalize(target) => {
            return Ok(plan_ownership(view, link.name, found, permissions));
        }
        Some(_) => {
            (format!("Link {name} target is set to be changed to {target}"), dict! { "change" => name })
        }
    };
    let folder = path::dirname(name);
    let parent = Parent::of(name, link.makedirs, format!("Directory {folder} for symlink is not present"));
    if !parent.path.is_dir() {
        comment += &format!(
            "\n{}",
            if link.makedirs { format!("{folder} will be created") } else { parent.complaint.clone() }
        );
    }
    let expected = paths::new_file(name);
    let is_displacing = found.is_some_and(|found| !found.is_symlink());
    let action = move |context: &Context| link.create(context, &parent, permissions.access()?, is_displacing);
    Ok(Plan::change(Outcome::pending(comment).with_changes(changes), action).creating(expected))
}

/// Fails unless the user and the group exist, or an earlier state of a dry run would make them.
pub fn require_accounts(view: &View, permissions: &Permissions) -> Result<()> {
    let user = permissions.unknown_user().map(|user| format!("User {user} does not exist"));
    let group = permissions.unknown_group().map(|group| format!("Group {group} does not exist"));
    match (user, group) {
        _ if permissions.are_expected(view) => Ok(()),
        (Some(user), Some(group)) => bail!(Execution, "{user}. {group}."),
        (user, group) => bail!(Execution, "{}", user.or(group).unwrap_or_default()),
    }
}

fn plan_ownership(view: &View, name: String, found: &Metadata, permissions: Permissions) -> Plan {
    let (old, new) = (Owner::of(view, found).to_string(), permissions.owner.to_string());
    let present = format!("The symlink {name} is present");
    if permissions.drift(permissions::current(found)).is_empty() {
        return Plan::satisfied(format!("Symlink {name} is present and owned by {new}")).in_dry_run(present);
    }
    let comment = format!("{present}, but the ownership of the symlink would be changed from {old} to {new}");
    Plan::change(Outcome::pending(comment).with_changes(dict! { "ownership" => old }), move |context| {
        context.writer().set_access(&name, permissions.access()?, Links::Keep)?;
        let comment = format!("Set ownership of symlink {name} to {new}");
        Ok(Outcome::succeeded(comment).with_changes(dict! { "ownership" => new }))
    })
}

impl Link {
    fn backup_path(&self) -> Result<Option<String>> {
        match &self.backupname {
            Some(backup)
                if !path::is_absolute(backup)
                    && (backup.contains('/') || backup.trim_matches('.').is_empty()) =>
            {
                bail!(Invocation, "Backupname must be an absolute path or a file name: {backup}")
            }
            backup => Ok(backup
                .as_ref()
                .map(|backup| path::join(path::dirname(&path::normalize(&self.name)), backup))),
        }
    }

    /// Why the file or folder that is in the way must stay.
    fn refusal(&self, found: &Metadata) -> Result<Option<Plan>> {
        let Self { name, target, .. } = self;
        let comment = match self.backup_path()? {
            Some(backup) if !self.force && metadata(&backup, Links::Keep)?.is_some() => {
                format!(
                    "Symlink & backup dest exists and Force not set. {name} -> {target} - backup: {backup}"
                )
            }
            Some(_) => return Ok(None),
            None if found.is_dir() && (self.force || self.atomic) => {
                let message = format!(
                    "Unable to create new symlink {name} -> {target}: [Errno 21] Is a directory: '{name}'"
                );
                let hint = "set 'backupname' to move the directory aside, or remove it with file.absent";
                return Err(Error::new(ErrorKind::Execution, message).with_hint(hint));
            }
            None if self.force || self.atomic => return Ok(None),
            None if found.is_file() => format!("File exists where the symlink {name} should be"),
            None if found.is_dir() => format!("Directory exists where the symlink {name} should be"),
            None => format!("File system entry exists where the symlink {name} should be"),
        };
        let foreseen = format!(
            "File or directory exists where the symlink {name} should be. Did you mean to use force?"
        );
        Ok(Some(Plan::failed(comment).in_dry_run(foreseen)))
    }

    fn create(
        &self,
        context: &Context,
        parent: &Parent,
        access: Access,
        is_displacing: bool,
    ) -> Result<Outcome> {
        let (writer, Self { name, target, .. }) = (context.writer(), self);
        parent.ensure(context, Access { mode: self.mode.map(|mode| mode.0), ..access })?;
        if is_displacing && let Some(backup) = self.backup_path()? {
            clear_backup(context, name, &backup)?;
            match self.disallow_copy_and_unlink {
                true => writer.rename(name, &backup)?,
                false => move_path(context, Path::new(name), Path::new(&backup))?,
            }
        }
        writer.symlink(target, name)?;
        writer.set_access(name, access, Links::Keep)?;
        Ok(Outcome::succeeded(format!("Created new symlink {name} -> {target}"))
            .with_changes(dict! { "new" => name }))
    }
}

/// Removes an older backup, unless that would take the original with it.
pub fn clear_backup(context: &Context, name: &str, backup: &str) -> Result<()> {
    if Path::new(&path::normalize(name)).starts_with(path::normalize(backup)) {
        bail!(Invocation, "Backupname {backup} is, or holds, {name} itself");
    }
    context.writer().remove(backup).map(drop)
}
