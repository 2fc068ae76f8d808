//! Beacons: what a minion watches, and tells its masters of.
//!
//! The minion's [`DUTY`] keeps the table of beacons, and gives each a thread. The `beacons` functions and
//! the `beacon` states edit that table from any process.

mod beacon;
mod duty;
mod functions;
mod hooks;
mod kinds;
mod settings;
mod states;
mod table;
mod watchdog;
mod watcher;

use brine_runtime::Registry;

pub use duty::DUTY;
pub use kinds::is_built_in;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&functions::MODULE, &functions::SALTUTIL]);
    registry.states.add(&[&states::STATES, &hooks::FILE, &hooks::PKG, &hooks::SERVICE]);
}
