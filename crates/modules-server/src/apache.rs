//! Apache: what it says about itself, and Debian's switches for its modules, sites and snippets.

mod configuration;
mod control;
mod status;
mod switches;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &configuration::FUNCTIONS,
        &control::FUNCTIONS,
        &status::FUNCTIONS,
        &switches::FUNCTIONS,
    ]);
    registry.states.add(&[
        &configuration::STATES,
        &switches::CONF_STATES,
        &switches::MODULE_STATES,
        &switches::SITE_STATES,
    ]);
}
