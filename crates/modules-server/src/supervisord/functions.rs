//! The `supervisord` execution module.

use std::path::Path;

use brine_host::read_regular;
use brine_runtime::prelude::*;

use super::{Control, group_name, process_name};

pub static FUNCTIONS: Module = Module::new(
    "supervisord",
    &[
        &ADD,
        &CUSTOM,
        &OPTIONS,
        &REMOVE,
        &REREAD,
        &RESTART,
        &START,
        &STATUS,
        &STATUS_BOOL,
        &STATUS_RAW,
        &STOP,
        &UPDATE,
    ],
);

const CONFIGURATIONS: [&str; 2] = ["/etc/supervisor/supervisord.conf", "/etc/supervisord.conf"];

/// Starts a program, a group (`name:`) or all.
///
/// Like the other functions, it runs `supervisorctl` as `user`, with `conf_file`. `bin_env` is that program, or
/// the virtual environment that holds it.
///
///     salt '*' supervisord.start web
#[function]
fn start(context: &Context, #[default("all")] name: &str, #[group] control: Control) -> Result<String> {
    control.tell(context, "start", Some(process_name(name)))
}

/// Restarts a program, a group (`name:`) or all.
///
///     salt '*' supervisord.restart web
#[function]
fn restart(context: &Context, #[default("all")] name: &str, #[group] control: Control) -> Result<String> {
    control.tell(context, "restart", Some(process_name(name)))
}

/// Stops a program, a group (`name:`) or all.
///
///     salt '*' supervisord.stop web
#[function]
fn stop(context: &Context, #[default("all")] name: &str, #[group] control: Control) -> Result<String> {
    control.tell(context, "stop", Some(process_name(name)))
}

/// Starts to manage a program that `supervisord.reread` has found.
///
///     salt '*' supervisord.add web
#[function]
fn add(context: &Context, name: &str, #[group] control: Control) -> Result<String> {
    control.tell(context, "add", Some(group_name(name)))
}

/// Ceases to manage a program that is stopped.
///
///     salt '*' supervisord.remove web
#[function]
fn remove(context: &Context, name: &str, #[group] control: Control) -> Result<String> {
    control.tell(context, "remove", Some(group_name(name)))
}

/// Reads the configuration again, and says what differs.
///
///     salt '*' supervisord.reread
#[function]
fn reread(context: &Context, #[group] control: Control) -> Result<String> {
    control.tell(context, "reread", None)
}

/// Reads the configuration again, and adds, removes or restarts what differs.
///
///     salt '*' supervisord.update
#[function]
fn update(context: &Context, #[group] control: Control, name: Option<&str>) -> Result<String> {
    control.tell(context, "update", name.map(group_name))
}

/// Runs any command of `supervisorctl`.
///
///     salt '*' supervisord.custom 'signal HUP web'
#[function]
fn custom(context: &Context, command: &str, #[group] control: Control) -> Result<String> {
    control.tell(context, command, None)
}

/// Returns the state of each process, or of one.
///
///     salt '*' supervisord.status
#[function]
fn status(view: &View, name: Option<&str>, #[group] control: Control) -> Result<Dict> {
    let processes = control.processes(view, name)?.into_iter();
    Ok(processes
        .map(|process| (process.name, dict! { "state" => process.state, "reason" => process.reason }))
        .collect())
}

/// Returns the status as `supervisorctl` prints it.
///
///     salt '*' supervisord.status_raw
#[function]
fn status_raw(view: &View, name: Option<&str>, #[group] control: Control) -> Result<String> {
    Ok(super::answer(&control.status(view, name)?))
}

/// Tells whether a process exists, and is in `expected_state` if that is given.
///
///     salt '*' supervisord.status_bool web RUNNING
#[function]
fn status_bool(
    view: &View,
    name: &str,
    expected_state: Option<&str>,
    #[group] control: Control,
) -> Result<bool> {
    let processes = control.processes(view, Some(name))?;
    Ok(processes
        .iter()
        .any(|process| process.name == name && expected_state.is_none_or(|state| process.state == state)))
}

/// Returns the settings of a program in the main configuration file.
///
///     salt '*' supervisord.options web
#[function]
fn options(name: &str, conf_file: Option<&str>) -> Result<Dict> {
    let Some(path) = conf_file.or(CONFIGURATIONS.into_iter().find(|path| Path::new(path).exists())) else {
        bail!(Execution, "No suitable config file found");
    };
    let (text, heading) =
        (String::from_utf8_lossy(&read_regular(path)?).into_owned(), format!("[program:{name}]"));
    let mut lines =
        text.trim_start_matches('\u{feff}').lines().skip_while(|line| !line.starts_with(&heading));
    if lines.next().is_none() {
        bail!(Execution, "Process '{name}' not found");
    }
    let mut settings = Vec::<(String, String)>::new();
    for line in lines
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.trim_start().starts_with([';', '#']))
    {
        match (settings.last_mut(), line.split_once(['=', ':'])) {
            (Some((_, value)), _) if line.starts_with([' ', '\t']) => *value += &format!("\n{}", line.trim()),
            (_, Some((key, value))) => settings.push((key.trim().to_lowercase(), value.into())),
            _ => {}
        }
    }
    Ok(settings
        .into_iter()
        .map(|(key, value)| (key, typed(value.split(';').next().unwrap_or_default().trim())))
        .collect())
}

fn typed(text: &str) -> Value {
    let number =
        text.parse::<i64>().map(Value::from).ok().or_else(|| text.parse::<f64>().map(Value::from).ok());
    number
        .or_else(|| text.to_lowercase().parse::<bool>().map(Value::from).ok())
        .unwrap_or_else(|| text.into())
}
