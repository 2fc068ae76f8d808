//! Salt's symmetric encryption: AES-192 in CBC mode, and then HMAC-SHA256.

use aws_lc_rs::cipher::{
    AES_192, AES_192_KEY_LEN, AES_CBC_IV_LEN, DecryptionContext, PaddedBlockDecryptingKey,
    PaddedBlockEncryptingKey, UnboundCipherKey,
};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::hmac;
use brine_text::base64;
use brine_value::{Data, Error, ErrorKind, Result, bail};

use crate::msgpack;

const MAC_BYTES: usize = 32;
const KEY_BYTES: usize = AES_192_KEY_LEN + MAC_BYTES;
/// Every plaintext starts with this.
const PREFIX: &[u8] = b"pickle::";

/// A shared key. It is small, and sets its ciphers up for each message, since a master holds thousands.
#[derive(Clone)]
pub struct Crypticle([u8; KEY_BYTES]);

impl Crypticle {
    pub fn generate() -> Result<Self> {
        random().map(Self)
    }

    /// A key that only a holder of this one can work out, different for each `purpose`.
    pub fn derive(&self, purpose: &[u8]) -> Self {
        let digest = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA512, &self.0), purpose);
        Self(std::array::from_fn(|index| digest.as_ref()[index]))
    }

    pub fn from_key_string(text: &[u8]) -> Result<Self> {
        let Some(key) = base64::decode(text).ok().and_then(|bytes| bytes.try_into().ok()) else {
            bail!(Value, "A session key is not {KEY_BYTES} bytes in base64");
        };
        Ok(Self(key))
    }

    /// The form in which a key is wrapped, hashed and sent.
    pub fn key_string(&self) -> String {
        base64::encode(self.0)
    }

    /// A reply carries its request's `nonce`. Everything else has an empty one.
    pub fn seal(&self, data: &Data, nonce: &str) -> Result<Vec<u8>> {
        let mut text = [PREFIX, nonce.as_bytes()].concat();
        msgpack::pack_into(&mut text, data, msgpack::Bytes::AsStr);
        self.encrypt(text).map_err(|_| Error::new(ErrorKind::Os, "Cannot encrypt a message"))
    }

    /// Gives `None` unless the message was sealed with this key, and fails if what it holds is wrong.
    pub fn open(&self, sealed: &[u8], nonce: &str) -> Result<Option<Data>> {
        self.open_packed(sealed, nonce)?.map(|packed| msgpack::unpack(&packed)).transpose()
    }

    /// As [`Self::open`], but leaves the contents packed.
    pub fn open_packed(&self, sealed: &[u8], nonce: &str) -> Result<Option<Vec<u8>>> {
        let Ok(mut text) = self.decrypt(sealed) else { return Ok(None) };
        if !text.strip_prefix(PREFIX).is_some_and(|rest| rest.starts_with(nonce.as_bytes())) {
            bail!(Value, "An encrypted message is malformed, or answers another request");
        }
        text.drain(..PREFIX.len() + nonce.len());
        Ok(Some(text))
    }

    fn encrypt(&self, mut text: Vec<u8>) -> std::result::Result<Vec<u8>, Unspecified> {
        let context = PaddedBlockEncryptingKey::cbc_pkcs7(self.cipher_key()?)?.encrypt(&mut text)?;
        let vector: &[u8] = (&context).try_into()?;
        let mut sealed = Vec::with_capacity(vector.len() + text.len() + MAC_BYTES);
        sealed.extend_from_slice(vector);
        sealed.extend_from_slice(&text);
        let mac = hmac::sign(&self.mac_key(), &sealed);
        sealed.extend_from_slice(mac.as_ref());
        Ok(sealed)
    }

    fn decrypt(&self, sealed: &[u8]) -> std::result::Result<Vec<u8>, Unspecified> {
        let (signed, mac) = sealed.split_last_chunk::<MAC_BYTES>().ok_or(Unspecified)?;
        hmac::verify(&self.mac_key(), signed, mac)?;
        let (vector, ciphertext) = signed.split_first_chunk::<AES_CBC_IV_LEN>().ok_or(Unspecified)?;
        if ciphertext.is_empty() {
            return Err(Unspecified);
        }
        let (mut text, context) = (ciphertext.to_vec(), DecryptionContext::Iv128(vector.into()));
        let length =
            PaddedBlockDecryptingKey::cbc_pkcs7(self.cipher_key()?)?.decrypt(&mut text, context)?.len();
        text.truncate(length);
        Ok(text)
    }

    fn cipher_key(&self) -> std::result::Result<UnboundCipherKey, Unspecified> {
        UnboundCipherKey::new(&AES_192, &self.0[..AES_192_KEY_LEN])
    }

    fn mac_key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, &self.0[AES_192_KEY_LEN..])
    }
}

/// 32 digits that nobody can guess, as a nonce has.
pub fn random_hex() -> Result<String> {
    random::<16>().map(|bytes| brine_text::hash::to_hex(&bytes))
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Error::new(ErrorKind::Os, "Cannot get random bytes"))?;
    Ok(bytes)
}
