//! The `hashutil` module: digests, base64 and HMAC.

use std::path::Path;

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_text::base64;
use brine_text::codec::text_or_bytes;
use brine_text::hash::{self, Algorithm};
use brine_value::FromValue;

pub static MODULE: Module = Module::new(
    "hashutil",
    &[
        &DIGEST,
        &DIGEST_FILE,
        &MD5_DIGEST,
        &SHA256_DIGEST,
        &SHA512_DIGEST,
        &BASE64_B64ENCODE,
        &BASE64_B64DECODE,
        &BASE64_ENCODESTRING,
        &BASE64_ENCODEFILE,
        &BASE64_DECODEFILE,
        &HMAC_COMPUTE,
        &HMAC_SIGNATURE,
        &GITHUB_SIGNATURE,
    ],
)
.aliases(&[("base64_decodestring", &BASE64_B64DECODE)]);

/// An argument that is bytes, or text as its UTF-8.
pub(crate) struct Octets(pub Vec<u8>);

impl FromValue for Octets {
    fn from_value(value: Value) -> Result<Self> {
        match value.as_bytes() {
            Some(bytes) => Ok(Self(bytes.into())),
            None => bail!(Type, "expected str, bytes, or bytearray not <class '{}'>", value.type_name()),
        }
    }
}

fn algorithm(name: &str) -> Result<Algorithm> {
    let unknown = || Error::new(ErrorKind::Execution, format!("Hash func '{name}' is not supported."));
    Algorithm::from_name(name).ok_or_else(unknown)
}

/// Returns the digest of a string, in hexadecimal.
///
///     salt '*' hashutil.digest 'get salted' sha256
#[function]
fn digest(instr: Octets, #[default("md5")] checksum: &str) -> Result<String> {
    Ok(algorithm(checksum)?.hex(instr.0))
}

/// Returns the digest of a file, in hexadecimal.
///
///     salt '*' hashutil.digest_file /etc/motd sha256
#[function]
fn digest_file(infile: &str, #[default("md5")] checksum: &str) -> Result<String> {
    if !Path::new(infile).is_file() {
        bail!(Execution, "File path '{infile}' not found.");
    }
    let (file, _) = brine_host::open_regular(infile)?;
    algorithm(checksum)?.hex_of_reader(file).map_err(|cause| Error::io(format_args!("read {infile}"), cause))
}

/// Returns the MD5 digest of a string.
///
///     salt '*' hashutil.md5_digest 'get salted'
#[function]
fn md5_digest(instr: Octets) -> Result<String> {
    digest(instr, "md5")
}

/// Returns the SHA-256 digest of a string.
///
///     salt '*' hashutil.sha256_digest 'get salted'
#[function]
fn sha256_digest(instr: Octets) -> Result<String> {
    digest(instr, "sha256")
}

/// Returns the SHA-512 digest of a string.
///
///     salt '*' hashutil.sha512_digest 'get salted'
#[function]
fn sha512_digest(instr: Octets) -> Result<String> {
    digest(instr, "sha512")
}

/// Encodes a string as base64, on one line.
///
///     salt '*' hashutil.base64_b64encode 'get salted'
#[function]
fn base64_b64encode(instr: Octets) -> Result<String> {
    Ok(base64::encode(instr.0))
}

/// Decodes base64. The answer is text if it is UTF-8, and bytes if not.
///
///     salt '*' hashutil.base64_b64decode instr='Z2V0IHNhbHRlZA=='
#[function]
fn base64_b64decode(instr: Octets) -> Result<Value> {
    base64::decode(instr.0).map(text_or_bytes)
}

/// Encodes a string as base64, in lines of 76 characters.
///
///     salt '*' hashutil.base64_encodestring 'get salted'
#[function]
fn base64_encodestring(instr: Octets) -> Result<String> {
    Ok(base64::encode_lines(instr.0))
}

/// Returns a file as base64, in lines of 76 characters.
///
///     salt '*' hashutil.base64_encodefile /etc/motd
#[function]
fn base64_encodefile(fname: &str) -> Result<String> {
    brine_host::read_regular(fname).map(base64::encode_lines)
}

/// Decodes base64 into the file `outfile`.
///
///     salt '*' hashutil.base64_decodefile instr='Z2V0IHNhbHRlZA==' outfile=/tmp/decoded
#[function]
fn base64_decodefile(context: &Context, instr: &str, outfile: &str) -> Result<bool> {
    context.writer().replace_file(outfile, base64::decode(instr)?, Access::KEEP).map(|()| true)
}

/// Returns the HMAC-SHA256 of `string`, in hexadecimal.
///
///     salt '*' hashutil.hmac_compute 'get salted' 'shared secret'
#[function]
fn hmac_compute(string: Octets, shared_secret: Octets) -> Result<String> {
    Ok(hash::to_hex(&Algorithm::Sha256.hmac(&shared_secret.0, &string.0)))
}

/// Checks that `challenge_hmac` is the HMAC-SHA256 of `string`, in base64.
///
///     salt '*' hashutil.hmac_signature 'get salted' 'shared secret' challenge_hmac='eBWf9bstXg+NiP5AOwppB5HMvZiYMPzEM9W5YMm/AmQ='
#[function]
fn hmac_signature(string: Octets, shared_secret: Octets, challenge_hmac: Octets) -> Result<bool> {
    Ok(Algorithm::Sha256.hmac_matches_base64(&shared_secret.0, &string.0, &challenge_hmac.0))
}

/// Checks the signature that GitHub sends with a webhook: the hash's name, `=`, and the HMAC in hexadecimal.
///
///     salt '*' hashutil.github_signature "$body" 'shared secret' challenge_hmac="$signature"
#[function]
fn github_signature(string: Octets, shared_secret: Octets, challenge_hmac: &str) -> Result<bool> {
    let Some((name, digits)) = challenge_hmac.split_once('=') else {
        bail!(Invocation, "The signature must have the form sha256=DIGITS");
    };
    let signature = hash::from_hex(digits).unwrap_or_default();
    Ok(algorithm(name)?.hmac_matches(&shared_secret.0, &string.0, &signature))
}
