//! The `selinux` states for the mode, booleans and policy modules.

use brine_host::Output;
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::{arguments, tool};

use super::switches::{
    getconfig, getenforce, install, list_sebool, list_semod, semodule, set_booleans, setenforce,
};

pub static STATES: Module =
    Module::new("selinux", &[&BOOLEAN, &MODE, &MODULE, &MODULE_INSTALL, &MODULE_REMOVE])
        .when(super::has_functions);

/// Sets the mode, live and for the next start: `enforcing`, `permissive` or `disabled`.
///
///     enforcing: selinux.mode
#[state]
fn mode(name: &str) -> Result<Plan> {
    let wanted = match name.to_lowercase().as_str() {
        word if word.starts_with('e') || matches!(word, "1" | "on") => "Enforcing",
        word if word.starts_with('p') || matches!(word, "0" | "off") => "Permissive",
        word if word.starts_with('d') => "Disabled",
        _ => return Ok(Plan::failed(format!("{name} is not an accepted mode"))),
    };
    let live = getenforce()?;
    let old = if live == wanted { getconfig()? } else { Some(live.into()) };
    if old.as_deref() == Some(wanted) {
        return Ok(Plan::satisfied(format!("SELinux is already in {wanted} mode")));
    }
    let preview = Outcome::pending(format!("SELinux mode is set to be changed to {wanted}"));
    Ok(Plan::change(preview.with_changes(dict! { "old" => old.clone(), "new" => wanted }), move |context| {
        let new = setenforce(context, wanted)?;
        if new != wanted && wanted != "Disabled" {
            let error = Error::new(ErrorKind::Execution, format!("Failed to set SELinux to {wanted} mode"));
            return Ok(Outcome::failed(error.with_hint("SELinux stays disabled until a reboot").to_string()));
        }
        Ok(Outcome::succeeded(format!("SELinux has been set to {wanted} mode"))
            .with_changes(dict! { "old" => old, "new" => new }))
    }))
}

fn truth(value: &Value) -> Option<bool> {
    match value.to_str().to_lowercase().as_str() {
        "1" | "on" | "yes" | "true" => Some(true),
        "0" | "off" | "no" | "false" => Some(false),
        _ => None,
    }
}

/// A package that is yet to be installed may bring the boolean or module.
fn unavailable(view: &View, comment: String) -> Plan {
    if view.expects(&Expected::Unknown) {
        return Outcome::pending(format!("{comment}, but an earlier state may add it")).into();
    }
    Plan::failed(comment)
}

fn wanted_booleans(name: Value, value: &Value, booleans: Option<Value>) -> Result<Dict> {
    let Some(booleans) = booleans.filter(Value::is_true) else { return Ok(dict! { name => value }) };
    let Some(entries) = arguments::entries(&booleans) else {
        bail!(Invocation, "'booleans' must be a dict, or a list of names and one-entry dicts");
    };
    Ok(entries
        .into_iter()
        .map(|(name, own)| (name, if own.is_none() { value.clone() } else { own }))
        .collect())
}

fn list_booleans(finding: &str, names: &[Value]) -> Option<String> {
    let mut names: Vec<_> = names.iter().map(Value::to_str).collect();
    names.sort();
    (!names.is_empty()).then(|| format!("The following booleans {finding}: {}", names.join(", ")))
}

/// Turns a boolean on or off, with `persist` across reboots too. `booleans` replaces the name by a dict of
/// names and values, or a list of names.
///
///     httpd_can_network_connect:
///       selinux.boolean:
///         - value: True
///         - persist: True
#[state]
fn boolean(
    view: &View,
    name: &str,
    value: Option<Value>,
    booleans: Option<Value>,
    #[default(false)] persist: bool,
) -> Result<Plan> {
    let wanted = wanted_booleans(name.into(), &value.unwrap_or_default(), booleans)?;
    let (existing, to_set, changes, mut correct) = (list_sebool(view)?, Dict::new(), Dict::new(), Vec::new());
    for (name, value) in wanted.pairs() {
        let Some(entry) = existing.get(&name) else {
            return Ok(unavailable(view, format!("Boolean {name} is not available")));
        };
        let Some(word) = truth(&value).map(|is_on| if is_on { "on" } else { "off" }) else {
            return Ok(Plan::failed(format!("{value} is not a valid value for the boolean {name}")));
        };
        let [state, default] = ["State", "Default"].map(|key| entry.get(key).unwrap_or_default());
        if state.as_str() == Some(word) && (!persist || default.as_str() == Some(word)) {
            correct.push(name);
            continue;
        }
        let report =
            |state: Value, default: Value| if persist { Value::tuple([state, default]) } else { state };
        changes.insert(
            &name,
            dict! { "old" => report(state, default), "new" => report(word.into(), word.into()) },
        );
        to_set.insert(name, word);
    }
    let names = to_set.keys();
    let comment = move |finding: &str| {
        let lines = [list_booleans("were in the correct state", &correct), list_booleans(finding, &names)];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    };
    let preview = comment("would be changed");
    if to_set.is_empty() {
        return Ok(Plan::satisfied(preview));
    }
    Ok(Plan::change(Outcome::pending(preview).with_changes(changes.copy()), move |context| {
        let output = set_booleans(context, &to_set, persist)?;
        if !output.succeeded() {
            return Ok(tool::failure(
                format!("Failed to set the following booleans: {}", Value::from(wanted)),
                &output,
            ));
        }
        Ok(Outcome::succeeded(comment("have been changed")).with_changes(changes))
    }))
}

fn conclude(output: &Output, success: String, failure: String) -> Outcome {
    if output.succeeded() { Outcome::succeeded(success) } else { tool::failure(failure, output) }
}

fn plan_module_state(view: &View, name: String, state: String, version: &str) -> Result<Plan> {
    let Some(entry) = list_semod(view)?.get(name.as_str()) else {
        return Ok(unavailable(view, format!("Module {name} is not available")));
    };
    let wanted = match state.to_lowercase().as_str() {
        "enabled" => Some(true),
        "disabled" => Some(false),
        word => truth(&word.into()),
    };
    let Some(enable) = wanted else {
        return Ok(Plan::failed(format!("{state} is not a valid state for the {name} module.")));
    };
    if version != "any" {
        return Ok(Plan::failed(format!(
            "Module version is None and does not match the desired version of {version} or you are using semodule >= 2.4"
        )));
    }
    if entry.get("Enabled").is_some_and(|enabled| enabled.is_true() == enable) {
        return Ok(Plan::satisfied(format!("Module {name} is in the desired state")));
    }
    Ok(Plan::change(
        Outcome::pending(format!("Module {name} is set to be toggled to {state}")),
        move |context| {
            let output = semodule(context, if enable { "--enable" } else { "--disable" }, &name)?;
            Ok(conclude(
                &output,
                format!("Module {name} has been set to {state}"),
                format!("Failed to set the Module {name} to {state}"),
            ))
        },
    ))
}

/// Enables or disables a policy module. `install` first installs it from `source`; `remove` removes it.
///
///     mysql:
///       selinux.module:
///         - module_state: Disabled
#[state]
fn module(
    view: &View,
    name: String,
    #[default("Enabled")] module_state: String,
    #[default("any")] version: String,
    opts: Keywords,
) -> Result<Plan> {
    let asks = |option: &str| opts.0.get(option).is_some_and(|value| value.is_true());
    match (asks("install"), asks("remove")) {
        (true, true) => Ok(Plan::failed("Cannot install and remove at the same time")),
        (false, true) => module_remove(view, name),
        (false, false) => plan_module_state(view, name, module_state, &version),
        (true, false) => {
            let installation =
                module_install(opts.0.get("source").map_or(name.clone(), |source| source.to_string()))?;
            Ok(Plan::change(Outcome::pending(format!("Module {name} would be installed")), move |context| {
                let installed = installation.apply(context)?;
                if installed.result != Some(true) {
                    return Ok(installed);
                }
                plan_module_state(context, name, module_state, &version)?.apply(context)
            }))
        }
    }
}

/// Installs a policy module from a local or `salt://` file, on every run.
///
///     salt://selinux/app.pp: selinux.module_install
#[state]
fn module_install(name: String) -> Result<Plan> {
    Ok(Plan::change(Outcome::pending(format!("Module {name} would be installed")), move |context| {
        Ok(conclude(
            &install(context, &name)?,
            format!("Module {name} has been installed"),
            format!("Failed to install module {name}"),
        ))
    }))
}

/// Removes a policy module, and fails if there is none of that name.
///
///     app: selinux.module_remove
#[state]
fn module_remove(view: &View, name: String) -> Result<Plan> {
    if !list_semod(view)?.contains(name.as_str()) {
        return Ok(unavailable(view, format!("Module {name} is not available")));
    }
    Ok(Plan::change(Outcome::pending(format!("Module {name} would be removed")), move |context| {
        let output = semodule(context, "--remove", &name)?;
        Ok(conclude(
            &output,
            format!("Module {name} has been removed"),
            format!("Failed to remove module {name}"),
        ))
    }))
}
