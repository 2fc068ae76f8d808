//! The `alternatives` module: what the links under `/etc/alternatives` point to.

use std::path::{Path, PathBuf};

use brine_host::{Command, Output};
use brine_runtime::prelude::*;

pub static MODULE: Module =
    Module::new("alternatives", &[&SHOW_CURRENT, &CHECK_INSTALLED, &DISPLAY, &CHECK_EXISTS, &SHOW_LINK])
        .when(|_| {
            let reason = || format!("Cannot load alternatives module: {LINKS} dir not found");
            Path::new(LINKS).is_dir().then_some(()).ok_or_else(reason)
        });

const LINKS: &str = "/etc/alternatives";

/// Returns the path that is chosen for `name`, or `False` if there is no such alternative.
///
///     salt '*' alternatives.show_current editor
#[function]
fn show_current(name: &str) -> Result<Value> {
    Ok(chosen(name).map(Value::from).unwrap_or_else(|| {
        log::error!("alternative: {name} does not exist");
        false.into()
    }))
}

/// Says whether `path` is the one chosen for `name`.
///
///     salt '*' alternatives.check_installed editor /usr/bin/vim.basic
#[function]
fn check_installed(name: &str, path: &str) -> Result<bool> {
    Ok(chosen(name).is_some_and(|chosen| chosen.as_os_str() == path))
}

/// Returns what `update-alternatives --display` says about `name`.
///
///     salt '*' alternatives.display editor
#[function]
fn display(view: &View, name: &str) -> Result<String> {
    let output = ask(view, "--display", name)?;
    Ok(if output.succeeded() || output.stderr.is_empty() {
        output.stdout_text()
    } else {
        output.stderr_text()
    })
}

/// Says whether `path` is one of the choices for `name`.
///
///     salt '*' alternatives.check_exists editor /usr/bin/vim.basic
#[function]
fn check_exists(view: &View, name: &str, path: &str) -> Result<bool> {
    Ok(ask(view, "--display", name)?.stdout_text().lines().any(|line| line.starts_with(path)))
}

/// Returns the link that `name` manages, such as `/usr/bin/editor`, or `False`.
///
///     salt '*' alternatives.show_link editor
#[function]
fn show_link(view: &View, name: &str) -> Result<Value> {
    // Red Hat's tool has no `--query`; the link is the second line of its record.
    let link = match std::fs::read_to_string(format!("/var/lib/alternatives/{name}")) {
        Ok(record) => record.lines().nth(1).map(Value::from),
        Err(_) => ask(view, "--query", name)?
            .stdout_text()
            .lines()
            .find_map(|line| line.strip_prefix("Link: "))
            .map(Value::from),
    };
    Ok(link.unwrap_or(false.into()))
}

fn chosen(name: &str) -> Option<PathBuf> {
    std::fs::read_link(format!("{LINKS}/{name}")).ok()
}

/// The name is the value of `action`, so it is never read as an option.
fn ask(view: &View, action: &str, name: &str) -> Result<Output> {
    view.host().probe(&Command::new("update-alternatives").args([action, name]))
}
