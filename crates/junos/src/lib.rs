//! Junos devices: the `junos` proxy type, with its execution and state modules.
//!
//! A function takes a turn on the device as a `Client`. Requests, facts and the wording of errors are those
//! of Juniper's PyEZ, since Salt shows them to its users.
#![deny(clippy::disallowed_methods)]

mod candidate;
mod client;
mod device;
mod facts;
mod fault;
mod functions;
mod options;
mod reply;
mod settings;
mod source;
mod states;
mod table;

use std::sync::Arc;

use brine_proxy::ProxyType;
use brine_runtime::Registry;

pub const TYPE: ProxyType =
    ProxyType { name: "junos", open: |settings| Ok(Arc::new(device::Junos::new(settings)?)) };

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&functions::MODULE]);
    registry.states.add(&[&states::MODULE]);
}
