//! Built-in modules for commands, packages, services and accounts.
#![deny(clippy::disallowed_methods)]

mod arguments;
mod cmd;
mod tool;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&cmd::FUNCTIONS]);
    registry.states.add(&[&cmd::STATES]);
}
