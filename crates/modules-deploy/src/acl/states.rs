//! The `acl` states.

use std::path::Path;

use brine_modules_file::paths;
use brine_runtime::prelude::*;

use super::entries::{Class, FileList, Files, Rights, letters};
use crate::or_failure;

pub static STATES: Module =
    Module::new("acl", &[&ABSENT, &LIST_ABSENT, &LIST_PRESENT, &PRESENT]).when(|view| {
        let reason =
            "The linux_acl state cannot be loaded: the getfacl or setfacl binary is not in the path.";
        view.host().which("getfacl").and(view.host().which("setfacl")).map(drop).ok_or_else(|| reason.into())
    });

const IN_ORDER: &str = "Permissions are in the desired state";

/// Some entries of one class, and the lists that the files have now.
struct Subject {
    files: Files,
    acl_type: String,
    class: Class,
    /// As the state gives them.
    shown: String,
    /// As `getfacl` prints them.
    names: Vec<String>,
    /// Empty if an earlier state of this dry run would make the path.
    lists: Vec<FileList>,
}

impl Subject {
    fn survey(view: &View, path: &str, acl_type: &str, names: &[String], is_recursive: bool) -> Result<Self> {
        let (files, exists) = (Files { paths: vec![path.into()], is_recursive }, Path::new(path).exists());
        if !exists && !paths::is_expected(view, path) {
            bail!(NotFound, "{path} does not exist");
        }
        let Some(class) = Class::parse(acl_type) else { bail!(Invocation, "ACL Type does not exist") };
        let accounts = view.host().accounts();
        let by_id = |name: &str| match (class.tag, name.parse().ok()?) {
            ("user", id) => Some(accounts.user_by_id(id)?.name.clone()),
            (_, id) => Some(accounts.group_by_id(id)?.name.clone()),
        };
        let (shown, names) =
            (names.join(", "), names.iter().map(|name| by_id(name).unwrap_or(name.clone())).collect());
        let mut lists = if exists { files.read(view)? } else { Vec::new() };
        if class.is_default {
            lists.retain(|list| *list.field("file") == *path || Path::new(&*list.field("file")).is_dir());
        }
        Ok(Self { files, acl_type: acl_type.into(), class, shown, names, lists })
    }

    /// The rights of each name on each file.
    fn current(&self) -> impl Iterator<Item = (&FileList, Option<u8>)> {
        self.lists
            .iter()
            .flat_map(move |list| self.names.iter().map(move |name| (list, list.bits_of(self.class, name))))
    }

    fn entries(&self, suffix: &str) -> Result<String> {
        let entries = self.names.iter().map(|name| Ok(self.class.naming(name)? + suffix));
        Ok(entries.collect::<Result<Vec<_>>>()?.join(","))
    }

    fn describe(&self, rights: &str) -> Dict {
        dict! { "acl_name" => &self.shown, "acl_type" => &self.acl_type, "perms" => rights }
    }

    /// `label` is what a dry run calls the names.
    fn grant(self, rights: &Rights, force: bool, label: &str) -> Result<Plan> {
        let (wanted, perms) = (rights.bits(), &rights.0);
        // `X` lets a name into folders, and run only what somebody already can.
        let is_plain = |list: &FileList| perms.contains('X') && !Path::new(&*list.field("file")).is_dir();
        let suffices = |(list, bits): (&FileList, Option<u8>)| {
            bits == Some(wanted) || bits == Some(wanted & !1) && is_plain(list)
        };
        if self.names.is_empty() || !self.lists.is_empty() && self.current().all(suffices) {
            return Ok(Plan::satisfied(IN_ORDER));
        }
        let (entries, changes) =
            (self.entries(&format!(":{}", rights.spelled()))?, dict! { "new" => self.describe(perms) });
        let old = self.current().take(self.names.len()).map(|(_, bits)| bits).min().flatten().map(letters);
        let (preview, done) = match old {
            Some(old) => {
                changes.insert("old", self.describe(&old));
                (format!("Updated permissions will be applied for {label}: {old} -> {perms}"), "Updated")
            }
            None => (format!("New permissions will be applied for {label}: {perms}"), "Applied new"),
        };
        Ok(Plan::change(Outcome::pending(preview).with_changes(changes.clone()), move |context| {
            // In one command, so that an unknown name wipes nothing.
            let options: &[&str] = if force { &["-b", "-m", &entries] } else { &["-m", &entries] };
            Ok(match self.files.change(context, options) {
                Ok(()) => {
                    Outcome::succeeded(format!("{done} permissions for {}", self.shown)).with_changes(changes)
                }
                Err(error) => {
                    Outcome::failed(format!("Error updating permissions for {}: {error}", self.shown))
                }
            })
        }))
    }

    fn revoke(mut self) -> Result<Plan> {
        let Some(old) = self.current().find_map(|(_, bits)| bits) else {
            return Ok(Plan::satisfied(IN_ORDER));
        };
        let changes = dict! { "old" => self.describe(&letters(old)) };
        self.names.retain(|name| self.lists.iter().any(|list| list.bits_of(self.class, name).is_some()));
        let entries = self.entries("")?;
        Ok(Plan::change(Outcome::pending("Removing permissions"), move |context| {
            Ok(match self.files.change(context, &["-x", &entries]) {
                Ok(()) => Outcome::succeeded("Removing permissions").with_changes(changes),
                Err(error) => {
                    Outcome::failed(format!("Error removing permissions for {}: {error}", self.shown))
                }
            })
        }))
    }
}

/// Gives a user or group `perms` on the path `name`. `acl_type` is `user`, `group`, `mask` or `other`, with
/// `default:` before it for what new files inherit. `force` drops all other entries when it makes a change.
///
///     /srv/shared:
///       acl.present:
///         - acl_type: user
///         - acl_name: ann
///         - perms: rwX
///         - recurse: True
#[state]
fn present(
    view: &View,
    name: &str,
    acl_type: &str,
    #[default("")] acl_name: &str,
    #[default("")] perms: Rights,
    #[default(false)] recurse: bool,
    #[default(false)] force: bool,
) -> Result<Plan> {
    let subject = Subject::survey(view, name, acl_type, &[acl_name.into()], recurse);
    or_failure(subject.and_then(|subject| subject.grant(&perms, force, acl_name)))
}

/// As `acl.present`, for several users or groups.
///
///     /srv/shared:
///       acl.list_present:
///         - acl_type: user
///         - acl_names: [ann, bob]
///         - perms: rw
#[state]
fn list_present(
    view: &View,
    name: &str,
    acl_type: &str,
    acl_names: Option<Vec<String>>,
    #[default("")] perms: Rights,
    #[default(false)] recurse: bool,
    #[default(false)] force: bool,
) -> Result<Plan> {
    let names = acl_names.unwrap_or_default();
    let subject = Subject::survey(view, name, acl_type, &names, recurse);
    or_failure(subject.and_then(|subject| subject.grant(&perms, force, &Value::from(names).repr())))
}

/// Removes the entry of a user or group, whatever its `perms`.
///
///     /srv/shared:
///       acl.absent:
///         - acl_type: user
///         - acl_name: ann
#[state]
fn absent(
    view: &View,
    name: &str,
    acl_type: &str,
    #[default("")] acl_name: &str,
    #[default("")] _perms: &str,
    #[default(false)] recurse: bool,
) -> Result<Plan> {
    or_failure(Subject::survey(view, name, acl_type, &[acl_name.into()], recurse).and_then(Subject::revoke))
}

/// As `acl.absent`, for several users or groups.
///
///     /srv/shared:
///       acl.list_absent:
///         - acl_type: user
///         - acl_names: [ann, bob]
#[state]
fn list_absent(
    view: &View,
    name: &str,
    acl_type: &str,
    acl_names: Option<Vec<String>>,
    #[default(false)] recurse: bool,
) -> Result<Plan> {
    or_failure(
        Subject::survey(view, name, acl_type, &acl_names.unwrap_or_default(), recurse)
            .and_then(Subject::revoke),
    )
}
