//! Functions that edit a file as `sed` and `patch` do.

use std::path::Path;

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};
use brine_text::shell;
use brine_toolkit::tool::{self, complaint};

use crate::edit::{self, BackupSuffix, Edit};
use crate::paths;

pub static MODULE: Module = Module::new("file", &[&PATCH, &PSED, &SED, &SED_CONTAINS]);

/// What `escape_all` takes literally.
const SPECIAL: &str = "^.[$()|*+?{";

/// Puts a backslash before each slash, which would end a part of sed's command.
fn escape(text: &str, escape_all: bool) -> String {
    let needs_it = |character| character == '/' || escape_all && SPECIAL.contains(character);
    text.chars()
        .flat_map(|character| needs_it(character).then_some('\\').into_iter().chain([character]))
        .collect()
}

/// The part of sed's command that chooses the lines.
fn address(limit: &str, escape_all: bool) -> String {
    if limit.is_empty() { String::new() } else { format!("/{}/ ", escape(limit, escape_all)) }
}

/// Answers as `cmd.run_all` does.
fn run(context: &Context, command: &Command) -> Result<Dict> {
    let output = tool::run(context, command)?;
    if !output.succeeded() {
        context.set_retcode(output.code);
    }
    Ok(tool::report(&output))
}

#[derive(Params)]
pub struct Substitution {
    path: String,
    before: Value,
    after: Value,
    #[default("")]
    limit: String,
    #[default(".bak")]
    backup: BackupSuffix,
}

/// Has the system's `sed` replace `before` with `after` in a file, and returns what `cmd.run_all` would, or
/// `False` if there is no such file. `file.replace` does the same without the tool.
///
/// Only lines that match `limit` are edited, or with `negate_match` only the others. `escape_all` takes the
/// patterns literally.
///
///     salt '*' file.sed /etc/ssh/sshd_config yes no limit=^PermitRootLogin
#[function]
pub fn sed(
    context: &Context,
    #[group] substitution: Substitution,
    #[default("-r -e")] options: &str,
    #[default("g")] flags: &str,
    #[default(false)] escape_all: bool,
    #[default(false)] negate_match: bool,
) -> Result<Value> {
    let Substitution { path, before, after, limit, backup } = substitution;
    let Some(path) = edit::existing(context, &path, true)? else { return Ok(false.into()) };
    let [before, after] = [before, after].map(|text| escape(&text.to_str(), escape_all));
    let negation = if negate_match { "!" } else { "" };
    let script = format!("{}{negation}s/{before}/{after}/{flags}", address(&limit, escape_all));
    let command =
        Command::new("sed").arg(format!("-i{}", backup.0.unwrap_or_default())).args(shell::split(options)?);
    run(context, &command.arg(script).args(["--", &path])).map(Value::from)
}

/// Whether a line that matches `limit` holds the pattern `text`, as the system's `sed` reads it.
///
///     salt '*' file.sed_contains /etc/crontab backup.sh
#[function]
pub fn sed_contains(
    context: &Context,
    path: &str,
    text: Value,
    #[default("")] limit: &str,
    #[default("g")] flags: &str,
) -> Result<bool> {
    let Some(path) = edit::existing(context, path, true)? else { return Ok(false) };
    let script = format!("{}s/{}/$/p{flags}", address(limit, false), escape(&text.to_str(), false));
    let output = context.writer().run(&Command::new("sed").args(["-n", "-r", "-e", &script, "--", &path]))?;
    if !output.succeeded() {
        bail!(Execution, "{}", complaint(&output));
    }
    Ok(!output.stdout.is_empty())
}

/// Replaces the Python pattern `before` with `after`, in what follows the first match of `limit`.
///
/// `flags` are letters: `g` for every match, and Python's `I`, `M`, `S` and `X`. The file is one text, with or
/// without `multi`.
///
///     salt '*' file.psed /etc/app.conf 'port = \d+' 'port = 8080'
#[function]
pub fn psed(
    context: &Context,
    #[group] substitution: Substitution,
    #[default("gMS")] flags: &str,
    #[default(false)] escape_all: bool,
    #[default(false)] _multi: bool,
) -> Result<()> {
    let Substitution { path, before, after, limit, backup } = substitution;
    let letters: List = flags.matches(|letter| letter != 'g').collect();
    let before = Regex::new(&escape(&before.to_str(), escape_all), Flags::from_value(&letters.into())?)?;
    let limit = Regex::new(&escape(&limit, escape_all), Flags::NONE)?;
    let edit = Edit::open_text(&paths::expand(context, &path), backup)?.rewrite(|text| {
        let Some(found) = limit.search(text)? else { return Ok(text.into()) };
        let (head, tail) = text.split_at(found.end());
        Ok(head.to_owned() + &before.replace(tail, &after.to_str(), usize::from(!flags.contains('g')))?.0)
    })?;
    edit.apply(context)
}

/// Applies `patchfile` to a file or a folder with the system's `patch`, and returns what `cmd.run_all` would.
///
///     salt '*' file.patch /srv/app /tmp/fix.patch options=-p1
#[function]
pub fn patch(
    context: &Context,
    originalfile: &str,
    patchfile: &str,
    #[default("")] options: &str,
    #[default(false)] dry_run: bool,
) -> Result<Dict> {
    if context.host().which("patch").is_none() {
        bail!(Execution, "patch executable not found. Is the distribution's patch package installed?");
    }
    let is_folder = Path::new(originalfile).is_dir();
    // The caller's own `-r` and `-p` come later, and so override these.
    let command = (Command::new("patch").args(["--forward", "--reject-file=-"]))
        .args(tool::flags([("--dry-run", dry_run), ("--strip=0", is_folder)]))
        .args(shell::split(options)?)
        .args(["--input", patchfile, if is_folder { "--directory" } else { "--" }, originalfile]);
    run(context, &command)
}
