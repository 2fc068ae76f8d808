//! The `selinux` functions for the mode, booleans and policy modules.

use std::path::Path;

use brine_host::{Access, Output, read_regular};
use brine_runtime::prelude::*;
use brine_text::latin1;
use brine_toolkit::tool;

use super::{listing, operand};

pub static FUNCTIONS: Module = Module::new(
    "selinux",
    &[
        &GETCONFIG,
        &GETENFORCE,
        &GETSEBOOL,
        &GETSEMOD,
        &INSTALL_SEMOD,
        &LIST_SEBOOL,
        &LIST_SEMOD,
        &REMOVE_SEMOD,
        &SELINUX_FS_PATH,
        &SETENFORCE,
        &SETSEBOOL,
        &SETSEBOOLS,
        &SETSEMOD,
    ],
)
.when(super::is_installed);

const CONFIG: &str = "/etc/selinux/config";

/// Returns where SELinux's own file system is mounted.
///
///     salt '*' selinux.selinux_fs_path
#[function]
fn selinux_fs_path() -> Result<Option<&'static str>> {
    Ok(["/sys/fs/selinux", "/selinux"].into_iter().find(|path| Path::new(path).join("enforce").is_file()))
}

/// Returns the live mode: `Enforcing`, `Permissive` or `Disabled`.
///
///     salt '*' selinux.getenforce
#[function]
pub fn getenforce() -> Result<&'static str> {
    let Some(directory) = selinux_fs_path()? else { return Ok("Disabled") };
    Ok(if read_regular(format!("{directory}/enforce"))?.trim_ascii() == b"0" {
        "Permissive"
    } else {
        "Enforcing"
    })
}

/// Returns the mode in which the machine will start.
///
///     salt '*' selinux.getconfig
#[function]
pub fn getconfig() -> Result<Option<String>> {
    let config = latin1::decode(&read_regular(CONFIG).unwrap_or_default());
    Ok(config.lines().find_map(|line| line.trim().strip_prefix("SELINUX=")).map(|mode| {
        let mut letters = mode.trim().chars();
        letters
            .next()
            .map(|first| first.to_ascii_uppercase())
            .into_iter()
            .chain(letters.as_str().to_lowercase().chars())
            .collect()
    }))
}

/// Sets the mode, both live and for the next start, and returns the live one. Going to or from `disabled`
/// takes a reboot.
///
///     salt '*' selinux.setenforce enforcing
#[function]
pub fn setenforce(context: &Context, mode: &str) -> Result<&'static str> {
    let wanted = mode.to_lowercase();
    if !["enforcing", "permissive", "disabled"].contains(&wanted.as_str()) {
        bail!(Invocation, "Invalid mode {mode}");
    }
    let failure = |what: &'static str| {
        move |error: Error| {
            error.reword(ErrorKind::Execution, |cause| format!("Could not {what} file: {cause}"))
        }
    };
    let config = read_regular(CONFIG).map_err(failure("read SELinux config"))?;
    if let Some(directory) = selinux_fs_path()? {
        let digit = if wanted == "enforcing" { "1" } else { "0" };
        let written = context.writer().replace_file(format!("{directory}/enforce"), digit, Access::KEEP);
        written.map_err(failure("write SELinux enforce"))?;
    }
    let written = context.writer().replace_file(CONFIG, with_mode(&config, &wanted), Access::KEEP);
    written.map_err(failure("write SELinux config"))?;
    getenforce()
}

fn with_mode(config: &[u8], mode: &str) -> Vec<u8> {
    let setting = format!("SELINUX={mode}\n").into_bytes();
    let is_setting = |line: &[u8]| line.trim_ascii_start().starts_with(b"SELINUX=");
    let lines = config.split_inclusive(|byte| *byte == b'\n');
    if !lines.clone().any(is_setting) {
        return [&setting[..], config].concat();
    }
    lines.flat_map(|line| if is_setting(line) { &setting[..] } else { line }).copied().collect()
}

/// Returns every boolean's live `State`, its `Default` and its `Description`.
///
///     salt '*' selinux.list_sebool
#[function]
pub fn list_sebool(view: &View) -> Result<Dict> {
    Ok(listing(view, "semanage", &["boolean", "--list"])?.lines().filter_map(parse_boolean).collect())
}

/// Reads `name (on   ,  off)  Description`.
fn parse_boolean(line: &str) -> Option<(&str, Dict)> {
    let (name, rest) = line.split_once('(')?;
    let (values, description) = rest.split_once(')')?;
    let (state, default) = values.split_once(',')?;
    let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    Some((
        name.trim(),
        dict! { "State" => state.trim(), "Default" => default.trim(), "Description" => description },
    ))
}

/// Returns one boolean's entry of `selinux.list_sebool`.
///
///     salt '*' selinux.getsebool httpd_can_network_connect
#[function]
fn getsebool(view: &View, boolean: &str) -> Result<Value> {
    Ok(list_sebool(view)?.get(boolean).unwrap_or_else(|| Dict::new().into()))
}

/// Sets a boolean, with `persist` across reboots too. Returns whether that worked.
///
///     salt '*' selinux.setsebool httpd_can_network_connect on
#[function]
fn setsebool(
    context: &Context,
    boolean: &str,
    value: Value,
    #[default(false)] persist: bool,
) -> Result<bool> {
    setsebools(context, dict! { boolean => value }, persist)
}

/// Sets several booleans at once. Returns whether that worked.
///
///     salt '*' selinux.setsebools '{httpd_can_sendmail: on, virt_use_nfs: off}'
#[function]
fn setsebools(context: &Context, pairs: Dict, #[default(false)] persist: bool) -> Result<bool> {
    Ok(set_booleans(context, &pairs, persist)?.succeeded())
}

pub fn set_booleans(context: &Context, pairs: &Dict, persist: bool) -> Result<Output> {
    let mut command = tool::command(context, "setsebool")?.args(tool::flags([("-P", persist)]));
    for (name, value) in pairs.pairs() {
        command = command.arg(operand(&format!("{name}={value}"))?);
    }
    tool::run(context, &command)
}

/// Returns the policy modules, and whether each is `Enabled`.
///
///     salt '*' selinux.list_semod
#[function]
pub fn list_semod(view: &View) -> Result<Dict> {
    let entry = |line: &str| {
        let mut fields = line.split_whitespace();
        Some((Value::from(fields.nth(1)?), dict! { "Enabled" => fields.nth(1).is_none(), "Version" => () }))
    };
    Ok(listing(view, "semodule", &["--list-modules=full"])?.lines().filter_map(entry).collect())
}

/// Returns one module's entry of `selinux.list_semod`.
///
///     salt '*' selinux.getsemod mysql
#[function]
fn getsemod(view: &View, module: &str) -> Result<Value> {
    Ok(list_semod(view)?.get(module).unwrap_or_else(|| Dict::new().into()))
}

/// Makes a policy module `Enabled` or `Disabled`. Returns whether that worked.
///
///     salt '*' selinux.setsemod mysql Disabled
#[function]
fn setsemod(context: &Context, module: &str, state: &str) -> Result<bool> {
    let flag = match state.to_lowercase().as_str() {
        "enabled" => "--enable",
        "disabled" => "--disable",
        _ => bail!(Invocation, "Invalid state {state}"),
    };
    Ok(semodule(context, flag, module)?.succeeded())
}

/// Installs a policy module from a local or `salt://` file. Returns whether that worked.
///
///     salt '*' selinux.install_semod salt://selinux/app.pp
#[function]
fn install_semod(context: &Context, module_path: &str) -> Result<bool> {
    Ok(install(context, module_path)?.succeeded())
}

/// Removes a policy module. Returns whether that worked.
///
///     salt '*' selinux.remove_semod app
#[function]
fn remove_semod(context: &Context, module: &str) -> Result<bool> {
    Ok(semodule(context, "--remove", module)?.succeeded())
}

pub fn install(context: &Context, source: &str) -> Result<Output> {
    let file = if source.starts_with("salt://") {
        context.call("cp.cache_file", args![source])?
    } else {
        source.into()
    };
    if !file.is_true() {
        bail!(Execution, "Source file '{source}' not found");
    }
    semodule(context, "--install", &file.to_str())
}

pub fn semodule(context: &Context, flag: &str, subject: &str) -> Result<Output> {
    tool::run(context, &tool::command(context, "semodule")?.args([flag, operand(subject)?]))
}
