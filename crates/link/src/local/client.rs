//! A command's side. It blocks, so that a command needs no runtime.

use std::io::ErrorKind::{ConnectionRefused, NotFound};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use brine_config::Config;
use brine_protocol::client::{Answer, Command};
use brine_protocol::frame::{self, Decoder, MAX_FRAME};
use brine_protocol::{MASTER_TOO_OLD, Protocol};
use brine_value::{Error, ErrorKind, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde::de::DeserializeOwned;

use super::Address;
use crate::SILENCE_LIMIT;

/// One command, whose answers are still to be read.
pub struct Client {
    socket: UnixStream,
    daemon: &'static str,
    decoder: Decoder,
    /// Decoded, and not yet given out.
    ahead: Option<Answer>,
}

impl Client {
    /// The error is of the kind `Unavailable` if no master is running.
    pub fn send(config: &Config, command: &Command) -> Result<Self> {
        Self::send_to(&Address::of_master(config), command)
    }

    pub fn send_to(Address { path, daemon }: &Address, command: &Command) -> Result<Self> {
        let socket = UnixStream::connect(path).map_err(|cause| match cause.kind() {
            NotFound | ConnectionRefused => Error::new(
                ErrorKind::Unavailable,
                format!("The salt {daemon} could not be contacted. Is {daemon} running?"),
            ),
            _ => Error::io(format_args!("reach the {daemon} at {}", path.display()), cause),
        })?;
        let mut client = Self { socket, daemon, decoder: Decoder::new(MAX_FRAME), ahead: None };
        if client.greet()? < command.since() {
            bail!(Execution, "{MASTER_TOO_OLD}");
        }
        frame::write_to(&mut client.socket, command)?;
        Ok(client)
    }

    /// `None` once the command is done.
    pub fn next_answer(&mut self) -> Result<Option<Answer>> {
        match self.ahead.take().map_or_else(|| self.read(), Ok)? {
            Answer::Done {} => Ok(None),
            Answer::Failed { message } | Answer::Refused { message, .. } => {
                Err(Error::new(ErrorKind::Execution, message))
            }
            answer => Ok(Some(answer)),
        }
    }

    /// Whether the next answer has at least begun to arrive. A signal ends the waiting early.
    pub fn has_answer_within(&mut self, limit: Duration) -> Result<bool> {
        if self.ahead.is_none() {
            self.ahead = self.decoder.pop()?;
        }
        if self.ahead.is_some() {
            return Ok(true);
        }
        match poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], Timespec::try_from(limit).ok().as_ref()) {
            Err(Errno::INTR) => Ok(false),
            ready => ready.map(|count| count > 0).map_err(|cause| Error::io("wait for an answer", cause)),
        }
    }

    /// Only the greeting has a time limit: a job may take as long as it likes.
    fn greet(&mut self) -> Result<u32> {
        frame::write_to(&mut self.socket, &Protocol::CLIENT.greeting())?;
        self.set_time_limit(Some(SILENCE_LIMIT))?;
        let greeting = self
            .read()
            .map_err(|_| Error::new(ErrorKind::Timeout, format!("The {} is not responding.", self.daemon)))?;
        self.set_time_limit(None)?;
        Protocol::CLIENT.check(&greeting)
    }

    fn set_time_limit(&self, limit: Option<Duration>) -> Result<()> {
        self.socket.set_read_timeout(limit).map_err(|cause| Error::io("wait for an answer", cause))
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<T> {
        let message = self.decoder.read_from(&mut self.socket)?;
        message.ok_or_else(|| {
            Error::new(ErrorKind::Os, format!("The {} stopped before it had answered", self.daemon))
        })
    }
}
