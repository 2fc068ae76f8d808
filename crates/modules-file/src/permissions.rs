//! Users, groups and modes as states name them, and how a file differs from them.

use std::fmt;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_host::Access;
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_value::FromValue;
use rustix::process::{getegid, geteuid};

const SET_GROUP_ID: u32 = 0o2000;

/// Permission bits, written in octal whether as text or as a number: `644`, `'0644'`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.mode() & 0o7777)
    }

    /// The mode for the folders of such a file: whoever has any right to it may enter them.
    pub fn for_directory(self) -> Self {
        let enter = [0o700, 0o070, 0o007].into_iter().filter(|class| self.0 & class != 0);
        Self(enter.fold(self.0 & 0o777, |mode, class| mode | class & 0o111))
    }
}

impl FromValue for Mode {
    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_str();
        let digits = text.trim_matches(['"', '\'']);
        match u32::from_str_radix(digits.strip_prefix("0o").unwrap_or(digits), 8) {
            Ok(bits @ ..=0o7777) => Ok(Self(bits)),
            _ => bail!(Value, "{} is not an octal mode such as '0644'", value.repr()),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Self {
        mode.to_string().into()
    }
}

/// A user or a group.
#[derive(Clone, PartialEq)]
pub enum Account {
    /// Left as it is.
    Any,
    Id(u32),
    Name(Str),
}

impl Account {
    /// By name, if it has one.
    pub fn user(view: &View, id: u32) -> Self {
        view.host()
            .accounts()
            .user_by_id(id)
            .map_or(Self::Id(id), |user| Self::Name(user.name.as_str().into()))
    }

    pub fn group(view: &View, id: u32) -> Self {
        let group = view.host().accounts().group_by_id(id);
        group.map_or(Self::Id(id), |group| Self::Name(group.name.as_str().into()))
    }

    pub fn user_id(&self, view: &View) -> Option<u32> {
        self.id(|name| Some(view.host().accounts().user_by_name(name)?.uid))
    }

    pub fn group_id(&self, view: &View) -> Option<u32> {
        self.id(|name| Some(view.host().accounts().group_by_name(name)?.gid))
    }

    fn id(&self, look_up: impl FnOnce(&str) -> Option<u32>) -> Option<u32> {
        match self {
            Self::Any => None,
            Self::Id(id) => Some(*id),
            Self::Name(name) => look_up(name),
        }
    }

    pub fn is_given(&self) -> bool {
        *self != Self::Any
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_given() { self } else { other }
    }
}

impl FromValue for Account {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Int(_) => u32::from_value(value).map(Self::Id),
            _ if !value.is_true() => Ok(Self::Any),
            _ => Str::from_value(value).map(Self::Name),
        }
    }
}

impl From<&Account> for Value {
    fn from(account: &Account) -> Self {
        match account {
            Account::Any => Self::None,
            Account::Id(id) => (*id).into(),
            Account::Name(name) => name.into(),
        }
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::from(self).fmt(f)
    }
}

#[derive(Clone, Params)]
pub struct Owner {
    #[default(None)]
    pub user: Account,
    #[default(None)]
    pub group: Account,
}

impl Owner {
    pub fn of(view: &View, metadata: &Metadata) -> Self {
        Self { user: Account::user(view, metadata.uid()), group: Account::group(view, metadata.gid()) }
    }

    /// Takes `owner`, which states accept in place of `user`.
    pub fn or_user(self, owner: Account) -> Self {
        Self { user: self.user.or(owner), ..self }
    }

    /// Fills in the user that Brine runs as, and the user's primary group.
    pub fn or_default(self, view: &View) -> Self {
        let user = self.user.or(Account::user(view, geteuid().as_raw()));
        let record = user.user_id(view).and_then(|id| view.host().accounts().user_by_id(id));
        let group = self.group.or(Account::group(view, record.map_or(0, |user| user.gid)));
        Self { user, group }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.user, self.group)
    }
}

/// An owner and a mode, looked up on this machine. The accounts need not exist until they are used.
#[derive(Clone)]
pub struct Permissions {
    pub owner: Owner,
    pub mode: Option<Mode>,
    user_id: Option<u32>,
    group_id: Option<u32>,
}

impl Permissions {
    pub const ANY: Self = Self {
        owner: Owner { user: Account::Any, group: Account::Any },
        mode: None,
        user_id: None,
        group_id: None,
    };

    pub fn new(view: &View, owner: Owner, mode: Option<Mode>) -> Self {
        Self { user_id: owner.user.user_id(view), group_id: owner.group.group_id(view), owner, mode }
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        Self { mode, ..self.clone() }
    }

    pub fn unknown_user(&self) -> Option<&Account> {
        Some(&self.owner.user).filter(|user| user.is_given() && self.user_id.is_none())
    }

    pub fn unknown_group(&self) -> Option<&Account> {
        Some(&self.owner.group).filter(|group| group.is_given() && self.group_id.is_none())
    }

    /// Fails if an account does not exist.
    pub fn access(&self) -> Result<Access> {
        let user = self.unknown_user().map(|user| format!("User {user} is not available "));
        let group = self.unknown_group().map(|group| format!("Group {group} is not available"));
        if user.is_some() || group.is_some() {
            bail!(Execution, "{}{}", user.unwrap_or_default(), group.unwrap_or_default());
        }
        Ok(Access { user: self.user_id, group: self.group_id, mode: self.mode.map(|mode| mode.0) })
    }

    /// Whether each account exists, or would once the earlier states of a dry run had been applied.
    pub fn are_expected(&self, view: &View) -> bool {
        let user = self.unknown_user().map(|user| Expected::User(user.to_string()));
        let group = self.unknown_group().map(|group| Expected::Group(group.to_string()));
        user.iter().chain(&group).all(|account| view.expects(account) || view.expects(&Expected::Unknown))
    }

    /// Salt's `changes` for a file that now has `current`. What `current` leaves out is not compared.
    pub fn drift(&self, current: Access) -> Dict {
        let changes = Dict::new();
        if self.owner.user.is_given() && self.user_id != current.user {
            changes.insert("user", &self.owner.user);
        }
        if self.owner.group.is_given() && self.group_id != current.group {
            changes.insert("group", &self.owner.group);
        }
        if let (Some(mode), Some(current)) = (self.mode, current.mode)
            && mode.0 != current
        {
            changes.insert("mode", mode);
        }
        changes
    }
}

/// The owner and mode of a file. A link has no mode.
pub fn current(metadata: &Metadata) -> Access {
    let access = Access::of(metadata);
    Access { mode: access.mode.filter(|_| !metadata.is_symlink()), ..access }
}

/// The owner that a file made in `directory` starts with.
pub fn of_new_file(directory: &Path, mode: Option<u32>) -> Access {
    let sets_group = directory.metadata().ok().filter(|metadata| metadata.mode() & SET_GROUP_ID != 0);
    let group = sets_group.map_or(getegid().as_raw(), |metadata| metadata.gid());
    Access { user: Some(geteuid().as_raw()), group: Some(group), mode }
}
