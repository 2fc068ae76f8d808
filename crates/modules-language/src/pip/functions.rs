//! The `pip` execution module.

use std::collections::BTreeSet;

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::{CommaList, warn_of_unused};
use brine_toolkit::tool::{report, run};

use super::environment::{Location, Pip};
use super::install::{Install, items};
use super::requirement;
use super::version::Stage;
use crate::tool::given;

fn answer(context: &Context, ran: Result<Output>) -> Result<Dict> {
    match ran {
        Ok(output) => {
            if !output.succeeded() {
                context.set_retcode(output.code);
            }
            Ok(report(&output))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Ok(dict! { "result" => false, "comment" => error.message() })
        }
        Err(error) => Err(error),
    }
}

/// Installs packages, and returns pip's output and exit status.
///
/// `bin_env` is a virtual environment, a Python or a pip; without it, the system's `python3` is used.
/// `requirements` may be `salt://` files. Most other arguments are pip's options of the same name.
///
///     salt '*' pip.install flask,gunicorn bin_env=/srv/app/venv
#[function]
pub fn install(
    context: &Context,
    pkgs: Option<CommaList>,
    #[group] options: Install,
    #[default(false)] _disable_version_check: bool,
    kwargs: Keywords,
) -> Result<Dict> {
    warn_of_unused(context, &kwargs);
    if [&pkgs, &options.requirements, &options.editable].iter().all(|list| items(list).is_empty()) {
        return Ok(dict! { "retcode" => 0, "stdout" => "No packages to install." });
    }
    if let Some(refusal) = options.wheel_refusal(context)? {
        log::error!("{refusal} This option will be ignored.");
    }
    answer(context, options.install(context, items(&pkgs)))
}

/// Removes packages, and returns pip's output and exit status.
///
///     salt '*' pip.uninstall flask bin_env=/srv/app/venv
#[function]
pub fn uninstall(
    context: &Context,
    pkgs: Option<CommaList>,
    requirements: Option<CommaList>,
    bin_env: Option<String>,
    log: Option<String>,
    proxy: Option<Value>,
    timeout: Option<u32>,
    user: Option<String>,
    cwd: Option<String>,
    #[default("base")] saltenv: Option<String>,
    #[default(false)] _use_vt: bool,
    extra_args: Option<Vec<Value>>,
) -> Result<Dict> {
    let options = Install {
        requirements,
        bin_env,
        log,
        proxy,
        timeout,
        user,
        cwd,
        saltenv,
        extra_args,
        ..Install::default()
    };
    answer(context, options.uninstall(context, items(&pkgs)))
}

/// Lists what is installed, as the lines of a requirements file.
///
///     salt '*' pip.freeze /srv/app/venv
#[function]
pub fn freeze(
    view: &View,
    #[group] location: Location,
    #[default(false)] _use_vt: bool,
    env_vars: Option<Value>,
    kwargs: Keywords,
) -> Result<Vec<String>> {
    warn_of_unused(view, &kwargs);
    Pip::find(view, &location, env_vars.as_ref())?.freeze(view)
}

/// Gives the version of each installed package whose name starts with `prefix`.
///
///     salt '*' pip.list django
#[function]
pub fn list(
    view: &View,
    prefix: Option<&str>,
    #[group] location: Location,
    env_vars: Option<Value>,
    kwargs: Keywords,
) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    let prefix = requirement::normalize(prefix.unwrap_or_default());
    let packages = Pip::find(view, &location, env_vars.as_ref())?.packages(view, None)?;
    Ok(packages.into_iter().filter(|(name, _)| name.starts_with(&prefix)).collect())
}

/// Gives the version of pip itself.
///
///     salt '*' pip.version
#[function]
pub fn version(
    view: &View,
    bin_env: Option<String>,
    cwd: Option<String>,
    user: Option<String>,
) -> Result<String> {
    Pip::find(view, &Location { bin_env, user, cwd }, None)?.version(view)
}

/// Spells a package's name as Python compares it: in lower case, with single hyphens.
///
///     salt '*' pip.normalize Zope.Interface
#[function]
pub fn normalize(name: &str) -> Result<String> {
    Ok(requirement::normalize(name))
}

/// Says whether a package is installed.
///
///     salt '*' pip.is_installed flask
#[function]
pub fn is_installed(view: &View, pkgname: &str, #[group] location: Location) -> Result<bool> {
    Ok(Pip::find(view, &location, None)?.packages(view, None)?.contains_key(&requirement::normalize(pkgname)))
}

/// Gives the newest version of each outdated package.
///
///     salt '*' pip.list_upgrades
#[function]
pub fn list_upgrades(view: &View, #[group] location: Location) -> Result<Dict> {
    Ok(Pip::find(view, &location, None)?.upgrades(view)?.into_iter().collect())
}

/// Says whether a package is outdated.
///
///     salt '*' pip.upgrade_available flask
#[function]
pub fn upgrade_available(view: &View, pkg: &str, #[group] location: Location) -> Result<bool> {
    Ok(list_upgrades(view, location)?.contains(pkg))
}

/// Upgrades every outdated package, and returns the changes.
///
///     salt '*' pip.upgrade /srv/app/venv
#[function]
pub fn upgrade(
    context: &Context,
    #[group] location: Location,
    #[default(false)] _use_vt: bool,
) -> Result<Dict> {
    upgrade_all(context, &Pip::find(context, &location, None)?).map(upgrade_report)
}

pub fn upgrade_report(outcome: Outcome) -> Dict {
    dict! { "changes" => outcome.changes, "result" => outcome.result, "comment" => outcome.comment }
}

/// Upgrades one package at a time, so that one that fails holds back no other.
pub fn upgrade_all(context: &Context, pip: &Pip) -> Result<Outcome> {
    let old = pip.packages(context, None)?;
    let (mut succeeded, mut complaints) = (true, String::new());
    for (name, _) in pip.upgrades(context)? {
        let output = run(context, &pip.command(&["install", "--upgrade", "--", &name]))?;
        succeeded &= output.succeeded();
        complaints += &output.stderr_text();
    }
    let new = pip.packages(context, None)?;
    let names: BTreeSet<_> =
        old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
    let shown = |version: Option<&String>| version.cloned().unwrap_or_default();
    let change = |name: &String| dict! { "old" => shown(old.get(name)), "new" => shown(new.get(name)) };
    let changes = names.into_iter().map(|name| (name, change(name))).collect();
    Ok(Outcome::new(Some(succeeded), complaints).with_changes(changes))
}

/// Lists the versions of a package that the index offers, oldest first. It needs pip 21.2.
///
///     salt '*' pip.list_all_versions flask include_rc=True
#[function]
pub fn list_all_versions(
    view: &View,
    pkg: &str,
    bin_env: Option<String>,
    #[default(false)] include_alpha: bool,
    #[default(false)] include_beta: bool,
    #[default(false)] include_rc: bool,
    user: Option<String>,
    cwd: Option<String>,
    index_url: Option<String>,
    extra_index_url: Option<String>,
) -> Result<Option<Vec<String>>> {
    let pip = Pip::find(view, &Location { bin_env, user, cwd }, None)?;
    let pip = pip.with_indexes(given(&index_url), given(&extra_index_url))?;
    let wanted = [(Stage::Alpha, include_alpha), (Stage::Beta, include_beta), (Stage::Candidate, include_rc)];
    let offered = pip.offered(view, pkg, &[], |stage| wanted.contains(&(stage, true)));
    Ok(offered.inspect_err(|error| log::warn!("{error}")).ok().filter(|versions| !versions.is_empty()))
}
