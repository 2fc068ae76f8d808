//! The `pkg` functions that only apt and dpkg have.

use std::collections::{BTreeMap, BTreeSet};

use brine_runtime::prelude::*;

use super::{Apt, apt_get, ask, dpkg, parse, run_in_turn, select};
use crate::arguments::{CommaList, warn_of_unused};
use crate::fetching::fetch;
use crate::pkg::contents::Contents;
use crate::pkg::functions::texts;
use crate::pkg::provider::{Options, Provider};
use crate::pkg::transaction::{change, differences, refresh_if_older};
use crate::pkg::{Manager, only_with};
use crate::tool::{self, flags};

pub static MODULE: Module = Module::new(
    "pkg",
    &[&AUTOREMOVE, &GET_SELECTIONS, &PARSE_ARCH, &SERVICES_NEED_RESTART, &SET_SELECTIONS, &SHOW, &WHICH],
)
.when(|view| only_with(view, |manager| manager == Manager::Apt));

const SELECTIONS: [&str; 4] = ["install", "hold", "deinstall", "purge"];

/// Each package with its selection.
fn parse_selections(listing: &str) -> Vec<(String, String)> {
    let pairs = listing.lines().filter_map(|line| line.trim().split_once(char::is_whitespace));
    pairs.map(|(package, selection)| (package.into(), selection.trim().into())).collect()
}

/// Removes the packages that were installed for others and are no longer needed. `list_only` just names them.
///
///     salt '*' pkg.autoremove purge=True
#[function]
fn autoremove(
    context: &Context,
    #[default(false)] list_only: bool,
    #[default(false)] purge: bool,
    #[group] options: Options,
) -> Result<Value> {
    if list_only {
        let output = ask(context, "apt-get", &["--just-print", "autoremove"], None, &[])?;
        return Ok(List::from_iter(parse::simulated(&output.stdout_text(), "Remv").into_keys()).into());
    }
    let before = Apt.inventory(context)?;
    let output = run_in_turn(
        context,
        &apt_get(context, &options)?.args(flags([("--purge", purge)])).arg("autoremove"),
    )?;
    if !output.succeeded() {
        bail!(Execution, "{}", tool::complaint(&output));
    }
    Ok(differences(&before.installed, &Apt.inventory(context)?.installed).into())
}

/// Lists packages by what dpkg is set to do with them: `install`, `hold`, `deinstall` or `purge`.
///
///     salt '*' pkg.get_selections 'linux-*' state=hold
#[function]
fn get_selections(view: &View, pattern: Option<&str>, state: Option<&str>) -> Result<Dict> {
    let mut lists: BTreeMap<String, Vec<String>> =
        state.map(|state| (state.into(), Vec::new())).into_iter().collect();
    for (package, selection) in parse_selections(&dpkg(view, "--get-selections", pattern.unwrap_or("*"))?) {
        if state.is_none_or(|state| state == selection) {
            lists.entry(selection).or_default().push(package);
        }
    }
    Ok(lists.into_iter().collect())
}

/// Sets what dpkg is to do with packages, from a dict like that of `pkg.get_selections` or from a file that
/// `dpkg --get-selections` wrote. `clear` first marks all others for removal.
///
///     salt '*' pkg.set_selections selection='{hold: [nginx]}'
#[function]
fn set_selections(
    context: &Context,
    path: Option<&str>,
    selection: Option<Dict>,
    #[default(false)] clear: bool,
    #[default("base")] saltenv: Str,
) -> Result<Dict> {
    let mut wanted = match (path, selection) {
        (Some(_), Some(_)) => bail!(
            Invocation,
            "The 'selection' and 'path' arguments to pkg.set_selections are mutually exclusive, and cannot be specified together"
        ),
        (Some(path), None) => {
            let Some(local) = fetch(context, path, Some(saltenv))? else {
                bail!(Execution, "Unable to cache {path}")
            };
            parse_selections(&String::from_utf8_lossy(&brine_host::read_regular(local)?))
        }
        (None, lists) => (lists.unwrap_or_default().pairs().into_iter())
            .flat_map(|(selection, packages)| {
                let packages = packages.one_or_many();
                packages.into_iter().map(move |package| (package.to_string(), selection.to_string()))
            })
            .collect(),
    };
    if let Some((_, unknown)) = wanted.iter().find(|(_, selection)| !SELECTIONS.contains(&selection.as_str()))
    {
        bail!(Invocation, "Invalid state(s): {unknown}");
    }
    if clear && !wanted.is_empty() {
        let output = run_in_turn(context, &tool::command(context, "dpkg")?.arg("--clear-selections"))?;
        if !output.succeeded() {
            bail!(Execution, "Running dpkg --clear-selections failed: {}", output.stderr_text());
        }
    }
    let current: BTreeMap<_, _> =
        parse_selections(&dpkg(context, "--get-selections", "*")?).into_iter().collect();
    wanted.retain(|(package, selection)| current.get(package) != Some(selection));
    select(context, wanted.iter().map(|(package, selection)| format!("{package} {selection}\n")).collect())?;
    Ok(wanted.iter().map(|(package, selection)| (package, change(current.get(package), selection))).collect())
}

/// Names the package that an absolute path belongs to, or gives `False` if there is no such file.
///
///     salt '*' pkg.which /usr/bin/env
#[function]
fn which(view: &View, path: &str) -> Result<Value> {
    let exists = path.starts_with('/') && std::path::Path::new(path).exists();
    Ok(if exists { Apt.owner(view, path)?.into() } else { false.into() })
}

/// Returns what apt knows of each version of these packages. `filter` chooses the fields.
///
///     salt '*' pkg.show 'nginx*' filter=description,size
#[function]
fn show(
    context: &Context,
    names: Rest,
    #[default(false)] refresh: bool,
    filter: Option<CommaList>,
) -> Result<Dict> {
    if refresh {
        refresh_if_older(context, None, false)?;
    }
    let (names, filter) = (texts(names)?, filter.unwrap_or_default().0);
    if names.is_empty() {
        return Ok(Dict::new());
    }
    let output =
        ask(context, "apt-cache", &["show"], None, &Vec::from_iter(names.iter().map(String::as_str)))?;
    let (listing, mut packages) = (output.stdout_text(), BTreeMap::<_, Dict>::new());
    for paragraph in listing.split("\n\n") {
        let fields =
            paragraph.lines().filter(|line| !line.starts_with(' ')).filter_map(|it| it.split_once(':'));
        let mut fields: BTreeMap<_, _> = fields.map(|(field, value)| (field, value.trim())).collect();
        if let Some((name, version)) = fields.remove("Package").zip(fields.remove("Version")) {
            fields.retain(|field, _| {
                filter.is_empty() || filter.iter().any(|it| it.eq_ignore_ascii_case(field))
            });
            packages.entry(name).or_default().insert(version, Dict::from_iter(fields));
        }
    }
    Ok(packages.into_iter().collect())
}

/// Lists the services that still use files which an upgrade has replaced. It needs `debian-goodies`.
///
///     salt '*' pkg.services_need_restart
#[function]
fn services_need_restart(view: &View, kwargs: Keywords) -> Result<List> {
    warn_of_unused(view, &kwargs);
    let command =
        tool::command(view, "checkrestart").map_err(|error| error.with_hint("install debian-goodies"))?;
    let listing = view.host().probe(&command.args(["--machine", "--package"]))?.stdout_text();
    let services = listing.lines().filter_map(|line| line.strip_prefix("SERVICE:")?.split(',').next());
    Ok(BTreeSet::from_iter(services).into_iter().collect())
}

/// Splits a package's name from its architecture.
///
///     salt '*' pkg.parse_arch zsh:i386
#[function]
fn parse_arch(name: &str) -> Result<Dict> {
    let (name, architecture) =
        name.rsplit_once(':').map_or((name, None), |(name, suffix)| (name, Some(suffix)));
    Ok(dict! { "name" => name, "arch" => architecture })
}
