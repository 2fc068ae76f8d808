//! The `pkgrepo` states.

use brine_runtime::prelude::*;

use super::{Comparison, Settings, repositories};
use crate::arguments::Switch;
use crate::pkg::transaction::change;
use crate::pkg::{Manager, manager};

pub static STATES: Module = Module::new("pkgrepo", &[&ABSENT, &MANAGED])
    .when(|view| repositories(view).map(drop).map_err(|error| error.message().into()));

const DRY_RUN_CAVEAT: &str = "This may cause pkg states to behave differently than stated if this action is \
    repeated without test=True, due to the differences in the configured repositories.";

fn failed(lead_in: &str, error: Error) -> Result<Outcome> {
    match error.kind() {
        ErrorKind::Cancelled => Err(error),
        _ => Ok(Outcome::failed(format!("{lead_in}{error}"))),
    }
}

/// The name that the package manager knows, where `ppa` or `copr` stands in for `name`.
fn identify(view: &View, name: &str, ppa: Option<&str>, copr: Option<&str>) -> String {
    let prefixed = |prefix, name: &str| format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name));
    match (manager(view), ppa, copr) {
        (Ok(Manager::Apt), Some(ppa), _) => prefixed("ppa:", ppa),
        (Ok(Manager::Dnf), _, Some(copr)) => prefixed("copr:", copr),
        _ => name.into(),
    }
}

fn contradiction(settings: &Settings, allow_insecure_key: bool) -> Result<Option<&'static str>> {
    let has = |name| settings.0.get(name).is_some_and(|value| !value.is_none());
    let is_insecure = settings.get::<Str>("key_url")?.is_some_and(|url| url.trim().starts_with("http:"));
    Ok(if has("repo") {
        Some(
            "'repo' is not a supported argument for this state. The 'name' argument is probably what was intended.",
        )
    } else if has("enabled") && has("disabled") {
        Some("Only one of enabled/disabled is allowed")
    } else if is_insecure && !allow_insecure_key {
        Some("Cannot have 'key_url' using http with 'allow_insecure_key' set to True")
    } else {
        None
    })
}

fn differences(comparison: &Comparison, new: &Dict) -> Dict {
    let changed = comparison.wanted.keys().into_iter().filter_map(|key| {
        let [old, new] = [&comparison.current, new].map(|side| side.get(&key).unwrap_or_default());
        (old != new).then(|| (key, change(old, new)))
    });
    let changes: Dict = changed.collect();
    if changes.is_empty() { comparison.side_effects.copy() } else { changes }
}

/// Makes sure that a package repository is set up, and `enabled` unless told otherwise.
///
/// On apt, `name` is a line of `sources.list`, or `ppa` is `OWNER/NAME`. `file` says where a new entry goes,
/// in deb822 form if it ends in `.sources`, and `clean_file` drops all else from it. `dist`, `comps`,
/// `architectures`, `signedby` and `trusted` override the line, and `comments` follows it. The signing key
/// comes from `key_url`, `key_text`, or `keyid` and `keyserver`. With `aptkey: False`, or where there is no
/// `apt-key`, it goes only into the keyring that `signed-by` names. The package lists are then updated,
/// unless `refresh` is false.
///
/// On dnf, yum and zypper, `name` is the repository's id, `humanname` its title, and `copr` is `OWNER/NAME`.
/// Other arguments, such as `baseurl`, `gpgkey` and `priority`, are its options.
///
///     deb [signed-by=/etc/apt/keyrings/nginx.gpg] https://nginx.org/packages/debian bookworm nginx:
///       pkgrepo.managed:
///         - file: /etc/apt/sources.list.d/nginx.list
///         - key_url: https://nginx.org/keys/nginx_signing.key
///         - aptkey: False
#[state]
fn managed(
    view: &View,
    name: String,
    ppa: Option<&str>,
    copr: Option<&str>,
    #[default(true)] aptkey: bool,
    #[default(true)] allow_insecure_key: bool,
    kwargs: Keywords,
) -> Result<Plan> {
    let (repositories, settings) = (repositories(view)?, Settings::new(kwargs));
    if let Some(contradiction) = contradiction(&settings, allow_insecure_key)? {
        return Ok(Plan::failed(contradiction));
    }
    let enabled = settings.get::<Switch>("enabled")?.is_none_or(|enabled| enabled.0)
        && !settings.get::<Switch>("disabled")?.is_some_and(|disabled| disabled.0);
    let [_, _, title] = ["enabled", "disabled", "humanname"].map(|name| settings.0.remove(name));
    settings.0.insert("name", title.unwrap_or_else(|| (&name).into()));
    settings.0.insert("enabled", enabled);
    if manager(view)? == Manager::Apt {
        settings.0.insert("aptkey", aptkey);
    }
    let (repo, lead_in) = (identify(view, &name, ppa, copr), format!("Failed to configure repo '{name}': "));
    let comparison = match repositories.compare(view, &repo, &settings) {
        Ok(comparison) if comparison.is_settled => {
            return Ok(Plan::satisfied(format!("Package repo '{name}' already configured")));
        }
        Ok(comparison) => comparison,
        Err(error) => return failed(&lead_in, error).map(Plan::from),
    };
    let is_new = comparison.current.is_empty();
    let preview = Outcome::pending(format!("Package repo '{name}' would be configured. {DRY_RUN_CAVEAT}"))
        .with_changes(if is_new {
            dict! { "repo" => &name }
        } else {
            differences(&comparison, &comparison.wanted)
        });
    let creates = comparison.creates.clone();
    let plan = Plan::change(preview, move |context| {
        if let Err(error) = repositories.modify(context, &repo, &settings) {
            return failed(&lead_in, error);
        }
        let changes = match is_new {
            true => dict! { "repo" => repo },
            false => differences(&comparison, &repositories.compare(context, &repo, &settings)?.current),
        };
        Ok(Outcome::succeeded(format!("Configured package repo '{name}'")).with_changes(changes))
    });
    Ok(plan.creating(creates))
}

/// Makes sure that a package repository is gone. `name`, `ppa` and `copr` are as in `pkgrepo.managed`. On
/// apt, `keyid` names a signing key to remove with it, and `keyid_ppa` asks Launchpad for that of a PPA.
///
///     deb https://nginx.org/packages/debian bookworm nginx:
///       pkgrepo.absent
#[state]
fn absent(view: &View, name: &str, ppa: Option<&str>, copr: Option<&str>, kwargs: Keywords) -> Result<Plan> {
    let (repositories, settings) = (repositories(view)?, Settings::new(kwargs));
    let repo = identify(view, name, ppa.filter(|_| super::apt::has_ppas(view)), copr);
    let has_key =
        ["keyid", "keyid_ppa"].iter().any(|key| settings.0.get(*key).is_some_and(|it| it.is_true()));
    if has_key && manager(view)? != Manager::Apt {
        return Ok(Plan::failed("Repo key management is not implemented for this platform"));
    }
    match repositories.has(view, &repo, &settings) {
        Ok(true) => {}
        Ok(false) => return Ok(Plan::satisfied(format!("Package repo {repo} is absent"))),
        Err(error) => return failed(&format!("Failed to configure repo '{repo}': "), error).map(Plan::from),
    }
    let preview = Outcome::pending(format!("Package repo '{repo}' will be removed. {DRY_RUN_CAVEAT}"));
    Ok(Plan::change(preview, move |context| {
        if let Err(error) = repositories.delete(context, &repo, &settings) {
            return failed("", error);
        }
        let (comment, changes) = (format!("Removed repo {repo}"), dict! { "repo" => &repo });
        if !has_key {
            return Ok(Outcome::succeeded(comment).with_changes(changes));
        }
        let mut arguments = Args::from_dict(&settings.0);
        arguments.set("name", repo);
        let outcome = match context.call("pkg.del_repo_key", arguments) {
            Ok(keyid) => {
                changes.insert("keyid", &keyid);
                Outcome::succeeded(format!("{comment}, and keyid {keyid}"))
            }
            Err(error) => failed(&format!("{comment}, but failed to remove key: "), error)?,
        };
        Ok(outcome.with_changes(changes))
    }))
}
