//! Functions about a file's flags and its SELinux label.

use std::path::Path;

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_toolkit::tool::{self, option};

use crate::selinux::label_of;

pub static MODULE: Module =
    Module::new("file", &[&CHATTR, &GET_SELINUX_CONTEXT, &LSATTR, &RESTORECON, &SET_SELINUX_CONTEXT]);

const FLAG_LETTERS: &str = "aAcCdDeijPsStTu";

fn succeeds(context: &Context, command: &Command) -> Result<bool> {
    Ok(tool::run(context, command)?.succeeded())
}

/// The letters of a file's flags, or of each file in a folder, by path. `None` without the `lsattr` tool.
///
///     salt '*' file.lsattr /etc/resolv.conf
#[function]
pub fn lsattr(view: &View, path: &str) -> Result<Option<Dict>> {
    let Ok(lsattr) = tool::command(view, "lsattr") else { return Ok(None) };
    if !Path::new(path).exists() {
        bail!(Invocation, "File or directory does not exist: {path}");
    }
    let listing = view.host().probe(&lsattr.cwd(".").args(["--", path]))?.stdout_text();
    let letters = |flags: &str| List::from_iter(flags.matches(|letter| FLAG_LETTERS.contains(letter)));
    let entries = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(Some(entries.map(|(flags, path)| (path.trim_start(), letters(flags))).collect()))
}

/// Sets (`operator=add`) or clears (`operator=remove`) the flags whose letters are in `attributes`, and says
/// whether that worked. `flags` are letters of `chattr`'s own options, such as `R`.
///
///     salt '*' file.chattr /etc/resolv.conf operator=add attributes=i
#[function]
pub fn chattr(
    context: &Context,
    files: Rest,
    operator: Option<&str>,
    attributes: Option<&str>,
    flags: Option<&str>,
    version: Option<u32>,
) -> Result<bool> {
    let sign = match operator {
        Some("add") => '+',
        Some("remove") => '-',
        _ => bail!(Invocation, "Need an operator: 'add' or 'remove' to modify attributes."),
    };
    let Some(attributes) = attributes else { bail!(Invocation, "Need attributes: [{FLAG_LETTERS}]") };
    let command = (tool::command(context, "chattr")?.cwd(".").arg(format!("{sign}{attributes}")))
        .args(flags.map(|letters| format!("-{letters}")))
        .args(option("-v", version));
    succeeds(context, &command.arg("--").args(files.0.iter().map(Value::to_string)))
}

/// A file's SELinux label, or a sentence saying that it has none.
///
///     salt '*' file.get_selinux_context /etc/hosts
#[function]
pub fn get_selinux_context(path: &str) -> Result<String> {
    Ok(label_of(path).unwrap_or_else(|| format!("No selinux context information is available for {path}")))
}

/// Sets parts of a file's SELinux label, and returns the label, or `False`. `persist` records it in the policy.
///
///     salt '*' file.set_selinux_context /srv/www type=httpd_sys_content_t persist=True
#[function]
pub fn set_selinux_context(
    context: &Context,
    path: &str,
    user: Option<&str>,
    role: Option<&str>,
    type_: Option<&str>,
    range: Option<&str>,
    #[default(false)] persist: bool,
) -> Result<Value> {
    let parts = [("-u", user), ("-r", role), ("-t", type_), ("-l", range)];
    let options: Vec<_> = parts
        .into_iter()
        .flat_map(|(flag, part)| option(flag, part.filter(|part| !part.is_empty())))
        .collect();
    if options.is_empty() {
        return Ok(false.into());
    }
    if persist {
        let policy = args![path; "sel_type" => type_, "sel_user" => user, "sel_level" => range];
        let report = context.call("selinux.fcontext_add_policy", policy)?;
        if report.get("retcode").and_then(|code| code.as_int()) != Some(0) {
            bail!(Execution, "Problem setting fcontext: {report}");
        }
    }
    match succeeds(context, &tool::command(context, "chcon")?.cwd(".").args(options).args(["--", path]))? {
        true => get_selinux_context(path).map(Value::from),
        false => Ok(false.into()),
    }
}

/// Gives a path the SELinux label that the policy has for it, and says whether that worked.
///
///     salt '*' file.restorecon /home/ann/.ssh recursive=True
#[function]
pub fn restorecon(context: &Context, path: &str, #[default(false)] recursive: bool) -> Result<bool> {
    let flags = if recursive { "-FR" } else { "-F" };
    succeeds(context, &tool::command(context, "restorecon")?.cwd(".").args([flags, "--", path]))
}
