//! Carries out `user.present`.

use brine_host::Access;
use brine_runtime::prelude::*;

use super::wanted::{Change, REDACTED, Wanted, describe};
use crate::accounts::shadow::{self, Ageing};
use crate::accounts::user;
use crate::arguments::CommaList;
use crate::tool;

const HOME_MODE: u32 = 0o755;

impl Wanted {
    pub fn create(mut self, context: &Context) -> Result<Outcome> {
        let name = self.account.name.clone();
        let output = self.account.create(context)?;
        if !output.succeeded() {
            return Ok(tool::failure(format!("Failed to create new user {name}"), &output));
        }
        let changes = self.passwd_fields(context)?;
        if !self.account.createhome {
            changes.insert("home", "");
        }
        if self.password.is_some() || self.empty_password {
            changes.insert("password", if self.empty_password { "" } else { REDACTED });
        }
        for (argument, field, days) in self.ageing() {
            if days.0 != 0 || field == Ageing::LastChange {
                changes.insert(argument, days.0);
            }
        }
        self.enforce_password = true;
        // An account without a password cannot be unlocked.
        let needed = || {
            self.shadow_changes(context).into_iter().filter(|change| !matches!(change, Change::Lock(false)))
        };
        needed().try_for_each(|change| self.make(context, change))?;
        let left = describe(&needed().collect::<Vec<_>>());
        let outcome = match left.is_empty() {
            true => Outcome::succeeded(format!("New user {name} created")),
            false => Outcome::failed(format!("User {name} created but failed to set {left:?}")),
        };
        Ok(outcome.with_changes(changes))
    }

    pub fn update(&self, context: &Context) -> Result<Outcome> {
        let name = &self.account.name;
        let snapshot =
            || Ok::<_, Error>([self.passwd_fields(context)?, shadow::info(context, name, self.root())?]);
        let (before, changes) = (snapshot()?, Dict::new());
        for change in self.changes(context)? {
            if let Change::MissingHome(home) = &change {
                changes.insert("home", home);
            }
            self.make(context, change)?;
        }
        for (before, after) in before.iter().zip(snapshot()?) {
            for (field, value) in
                after.pairs().into_iter().filter(|(field, value)| before.get(field).as_ref() != Some(value))
            {
                let is_secret = field.as_str() == Some("passwd");
                changes.insert(field, if is_secret { REDACTED.into() } else { value });
            }
        }
        let left = describe(&self.changes(context)?);
        let outcome = match left.is_empty() {
            true => Outcome::succeeded(format!("Updated user {name}")),
            false => Outcome::failed(format!("These values could not be changed: {left:?}")),
        };
        Ok(outcome.with_changes(changes))
    }

    fn passwd_fields(&self, view: &View) -> Result<Dict> {
        let database = self.database(view);
        user::describe(database, &*database.existing_user(&self.account.name)?)
    }

    /// A tool that fails is logged, and shows as a change that is still needed.
    fn make(&self, context: &Context, change: Change) -> Result<()> {
        let (name, root) = (&self.account.name, self.root());
        match change {
            Change::Uid(uid) => user::chuid(context, name, uid, root),
            Change::Gid(gid) => user::chgid(context, name, &gid, root),
            Change::Groups(groups) => {
                user::chgroups(context, name, CommaList(groups), !self.remove_groups, root)
            }
            Change::Home(home) => user::chhome(context, name, &home, self.persist_home, root),
            Change::MissingHome(home) => {
                let user = self.database(context).existing_user(name)?;
                let home = self.under_root(&home);
                home.parent()
                    .map(|parent| context.writer().create_directory(parent, Access::mode(HOME_MODE)))
                    .transpose()?;
                let access = Access { user: Some(user.uid), group: Some(user.gid), mode: Some(HOME_MODE) };
                return context.writer().create_directory(home, access);
            }
            Change::Shell(shell) => user::chshell(context, name, &shell, root),
            Change::Password(hash) => shadow::set_password(context, name, &hash, false, root),
            Change::EmptyPassword => shadow::del_password(context, name, root),
            Change::Ageing(_, field, days) => shadow::set_ageing(context, root, name, field, days),
            Change::Lock(true) => shadow::lock_password(context, name, root),
            Change::Lock(false) => shadow::unlock_password(context, name, root),
            Change::Gecos(field, text) => user::set_gecos(context, root, name, field, Some(&text)),
        }
        .map(drop)
    }
}
