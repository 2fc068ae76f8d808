//! A node's own key pair: `NAME.pem` and `NAME.pub`.

use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rsa::{KeyPair, KeySize};
use brine_config::Config;
use brine_host::{Access, Host, Writer, private, read_regular, temporary_name};
use brine_protocol::PublicKey;
use brine_value::{Error, ErrorKind, Result, bail};
use rustls::SignatureAlgorithm;
use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;

use crate::pem;

/// PKCS#8 puts this many bytes ahead of the PKCS#1 form of any RSA key from 2048 to 8192 bits.
const PKCS8_HEADER: usize = 26;

pub struct Identity {
    public: PublicKey,
    pub(crate) signer: Arc<CertifiedKey>,
}

impl Identity {
    /// The master's or minion's pair in `pki_dir`, made on first use.
    pub fn of(config: &Config) -> Result<Self> {
        Self::load_or_create(
            &config.path("pki_dir"),
            config.role().name(),
            config.int("keysize").unwrap_or_default(),
        )
    }

    /// A private key that exists is never replaced.
    pub fn load_or_create(folder: &Path, name: &str, bits: i64) -> Result<Self> {
        let (private_path, public_path) =
            (folder.join(format!("{name}.pem")), folder.join(format!("{name}.pub")));
        let is_new = private_path.symlink_metadata().is_err();
        if is_new {
            let text = generate(bits)?;
            private::create_directory(folder)?;
            write_unless_taken(&private_path, &text)?;
        }
        let identity = Self::parse(&read_regular(&private_path)?)
            .ok_or_else(|| pem::unusable_private_key(&private_path))?;
        if is_new || !public_path.exists() {
            write_public(&public_path, &identity.public)?;
        }
        Ok(identity)
    }

    /// A new pair that is written nowhere: the private key's PEM, and the public key.
    pub fn generate(bits: i64) -> Result<(String, PublicKey)> {
        let text = generate(bits)?;
        let identity = Self::parse(text.as_bytes()).ok_or_else(cannot_generate)?;
        Ok((text, identity.public))
    }

    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    fn parse(text: &[u8]) -> Option<Self> {
        let key = any_supported_type(&PrivateKeyDer::from_pem_slice(pem::without_mark(text)).ok()?).ok()?;
        let public =
            PublicKey::from_der(&key.public_key().filter(|_| key.algorithm() == SignatureAlgorithm::RSA)?);
        Some(Self { signer: Arc::new(CertifiedKey::new(vec![public.der().to_vec().into()], key)), public })
    }
}

pub(crate) fn write_public(path: &Path, key: &PublicKey) -> Result<()> {
    Writer::new(&Host::default()).replace_file(path, pem::encode_public(key), Access::mode(0o644))
}

fn generate(bits: i64) -> Result<String> {
    let size = match bits {
        2048 => KeySize::Rsa2048,
        3072 => KeySize::Rsa3072,
        4096 => KeySize::Rsa4096,
        8192 => KeySize::Rsa8192,
        _ => bail!(Config, "Cannot make a key of {bits} bits: keysize must be 2048, 3072, 4096 or 8192"),
    };
    let pkcs8: Option<Pkcs8V1Der> = KeyPair::generate(size).and_then(|pair| pair.as_der()).ok();
    let pkcs1 = pkcs8.as_ref().and_then(|der| der.as_ref().get(PKCS8_HEADER..));
    pkcs1.map(|der| brine_protocol::pem("RSA PRIVATE KEY", der)).ok_or_else(cannot_generate)
}

fn cannot_generate() -> Error {
    Error::new(ErrorKind::Os, "Cannot make an RSA key")
}

/// A minion and a `salt-call` may start together. A link, unlike a rename, lets only the first one win.
fn write_unless_taken(path: &Path, text: &str) -> Result<()> {
    let (host, aside) = (Host::default(), path.with_file_name(temporary_name()));
    let writer = Writer::new(&host);
    writer.replace_file(&aside, text, Access::PRIVATE_FILE)?;
    let linked = writer.hard_link(&aside, path);
    writer.remove(&aside)?;
    if path.exists() { Ok(()) } else { linked }
}
