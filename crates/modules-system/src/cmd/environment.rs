//! The variables that a user's command starts with.

use std::collections::BTreeMap;
use std::time::Duration;

use brine_host::{Command, Host, User};
use brine_runtime::prelude::*;

use super::options::Options;
use crate::arguments;
use crate::tool::LOCALE_VARIABLES;

const LOGIN_TIME_LIMIT: Duration = Duration::from_secs(10);
/// Separates the variables from whatever the user's profile prints.
const MARKER: &str = "BRINE-ENVIRONMENT-FOLLOWS";

type Variables = BTreeMap<String, String>;

/// What is laid over the inherited environment: the login's, then `env`, then the locale and `PATH`.
pub fn variables(host: &Host, options: &Options, user: Option<&User>, shell: &str) -> Result<Variables> {
    let mut variables = match user {
        Some(user) => of_login(host, user, shell)?,
        None => Variables::new(),
    };
    variables.extend(given(options.env.as_ref())?);
    if let Some(user) = user {
        variables.extend([("USER".into(), user.name.clone()), ("HOME".into(), user.home.clone())]);
    }
    if options.reset_system_locale {
        for name in LOCALE_VARIABLES {
            variables.entry(name.into()).or_insert_with(|| "C".into());
        }
    }
    if let Some(first) = options.prepend_path.as_ref().filter(|path| !path.is_empty()) {
        let inherited = || host.child_variable("PATH").filter(|_| !options.clean_env)?.into_string().ok();
        let rest = variables.remove("PATH").or_else(inherited);
        variables.insert("PATH".into(), rest.map_or_else(|| first.clone(), |rest| format!("{first}:{rest}")));
    }
    Ok(variables)
}

pub fn given(env: Option<&Value>) -> Result<Variables> {
    let Some(env) = env.filter(|env| env.is_true()) else { return Ok(Variables::new()) };
    let Some(entries) = arguments::entries(env) else {
        return Err(invalid_env());
    };
    let variable = |(name, value): (Value, Value)| {
        if value.is_none() {
            log::error!(
                "Environment variable '{name}' passed without a value. Setting value to an empty string"
            );
            return (name.to_string(), String::new());
        }
        (name.to_string(), value.to_string())
    };
    Ok(entries.into_iter().map(variable).collect())
}

pub fn invalid_env() -> Error {
    Error::new(ErrorKind::Invocation, "Invalidly-formatted 'env' parameter. See documentation.")
        .with_hint("give a dict, or a list of `NAME: value` entries")
}

/// What PAM and the user's profile set up.
fn of_login(host: &Host, user: &User, shell: &str) -> Result<Variables> {
    let report = format!("echo {MARKER}; /usr/bin/env -0");
    let login = Command::new("su").args(["-s", shell, "-l", "-c", &report, "--", &user.name]);
    // `su` needs Brine's own rights, whichever user the state runs as.
    let output = Host::new(host.cancel.clone()).probe(&login.timeout(LOGIN_TIME_LIMIT));
    host.cancel.check()?;
    let found = output.map_err(|error| error.to_string()).and_then(|output| {
        parse_report(&String::from_utf8_lossy(&output.stdout)).ok_or_else(|| output.stderr_text())
    });
    Ok(found.unwrap_or_else(|cause| {
        log::error!("Environment could not be retrieved for user '{}': {cause}", user.name);
        Variables::new()
    }))
}

fn parse_report(report: &str) -> Option<Variables> {
    let (listing, _logout_noise) = report.split_once(&format!("{MARKER}\n"))?.1.rsplit_once('\0')?;
    let pairs = listing.split('\0').filter_map(|pair| pair.split_once('='));
    Some(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_profile_prints_is_not_a_variable() {
        let variables = parse_report(&format!("A=banner\n{MARKER}\nB=x=1\ny\0C=\0D=bye\n")).unwrap();
        assert_eq!(Vec::from_iter(variables), [("B".into(), "x=1\ny".into()), ("C".into(), String::new())]);
        assert_eq!(parse_report("This account is currently not available.\n"), None);
    }
}
