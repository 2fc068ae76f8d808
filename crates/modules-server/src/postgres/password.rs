//! The forms in which PostgreSQL stores a password. They are worked out here, so that the server's log
//! never sees the password itself.

use std::io::Read;

use brine_runtime::prelude::*;
use brine_text::base64;
use brine_text::hash::Algorithm;
use brine_value::FromValue;

use super::sql::literal;

const SCRAM_PREFIX: &str = "SCRAM-SHA-256$";
const SCRAM_ROUNDS: u32 = 4096;
/// Any role can store a verifier of its own making, and must not be able to stall a run by that.
const MOST_SCRAM_ROUNDS: u32 = 1_000_000;

/// The `encrypted` argument.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Hashing {
    #[default]
    Md5,
    Scram,
    ByServer,
}

impl FromValue for Hashing {
    fn from_value(value: Value) -> Result<Self> {
        match (value.as_bool(), value.as_str()) {
            (Some(true), _) | (_, Some("md5")) => Ok(Self::Md5),
            (Some(false), _) => Ok(Self::ByServer),
            (_, Some("scram-sha-256")) => Ok(Self::Scram),
            _ => bail!(Value, "Unknown password algorithm: {value}"),
        }
    }
}

/// A password or its hash. `False` and the empty text stand for having none.
#[derive(Clone)]
pub struct Password(String);

impl FromValue for Password {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(false) => Ok(Self(String::new())),
            value => String::from_value(value).map(Self),
        }
    }
}

impl Password {
    fn is_hashed(&self) -> bool {
        let is_digest = |digits: &str| digits.len() == 32 && digits.bytes().all(|it| it.is_ascii_hexdigit());
        self.0.starts_with(SCRAM_PREFIX) || self.0.strip_prefix("md5").is_some_and(is_digest)
    }

    pub fn matches(&self, role: &str, stored: &str, hashing: Hashing) -> bool {
        if self.0.is_empty() || self.is_hashed() {
            return self.0 == stored;
        }
        (hashing != Hashing::Scram && self.md5(role) == stored)
            || (hashing != Hashing::Md5 && self.scram_like(stored).is_some_and(|own| own == stored))
    }

    /// The statements that set it, within a transaction. `alter` is `ALTER ROLE name`.
    pub fn statements(&self, alter: &str, role: &str, hashing: Hashing) -> Result<String> {
        let set = |text: &str| format!("{alter} PASSWORD {};", literal(text));
        Ok(match hashing {
            _ if self.0.is_empty() => format!("{alter} PASSWORD NULL;"),
            _ if self.is_hashed() => set(&self.0),
            Hashing::ByServer => set(&self.0),
            Hashing::Md5 => set(&self.md5(role)),
            Hashing::Scram if self.0.is_ascii() => set(&self.scram(&random_salt()?, SCRAM_ROUNDS)),
            // Such text must be normalised first, and the server has the tables for that.
            Hashing::Scram => format!("SET LOCAL password_encryption = 'scram-sha-256'; {}", set(&self.0)),
        })
    }

    fn md5(&self, role: &str) -> String {
        format!("md5{}", Algorithm::Md5.hex(format!("{}{role}", self.0)))
    }

    fn scram_like(&self, stored: &str) -> Option<String> {
        let (rounds, rest) = stored.strip_prefix(SCRAM_PREFIX)?.split_once(':')?;
        let rounds = rounds.parse().ok().filter(|rounds| *rounds <= MOST_SCRAM_ROUNDS)?;
        Some(self.scram(&base64::decode(rest.split_once('$')?.0).ok()?, rounds))
    }

    /// RFC 5802's verifier.
    fn scram(&self, salt: &[u8], rounds: u32) -> String {
        let sha256 = Algorithm::Sha256;
        let mut block = sha256.hmac(self.0.as_bytes(), &[salt, &1u32.to_be_bytes()].concat());
        let mut salted = block.clone();
        for _ in 1..rounds {
            block = sha256.hmac(self.0.as_bytes(), &block);
            salted.iter_mut().zip(&block).for_each(|(sum, byte)| *sum ^= byte);
        }
        let stored_key = base64::encode(sha256.digest(&sha256.hmac(&salted, b"Client Key")));
        let server_key = base64::encode(sha256.hmac(&salted, b"Server Key"));
        format!("{SCRAM_PREFIX}{rounds}:{}${stored_key}:{server_key}", base64::encode(salt))
    }
}

fn random_salt() -> Result<[u8; 16]> {
    let mut salt = [0; 16];
    let filled = std::fs::File::open("/dev/urandom").and_then(|mut source| source.read_exact(&mut salt));
    filled.map(|()| salt).map_err(|cause| Error::io("Cannot read /dev/urandom", cause))
}
