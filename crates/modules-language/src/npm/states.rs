//! The `npm` states.

use brine_runtime::prelude::*;
use brine_toolkit::tool::failure;

use super::functions::{cache_clean, cache_list};
use super::{Install, Npm};
use crate::tool::{given, installation, unanswered};

/// The name and version in `name@version`. A scoped name starts with an `@` of its own.
fn split_version(package: &str) -> (&str, Option<&str>) {
    let split = package.rsplit_once('@').filter(|(name, _)| !name.is_empty());
    split.map_or((package, None), |(name, version)| (name, Some(version)))
}

fn installed_version(packages: &Dict, package: &str) -> Option<Str> {
    Some(packages.get(split_version(package).0)?.get("version")?.to_str())
}

/// Makes sure that Node packages are installed: globally, or in the project in `dir`.
///
/// `name`, or each of `pkgs`, may end in `@version`. For a range or a tag, npm is asked on every run.
///
///     typescript@5.4.5:
///       npm.installed
#[state]
pub fn installed(
    view: &View,
    name: String,
    pkgs: Option<Vec<String>>,
    dir: Option<String>,
    user: Option<String>,
    #[default(false)] force_reinstall: bool,
    registry: Option<String>,
    env: Option<Value>,
) -> Result<Plan> {
    let npm = Npm { dir, runas: user, env };
    let before = match npm.list(view, None, Some(0)) {
        Ok(packages) => packages,
        Err(error) => return Ok(unanswered_by(view, &npm, format!("Error looking up '{name}': {error}"))),
    };
    let wanted = pkgs.filter(|pkgs| !pkgs.is_empty()).unwrap_or_else(|| vec![name]);
    let (mut present, mut missing) = (Vec::new(), Vec::new());
    for package in &wanted {
        let (name, pin) = split_version(package);
        match installed_version(&before, package) {
            Some(version) if !force_reinstall && pin.is_none_or(|pin| *pin == *version) => {
                present.push(format!("{name}@{version}"));
            }
            _ => missing.push(package.clone()),
        }
    }
    let satisfied = format!("Package(s) '{}' satisfied by {}", wanted.join(", "), present.join(", "));
    if missing.is_empty() {
        return Ok(Plan::satisfied(satisfied));
    }
    let rest = if present.is_empty() { String::new() } else { format!(". {satisfied}") };
    let preview = format!("NPM package(s) '{}' are set to be installed{rest}", missing.join(", "));
    Ok(installation(Outcome::pending(preview).with_changes(additions(&missing)), move |context| {
        if let Err(error) =
            npm.install(context, &missing, &Install { registry, dry_run: false, silent: true })
        {
            return Ok(Outcome::failed(format!("Error installing '{}': {error}", wanted.join(", "))));
        }
        let outcome =
            Outcome::succeeded(format!("Package(s) '{}' successfully installed", missing.join(", ")));
        let after = npm.list(context, None, Some(0))?;
        missing.retain(|package| {
            let old = installed_version(&before, package);
            force_reinstall || old.is_none() || old != installed_version(&after, package)
        });
        Ok(if missing.is_empty() { outcome } else { outcome.with_changes(additions(&missing)) })
    }))
}

fn additions(packages: &[String]) -> Dict {
    dict! { "old" => List::new(), "new" => packages.to_vec() }
}

fn unanswered_by(view: &View, npm: &Npm, comment: String) -> Plan {
    unanswered(view, given(&npm.runas), given(&npm.dir), comment)
}

/// Makes sure that a Node package is not installed: globally, or in the project in `dir`.
///
///     bower:
///       npm.removed
#[state]
pub fn removed(view: &View, name: String, dir: Option<String>, user: Option<String>) -> Result<Plan> {
    let npm = Npm { dir, runas: user, env: None };
    Ok(match npm.list(view, None, Some(0)) {
        Err(error) => unanswered_by(view, &npm, format!("Error uninstalling '{name}': {error}")),
        Ok(packages) if !packages.contains(name.as_str()) => {
            Plan::satisfied(format!("Package '{name}' is not installed"))
        }
        Ok(_) => {
            Plan::change(Outcome::pending(format!("Package '{name}' is set to be removed")), move |context| {
                let output = npm.uninstall(context, &name)?;
                if !output.succeeded() {
                    return Ok(failure(format!("Error removing package '{name}'"), &output));
                }
                let comment = format!("Package '{name}' was successfully removed");
                Ok(Outcome::succeeded(comment).with_changes(dict! { name => "Removed" }))
            })
        }
    })
}

/// Installs what a project's `package.json` asks for. A dry run cannot tell whether anything is missing.
///
///     /srv/app:
///       npm.bootstrap:
///         - user: app
#[state]
pub fn bootstrap(name: String, user: Option<String>, #[default(true)] silent: bool) -> Result<Plan> {
    let npm = Npm { dir: Some(name.clone()), runas: user, env: None };
    Ok(installation(Outcome::pending(format!("{name} is set to be bootstrapped")), move |context| {
        // A silent npm prints no counts, and then only the tree shows what it did.
        let tree = || npm.list(context, None, Some(0)).ok().map(|tree| Value::from(tree).to_string());
        let before = tree();
        let is_idle = |report: &Value| {
            let counts = ["added", "removed", "changed", "updated"].map(|kind| report.get(kind));
            !counts.iter().flatten().any(Value::is_true) && tree() == before
        };
        Ok(match npm.install(context, &[], &Install { registry: None, dry_run: false, silent }) {
            Err(error) => Outcome::failed(format!("Error Bootstrapping '{name}': {error}")),
            Ok(report) if is_idle(&report) => Outcome::succeeded("Directory is already bootstrapped"),
            Ok(_) => Outcome::succeeded("Directory was successfully bootstrapped")
                .with_changes(dict! { name => "Bootstrapped" }),
        })
    }))
}

/// Removes a package from npm's cache. With `name: ''` it empties the cache on every run, which npm does only
/// with `force`.
///
///     left-pad:
///       npm.cache_cleaned
#[state]
pub fn cache_cleaned(
    view: &View,
    name: Option<String>,
    user: Option<String>,
    #[default(false)] force: bool,
) -> Result<Plan> {
    let what = given(&name).unwrap_or("packages").to_owned();
    let entries: Vec<_> = match (cache_list(view, given(&name), user.clone(), None), given(&name)) {
        (Err(error), _) => {
            return Ok(unanswered(
                view,
                given(&user),
                None,
                format!("Error looking up cached {what}: {error}"),
            ));
        }
        (Ok(listing), Some(_)) => listing.lines().map(|key| Some(key.to_owned())).collect(),
        (Ok(_), None) => vec![None],
    };
    if entries.is_empty() {
        return Ok(Plan::satisfied(format!("Package {what} is not in the cache")));
    }
    Ok(Plan::change(Outcome::pending(format!("Cached {what} set to be removed")), move |context| {
        for entry in entries {
            if !cache_clean(context, entry.as_deref(), user.clone(), None, force)? {
                return Ok(Outcome::failed(format!("Error cleaning cached {what}")));
            }
        }
        let changes = dict! { given(&name).unwrap_or("cache") => "Removed" };
        Ok(Outcome::succeeded(format!("Cached {what} successfully removed")).with_changes(changes))
    }))
}
