//! The reactor: what a master, or a minion, does when events happen.

mod lane;
mod loops;
mod master;
mod minion;
mod reaction;
mod render;
mod rules;
mod runner;

use brine_runtime::Registry;

pub use master::start;
pub use minion::DUTY;
pub use rules::sources;

pub fn register(registry: &mut Registry) {
    registry.runners.add(&[&runner::MODULE]);
}
