//! The `group` states.

use std::collections::HashSet;

use brine_host::Group;
use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::database::Database;
use super::group::{self, NewGroup};
use crate::arguments::CommaList;
use crate::tool;

#[derive(Params)]
pub struct Wanted {
    #[group]
    group: NewGroup,
    addusers: Option<Vec<String>>,
    delusers: Option<Vec<String>>,
    members: Option<Vec<String>>,
}

enum Change {
    Gid(u32),
    Members(Vec<String>),
    /// The members that an empty list removes.
    Clear(Vec<String>),
    Add(Vec<String>),
    Remove(Vec<String>),
}

fn describe(changes: &[Change]) -> Dict {
    let entry = |change: &Change| match change {
        Change::Gid(gid) => ("gid", Value::from(*gid)),
        Change::Members(users) => ("members", users.clone().into()),
        Change::Clear(users) => ("delusers", Value::Set(users.iter().map(|user| (user, ())).collect())),
        Change::Add(users) => ("addusers", users.clone().into()),
        Change::Remove(users) => ("delusers", users.clone().into()),
    };
    changes.iter().map(entry).collect()
}

impl Wanted {
    fn database<'a>(&'a self, view: &'a View) -> Database<'a> {
        Database::new(view, self.group.root.as_deref().or(self.group.local.then_some("/")))
    }

    fn conflict(&self) -> Option<&'static str> {
        if self.members.is_some() && (self.addusers.is_some() || self.delusers.is_some()) {
            return Some(
                "Error: Conflicting options \"members\" with \"addusers\" and/or \"delusers\" can not be used together. ",
            );
        }
        let added: HashSet<_> = self.addusers.iter().flatten().collect();
        let both = self.delusers.iter().flatten().any(|user| added.contains(user));
        both.then_some("Error. Same user(s) can not be added and deleted simultaneously")
    }

    fn changes(&self, group: &Group) -> Result<Vec<Change>> {
        let current: HashSet<_> = group.members.iter().collect();
        let those = |users: &Option<Vec<String>>, are_members: bool| {
            let users = users.iter().flatten().filter(|user| current.contains(user) == are_members);
            Some(users.cloned().collect::<Vec<_>>()).filter(|users| !users.is_empty())
        };
        let members = self.members.clone().filter(|members| current != members.iter().collect());
        let changes = [
            self.group.gid()?.filter(|gid| *gid != group.gid).map(Change::Gid),
            members.map(|it| {
                if it.is_empty() { Change::Clear(group.members.clone()) } else { Change::Members(it) }
            }),
            those(&self.addusers, false).map(Change::Add),
            those(&self.delusers, true).map(Change::Remove),
        ];
        Ok(changes.into_iter().flatten().collect())
    }

    /// Returns the group as it is afterwards, and what could not be changed.
    fn apply(&self, context: &Context) -> Result<(Dict, Vec<Change>)> {
        let (name, root) = (&self.group.name, self.group.root.as_deref());
        let current = || match self.database(context).group(name)? {
            Some(group) => Ok(group),
            None => bail!(Execution, "Group {name} cannot be found"),
        };
        for change in self.changes(&*current()?)? {
            match change {
                Change::Gid(gid) => group::chgid(context, name, gid, root, self.group.non_unique).map(drop),
                Change::Members(users) => group::members(context, name, CommaList(users), root).map(drop),
                Change::Clear(_) => group::members(context, name, CommaList::default(), root).map(drop),
                Change::Add(users) => {
                    users.iter().try_for_each(|it| group::adduser(context, name, it, root).map(drop))
                }
                Change::Remove(users) => {
                    users.iter().try_for_each(|it| group::deluser(context, name, it, root).map(drop))
                }
            }?;
        }
        let group = current()?;
        Ok((group::describe(&group), self.changes(&group)?))
    }

    fn update(&self, context: &Context, comment: String) -> Result<Outcome> {
        let (_, left) = self.apply(context)?;
        if left.is_empty() {
            return Ok(Outcome::succeeded(comment)
                .with_changes(dict! { "Final" => "All changes applied successfully" }));
        }
        Ok(Outcome::failed(comment + "Some changes could not be applied")
            .with_changes(dict! { "Failed" => describe(&left) }))
    }

    fn create(&self, context: &Context) -> Result<Outcome> {
        let name = &self.group.name;
        let gid = self.group.gid()?.filter(|_| !self.group.non_unique);
        if let Some(owner) = self.database(context).groups()?.iter().find(|group| Some(group.gid) == gid) {
            let (gid, owner) = (owner.gid, &owner.name);
            return Ok(Outcome::failed(format!(
                "Group {name} is not present but gid {gid} is already taken by group {owner}"
            )));
        }
        let output = self.group.create(context)?;
        if !output.succeeded() {
            return Ok(tool::failure(format!("Failed to create new group {name}"), &output));
        }
        Ok(match self.apply(context)? {
            (group, left) if left.is_empty() => {
                Outcome::succeeded(format!("New group {name} created")).with_changes(group)
            }
            (_, left) => Outcome::failed(format!(
                "Group {name} has been created but, some changes could not be applied"
            ))
            .with_changes(dict! { "Failed" => describe(&left) }),
        })
    }
}

/// Makes sure that a group exists.
///
/// `members` gives all of its members; `addusers` and `delusers` name some and leave the rest alone.
/// `system` takes a new id from the system range, `non_unique` allows an id that is in use, and `local`
/// uses libuser's tools and ignores directory services.
///
///     deploy:
///       group.present:
///         - gid: 1500
///         - addusers: [ann]
#[state(order = "name gid system addusers delusers members non_unique local")]
pub fn present(view: &View, #[group] wanted: Wanted) -> Result<Plan> {
    if let Some(conflict) = wanted.conflict() {
        return Ok(Plan::failed(conflict));
    }
    let name = wanted.group.name.clone();
    let Some(group) = wanted.database(view).group(&name)? else {
        let preview = Outcome::pending(format!("Group {name} set to be added"));
        return Ok(
            Plan::change(preview, move |context| wanted.create(context)).creating([Expected::Group(name)])
        );
    };
    let changes = describe(&wanted.changes(&group)?);
    if changes.is_empty() {
        return Ok(Plan::satisfied(format!("Group {name} is present and up to date")));
    }
    let lines: String = changes.pairs().iter().map(|(field, value)| format!("{field}: {value}\n")).collect();
    let comment = format!("The following group attributes are set to be changed:\n{lines}");
    Ok(Plan::change(Outcome::pending(&comment), move |context| wanted.update(context, comment)))
}

/// Makes sure that a group does not exist.
///
///     games:
///       group.absent
#[state]
pub fn absent(view: &View, name: String, #[default(false)] local: bool) -> Result<Plan> {
    if Database::local_if(view, local).group(&name)?.is_none()
        && !view.expects(&Expected::Group(name.clone()))
    {
        return Ok(Plan::satisfied("Group not present"));
    }
    Ok(Plan::change(Outcome::pending(format!("Group {name} is set for removal")), move |context| {
        let output = group::remove_group(context, None, &name, local)?;
        Ok(match output.succeeded() {
            true => Outcome::succeeded(format!("Removed group {name}")).with_changes(dict! { name => "" }),
            false => tool::failure(format!("Failed to remove group {name}"), &output),
        })
    }))
}
