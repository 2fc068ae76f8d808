//! Built-in modules for archives, Git checkouts, INI files, ACLs and certificates.
#![deny(clippy::disallowed_methods)]

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[]);
    registry.states.add(&[]);
}
