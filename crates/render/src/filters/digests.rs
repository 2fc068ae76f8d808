//! Digests, signatures and base64.

use brine_jinja::{Runtime, bind};
use brine_text::base64;
use brine_text::codec::text_or_bytes;
use brine_text::hash::{Algorithm, to_hex};
use brine_value::{Args, Result, Value};

use super::{no_arguments, octets};

/// The namespace of Salt's name-based UUIDs.
const UUID_NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;

pub(super) fn digest(algorithm: Algorithm, value: Value, args: Args) -> Result<Value> {
    no_arguments(algorithm.name(), args)?;
    Ok(algorithm.hex(octets(&value)?).into())
}

pub(super) fn base64_encode(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("base64_encode", args)?;
    let bytes = octets(&value)?;
    brine_text::size::check(bytes.len() / 3 * 4)?;
    Ok(base64::encode(bytes).into())
}

pub(super) fn base64_decode(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("base64_decode", args)?;
    base64::decode(octets(&value)?).map(text_or_bytes)
}

pub(super) fn hmac(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([secret, challenge], []) = bind("hmac", args, ["shared_secret", "challenge_hmac"], [])?;
    Ok(Algorithm::Sha256.hmac_matches_base64(octets(&secret)?, octets(&value)?, octets(&challenge)?).into())
}

pub(super) fn hmac_compute(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([secret], []) = bind("hmac_compute", args, ["shared_secret"], [])?;
    Ok(to_hex(&Algorithm::Sha256.hmac(octets(&secret)?, octets(&value)?)).into())
}

/// A UUID of version 5.
pub(super) fn uuid(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("uuid", args)?;
    let mut bytes = Algorithm::Sha1.digest(&[&UUID_NAMESPACE.to_be_bytes(), octets(&value)?].concat());
    bytes[6] = bytes[6] & 0x0f | 0x50;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|span| to_hex(&bytes[span])).join("-").into())
}
