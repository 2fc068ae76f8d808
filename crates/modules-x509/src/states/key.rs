//! `x509.private_key_managed`.

use brine_runtime::prelude::*;

use super::{File, Finding, is_only};
use crate::functions::creating::KeyOptions;
use crate::private_key::{Opened, PrivateKey, Recipe, default_size};
use crate::source::{Encoding, Loaded};

pub static STATES: Module = Module::new("x509", &[&PRIVATE_KEY_MANAGED]).failing_plainly();

/// Keeps a private key in a file, whose mode is 0400 unless `mode` says otherwise.
///
/// `algo` is `rsa`, `ec` or `ed25519`. Another algorithm or `keysize` makes a new key, and so does `new`, on
/// every run. Adding a `passphrase` or changing the `encoding` keeps the key. A file that cannot be opened as
/// a key is replaced only with `overwrite`. `user`, `group`, `mode`, `makedirs`, `backup` and the like go to
/// `file.managed`.
///
///     /etc/pki/www.key:
///       x509.private_key_managed:
///         - algo: ec
#[state]
fn private_key_managed(
    view: &View,
    name: Str,
    #[group] options: KeyOptions,
    #[default(false)] new: bool,
    #[default(false)] overwrite: bool,
    #[default(false)] _pkcs12_encryption_compat: bool,
    kwargs: Keywords,
) -> Result<Plan> {
    let file = File::new(name, &kwargs.0);
    let options = options.with_keywords(&kwargs.0)?;
    if !file.arguments.get("mode").is_some_and(|mode| mode.is_true()) {
        file.arguments.insert("mode", "0400");
    }
    if options.keysize.is_some() && options.algo.starts_with("ed") {
        bail!(Invocation, "keysize is an invalid parameter for {}", options.algo);
    }
    let encoding = Encoding::read(&options.encoding, Encoding::OF_KEYS)?;
    file.manage(view, "private key", |file| {
        let found = file.load()?;
        let (current, changes) = match &found {
            Some(found) if !new => examine(found, &options, overwrite)?,
            Some(_) => (None, file.afresh(found.as_ref())),
            None => (None, Dict::new()),
        };
        match (&current, &found) {
            (Some(_), Some(found)) if found.encoding() != encoding => {
                changes.insert("encoding", encoding.name())
            }
            (None, _) if found.is_none() || !new => changes.insert("created", &file.name),
            _ => {}
        }
        // A recipe is checked now, so that a dry run fails too.
        let key = match current.filter(|_| is_only(&changes, &["encoding", "passphrase"])) {
            Some(kept) => Ok(kept),
            None => Err(Recipe::new(&options.algo, options.keysize)?),
        };
        let make =
            move |_: &Context| key.or_else(Recipe::generate)?.encode(encoding, options.passphrase.as_deref());
        Ok(Finding::new(changes, found.is_some(), make))
    })
}

/// The key in a file, if it can be opened, and how it differs.
fn examine(found: &Loaded, options: &KeyOptions, overwrite: bool) -> Result<(Option<PrivateKey>, Dict)> {
    const FORCE: &str = "Pass overwrite: true to force regeneration";
    let (key, changes) = match PrivateKey::open(found, options.passphrase.as_deref())? {
        Opened::Key(key) => (key, Dict::new()),
        Opened::Unencrypted(key) => (key, dict! { "passphrase" => true }),
        Opened::NoKey if overwrite => return Ok((None, Dict::new())),
        _ if overwrite => return Ok((None, dict! { "passphrase" => true })),
        Opened::WrongPassphrase => {
            bail!(Execution, "The provided passphrase cannot decrypt the private key. {FORCE}")
        }
        Opened::NeedsPassphrase => {
            bail!(Execution, "The existing file is encrypted. {FORCE} without passphrase")
        }
        Opened::NoKey => bail!(
            Execution,
            "The existing file does not seem to be a private key formatted as DER, PEM or embedded in PKCS12. {FORCE}"
        ),
    };
    let size = options.keysize.or(default_size(&options.algo));
    if key.kind.name() != &*options.algo {
        changes.insert("algo", &options.algo);
    } else if key.public.size() != size {
        changes.insert("keysize", size);
    }
    Ok((Some(key), changes))
}
