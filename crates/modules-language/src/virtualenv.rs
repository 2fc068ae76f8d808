//! Python's virtual environments.

mod create;
mod managed;

use brine_runtime::Module;

pub static FUNCTIONS: Module = Module::new("virtualenv", &[&create::CREATE, &create::GET_SITE_PACKAGES]);

pub static STATES: Module =
    Module::new("virtualenv", &[&managed::MANAGED]).aliases(&[("manage", &managed::MANAGED)]);
