//! The minion that stands for a device: an ordinary one, with a [`Proxy`] attached to its node and [`DUTY`]
//! among its duties. The crate `proxy` says what a device is.

mod control;
mod dummy;
mod duty;
mod functions;
mod proxy;
pub mod settings;

use std::sync::Arc;

use brine_proxy::ProxyType;
use brine_runtime::Registry;

pub use control::DELTAPROXY;
pub use dummy::DUMMY;
pub use duty::DUTY;
pub use proxy::Proxy;

/// What the proxies of one process share.
#[derive(Clone)]
pub struct Commons {
    pub registry: Arc<Registry>,
    types: &'static [ProxyType],
    logins: Arc<duty::Logins>,
}

impl Commons {
    /// `registry` is a minion's.
    pub fn new(mut registry: Registry, types: &'static [ProxyType]) -> Self {
        functions::confine(&mut registry, types);
        Self { registry: Arc::new(registry), types, logins: Arc::default() }
    }
}
