//! Built-in modules that watch and control the running machine.
#![deny(clippy::disallowed_methods)]

mod clock;
mod disk;
pub mod kernel;
mod network;
mod ps;
mod status;
mod system;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &clock::MODULE,
        &disk::MODULE,
        &disk::drives::MODULE,
        &disk::usage::MODULE,
        &network::MODULE,
        &network::sockets::MODULE,
        &ps::processes::MODULE,
        &ps::resources::MODULE,
        &status::MODULE,
        &system::MODULE,
    ]);
}
