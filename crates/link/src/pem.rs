//! Keys as Salt writes them, and its fingerprints.

use std::path::Path;

use brine_config::Config;
use brine_protocol::PublicKey;
use brine_value::{Error, ErrorKind, Result};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;

pub fn encode_public(key: &PublicKey) -> String {
    key.pem()
}

pub fn decode_public(text: &[u8]) -> Option<PublicKey> {
    SubjectPublicKeyInfoDer::from_pem_slice(without_mark(text)).ok().map(|der| PublicKey::from_der(&der))
}

/// Without the byte order mark that some editors add.
pub fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

pub(crate) fn unusable_private_key(path: &Path) -> Error {
    Error::new(ErrorKind::Config, format!("{} is not a usable private key", path.display()))
        .with_hint("it must be an RSA key of at least 2048 bits, in PEM, with no passphrase")
}

/// The fingerprint of a key, by the `hash_type` setting.
pub fn fingerprint(key: &PublicKey, config: &Config) -> Result<String> {
    brine_protocol::fingerprint(encode_public(key).as_bytes(), &config.text("hash_type").unwrap_or_default())
}
