//! The `ssh` functions for `authorized_keys`.

use brine_runtime::prelude::*;

use super::{Details, Key, Location, Standing, keys_from, report_removal};
use crate::fetching::fetch;

const KEY_ORDER: &str = "user key enc comment options config cache_keys";
const FILE_ORDER: &str = "user source config saltenv";

fn report_setting(done: Option<Standing>) -> &'static str {
    done.map_or("fail", |standing| ["no change", "new", "replace"][standing as usize])
}

/// Returns the keys that a user accepts. For a list of users, or none for all, it returns them by user.
///
///     salt '*' ssh.auth_keys root
#[function]
pub fn auth_keys(view: &View, user: Option<Value>, #[group] location: Location) -> Result<Dict> {
    let names = match user.filter(Value::is_true).map(|user| user.to_vec().ok_or(user)) {
        Some(Err(only)) => return location.describe(view, &only.to_str()),
        Some(Ok(names)) => names.iter().map(Value::to_string).collect(),
        None => Vec::from_iter(view.host().accounts().users().iter().map(|user| user.name.clone())),
    };
    let all =
        names.iter().map(|name| Ok((name, location.describe(view, name)?))).collect::<Result<Vec<_>>>()?;
    Ok(all.into_iter().filter(|(_, keys)| !keys.is_empty()).collect())
}

/// Says what `ssh.set_auth_key` would have to do: `add`, `update`, or nothing as it `exists`.
///
///     salt '*' ssh.check_key ann AAAAC3Nza... ed25519 ann@laptop '[]'
#[function(order = KEY_ORDER)]
pub fn check_key(
    view: &View,
    user: &str,
    key: String,
    #[group] details: Details,
    #[group] location: Location,
    _cache_keys: Option<Value>,
) -> Result<Option<&'static str>> {
    Ok(location.standings(view, user, &[Key { key, details }])?.pop().map(Standing::word))
}

/// Lets a public key log in as a user. It returns `new`, `replace`, `no change`, or why it failed.
///
///     salt '*' ssh.set_auth_key ann AAAAC3Nza... enc=ed25519 comment=ann@laptop
#[function(order = KEY_ORDER)]
pub fn set_auth_key(
    context: &Context,
    user: &str,
    key: String,
    #[group] details: Details,
    #[group] location: Location,
    _cache_keys: Option<Value>,
) -> Result<&'static str> {
    let key = Key { key, details };
    if !key.is_valid() {
        return Ok(if key.key.trim().contains(char::is_whitespace) {
            "invalid"
        } else {
            "Invalid public key"
        });
    }
    location.set(context, user, &[key]).map(report_setting)
}

/// Takes a public key from those that a user accepts.
///
///     salt '*' ssh.rm_auth_key ann AAAAC3Nza...
#[function]
pub fn rm_auth_key(
    context: &Context,
    user: &str,
    key: &str,
    #[group] location: Location,
) -> Result<&'static str> {
    location.remove(context, user, &[key].into()).map(report_removal)
}

fn fetch_keys(
    context: &Context,
    source: &str,
    saltenv: Str,
    options: Option<&Vec<String>>,
) -> Result<Vec<Key>> {
    let Some(path) = fetch(context, source, Some(saltenv))? else {
        bail!(Execution, "Failed to pull key file from salt file server");
    };
    keys_from(source, &path, options)
}

/// As `ssh.check_key`, for every key in a file. A file that is missing or holds no keys gives nothing.
///
///     salt '*' ssh.check_key_file ann salt://keys/ann.pub
#[function(order = FILE_ORDER)]
pub fn check_key_file(
    context: &Context,
    user: &str,
    source: &str,
    #[group] location: Location,
    #[default("base")] saltenv: Str,
) -> Result<Dict> {
    let keys = fetch_keys(context, source, saltenv, None)
        .inspect_err(|error| log::error!("{error}"))
        .unwrap_or_default();
    let standings = location.standings(context, user, &keys)?;
    Ok(keys.into_iter().map(|key| key.key).zip(standings.into_iter().map(Standing::word)).collect())
}

/// As `ssh.set_auth_key`, for every key in a file.
///
///     salt '*' ssh.set_auth_key_from_file ann salt://keys/ann.pub
#[function(order = FILE_ORDER)]
pub fn set_auth_key_from_file(
    context: &Context,
    user: &str,
    source: &str,
    #[group] location: Location,
    #[default("base")] saltenv: Str,
    options: Option<Vec<String>>,
) -> Result<&'static str> {
    location.set(context, user, &fetch_keys(context, source, saltenv, options.as_ref())?).map(report_setting)
}

/// As `ssh.rm_auth_key`, for every key in a file.
///
///     salt '*' ssh.rm_auth_key_from_file ann salt://keys/old.pub
#[function(order = FILE_ORDER)]
pub fn rm_auth_key_from_file(
    context: &Context,
    user: &str,
    source: &str,
    #[group] location: Location,
    #[default("base")] saltenv: Str,
) -> Result<&'static str> {
    let keys = fetch_keys(context, source, saltenv, None)?;
    location.remove(context, user, &keys.iter().map(|key| key.key.as_str()).collect()).map(report_removal)
}
