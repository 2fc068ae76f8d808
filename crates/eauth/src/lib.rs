//! Checks a user's password, and finds their groups.

mod file;
mod htpasswd;
mod ldap;
pub mod pam;

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_text::hash::Algorithm;
use brine_value::{Data, Error, ErrorKind, Result, Str, bail};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

const SYSTEMS: [&str; 4] = ["file", "ldap", "pam", "sharedsecret"];
const LDAP_TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_NAME_BYTES: usize = 256;
const MAX_PASSWORD_BYTES: usize = 1024;

/// Whom a password has proved.
pub struct Account {
    /// As the system spells it. A directory takes many spellings for one user, and the settings go by one.
    pub name: Str,
    pub groups: Vec<Str>,
}

/// `None` for a wrong name or password. An error is for the master's log, not for the user.
pub async fn check(config: &Arc<Config>, eauth: &str, user: &str, password: &str) -> Result<Option<Account>> {
    check_enabled(config, eauth)?;
    if !is_name(user) || !(1..=MAX_PASSWORD_BYTES).contains(&password.len()) || password.contains('\0') {
        return Ok(None);
    }
    let as_given = Account { name: user.into(), groups: Vec::new() };
    let (config, user, password) = (config.clone(), user.to_owned(), password.to_owned());
    // As a task of its own, a check that panics fails one login only.
    let checking = match eauth {
        "file" => spawn_blocking(move || Ok(file::check(&config, &user, &password)?.then_some(as_given))),
        "pam" => spawn_blocking(move || pam::check(&config, &user, &password)),
        "ldap" => tokio::spawn(async move {
            let Ok(outcome) = timeout(LDAP_TIME_LIMIT, ldap::check(&config, &user, &password)).await else {
                bail!(Timeout, "The LDAP server did not answer in {} s", LDAP_TIME_LIMIT.as_secs());
            };
            outcome
        }),
        _ => {
            let Some(secret) = config.text("sharedsecret") else {
                bail!(Config, "The setting 'sharedsecret' is empty")
            };
            return Ok(is_same(secret.as_bytes(), password.as_bytes()).then_some(as_given));
        }
    };
    let account = checking.await.map_err(|cause| Error::new(ErrorKind::Execution, cause.to_string()))??;
    Ok(account.filter(|account| is_name(&account.name)))
}

/// What `external_auth` has for one system.
pub fn section(config: &Config, eauth: &str) -> Option<Data> {
    config.given("external_auth")?.get(eauth).cloned()
}

pub fn check_known(eauth: &str) -> Result<()> {
    if !SYSTEMS.contains(&eauth) {
        let eauth: String = eauth.escape_debug().take(MAX_NAME_BYTES).collect();
        bail!(
            Config,
            "The specified external authentication system \"{eauth}\" is not available\nAvailable eauth types: {}",
            SYSTEMS.join(", ")
        );
    }
    Ok(())
}

fn check_available(eauth: &str) -> Result<()> {
    if eauth == "pam" { pam::check_built_in() } else { check_known(eauth) }
}

pub fn check_enabled(config: &Config, eauth: &str) -> Result<()> {
    check_available(eauth)?;
    if section(config, eauth).is_none() {
        bail!(Config, "The eauth system \"{eauth}\" is not enabled");
    }
    Ok(())
}

/// Whether a permission's target is Salt's `ldap(...)`, which asks the directory for minions.
pub fn is_directory_search(target: &Data) -> bool {
    target.as_str().is_some_and(|target| target.starts_with("ldap("))
}

/// A sentence for each part of `external_auth` that has no effect.
pub fn notices(config: &Config) -> Vec<String> {
    let mut notices = Vec::new();
    for (eauth, users) in config.given("external_auth").and_then(Data::as_map).unwrap_or_default() {
        notices.extend(
            check_available(&eauth.to_string()).err().map(|error| error.to_string().replace('\n', ". ")),
        );
        for (user, entries) in users.as_map().unwrap_or_default() {
            if entries.as_list().is_none() && !user.to_string().starts_with('^') {
                notices.push(format!(
                    "The permissions of '{user}' in external_auth are not a list, and grant nothing"
                ));
            }
            let targets = entries.as_list().unwrap_or_default().iter().filter_map(Data::as_map).flatten();
            let searches = targets.filter(|(target, _)| is_directory_search(target));
            notices.extend(searches.map(|(it, _)| {
                format!("The target '{it}' in external_auth is not supported, and grants nothing")
            }));
        }
    }
    notices
}

/// A colon marks the name of a minion in a job's history, and a directory ignores spaces around a name.
fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.trim() == name
        && !name.starts_with('-')
        && !name.contains(|c: char| c == ':' || c.is_control())
}

/// In a time that does not depend on where they differ.
fn is_same(known: &[u8], given: &[u8]) -> bool {
    Algorithm::Sha256.hmac_matches(&[], known, &Algorithm::Sha256.hmac(&[], given))
}
