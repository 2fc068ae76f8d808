//! Built-in modules for the package tools of Python, Node and Ruby.
#![deny(clippy::disallowed_methods)]

mod gem;
mod npm;
mod pip;
mod tool;
mod virtualenv;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&gem::FUNCTIONS, &npm::FUNCTIONS, &pip::FUNCTIONS, &virtualenv::FUNCTIONS]);
    registry.states.add(&[&gem::STATES, &npm::STATES, &pip::STATES, &virtualenv::STATES]);
}
