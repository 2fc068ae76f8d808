//! The `ssh` module and the `ssh_auth` and `ssh_known_hosts` states: which keys an account trusts.

mod auth_states;
mod authorized;
mod host_states;
mod key_file;
mod key_pairs;
mod known_hosts;

use brine_runtime::prelude::*;
use brine_text::base64;
use brine_text::hash::{Algorithm, to_colon_hex};

pub static FUNCTIONS: Module = Module::new(
    "ssh",
    &[
        &authorized::functions::AUTH_KEYS,
        &authorized::functions::CHECK_KEY,
        &authorized::functions::CHECK_KEY_FILE,
        &authorized::functions::RM_AUTH_KEY,
        &authorized::functions::RM_AUTH_KEY_FROM_FILE,
        &authorized::functions::SET_AUTH_KEY,
        &authorized::functions::SET_AUTH_KEY_FROM_FILE,
        &key_pairs::HOST_KEYS,
        &key_pairs::KEY_IS_ENCRYPTED,
        &key_pairs::USER_KEYS,
        &known_hosts::functions::CHECK_KNOWN_HOST,
        &known_hosts::functions::GET_KNOWN_HOST_ENTRIES,
        &known_hosts::functions::HASH_KNOWN_HOSTS,
        &known_hosts::functions::RECV_KNOWN_HOST_ENTRIES,
        &known_hosts::functions::RM_KNOWN_HOST,
        &known_hosts::functions::SET_KNOWN_HOST,
    ],
);

pub static AUTH_STATES: Module =
    Module::new("ssh_auth", &[&auth_states::ABSENT, &auth_states::MANAGE, &auth_states::PRESENT]);

pub static KNOWN_HOSTS_STATES: Module =
    Module::new("ssh_known_hosts", &[&host_states::ABSENT, &host_states::PRESENT]);

/// The bytes of a public key, if it is well-formed base64.
fn decode_key(key: &str) -> Option<Vec<u8>> {
    base64::decode(key).ok().filter(|bytes| !bytes.is_empty() && base64::encode(bytes).len() == key.len())
}

/// Salt's form of fingerprint: pairs of hex digits between colons.
fn fingerprint(key: &str, hash_type: Option<&str>) -> Result<Option<String>> {
    let hash_type = hash_type.unwrap_or("sha256").to_lowercase();
    let Some(algorithm) = Algorithm::from_name(&hash_type) else {
        bail!(Execution, "The fingerprint_hash_type {hash_type} is not supported.");
    };
    Ok(decode_key(key).map(|bytes| to_colon_hex(&algorithm.digest(&bytes))))
}
