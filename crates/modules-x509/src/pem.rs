//! The text form of DER, between `BEGIN` and `END` lines.

use std::fmt;

use brine_text::base64;

use crate::der::Der;

pub const BEGIN: &str = "-----BEGIN ";
const DASHES: &str = "-----";
const LINE_LENGTH: usize = 64;

pub struct Block {
    pub label: String,
    /// The lines that say how a key in OpenSSL's old format is encrypted.
    pub headers: Vec<String>,
    body: String,
}

impl Block {
    pub fn new(label: &str, der: &Der) -> Self {
        Self { label: label.into(), headers: Vec::new(), body: base64::encode(der.encode()) }
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        base64::decode(&self.body).ok()
    }

    pub fn der(&self) -> Option<Der> {
        Der::parse(&self.bytes()?)
    }

    pub fn is_private_key(&self) -> bool {
        self.label.ends_with("PRIVATE KEY")
    }
}

/// The blocks in a text, however its lines are broken.
pub fn blocks(text: &str) -> impl Iterator<Item = Block> {
    text.split(BEGIN).skip(1).filter_map(|piece| {
        let (label, rest) = piece.split_once(DASHES)?;
        let (inside, rest) = rest.split_once("-----END ")?;
        rest.strip_prefix(label)?.strip_prefix(DASHES)?;
        let (headers, body): (Vec<_>, Vec<_>) =
            inside.lines().map(str::trim).partition(|line| line.contains(':'));
        Some(Block {
            label: label.into(),
            headers: headers.into_iter().map(Into::into).collect(),
            body: body.into_iter().flat_map(str::split_whitespace).collect(),
        })
    })
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{BEGIN}{}{DASHES}", self.label)?;
        if !self.headers.is_empty() {
            writeln!(f, "{}\n", self.headers.join("\n"))?;
        }
        for line in self.body.as_bytes().chunks(LINE_LENGTH) {
            writeln!(f, "{}", String::from_utf8_lossy(line))?;
        }
        writeln!(f, "-----END {}{DASHES}", self.label)
    }
}
