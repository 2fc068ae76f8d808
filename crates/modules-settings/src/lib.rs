//! Built-in modules for the settings of a Linux machine.
#![deny(clippy::disallowed_methods)]

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[]);
    registry.states.add(&[]);
}
