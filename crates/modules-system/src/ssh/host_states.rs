//! The `ssh_known_hosts` states.

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::known_hosts::{Entry, KnownHost, Trust, Update};

/// A user whom an earlier state would add knows no hosts yet.
fn stored_entries(view: &View, host: &KnownHost) -> Result<Vec<Entry>> {
    let is_new = host.user.clone().is_some_and(|user| view.expects(&Expected::User(user)));
    if is_new { Ok(Vec::new()) } else { host.entries(view) }
}

/// Makes sure that `user`, or with no user the whole machine, knows the key of the host `name`.
///
/// Give the `key` and its `enc`, or a `fingerprint` (hex with colons, by `fingerprint_hash_type`) to check what
/// the host offers against. With neither, whatever it offers is trusted on every run. `config` is another file
/// to edit, and `hash_known_hosts=False` leaves the host's name readable in it.
///
///     git.example.com:
///       ssh_known_hosts.present:
///         - user: deploy
///         - enc: ssh-ed25519
///         - key: AAAAC3Nza...
#[state]
pub fn present(view: &View, name: String, user: Option<String>, #[group] trust: Trust) -> Result<Plan> {
    let host = trust.host(name.clone(), user);
    let config = host.config().to_owned();
    let stored = match stored_entries(view, &host) {
        Ok(stored) => stored,
        Err(error) => return Ok(Plan::failed(error.to_string())),
    };
    let preview = if stored.is_empty() {
        Outcome::pending(format!("Key for {name} is set to be added to {config}"))
    } else if host.matching(stored, trust.key.as_ref(), trust.fingerprint.as_ref())?.is_empty() {
        Outcome::pending(format!("Key for {name} is set to be updated in {config}"))
    } else {
        // Without a key or a fingerprint, a real run still asks the host.
        Outcome::succeeded(format!("Host {name} is already in {config}"))
    };
    Ok(Plan::change(preview, move |context| {
        let Update { old, new } = match host.set(context, &trust) {
            Ok(Some(update)) => update,
            Ok(None) => return Ok(Outcome::succeeded(format!("{name} already exists in {config}"))),
            Err(error) => return Ok(Outcome::failed(error.to_string())),
        };
        let key = new.first().and_then(|entry| entry.get("key")).unwrap_or_default();
        let comment = match (&trust.key, &trust.fingerprint, &trust.enc) {
            (Some(_), ..) => format!("{name}'s key saved to {config} (key: {key})"),
            (_, Some(fingerprint), _) => {
                format!("{name}'s key saved to {config} (fingerprint: {fingerprint})")
            }
            (.., Some(enc)) => format!("{name}'s {enc} key saved to {config} (key: {key})"),
            _ => format!("{name}'s key(s) saved to {config}"),
        };
        Ok(Outcome::succeeded(comment).with_changes(dict! { "old" => old, "new" => new }))
    }))
}

/// Makes sure that `user`, or with no user the whole machine, knows no key of the host `name`.
///
///     old.example.com:
///       ssh_known_hosts.absent:
///         - user: deploy
#[state]
pub fn absent(view: &View, name: String, user: Option<String>, config: Option<String>) -> Result<Plan> {
    let host = KnownHost { hostname: name, user, config, port: None, hash_type: None };
    let stored = match stored_entries(view, &host) {
        Ok(stored) if stored.is_empty() => return Ok(Plan::satisfied("Host is already absent")),
        Ok(stored) => stored,
        Err(error) => return Ok(Plan::failed(error.to_string())),
    };
    let preview =
        Outcome::pending(format!("Key for {} is set to be removed from {}", host.hostname, host.config()));
    let changes = dict! { "old" => host.describe(&stored)?, "new" => () };
    Ok(Plan::change(preview, move |context| {
        Ok(Outcome::succeeded(host.remove(context)?).with_changes(changes))
    }))
}
