//! What a minion says about itself: its version, settings and modules.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use brine_config::SALT_VERSION;
use brine_runtime::prelude::*;

/// Returns the version of Salt that Brine follows, which is what trees compare with.
/// `test.versions_report` gives Brine's own.
///
///     salt '*' test.version
#[function]
pub(super) fn version() -> Result<&'static str> {
    Ok(SALT_VERSION)
}

/// Returns the versions of Brine, of the Salt that it follows, and of the system.
///
///     salt '*' test.versions_information
#[function]
pub(super) fn versions_information(view: &View) -> Result<Dict> {
    let grains = |names: &[&str]| {
        let known = names.iter().filter_map(|name| view.grains().get(name)).map(|value| value.to_string());
        known.collect::<Vec<_>>().join(" ")
    };
    let distribution = grains(&["osfullname", "osrelease", "oscodename"]);
    Ok(dict! {
        "Salt Version" => dict! { "Salt" => SALT_VERSION },
        "Brine Version" => dict! { "Brine" => env!("CARGO_PKG_VERSION") },
        "System Versions" => dict! {
            "dist" => format!("{} {}", grains(&["os"]).to_lowercase(), grains(&["osrelease", "oscodename"])),
            "locale" => "utf-8",
            "machine" => grains(&["cpuarch"]),
            "release" => grains(&["kernelrelease"]),
            "system" => grains(&["kernel"]),
            "version" => distribution,
        },
    })
}

/// Returns `test.versions_information` as text for a bug report.
///
///     salt '*' test.versions_report
#[function]
pub(super) fn versions_report(view: &View) -> Result<String> {
    let mut report = String::new();
    for (title, versions) in versions_information(view)?.pairs() {
        _ = writeln!(report, "{title}:");
        for (name, version) in versions.as_dict().map(Dict::pairs).unwrap_or_default() {
            _ = writeln!(report, "{name:>14}: {version}");
        }
        report += " \n";
    }
    Ok(report.trim_end().to_owned())
}

/// Returns the option `test.foo`, to show how options reach a module.
///
///     salt '*' test.conf_test
#[function]
pub(super) fn conf_test(view: &View) -> Result<Value> {
    view.query("config.option", args!["test.foo"])
}

/// Returns the minion's settings, with its grains under `grains`.
///
///     salt '*' test.get_opts
#[function]
pub(super) fn get_opts(view: &View) -> Result<Dict> {
    Ok(view.opts().clone())
}

/// Returns the grains, by calling `grains.items` from another module.
///
///     salt '*' test.attr_call
#[function]
pub(super) fn attr_call(view: &View) -> Result<Value> {
    view.query("grains.items", args![])
}

/// Returns Salt's name for what provides `module` on this machine, such as `aptpkg` for `pkg`.
/// It is empty for a module that is not available.
///
///     salt '*' test.provider service
#[function]
pub(super) fn provider(view: &View, module: &str) -> Result<String> {
    Ok(if working_modules(view).contains(module) { provider_of(module).into() } else { String::new() })
}

/// Returns the module that each provider serves.
///
///     salt '*' test.providers
#[function]
pub(super) fn providers(view: &View) -> Result<Dict> {
    Ok(working_modules(view).iter().map(|module| (provider_of(module), module)).collect())
}

/// Lists the modules that Brine has and that cannot work on this machine.
///
///     salt '*' test.not_loaded
#[function]
pub(super) fn not_loaded(view: &View) -> Result<List> {
    let working = working_modules(view);
    let all: BTreeSet<_> = view.registry().functions.modules().iter().map(|module| module.name).collect();
    Ok(all.into_iter().filter(|module| !working.contains(*module)).collect())
}

/// Lists the functions and modules, in the shape of Salt's check of its loader.
///
///     salt '*' test.module_report
#[function]
pub(super) fn module_report(view: &View) -> Result<Dict> {
    let functions: Vec<_> =
        view.registry().functions.available(view).into_iter().map(|(name, _)| name).collect();
    let modules: Vec<_> = working_modules(view).into_iter().collect();
    Ok(dict! {
        "functions" => functions.clone(),
        "function_attrs" => functions.clone(),
        "function_subs" => functions,
        "modules" => modules.clone(),
        "module_attrs" => modules,
        "missing_attrs" => List::new(),
        "missing_subs" => List::new(),
    })
}

fn working_modules(view: &View) -> BTreeSet<String> {
    let functions = view.registry().functions.available(view);
    functions.iter().map(|(name, _)| crate::sys::module_of(name).to_owned()).collect()
}

fn provider_of(module: &str) -> &str {
    match module {
        "cmd" => "cmdmod",
        "group" => "groupadd",
        "log" => "logmod",
        "pkg" => "aptpkg",
        "random" => "mod_random",
        "service" if Path::new("/run/systemd/system").exists() => "systemd_service",
        "service" => "debian_service",
        "shadow" => "linux_shadow",
        "sys" => "sysmod",
        "user" => "useradd",
        _ => module,
    }
}
