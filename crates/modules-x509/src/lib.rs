//! The built-in `x509` module: keys, certificates, signing requests and revocation lists.
#![deny(clippy::disallowed_methods)]

mod arguments;
mod certificate;
mod der;
mod encryption;
mod extensions;
mod functions;
mod general_name;
mod issuing;
mod name;
mod oid;
mod pem;
mod policy;
mod private_key;
#[cfg(test)]
mod properties;
mod public_key;
mod remote;
mod request;
mod revocation;
mod signature;
mod source;
mod states;
mod time;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &functions::creating::FUNCTIONS,
        &functions::encoding::FUNCTIONS,
        &functions::reading::FUNCTIONS,
        &remote::FUNCTIONS,
    ]);
    registry.states.add(&[&states::certificate::STATES, &states::key::STATES, &states::others::STATES]);
}
