//! The `ssh` functions for `known_hosts`.

use brine_runtime::prelude::*;

use super::{KnownHost, Trust, Update, hash_line};

const NO_HOSTNAME: &str = "hostname argument required";

fn error_status(message: &str) -> Value {
    dict! { "status" => "error", "error" => message }.into()
}

/// These functions answer with their error.
fn or_error_status(answer: Result<impl Into<Value>>) -> Result<Value> {
    match answer {
        Err(error) if error.kind() == ErrorKind::Execution => Ok(error_status(error.message())),
        other => other.map(Into::into),
    }
}

/// Returns a host's entries in a user's `known_hosts`, or with no user in the machine's.
///
///     salt '*' ssh.get_known_host_entries deploy git.example.com
#[function]
pub fn get_known_host_entries(
    view: &View,
    user: Option<String>,
    hostname: String,
    config: Option<String>,
    port: Option<u16>,
    fingerprint_hash_type: Option<String>,
) -> Result<Value> {
    let host = KnownHost { hostname, user, config, port, hash_type: fingerprint_hash_type };
    or_error_status(host.entries(view).and_then(|entries| host.describe(&entries)))
}

/// Asks a host for its public keys.
///
///     salt '*' ssh.recv_known_host_entries git.example.com enc=ed25519
#[function]
pub fn recv_known_host_entries(
    view: &View,
    hostname: String,
    enc: Option<&str>,
    port: Option<u16>,
    #[default(true)] hash_known_hosts: bool,
    #[default(5)] timeout: u32,
    fingerprint_hash_type: Option<String>,
) -> Result<Value> {
    let host = KnownHost { hostname, user: None, config: None, port, hash_type: fingerprint_hash_type };
    host.describe(&host.scan(view, enc, hash_known_hosts, timeout)?)
}

/// Says what `ssh.set_known_host` would have to do: `add`, `update`, or nothing as it `exists`.
///
///     salt '*' ssh.check_known_host deploy git.example.com key=AAAAC3Nza...
#[function]
pub fn check_known_host(
    view: &View,
    user: Option<String>,
    hostname: Option<String>,
    key: Option<String>,
    fingerprint: Option<String>,
    config: Option<String>,
    port: Option<u16>,
    fingerprint_hash_type: Option<String>,
) -> Result<Value> {
    let Some(hostname) = hostname else { return Ok(error_status(NO_HOSTNAME)) };
    let host = KnownHost { hostname, user, config, port, hash_type: fingerprint_hash_type };
    or_error_status(host.entries(view).and_then(|entries| match entries.is_empty() {
        true => Ok("add"),
        false => Ok(if host.matching(entries, key.as_ref(), fingerprint.as_ref())?.is_empty() {
            "update"
        } else {
            "exists"
        }),
    }))
}

/// Adds a host's key to a `known_hosts` file. `ssh_known_hosts.present` explains the arguments.
///
///     salt '*' ssh.set_known_host deploy git.example.com enc=ssh-ed25519 key=AAAAC3Nza...
#[function]
pub fn set_known_host(
    context: &Context,
    user: Option<String>,
    hostname: Option<String>,
    #[group] trust: Trust,
) -> Result<Value> {
    let Some(hostname) = hostname else { return Ok(error_status(NO_HOSTNAME)) };
    let host = trust.host(hostname, user);
    or_error_status(host.set(context, &trust).and_then(|update| match update {
        Some(Update { old, new }) => Ok(dict! { "status" => "updated", "old" => old, "new" => new }),
        None => {
            let keys =
                host.entries(context)?.into_iter().filter(|entry| trust.covers(entry)).map(|entry| entry.key);
            Ok(dict! { "status" => "exists", "keys" => List::from_iter(keys) })
        }
    }))
}

/// Removes a host's keys from a user's `known_hosts`, or with no user from the machine's.
///
///     salt '*' ssh.rm_known_host deploy git.example.com
#[function]
pub fn rm_known_host(
    context: &Context,
    user: Option<String>,
    hostname: Option<String>,
    config: Option<String>,
    port: Option<u16>,
) -> Result<Value> {
    let Some(hostname) = hostname else { return Ok(error_status(NO_HOSTNAME)) };
    let host = KnownHost { hostname, user, config, port, hash_type: None };
    or_error_status(host.remove(context).map(|comment| dict! { "status" => "removed", "comment" => comment }))
}

/// Replaces the names in a user's `known_hosts`, or with no user in the machine's, by hashes of them.
///
///     salt '*' ssh.hash_known_hosts deploy
#[function]
pub fn hash_known_hosts(context: &Context, user: Option<String>, config: Option<String>) -> Result<Value> {
    let any_host = KnownHost { hostname: String::new(), user, config, port: None, hash_type: None };
    or_error_status(any_host.open(context).and_then(|mut file| {
        if !file.path.is_file() {
            bail!(Execution, "Known hosts file {} does not exist", file.path.display());
        }
        file.edit(hash_line);
        file.save(context)?;
        Ok(dict! { "status" => "updated", "comment" => format!("{} updated.", file.path.display()) })
    }))
}
