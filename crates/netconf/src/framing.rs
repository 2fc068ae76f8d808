//! The two ways to mark where a message ends (RFC 6242), without any socket.

use std::mem;

use crate::{Error, Result};

pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

const END: &[u8] = b"]]>]]>";
/// Stray line ends, a `#`, ten digits and a line end.
const MAX_HEADER_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    /// NETCONF 1.0, and every hello.
    Delimited,
    /// NETCONF 1.1.
    Chunked,
}

impl Framing {
    pub fn encode(self, message: &[u8]) -> Result<Vec<u8>> {
        if message.is_empty() || message.len() > MAX_MESSAGE_BYTES {
            return Err(Error::Invalid(format!("a message must hold from 1 to {MAX_MESSAGE_BYTES} bytes")));
        }
        if self == Self::Chunked {
            return Ok([format!("\n#{}\n", message.len()).as_bytes(), message, b"\n##\n"].concat());
        }
        let framed = [message, END].concat();
        // What followed an early marker would be read as a request of its own.
        match memchr::memmem::find(&framed, END) == Some(message.len()) {
            true => Ok(framed),
            false => Err(Error::Invalid("NETCONF 1.0 cannot carry the text ]]>]]>".into())),
        }
    }
}

/// Turns bytes into messages. Between messages it holds next to no memory.
pub struct Decoder {
    /// May change between messages.
    pub framing: Framing,
    limit: usize,
    input: Vec<u8>,
    message: Vec<u8>,
    /// How much of `input` is known not to start a delimiter.
    searched: usize,
    /// What the current chunk still lacks.
    owed: usize,
}

impl Decoder {
    pub fn new(framing: Framing, limit: usize) -> Self {
        Self { framing, limit, input: Vec::new(), message: Vec::new(), searched: 0, owed: 0 }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.input.extend_from_slice(bytes);
    }

    /// The next whole message, or `None` until more is fed. An error is final.
    pub fn message(&mut self) -> Result<Option<Vec<u8>>> {
        match self.framing {
            Framing::Delimited => self.delimited(),
            Framing::Chunked => self.chunked(),
        }
    }

    fn delimited(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(offset) = memchr::memmem::find(&self.input[self.searched..], END) else {
            self.searched = self.input.len().saturating_sub(END.len() - 1);
            return self.allow(self.searched).map(|()| None);
        };
        let length = mem::take(&mut self.searched) + offset;
        self.allow(length)?;
        let rest = self.input.split_off(length + END.len());
        let mut message = mem::replace(&mut self.input, rest);
        message.truncate(length);
        Ok(Some(message))
    }

    fn chunked(&mut self) -> Result<Option<Vec<u8>>> {
        let input = mem::take(&mut self.input);
        let mut rest = &input[..];
        let message = loop {
            let (data, after) = rest.split_at(self.owed.min(rest.len()));
            self.message.extend_from_slice(data);
            self.owed -= data.len();
            rest = after;
            let Some((length, size)) = header(rest)? else { break None };
            rest = &rest[length..];
            match size {
                Some(size) => {
                    self.allow(self.message.len().saturating_add(size))?;
                    self.owed = size;
                }
                None if self.message.is_empty() => return Err(bad_header(b"##")),
                None => break Some(mem::take(&mut self.message)),
            }
        };
        self.input = rest.to_vec();
        Ok(message)
    }

    fn allow(&self, length: usize) -> Result<()> {
        match length <= self.limit {
            true => Ok(()),
            false => Err(Error::Garbled(format!("a message is longer than {} bytes", self.limit))),
        }
    }
}

/// The length of a whole header, and the size of its chunk unless it ends the message.
fn header(input: &[u8]) -> Result<Option<(usize, Option<usize>)>> {
    let window = &input[..input.len().min(MAX_HEADER_BYTES)];
    // Servers end their hello with a line end of their own.
    let start = window.iter().take_while(|byte| byte.is_ascii_whitespace()).count();
    if window.get(start).is_some_and(|&byte| byte != b'#' || !window[..start].ends_with(b"\n")) {
        return Err(bad_header(window));
    }
    let Some(end) = memchr::memchr(b'\n', &window[start..]).map(|offset| start + offset) else {
        return if window.len() < MAX_HEADER_BYTES { Ok(None) } else { Err(bad_header(window)) };
    };
    let size = match &window[start + 1..end] {
        b"#" => None,
        digits @ [b'1'..=b'9', ..] => {
            let size = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<u32>().ok());
            Some(size.ok_or_else(|| bad_header(window))? as usize)
        }
        _ => return Err(bad_header(window)),
    };
    Ok(Some((end + 1, size)))
}

fn bad_header(found: &[u8]) -> Error {
    Error::Garbled(format!("expected a chunk's header, and found \"{}\"", found.escape_ascii()))
}
