//! Finds what is wrong in the permission settings, as the master starts.

use brine_config::Config;
use brine_target::Target;
use brine_text::regex::{Flags, Regex};
use brine_value::{Data, Result, bail};

use super::rules::{Rules, is_strict, is_target};

/// A mistake here would bar nothing, so it is an error. Elsewhere it grants nothing.
pub(super) fn check_blacklist(config: &Config) -> Result<()> {
    let Some(setting) = config.given("publisher_acl_blacklist").filter(|it| it.is_true()) else {
        return Ok(());
    };
    let Some(lists) = setting.as_map() else {
        bail!(Config, "publisher_acl_blacklist must be a mapping, with 'users' or 'modules'");
    };
    for (kind, names) in lists {
        if !matches!(kind.as_str(), Some("users" | "modules")) {
            bail!(Config, "publisher_acl_blacklist takes 'users' and 'modules', not '{kind}'");
        }
        if names.is_true() && names.one_or_many().iter().any(|it| matches!(it, Data::List(_) | Data::Map(_)))
        {
            bail!(Config, "'{kind}' in publisher_acl_blacklist must be a list of names, not {names}");
        }
    }
    Ok(())
}

/// A sentence for each entry that grants nothing, or more than it seems to.
pub(super) fn notices(config: &Config) -> Vec<String> {
    let (mut notices, nodegroups) = (Vec::new(), config.get("nodegroups").unwrap_or_default());
    let systems = config.given("external_auth").and_then(Data::as_map).unwrap_or_default();
    let others =
        ["publisher_acl", "peer", "peer_run"].into_iter().filter_map(|it| Some((it, config.given(it)?)));
    for (setting, users) in systems.iter().map(|(_, users)| ("external_auth", users)).chain(others) {
        if users.is_true() && users.as_map().is_none() {
            notices.push(format!(
                "In {setting}, {users} is not a mapping of names to permissions, and grants nothing"
            ));
        }
        for (user, entries) in users.as_map().unwrap_or_default() {
            // `brine_eauth` reports its own, since it knows which keys are options.
            if entries.as_list().is_none() && setting != "external_auth" {
                notices.push(format!(
                    "The permissions of '{user}' in {setting} are not a list, and grant nothing"
                ));
            }
            let faults =
                entries.as_list().unwrap_or_default().iter().flat_map(|it| in_entry(it, &nodegroups));
            notices
                .extend(faults.map(|fault| format!("In the permissions of '{user}' in {setting}, {fault}")));
        }
    }
    notices
}

fn in_entry(entry: &Data, nodegroups: &Data) -> Vec<String> {
    match entry.as_map() {
        None => in_function(entry),
        Some([(target, functions)]) => {
            let error =
                is_target(target).then(|| Target::parse("compound", target, ":", nodegroups).err()).flatten();
            let fault =
                error.map(|error| format!("the target '{target}' grants nothing: {}", error.message()));
            fault.into_iter().chain(functions.one_or_many().iter().flat_map(in_function)).collect()
        }
        Some(_) => vec![format!("{entry} grants nothing: give each target an entry of its own")],
    }
}

fn in_function(entry: &Data) -> Vec<String> {
    match (entry.as_str(), entry.as_map()) {
        (Some(_), _) => Vec::from_iter(in_pattern(entry)),
        (_, Some([(function, forms)])) => match in_pattern(function) {
            Some(fault) => vec![fault],
            None => forms.one_or_many().iter().filter_map(|form| in_form(function, form)).collect(),
        },
        _ => vec![format!("{entry} grants nothing: expected one function, alone or with its arguments")],
    }
}

fn in_form(function: &Data, form: &Data) -> Option<String> {
    let malformed = || {
        Some(format!(
            "{form} under '{function}' grants nothing: expected a list 'args', a mapping 'kwargs' or a flag 'strict'"
        ))
    };
    let Some(parts) = form.as_map() else { return malformed() };
    let in_part = |(part, wanted): &(Data, Data)| match (part.as_str(), wanted) {
        (Some("args"), Data::List(patterns)) => patterns.iter().find_map(in_pattern),
        (Some("kwargs"), Data::Map(patterns)) => patterns.iter().find_map(|(_, it)| in_pattern(it)),
        (Some("strict"), Data::Bool(_)) => None,
        _ => malformed(),
    };
    parts.iter().find_map(in_part).or_else(|| {
        let runs_commands = function.to_string().contains("cmd") || Rules::default().starts_like(function, "cmd.run");
        (runs_commands && !is_strict(form)).then(|| {
            format!("'{function}' may be given further arguments, such as 'env', and so run any command: add 'strict: True'")
        })
    })
}

fn in_pattern(pattern: &Data) -> Option<String> {
    let error = Regex::new(pattern.as_str()?, Flags::default()).err()?;
    let hint = if pattern.as_str() == Some("*") { "; for anything, write '.*'" } else { "" };
    Some(format!("'{pattern}' is not a regular expression, and grants nothing: {}{hint}", error.message()))
}
