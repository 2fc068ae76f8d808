//! The `alternatives` module: what the links under `/etc/alternatives` point to.

mod states;

use std::path::{Path, PathBuf};

use brine_host::{Command, Output};
use brine_runtime::prelude::*;

pub use self::states::STATES;
use crate::tool;

pub static FUNCTIONS: Module = Module::new(
    "alternatives",
    &[&AUTO, &CHECK_EXISTS, &CHECK_INSTALLED, &DISPLAY, &INSTALL, &REMOVE, &SET, &SHOW_CURRENT, &SHOW_LINK],
)
.when(has_links);

const LINKS: &str = "/etc/alternatives";

fn has_links(_: &View) -> Result<(), String> {
    let reason = || format!("Cannot load alternatives module: {LINKS} dir not found");
    Path::new(LINKS).is_dir().then_some(()).ok_or_else(reason)
}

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
    ask(view, "--display", name).map(|output| words_of(&output))
}

/// Says whether `path` is one of the choices for `name`.
///
///     salt '*' alternatives.check_exists editor /usr/bin/vim.basic
#[function]
fn check_exists(view: &View, name: &str, path: &str) -> Result<bool> {
    let is_choice = |line: &str| line.strip_prefix(path).is_some_and(|rest| rest.starts_with(" - "));
    Ok(ask(view, "--display", name)?.stdout_text().lines().any(is_choice))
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

/// Adds `path` as a choice for `name`, whose link is `link`. Returns what the tool said.
///
///     salt '*' alternatives.install editor /usr/bin/editor /usr/local/bin/hx 50
#[function]
fn install(context: &Context, name: &str, link: &str, path: &str, priority: &str) -> Result<String> {
    tell(context, &["--install", link, name, path, priority]).map(|output| words_of(&output))
}

/// Takes `path` from the choices for `name`. Returns what the tool said.
///
///     salt '*' alternatives.remove editor /bin/nano
#[function]
fn remove(context: &Context, name: &str, path: &str) -> Result<String> {
    tell(context, &["--remove", name, path]).map(|output| words_of(&output))
}

/// Lets the priorities choose for `name`. Returns what the tool said.
///
///     salt '*' alternatives.auto editor
#[function]
fn auto(context: &Context, name: &str) -> Result<String> {
    tell(context, &["--auto", name]).map(|output| words_of(&output))
}

/// Chooses `path` for `name`. Returns what the tool said.
///
///     salt '*' alternatives.set editor /usr/bin/vim.basic
#[function]
fn set(context: &Context, name: &str, path: &str) -> Result<String> {
    tell(context, &["--set", name, path]).map(|output| words_of(&output))
}

fn chosen(name: &str) -> Option<PathBuf> {
    std::fs::read_link(format!("{LINKS}/{name}")).ok()
}

fn words_of(output: &Output) -> String {
    if output.succeeded() { output.stdout_text() } else { tool::complaint(output) }
}

/// What follows an action is its values, so it is never read as an option.
fn command(view: &View, arguments: &[&str]) -> Result<Command> {
    let has_own_name = view.host().which("alternatives").is_some();
    Ok(tool::command(view, if has_own_name { "alternatives" } else { "update-alternatives" })?
        .args(arguments))
}

fn ask(view: &View, action: &str, name: &str) -> Result<Output> {
    view.host().probe(&command(view, &[action, name])?)
}

fn tell(context: &Context, arguments: &[&str]) -> Result<Output> {
    tool::run(context, &command(context, arguments)?)
}
