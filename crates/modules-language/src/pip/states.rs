//! The `pip` states.

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::{CommaList, entries};
use brine_toolkit::tool::failure;

use super::environment::{Location, Packages, Pip};
use super::functions::{upgrade_all, upgrade_report};
use super::install::{Install, items};
use super::requirement::{Requirement, normalize};
use super::version::Version;
use crate::tool::{given, installation, unanswered};

/// Makes sure that Python packages are installed.
///
/// `name`, or each of `pkgs`, is what pip takes: a name with optional versions, a wheel or a URL. With
/// `requirements` or `editable`, those are installed instead. `bin_env` is a virtual environment, a Python
/// or a pip; without it, the system's `python3` is used. `upgrade` keeps the packages at their newest.
///
///     django >= 4.2, < 5:
///       pip.installed:
///         - bin_env: /srv/app/venv
#[state(order = "name pkgs pip_bin requirements bin_env use_wheel no_use_wheel log proxy timeout repo \
             editable find_links index_url extra_index_url no_index mirrors build target download \
             download_cache source upgrade force_reinstall ignore_installed exists_action no_deps \
             no_install no_download install_options global_options user cwd pre_releases cert \
             allow_all_external allow_external allow_unverified process_dependency_links env_vars use_vt \
             trusted_host no_cache_dir cache_dir no_binary extra_args saltenv=None")]
pub fn installed(
    view: &View,
    name: &str,
    pkgs: Option<Value>,
    pip_bin: Option<String>,
    #[group] mut options: Install,
    repo: Option<Value>,
    _kwargs: Keywords,
) -> Result<Plan> {
    if repo.is_some() {
        log::warn!("pip.installed has no use for the argument 'repo'; use 'editable'");
    }
    options.bin_env = given(&options.bin_env).map(String::from).or(pip_bin);
    let wanted = match pkgs.filter(Value::is_true) {
        None => vec![name.to_owned()],
        Some(pkgs) => match pkgs.as_list().and(entries(&pkgs)) {
            Some(entries) => entries.iter().map(|(name, version)| spelled(name, version)).collect(),
            None => return Ok(Plan::failed("pkgs argument must be formatted as a list")),
        },
    };
    let plan = plan_installation(view, &wanted, options.clone()).unwrap_or_else(|error| {
        unanswered(
            view,
            given(&options.user),
            given(&options.cwd),
            format!("Error installing '{name}': {error}"),
        )
    });
    let name = Value::from(wanted.join(";"));
    Ok(plan.amended(move |outcome| Outcome { name: Some(name.clone()), ..outcome }))
}

fn spelled(name: &Value, version: &Value) -> String {
    if version.is_none() { name.to_string() } else { format!("{name} {version}") }
}

fn plan_installation(view: &View, wanted: &[String], options: Install) -> Result<Plan> {
    let pip = options.pip(view)?;
    if let Some(refusal) = options.wheel_refusal(view)? {
        return Ok(Plan::failed(refusal));
    }
    if let Some(user) =
        given(&options.user).filter(|user| view.host().accounts().user_by_name(user).is_none())
    {
        return Ok(unanswered(view, Some(user), None, format!("User {user} does not exist")));
    }
    if !items(&options.requirements).is_empty() || !items(&options.editable).is_empty() {
        return Ok(plan_files(options));
    }
    let requirements = match wanted.iter().map(|text| Requirement::parse(text)).collect::<Result<Vec<_>>>() {
        Ok(requirements) => requirements,
        Err(error) => return Ok(Plan::failed(error.message())),
    };
    let before = pip.packages(view, given(&options.target))?;
    let (mut notes, mut missing) = (String::new(), Vec::new());
    for requirement in requirements {
        match is_in_place(view, &pip, &requirement, &before, &options) {
            true => notes += &format!("Python package {} was already installed\n", requirement.text),
            false => missing.push(requirement),
        }
    }
    if missing.is_empty() {
        let current = if options.upgrade { " and up-to-date" } else { "" };
        return Ok(Plan::satisfied(format!("{notes}All specified packages are already installed{current}")));
    }
    let preview = match wanted {
        [only] => format!("Python package {only} is set to be installed"),
        _ => format!("Python package(s) set to be installed:\n{}", wanted.join("\n")),
    };
    Ok(installation(Outcome::pending(preview), move |context| {
        let outcome = install_missing(context, &missing, &before, &options)?;
        Ok(Outcome { comment: notes + &outcome.comment, ..outcome })
    }))
}

fn is_in_place(
    view: &View,
    pip: &Pip,
    requirement: &Requirement,
    packages: &Packages,
    options: &Install,
) -> bool {
    let (Some(name), Some(current)) = (&requirement.name, requirement.met_by(packages)) else { return false };
    if options.force_reinstall || options.ignore_installed {
        return false;
    }
    if !options.upgrade {
        return true;
    }
    let wanted = |stage| options.pre_releases || requirement.mentions(stage);
    // Where the index gives no answer, `pip install` decides, and reports what is wrong.
    let Ok(offered) = pip.offered(view, name, &options.source_flags(), wanted) else { return false };
    let rank = |text: &str| Version::parse(text).map(|version| version.rank());
    !offered.iter().any(|version| requirement.allows(version) && rank(version) > rank(current))
}

/// The output of an installation, or what went wrong.
fn attempt(context: &Context, options: &Install, packages: &[String]) -> std::result::Result<Output, String> {
    match options.install(context, packages) {
        Ok(output) if output.succeeded() => Ok(output),
        Ok(output) => Err(format!("Error: {} {}", output.stdout_text(), output.stderr_text())),
        Err(error) => Err(format!("Error: {error}")),
    }
}

fn install_missing(
    context: &Context,
    missing: &[Requirement],
    before: &Packages,
    options: &Install,
) -> Result<Outcome> {
    let texts: Vec<_> = missing.iter().map(|requirement| requirement.text.clone()).collect();
    if let Err(cause) = attempt(context, options, &texts) {
        return Ok(Outcome::failed(format!("Failed to install packages: {}. {cause}", texts.join(", "))));
    }
    let after = options.pip(context)?.packages(context, given(&options.target))?;
    let is_forced = options.force_reinstall || options.ignore_installed;
    let (changes, mut unseen) = (Dict::new(), Vec::new());
    for Requirement { text, name, .. } in missing {
        match name.as_ref().map(|name| (name, after.get(name))) {
            None => changes.insert(format!("{text}==???"), "Installed"),
            Some((_, None)) => unseen.push(format!(
                "There was no error installing package '{text}' although it does not show when calling \
                 'pip.freeze'."
            )),
            Some((name, Some(version))) if is_forced || before.get(name) != Some(version) => {
                changes.insert(format!("{name}=={version}"), "Installed");
            }
            Some(_) => {}
        }
    }
    let comment =
        if unseen.is_empty() { "All packages were successfully installed".into() } else { unseen.join("\n") };
    Ok(Outcome::succeeded(comment).with_changes(changes))
}

fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Requirements files and editable checkouts, of which only pip can tell what they need.
fn plan_files(options: Install) -> Plan {
    let shown = |list| Some(items(list).join(",")).filter(|text| !text.is_empty());
    let (files, checkouts) = (shown(&options.requirements), shown(&options.editable));
    let preview = sentences([
        files.as_ref().map(|files| format!("Requirements file '{files}' will be processed.")),
        checkouts.as_ref().map(|checkouts| {
            format!("Package will be installed in editable mode (i.e. setuptools \"develop mode\") from {checkouts}.")
        }),
    ]);
    installation(Outcome::pending(preview), move |context| {
        let said = match attempt(context, &options, &[]) {
            Ok(output) => output.stdout_text(),
            Err(cause) => {
                return Ok(Outcome::failed(sentences([
                    files.map(|files| format!("Unable to process requirements file \"{files}\"")),
                    checkouts.map(|checkouts| format!("Unable to install from VCS checkout {checkouts}.")),
                    Some(cause),
                ])));
            }
        };
        // A pip that is set to be quiet may have done anything.
        let did_install = said.is_empty() || said.contains("Successfully installed");
        let changed = [("requirements", files.is_some() && did_install), ("editable", checkouts.is_some())];
        let comment = sentences([
            files.map(|files| match did_install {
                true => format!("Successfully processed requirements file {files}."),
                false => "Requirements were already installed.".into(),
            }),
            checkouts
                .map(|checkouts| format!("Package successfully installed from VCS checkout {checkouts}.")),
        ]);
        Ok(Outcome::succeeded(comment).with_changes(changed.into_iter().filter(|change| change.1).collect()))
    })
}

/// Makes sure that a Python package is not installed.
///
///     nose:
///       pip.removed:
///         - bin_env: /srv/app/venv
#[state]
pub fn removed(
    view: &View,
    name: String,
    requirements: Option<CommaList>,
    bin_env: Option<String>,
    log: Option<String>,
    proxy: Option<Value>,
    timeout: Option<u32>,
    user: Option<String>,
    cwd: Option<String>,
    #[default(false)] _use_vt: bool,
) -> Result<Plan> {
    let options = Install { requirements, bin_env, log, proxy, timeout, user, cwd, ..Install::default() };
    match options.pip(view).and_then(|pip| pip.packages(view, None)) {
        Ok(packages) if packages.contains_key(&normalize(&name)) => {}
        Ok(_) => return Ok(Plan::satisfied("Package is not installed.")),
        Err(error) => {
            let comment = format!("Error uninstalling '{name}': {error}");
            return Ok(unanswered(view, given(&options.user), given(&options.cwd), comment));
        }
    }
    Ok(Plan::change(Outcome::pending(format!("Package {name} is set to be removed")), move |context| {
        let output = options.uninstall(context, std::slice::from_ref(&name))?;
        // pip succeeds without removing a package that lies outside its environment.
        if !output.succeeded()
            || options.pip(context)?.packages(context, None)?.contains_key(&normalize(&name))
        {
            return Ok(failure("Could not remove package.", &output));
        }
        Ok(Outcome::succeeded("Package was successfully removed.").with_changes(dict! { name => "Removed" }))
    }))
}

/// Makes sure that no Python package is outdated.
///
///     everything:
///       pip.uptodate:
///         - bin_env: /srv/app/venv
#[state]
pub fn uptodate(
    view: &View,
    _name: &str,
    #[group] location: Location,
    #[default(false)] _use_vt: bool,
) -> Result<Plan> {
    let pip = match Pip::find(view, &location, None).and_then(|pip| Ok((pip.upgrades(view)?, pip))) {
        Ok((outdated, _)) if outdated.is_empty() => {
            return Ok(Plan::satisfied("System is already up-to-date."));
        }
        Ok((_, pip)) => pip,
        Err(error) => {
            return Ok(unanswered(view, given(&location.user), given(&location.cwd), error.to_string()));
        }
    };
    Ok(installation(Outcome::pending("System update will be performed"), move |context| {
        let outcome = upgrade_all(context, &pip)?;
        Ok(match outcome.result {
            Some(true) => Outcome::succeeded("Upgrade successful.").with_changes(upgrade_report(outcome)),
            _ => outcome,
        })
    }))
}
