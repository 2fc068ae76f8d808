//! Child processes: what to run, and what came of it.

mod child;
mod conversation;
mod launch;
#[cfg(test)]
mod tests;
mod watch;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_value::Result;
use rustix::fs::{Access, access};

pub use self::conversation::Conversation;
use crate::{Host, Writer};

/// Searched after `PATH`, which is short under cron and `su`.
const SYSTEM_PATH: &str = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin";

/// A program and its arguments. No shell reads them, and the child has no terminal.
#[derive(Clone, Default)]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    cwd: Option<PathBuf>,
    /// In order; `None` removes the variable.
    env: Vec<(OsString, Option<OsString>)>,
    clean_env: bool,
    umask: Option<u32>,
    user: Option<String>,
    group: Option<String>,
    stdin: Option<Vec<u8>>,
    merge_stderr: bool,
    timeout: Option<Duration>,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { program: program.as_ref().into(), ..Self::default() }
    }

    /// Runs a line that the user wrote as shell code. Never build one from data.
    pub fn shell(line: impl AsRef<OsStr>) -> Self {
        Self::new("/bin/sh").arg("-c").arg(line)
    }

    pub fn program(&self) -> &OsStr {
        &self.program
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().into());
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn cwd(self, directory: impl Into<PathBuf>) -> Self {
        Self { cwd: Some(directory.into()), ..self }
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), None));
        self
    }

    /// Passes on no variables but those given to [`Self::env`].
    pub fn clean_env(self) -> Self {
        Self { clean_env: true, ..self }
    }

    pub fn umask(self, umask: u32) -> Self {
        Self { umask: Some(umask), ..self }
    }

    /// Runs as this user, with their groups, `HOME`, `USER` and `LOGNAME`.
    pub fn user(self, name: impl Into<String>) -> Self {
        Self { user: Some(name.into()), ..self }
    }

    /// Replaces the primary group.
    pub fn group(self, name: impl Into<String>) -> Self {
        Self { group: Some(name.into()), ..self }
    }

    /// Without this, the child reads `/dev/null`.
    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(input.into()), ..self }
    }

    /// Sends standard error into [`Output::stdout`], in the order written.
    pub fn merge_stderr(self) -> Self {
        Self { merge_stderr: true, ..self }
    }

    /// Ends the whole process group after this long, and sets [`Output::timed_out`].
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The exit status, or minus the signal that ended the process.
    pub code: i32,
    pub pid: u32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub timed_out: bool,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == 0 && !self.timed_out
    }

    /// Standard output without its trailing white space.
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().into()
    }

    /// Standard error without its trailing white space.
    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).trim_end().into()
    }
}

impl Host {
    /// Runs a command that only looks. A status other than 0 is not an error.
    pub fn probe(&self, command: &Command) -> Result<Output> {
        self.cancel.check()?;
        watch::to_the_end(launch::attached(self, command)?, command, &self.cancel)
    }

    /// The executable that `name` stands for, in `PATH` or the usual system directories.
    pub fn which(&self, name: &str) -> Option<PathBuf> {
        if name.contains('/') {
            return is_executable(name.as_ref()).then(|| name.into());
        }
        let path = self.child_variable("PATH").unwrap_or_default();
        (std::env::split_paths(&path).chain(std::env::split_paths(SYSTEM_PATH)))
            .filter(|directory| directory.is_absolute())
            .map(|directory| directory.join(name))
            .find(|candidate| is_executable(candidate))
    }
}

fn is_executable(path: &Path) -> bool {
    access(path, Access::EXEC_OK).is_ok() && path.is_file()
}

impl Writer<'_> {
    /// Runs a command that may change anything. A status other than 0 is not an error.
    pub fn run(&self, command: &Command) -> Result<Output> {
        let output = self.probe(command);
        self.accounts().forget();
        output
    }

    /// Starts a command that outlives the job, with no input or output, and returns its process id.
    pub fn run_in_background(&self, command: &Command) -> Result<u32> {
        self.cancel.check()?;
        let pid = launch::detached(self, command, std::process::Stdio::null());
        self.accounts().forget();
        pid
    }
}
