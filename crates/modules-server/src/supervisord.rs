//! Programs under Supervisor, through `supervisorctl`.

mod functions;
mod states;

use std::path::PathBuf;

use brine_host::{Command, Output};
use brine_runtime::Registry;
use brine_runtime::prelude::*;
use brine_toolkit::tool;

use crate::change::given;

const PROGRAM: &str = "supervisorctl";

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&functions::FUNCTIONS]);
    registry.states.add(&[&states::STATES]);
}

/// `group:*` is written `group:` where processes are meant.
fn process_name(name: &str) -> &str {
    name.strip_suffix('*').filter(|rest| rest.ends_with(':')).unwrap_or(name)
}

fn group_name(name: &str) -> &str {
    process_name(name).trim_end_matches(':')
}

/// What was printed, with `ERROR` somewhere in it if the command failed.
fn answer(output: &Output) -> String {
    let text = output.stdout_text();
    match output.succeeded() || text.contains("ERROR") {
        true => text,
        false if text.is_empty() => format!("ERROR: {}", output.stderr_text()),
        false => format!("ERROR: {text}"),
    }
}

struct Process {
    name: String,
    state: String,
    reason: String,
}

impl Process {
    fn parse(line: &str) -> Option<Self> {
        let (name, rest) = line.trim().split_once(' ')?;
        let (state, reason) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        Some(Self { name: name.into(), state: state.into(), reason: reason.trim().into() })
    }

    fn is_stopped(&self) -> bool {
        matches!(self.state.as_str(), "STOPPED" | "STOPPING" | "EXITED" | "FATAL" | "BACKOFF")
    }
}

/// How to reach one supervisord.
#[derive(Params)]
struct Control {
    user: Option<String>,
    conf_file: Option<String>,
    bin_env: Option<String>,
}

impl Control {
    fn command(&self, view: &View, verb: &str, name: Option<&str>) -> Result<Command> {
        let program = match given(&self.bin_env).map(PathBuf::from) {
            None => view.host().which(PROGRAM),
            Some(folder) if folder.is_dir() => {
                Some(folder.join("bin").join(PROGRAM)).filter(|path| path.is_file())
            }
            program => program,
        };
        let Some(program) = program else { bail!(Execution, "Could not find a `{PROGRAM}` binary") };
        let command = Command::new(program).cwd("/").args(tool::option("-c", given(&self.conf_file)));
        let command = command.args(["--", verb]).args(name.filter(|name| !name.is_empty()));
        Ok(given(&self.user).into_iter().fold(command, Command::user))
    }

    fn tell(&self, context: &Context, verb: &str, name: Option<&str>) -> Result<String> {
        let output = context.writer().run(&self.command(context, verb, name)?)?;
        if context.answers_operator() {
            context.set_retcode(output.code);
        }
        Ok(answer(&output))
    }

    fn status(&self, view: &View, name: Option<&str>) -> Result<Output> {
        view.host().probe(&self.command(view, "status", name)?)
    }

    /// A process that is not running makes the command fail too, so its text must tell whether it reached the daemon.
    fn processes(&self, view: &View, name: Option<&str>) -> Result<Vec<Process>> {
        let output = self.status(view, name)?;
        let mut processes: Vec<_> = output.stdout_text().lines().filter_map(Process::parse).collect();
        processes.retain(|process| process.state.bytes().all(|letter| letter.is_ascii_uppercase()));
        if processes.is_empty() && !output.succeeded() {
            bail!(Execution, "Cannot ask supervisord: {}", tool::complaint(&output));
        }
        Ok(processes)
    }
}
