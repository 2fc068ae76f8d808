//! Built-in modules for data, commands and the network.
#![deny(clippy::disallowed_methods)]

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[]);
    registry.states.add(&[]);
}
