//! Built-in modules for files: the `file` states, the `file` functions and `cp`.
//!
//! `states` and `functions` hold what users call. The other modules are the parts that they share.
#![deny(clippy::disallowed_methods)]

mod backup;
mod content;
mod copying;
mod cp;
mod diff;
mod edit;
mod encoding;
mod functions;
mod paths;
mod patterns;
mod permissions;
mod source;
mod states;
mod walk;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&functions::MODULES);
    registry.functions.add(&[&cp::MODULE]);
    registry.states.add(&[&states::MODULE]);
}
