//! Starts a command under the job's defaults and the right identity.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::process::{Child, Stdio};

use brine_value::{Error, Result, bail};

use super::Command;
use super::child::Setup;
use crate::Host;

/// A running child and our ends of its pipes.
pub(super) struct Launched {
    pub child: Child,
    pub stdin: Option<PipeWriter>,
    pub stdout: PipeReader,
    pub stderr: Option<PipeReader>,
}

pub(super) fn attached(host: &Host, command: &Command) -> Result<Launched> {
    let (mut process, setup) = prepare(host, command)?;
    let start = move || {
        let (stdout, child_stdout) = io::pipe()?;
        let (stderr, child_stderr) = match command.merge_stderr {
            true => (None, child_stdout.try_clone()?),
            false => io::pipe().map(|(ours, theirs)| (Some(ours), theirs))?,
        };
        let (child_stdin, stdin) = match command.stdin {
            Some(_) => io::pipe().map(|(theirs, ours)| (theirs.into(), Some(ours)))?,
            None => (Stdio::null(), None),
        };
        setup.install(&mut process);
        let child = process.stdin(child_stdin).stdout(child_stdout).stderr(child_stderr).spawn()?;
        Ok(Launched { child, stdin, stdout, stderr })
    };
    start().map_err(|cause| command.failure(cause))
}

pub(super) fn detached(host: &Host, command: &Command, stdin: Stdio) -> Result<u32> {
    let (mut process, setup) = prepare(host, command)?;
    let start = move || {
        let (mut reader, writer) = io::pipe()?;
        Setup { detach: Some(writer.as_raw_fd()), ..setup }.install(&mut process);
        process.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait()?;
        drop(writer);
        let mut pid = [0; 4];
        reader.read_exact(&mut pid)?;
        Ok(u32::from_ne_bytes(pid))
    };
    start().map_err(|cause| command.failure(cause))
}

impl Command {
    /// Names the program only, as arguments may hold secrets.
    pub(super) fn failure(&self, cause: io::Error) -> Error {
        Error::io(format_args!("run '{}'", self.program.display()), cause)
    }
}

pub(super) fn prepare(host: &Host, command: &Command) -> Result<(std::process::Command, Setup)> {
    let defaults = &host.children;
    let mut process = std::process::Command::new(&command.program);
    process.args(&command.args);
    if let Some(cwd) = command.cwd.as_ref().or(defaults.cwd.as_ref()) {
        process.current_dir(cwd);
    }
    let mut setup = Setup { umask: command.umask.or(defaults.umask), ..Setup::default() };
    if command.clean_env {
        process.env_clear();
    } else {
        // systemd would take a child's notifications for Brine's own.
        process.env_remove("NOTIFY_SOCKET");
        defaults.env.apply_to(&mut process);
    }
    if let Some(name) = command.user.as_ref().or(defaults.user.as_ref()) {
        let Some(user) = host.accounts().user_by_name(name) else {
            bail!(Execution, "User '{name}' is not available");
        };
        process.env("HOME", &user.home).env("USER", name).env("LOGNAME", name);
        if user.uid != rustix::process::geteuid().as_raw() {
            setup.groups = Some(host.accounts().group_ids_of(&user));
            (setup.uid, setup.gid) = (Some(user.uid), Some(user.gid));
        }
    }
    if let Some(name) = &command.group {
        let Some(group) = host.accounts().group_by_name(name) else {
            bail!(Execution, "Group '{name}' is not available");
        };
        setup.gid = Some(group.gid);
    }
    for (name, value) in &command.env {
        match value {
            Some(value) => process.env(name, value),
            None => process.env_remove(name),
        };
    }
    Ok((process, setup))
}
