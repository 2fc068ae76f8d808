//! Feeds a child, collects its output and waits for it, all in one `poll` loop.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use brine_value::{Result, bail};
use rustix::event::PollFlags;
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};

use super::launch::{self, Launched};
use super::{Command, Output};
use crate::cancel::wait_for;
use crate::{Cancel, Host};

const MAX_OUTPUT_BYTES: usize = 256 << 20;
/// Read in one turn of the loop, so that a flood cannot starve the deadline.
const TURN_BYTES: u64 = 1 << 20;
/// How long output is still collected from processes that a finished command left behind.
const LINGER: Duration = Duration::from_secs(1);
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// Kernels before 5.3 cannot report an exit through `poll`.
const TICK_WITHOUT_PIDFD: Duration = Duration::from_millis(5);

enum Ending {
    Exited,
    TimedOut,
    Cancelled,
    Flooded,
}

pub(super) fn to_the_end(launched: Launched, command: &Command, cancel: &Cancel) -> Result<Output> {
    let mut watch = Watch::new(launched, command.stdin.as_deref().unwrap_or_default());
    let ending = watch.follow(command.timeout, cancel);
    let status = match ending {
        Ok(Ending::Exited) => watch.child.wait(),
        _ => watch.end_group(),
    };
    let ending = ending.map_err(|cause| command.failure(cause))?;
    let status = status.map_err(|cause| command.failure(cause))?;
    match ending {
        Ending::Exited => watch.streams.iter_mut().filter_map(|stream| stream.pipe.take()).for_each(discard),
        Ending::TimedOut => {}
        Ending::Cancelled => cancel.check()?,
        Ending::Flooded => {
            bail!(Limit, "'{}' wrote more than {} MiB", command.program.display(), MAX_OUTPUT_BYTES >> 20)
        }
    }
    let [stdout, stderr] = watch.streams.map(|stream| stream.bytes);
    Ok(Output {
        code: status.code().or(status.signal().map(|signal| -signal)).unwrap_or(1),
        pid: watch.child.id(),
        stdout,
        stderr,
        timed_out: matches!(ending, Ending::TimedOut),
    })
}

/// A daemon still holds this pipe, and would die of SIGPIPE if nobody read it.
fn discard(pipe: PipeReader) {
    let reader = Command::new("cat").cwd("/");
    let blocking = ioctl_fionbio(&pipe, false).map_err(|cause| reader.failure(cause.into()));
    if let Err(error) = blocking.and_then(|()| launch::detached(&Host::default(), &reader, pipe.into())) {
        log::warn!("A process left running by a command has lost its output: {error}");
    }
}

struct Stream {
    /// `None` after the end of the file.
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Stream {
    fn collect(&mut self) -> io::Result<()> {
        let Some(pipe) = &self.pipe else { return Ok(()) };
        match pipe.take(TURN_BYTES).read_to_end(&mut self.bytes) {
            Ok(count) if (count as u64) < TURN_BYTES => self.pipe = None,
            Err(cause) if cause.kind() != io::ErrorKind::WouldBlock => return Err(cause),
            _ => {}
        }
        Ok(())
    }
}

struct Watch<'a> {
    child: Child,
    /// Readable once the child has exited.
    pidfd: Option<OwnedFd>,
    stdin: Option<PipeWriter>,
    unsent: &'a [u8],
    streams: [Stream; 2],
}

impl<'a> Watch<'a> {
    fn new(Launched { child, stdin, stdout, stderr }: Launched, input: &'a [u8]) -> Self {
        let pidfd = pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).ok();
        let streams = [Some(stdout), stderr].map(|pipe| Stream { pipe, bytes: Vec::new() });
        Self { child, pidfd, stdin, unsent: input, streams }
    }

    fn follow(&mut self, timeout: Option<Duration>, cancel: &Cancel) -> io::Result<Ending> {
        self.pipes().try_for_each(|(pipe, _)| ioctl_fionbio(pipe, true))?;
        let alarm = cancel.alarm()?;
        let mut deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let mut exited = false;
        loop {
            if !exited && self.child.try_wait()?.is_some() {
                (exited, deadline) = (true, Some(Instant::now() + LINGER));
            }
            self.feed();
            self.streams.iter_mut().try_for_each(Stream::collect)?;
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let overdue = left.is_some_and(|left| left.is_zero());
            if self.streams.iter().any(|stream| stream.bytes.len() > MAX_OUTPUT_BYTES) {
                return Ok(Ending::Flooded);
            } else if exited && (overdue || self.streams.iter().all(|stream| stream.pipe.is_none())) {
                return Ok(Ending::Exited);
            } else if overdue {
                return Ok(Ending::TimedOut);
            } else if cancel.check().is_err() {
                return Ok(Ending::Cancelled);
            }
            let mut sources: Vec<_> = self.pipes().chain([(alarm, PollFlags::IN)]).collect();
            let patience = match &self.pidfd {
                _ if exited => left,
                Some(pidfd) => {
                    sources.push((pidfd.as_fd(), PollFlags::IN));
                    left
                }
                None => Some(TICK_WITHOUT_PIDFD),
            };
            wait_for(&sources, patience)?;
        }
    }

    fn pipes(&self) -> impl Iterator<Item = (BorrowedFd<'_>, PollFlags)> {
        let outputs = self.streams.iter().flat_map(|stream| &stream.pipe);
        let input = self.stdin.iter().map(|pipe| (pipe.as_fd(), PollFlags::OUT));
        outputs.map(|pipe| (pipe.as_fd(), PollFlags::IN)).chain(input)
    }

    fn feed(&mut self) {
        let Some(pipe) = &mut self.stdin else { return };
        match pipe.write(self.unsent) {
            Ok(count) => self.unsent = &self.unsent[count..],
            Err(cause) if matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            // A command need not read its input.
            Err(_) => self.unsent = &[],
        }
        if self.unsent.is_empty() {
            self.stdin = None;
        }
    }

    fn end_group(&mut self) -> io::Result<ExitStatus> {
        let group = Pid::from_child(&self.child);
        let signal = |signal| match kill_process_group(group, signal) {
            Err(Errno::SRCH) => Ok(()),
            sent => sent,
        };
        signal(Signal::TERM)?;
        if let Some(pidfd) = &self.pidfd {
            wait_for(&[(pidfd.as_fd(), PollFlags::IN)], Some(GRACE))?;
        }
        signal(Signal::KILL)?;
        self.child.wait()
    }
}
