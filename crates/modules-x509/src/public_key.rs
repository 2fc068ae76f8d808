//! Public keys, and the kinds of key that there are.

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;

use crate::der::Der;
use crate::pem::Block;
use crate::source::{Loaded, Source};

const RSA: &str = "1.2.840.113549.1.1.1";
pub const ELLIPTIC: &str = "1.2.840.10045.2.1";
pub const ED25519: &str = "1.3.101.112";
const ED448: &str = "1.3.101.113";
const LABEL: &str = "PUBLIC KEY";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Rsa,
    P256,
    P384,
    P521,
    Ed25519,
    Ed448,
}

impl Kind {
    pub fn parse(algorithm: &Der) -> Option<Self> {
        let all = [Self::Rsa, Self::P256, Self::P384, Self::P521, Self::Ed25519, Self::Ed448];
        all.into_iter().find(|kind| kind.algorithm() == *algorithm)
    }

    pub fn algorithm(self) -> Der {
        Der::sequence(match self {
            Self::Rsa => vec![Der::oid(RSA), Der::null()],
            Self::P256 => vec![Der::oid(ELLIPTIC), Der::oid("1.2.840.10045.3.1.7")],
            Self::P384 => vec![Der::oid(ELLIPTIC), Der::oid("1.3.132.0.34")],
            Self::P521 => vec![Der::oid(ELLIPTIC), Der::oid("1.3.132.0.35")],
            Self::Ed25519 => vec![Der::oid(ED25519)],
            Self::Ed448 => vec![Der::oid(ED448)],
        })
    }

    /// As in the argument `algo`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rsa => "rsa",
            Self::P256 | Self::P384 | Self::P521 => "ec",
            Self::Ed25519 => "ed25519",
            Self::Ed448 => "ed448",
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct PublicKey {
    algorithm: Der,
    pub bytes: Vec<u8>,
}

impl PublicKey {
    pub fn new(kind: Kind, bytes: impl Into<Vec<u8>>) -> Self {
        Self { algorithm: kind.algorithm(), bytes: bytes.into() }
    }

    pub fn parse(der: &Der) -> Option<Self> {
        let [algorithm, bits] = der.fields().filter(|[_, bits]| bits.tag() == yasna::tags::TAG_BITSTRING)?;
        Some(Self { algorithm, bytes: bits.as_bits()?.into() })
    }

    pub fn find(loaded: &Loaded) -> Option<Self> {
        let der = loaded.first(LABEL)?;
        let is_bare_rsa =
            || der.fields().is_some_and(|[modulus, _]| modulus.tag() == yasna::tags::TAG_INTEGER);
        Self::parse(&der).or_else(|| is_bare_rsa().then(|| Self::new(Kind::Rsa, der.encode())))
    }

    pub fn load(source: &Source) -> Result<Self> {
        let loaded = source.load()?;
        Self::find(&loaded).ok_or_else(|| loaded.lacks("public key"))
    }

    pub fn to_der(&self) -> Der {
        Der::sequence([self.algorithm.clone(), Der::bits(&self.bytes)])
    }

    pub fn to_pem(&self) -> String {
        Block::new(LABEL, &self.to_der()).to_string()
    }

    pub fn kind(&self) -> Option<Kind> {
        Kind::parse(&self.algorithm)
    }

    pub fn size(&self) -> Option<u64> {
        match self.kind()? {
            Kind::Rsa => Some(Der::parse(&self.bytes)?.child(0)?.as_integer().bits()),
            Kind::P256 => Some(256),
            Kind::P384 => Some(384),
            Kind::P521 => Some(521),
            Kind::Ed25519 | Kind::Ed448 => None,
        }
    }

    pub fn identifier(&self) -> Vec<u8> {
        Algorithm::Sha1.digest(&self.bytes)
    }

    pub fn describe(&self) -> Dict {
        dict! { "key_size" => self.size(), "key_type" => self.kind().map(Kind::name) }
    }
}
