//! The `shadow` execution module: password hashes and their ageing.

use brine_runtime::prelude::*;
use brine_value::FromValue;
use jiff::civil::{Date, date};

use super::database::Database;
use crate::tool;

/// Starts the hash of a locked password.
pub const LOCK: &str = "!";

/// A number in `/etc/shadow`, in the order of the file.
#[derive(Clone, Copy, PartialEq)]
pub enum Ageing {
    LastChange,
    Minimum,
    Maximum,
    Warning,
    Inactive,
    Expiry,
}

impl Ageing {
    const KEYS: [&str; 6] = ["lstchg", "min", "max", "warn", "inact", "expire"];
    const CHAGE_FLAGS: [&str; 6] = ["-d", "-m", "-M", "-W", "-I", "-E"];
}

/// A count of days. A date counts from 1970, and -1 leaves the field empty.
#[derive(Clone, Copy, PartialEq)]
pub struct Days(pub i64);

impl FromValue for Days {
    fn from_value(value: Value) -> Result<Self> {
        let since_1970 = |day: Date| day.duration_since(date(1970, 1, 1)).as_hours() / 24;
        let day = value.to_str().parse().ok().map(since_1970);
        i64::from_value(value).or_else(|error| day.ok_or(error)).map(Self)
    }
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    name: String,
    pub hash: String,
    days: [i64; 6],
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.trim().split(':');
        let (name, hash) = (fields.next()?.into(), fields.next()?.into());
        let days = Ageing::KEYS.map(|_| fields.next().and_then(|days| days.parse().ok()).unwrap_or(-1));
        Some(Self { name, hash, days })
    }

    /// `None` too where the file is closed to Brine's user.
    pub fn find(view: &View, root: Option<&str>, name: &str) -> Option<Self> {
        let file = Database::new(view, root).read("shadow").ok()?;
        file.lines().find(|line| line.split(':').next() == Some(name)).and_then(Self::parse)
    }

    pub fn days(&self, field: Ageing) -> Days {
        Days(self.days[field as usize])
    }
}

pub fn set_ageing(
    context: &Context,
    root: Option<&str>,
    name: &str,
    field: Ageing,
    days: Days,
) -> Result<bool> {
    let Some(entry) = Entry::find(context, root, name) else { return Ok(false) };
    let command = Database::new(context, root).tool("chage")?;
    let command = command.args([Ageing::CHAGE_FLAGS[field as usize], &days.0.to_string(), "--", name]);
    Ok(entry.days(field) == days || tool::run(context, &command)?.succeeded())
}

/// Runs `passwd` unless the hash is `as_wanted` already, and says whether it is so afterwards.
fn passwd(
    context: &Context,
    root: Option<&str>,
    name: &str,
    flag: &str,
    as_wanted: fn(&str) -> bool,
) -> Result<bool> {
    let holds = || Entry::find(context, root, name).map(|entry| as_wanted(&entry.hash));
    if holds() == Some(false) {
        tool::run(context, &Database::new(context, root).tool("passwd")?.args([flag, "--", name]))?;
    }
    Ok(holds() == Some(true))
}

/// Returns the hash that an account has before it is given a password.
///
///     salt '*' shadow.default_hash
#[function]
pub fn default_hash() -> Result<&'static str> {
    Ok(LOCK)
}

/// Returns a user's line of `/etc/shadow` as a dict. Every value is empty if there is no such user.
///
///     salt '*' shadow.info root
#[function]
pub fn info(view: &View, name: &str, root: Option<&str>) -> Result<Dict> {
    let Some(entry) = Entry::find(view, root, name) else {
        return Ok(["name", "passwd"].into_iter().chain(Ageing::KEYS).map(|key| (key, "")).collect());
    };
    let info = dict! { "name" => entry.name, "passwd" => entry.hash };
    Ageing::KEYS.into_iter().zip(entry.days).for_each(|(key, days)| info.insert(key, days));
    Ok(info)
}

/// Lists the users in `/etc/shadow`.
///
///     salt '*' shadow.list_users
#[function]
pub fn list_users(view: &View, root: Option<&str>) -> Result<Vec<String>> {
    let file = Database::new(view, root).read("shadow")?;
    let mut names: Vec<_> = file.lines().filter_map(Entry::parse).map(|entry| entry.name).collect();
    names.sort();
    Ok(names)
}

/// Sets a user's password to a hash, such as one from `shadow.gen_password`. The hash never shows in the
/// process list, even with `use_usermod`.
///
///     salt '*' shadow.set_password ann '$6$salt$hash'
#[function]
pub fn set_password(
    context: &Context,
    name: &str,
    password: &str,
    #[default(false)] _use_usermod: bool,
    root: Option<&str>,
) -> Result<bool> {
    check_hash(password)?;
    let database = Database::new(context, root);
    if database.user(name)?.is_none() {
        log::warn!("user {name} does not exist, cannot set password");
        return Ok(false);
    }
    tool::run(context, &database.tool("chpasswd")?.arg("-e").stdin(format!("{name}:{password}\n")))?;
    Ok(Entry::find(context, root, name).is_some_and(|entry| entry.hash == password))
}

/// Either character would let the hash rewrite other fields or accounts.
pub fn check_hash(hash: &str) -> Result<()> {
    if hash.contains([':', '\n']) {
        bail!(Invocation, "A password hash cannot contain a colon or a line break");
    }
    Ok(())
}

/// Empties a user's password, so that none is asked for.
///
///     salt '*' shadow.del_password guest
#[function]
pub fn del_password(context: &Context, name: &str, root: Option<&str>) -> Result<bool> {
    passwd(context, root, name, "-d", str::is_empty)
}

/// Locks a user's password. SSH keys still work.
///
///     salt '*' shadow.lock_password ann
#[function]
pub fn lock_password(context: &Context, name: &str, root: Option<&str>) -> Result<bool> {
    passwd(context, root, name, "-l", |hash| hash.starts_with(LOCK))
}

/// Unlocks a user's password.
///
///     salt '*' shadow.unlock_password ann
#[function]
pub fn unlock_password(context: &Context, name: &str, root: Option<&str>) -> Result<bool> {
    passwd(context, root, name, "-u", |hash| !hash.starts_with(LOCK))
}

/// Sets when the password was last changed, as a date or in days since 1970. 0 forces a change.
///
///     salt '*' shadow.set_date ann 0
#[function]
pub fn set_date(context: &Context, name: &str, date: Days, root: Option<&str>) -> Result<bool> {
    set_ageing(context, root, name, Ageing::LastChange, date)
}

/// Sets when the account expires, as a date or in days since 1970. -1 means never.
///
///     salt '*' shadow.set_expire ann 2030-01-01
#[function]
pub fn set_expire(context: &Context, name: &str, expire: Days, root: Option<&str>) -> Result<bool> {
    set_ageing(context, root, name, Ageing::Expiry, expire)
}

/// Sets for how many days an expired password is still accepted.
///
///     salt '*' shadow.set_inactdays ann 7
#[function]
pub fn set_inactdays(context: &Context, name: &str, inactdays: Days, root: Option<&str>) -> Result<bool> {
    set_ageing(context, root, name, Ageing::Inactive, inactdays)
}

/// Sets after how many days a password expires.
///
///     salt '*' shadow.set_maxdays ann 90
#[function]
pub fn set_maxdays(context: &Context, name: &str, maxdays: Days, root: Option<&str>) -> Result<bool> {
    set_ageing(context, root, name, Ageing::Maximum, maxdays)
}

/// Sets how many days must pass between changes of password.
///
///     salt '*' shadow.set_mindays ann 1
#[function]
pub fn set_mindays(context: &Context, name: &str, mindays: Days, root: Option<&str>) -> Result<bool> {
    set_ageing(context, root, name, Ageing::Minimum, mindays)
}

/// Sets how many days before a password expires its user is warned.
///
///     salt '*' shadow.set_warndays ann 14
#[function]
pub fn set_warndays(context: &Context, name: &str, warndays: Days, root: Option<&str>) -> Result<bool> {
    set_ageing(context, root, name, Ageing::Warning, warndays)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_and_missing_fields_are_minus_one() {
        assert_eq!(Entry::parse("ann:!:19000:0:99999:7:::").unwrap().days, [19000, 0, 99999, 7, -1, -1]);
        assert_eq!(Entry::parse("bob:*").unwrap().days, [-1; 6]);
        assert_eq!(Entry::parse(""), None);
    }

    #[test]
    fn days_are_a_number_or_a_date() {
        let days = |value: Value| Days::from_value(value).ok().map(|days| days.0);
        assert_eq!(days("2030-01-01".into()), Some(21915));
        assert_eq!(days(20_300_101.into()), Some(20_300_101));
        assert_eq!(days("soon".into()), None);
    }
}
