//! Built-in modules for the package tools of Python, Node and Ruby.
#![deny(clippy::disallowed_methods)]

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[]);
    registry.states.add(&[]);
}
