//! The signature around a certificate, a request or a revocation list.

use aws_lc_rs::digest;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{
    self as lc, EcdsaKeyPair, Ed25519KeyPair, RsaEncoding, RsaKeyPair, UnparsedPublicKey,
    VerificationAlgorithm,
};
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm::{self, Md5, Sha1, Sha224, Sha256, Sha384, Sha512};

use crate::der::Der;
use crate::private_key::{PrivateKey, curve};
use crate::public_key::{ED25519, Kind, PublicKey};

const DIGESTS: &str =
    "sha1, sha224, sha256, sha384, sha512, sha512_224, sha512_256, sha3_224, sha3_256, sha3_384, sha3_512";
const RSA_PSS: &str = "1.2.840.113549.1.1.10";

/// The identifier, the name, the kind of key and the digest.
const SCHEMES: [(&str, &str, &str, Option<Algorithm>); 14] = [
    ("1.2.840.113549.1.1.4", "md5WithRSAEncryption", "rsa", Some(Md5)),
    ("1.2.840.113549.1.1.5", "sha1WithRSAEncryption", "rsa", Some(Sha1)),
    ("1.2.840.113549.1.1.14", "sha224WithRSAEncryption", "rsa", Some(Sha224)),
    ("1.2.840.113549.1.1.11", "sha256WithRSAEncryption", "rsa", Some(Sha256)),
    ("1.2.840.113549.1.1.12", "sha384WithRSAEncryption", "rsa", Some(Sha384)),
    ("1.2.840.113549.1.1.13", "sha512WithRSAEncryption", "rsa", Some(Sha512)),
    (RSA_PSS, "rsassaPss", "rsa", None),
    ("1.2.840.10045.4.1", "ecdsa-with-SHA1", "ec", Some(Sha1)),
    ("1.2.840.10045.4.3.1", "ecdsa-with-SHA224", "ec", Some(Sha224)),
    ("1.2.840.10045.4.3.2", "ecdsa-with-SHA256", "ec", Some(Sha256)),
    ("1.2.840.10045.4.3.3", "ecdsa-with-SHA384", "ec", Some(Sha384)),
    ("1.2.840.10045.4.3.4", "ecdsa-with-SHA512", "ec", Some(Sha512)),
    (ED25519, "ed25519", "ed25519", None),
    ("1.3.101.113", "ed448", "ed448", None),
];

pub fn read_digest(name: &str) -> Result<Algorithm> {
    let lower = name.to_lowercase();
    if !DIGESTS.split(", ").any(|known| known == lower) {
        bail!(Execution, "Invalid value '{name}' for digest. Valid: {DIGESTS}");
    }
    match Algorithm::from_name(&lower) {
        Some(digest @ (Sha256 | Sha384 | Sha512)) => Ok(digest),
        _ => bail!(Execution, "Brine cannot sign with the digest {name}; use sha256, sha384 or sha512"),
    }
}

pub struct Signer<'a> {
    pub key: &'a PrivateKey,
    pub digest: Algorithm,
}

impl Signer<'_> {
    pub fn algorithm(&self) -> Der {
        let scheme = SCHEMES
            .iter()
            .find(|(.., kind, digest)| *kind == self.key.kind.name() && *digest == Some(self.digest));
        let oid = Der::oid(scheme.map_or(ED25519, |(oid, ..)| oid));
        Der::record([Some(oid), (self.key.kind == Kind::Rsa).then(Der::null)])
    }

    pub fn sign(&self, body: Der) -> Result<Der> {
        let Some(signature) = self.signature(&body.encode()) else {
            bail!(Execution, "Cannot sign with this key; an RSA key must have from 2048 to 8192 bits");
        };
        Ok(Der::sequence([body, self.algorithm(), Der::bits(&signature)]))
    }

    fn signature(&self, message: &[u8]) -> Option<Vec<u8>> {
        let pkcs8 = self.key.pkcs8.encode();
        let native = match self.key.kind {
            Kind::Rsa => return self.rsa_signature(&RsaKeyPair::from_pkcs8(&pkcs8).ok()?, message),
            Kind::Ed25519 => {
                return Some(
                    Ed25519KeyPair::from_pkcs8_maybe_unchecked(&pkcs8).ok()?.sign(message).as_ref().into(),
                );
            }
            Kind::P256 => &digest::SHA256,
            Kind::P384 => &digest::SHA384,
            Kind::P521 | Kind::Ed448 => &digest::SHA512,
        };
        // The library pairs each curve with one digest. ECDSA takes a digest's leftmost bits as a number, so
        // another is cut to that length, or has zeros put before it.
        let mut hash = self.digest.digest(message);
        hash.truncate(native.output_len());
        let fitted = [vec![0; native.output_len() - hash.len()], hash].concat();
        let pair = EcdsaKeyPair::from_pkcs8(curve(self.key.kind)?, &pkcs8).ok()?;
        Some(pair.sign_digest(&digest::Digest::import_less_safe(&fitted, native).ok()?).ok()?.as_ref().into())
    }

    fn rsa_signature(&self, pair: &RsaKeyPair, message: &[u8]) -> Option<Vec<u8>> {
        let padding: &'static dyn RsaEncoding = match self.digest {
            Sha384 => &lc::RSA_PKCS1_SHA384,
            Sha512 => &lc::RSA_PKCS1_SHA512,
            _ => &lc::RSA_PKCS1_SHA256,
        };
        let mut signature = vec![0; pair.public_modulus_len()];
        pair.sign(padding, &SystemRandom::new(), message, &mut signature).ok()?;
        Some(signature)
    }
}

#[derive(Clone)]
pub struct Signed {
    pub whole: Der,
    pub body: Der,
    scheme: String,
    parameters: Option<Der>,
    signature: Vec<u8>,
}

impl Signed {
    pub fn parse(whole: &Der) -> Option<Self> {
        let [body, algorithm, signature] = whole.fields()?;
        let (scheme, parameters) = (algorithm.child(0)?.as_oid()?, algorithm.child(1));
        Some(Self { whole: whole.clone(), body, scheme, parameters, signature: signature.as_bits()?.into() })
    }

    pub fn scheme_name(&self) -> &str {
        SCHEMES.iter().find(|(oid, ..)| *oid == self.scheme).map_or("Unknown OID", |(_, name, ..)| name)
    }

    fn digest(&self) -> Option<Algorithm> {
        if self.scheme != RSA_PSS {
            return SCHEMES.iter().find(|(oid, ..)| *oid == self.scheme)?.3;
        }
        match self.parameters.as_ref()?.field(0)?.child(0)?.child(0)?.as_oid()?.as_str() {
            "2.16.840.1.101.3.4.2.1" => Some(Sha256),
            "2.16.840.1.101.3.4.2.2" => Some(Sha384),
            "2.16.840.1.101.3.4.2.3" => Some(Sha512),
            _ => None,
        }
    }

    pub fn has_other_digest_than(&self, wanted: Algorithm) -> bool {
        self.digest().is_some_and(|digest| digest != wanted)
    }

    pub fn is_by(&self, key: &PublicKey) -> Result<bool> {
        let needed = SCHEMES.iter().find(|(oid, ..)| *oid == self.scheme).map(|(_, _, kind, _)| *kind);
        if needed.zip(key.kind()).is_some_and(|(needed, kind)| needed != kind.name()) {
            return Ok(false);
        }
        let Some(verifier) = needed.and(key.kind()).and_then(|kind| self.verifier(kind)) else {
            bail!(
                Execution,
                "Brine cannot check a signature of the kind {} with this key",
                self.scheme_name()
            );
        };
        Ok(UnparsedPublicKey::new(verifier, &key.bytes).verify(&self.body.encode(), &self.signature).is_ok())
    }

    fn verifier(&self, kind: Kind) -> Option<&'static dyn VerificationAlgorithm> {
        let is_pss = self.scheme == RSA_PSS;
        Some(match (kind, self.digest()) {
            (Kind::Rsa, Some(Sha256)) if is_pss => &lc::RSA_PSS_2048_8192_SHA256,
            (Kind::Rsa, Some(Sha384)) if is_pss => &lc::RSA_PSS_2048_8192_SHA384,
            (Kind::Rsa, Some(Sha512)) if is_pss => &lc::RSA_PSS_2048_8192_SHA512,
            (Kind::Rsa, Some(Sha1)) => &lc::RSA_PKCS1_1024_8192_SHA1_FOR_LEGACY_USE_ONLY,
            (Kind::Rsa, Some(Sha256)) => &lc::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY,
            (Kind::Rsa, Some(Sha384)) => &lc::RSA_PKCS1_2048_8192_SHA384,
            (Kind::Rsa, Some(Sha512)) => &lc::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY,
            (Kind::P256, Some(Sha1)) => &lc::ECDSA_P256_SHA1_ASN1,
            (Kind::P256, Some(Sha256)) => &lc::ECDSA_P256_SHA256_ASN1,
            (Kind::P256, Some(Sha384)) => &lc::ECDSA_P256_SHA384_ASN1,
            (Kind::P256, Some(Sha512)) => &lc::ECDSA_P256_SHA512_ASN1,
            (Kind::P384, Some(Sha256)) => &lc::ECDSA_P384_SHA256_ASN1,
            (Kind::P384, Some(Sha384)) => &lc::ECDSA_P384_SHA384_ASN1,
            (Kind::P384, Some(Sha512)) => &lc::ECDSA_P384_SHA512_ASN1,
            (Kind::P521, Some(Sha256)) => &lc::ECDSA_P521_SHA256_ASN1,
            (Kind::P521, Some(Sha384)) => &lc::ECDSA_P521_SHA384_ASN1,
            (Kind::P521, Some(Sha512)) => &lc::ECDSA_P521_SHA512_ASN1,
            (Kind::Ed25519, _) => &lc::ED25519,
            _ => return None,
        })
    }
}
