//! Password hashes, made by OpenSSL. The password reaches it through a pipe.

use brine_runtime::prelude::*;

use crate::tool::{self, option};

/// Each algorithm with its id in a hash, which is also OpenSSL's flag for it.
const ALGORITHMS: [(&str, &str); 3] = [("sha512", "6"), ("sha256", "5"), ("md5", "1")];
/// OpenSSL would cut a longer one short.
const MAX_PASSWORD_BYTES: usize = 256;

fn hash(view: &View, password: &str, id: &str, salt: Option<&str>) -> Result<String> {
    if !(1..=MAX_PASSWORD_BYTES).contains(&password.len()) || password.contains(['\n', '\0']) {
        bail!(Invocation, "A password must be one line of 1 to {MAX_PASSWORD_BYTES} bytes");
    }
    let command = tool::command(view, "openssl")?.args(["passwd", &format!("-{id}"), "-stdin"]);
    let output = view.host().probe(&command.args(option("-salt", salt)).stdin(password))?;
    if !output.stdout.starts_with(b"$") {
        bail!(Execution, "Cannot hash the password: {}", tool::complaint(&output));
    }
    Ok(output.stdout_text())
}

/// Hashes with the algorithm and salt of `current` where it can, so that an unchanged password gives the same hash.
pub fn hash_like(view: &View, password: &str, current: &str) -> Result<String> {
    let setting = current.split_once('$').and_then(|(_, rest)| rest.rsplit_once('$')?.0.split_once('$'));
    match setting.filter(|(id, _)| ALGORITHMS.iter().any(|(_, known)| known == id)) {
        Some((id, salt)) => hash(view, password, id, Some(salt)),
        None => hash(view, password, ALGORITHMS[0].1, None),
    }
}

/// Hashes a password for `/etc/shadow`. `algorithm` is `sha512`, `sha256` or `md5`, and the salt is random
/// unless you give one.
///
///     salt '*' shadow.gen_password 'correct horse'
#[function]
pub fn gen_password(
    view: &View,
    password: &str,
    crypt_salt: Option<&str>,
    #[default("sha512")] algorithm: &str,
) -> Result<String> {
    let Some((_, id)) = ALGORITHMS.iter().find(|(name, _)| *name == algorithm) else {
        let error =
            Error::new(ErrorKind::Invocation, format!("Cannot hash using '{algorithm}' hash algorithm."));
        return Err(error.with_hint("use sha512, sha256 or md5"));
    };
    hash(view, password, id, crypt_salt)
}
