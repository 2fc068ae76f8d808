//! Orchestration: a state run on the master, whose `salt.*` states command the fleet.
//!
//! A step that calls a runner does so on the orchestration's own threads. So however deeply orchestrations
//! nest, they take one place in the master's pool, and never wait for a second.

mod apply;
mod function;
mod masterless;
mod parallel;
mod progress;
mod runner;
mod runners;
mod targets;
mod waiting;

use brine_runtime::{Module, Registry};

static STATES: Module = Module::new(
    "salt",
    &[
        &apply::STATE,
        &function::FUNCTION,
        &parallel::PARALLEL_RUNNERS,
        &runner::RUNNER,
        &runner::WHEEL,
        &waiting::WAIT_FOR_EVENT,
    ],
)
.failing_plainly();

pub fn register(registry: &mut Registry) {
    registry.states.add(&[&STATES]);
    registry.runners.add(&[&runners::MODULE]);
    registry.functions.add(&[&masterless::MODULE]);
}
