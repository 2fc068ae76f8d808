//! RSA as Salt uses it. The TLS library offers neither of Salt's digests, nor X9.31.

use std::path::Path;

use brine_config::Config;
use brine_host::read_regular;
use brine_protocol::PublicKey;
use brine_value::{Error, ErrorKind, Result, bail};
use rsa::hazmat::rsa_encrypt;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::{DecodePrivateKey, DecodePublicKey};
use rsa::rand_core::{TryCryptoRng, TryRng};
use rsa::traits::PublicKeyParts;
use rsa::{BoxedUint, hazmat};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use sha1::Sha1;
use sha2::Sha224;

use crate::pem;

/// The digest under OAEP or PKCS#1 v1.5.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Digest {
    #[default]
    Sha1,
    Sha224,
}

impl Digest {
    pub fn encryption_name(self) -> &'static str {
        match self {
            Self::Sha1 => "OAEP-SHA1",
            Self::Sha224 => "OAEP-SHA224",
        }
    }

    pub fn signing_name(self) -> &'static str {
        match self {
            Self::Sha1 => "PKCS1v15-SHA1",
            Self::Sha224 => "PKCS1v15-SHA224",
        }
    }

    pub fn for_encryption(name: &str) -> Option<Self> {
        [Self::Sha1, Self::Sha224].into_iter().find(|digest| digest.encryption_name() == name)
    }

    pub fn for_signing(name: &str) -> Option<Self> {
        [Self::Sha1, Self::Sha224].into_iter().find(|digest| digest.signing_name() == name)
    }

    /// The master's `publish_signing_algorithm`.
    pub fn for_publishing(config: &Config) -> Result<Self> {
        let name = config.text("publish_signing_algorithm").unwrap_or_default();
        let Some(digest) = Self::for_signing(&name) else {
            bail!(Config, "The publish_signing_algorithm '{name}' is not known");
        };
        Ok(digest)
    }
}

/// Each operation takes milliseconds, so it does not belong on a thread that serves sockets.
pub struct RsaPrivate(rsa::PrivateKey);

impl RsaPrivate {
    /// The private half of [`Identity::of`](crate::Identity::of), which must have been called.
    pub fn of(config: &Config) -> Result<Self> {
        Self::load(&config.path("pki_dir").join(format!("{}.pem", config.role().name())))
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&read_regular(path)?).ok_or_else(|| pem::unusable_private_key(path))
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        match PrivateKeyDer::from_pem_slice(pem::without_mark(text)).ok()? {
            PrivateKeyDer::Pkcs1(der) => rsa::PrivateKey::from_pkcs1_der(der.secret_pkcs1_der()).ok(),
            PrivateKeyDer::Pkcs8(der) => rsa::PrivateKey::from_pkcs8_der(der.secret_pkcs8_der()).ok(),
            _ => None,
        }
        .map(Self)
    }

    pub fn decrypt(&self, digest: Digest, ciphertext: &[u8]) -> Result<Vec<u8>> {
        match digest {
            Digest::Sha1 => self.0.oaep_decrypt::<Sha1>(ciphertext),
            Digest::Sha224 => self.0.oaep_decrypt::<Sha224>(ciphertext),
        }
        .map_err(failed("decrypt"))
    }

    pub fn sign(&self, digest: Digest, message: &[u8]) -> Result<Vec<u8>> {
        match digest {
            Digest::Sha1 => self.0.pkcs1v15_sign::<Sha1>(message),
            Digest::Sha224 => self.0.pkcs1v15_sign::<Sha224>(message),
        }
        .map_err(failed("sign"))
    }

    /// ANSI X9.31 over the message itself, with no digest. The same message gives the same signature.
    pub fn sign_x931(&self, message: &[u8]) -> Result<Vec<u8>> {
        let block = x931_block(&self.0, message).ok_or(rsa::Error::MessageTooLong).map_err(failed("sign"))?;
        let signature = hazmat::rsa_decrypt_and_check(&self.0, Some(&mut SystemRandom), &block);
        let signature = signature.map_err(failed("sign"))?;
        let bytes = self.0.n().wrapping_sub(&signature).min(signature).to_be_bytes();
        Ok(bytes[bytes.len() - self.0.size()..].to_vec())
    }
}

pub struct RsaPublic(rsa::PublicKey);

impl RsaPublic {
    pub fn new(key: &PublicKey) -> Result<Self> {
        let Ok(key) = rsa::PublicKey::from_public_key_der(key.der()) else {
            bail!(Value, "The public key is not an RSA key of 1024 to 8192 bits");
        };
        Ok(Self(key))
    }

    pub fn encrypt(&self, digest: Digest, message: &[u8]) -> Result<Vec<u8>> {
        match digest {
            Digest::Sha1 => self.0.oaep_encrypt::<Sha1>(message),
            Digest::Sha224 => self.0.oaep_encrypt::<Sha224>(message),
        }
        .map_err(failed("encrypt"))
    }

    pub fn verifies(&self, digest: Digest, message: &[u8], signature: &[u8]) -> bool {
        match digest {
            Digest::Sha1 => self.0.pkcs1v15_verify::<Sha1>(message, signature).is_ok(),
            Digest::Sha224 => self.0.pkcs1v15_verify::<Sha224>(message, signature).is_ok(),
        }
    }

    pub fn verifies_x931(&self, message: &[u8], signature: &[u8]) -> bool {
        let signature = BoxedUint::from_be_slice(signature, self.0.n_bits_precision()).ok();
        let signature = signature.filter(|signature| signature < self.0.n().as_ref());
        let opened = signature.and_then(|signature| rsa_encrypt(&self.0, &signature).ok());
        let (Some(opened), Some(block)) = (opened, x931_block(&self.0, message)) else { return false };
        opened == block || self.0.n().wrapping_sub(&opened) == block
    }
}

fn x931_block(key: &impl PublicKeyParts, message: &[u8]) -> Option<BoxedUint> {
    let padding = vec![0xbb; key.size().checked_sub(message.len() + 3)?];
    let block = [&[0x6b], &padding[..], &[0xba], message, &[0xcc]].concat();
    BoxedUint::from_be_slice(&block, key.n_bits_precision()).ok()
}

fn failed(action: &'static str) -> impl Fn(rsa::Error) -> Error {
    move |cause| Error::new(ErrorKind::Value, format!("Cannot {action} with an RSA key: {cause}"))
}

/// Blinds a private operation.
struct SystemRandom;

impl TryRng for SystemRandom {
    type Error = aws_lc_rs::error::Unspecified;

    fn try_next_u32(&mut self) -> std::result::Result<u32, Self::Error> {
        self.try_next_u64().map(|number| number as u32)
    }

    fn try_next_u64(&mut self) -> std::result::Result<u64, Self::Error> {
        let mut bytes = [0; 8];
        self.try_fill_bytes(&mut bytes).map(|()| u64::from_ne_bytes(bytes))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> std::result::Result<(), Self::Error> {
        aws_lc_rs::rand::fill(bytes)
    }
}

impl TryCryptoRng for SystemRandom {}
