//! Names that end up in paths and queries. Each is checked when it is made or decoded.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use brine_text::hash::{Algorithm, to_hex};
use brine_value::{Data, Error, Result, Str, bail, str_repr};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const MAX_NAME: usize = 255;
const MAX_PATH: usize = 4096;
/// The time at the start of a job id, to the microsecond.
const TIME_DIGITS: usize = 20;
const MARK_BYTES: usize = 10;

macro_rules! validated_text {
    ($(#[$doc:meta])* $name:ident, $what:literal, $rule:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Str);

        impl $name {
            pub fn new(text: &str) -> Result<Self> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if !is_valid(text) {
                    let shown: String = text.chars().take(MAX_NAME).collect();
                    bail!(Invocation, "{} is not a valid {}: {}", str_repr(&shown), $what, $rule);
                }
                Ok(Self(text.into()))
            }

            pub fn to_str(&self) -> Str {
                self.0.clone()
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                Self::new(&text)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

validated_text!(
    /// It is also the name of the minion's key file.
    MinionId,
    "minion id",
    "it needs 1 to 255 bytes, with no slash, control character or leading dot",
    |text| is_name(text) && !text.starts_with('.') && !text.contains(['/', '\\'])
);

validated_text!(
    /// A job's id. A master makes them from the time, so they sort by age.
    Jid,
    "job id",
    "it needs 1 to 255 letters, digits, dashes or underscores",
    |text| is_name(text) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
);

validated_text!(
    /// A `saltenv` or `pillarenv`. A git branch may be one, so it may hold a slash.
    Environment,
    "environment",
    "it needs 1 to 255 bytes, with no '..', leading slash or control character",
    |text| is_name(text) && stays_beneath(text)
);

validated_text!(
    /// A path beneath the roots of an environment, or the start of one.
    ServedPath,
    "path on the file server",
    "it must be relative and at most 4096 bytes, with no '..' or NUL",
    |text| text.len() <= MAX_PATH && !text.contains('\0') && stays_beneath(text)
);

validated_text!(
    /// The SHA-256 of a file.
    ContentHash,
    "content hash",
    "it needs 64 lower-case hexadecimal digits",
    |text| text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
);

impl Jid {
    /// This time, as the id of a job that `minion` starts by itself. The mark keeps such ids apart from the
    /// master's and from other minions'.
    pub fn marked(&self, minion: &MinionId) -> Self {
        let digest = Algorithm::Sha256.digest(minion.as_bytes());
        let mark = to_hex(&digest[..MARK_BYTES]);
        Self(format!("{:.TIME_DIGITS$}_{mark}", self.0).into())
    }

    pub fn is_marked_by(&self, minion: &MinionId) -> bool {
        let digits = self.bytes().take_while(u8::is_ascii_digit).count();
        digits == TIME_DIGITS && self.len() > digits && *self == self.marked(minion)
    }
}

impl ContentHash {
    /// From what a SHA-256 hasher gave, in hexadecimal.
    pub fn from_digest(digits: &str) -> Self {
        Self(digits.into())
    }
}

fn is_name(text: &str) -> bool {
    (1..=MAX_NAME).contains(&text.len()) && !text.contains(char::is_control)
}

fn stays_beneath(path: &str) -> bool {
    !path.starts_with('/') && path.split('/').all(|part| part != "..")
}

/// Bytes that travel as msgpack's `bin`, and not as a list of numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(pub Arc<[u8]>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Data::deserialize(input)? {
            Data::Bytes(bytes) => Ok(Self(bytes)),
            _ => Err(de::Error::custom("expected bytes")),
        }
    }
}

/// A node's public key, as the DER of its SubjectPublicKeyInfo.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PublicKey(Arc<[u8]>);

impl PublicKey {
    pub fn from_der(der: &[u8]) -> Self {
        Self(der.into())
    }

    pub fn pem(&self) -> String {
        crate::pem("PUBLIC KEY", &self.0)
    }

    pub fn der(&self) -> &[u8] {
        &self.0
    }
}
