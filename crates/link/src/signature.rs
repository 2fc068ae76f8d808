//! Signs a master's public key, in the form that Salt's `master_use_pubkey_signature` reads.

use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_host::{Access, Host, Writer, read_regular};
use brine_protocol::PublicKey;
use brine_value::{Result, Value};

use crate::rsa::{Digest, RsaPrivate};
use crate::{Identity, pem};

/// What is left out comes from the settings and `pki_dir`.
pub struct Signing<'a> {
    pub private: Option<&'a Path>,
    pub public: Option<&'a Path>,
    /// Where the signature goes.
    pub folder: Option<&'a Path>,
    /// Whether to make the signing key if there is none.
    pub auto_create: bool,
    pub keysize: Option<i64>,
}

impl Signing<'_> {
    /// Salt's answer: `True`, `False` if there is a signature already, or a sentence on a missing key.
    pub fn run(&self, config: &Config) -> Result<Value> {
        for (kind, path) in [("Public", self.public), ("Private", self.private)] {
            if let Some(path) = path.filter(|path| !path.is_file()) {
                return Ok(format!("{kind}-key {} does not exist", path.display()).into());
            }
        }
        let pki_dir = config.path("pki_dir");
        let Some(private) = self.signing_key(config)? else {
            return Ok("No usable private-key found".into());
        };
        let public = self.public.map_or_else(|| pki_dir.join("master.pub"), Path::to_owned);
        let text = if public.is_file() { read_regular(&public)? } else { Vec::new() };
        let Some(key) = pem::decode_public(&text) else { return Ok("No usable public-key found".into()) };
        let path = self.folder.unwrap_or(&pki_dir).join(file_name(config)?);
        if path.exists() {
            log::error!("{} already exists at expected location", path.display());
            return Ok(false.into());
        }
        let signature = sign(&key, &RsaPrivate::load(&private)?, Digest::for_publishing(config)?)?;
        let host = Host::default();
        let writer = Writer::new(&host);
        writer.create_directory(self.folder.unwrap_or(&pki_dir), Access::PRIVATE_DIRECTORY)?;
        writer.replace_file(&path, signature + "\n", Access::PRIVATE_FILE)?;
        Ok(true.into())
    }

    fn signing_key(&self, config: &Config) -> Result<Option<PathBuf>> {
        if let Some(given) = self.private {
            return Ok(Some(given.to_owned()));
        }
        let (pki_dir, name) =
            (config.path("pki_dir"), config.text("master_sign_key_name").unwrap_or_default());
        if self.auto_create {
            let bits = self.keysize.or_else(|| config.int("keysize")).unwrap_or_default();
            Identity::load_or_create(&pki_dir, &name, bits)?;
        }
        Ok(Some(pki_dir.join(format!("{name}.pem"))).filter(|path| path.is_file()))
    }
}

/// Of the signature, in `pki_dir`.
pub fn file_name(config: &Config) -> Result<String> {
    match config.text("master_pubkey_signature") {
        Some(name) => Ok(name.to_string()),
        None => Ok(format!("{}_pubkey_signature", config.id()?)),
    }
}

/// The signature in base64, over the key's text without its last newline.
pub fn sign(key: &PublicKey, private: &RsaPrivate, digest: Digest) -> Result<String> {
    private.sign(digest, pem::encode_public(key).trim_end().as_bytes()).map(brine_text::base64::encode)
}
