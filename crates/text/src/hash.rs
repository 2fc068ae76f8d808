//! Digests and HMAC, by the names that Python's `hashlib` gives them.

use std::io::{self, Read};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

/// Evaluates `$body` with `$hasher` as the type that implements the algorithm.
macro_rules! with_hasher {
    ($algorithm:expr, $hasher:ident => $body:expr) => {
        with_hasher!($algorithm, $hasher => $body; Md5 md5, Sha1 sha1, Sha224 sha2, Sha256 sha2, Sha384 sha2, Sha512 sha2)
    };
    ($algorithm:expr, $hasher:ident => $body:expr; $($name:ident $library:ident),*) => {
        match $algorithm {
            $(Algorithm::$name => {
                type $hasher = $library::$name;
                $body
            })*
        }
    };
}

impl Algorithm {
    pub const ALL: [Self; 6] =
        [Self::Md5, Self::Sha1, Self::Sha224, Self::Sha256, Self::Sha384, Self::Sha512];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|algorithm| algorithm.name().eq_ignore_ascii_case(name))
    }

    /// The algorithm whose digests have this many hexadecimal digits.
    pub fn from_hex_length(length: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|algorithm| algorithm.hex_length() == length)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha224 => "sha224",
            Self::Sha256 => "sha256",
            Self::Sha384 => "sha384",
            Self::Sha512 => "sha512",
        }
    }

    pub fn hex_length(self) -> usize {
        2 * with_hasher!(self, Hasher => Hasher::output_size())
    }

    pub fn digest(self, bytes: &[u8]) -> Vec<u8> {
        with_hasher!(self, Hasher => Hasher::digest(bytes).to_vec())
    }

    pub fn hex(self, bytes: impl AsRef<[u8]>) -> String {
        hex::encode(self.digest(bytes.as_ref()))
    }

    /// The digest of all that `reader` gives, in constant memory.
    pub fn hex_of_reader(self, mut reader: impl Read) -> io::Result<String> {
        self.digest_of_reader(&mut reader).map(hex::encode)
    }

    fn digest_of_reader(self, reader: &mut dyn Read) -> io::Result<Vec<u8>> {
        with_hasher!(self, Hasher => {
            let mut hasher = Hasher::new();
            each_block(reader, &mut |block| hasher.update(block))?;
            Ok(hasher.finalize().to_vec())
        })
    }

    pub fn hmac(self, key: &[u8], message: &[u8]) -> Vec<u8> {
        with_hasher!(self, Hasher => {
            let signer = Hmac::<Hasher>::new_from_slice(key).expect("HMAC takes a key of any length");
            signer.chain_update(message).finalize().into_bytes().to_vec()
        })
    }

    /// As [`Self::hmac_matches`], for a signature in canonical base64.
    pub fn hmac_matches_base64(self, key: &[u8], message: &[u8], encoded: &[u8]) -> bool {
        let signature = crate::base64::decode(encoded).unwrap_or_default();
        crate::base64::encode(&signature).as_bytes() == encoded && self.hmac_matches(key, message, &signature)
    }

    /// Checks an HMAC in constant time.
    pub fn hmac_matches(self, key: &[u8], message: &[u8], signature: &[u8]) -> bool {
        with_hasher!(self, Hasher => {
            Hmac::<Hasher>::new_from_slice(key)
                .is_ok_and(|signer| signer.chain_update(message).verify_slice(signature).is_ok())
        })
    }
}

/// Bytes as lowercase hexadecimal digits.
pub fn to_hex(bytes: &[u8]) -> String {
    hex::encode(bytes)
}

/// `0a:1b`, as fingerprints and hardware addresses are shown.
pub fn to_colon_hex(bytes: &[u8]) -> String {
    bytes.chunks(1).map(hex::encode).collect::<Vec<_>>().join(":")
}

/// The bytes that hexadecimal digits stand for.
pub fn from_hex(digits: &str) -> Option<Vec<u8>> {
    hex::decode(digits).ok()
}

fn each_block(reader: &mut dyn Read, consume: &mut dyn FnMut(&[u8])) -> io::Result<()> {
    let mut block = [0; 32 << 10];
    loop {
        match reader.read(&mut block) {
            Ok(0) => return Ok(()),
            Ok(length) => consume(&block[..length]),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}
