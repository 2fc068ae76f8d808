//! Built-in modules for data, commands and the network.
#![deny(clippy::disallowed_methods)]

mod config;
mod defaults;
mod grains;
mod hashutil;
mod logging;
mod lookup_table;
mod matching;
mod pause;
mod pillar;
mod slsutil;
mod sys;
mod test;
mod text_file;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &config::MODULE,
        &defaults::MODULE,
        &grains::MODULE,
        &hashutil::MODULE,
        &logging::MODULE,
        &matching::MODULE,
        &pillar::MODULE,
        &slsutil::MODULE,
        &sys::MODULE,
        &test::MODULE,
    ]);
    registry.states.add(&[]);
}
