//! Apache: what it says about itself, and Debian's switches for its modules, sites and snippets.

mod control;
mod switches;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&control::FUNCTIONS, &switches::FUNCTIONS]);
    registry.states.add(&[&switches::CONF_STATES, &switches::MODULE_STATES, &switches::SITE_STATES]);
}
