//! Built-in modules for the settings of a Linux machine.
#![deny(clippy::disallowed_methods)]

mod aliases;
mod cron;
mod environ;
mod hosts;
mod kmod;
mod line_file;
mod locale;
mod lvm;
mod mount;
mod sysctl;
mod timezone;
mod words;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &aliases::FUNCTIONS,
        &cron::FUNCTIONS,
        &environ::FUNCTIONS,
        &hosts::FUNCTIONS,
        &kmod::FUNCTIONS,
        &locale::FUNCTIONS,
        &lvm::FUNCTIONS,
        &mount::FUNCTIONS,
        &sysctl::FUNCTIONS,
        &timezone::FUNCTIONS,
    ]);
    registry.states.add(&[
        &aliases::STATES,
        &cron::STATES,
        &environ::STATES,
        &hosts::STATES,
        &kmod::STATES,
        &locale::STATES,
        &lvm::STATES,
        &mount::STATES,
        &sysctl::STATES,
        &timezone::STATES,
    ]);
}
