//! Built-in modules for files: the `file` states, the `file` functions and `cp`.
//!
//! `states` and `functions` hold what users call. The other modules are the parts that they share.
#![deny(clippy::disallowed_methods)]

mod backup;
pub mod content;
mod copying;
mod cp;
mod diff;
mod edit;
mod encoding;
mod functions;
mod node;
pub mod paths;
mod patterns;
pub mod permissions;
mod selinux;
pub mod source;
mod states;
pub mod walk;

use brine_runtime::Registry;

pub use crate::backup::keep_if_asked as back_up_if_asked;
pub use crate::source::whole::WholeSource;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&functions::MODULES);
    registry.functions.add(&[&cp::MODULE, &cp::cached::MODULE, &cp::listing::MODULE]);
    registry.states.add(&[&states::MODULE]);
}
