//! Messages over an asynchronous stream.

use std::io;

use brine_protocol::Protocol;
use brine_protocol::frame::{self, Decoder, MAX_EARLY_FRAME, MAX_FRAME};
use brine_value::{Error, ErrorKind, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::time::timeout;

use crate::SILENCE_LIMIT;

/// Small, since every idle connection holds one.
const READ_SIZE: usize = 2 << 10;
/// For as long as a message that is larger than this is arriving.
const BULK_READ_SIZE: usize = 32 << 10;
/// The peer must take this much within the limit on silence.
const WRITE_SIZE: usize = 64 << 10;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + 'static {}
impl<S: AsyncRead + AsyncWrite + Send + 'static> Stream for S {}

/// Until [`Reader::trust`] is called, only small messages are read.
pub(crate) fn split<S: Stream>(stream: S) -> (Reader<S>, Writer<S>) {
    let (input, output) = tokio::io::split(stream);
    (Reader { input, decoder: Decoder::new(MAX_EARLY_FRAME) }, Writer(output))
}

/// Answers a peer's greeting even if it is refused, so that the peer can say why.
pub(crate) async fn answer_greeting<S: Stream>(
    protocol: Protocol,
    reader: &mut Reader<S>,
    writer: &mut Writer<S>,
) -> Result<u32> {
    let greeting = reader.next().await?;
    writer.send(&protocol.greeting()).await?;
    protocol.check(&greeting)
}

pub(crate) struct Reader<S> {
    input: ReadHalf<S>,
    decoder: Decoder,
}

impl<S: Stream> Reader<S> {
    pub fn trust(&mut self) {
        self.allow(MAX_FRAME);
    }

    pub fn allow(&mut self, bytes: usize) {
        self.decoder.set_limit(bytes);
    }

    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.read_until(Decoder::pop).await
    }

    /// Reads little more than the header of the next message.
    pub async fn next_length(&mut self) -> Result<usize> {
        self.read_until(|decoder| decoder.next_length()).await
    }

    async fn read_until<T>(&mut self, find: impl Fn(&mut Decoder) -> Result<Option<T>>) -> Result<T> {
        let (mut usual, mut bulk) = ([0; READ_SIZE], Vec::new());
        loop {
            if let Some(found) = find(&mut self.decoder)? {
                return Ok(found);
            }
            if self.decoder.next_length()?.is_some_and(|length| length > BULK_READ_SIZE) {
                bulk.resize(BULK_READ_SIZE, 0);
            }
            let bytes = if bulk.is_empty() { &mut usual[..] } else { &mut bulk[..] };
            match in_time(self.input.read(bytes)).await? {
                0 => bail!(Os, "The peer closed the connection"),
                count => self.decoder.push(&bytes[..count]),
            }
        }
    }

    /// As [`Self::next`], from a peer that may be silent for as long as it likes.
    pub async fn next_patiently<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            match self.next().await {
                Err(error) if error.kind() == ErrorKind::Timeout => {}
                outcome => return outcome,
            }
        }
    }

    /// Waits until a peer that should be silent speaks or leaves.
    pub async fn interrupted(&mut self) {
        drop(self.input.read(&mut [0]).await);
    }
}

pub(crate) struct Writer<S>(WriteHalf<S>);

impl<S: Stream> Writer<S> {
    pub async fn send(&mut self, message: &(impl Serialize + Sync)) -> Result<()> {
        self.send_frame(&frame::encode(message)?).await
    }

    pub async fn send_frame(&mut self, frame: &[u8]) -> Result<()> {
        for piece in frame.chunks(WRITE_SIZE) {
            in_time(self.0.write_all(piece)).await?;
        }
        in_time(self.0.flush()).await
    }

    /// For a reader that may stop for as long as it likes, as in a pager.
    pub async fn send_patiently(&mut self, messages: &[impl Serialize + Sync]) -> Result<()> {
        let frames = messages.iter().map(frame::encode).collect::<Result<Vec<_>>>()?;
        self.0.write_all(&frames.concat()).await.map_err(broken)
    }
}

async fn in_time<T>(transfer: impl Future<Output = io::Result<T>>) -> Result<T> {
    let Ok(outcome) = timeout(SILENCE_LIMIT, transfer).await else {
        bail!(Timeout, "The peer has been silent for {} seconds", SILENCE_LIMIT.as_secs());
    };
    outcome.map_err(broken)
}

fn broken(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::new(ErrorKind::Os, "The peer closed the connection"),
        _ => Error::io("use the connection", cause),
    }
}
