//! Built-in modules for firewalls and SELinux.
#![deny(clippy::disallowed_methods)]

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[]);
    registry.states.add(&[]);
}
