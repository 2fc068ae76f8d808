//! A key as text, and its one fingerprint, which `master_finger` holds and every command shows.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_text::hash::{Algorithm, to_colon_hex};
use brine_value::{Result, bail};

const PEM_LINE: usize = 64;

pub fn pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(PEM_LINE / 4 * 3).map(|line| STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

/// Hashes the lines between a PEM's first and last as Salt writes them, however the file was saved since.
pub fn fingerprint(pem: &[u8], hash_type: &str) -> Result<String> {
    let Some(algorithm) = Algorithm::from_name(hash_type) else {
        bail!(Config, "The hash_type '{hash_type}' is not known")
    };
    let text = String::from_utf8_lossy(pem);
    let lines = text.split(['\r', '\n']).skip_while(|line| !line.contains("-----BEGIN")).skip(1);
    let body: String = lines.take_while(|line| !line.contains("-----")).map(str::trim).collect();
    if body.is_empty() {
        return Ok("not a key".into());
    }
    let wrapped: Vec<_> = body.as_bytes().chunks(PEM_LINE).flat_map(|line| [line, b"\n"]).collect();
    Ok(to_colon_hex(&algorithm.digest(&wrapped.concat())))
}
