//! The `service` functions that only systemd has.

use brine_runtime::prelude::*;

use super::{
    Systemd, ask, is_installed, is_masked, is_offline, listed_with, reload_daemon, set_masked, unit_files,
};
use crate::service::provider::Provider;
use crate::tool;

pub static MODULE: Module = Module::new(
    "service",
    &[
        &EXECS,
        &FIRSTBOOT,
        &GET_RUNNING,
        &GET_STATIC,
        &MASK,
        &MASKED,
        &OFFLINE,
        &SHOW,
        &SYSTEMCTL_RELOAD,
        &UNMASK,
    ],
)
.when(|view| is_installed(view).then_some(()).ok_or_else(|| "systemd is not installed".into()));

/// Says whether systemd is installed but not running, as in a container.
///
///     salt '*' service.offline
#[function]
fn offline(view: &View) -> Result<bool> {
    Ok(is_offline(view))
}

/// Has systemd read all unit files again.
///
///     salt '*' service.systemctl_reload
#[function]
fn systemctl_reload(context: &Context) -> Result<bool> {
    reload_daemon(context).map(|()| true)
}

/// Lists the units that are running.
///
///     salt '*' service.get_running
#[function]
fn get_running(view: &View) -> Result<List> {
    let output = ask(view, &["--full", "--no-legend", "--no-pager"], None, None)?;
    Ok(listed_with(&output.stdout_text(), 3, "running").into_iter().collect())
}

/// Lists the units that cannot be enabled or disabled.
///
///     salt '*' service.get_static
#[function]
fn get_static(view: &View, root: Option<&str>) -> Result<List> {
    Ok(unit_files(view, "static", root)?.into_iter().collect())
}

/// Keeps a service from being started at all; with `runtime`, until the next boot.
///
///     salt '*' service.mask apache2
#[function]
fn mask(context: &Context, name: &str, #[default(false)] runtime: bool, root: Option<&str>) -> Result<bool> {
    set_masked(context, name, true, runtime, root).map(|()| true)
}

/// Undoes `service.mask`.
///
///     salt '*' service.unmask apache2
#[function]
fn unmask(
    context: &Context,
    name: &str,
    #[default(false)] runtime: bool,
    root: Option<&str>,
) -> Result<bool> {
    set_masked(context, name, false, runtime, root).map(|()| true)
}

/// Says whether a service is masked for good, or with `runtime` until the next boot.
///
///     salt '*' service.masked apache2
#[function]
fn masked(name: &str, #[default(false)] runtime: bool, root: Option<&str>) -> Result<bool> {
    Ok(is_masked(name, runtime, root))
}

/// Returns all the properties of a unit.
///
///     salt '*' service.show cron
#[function]
fn show(view: &View, name: &str, root: Option<&str>) -> Result<Dict> {
    Ok(parse_properties(&ask(view, &["show"], Some(name), root)?.stdout_text()))
}

/// Returns the program that each service starts.
///
///     salt '*' service.execs
#[function]
fn execs(view: &View, root: Option<&str>) -> Result<Dict> {
    let programs = Dict::new();
    for name in Systemd.all(view, root)? {
        if let Some(path) = show(view, &name, root)?.get("ExecStart").and_then(|start| start.get("path")) {
            programs.insert(name, path);
        }
    }
    Ok(programs)
}

#[derive(Params)]
struct FirstSettings {
    locale: Option<String>,
    locale_message: Option<String>,
    keymap: Option<String>,
    timezone: Option<String>,
    hostname: Option<String>,
    machine_id: Option<String>,
    root: Option<String>,
}

/// Gives a system that has never booted its basic settings. Those that it already has are kept.
///
///     salt '*' service.firstboot hostname=web1 timezone=UTC root=/mnt
#[function]
fn firstboot(context: &Context, #[group] settings: FirstSettings) -> Result<bool> {
    let options = [
        ("--locale", settings.locale),
        ("--locale-messages", settings.locale_message),
        ("--keymap", settings.keymap),
        ("--timezone", settings.timezone),
        ("--hostname", settings.hostname),
        ("--machine-id", settings.machine_id),
        ("--root", settings.root),
    ];
    let options = options.into_iter().flat_map(|(flag, value)| tool::option(flag, value));
    let output = context.writer().run(&tool::command(context, "systemd-firstboot")?.args(options))?;
    if !output.succeeded() {
        bail!(Execution, "systemd-firstboot error: {}", output.stderr_text());
    }
    Ok(true)
}

fn parse_properties(listing: &str) -> Dict {
    let parse = |name, value: &str| match value.strip_prefix('{') {
        Some(record) => {
            let fields = record.trim_end_matches('}').split(" ; ").filter_map(|field| field.split_once('='));
            Value::Dict(fields.map(|(field, text)| (field.trim(), text.trim())).collect())
        }
        None if matches!(name, "Before" | "After" | "Wants") => {
            Value::List(value.split_whitespace().collect())
        }
        None => value.into(),
    };
    listing
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name, parse(name, value)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn properties_may_be_records_or_lists() {
        let properties = parse_properties(
            "After=a.target b.socket\nEnvironment=A=1\nExecStart={ path=/bin/x ; argv[]=x --n=1 }",
        );
        let expected = "{'After': ['a.target', 'b.socket'], 'Environment': 'A=1', \
            'ExecStart': {'path': '/bin/x', 'argv[]': 'x --n=1'}}";
        assert_eq!(format!("{properties:?}"), expected);
    }
}
