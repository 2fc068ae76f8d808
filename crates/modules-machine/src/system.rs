//! The functions of `system` that stop the machine and name it.

use std::path::Path;

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_toolkit::tool;

use crate::kernel::read;

pub static MODULE: Module = Module::new(
    "system",
    &[
        &HALT,
        &INIT,
        &POWEROFF,
        &REBOOT,
        &SHUTDOWN,
        &GET_COMPUTER_DESC,
        &SET_COMPUTER_DESC,
        &GET_COMPUTER_NAME,
        &SET_COMPUTER_NAME,
    ],
);

const MACHINE_INFO: &str = "/etc/machine-info";
const DESCRIPTION: &str = "PRETTY_HOSTNAME=";

/// What the tool says. If it fails, so does the job.
fn order(context: &Context, name: &str, args: &[&str]) -> Result<String> {
    let output = tool::run(context, &tool::command(context, name)?.args(args).merge_stderr())?;
    if !output.succeeded() && context.answers_operator() {
        context.set_retcode(output.code);
    }
    Ok(output.stdout_text())
}

fn when(at_time: &Value) -> Result<String> {
    Ok(if at_time.is_true() { tool::operand(&at_time.to_str())?.into() } else { "now".into() })
}

/// Halts the machine.
///
///     salt web1 system.halt
#[function]
fn halt(context: &Context) -> Result<String> {
    order(context, "halt", &[])
}

/// Changes the run level.
///
///     salt web1 system.init 3
#[function]
fn init(context: &Context, runlevel: &str) -> Result<String> {
    order(context, "init", &[tool::operand(runlevel)?])
}

/// Turns the machine off.
///
///     salt web1 system.poweroff
#[function]
fn poweroff(context: &Context) -> Result<String> {
    order(context, "poweroff", &[])
}

/// Restarts the machine, at once or in `at_time` minutes.
///
///     salt web1 system.reboot 5
#[function]
fn reboot(context: &Context, #[default(None)] at_time: Value) -> Result<String> {
    order(context, "shutdown", &["-r", &when(&at_time)?])
}

/// Shuts the machine down, at once or in `at_time` minutes.
///
///     salt web1 system.shutdown 5
#[function]
fn shutdown(context: &Context, #[default(None)] at_time: Value) -> Result<String> {
    order(context, "shutdown", &["-h", &when(&at_time)?])
}

/// `hostnamectl` may be installed where there is no systemd for it to ask.
pub(crate) fn uses_hostnamectl(view: &View) -> bool {
    tool::systemd_is_running() && view.host().which("hostnamectl").is_some()
}

/// Rewrites each line of a file that may not exist yet, and adds `missing` if no line changes.
pub(crate) fn rewrite(
    context: &Context,
    path: &str,
    missing: Option<&str>,
    change: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    let old = if Path::new(path).exists() { brine_host::read_regular(path)? } else { Vec::new() };
    let (mut new, mut missing) = (Vec::new(), missing);
    for line in old.split_inclusive(|&byte| byte == b'\n') {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let changed = str::from_utf8(line).ok().and_then(&change);
        missing = missing.filter(|_| changed.is_none());
        new.extend(changed.as_ref().map_or(line, String::as_bytes));
        new.push(b'\n');
    }
    new.extend(missing.iter().flat_map(|line| line.bytes().chain(*b"\n")));
    if new == old { Ok(()) } else { context.writer().replace_file(path, new, Access::KEEP) }
}

/// Returns the machine's description, its "pretty" host name, or `False` if it has none.
///
///     salt '*' system.get_computer_desc
#[function]
fn get_computer_desc(view: &View) -> Result<Value> {
    let written = if uses_hostnamectl(view) {
        tool::says(view, "hostnamectl", &["status", "--pretty"])?
    } else {
        let text = read(MACHINE_INFO).unwrap_or_default();
        let Some(value) = text.lines().rev().find_map(|line| line.trim().strip_prefix(DESCRIPTION)) else {
            return Ok(false.into());
        };
        ['"', '\'']
            .iter()
            .find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote))
            .unwrap_or(value)
            .into()
    };
    let plain = |part: &str| {
        ESCAPES.iter().fold(part.to_owned(), |text, (plain, escaped)| text.replace(escaped, plain))
    };
    Ok(written.split("\\\\").map(plain).collect::<Vec<_>>().join("\\").into())
}

/// Scripts read the file as shell, so nothing in it may be special between double quotes.
const ESCAPES: [(&str, &str); 5] = [("\"", "\\\""), ("\n", "\\n"), ("\t", "\\t"), ("$", "\\$"), ("`", "\\`")];

/// Sets the machine's description, its "pretty" host name.
///
///     salt web1 system.set_computer_desc 'Shop front, rack 4'
#[function]
fn set_computer_desc(context: &Context, desc: &str) -> Result<bool> {
    let escaped = |escapes: &[(&str, &str)]| {
        escapes.iter().fold(desc.replace('\\', "\\\\"), |text, (plain, escaped)| text.replace(plain, escaped))
    };
    if uses_hostnamectl(context) {
        // It does its own quoting for the shell.
        let command = tool::command(context, "hostnamectl")?.args(["set-hostname", "--pretty", "--"]);
        return Ok(tool::run(context, &command.arg(escaped(&ESCAPES[..3])))?.succeeded());
    }
    let line = format!("{DESCRIPTION}\"{}\"", escaped(&ESCAPES));
    rewrite(context, MACHINE_INFO, Some(&line), |old| {
        old.trim().starts_with(DESCRIPTION).then(|| line.clone())
    })?;
    Ok(true)
}

/// Returns the host name.
///
///     salt '*' system.get_computer_name
#[function]
fn get_computer_name(view: &View) -> Result<Value> {
    view.query("network.get_hostname", args![])
}

/// Sets the host name, as `network.mod_hostname` does.
///
///     salt web1 system.set_computer_name web1.example.com
#[function]
fn set_computer_name(context: &Context, hostname: Value) -> Result<Value> {
    context.call("network.mod_hostname", args![hostname])
}
