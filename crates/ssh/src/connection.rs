//! One `ssh` process. Its three streams and its questions are all attended to on the calling thread.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use brine_host::Cancel;
use brine_protocol::frame::MAX_FRAME;
use brine_value::{Error, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::askpass::{Answers, Askpass};

/// How soon a cancellation or a deadline is noticed.
const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
const READ_SIZE: usize = 64 << 10;

pub(crate) struct Connection {
    ssh: Child,
    askpass: Askpass,
    pub cancel: Cancel,
    /// When waiting fails, and how long it will have lasted.
    deadline: Option<(Instant, Duration)>,
    /// What has arrived on each stream, and has not been taken.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// What a connection left behind.
#[derive(Default)]
pub(crate) struct Remains {
    pub stdout: String,
    pub stderr: String,
    pub status: i32,
    /// What `ssh` said of a host key that it does not know.
    pub unknown_host: Option<String>,
}

impl Connection {
    pub fn start(mut command: Command, answers: Answers, cancel: Cancel) -> Result<Self> {
        cancel.check()?;
        let start = || {
            let askpass = Askpass::listen(&mut command, answers)?;
            // In a group of its own, it outlives Ctrl-C for long enough to pass the cancellation on.
            command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let ssh = command.spawn()?;
            let connection =
                Self { ssh, askpass, cancel, deadline: None, stdout: Vec::new(), stderr: Vec::new() };
            for pipe in connection.pipes().into_iter().flatten() {
                rustix::io::ioctl_fionbio(pipe, true)?;
            }
            io::Result::Ok(connection)
        };
        start().map_err(|cause| Error::io("start ssh", cause).with_hint("salt-ssh needs the OpenSSH client"))
    }

    /// Limits all the waiting from here on.
    pub fn set_patience(&mut self, patience: Option<Duration>) {
        self.deadline = patience.and_then(|patience| Some((Instant::now().checked_add(patience)?, patience)));
    }

    /// A host that has gone takes everything, and [`Self::receive`] then reports it. If a message has
    /// to be cut short, nothing more is sent.
    pub fn send(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.cancel.check()?;
        while let Some(input) = self.ssh.stdin.as_mut().filter(|_| !bytes.is_empty()) {
            match input.write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(cause) if is_passing(&cause) => {
                    self.cancel
                        .check()
                        .and_then(|()| self.attend(true))
                        .inspect_err(|_| self.close_input())?;
                }
                Err(_) => self.close_input(),
            }
        }
        Ok(())
    }

    pub fn close_input(&mut self) {
        self.ssh.stdin = None;
    }

    /// Waits until more may have arrived. `false` once nothing more will.
    pub fn receive(&mut self) -> Result<bool> {
        self.cancel.check()?;
        if self.ssh.stdout.is_none() {
            return Ok(false);
        }
        self.attend(false).map(|()| true)
    }

    /// Waits for the remote command to end.
    pub fn finish(&mut self) -> Result<Remains> {
        self.close_input();
        while self.receive()? {}
        // Standard error may stay open for as long as a `ControlPersist` master lives, so only the process counts.
        let status = loop {
            match self.ssh.try_wait().map_err(|cause| Error::io("wait for ssh", cause))? {
                Some(status) => break status,
                None if self.ssh.stderr.is_none() => _ = self.ssh.wait(),
                None => self.cancel.check().and_then(|()| self.attend(false))?,
            }
        };
        while take_in(&mut self.ssh.stderr, &mut self.stderr)? {}
        Ok(Remains { status: status.code().unwrap_or(255), ..self.remains() })
    }

    /// What has arrived so far.
    pub fn remains(&self) -> Remains {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let unknown_host = self.askpass.unknown_host.clone();
        Remains { stdout: text(&self.stdout), stderr: text(&self.stderr), status: 1, unknown_host }
    }

    fn pipes(&self) -> [Option<BorrowedFd<'_>>; 3] {
        let Child { stdin, stdout, stderr, .. } = &self.ssh;
        [stdin.as_ref().map(AsFd::as_fd), stdout.as_ref().map(AsFd::as_fd), stderr.as_ref().map(AsFd::as_fd)]
    }

    /// Waits a moment for anything to happen.
    fn attend(&mut self, wants_to_write: bool) -> Result<()> {
        if let Some((_, patience)) = self.deadline.filter(|(deadline, _)| Instant::now() > *deadline) {
            bail!(Timeout, "The host did not answer within {} seconds", patience.as_secs());
        }
        let [stdin, stdout, stderr] = self.pipes();
        let readable = [Some(self.askpass.socket()), stdout, stderr].into_iter().flatten();
        let mut sources: Vec<_> =
            readable.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        sources.extend(
            stdin.filter(|_| wants_to_write).map(|pipe| PollFd::from_borrowed_fd(pipe, PollFlags::OUT)),
        );
        match poll(&mut sources, Some(&GLANCE)) {
            Ok(0) | Err(Errno::INTR) => return Ok(()),
            Ok(_) => {}
            Err(cause) => return Err(Error::io("wait for ssh", cause)),
        }
        if !sources[0].revents().is_empty() {
            self.askpass
                .attend(self.ssh.id())
                .unwrap_or_else(|cause| log::warn!("Cannot answer ssh: {cause}"));
        }
        take_in(&mut self.ssh.stdout, &mut self.stdout)?;
        take_in(&mut self.ssh.stderr, &mut self.stderr).map(drop)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Ok(None) = self.ssh.try_wait() {
            _ = kill_process_group(Pid::from_child(&self.ssh), Signal::KILL);
            _ = self.ssh.wait();
        }
    }
}

/// Reads what is waiting, and says whether there was any. A pipe that has ended is dropped.
fn take_in(pipe: &mut Option<impl Read>, into: &mut Vec<u8>) -> Result<bool> {
    let mut bytes = [0; READ_SIZE];
    match pipe.as_mut().map(|pipe| pipe.read(&mut bytes)) {
        Some(Ok(count @ 1..)) if into.len() + count > MAX_FRAME => {
            bail!(Limit, "The host printed more than {} MiB", MAX_FRAME >> 20)
        }
        Some(Ok(count @ 1..)) => {
            into.extend_from_slice(&bytes[..count]);
            return Ok(true);
        }
        Some(Err(cause)) if is_passing(&cause) => {}
        _ => *pipe = None,
    }
    Ok(false)
}

fn is_passing(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
}
