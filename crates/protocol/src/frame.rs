//! Frames: a four-byte big-endian length, then one msgpack message.

use std::io::{self, Read, Write};

use brine_value::limits::{MAX_DEPTH, MAX_ITEMS};
use brine_value::{Error, ErrorKind, Result, bail};
use rmp::{Marker, decode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

/// The largest message between peers that trust each other.
pub const MAX_FRAME: usize = 64 << 20;
/// The largest message from a peer that has not been accepted.
pub const MAX_EARLY_FRAME: usize = 4 << 10;

/// Bytes asked of a blocking stream at a time.
const READ_SIZE: usize = 32 << 10;
const HEADER: usize = 4;
/// What the messages around a piece of data may add to it.
const ENVELOPE_BYTES: usize = 4 << 10;
const ENVELOPE_DEPTH: usize = 16;
const ENVELOPE_ITEMS: usize = 1000;

/// A message without a frame, as the store keeps it.
pub fn pack(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pack_into(&mut bytes, message)?;
    Ok(bytes)
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut input = rmp_serde::Deserializer::from_read_ref(bytes);
    input.set_max_depth(MAX_DEPTH + ENVELOPE_DEPTH);
    T::deserialize(&mut input).map_err(|cause| {
        // The cause may quote the peer's bytes, and it goes to the log.
        let cause: String = cause.to_string().chars().filter(|c| !c.is_control()).take(400).collect();
        Error::new(ErrorKind::Value, format!("A message is malformed: {cause}"))
    })
}

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut frame = vec![0; HEADER];
    pack_into(&mut frame, message)?;
    let length = frame.len() - HEADER;
    check_length(length, MAX_FRAME)?;
    check_items(&frame[HEADER..], 0)?;
    frame[..HEADER].copy_from_slice(&(length as u32).to_be_bytes());
    Ok(frame)
}

/// Fails unless `content` fits in a frame along with the message around it.
pub fn check_size(content: &impl Serialize) -> Result<()> {
    checked_size(content).map(drop)
}

/// As [`check_size`], and gives the size.
pub fn checked_size(content: &impl Serialize) -> Result<usize> {
    let size = packed_size(content)?;
    check_length(ENVELOPE_BYTES + size, MAX_FRAME)?;
    if ENVELOPE_ITEMS + size > MAX_ITEMS {
        check_items(&pack(content)?, ENVELOPE_ITEMS)?;
    }
    Ok(size)
}

pub fn packed_size(content: &impl Serialize) -> Result<usize> {
    let mut counter = Counter(0);
    pack_into(&mut counter, content).map(|()| counter.0)
}

/// Sends one message on a blocking stream.
pub fn write_to(output: &mut impl Write, message: &impl Serialize) -> Result<()> {
    output.write_all(&encode(message)?).map_err(|cause| Error::io("send a message", cause))
}

fn pack_into(output: &mut impl Write, message: &impl Serialize) -> Result<()> {
    rmp_serde::encode::write_named(output, message)
        .map_err(|cause| Error::new(ErrorKind::Value, format!("Cannot encode a message: {cause}")))
}

fn check_length(length: usize, limit: usize) -> Result<()> {
    if length > limit {
        bail!(Limit, "A message of {length} bytes is over the limit of {limit}");
    }
    Ok(())
}

/// One byte of a message can make an item of 24, so its length alone does not bound what it decodes to.
/// Whatever is malformed is left for [`unpack`] to report.
fn check_items(mut rest: &[u8], mut items: usize) -> Result<()> {
    if items + rest.len() <= MAX_ITEMS {
        return Ok(());
    }
    while let Some(members) = step_into(&mut rest) {
        items = items.saturating_add(members);
        if items > MAX_ITEMS {
            bail!(Limit, "A message has more than {MAX_ITEMS} items");
        }
    }
    Ok(())
}

/// Passes a scalar, or the header of a list or map, and gives the number of its members, keys included.
fn step_into(rest: &mut &[u8]) -> Option<usize> {
    Some(match Marker::from_u8(*rest.first()?) {
        Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
            decode::read_array_len(rest).ok()? as usize
        }
        Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
            (decode::read_map_len(rest).ok()? as usize).saturating_mul(2)
        }
        _ => IgnoredAny::deserialize(&mut rmp_serde::Deserializer::new(rest)).map(|_| 0).ok()?,
    })
}

struct Counter(usize);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Turns bytes, however they are split, into messages. It holds only bytes that have arrived,
/// whatever length the peer announces.
pub struct Decoder {
    buffer: Vec<u8>,
    consumed: usize,
    limit: usize,
}

impl Decoder {
    pub fn new(limit: usize) -> Self {
        Self { buffer: Vec::new(), consumed: 0, limit }
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        self.buffer.extend_from_slice(bytes);
    }

    /// The length of the next message, if its header has arrived.
    pub fn next_length(&self) -> Result<Option<usize>> {
        let header = self.buffer[self.consumed..].first_chunk::<HEADER>();
        let length = header.map(|header| u32::from_be_bytes(*header) as usize);
        length.map(|length| check_length(length, self.limit).map(|()| length)).transpose()
    }

    /// The next message, if all of it has arrived. After an error the stream cannot be trusted.
    pub fn pop<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let Some(length) = self.next_length()? else { return Ok(None) };
        let Some(body) = self.buffer[self.consumed + HEADER..].get(..length) else { return Ok(None) };
        check_items(body, 0)?;
        let message = unpack(body)?;
        self.consumed += HEADER + length;
        if self.consumed == self.buffer.len() {
            // Thousands of idle connections should hold no memory.
            *self = Self::new(self.limit);
        } else if length > READ_SIZE {
            // Nor should the start of the next message keep a large one's.
            self.buffer = self.buffer[std::mem::take(&mut self.consumed)..].to_vec();
        }
        Ok(Some(message))
    }

    /// The next message of a blocking stream, or `None` at its end.
    pub fn read_from<T: DeserializeOwned>(&mut self, input: &mut impl Read) -> Result<Option<T>> {
        let mut bytes = [0; READ_SIZE];
        loop {
            if let Some(message) = self.pop()? {
                return Ok(Some(message));
            }
            match input.read(&mut bytes) {
                Ok(0) => return Ok(None),
                Ok(count) => self.push(&bytes[..count]),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(Error::io("receive a message", cause)),
            }
        }
    }
}
