//! Private keys under a passphrase: PBES2 of PKCS #5, and for reading OpenSSL's traditional format too.

use std::num::NonZeroU32;

use aws_lc_rs::cipher::{
    self, DecryptionContext, EncryptionContext, PaddedBlockDecryptingKey, PaddedBlockEncryptingKey,
    UnboundCipherKey,
};
use aws_lc_rs::iv::FixedLength;
use aws_lc_rs::pbkdf2;
use brine_runtime::prelude::*;
use brine_text::hash::{self, Algorithm};
use brine_text::random::secure_bytes;
use yasna::tags::{TAG_OCTETSTRING, TAG_SEQUENCE};

use crate::der::Der;
use crate::pem::Block;

const PBES2: &str = "1.2.840.113549.1.5.13";
const PBKDF2: &str = "1.2.840.113549.1.5.12";
const HMAC_SHA256: &str = "1.2.840.113549.2.9";
const ROUNDS: u32 = 100_000;
const MAX_ROUNDS: u32 = 10_000_000;

struct Cipher {
    name: &'static str,
    oid: &'static str,
    algorithm: &'static cipher::Algorithm,
    key_length: usize,
}

static CIPHERS: [Cipher; 3] = [
    Cipher {
        name: "AES-256-CBC",
        oid: "2.16.840.1.101.3.4.1.42",
        algorithm: &cipher::AES_256,
        key_length: 32,
    },
    Cipher {
        name: "AES-192-CBC",
        oid: "2.16.840.1.101.3.4.1.22",
        algorithm: &cipher::AES_192,
        key_length: 24,
    },
    Cipher {
        name: "AES-128-CBC",
        oid: "2.16.840.1.101.3.4.1.2",
        algorithm: &cipher::AES_128,
        key_length: 16,
    },
];

impl Cipher {
    fn key(&self, material: &[u8]) -> Option<UnboundCipherKey> {
        UnboundCipherKey::new(self.algorithm, material.get(..self.key_length)?).ok()
    }

    fn encrypt(&self, material: &[u8], vector: &[u8], mut data: Vec<u8>) -> Option<Vec<u8>> {
        let context = EncryptionContext::Iv128(FixedLength::try_from(vector).ok()?);
        PaddedBlockEncryptingKey::cbc_pkcs7(self.key(material)?)
            .ok()?
            .less_safe_encrypt(&mut data, context)
            .ok()?;
        Some(data)
    }

    fn decrypt(&self, material: &[u8], vector: &[u8], mut data: Vec<u8>) -> Option<Der> {
        let context = DecryptionContext::Iv128(FixedLength::try_from(vector).ok()?);
        Der::parse(
            PaddedBlockDecryptingKey::cbc_pkcs7(self.key(material)?)
                .ok()?
                .decrypt(&mut data, context)
                .ok()?,
        )
    }
}

fn derive(function: pbkdf2::Algorithm, rounds: u32, salt: &[u8], passphrase: &str) -> Option<[u8; 32]> {
    let mut material = [0; 32];
    pbkdf2::derive(function, NonZeroU32::new(rounds)?, salt, passphrase.as_bytes(), &mut material);
    Some(material)
}

fn unsupported() -> Error {
    Error::new(ErrorKind::Execution, "The private key is encrypted in a way that Brine cannot read")
        .with_hint("encrypt it again with `openssl pkcs8 -topk8 -v2 aes-256-cbc`")
}

pub fn is_encrypted(der: &Der) -> bool {
    der.fields().is_some_and(|[scheme, data]| scheme.tag() == TAG_SEQUENCE && data.tag() == TAG_OCTETSTRING)
}

pub fn encrypt(key: &Der, passphrase: &str) -> Result<Der> {
    let (cipher, salt, vector) = (&CIPHERS[0], secure_bytes(16)?, secure_bytes(16)?);
    let data = derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, &salt, passphrase)
        .and_then(|material| cipher.encrypt(&material, &vector, key.encode()))
        .ok_or_else(|| Error::new(ErrorKind::Execution, "Cannot encrypt the private key"))?;
    let step = |oid, parameters| Der::sequence([Der::oid(oid), parameters]);
    let derivation = Der::sequence([Der::octets(salt), Der::integer(ROUNDS), step(HMAC_SHA256, Der::null())]);
    let scheme = Der::sequence([step(PBKDF2, derivation), step(cipher.oid, Der::octets(vector))]);
    Ok(Der::sequence([step(PBES2, scheme), Der::octets(data)]))
}

/// `None` if the passphrase is wrong.
pub fn decrypt(encrypted: &Der, passphrase: &str) -> Result<Option<Der>> {
    let parameters = |step: Der, oid| step.child(1).filter(|_| step.child(0) == Some(Der::oid(oid)));
    let attempt = || {
        let [scheme, data] = encrypted.fields()?;
        let [derivation, cipher] = parameters(scheme, PBES2)?.fields()?;
        let (derivation, [cipher, vector]) = (parameters(derivation, PBKDF2)?, cipher.fields()?);
        let cipher = CIPHERS.iter().find(|known| Der::oid(known.oid) == cipher)?;
        let function = derivation.child_with(TAG_SEQUENCE).and_then(|function| function.child(0)?.as_oid());
        let function = match function.as_deref() {
            None | Some("1.2.840.113549.2.7") => pbkdf2::PBKDF2_HMAC_SHA1,
            Some(HMAC_SHA256) => pbkdf2::PBKDF2_HMAC_SHA256,
            Some("1.2.840.113549.2.10") => pbkdf2::PBKDF2_HMAC_SHA384,
            Some("1.2.840.113549.2.11") => pbkdf2::PBKDF2_HMAC_SHA512,
            Some(_) => return None,
        };
        let rounds = u32::try_from(derivation.child(1)?.as_integer()).ok()?;
        if rounds > MAX_ROUNDS {
            let explain = |sentence: &str| format!("{sentence}: it takes more than {MAX_ROUNDS} rounds");
            return Some(Err(unsupported().reword(ErrorKind::Limit, explain)));
        }
        let material = derive(function, rounds, derivation.child(0)?.contents(), passphrase)?;
        Some(Ok(cipher.decrypt(&material, vector.contents(), data.contents().into())))
    };
    attempt().ok_or_else(unsupported)?
}

/// As [`decrypt`], for a block with a `DEK-Info` line.
pub fn decrypt_traditional(block: &Block, passphrase: &str) -> Result<Option<Der>> {
    let attempt = || {
        let (name, vector) =
            block.headers.iter().find_map(|line| line.strip_prefix("DEK-Info: "))?.split_once(',')?;
        let (cipher, vector) = (CIPHERS.iter().find(|cipher| cipher.name == name)?, hash::from_hex(vector)?);
        let salted = [passphrase.as_bytes(), vector.get(..8)?].concat();
        let mut material = Algorithm::Md5.digest(&salted);
        material.extend(Algorithm::Md5.digest(&[&material[..], &salted].concat()));
        Some(cipher.decrypt(&material, &vector, block.bytes()?))
    };
    attempt().ok_or_else(unsupported)
}
