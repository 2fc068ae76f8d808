//! What `user.present` asks for, and how an existing account differs from it.

use std::collections::BTreeSet;
use std::path::Path;

use brine_host::User;
use brine_runtime::prelude::*;

use crate::accounts::database::Database;
use crate::accounts::password;
use crate::accounts::shadow::{self, Ageing, Days, Entry, LOCK};
use crate::accounts::user::{Account, GECOS_FIELDS, gecos_of};
use crate::arguments::CommaList;
use crate::tool;

pub const REDACTED: &str = "XXX-REDACTED-XXX";

#[derive(Params)]
pub struct Wanted {
    #[group]
    pub account: Account,
    optional_groups: Option<CommaList>,
    #[default(true)]
    pub remove_groups: bool,
    #[default(false)]
    pub persist_home: bool,
    pub password: Option<String>,
    #[default(false)]
    hash_password: bool,
    #[default(true)]
    pub enforce_password: bool,
    #[default(false)]
    pub empty_password: bool,
    password_lock: Option<bool>,
    date: Option<Days>,
    mindays: Option<Days>,
    maxdays: Option<Days>,
    inactdays: Option<Days>,
    warndays: Option<Days>,
    expire: Option<Days>,
    #[default(false)]
    allow_uid_change: bool,
    #[default(false)]
    allow_gid_change: bool,
    _win_homedrive: Option<Value>,
    _win_profile: Option<Value>,
    _win_logonscript: Option<Value>,
    _win_description: Option<Value>,
}

pub enum Change {
    Uid(u32),
    Gid(String),
    Groups(Vec<String>),
    Home(String),
    MissingHome(String),
    Shell(String),
    Password(String),
    EmptyPassword,
    /// With the name of its argument.
    Ageing(&'static str, Ageing, Days),
    Lock(bool),
    Gecos(&'static str, String),
}

pub fn describe(changes: &[Change]) -> Dict {
    let entry = |change: &Change| match change {
        Change::Uid(uid) => ("uid", Value::from(*uid)),
        Change::Gid(gid) => ("gid", gid.parse::<u32>().map_or_else(|_| gid.into(), Value::from)),
        Change::Groups(groups) => ("groups", groups.clone().into()),
        Change::Home(home) => ("home", home.into()),
        Change::MissingHome(home) => ("homeDoesNotExist", home.into()),
        Change::Shell(shell) => ("shell", shell.into()),
        Change::Password(_) => ("passwd", REDACTED.into()),
        Change::EmptyPassword => ("empty_password", true.into()),
        Change::Ageing(argument, _, days) => (*argument, days.0.into()),
        Change::Lock(locked) => ("password_lock", (*locked).into()),
        Change::Gecos(field, text) => (*field, text.into()),
    };
    changes.iter().map(entry).collect()
}

impl Wanted {
    pub fn root(&self) -> Option<&str> {
        self.account.root.as_deref()
    }

    pub fn database<'a>(&'a self, view: &'a View) -> Database<'a> {
        Database::new(view, self.root().or(self.account.local.then_some("/")))
    }

    /// Leaves in `password` the hash to set, if there is one.
    pub fn resolve_password(&mut self, view: &View) -> Result<()> {
        let Some(mut hash) = self.password.take().filter(|it| !it.is_empty() && !self.empty_password) else {
            return Ok(());
        };
        if self.hash_password {
            let current = Entry::find(view, self.root(), &self.account.name).map(|entry| entry.hash);
            hash = password::hash_like(view, &hash, &current.unwrap_or_default())?;
        }
        shadow::check_hash(&hash)?;
        self.password = Some(hash);
        Ok(())
    }

    /// Leaves in `groups` those that exist, optional ones included, and returns the required ones that do not.
    pub fn resolve_groups(&mut self, view: &View) -> Result<Vec<String>> {
        let database = Database::new(view, self.root());
        let (mut present, mut missing) = (Vec::new(), Vec::new());
        let required = self.account.group_names().iter().map(|group| (group, true));
        let optional = self.optional_groups.iter().flat_map(|groups| &groups.0).map(|group| (group, false));
        for (group, is_required) in required.chain(optional) {
            match database.group(group)? {
                Some(_) => present.push(group.clone()),
                None if is_required => missing.push(group.clone()),
                None => {}
            }
        }
        if self.account.groups.is_some() || !present.is_empty() {
            self.account.groups = Some(CommaList(present));
        }
        Ok(missing)
    }

    pub fn changes(&self, view: &View) -> Result<Vec<Change>> {
        let (account, database) = (&self.account, self.database(view));
        let user = database.existing_user(&account.name)?;
        let has_own_group = account.usergroup == Some(true) && database.group(&account.name)?.is_some();
        let primary = account.gid().or(has_own_group.then_some(&account.name));
        let primary_id = primary.map_or(Ok(Some(user.gid)), |group| database.gid(group))?;
        let differing =
            |wanted: &Option<String>, current| wanted.clone().filter(|it| !it.is_empty() && it != current);
        let new_home = differing(&account.home, &user.home);
        let home = new_home.clone().unwrap_or_else(|| user.home.clone());
        let changes = [
            account.uid()?.filter(|&uid| uid != 0 && uid != user.uid).map(Change::Uid),
            primary.filter(|_| primary_id != Some(user.gid)).map(|group| Change::Gid(group.into())),
            self.group_change(Database::new(view, self.root()), &user, primary_id)?.map(Change::Groups),
            new_home.map(Change::Home),
            (account.createhome && !self.under_root(&home).is_dir()).then_some(Change::MissingHome(home)),
            differing(&account.shell, &user.shell).map(Change::Shell),
        ];
        let gecos = GECOS_FIELDS.into_iter().zip(account.gecos.fields()).zip(gecos_of(&user));
        let gecos = gecos.filter_map(|((field, wanted), current)| {
            wanted.filter(|&wanted| wanted != current).map(|wanted| Change::Gecos(field, wanted.into()))
        });
        Ok(changes.into_iter().flatten().chain(self.shadow_changes(view)).chain(gecos).collect())
    }

    pub fn under_root(&self, path: &str) -> std::path::PathBuf {
        Path::new(self.root().unwrap_or("/")).join(path.trim_start_matches('/'))
    }

    /// The supplementary groups to set. They are compared by id, as one id may have several names.
    fn group_change(
        &self,
        database: Database,
        user: &User,
        primary: Option<u32>,
    ) -> Result<Option<Vec<String>>> {
        let current = database.groups_of(user)?;
        let mut wanted: BTreeSet<_> = self.account.group_names().iter().cloned().collect();
        if !self.remove_groups || self.account.groups.is_none() {
            wanted.extend(current.iter().cloned());
        }
        let (mut names, mut wanted_ids, mut current_ids) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for name in &wanted {
            let id = database.gid(name)?;
            if id != primary {
                names.push(name.clone());
                wanted_ids.insert(id);
            }
        }
        // Nobody has to list the group that is named after the user.
        for name in current.iter().filter(|&name| *name != user.name || wanted.contains(name)) {
            current_ids.insert(database.gid(name)?);
        }
        current_ids.retain(|&id| id != primary && id != Some(user.gid));
        let settled =
            if self.remove_groups { wanted_ids == current_ids } else { wanted_ids.is_subset(&current_ids) };
        Ok((!settled).then_some(names))
    }

    pub fn ageing(&self) -> impl Iterator<Item = (&'static str, Ageing, Days)> {
        let fields = [
            ("date", Ageing::LastChange, self.date),
            ("mindays", Ageing::Minimum, self.mindays),
            ("maxdays", Ageing::Maximum, self.maxdays),
            ("inactdays", Ageing::Inactive, self.inactdays),
            ("warndays", Ageing::Warning, self.warndays),
            ("expire", Ageing::Expiry, self.expire.filter(|days| days.0 != 0)),
        ];
        fields.into_iter().filter_map(|(argument, field, days)| Some((argument, field, days?)))
    }

    pub fn shadow_changes(&self, view: &View) -> Vec<Change> {
        let entry = Entry::find(view, self.root(), &self.account.name);
        let hash = entry.as_ref().map_or("", |entry| &entry.hash);
        let is_locked = hash.starts_with(LOCK);
        let unlocked = hash.strip_prefix(LOCK).filter(|_| self.password_lock == Some(true)).unwrap_or(hash);
        let password = (self.password.clone())
            .filter(|wanted| (self.enforce_password || hash == LOCK) && wanted != hash && wanted != unlocked);
        let must_empty = self.empty_password && !unlocked.is_empty();
        // Setting a password also drops its lock.
        let stays_locked = is_locked && password.is_none() && !must_empty;
        let lock =
            self.password_lock.filter(|&wanted| wanted != if wanted { stays_locked } else { is_locked });
        let sets_date = password.is_some();
        let ageing = self.ageing().filter(|&(_, field, days)| {
            entry.as_ref().is_none_or(|entry| entry.days(field) != days)
                || (sets_date && field == Ageing::LastChange)
        });
        (password.map(Change::Password).into_iter())
            .chain(must_empty.then_some(Change::EmptyPassword))
            .chain(ageing.map(|(argument, field, days)| Change::Ageing(argument, field, days)))
            .chain(lock.map(Change::Lock))
            .collect()
    }

    /// Files keep the old ids, so changing one takes the user's explicit consent.
    pub fn refusal(&self, view: &View, changes: &[Change]) -> Result<Option<String>> {
        let user = self.database(view).existing_user(&self.account.name)?;
        let refused = changes.iter().filter_map(|change| match change {
            Change::Uid(uid) if !self.allow_uid_change => Some(("uid", user.uid, uid.to_string())),
            Change::Gid(gid) if !self.allow_gid_change => Some(("gid", user.gid, gid.clone())),
            _ => None,
        });
        let reasons: List = (refused.map(|(id, old, new)| {
            format!(
                "Changing {id} ({old} -> {new}) not permitted, set allow_{id}_change to True to force this change. \
                 Note that this will not change file ownership."
            )
        }))
        .collect();
        Ok((!reasons.is_empty())
            .then(|| tool::with_details("Encountered error checking for needed changes", reasons)))
    }
}
