//! The jobs that a Salt master publishes to all its minions.

use std::sync::Arc;
use std::time::Duration;

use brine_link::Address;
use brine_link::rsa::Digest;
use brine_protocol::frame::MAX_FRAME;
use brine_protocol::link::ToMinion;
use brine_protocol::{Jid, JobOrder, MinionId};
use brine_value::{Data, ErrorKind, Result, bail};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::channel::connect;
use super::requests::Translator;
use super::sign_in::{Credentials, malformed};
use crate::msgpack::{self, bytes_of};
use crate::zmtp::{self, Incoming, SocketType};
use crate::{Socket, load};

const HEARTBEAT: Duration = Duration::from_secs(15);
/// Heartbeats in a row that the master may leave unanswered.
const MAX_UNANSWERED: u32 = 3;

pub(super) struct Subscription {
    translator: Arc<Translator>,
    socket: Socket,
}

/// How far the publications under one fleet key have come.
#[derive(Default)]
pub(super) struct Serial {
    key: String,
    last: i64,
}

impl Serial {
    /// Says whether the number is new.
    fn advance(&mut self, key: String, number: i64) -> bool {
        let is_new = key != self.key || number > self.last;
        if is_new {
            *self = Self { key, last: number };
        }
        is_new
    }
}

impl Subscription {
    pub async fn open(translator: Arc<Translator>) -> Result<Self> {
        let channel = &translator.channel;
        let address =
            Address { port: channel.credentials().publish_port, ..channel.applicant.address.clone() };
        let mut socket = connect(&address, SocketType::Sub).await?;
        socket.set_limit(MAX_FRAME);
        // To every topic: under `zmq_filtering`, the target still says whom a job is for.
        socket.send_encoded(&zmtp::subscribe(socket.peer(), b"")).await?;
        Ok(Self { translator, socket })
    }

    /// Offers each job to the minion, until the connection breaks.
    pub async fn forward(mut self, to_minion: mpsc::Sender<ToMinion>) -> Result<()> {
        loop {
            let message = self.next_message().await?;
            match self.read(&message).await {
                Ok(None) => {}
                Ok(Some(offer)) => drop(to_minion.send(offer).await),
                Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
                Err(error) => log::warn!("A publication from the master was dropped: {error}"),
            }
        }
    }

    async fn next_message(&mut self) -> Result<Vec<u8>> {
        let mut unanswered = 0;
        loop {
            match timeout(HEARTBEAT, self.socket.receive()).await.ok().transpose()? {
                Some(Incoming::Message(mut parts)) => return Ok(parts.pop().unwrap_or_default()),
                Some(_) => unanswered = 0,
                None if !self.socket.peer().has_commands => {}
                None if unanswered == MAX_UNANSWERED => bail!(Timeout, "The master has fallen silent"),
                None => {
                    unanswered += 1;
                    drop(timeout(HEARTBEAT, self.socket.send_encoded(&zmtp::ping())).await);
                }
            }
        }
    }

    /// `None` for one that has been seen before.
    async fn read(&self, message: &[u8]) -> Result<Option<ToMinion>> {
        let (message, channel) = (msgpack::unpack(message)?, &self.translator.channel);
        let sealed = message.get("load").and_then(bytes_of).ok_or_else(|| malformed("load"))?;
        let mut credentials = channel.credentials();
        if channel.applicant.config.flag("sign_pub_messages") {
            check_signature(&message, sealed, &credentials)?;
        }
        let mut opened = credentials.fleet.open(sealed, "")?;
        // This is the only news that a minion gets of a new fleet key.
        if opened.is_none() {
            credentials = channel.renew(&credentials).await?;
            opened = credentials.fleet.open(sealed, "")?;
        }
        let Some(load) = opened else { bail!(Value, "It is not under the master's present key") };
        let is_new =
            |number| self.translator.memory.serial.lock().advance(credentials.fleet.key_string(), number);
        load.get("serial").and_then(Data::as_int).is_none_or(is_new).then(|| offer(&load)).transpose()
    }
}

fn check_signature(message: &Data, sealed: &[u8], credentials: &Credentials) -> Result<()> {
    let Some(signature) = message.get("sig").and_then(bytes_of) else {
        bail!(Value, "Message signing is enabled but the payload has no signature.");
    };
    let digest = message.get("sig_algo").and_then(Data::as_str).and_then(Digest::for_signing);
    if !credentials.master.verifies(digest.unwrap_or_default(), sealed, signature) {
        bail!(Value, "Message signature failed to validate.");
    }
    Ok(())
}

fn offer(load: &Data) -> Result<ToMinion> {
    let jid = Jid::new(&load.get("jid").ok_or_else(|| malformed("jid"))?.to_string())?;
    let user = match load.get("id").and_then(Data::as_str) {
        Some(publisher) => JobOrder::user_for(&MinionId::new(publisher)?),
        None => load.get("user").and_then(Data::as_str).unwrap_or_default().into(),
    };
    for name in load::unsupported(load) {
        log::warn!("Job {jid} asks for '{name}', which is not supported and has no effect");
    }
    let order =
        JobOrder { handling: load::handling(load, load), ..JobOrder::new(jid, load::call(load)?, user) };
    Ok(ToMinion::Offer { target: load::target(load, load)?, order })
}

#[cfg(test)]
mod tests {
    use super::Serial;

    #[test]
    fn a_serial_must_rise_under_one_key() {
        let mut serial = Serial::default();
        let sent = [("old", 5), ("old", 5), ("old", 4), ("old", 6), ("new", 1), ("new", 1)];
        let taken = sent.map(|(key, number)| serial.advance(key.into(), number));
        assert_eq!(taken, [true, false, false, true, true, false]);
    }
}
