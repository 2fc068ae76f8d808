//! Random text and random choices.

use brine_jinja::{Runtime, bind, collect};
use brine_text::hash::Algorithm;
use brine_text::random::Generator;
use brine_text::{base64, size};
use brine_value::{Args, Result, Value, bail};

use super::{count, given, no_arguments, octets, string, string_or};

pub(super) fn random_str(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("random_str", args)?;
    let length = count(&value)?;
    size::check(length)?;
    Ok(base64::encode(brine_text::random::secure_bytes(length)?)[..length].into())
}

/// The digest of a random number from 0 to the value.
pub(super) fn random_hash(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [name]) = bind("random_hash", args, [], ["hash_type"])?;
    let name = string_or(name.filter(Value::is_true), "md5")?;
    let Some(algorithm) = Algorithm::from_name(&name) else { bail!(Value, "Invalid hash type: {name}") };
    Ok(algorithm.hex(Generator::unpredictable()?.below(count(&value)? as u64 + 1).to_string()).into())
}

pub(super) fn gen_mac(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("gen_mac", args)?;
    let suffix = brine_text::random::secure_bytes(3)?;
    Ok(suffix
        .iter()
        .fold(string(&value)?.to_string(), |address, byte| format!("{address}:{byte:02X}"))
        .into())
}

/// With a seed, the choice is the one that Salt makes.
fn sample(items: Vec<Value>, size: usize, seed: Option<Value>) -> Result<Value> {
    let mut generator = match given(seed) {
        Some(seed) => Generator::from_text(&Algorithm::Sha512.hex(octets(&seed)?)),
        None => Generator::unpredictable()?,
    };
    generator.sample(items, size).map(Value::from)
}

pub(super) fn random_sample(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([size], [seed]) = bind("random_sample", args, ["size"], ["seed"])?;
    sample(collect(&value)?, count(&size)?, seed)
}

pub(super) fn random_shuffle(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [seed]) = bind("random_shuffle", args, [], ["seed"])?;
    let items = collect(&value)?;
    let size = items.len();
    sample(items, size, seed)
}
