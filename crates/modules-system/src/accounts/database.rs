//! The accounts of this machine, or those in the files under another root.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use brine_host::{Command, Group, Record, User, read_regular};
use brine_runtime::prelude::*;

use crate::tool;

#[derive(Clone, Copy)]
pub struct Database<'a> {
    view: &'a View,
    root: Option<&'a str>,
}

impl<'a> Database<'a> {
    pub fn new(view: &'a View, root: Option<&'a str>) -> Self {
        Self { view, root }
    }

    /// With `local`, accounts from LDAP and the like are left out.
    pub fn local_if(view: &'a View, local: bool) -> Self {
        Self::new(view, local.then_some("/"))
    }

    pub fn read(self, file: &str) -> Result<String> {
        let root = Path::new("/").join(self.root.unwrap_or_default());
        Ok(String::from_utf8_lossy(&read_regular(root.join("etc").join(file))?).into())
    }

    fn records<T: Record>(self) -> Result<Vec<Arc<T>>> {
        Ok(T::parse_all(&self.read(T::DATABASE)?).into_iter().map(Arc::new).collect())
    }

    pub fn users(self) -> Result<Vec<Arc<User>>> {
        self.root.map_or_else(|| Ok(self.view.host().accounts().users()), |_| self.records())
    }

    pub fn groups(self) -> Result<Vec<Arc<Group>>> {
        self.root.map_or_else(|| Ok(self.view.host().accounts().groups()), |_| self.records())
    }

    pub fn user(self, name: &str) -> Result<Option<Arc<User>>> {
        Ok(match self.root {
            Some(_) => self.users()?.into_iter().find(|user| user.name == name),
            None => self.view.host().accounts().user_by_name(name),
        })
    }

    pub fn existing_user(self, name: &str) -> Result<Arc<User>> {
        self.user(name)?
            .ok_or_else(|| Error::new(ErrorKind::Execution, format!("User '{name}' does not exist")))
    }

    pub fn group(self, name: &str) -> Result<Option<Arc<Group>>> {
        Ok(match self.root {
            Some(_) => self.groups()?.into_iter().find(|group| group.name == name),
            None => self.view.host().accounts().group_by_name(name),
        })
    }

    /// The id of a group given by name or by number.
    pub fn gid(self, group: &str) -> Result<Option<u32>> {
        match group.parse() {
            Ok(gid) => Ok(Some(gid)),
            Err(_) => Ok(self.group(group)?.map(|group| group.gid)),
        }
    }

    /// The names of the user's groups, the primary one included. An id may have several names.
    pub fn groups_of(self, user: &User) -> Result<BTreeSet<String>> {
        if self.root.is_some() {
            let groups = self.groups()?.into_iter();
            let own = groups.filter(|group| group.gid == user.gid || group.members.contains(&user.name));
            return Ok(own.map(|group| group.name.clone()).collect());
        }
        let accounts = self.view.host().accounts();
        let ids: HashSet<_> = accounts.group_ids_of(user).into_iter().collect();
        let aliases = accounts.groups().into_iter().filter(|group| ids.contains(&group.gid));
        let groups = ids.iter().filter_map(|&id| accounts.group_by_id(id)).chain(aliases);
        Ok(groups.map(|group| group.name.clone()).collect())
    }

    /// A tool of shadow-utils, aimed at these accounts.
    pub fn tool(self, name: &str) -> Result<Command> {
        Ok(tool::command(self.view, name)?.args(tool::option("--root", self.root)))
    }

    /// With `local`, libuser's form of the tool, which consults no directory service.
    pub fn tool_or_local(self, name: &str, local: bool) -> Result<Command> {
        if local { tool::command(self.view, &format!("l{name}")) } else { self.tool(name) }
    }
}
