//! Checking OpenPGP signatures with the system's `gpg`, against the keys that it already has.

use brine_host::Command;
use brine_runtime::prelude::*;

use super::Source;
use crate::content::Content;

/// Whose signatures count.
#[derive(Params)]
pub struct Signers {
    signed_by_any: Option<Vec<Str>>,
    signed_by_all: Option<Vec<Str>>,
    keyring: Option<Str>,
    gnupghome: Option<Str>,
}

/// The signature of a list of hashes, and how any signature is checked.
#[derive(Params)]
pub struct Signing {
    #[default(None)]
    source_hash_sig: Value,
    #[group]
    signers: Signers,
    #[default("gpg")]
    sig_backend: Str,
}

impl Signing {
    pub fn of_hashes(&self) -> Result<Option<Signature<'_>>> {
        self.of_file(&self.source_hash_sig)
    }

    pub fn of_file(&self, signature: &Value) -> Result<Option<Signature<'_>>> {
        self.signers.signature(signature, &self.sig_backend)
    }
}

pub struct Signature<'a> {
    /// The address of a detached signature. `None` means that the file carries its own.
    detached: Option<Str>,
    signers: &'a Signers,
}

impl Signers {
    /// The check that a `signature` or `source_hash_sig` argument asks for.
    pub fn signature(&self, argument: &Value, backend: &str) -> Result<Option<Signature<'_>>> {
        if argument.is_true() && backend != "gpg" {
            bail!(Invocation, "Cannot verify signatures because the {backend} module was not loaded");
        }
        let detached = || argument.as_bool().is_none().then(|| argument.to_str());
        Ok(argument.is_true().then(|| Signature { detached: detached(), signers: self }))
    }

    fn command(&self) -> Command {
        let mut command = Command::new("gpg").args(["--batch", "--status-fd=2", "--logger-file=/dev/null"]);
        // Looking must neither write to the keyring nor ask a key server.
        command = command.args(["--trust-model=always", "--lock-never", "--no-auto-key-retrieve"]);
        if let Some(home) = &self.gnupghome {
            command = command.args(["--homedir", home]);
        }
        if let Some(keyring) = &self.keyring {
            command = command.args(["--no-default-keyring", "--keyring", keyring]);
        }
        command
    }

    /// What is lacking, given the keys that made good signatures.
    fn complaint(&self, signed: &[&str]) -> Option<String> {
        let has_signed = |key: &Str| signed.iter().any(|signer| signer.eq_ignore_ascii_case(key));
        let any = self.signed_by_any.as_deref().unwrap_or_default();
        if !any.is_empty() && !any.iter().any(has_signed) {
            Some("None of the public keys listed in signed_by_any provided a valid signature".into())
        } else if let Some(key) = self.signed_by_all.iter().flatten().find(|key| !has_signed(key)) {
            Some(format!(
                "Public key {key} has not provided a valid signature, but was listed in signed_by_all"
            ))
        } else {
            signed.is_empty().then(|| "The signature could not be verified.".into())
        }
    }
}

impl Signature<'_> {
    pub fn verify(&self, view: &View, content: &Content) -> Result<()> {
        self.run(view, content, self.signers.command()).map(drop)
    }

    /// The part of a file that the signature covers. Anyone can add text around a signed message.
    pub fn signed_part(&self, view: &View, content: Content) -> Result<Content> {
        match self.detached {
            Some(_) => self.verify(view, &content).map(|()| content),
            None => self.run(view, &content, self.signers.command().arg("--output=-")).map(Content::Bytes),
        }
    }

    fn run(&self, view: &View, content: &Content, command: Command) -> Result<Vec<u8>> {
        let fetch = |url: &Str| {
            let signature = Source::parse(url, &view.saltenv())?.content(view)?;
            let missing = || format!("Detached signature file {} not found", brine_http::redact(url));
            signature.ok_or_else(|| Error::new(ErrorKind::Execution, missing()))
        };
        let detached = self.detached.as_ref().map(fetch).transpose()?;
        let files = detached.iter().chain([content]).map(Content::path).collect::<Result<Vec<_>>>()?;
        let output = view.host().probe(&command.args(["--verify", "--"]).args(files))?;
        match self.signers.complaint(&good_signers(&output.stderr_text())) {
            Some(complaint) => bail!(Execution, "The file's signature could not be verified: {complaint}"),
            None => Ok(output.stdout),
        }
    }
}

/// The fingerprints of the primary keys. An expired or revoked key gives `VALIDSIG` but no `GOODSIG`.
fn good_signers(status: &str) -> Vec<&str> {
    let (mut signers, mut is_good) = (Vec::new(), false);
    for line in status.lines().filter_map(|line| line.strip_prefix("[GNUPG:] ")) {
        match line.split(' ').next() {
            Some("NEWSIG") => is_good = false,
            Some("GOODSIG") => is_good = true,
            Some("VALIDSIG") if is_good => signers.extend(line.rsplit(' ').next()),
            _ => {}
        }
    }
    signers
}
