//! The `pkg` functions that only apt and dpkg have.

use std::collections::{BTreeMap, BTreeSet};

use brine_runtime::prelude::*;

use super::{Apt, apt_get, ask, parse, run_in_turn, select};
use crate::arguments::grain;
use crate::fetching::fetch;
use crate::pkg::functions::unwrap_single;
use crate::pkg::provider::{Options, Provider};
use crate::pkg::transaction::{change, differences};
use crate::tool::{self, flags};

pub static MODULE: Module = Module::new(
    "pkg",
    &[&AUTOREMOVE, &FILE_DICT, &FILE_LIST, &GET_SELECTIONS, &OWNER, &PARSE_ARCH, &SET_SELECTIONS],
)
.when(|view| match &*grain(view, "os_family") {
    "Debian" => Ok(()),
    _ => Err("The pkg module could not be loaded: unsupported OS family".into()),
});

const SELECTIONS: [&str; 4] = ["install", "hold", "deinstall", "purge"];

fn dpkg(view: &View, action: &str, subject: &str) -> Result<String> {
    Ok(view.host().probe(&tool::command(view, "dpkg")?.args([action, "--", subject]))?.stdout_text())
}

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
                let packages = packages.to_vec().unwrap_or_else(|| vec![packages]);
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

/// Names the package that a file belongs to. Several paths give a dict.
///
///     salt '*' pkg.owner /usr/bin/env
#[function]
fn owner(view: &View, paths: Rest) -> Result<Value> {
    let owners = Dict::new();
    for path in paths.0 {
        let found = dpkg(view, "--search", &path.to_str())?;
        owners.insert(path, found.split(':').next());
    }
    Ok(if owners.is_empty() { "".into() } else { unwrap_single(owners) })
}

/// The files of each of these packages that is installed, or of all.
fn files(view: &View, Rest(packages): Rest) -> Result<BTreeMap<String, Vec<String>>> {
    let (inventory, packages) =
        (Apt.inventory(view)?, BTreeSet::from_iter(packages.iter().map(Value::to_string)));
    let chosen = inventory.installed.keys().filter(|name| packages.is_empty() || packages.contains(*name));
    chosen
        .map(|name| Ok((name.clone(), dpkg(view, "--listfiles", name)?.lines().map(Into::into).collect())))
        .collect()
}

/// Lists the files of these packages, or of all, together.
///
///     salt '*' pkg.file_list nginx nginx-common
#[function]
fn file_list(view: &View, packages: Rest) -> Result<Dict> {
    let files: BTreeSet<_> = files(view, packages)?.into_values().flatten().collect();
    Ok(dict! { "errors" => List::new(), "files" => List::from_iter(files) })
}

/// Lists the files of these packages, or of all, by package.
///
///     salt '*' pkg.file_dict nginx nginx-common
#[function]
fn file_dict(view: &View, packages: Rest) -> Result<Dict> {
    Ok(dict! { "errors" => List::new(), "packages" => Dict::from_iter(files(view, packages)?) })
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
