//! Private keys: making them, reading their several formats, and writing PKCS #8.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair as RsaKeyPair, KeySize};
use aws_lc_rs::signature::{self, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair, KeyPair};
use brine_runtime::prelude::*;
use yasna::tags::{TAG_INTEGER, TAG_OCTETSTRING, TAG_SEQUENCE};

use crate::der::Der;
use crate::encryption;
use crate::public_key::{ELLIPTIC, Kind, PublicKey};
use crate::source::{Encoded, Encoding, Loaded, Source};

pub struct PrivateKey {
    pub kind: Kind,
    pub public: PublicKey,
    pub pkcs8: Der,
}

/// What came of looking for a private key.
pub enum Opened {
    Key(PrivateKey),
    /// A passphrase was given, and the key needed none.
    Unencrypted(PrivateKey),
    NeedsPassphrase,
    WrongPassphrase,
    NoKey,
}

/// The size that a key of this algorithm has if none is asked for.
pub fn default_size(algo: &str) -> Option<u64> {
    match algo {
        "rsa" => Some(2048),
        "ec" => Some(256),
        _ => None,
    }
}

/// A kind and size of key that can be made.
pub enum Recipe {
    Rsa(KeySize),
    Elliptic(Kind),
    Ed25519,
}

impl Recipe {
    pub fn new(algo: &str, size: Option<u64>) -> Result<Self> {
        Ok(match (algo, size.filter(|&size| size > 0).or(default_size(algo))) {
            ("rsa", Some(2048)) => Self::Rsa(KeySize::Rsa2048),
            ("rsa", Some(3072)) => Self::Rsa(KeySize::Rsa3072),
            ("rsa", Some(4096)) => Self::Rsa(KeySize::Rsa4096),
            ("rsa", _) => bail!(Invocation, "RSA key size must be either 2048, 3072 or 4096 bits."),
            ("ec", Some(256)) => Self::Elliptic(Kind::P256),
            ("ec", Some(384)) => Self::Elliptic(Kind::P384),
            ("ec", Some(521)) => Self::Elliptic(Kind::P521),
            ("ec", _) => bail!(Invocation, "EC key size must be either 256, 384, 521 bits."),
            ("ed25519", _) => Self::Ed25519,
            ("ed448", _) => bail!(Invocation, "Brine cannot make ed448 keys"),
            _ => bail!(
                Invocation,
                "Invalid algorithm specified for generating private key: {algo}. Valid: rsa, ec, ed25519, ed448"
            ),
        })
    }

    pub fn generate(self) -> Result<PrivateKey> {
        let pkcs8 = || match self {
            Self::Rsa(size) => Der::parse(RsaKeyPair::generate(size).ok()?.as_der().ok()?.as_ref()),
            Self::Elliptic(kind) => {
                Der::parse(EcdsaKeyPair::generate(curve(kind)?).ok()?.to_pkcs8v1().ok()?.as_ref())
            }
            Self::Ed25519 => Der::parse(Ed25519KeyPair::generate().ok()?.to_pkcs8v1().ok()?.as_ref()),
        };
        pkcs8()
            .and_then(PrivateKey::from_pkcs8)
            .ok_or_else(|| Error::new(ErrorKind::Execution, "Cannot make a key"))
    }
}

pub fn curve(kind: Kind) -> Option<&'static EcdsaSigningAlgorithm> {
    match kind {
        Kind::P256 => Some(&signature::ECDSA_P256_SHA256_ASN1_SIGNING),
        Kind::P384 => Some(&signature::ECDSA_P384_SHA384_ASN1_SIGNING),
        Kind::P521 => Some(&signature::ECDSA_P521_SHA512_ASN1_SIGNING),
        _ => None,
    }
}

impl PrivateKey {
    pub fn load(source: &Source, passphrase: Option<&str>) -> Result<Self> {
        let loaded = source.load()?;
        Self::open(&loaded, passphrase)?.into_key(&loaded)
    }

    /// Fails only for a key that Brine cannot use, which must not be taken for no key at all.
    pub fn open(loaded: &Loaded, passphrase: Option<&str>) -> Result<Opened> {
        let block = match loaded {
            Loaded::Pem(blocks) => blocks.iter().find(|block| block.is_private_key()),
            Loaded::Binary(_) => None,
        };
        let stored = loaded.first("PRIVATE KEY");
        let decrypted = match (block.filter(|block| !block.headers.is_empty()), &stored, passphrase) {
            (Some(block), _, Some(passphrase)) => encryption::decrypt_traditional(block, passphrase)?,
            (Some(_), _, None) => return Ok(Opened::NeedsPassphrase),
            (None, Some(der), Some(passphrase)) if encryption::is_encrypted(der) => {
                encryption::decrypt(der, passphrase)?
            }
            (None, Some(der), None) if encryption::is_encrypted(der) => return Ok(Opened::NeedsPassphrase),
            _ => {
                let found = if passphrase.is_some() { Opened::Unencrypted } else { Opened::Key };
                return Ok(Self::read(stored)?.map_or(Opened::NoKey, found));
            }
        };
        Ok(Self::read(decrypted)?.map_or(Opened::WrongPassphrase, Opened::Key))
    }

    fn read(der: Option<Der>) -> Result<Option<Self>> {
        match der.and_then(as_pkcs8).map(Self::from_pkcs8) {
            Some(None) => bail!(
                Execution,
                "The private key is damaged, or is not one of RSA, Ed25519 and EC on P-256, P-384 or P-521"
            ),
            key => Ok(key.flatten()),
        }
    }

    fn from_pkcs8(pkcs8: Der) -> Option<Self> {
        let (kind, bytes) = (Kind::parse(&pkcs8.child(1)?)?, pkcs8.encode());
        let public = match kind {
            // Read directly, so that a key too small to sign with is still known for what it is.
            Kind::Rsa => {
                Der::sequence(Der::parse(pkcs8.child(2)?.contents())?.children()?.get(1..3)?.to_vec())
                    .encode()
            }
            Kind::Ed25519 => {
                Ed25519KeyPair::from_pkcs8_maybe_unchecked(&bytes).ok()?.public_key().as_ref().into()
            }
            _ => EcdsaKeyPair::from_pkcs8(curve(kind)?, &bytes).ok()?.public_key().as_ref().into(),
        };
        Some(Self { kind, public: PublicKey::new(kind, public), pkcs8 })
    }

    pub fn encode(&self, encoding: Encoding, passphrase: Option<&str>) -> Result<Encoded> {
        Ok(match passphrase {
            Some("") => bail!(Invocation, "The passphrase of a private key cannot be empty"),
            Some(passphrase) => {
                encoding.write("ENCRYPTED PRIVATE KEY", &encryption::encrypt(&self.pkcs8, passphrase)?)
            }
            None => encoding.write("PRIVATE KEY", &self.pkcs8),
        })
    }
}

/// Wraps a key in the formats of PKCS #1 and SEC 1. `None` if it is no private key.
fn as_pkcs8(der: Der) -> Option<Der> {
    let fields = der.children()?;
    let algorithm = match fields.iter().map(Der::tag).collect::<Vec<_>>()[..] {
        [TAG_INTEGER, TAG_SEQUENCE, TAG_OCTETSTRING, ..] => return Some(der),
        [TAG_INTEGER, TAG_INTEGER, TAG_INTEGER, ..] if fields.len() >= 9 => Kind::Rsa.algorithm(),
        [TAG_INTEGER, TAG_OCTETSTRING, ..] => Der::sequence([Der::oid(ELLIPTIC), der.field(0)?.child(0)?]),
        _ => return None,
    };
    Some(Der::sequence([Der::integer(0), algorithm, Der::octets(der.encode())]))
}

impl Opened {
    pub fn into_key(self, loaded: &Loaded) -> Result<PrivateKey> {
        let sentence = match (self, loaded) {
            (Self::Key(key), _) => return Ok(key),
            (Self::Unencrypted(_), _) => "Private key is unencrypted. Please remove the password.",
            (Self::NeedsPassphrase, _) => "Private key is encrypted. Please provide a password.",
            (Self::WrongPassphrase, _) => "Bad decrypt - is the password correct?",
            (Self::NoKey, Loaded::Pem(_)) => "Could not load PEM-encoded private key",
            (Self::NoKey, Loaded::Binary(_)) => {
                "Could not deserialize binary data, neither as DER nor PKCS#12."
            }
        };
        Err(Error::new(ErrorKind::Invocation, sentence))
    }
}
