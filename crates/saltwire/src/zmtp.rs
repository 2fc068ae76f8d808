//! ZMTP 3.1 with the NULL mechanism, which is all of ZeroMQ that Salt uses.

use brine_value::{Error, ErrorKind, Result, bail};

/// The largest message from a peer of whom nothing is known.
pub const MAX_EARLY_MESSAGE: usize = 64 << 10;
const MAX_COMMAND: usize = 4 << 10;
const MAX_PARTS: usize = 8;
const MAX_PING_CONTEXT: usize = 16;

const GREETING_BYTES: usize = 64;
const MECHANISM: &[u8] = b"NULL\0";
const MECHANISM_OFFSET: usize = 12;

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;

const SOCKET_TYPE: &str = "Socket-Type";
/// The property by which two Brine nodes know each other. Salt ignores it.
const BRINE: &str = "X-Brine";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketType {
    Req,
    Router,
    Pub,
    Sub,
}

impl SocketType {
    fn name(self) -> &'static str {
        match self {
            Self::Req => "REQ",
            Self::Router => "ROUTER",
            Self::Pub => "PUB",
            Self::Sub => "SUB",
        }
    }

    pub fn pairs_with(self, peer: &Ready) -> bool {
        let partners = match self {
            Self::Req => ["ROUTER", "REP"],
            Self::Router => ["REQ", "DEALER"],
            Self::Pub => ["SUB", "XSUB"],
            Self::Sub => ["PUB", "XPUB"],
        };
        partners.contains(&peer.socket_type.as_str())
    }
}

/// What a peer says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ready {
    pub socket_type: String,
    /// Whether it offers the native link. Nothing vouches for this.
    pub is_brine: bool,
    /// ZMTP 3.0 has neither PING nor SUBSCRIBE.
    pub has_commands: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Incoming {
    /// Always the first, and only the first.
    Ready(Ready),
    Message(Vec<Vec<u8>>),
    Subscribe(Vec<u8>),
    Ping {
        context: Vec<u8>,
    },
    /// A PONG, or a command that needs no answer.
    Other,
}

/// The greeting and READY, which each side sends without waiting for the other.
pub fn opening(socket_type: SocketType, is_brine: bool) -> Vec<u8> {
    let mut bytes = [&[0xff, 0, 0, 0, 0, 0, 0, 0, 1, 0x7f, 3, 1], MECHANISM].concat();
    bytes.resize(GREETING_BYTES, 0);
    let mut properties = Vec::new();
    for (name, value) in
        [(SOCKET_TYPE, socket_type.name())].into_iter().chain(is_brine.then_some((BRINE, "1")))
    {
        properties.push(name.len() as u8);
        properties.extend(name.as_bytes());
        properties.extend((value.len() as u32).to_be_bytes());
        properties.extend(value.as_bytes());
    }
    bytes.extend(command("READY", &properties));
    bytes
}

/// A request or a reply is an empty part and then the payload.
pub fn message(parts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        write_frame(&mut bytes, if index + 1 < parts.len() { MORE } else { 0 }, part);
    }
    bytes
}

/// The empty topic stands for all.
pub fn subscribe(peer: &Ready, topic: &[u8]) -> Vec<u8> {
    if peer.has_commands { command("SUBSCRIBE", topic) } else { message(&[&[&[1], topic].concat()]) }
}

/// It asks for no time to live.
pub fn ping() -> Vec<u8> {
    command("PING", &[0, 0])
}

pub fn pong(context: &[u8]) -> Vec<u8> {
    command("PONG", context)
}

fn command(name: &str, body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_frame(&mut bytes, COMMAND, &[&[name.len() as u8], name.as_bytes(), body].concat());
    bytes
}

fn write_frame(bytes: &mut Vec<u8>, flags: u8, body: &[u8]) {
    match u8::try_from(body.len()) {
        Ok(length) => bytes.extend([flags, length]),
        Err(_) => bytes.extend([flags | LONG].into_iter().chain((body.len() as u64).to_be_bytes())),
    }
    bytes.extend_from_slice(body);
}

/// Turns a peer's bytes, however they are split, into what it says. It holds only bytes that have arrived,
/// whatever length the peer announces.
pub struct Decoder {
    buffer: Vec<u8>,
    consumed: usize,
    stage: Stage,
    parts: Vec<Vec<u8>>,
    limit: usize,
}

#[derive(Clone, Copy)]
enum Stage {
    Greeting,
    Ready { has_commands: bool },
    Traffic,
}

struct Header {
    flags: u8,
    size: usize,
    body: usize,
}

impl Default for Decoder {
    fn default() -> Self {
        let (buffer, parts) = (Vec::new(), Vec::new());
        Self { buffer, consumed: 0, stage: Stage::Greeting, parts, limit: MAX_EARLY_MESSAGE }
    }
}

impl Decoder {
    /// On all the parts of one message together.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        self.buffer.extend_from_slice(bytes);
    }

    /// How large the message that is arriving has said it is, so far.
    pub fn announced(&self) -> usize {
        let next = self.header().filter(|header| header.flags & COMMAND == 0).map_or(0, |header| header.body);
        next.saturating_add(self.parts.iter().map(Vec::len).sum())
    }

    /// The next thing said, if all of it has arrived. After an error the stream cannot be trusted.
    pub fn pop(&mut self) -> Result<Option<Incoming>> {
        if matches!(self.stage, Stage::Greeting) && !self.read_greeting()? {
            return Ok(None);
        }
        while let Some((flags, body)) = self.frame()? {
            match (self.stage, flags & COMMAND != 0) {
                (Stage::Ready { has_commands }, true) => {
                    self.stage = Stage::Traffic;
                    return read_ready(&body, has_commands).map(|ready| Some(Incoming::Ready(ready)));
                }
                (Stage::Traffic, true) => return read_command(&body).map(Some),
                (Stage::Traffic, false) if self.parts.len() < MAX_PARTS => self.parts.push(body),
                _ => return Err(malformed()),
            }
            if flags & MORE == 0 {
                return Ok(Some(Incoming::Message(std::mem::take(&mut self.parts))));
            }
        }
        Ok(None)
    }

    fn read_greeting(&mut self) -> Result<bool> {
        let seen = &self.buffer;
        let is_wrong =
            |index: usize, is_right: fn(u8) -> bool| seen.get(index).is_some_and(|&byte| !is_right(byte));
        if is_wrong(0, |byte| byte == 0xff)
            || is_wrong(9, |byte| byte & 1 == 1)
            || is_wrong(10, |major| major >= 3)
        {
            bail!(Value, "The peer does not speak ZeroMQ 4 or later");
        }
        if seen.len() < GREETING_BYTES {
            return Ok(false);
        }
        if !seen[MECHANISM_OFFSET..].starts_with(MECHANISM) {
            bail!(Value, "The peer asks for a ZeroMQ security mechanism, which Salt does not use");
        }
        self.stage = Stage::Ready { has_commands: (seen[10], seen[11]) > (3, 0) };
        self.consumed = GREETING_BYTES;
        Ok(true)
    }

    fn header(&self) -> Option<Header> {
        let (&flags, rest) = self.buffer[self.consumed..].split_first()?;
        if flags & LONG == 0 {
            return Some(Header { flags, size: 2, body: (*rest.first()?).into() });
        }
        let body = u64::from_be_bytes(*rest.first_chunk()?).try_into().unwrap_or(usize::MAX);
        Some(Header { flags, size: 9, body })
    }

    fn frame(&mut self) -> Result<Option<(u8, Vec<u8>)>> {
        let Some(Header { flags, size, body }) = self.header() else { return Ok(None) };
        let (length, limit) =
            if flags & COMMAND == 0 { (self.announced(), self.limit) } else { (body, MAX_COMMAND) };
        if length > limit {
            bail!(Limit, "A message of {length} bytes is over the limit of {limit}");
        }
        let Some(body) = self.buffer[self.consumed + size..].get(..body).map(<[u8]>::to_vec) else {
            return Ok(None);
        };
        self.consumed += size + body.len();
        // Thousands of idle connections should hold no memory.
        if self.consumed == self.buffer.len() || body.len() > MAX_EARLY_MESSAGE {
            self.buffer = self.buffer[std::mem::take(&mut self.consumed)..].to_vec();
        }
        Ok(Some((flags, body)))
    }
}

fn read_ready(body: &[u8], has_commands: bool) -> Result<Ready> {
    let Some((b"READY", mut rest)) = split_name(body) else { return Err(malformed()) };
    let mut ready = Ready { has_commands, ..Ready::default() };
    while !rest.is_empty() {
        let (name, after) = split_name(rest).ok_or_else(malformed)?;
        let (length, after) = after.split_first_chunk().ok_or_else(malformed)?;
        let (value, after) =
            after.split_at_checked(u32::from_be_bytes(*length) as usize).ok_or_else(malformed)?;
        if name.eq_ignore_ascii_case(SOCKET_TYPE.as_bytes()) {
            ready.socket_type = value.escape_ascii().to_string();
        }
        ready.is_brine |= name.eq_ignore_ascii_case(BRINE.as_bytes());
        rest = after;
    }
    Ok(ready)
}

fn read_command(body: &[u8]) -> Result<Incoming> {
    Ok(match split_name(body).ok_or_else(malformed)? {
        (b"SUBSCRIBE", topic) => Incoming::Subscribe(topic.to_vec()),
        (b"PING", [_, _, context @ ..]) if context.len() <= MAX_PING_CONTEXT => {
            Incoming::Ping { context: context.to_vec() }
        }
        (b"PING" | b"READY" | b"ERROR", _) => return Err(malformed()),
        _ => Incoming::Other,
    })
}

fn split_name(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&length, rest) = bytes.split_first()?;
    rest.split_at_checked(length.into())
}

fn malformed() -> Error {
    Error::new(ErrorKind::Value, "The peer broke ZeroMQ's protocol")
}
