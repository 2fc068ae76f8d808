//! One ZeroMQ connection over TCP. Reconnecting, heartbeats and deadlines are the caller's.

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use brine_value::{Error, ErrorKind, Result, bail};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;

use crate::zmtp::{self, Decoder, Incoming, Ready, SocketType};

const READ_SIZE: usize = 32 << 10;

/// Every method can be cancelled, as in `select!`, without a byte being lost or sent twice.
pub struct Socket {
    stream: TcpStream,
    decoder: Decoder,
    outgoing: Vec<u8>,
    sent: usize,
    peer: Ready,
}

impl Socket {
    /// Shakes hands, on either side. `is_brine` says whether to offer the native link. Until
    /// [`Self::set_limit`] is called, only small messages are read.
    pub async fn open(stream: TcpStream, socket_type: SocketType, is_brine: bool) -> Result<Self> {
        stream.set_nodelay(true).map_err(broken)?;
        let outgoing = zmtp::opening(socket_type, is_brine);
        let mut socket =
            Self { stream, decoder: Decoder::default(), outgoing, sent: 0, peer: Ready::default() };
        match socket.receive().await? {
            Incoming::Ready(peer) if socket_type.pairs_with(&peer) => Ok(Self { peer, ..socket }),
            _ => bail!(Value, "The peer's kind of ZeroMQ socket does not belong on this port"),
        }
    }

    pub fn peer(&self) -> &Ready {
        &self.peer
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.decoder.set_limit(limit);
    }

    /// Sends one message.
    pub async fn send(&mut self, parts: &[&[u8]]) -> Result<()> {
        self.send_encoded(&zmtp::message(parts)).await
    }

    /// Sends what a function of [`zmtp`] made.
    pub async fn send_encoded(&mut self, bytes: &[u8]) -> Result<()> {
        self.outgoing.extend_from_slice(bytes);
        self.flush().await
    }

    /// Whatever comes next. A PING is answered as well as given.
    pub async fn receive(&mut self) -> Result<Incoming> {
        self.receive_within(usize::MAX).await.map(|incoming| incoming.unwrap_or(Incoming::Other))
    }

    /// As [`Self::receive`], but gives `None`, and reads no further, once a message says that it is larger.
    pub async fn receive_within(&mut self, size: usize) -> Result<Option<Incoming>> {
        loop {
            self.flush().await?;
            let incoming = self.decoder.pop()?;
            if let Some(Incoming::Ping { context }) = &incoming {
                self.outgoing.extend(zmtp::pong(context));
                self.write_some()?;
            }
            if incoming.is_some() || self.announced() > size {
                return Ok(incoming);
            }
            poll_fn(|waiter| self.read_some(waiter)).await?;
        }
    }

    /// How large the message that is arriving has said it is.
    pub fn announced(&self) -> usize {
        self.decoder.announced()
    }

    /// The last part of the next message, which is its payload.
    pub async fn receive_payload(&mut self) -> Result<Vec<u8>> {
        loop {
            if let Incoming::Message(mut parts) = self.receive().await? {
                return Ok(parts.pop().unwrap_or_default());
            }
        }
    }

    async fn flush(&mut self) -> Result<()> {
        while !self.outgoing.is_empty() {
            self.stream.writable().await.map_err(broken)?;
            self.write_some()?;
        }
        Ok(())
    }

    fn write_some(&mut self) -> Result<()> {
        self.sent += unless_blocked(self.stream.try_write(&self.outgoing[self.sent..]))?.unwrap_or_default();
        if self.sent == self.outgoing.len() {
            (self.outgoing, self.sent) = (Vec::new(), 0);
        }
        Ok(())
    }

    /// The buffer is on the stack, so that a waiting connection holds none. Unlike `try_read`, this takes a short
    /// read to mean that the socket is empty, which saves a system call for each request.
    fn read_some(&mut self, waiter: &mut Context) -> Poll<Result<()>> {
        let mut room = [const { MaybeUninit::uninit() }; READ_SIZE];
        let mut bytes = ReadBuf::uninit(&mut room);
        ready!(Pin::new(&mut self.stream).poll_read(waiter, &mut bytes)).map_err(broken)?;
        Poll::Ready(match bytes.filled() {
            [] => Err(Error::new(ErrorKind::Os, "The peer closed the connection")),
            filled => {
                self.decoder.push(filled);
                Ok(())
            }
        })
    }
}

fn unless_blocked(transfer: io::Result<usize>) -> Result<Option<usize>> {
    match transfer {
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(None),
        transfer => transfer.map(Some).map_err(broken),
    }
}

fn broken(cause: io::Error) -> Error {
    Error::io("use the connection", cause)
}
