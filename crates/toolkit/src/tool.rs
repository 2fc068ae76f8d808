//! Calling the system's own tools.

use std::path::Path;

use brine_host::{Command, Output};
use brine_runtime::prelude::*;

/// Set to `C`, so that output can be parsed. `LANG` stays, as package scripts take their locale from it.
pub const LOCALE_VARIABLES: [&str; 13] = [
    "LANGUAGE",
    "LC_ADDRESS",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
];

/// A tool, found in `PATH` or the system directories.
pub fn command(view: &View, name: &str) -> Result<Command> {
    let Some(path) = view.host().which(name) else { bail!(Execution, "Command '{name}' cannot be found") };
    Ok(LOCALE_VARIABLES.iter().fold(Command::new(path).cwd("/"), |command, name| command.env(name, "C")))
}

/// The condition of a module that cannot work without a tool.
pub fn needs(view: &View, name: &str, otherwise: &str) -> Result<(), String> {
    view.host().which(name).map(drop).ok_or_else(|| otherwise.into())
}

/// The HTTP proxy in the minion's settings, as a URL to hand to a tool.
pub fn proxy_url(view: &View) -> Option<String> {
    let setting = |name| view.opts().get(name).filter(Value::is_true);
    let login = setting("proxy_username").zip(setting("proxy_password"));
    let login = login.map(|(user, password)| format!("{user}:{password}@")).unwrap_or_default();
    Some(format!("http://{login}{}:{}", setting("proxy_host")?, setting("proxy_port")?))
}

pub fn systemd_is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// As [`command`], in a systemd scope of its own, so that the tool survives if it restarts Brine.
pub fn scoped_command(view: &View, name: &str) -> Result<Command> {
    let plain = command(view, name)?;
    let may_scope =
        systemd_is_running() && view.host().accounts().current_user().is_some_and(|user| user.uid == 0);
    if !may_scope || !view.query("config.get", args!["systemd.scope", true])?.is_true() {
        return Ok(plain);
    }
    Ok(command(view, "systemd-run")?.args(["--quiet", "--scope"]).arg(plain.program()))
}

/// Runs a tool that changes the machine, and logs its complaint if it fails.
pub fn run(context: &Context, command: &Command) -> Result<Output> {
    let output = context.writer().run(command)?;
    if !output.succeeded() {
        let (program, code) = (command.program().display(), output.code);
        log::error!("Command '{program}' failed with return code: {code}");
        complaint(&output).lines().for_each(|line| log::error!("{line}"));
    }
    Ok(output)
}

/// All that a tool prints, complaints included, whatever its status. The tool must only look.
pub fn says(view: &View, name: &str, args: &[&str]) -> Result<String> {
    Ok(view.host().probe(&command(view, name)?.args(args).merge_stderr())?.stdout_text())
}

/// A user's word for a tool that has no `--`, and would take it for an option if it began with a dash.
pub fn operand(word: &str) -> Result<&str> {
    if word.starts_with('-') {
        bail!(Invocation, "'{word}' cannot begin with a dash");
    }
    Ok(word)
}

/// What a failed tool said.
pub fn complaint(output: &Output) -> String {
    Some(output.stderr_text()).filter(|text| !text.is_empty()).unwrap_or_else(|| output.stdout_text())
}

/// What a tool printed, or its complaint as an error.
pub fn printed(output: &Output) -> Result<String> {
    if !output.succeeded() {
        bail!(Execution, "{}", complaint(output));
    }
    Ok(output.stdout_text())
}

/// A finished command, in the shape that `cmd.run_all` gives.
pub fn report(output: &Output) -> Dict {
    dict! {
        "pid" => output.pid,
        "retcode" => output.code,
        "stdout" => output.stdout_text(),
        "stderr" => output.stderr_text(),
    }
}

/// Fails a state with Salt's sentence, which gives no cause, and the tool's own words as a hint.
pub fn failure(sentence: impl Into<String>, output: &Output) -> Outcome {
    let (error, complaint) = (Error::new(ErrorKind::Execution, sentence), complaint(output));
    Outcome::failed(if complaint.is_empty() { error } else { error.with_hint(complaint) }.to_string())
}

/// Makes the reason that a tool gave for refusing the state's whole comment.
pub fn refusal_as_comment(error: Error) -> Result<Outcome> {
    if error.kind() == ErrorKind::Execution { Ok(Outcome::failed(error.to_string())) } else { Err(error) }
}

/// Salt's way of adding details to an error's sentence.
pub fn with_details(sentence: &str, details: impl Into<Value>) -> String {
    format!("{sentence}. Additional info follows:\n\n{}", nested(details))
}

/// Data as the `nested` outputter shows it, for a comment.
pub fn nested(details: impl Into<Value>) -> String {
    let details = details.into();
    let shown = brine_output::format("nested", &details, &brine_output::Options::from_opts(&Dict::new()));
    shown.unwrap_or_else(|_| details.to_string()).trim_end().into()
}

/// The flags whose condition holds.
pub fn flags<const N: usize>(flags: [(&'static str, bool); N]) -> impl Iterator<Item = &'static str> {
    flags.into_iter().filter_map(|(flag, wanted)| wanted.then_some(flag))
}

/// A flag and its value, if there is a value.
pub fn option(flag: &str, value: Option<impl ToString>) -> impl Iterator<Item = String> {
    value.into_iter().flat_map(move |value| [flag.into(), value.to_string()])
}
