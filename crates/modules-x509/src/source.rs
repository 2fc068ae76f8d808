//! Where keys and certificates come from, and the encodings in which they leave.

use std::path::Path;

use brine_host::read_regular;
use brine_runtime::prelude::*;
use brine_text::{base64, hash};
use brine_value::FromValue;

use crate::der::Der;
use crate::pem::{self, Block};

pub const PKCS7_DATA: &str = "1.2.840.113549.1.7.1";

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Der,
    Pem,
    Pkcs7Der,
    Pkcs7Pem,
}

impl Encoding {
    pub const PLAIN: &[&str] = &["der", "pem"];
    pub const OF_KEYS: &[&str] = &["der", "pem", "pkcs12"];
    pub const OF_CERTIFICATES: &[&str] = &["der", "pem", "pkcs7_der", "pkcs7_pem", "pkcs12"];

    pub fn read(name: &str, valid: &[&str]) -> Result<Self> {
        if !valid.contains(&name) {
            bail!(Execution, "Invalid value '{name}' for encoding. Valid: {}", valid.join(", "));
        }
        let known = [Self::Der, Self::Pem, Self::Pkcs7Der, Self::Pkcs7Pem];
        known.into_iter().find(|encoding| encoding.name() == name).ok_or_else(lacks_pkcs12)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Der => "der",
            Self::Pem => "pem",
            Self::Pkcs7Der => "pkcs7_der",
            Self::Pkcs7Pem => "pkcs7_pem",
        }
    }

    pub fn write(self, label: &str, der: &Der) -> Encoded {
        match self {
            Self::Pem | Self::Pkcs7Pem => Encoded::Text(Block::new(label, der).to_string()),
            Self::Der | Self::Pkcs7Der => Encoded::Binary(der.encode()),
        }
    }
}

fn lacks_pkcs12() -> Error {
    Error::new(ErrorKind::Execution, "Brine cannot read or write the pkcs12 encoding")
        .with_hint("keep the key and certificate as PEM, and bundle them with `openssl pkcs12`")
}

pub enum Encoded {
    Text(String),
    Binary(Vec<u8>),
}

impl Encoded {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }

    /// Text, with base64 for what is binary, unless the `raw` bytes are wanted.
    pub fn into_answer(self, raw: bool) -> Value {
        match self {
            _ if raw => Value::bytes(self.bytes()),
            Self::Text(text) => text.into(),
            Self::Binary(bytes) => base64::encode(bytes).into(),
        }
    }
}

/// An argument that is a path, PEM, hexadecimal, base64 or bytes.
#[derive(Clone)]
pub struct Source(pub Value);

impl FromValue for Source {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(value))
    }
}

impl Source {
    pub fn path(&self) -> Option<&Path> {
        self.0.as_str().map(Path::new).filter(|path| path.is_file())
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        if let Some(path) = self.path() {
            return read_regular(path);
        }
        let decoded = match self.0.as_str() {
            Some(text) if text.contains(pem::BEGIN) => Some(text.into()),
            // Neither DER nor PEM starts with a slash in base64.
            Some(text) if text.starts_with('/') => None,
            Some(text) => {
                hash::from_hex(text).or_else(|| base64::decode(text.trim_start_matches("b64:")).ok())
            }
            None => self.0.as_bytes().map(Into::into),
        };
        decoded.ok_or_else(|| {
            let error = Error::new(
                ErrorKind::Invocation,
                "Could not load provided source. You need to pass an existing file, (PEM|hex|base64)-encoded \
                 string or raw bytes.",
            );
            match self.0.as_str().filter(|text| text.starts_with('/')) {
                Some(path) => error.with_hint(format!("there is no file {path}")),
                None => error,
            }
        })
    }

    pub fn load(&self) -> Result<Loaded> {
        Loaded::new(&self.bytes()?)
    }
}

/// What a source holds, before anyone has looked for a key or certificate in it.
pub enum Loaded {
    Pem(Vec<Block>),
    /// `None` if it is not even DER.
    Binary(Option<Der>),
}

impl Loaded {
    /// Refuses PKCS #12, so that no state takes such a file for rubbish and replaces it.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        match Der::parse(bytes) {
            Some(der) if is_pkcs12(&der) => Err(lacks_pkcs12()),
            None if text.contains(pem::BEGIN) => Ok(Self::Pem(pem::blocks(&text).collect())),
            der => Ok(Self::Binary(der)),
        }
    }

    /// The first thing whose label ends in `label`.
    pub fn first(&self, label: &str) -> Option<Der> {
        match self {
            Self::Pem(blocks) => blocks.iter().find(|block| block.label.ends_with(label))?.der(),
            Self::Binary(der) => der.clone(),
        }
    }

    pub fn encoding(&self) -> Encoding {
        if matches!(self, Self::Pem(_)) { Encoding::Pem } else { Encoding::Der }
    }

    /// The error for a source in which there is no `what`.
    pub fn lacks(&self, what: &str) -> Error {
        let form = self.encoding().name().to_uppercase();
        Error::new(ErrorKind::Invocation, format!("Could not load {form}-encoded {what}."))
    }
}

fn is_pkcs12(der: &Der) -> bool {
    let content_type = || der.child(1)?.child(0)?.as_oid();
    der.child(0) == Some(Der::integer(3)) && content_type().as_deref() == Some(PKCS7_DATA)
}
