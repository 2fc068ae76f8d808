//! Messages to and from the worker at the other end of a connection.

use std::collections::VecDeque;
use std::time::Duration;

use brine_host::Cancel;
use brine_protocol::frame::{self, Decoder, MAX_FRAME};
use brine_protocol::worker::{FromWorker, ToWorker};
use brine_value::{Data, ErrorKind, Result, Str, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::connection::Connection;

/// How long a cancelled job has to end its command and return.
const GRACE: Duration = Duration::from_secs(5);
/// Far more than the requests and log lines that a job's threads can send while one grain is fetched.
const MAX_SET_ASIDE: usize = 10_000;

pub(crate) struct Line {
    pub connection: Connection,
    decoder: Decoder,
    /// What arrived while grains were awaited.
    set_aside: VecDeque<FromWorker>,
}

impl Line {
    pub fn new(connection: Connection) -> Self {
        Self { connection, decoder: Decoder::new(MAX_FRAME), set_aside: VecDeque::new() }
    }

    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let frame = frame::encode(message)?;
        self.persist(|connection| connection.send(&frame))
    }

    pub fn read<Message: DeserializeOwned>(&mut self) -> Result<Message> {
        loop {
            self.decoder.push(&std::mem::take(&mut self.connection.stdout));
            if let Some(message) = self.decoder.pop()? {
                return Ok(message);
            }
            if !self.persist(Connection::receive)? {
                bail!(
                    Unavailable,
                    "The connection ended before the job returned, so it may be partly applied"
                );
            }
        }
    }

    pub fn next_message(&mut self) -> Result<FromWorker> {
        self.set_aside.pop_front().map_or_else(|| self.read(), Ok)
    }

    /// One grain, or all of them, as a map.
    pub fn fetch_grains(&mut self, name: Option<Str>) -> Result<Data> {
        self.send(&ToWorker::GrainsWanted { name })?;
        while self.set_aside.len() < MAX_SET_ASIDE {
            match self.read()? {
                FromWorker::Grains { grains } => return Ok(grains),
                other => self.set_aside.push_back(other),
            }
        }
        bail!(Limit, "The host does not answer for its grains")
    }

    /// A cancellation is passed on to the job, which then has a while to say how far it got.
    fn persist<T>(&mut self, step: impl Fn(&mut Connection) -> Result<T>) -> Result<T> {
        match step(&mut self.connection) {
            Err(error) if error.kind() == ErrorKind::Cancelled => {
                self.connection.cancel = Cancel::default();
                self.connection.set_patience(Some(GRACE));
                self.connection.send(&frame::encode(&ToWorker::Cancel {})?)?;
                step(&mut self.connection)
            }
            outcome => outcome,
        }
    }
}
