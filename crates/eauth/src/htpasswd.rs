//! The hashes in Apache's `htpasswd` files.

use std::time::Duration;

use brine_host::{Command, Host};
use brine_text::base64;
use brine_text::hash::Algorithm;
use brine_value::{Error, ErrorKind, Result, bail};

use crate::is_same;

/// OpenSSL would cut a longer one short.
const MAX_OPENSSL_BYTES: usize = 256;
const TIME_LIMIT: Duration = Duration::from_secs(30);

pub(crate) fn verify(hash: &str, password: &str) -> Result<bool> {
    let made = match hash.strip_prefix('$').and_then(|rest| rest.rsplit_once('$')?.0.split_once('$')) {
        Some(("2a" | "2b" | "2y", _)) => {
            return bcrypt::verify(password, hash)
                .map_err(|_| Error::new(ErrorKind::Config, "Its bcrypt hash is malformed"));
        }
        Some((id @ ("apr1" | "1" | "5" | "6"), salt)) => by_openssl(id, salt, password)?,
        _ if hash.starts_with("{SHA}") => {
            format!("{{SHA}}{}", base64::encode(Algorithm::Sha1.digest(password.as_bytes())))
        }
        // Taken for plain text, a hash would be its own password.
        _ if hash.starts_with(['$', '{', '!', '*']) || is_like_des(hash) => {
            bail!(
                Config,
                "Its entry is locked, or has a kind of hash that is not supported; make one with `htpasswd -B`"
            )
        }
        _ => password.into(),
    };
    Ok(!made.is_empty() && is_same(hash.as_bytes(), made.as_bytes()))
}

fn is_like_des(hash: &str) -> bool {
    hash.len() == 13 && hash.chars().all(|c| c.is_ascii_alphanumeric() || "./".contains(c))
}

/// Empty for a password that OpenSSL cannot take whole.
fn by_openssl(id: &str, salt: &str, password: &str) -> Result<String> {
    if password.len() > MAX_OPENSSL_BYTES || password.contains(['\n', '\r']) {
        return Ok(String::new());
    }
    let command = Command::new("openssl").args(["passwd", &format!("-{id}"), "-stdin", "-salt", salt]);
    let output = Host::default().probe(&command.stdin(password).timeout(TIME_LIMIT))?;
    if !output.succeeded() {
        bail!(Execution, "openssl cannot hash the password: {}", output.stderr_text());
    }
    Ok(output.stdout_text())
}
