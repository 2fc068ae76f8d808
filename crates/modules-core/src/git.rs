//! The `git` module: what templates ask about a checkout.

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_text::codec::Codec;

pub static MODULE: Module = Module::new("git", &[&CURRENT_BRANCH]).when(|view| {
    view.host()
        .which("git")
        .map(drop)
        .ok_or_else(|| "The git execution module cannot be loaded: git unavailable.".into())
});

/// Returns the branch that is checked out in the directory `cwd`, or `HEAD` if none is.
/// `user` is who runs git.
///
///     salt '*' git.current_branch /srv/app
#[function]
fn current_branch(
    view: &View,
    cwd: &str,
    user: Option<&str>,
    _password: Option<&str>,
    #[default(false)] _ignore_retcode: bool,
    output_encoding: Option<&str>,
) -> Result<String> {
    let command = Command::new("git").args(["rev-parse", "--abbrev-ref", "HEAD"]).cwd(cwd);
    let output = view.host().probe(&user.into_iter().fold(command, Command::user))?;
    if !output.succeeded() {
        bail!(Execution, "Command 'git rev-parse --abbrev-ref HEAD' failed: {}", output.stderr_text());
    }
    Codec::from_name(output_encoding.unwrap_or("utf-8"))?.decode(output.stdout.trim_ascii_end(), "strict")
}
