//! Built-in modules for data, commands and the network.
#![deny(clippy::disallowed_methods)]

mod defaults;
mod hashutil;
mod logging;
mod pause;
mod slsutil;
mod sys;
mod test;
mod text_file;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &defaults::MODULE,
        &hashutil::MODULE,
        &logging::MODULE,
        &slsutil::MODULE,
        &sys::MODULE,
        &test::MODULE,
    ]);
    registry.states.add(&[]);
}
