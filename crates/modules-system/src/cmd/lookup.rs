//! Finding programs.

use std::path::PathBuf;
use std::time::Duration;

use brine_host::Command;
use brine_runtime::prelude::*;

/// Each interpreter, the arguments that make it print its version, and the text before that.
const INTERPRETERS: [(&str, &[&str], &str); 7] = [
    ("bash", &["--version"], "version "),
    ("perl", &["-e", r#"printf "%vd\n", $^V;"#], ""),
    ("php", &["-v"], "PHP "),
    ("python", &["-V"], "Python "),
    ("ruby", &["-v"], "ruby "),
    ("tcsh", &["--version"], "tcsh "),
    ("zsh", &["--version"], "zsh "),
];

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns the path of a program, or `None`.
///
///     salt '*' cmd.which git
#[function]
pub fn which(view: &View, cmd: Option<&str>) -> Result<Option<PathBuf>> {
    Ok(cmd.and_then(|name| view.host().which(name)))
}

/// Returns the path of the first of these programs that is installed, or `None`.
///
///     salt '*' cmd.which_bin '[dnf, yum]'
#[function]
pub fn which_bin(view: &View, cmds: Vec<String>) -> Result<Option<PathBuf>> {
    Ok(cmds.iter().find_map(|name| view.host().which(name)))
}

/// Says whether a program is installed.
///
///     salt '*' cmd.has_exec git
#[function]
pub fn has_exec(view: &View, cmd: &str) -> Result<bool> {
    Ok(view.host().which(cmd).is_some())
}

/// Lists the login shells in `/etc/shells`.
///
///     salt '*' cmd.shells
#[function]
pub fn shells() -> Result<List> {
    let listing = std::fs::read_to_string("/etc/shells").unwrap_or_default();
    Ok(listing.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect())
}

/// Says whether `bash`, `zsh`, `tcsh`, `perl`, `php`, `python` or `ruby` is installed, where, and its version.
///
///     salt '*' cmd.shell_info bash
#[function]
pub fn shell_info(view: &View, shell: &str, #[default(false)] _list_modules: bool) -> Result<Dict> {
    let Some((_, arguments, lead)) = INTERPRETERS.iter().find(|(name, ..)| *name == shell) else {
        let error = format!("Salt does not know how to get the version number for {shell}");
        return Ok(dict! { "error" => error, "installed" => Value::None });
    };
    let Some(path) = view.host().which(shell) else {
        let (line, reason) = (arguments.join(" "), "[Errno 2] No such file or directory");
        let error = format!("Unable to run command '{shell} {line}' Reason: {reason}: '{shell}'");
        return Ok(dict! { "error" => error, "installed" => false });
    };
    let command =
        Command::new(&path).args(*arguments).env("LC_ALL", "C").merge_stderr().timeout(VERSION_TIMEOUT);
    let printed = view.host().probe(&command)?.stdout_text();
    let word = printed.split_once(lead).and_then(|(_, rest)| rest.split_whitespace().next());
    let Some(raw) = word.filter(|word| word.starts_with(|first: char| first.is_ascii_digit())) else {
        let error = format!("The version regex pattern for shell {shell}, could not find the version string");
        return Ok(
            dict! { "installed" => Value::None, "path" => path, "error" => error, "stdout" => &printed },
        );
    };
    let numbers =
        raw.split(|character: char| !character.is_ascii_digit() && character != '.').next().unwrap_or(raw);
    let mut parts: Vec<_> = numbers.split('.').take(3).collect();
    parts.extend((parts.len() == 1).then_some("0"));
    Ok(dict! { "installed" => true, "path" => path, "version_raw" => raw, "version" => parts.join(".") })
}
