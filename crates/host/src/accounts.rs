//! Users and groups, read from `/etc` once and from `getent` for the rest.
//!
//! NSS is never loaded into the process, so a static build sees the same accounts as a dynamic one.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Command, Host};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// The field in `/etc/passwd`: nearly always `x`.
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub gecos: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub password: String,
    pub gid: u32,
    pub members: Vec<String>,
}

/// A line of `/etc/passwd` or `/etc/group`.
pub trait Record: Sized {
    /// The name of the file in `/etc`, and of the NSS database.
    const DATABASE: &str;

    fn from_fields(fields: &[&str]) -> Option<Self>;

    fn name(&self) -> &str;

    fn id(&self) -> u32;

    /// Skips comments, NIS markers and broken lines, as the C library does.
    fn parse_all(text: &str) -> Vec<Self> {
        (text.lines().map(str::trim_start).filter(|line| !line.starts_with(['#', '+', '-'])))
            .filter_map(|line| Self::from_fields(&line.split(':').collect::<Vec<_>>()))
            .collect()
    }
}

impl Record for User {
    const DATABASE: &str = "passwd";

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let text = |index: usize| fields.get(index).copied().unwrap_or_default().to_owned();
        let (uid, gid) = (fields.get(2)?.parse().ok()?, fields.get(3)?.parse().ok()?);
        Some(Self {
            name: text(0),
            password: text(1),
            uid,
            gid,
            gecos: text(4),
            home: text(5),
            shell: text(6),
        })
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> u32 {
        self.uid
    }
}

impl Record for Group {
    const DATABASE: &str = "group";

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let [name, password, gid, members @ ..] = fields else { return None };
        let members = members.iter().flat_map(|list| list.split(',')).filter(|member| !member.is_empty());
        Some(Self {
            name: (*name).into(),
            password: (*password).into(),
            gid: gid.parse().ok()?,
            members: members.map(Into::into).collect(),
        })
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> u32 {
        self.gid
    }
}

/// One database. The maps also remember `getent`'s answers, misses included.
struct Table<T> {
    local: Vec<Arc<T>>,
    by_name: HashMap<String, Option<Arc<T>>>,
    by_id: HashMap<u32, Option<Arc<T>>>,
}

impl<T: Record> Table<T> {
    fn read() -> Self {
        let text = std::fs::read(format!("/etc/{}", T::DATABASE)).unwrap_or_default();
        let local: Vec<_> = T::parse_all(&String::from_utf8_lossy(&text)).into_iter().map(Arc::new).collect();
        // The first line with a name or an id wins.
        let by_name = local.iter().rev().map(|it| (it.name().to_owned(), Some(it.clone()))).collect();
        let by_id = local.iter().rev().map(|it| (it.id(), Some(it.clone()))).collect();
        Self { local, by_name, by_id }
    }
}

struct Cached<T>(Mutex<Option<Table<T>>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Record> Cached<T> {
    fn with<R>(&self, look: impl FnOnce(&mut Table<T>) -> R) -> R {
        look(self.0.lock().get_or_insert_with(Table::read))
    }

    fn forget(&self) {
        *self.0.lock() = None;
    }

    fn by_name(&self, host: &Host, name: &str) -> Option<Arc<T>> {
        self.with(|table| {
            if let Some(known) = table.by_name.get(name) {
                return known.clone();
            }
            // `getent` takes a number for an id.
            let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
            let found = if is_number { None } else { fetch(host, &[name]).pop() };
            table.by_name.insert(name.into(), found.clone());
            found
        })
    }

    fn by_id(&self, host: &Host, id: u32) -> Option<Arc<T>> {
        self.with(|table| {
            table.by_id.entry(id).or_insert_with(|| fetch(host, &[&id.to_string()]).pop()).clone()
        })
    }

    fn all(&self, host: &Host) -> Vec<Arc<T>> {
        let listed = if uses_directory(T::DATABASE) { fetch(host, &[]) } else { Vec::new() };
        if listed.is_empty() { self.with(|table| table.local.clone()) } else { listed }
    }
}

fn fetch<T: Record>(host: &Host, keys: &[&str]) -> Vec<Arc<T>> {
    T::parse_all(&getent(host, T::DATABASE, keys)).into_iter().map(Arc::new).collect()
}

/// Empty if nothing matches, or if the machine has no `getent`.
fn getent(host: &Host, database: &str, keys: &[&str]) -> String {
    if keys.iter().any(|key| key.starts_with('-')) {
        return String::new();
    }
    // The job's default user must not apply: looking it up would come back here.
    let plain = Host::new(host.cancel.clone());
    let output = plain.probe(&Command::new("getent").arg(database).args(keys));
    output.map(|output| output.stdout_text()).unwrap_or_default()
}

/// Whether LDAP, SSSD or the like adds to a database.
fn uses_directory(database: &str) -> bool {
    let settings = std::fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
    (settings.lines().filter_map(|line| line.split('#').next()?.strip_prefix(database)?.strip_prefix(':')))
        .flat_map(str::split_whitespace)
        .any(|source| !matches!(source, "files" | "systemd") && !source.starts_with('['))
}

#[derive(Default)]
pub(crate) struct Cache {
    users: Cached<User>,
    groups: Cached<Group>,
}

/// The machine's accounts, remembered until a command runs.
#[derive(Clone, Copy)]
pub struct Accounts<'a>(&'a Host);

impl Host {
    pub fn accounts(&self) -> Accounts<'_> {
        Accounts(self)
    }
}

impl Accounts<'_> {
    pub fn user_by_name(self, name: &str) -> Option<Arc<User>> {
        self.0.accounts.users.by_name(self.0, name)
    }

    pub fn user_by_id(self, uid: u32) -> Option<Arc<User>> {
        self.0.accounts.users.by_id(self.0, uid)
    }

    pub fn group_by_name(self, name: &str) -> Option<Arc<Group>> {
        self.0.accounts.groups.by_name(self.0, name)
    }

    pub fn group_by_id(self, gid: u32) -> Option<Arc<Group>> {
        self.0.accounts.groups.by_id(self.0, gid)
    }

    /// The user that Brine runs as.
    pub fn current_user(self) -> Option<Arc<User>> {
        self.user_by_id(rustix::process::geteuid().as_raw())
    }

    pub fn users(self) -> Vec<Arc<User>> {
        self.0.accounts.users.all(self.0)
    }

    pub fn groups(self) -> Vec<Arc<Group>> {
        self.0.accounts.groups.all(self.0)
    }

    /// The primary group and all others, sorted.
    pub fn group_ids_of(self, user: &User) -> Vec<u32> {
        let mut ids: Vec<u32> = self.0.accounts.groups.with(|table| {
            table.local.iter().filter(|group| group.members.contains(&user.name)).map(|it| it.gid).collect()
        });
        if uses_directory(Group::DATABASE) {
            let answer = getent(self.0, "initgroups", &[&user.name]);
            let listed = answer.strip_prefix(&user.name).unwrap_or_default().split_whitespace();
            ids.extend(listed.filter_map(|id| id.parse::<u32>().ok()));
        }
        ids.push(user.gid);
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Call after writing `/etc/passwd` or `/etc/group` other than by a command.
    pub fn forget(self) {
        self.0.accounts.users.forget();
        self.0.accounts.groups.forget();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broken_lines_are_skipped() {
        let users = User::parse_all("# c\n+nis::::::\nbad:x:y:1:::\n\nann:x:7:8:Ann,,,:/home/ann:/bin/sh");
        assert_eq!(users.iter().map(|it| (&*it.name, it.uid, it.gid)).collect::<Vec<_>>(), [("ann", 7, 8)]);
        let groups = Group::parse_all("a:x:1:\nb:x:2:ann,bob\nc:x\n");
        assert_eq!(groups.iter().map(|it| it.members.len()).collect::<Vec<_>>(), [0, 2]);
    }

    #[test]
    fn a_name_is_never_taken_for_an_id_or_an_option() {
        let host = Host::default();
        assert_eq!(host.accounts().user_by_name("root").map(|root| root.uid), Some(0));
        assert_eq!(host.accounts().group_by_id(0).map(|root| root.name.clone()), Some("root".into()));
        for name in ["0", "", "--help", "no such user", "nul\0"] {
            assert_eq!(host.accounts().user_by_name(name), None);
        }
    }
}
