//! Puts the crates together. Nothing else knows which modules, renderers and sources exist.

use std::sync::Arc;

use brine_config::Config;
use brine_runtime::{Node, Registry};
use brine_value::Result;

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    brine_modules_core::register(&mut registry);
    brine_modules_file::register(&mut registry);
    brine_modules_system::register(&mut registry);
    brine_state::register(&mut registry);
    registry
}

/// A minion that takes its files and pillar from this machine.
pub fn local_node(config: Arc<Config>) -> Result<Node> {
    brine_value::bail!(Unavailable, "{} has no grains, pillar or renderer to run with", config.id()?)
}
