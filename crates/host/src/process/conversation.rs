//! A child that stays, and exchanges lines with Brine over a socket on its standard input.

use std::io::{self, PipeReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::time::{Duration, Instant};

use brine_value::limits::MAX_TEXT;
use brine_value::{Error, ErrorKind, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};

use super::{Command, launch};
use crate::{Cancel, Writer};

/// How much of what the child printed is kept, to explain its death.
const LAST_WORDS_BYTES: usize = 4096;

const TIME_TO_EXIT: Duration = Duration::from_secs(1);

/// Dropping it closes the socket, and kills a child that does not then exit.
pub struct Conversation {
    program: String,
    child: Child,
    socket: UnixStream,
    /// Its standard output and error, until they close.
    printed: Option<PipeReader>,
    last_words: Vec<u8>,
    received: Vec<u8>,
    cancel: Cancel,
}

impl Writer<'_> {
    pub fn converse(&self, command: &Command) -> Result<Conversation> {
        let (mut process, setup) = launch::prepare(self, command)?;
        let start = move || {
            let ((socket, theirs), (printed, output)) = (UnixStream::pair()?, io::pipe()?);
            setup.install(&mut process);
            process.stdin(OwnedFd::from(theirs)).stdout(output.try_clone()?).stderr(output);
            Ok((process.spawn()?, socket, printed))
        };
        let (child, socket, printed) = start().map_err(|cause| command.failure(cause))?;
        Ok(Conversation {
            program: command.program.to_string_lossy().into(),
            child,
            socket,
            printed: Some(printed),
            last_words: Vec::new(),
            received: Vec::new(),
            cancel: self.cancel.clone(),
        })
    }
}

impl Conversation {
    pub fn send(&mut self, line: &str) -> Result<()> {
        self.socket.write_all(format!("{line}\n").as_bytes()).map_err(|_| self.obituary())
    }

    /// The next line, without its end. What the child prints meanwhile goes to the log.
    /// `patience` counts from `started`.
    pub fn receive(&mut self, started: Instant, patience: Option<Duration>) -> Result<Vec<u8>> {
        let mut searched = 0;
        loop {
            if let Some(offset) = self.received[searched..].iter().position(|&byte| byte == b'\n') {
                let rest = self.received.split_off(searched + offset + 1);
                self.received.pop();
                return Ok(std::mem::replace(&mut self.received, rest));
            }
            searched = self.received.len();
            if searched > MAX_TEXT {
                bail!(Limit, "{} sent more than {MAX_TEXT} bytes at once", self.program);
            }
            let left = patience.map(|patience| patience.saturating_sub(started.elapsed()));
            if left == Some(Duration::ZERO) {
                let seconds = started.elapsed().as_secs();
                bail!(Timeout, "{} did not answer within {seconds} seconds, and was ended", self.program);
            }
            if self.wait(left)? && read_some(&mut self.socket, &mut self.received) == 0 {
                return Err(self.obituary());
            }
        }
    }

    /// Whether the socket is readable.
    fn wait(&mut self, longest: Option<Duration>) -> Result<bool> {
        let failed = |cause| Error::io(format_args!("wait for {}", self.program), cause);
        let alarm = self.cancel.alarm().map_err(failed)?;
        self.cancel.check()?;
        let mut watched = vec![PollFd::new(&self.socket, PollFlags::IN), PollFd::new(&alarm, PollFlags::IN)];
        watched.extend(self.printed.iter().map(|printed| PollFd::new(printed, PollFlags::IN)));
        let longest = longest.and_then(|time| Timespec::try_from(time).ok());
        rustix::io::retry_on_intr(|| poll(&mut watched, longest.as_ref()))
            .map_err(|cause| failed(cause.into()))?;
        let is_ready = |index: usize| watched.get(index).is_some_and(|it| !it.revents().is_empty());
        let (has_message, has_printed) = (is_ready(0), is_ready(2));
        if has_printed {
            self.log_printed();
        }
        Ok(has_message)
    }

    fn log_printed(&mut self) {
        let start = self.last_words.len();
        if self.printed.as_mut().is_some_and(|printed| read_some(printed, &mut self.last_words) == 0) {
            self.printed = None;
            return;
        }
        log::info!(
            "{} printed: {}",
            self.program,
            String::from_utf8_lossy(&self.last_words[start..]).trim_end()
        );
        self.last_words.drain(..self.last_words.len().saturating_sub(LAST_WORDS_BYTES));
    }

    fn obituary(&mut self) -> Error {
        let status = self.end().map_or_else(|cause| cause.to_string(), |status| status.to_string());
        _ = self.wait(Some(Duration::ZERO));
        let last_words = String::from_utf8_lossy(&self.last_words);
        let message = format!("{} ended unexpectedly ({status})\n{last_words}", self.program);
        Error::new(ErrorKind::Execution, message.trim_end())
    }

    /// Leaves alone whatever the child started, which may be a service.
    fn end(&mut self) -> io::Result<std::process::ExitStatus> {
        if self.child.try_wait()?.is_none() {
            _ = kill_process(Pid::from_child(&self.child), Signal::KILL);
        }
        self.child.wait()
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        _ = self.socket.shutdown(Shutdown::Both);
        let closed = Instant::now();
        while closed.elapsed() < TIME_TO_EXIT && matches!(self.child.try_wait(), Ok(None)) {
            std::thread::sleep(Duration::from_millis(1));
        }
        _ = self.end();
    }
}

/// Appends what one read gives. An error counts as the end.
fn read_some(source: &mut impl Read, into: &mut Vec<u8>) -> usize {
    let mut chunk = [0; 64 << 10];
    let length = source.read(&mut chunk).unwrap_or(0);
    into.extend_from_slice(&chunk[..length]);
    length
}
