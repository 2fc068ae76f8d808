//! The state compiler and runner.

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[]);
    registry.states.add(&[]);
}
