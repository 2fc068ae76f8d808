//! The master's own key, as Salt's minions see it.

use brine_config::Config;
use brine_host::read_regular;
use brine_link::rsa::{Digest, RsaPrivate};
use brine_link::{Identity, pem, signature};
use brine_value::{Error, ErrorKind, Result};

/// What Salt 3006 calls the file of `master_use_pubkey_signature`.
const OLDER_SIGNATURE_FILE: &str = "master_pubkey_signature";

pub(super) struct OwnKey {
    pub private: RsaPrivate,
    /// In PEM, exactly as it is signed.
    pub public_text: String,
    /// Under `master_sign_pubkey`, for a minion that uses SHA-1 and for one that uses SHA-224.
    endorsements: Option<[String; 2]>,
}

impl OwnKey {
    pub fn load(config: &Config) -> Result<Self> {
        let identity = Identity::of(config)?;
        let endorsements =
            match (config.flag("master_sign_pubkey"), config.flag("master_use_pubkey_signature")) {
                (false, _) => None,
                (true, false) => Some(endorse(config, &identity)?),
                (true, true) => Some(stored_signature(config).map(|text| [text.clone(), text])?),
            };
        let public_text = pem::encode_public(identity.public_key()).trim_end().into();
        Ok(Self { private: RsaPrivate::of(config)?, public_text, endorsements })
    }

    pub fn endorsement(&self, digest: Digest) -> Option<&str> {
        let [sha1, sha224] = self.endorsements.as_ref()?;
        Some(if digest == Digest::Sha1 { sha1 } else { sha224 })
    }
}

/// The signing key is made on first use.
fn endorse(config: &Config, identity: &Identity) -> Result<[String; 2]> {
    let (folder, name) = (config.path("pki_dir"), config.text("master_sign_key_name").unwrap_or_default());
    Identity::load_or_create(&folder, &name, config.int("keysize").unwrap_or_default())?;
    let signer = RsaPrivate::load(&folder.join(format!("{name}.pem")))?;
    let sign = |digest| signature::sign(identity.public_key(), &signer, digest);
    Ok([sign(Digest::Sha1)?, sign(Digest::Sha224)?])
}

fn stored_signature(config: &Config) -> Result<String> {
    let (folder, name) = (config.path("pki_dir"), signature::file_name(config)?);
    let Some(path) =
        [&name, OLDER_SIGNATURE_FILE].map(|name| folder.join(name)).into_iter().find(|path| path.exists())
    else {
        let message = format!("The signature {} does not exist", folder.join(name).display());
        return Err(Error::new(ErrorKind::Config, message).with_hint("make it with salt-key --gen-signature"));
    };
    Ok(String::from_utf8_lossy(&read_regular(&path)?).trim().into())
}
